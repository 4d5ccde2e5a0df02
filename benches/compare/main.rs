//! Times skillhold beside baselines and other tools, and prints the tables of `benches/results.md`.
//!
//! `tasks` says what is run, `targets` what it must reach, and `measure` how it is timed.
#![allow(clippy::print_stdout, clippy::print_stderr)]

#[allow(dead_code, clippy::unwrap_used)]
#[path = "../../tests/it/audit/browser.rs"]
mod browser;
mod call;
mod generate;
mod job;
mod lab;
mod machine;
mod measure;
mod options;
mod pack;
mod peers;
mod place;
mod report;
mod subject;
mod suite;
mod targets;
mod tasks;
mod units;

// The servers are those of the tests.
#[allow(dead_code, clippy::unwrap_used, clippy::panic)]
#[path = "../../tests/it/transfer/servers.rs"]
mod mirror_servers;
#[allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#[path = "../../tests/it/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Instant;

use clap::Parser;

use lab::Lab;
use options::Options;
use report::Row;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Fails with `complaint` unless `holds`.
fn ensure(holds: bool, complaint: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(complaint.into().into()) }
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this program too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<()> {
    targets::check()?;
    let lab = Rc::new(Lab::open(options)?);
    let started = Instant::now();
    let mut rows = Vec::new();
    for subject in suite::subjects(&lab)? {
        for task in tasks::all().filter(|task| subject.runs(task)) {
            let began = Instant::now();
            let contenders = task.contenders.iter().filter(|(who, _)| subject.admits(task, *who));
            let jobs = contenders.map(|(who, build)| (*who, build(&subject))).collect();
            let row =
                Row { subject: subject.name.clone(), task: task.name, results: measure::race(&subject, task, jobs) };
            eprintln!("{} ({:.1} s)", row.summary(), began.elapsed().as_secs_f64());
            rows.push(row);
        }
    }
    ensure(!rows.is_empty(), "--only matches no row; rows are named SUBJECT/TASK")?;
    print!("{}{}", machine::describe(&lab, started.elapsed()), report::render(&rows));
    ensure(rows.iter().all(|row| row.failures().next().is_none()), "some commands failed; the last section lists them")
}
