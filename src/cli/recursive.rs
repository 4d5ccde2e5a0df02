//! `--recursive`: one command in every project below a folder, with the project's path on each row.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::scope::Scope;
use super::{Context, Table, hints};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{parallel, sys, text};
use crate::project::{MANIFEST_FILE, Settings, projects_below};

/// What a command found in one project.
pub struct ProjectResult<const N: usize> {
    /// Its rows. The first cell of each is left for the project's path.
    pub rows: Vec<[String; N]>,
    /// What `--format json` gives for that project alone.
    pub json: Value,
    /// Why the command fails there, although it has a result.
    pub failure: Option<Error>,
}

impl<const N: usize> ProjectResult<N> {
    pub fn new(rows: Vec<[String; N]>, json: &impl Serialize, failure: Option<Error>) -> Result<Self> {
        let json =
            serde_json::to_value(json).map_err(|error| Error::io(format!("cannot write the result: {error}")))?;
        Ok(Self { rows, json, failure })
    }
}

/// Which projects may be worked on at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// One for each core, since the work waits for no server.
    Local,
    /// All of them.
    Any,
    /// Outer ones go first, since inner ones may extend them. Of each depth one goes alone, and fetches what they share.
    OuterFirst,
}

/// Runs `work` in each project. One that fails spoils no other, and fails the command at the end.
pub fn run<const N: usize>(
    context: &Context,
    settings: &Settings,
    order: Order,
    heading: [&'static str; N],
    work: impl Fn(Settings, &dyn Observer) -> Result<ProjectResult<N>> + Sync,
) -> Result<()> {
    let wants_json = context.wants_json()?;
    let (folders, mut failures) = find(settings)?;
    let mut results = Vec::new();
    let work_in = |folder: &PathBuf| {
        let path = shown(folder.strip_prefix(&settings.start).unwrap_or(folder));
        let found =
            work(Settings { start: folder.clone(), ..settings.clone() }, &InProject { path: &path, folder, context });
        (path, folder.clone(), found)
    };
    for batch in batches(&folders, order) {
        results.extend(match order {
            Order::Local => parallel::map_heavy(batch, work_in),
            _ => parallel::map_io(batch.iter().collect(), work_in),
        });
    }
    results.sort_by(|a, b| a.0.cmp(&b.0));
    let (mut table, mut projects) = (Table::new(heading), Vec::new());
    for (path, folder, found) in results {
        let ProjectResult { rows, json, failure } =
            found.unwrap_or_else(|error| ProjectResult { rows: Vec::new(), json: Value::Null, failure: Some(error) });
        for row in &rows {
            table.row(std::array::from_fn(|cell| if cell == 0 { path.as_str() } else { row[cell].as_str() }));
        }
        let failure = failure.map(|error| match error.next_step().map(|step| hint_in(&folder, step)) {
            Some(hint) => error.hint(hint),
            None => error,
        });
        let error = failure.as_ref().map(|error| {
            let hint = error.next_step().map(hints::words);
            json!({ "kind": error.kind().name(), "message": error.to_string(), "hint": hint })
        });
        projects.push(json!({ "path": path, "result": json, "error": error }));
        failures.extend(failure.map(|error| error.about(text::line(&path))));
    }
    match wants_json {
        true => context.print_json(&json!({ "projects": projects }))?,
        false => context.print(table.render())?,
    }
    let Some(first) = failures.first() else { return Ok(()) };
    failures.iter().filter(|_| !wants_json).for_each(|failure| context.ui.error(failure));
    Err(Error::new(first.kind(), format!("failed in {}", text::count(failures.len(), "project")))
        .hint("to work on one project, name its directory with -C"))
}

fn find(settings: &Settings) -> Result<(Vec<PathBuf>, Vec<Error>)> {
    if settings.global.is_some() {
        return Err(Error::input("--recursive cannot be used with -g").hint("leave out -g"));
    }
    let (mut folders, mut failures) = (Vec::new(), Vec::new());
    for found in projects_below(&settings.start) {
        match found {
            Ok(folder) => folders.push(folder),
            Err(error) => failures.push(error),
        }
    }
    if folders.is_empty() {
        let none = format!("there is no {MANIFEST_FILE} in {} or below it", text::path(&settings.start));
        return Err(Error::input(none).hint(Remedy::NameProjectFolder));
    }
    folders.sort_by_key(|folder| folder.components().count());
    Ok((folders, failures))
}

fn batches(folders: &[PathBuf], order: Order) -> Vec<&[PathBuf]> {
    if order != Order::OuterFirst {
        return vec![folders];
    }
    let depths = folders.chunk_by(|a, b| a.components().count() == b.components().count());
    depths.flat_map(|depth| <[_; 2]>::from(depth.split_at(1))).collect()
}

/// A next step whose commands name the project, since they would find another one, or none, from here.
fn hint_in(folder: &Path, remedy: &Remedy) -> String {
    let folder = folder.strip_prefix(".").unwrap_or(folder);
    Scope::new(false, Some(folder).filter(|folder| !folder.as_os_str().is_empty())).apply(&hints::words(remedy))
}

fn shown(path: &Path) -> String {
    if path.as_os_str().is_empty() { ".".to_owned() } else { sys::with_slashes(&path.to_string_lossy()) }
}

/// Says which project a note is about. It asks nothing, since several projects run at once.
struct InProject<'a> {
    path: &'a str,
    folder: &'a Path,
    context: &'a Context,
}

impl Observer for InProject<'_> {
    fn note(&self, level: Level, note: &str) {
        self.context.ui.note(level, &format!("{}: {note}", text::line(self.path)));
    }

    fn suggest(&self, remedy: &Remedy) {
        self.note(Level::Hint, &hint_in(self.folder, remedy));
    }
}
