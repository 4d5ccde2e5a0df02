//! Pins a pack into a scratch project, lists its skills, and prints the first.
//!
//! `cargo run --example read -- SOURCE`, where SOURCE is anything that `skillhold add` takes.

use std::error::Error;
use std::io::Write;

use skillhold::{Add, Filter, Settings, Skillhold};

fn main() -> Result<(), Box<dyn Error>> {
    let source = std::env::args().nth(1).ok_or("give a repository of skills")?;
    run(source, &mut std::io::stdout())
}

pub(crate) fn run(source: String, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let settings =
        Settings { start: scratch.path().to_owned(), store: scratch.path().join("store"), ..Settings::default() };

    let project = Skillhold::new(settings)?;
    let plan = project.plan_add(Add { source, agents: vec!["none".to_owned()], ..Add::default() })?;
    project.apply(plan)?.failure().map_or(Ok(()), Err)?;

    let skills = project.list(&Filter::default())?;
    for skill in &skills {
        writeln!(out, "{} from {}", skill.id, skill.pack)?;
    }
    if let Some(first) = skills.first() {
        // These bytes were hashed against packs.lock a moment ago. Had they differed, this would be an error.
        let (_, document) = project.show(&first.id)?;
        writeln!(out, "\n{}", skillhold::escaped(&String::from_utf8_lossy(&document.bytes)))?;
    }
    Ok(())
}
