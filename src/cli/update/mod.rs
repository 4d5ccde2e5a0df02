//! Commands: outdated, diff, update and import.

use clap::Subcommand;
use skillhold::base::error::Result;

use super::Context;

#[allow(dead_code)]
pub mod patch;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {}

impl Command {
    pub fn run(self, _context: &Context) -> Result<()> {
        match self {}
    }
}
