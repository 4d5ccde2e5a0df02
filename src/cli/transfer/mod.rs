//! Commands: export.

use clap::Subcommand;
use skillhold::base::error::Result;

use super::Context;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {}

impl Command {
    pub fn run(self, _context: &Context) -> Result<()> {
        match self {}
    }
}
