//! Pins a pack into a scratch project, lists its skills, and prints the first.
//!
//! `cargo run --example read -- SOURCE`, where SOURCE is anything that `skillhold add` takes.
#![allow(clippy::print_stdout)]

use skillhold::{Add, Library, Project, Settings, Silent};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = std::env::args().nth(1).ok_or("give a repository of skills")?;
    let scratch = tempfile::tempdir()?;
    let settings =
        Settings { start: scratch.path().to_owned(), store: scratch.path().join("store"), ..Settings::default() };

    let outcome =
        skillhold::add(settings.clone(), Add { source, agents: vec!["none".to_owned()], ..Add::default() }, &Silent)?;
    outcome.failure().map_or(Ok(()), Err)?;

    let project = Project::open(settings, &Silent)?;
    let library = Library::new(&project);
    let skills = library.list(&[] as &[&str])?;
    for skill in &skills {
        println!("{} from {}", skill.id, skill.pack);
    }
    if let Some(first) = skills.first() {
        // These bytes were hashed against packs.lock a moment ago. Had they differed, this would be an error.
        let (_, document) = library.show(&first.id)?;
        println!("\n{}", skillhold::escaped(&String::from_utf8_lossy(&document.bytes)));
    }
    Ok(())
}
