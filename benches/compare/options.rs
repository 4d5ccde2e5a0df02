//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Parser;
use regex::Regex;

/// Times skillhold beside baselines and other tools, and prints Markdown tables
#[derive(Parser)]
#[command(bin_name = "scripts/bench", after_help = "Scratch files go to TMPDIR.")]
pub struct Options {
    /// Pack repositories to measure, as paths or URLs
    #[arg(value_name = "REPOSITORY")]
    pub repositories: Vec<String>,
    /// Run the full suite on this folder of sample repositories, each named NAME.git
    #[arg(long, value_name = "FOLDER")]
    pub samples: Option<PathBuf>,
    /// Run only the rows whose SUBJECT/TASK matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    pub only: Option<Regex>,
    /// The skillhold to time; the library rows use the one that is linked in
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_skillhold"))]
    pub binary: PathBuf,
    /// Time each command this often [default: from 2 to 200, by how long it takes]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZeroUsize>,
    /// Where skillcask and skills are, or get installed; Node 22 is taken from node/bin there, or from PATH
    #[arg(long, value_name = "FOLDER", default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers"))]
    pub tools: PathBuf,
    /// Leave out skillcask and skills
    #[arg(long)]
    pub no_peers: bool,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}
