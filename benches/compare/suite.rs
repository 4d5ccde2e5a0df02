//! Which subjects a run measures.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use crate::lab::Lab;
use crate::pack::{Pack, serve_clone};
use crate::subject::{Depth, Subject};
use crate::{Result, generate, targets};

pub const SMALL: &str = "superpowers";
pub const SCIENTIFIC: &str = "scientific-agent-skills";
pub const SLIM: &str = "scientific-slim";
pub const TOGETHER: &str = "all-samples";
pub const CLONE: &str = "a-clean-clone";
pub const TWO_HUNDRED: &str = "generated-200";
pub const MARKETPLACE: &str = "generated-marketplace";
pub const OFFICIAL: &str = "claude-plugins-official";
pub const THOUSAND: &str = "generated-1000";
pub const TEN_THOUSAND: &str = "generated-10000";

/// The repositories that were named, the samples if they were given, and otherwise only the generated libraries.
pub fn subjects(lab: &Rc<Lab>) -> Result<Vec<Subject>> {
    let options = &lab.options;
    let mut subjects: Vec<_> =
        options.repositories.iter().map(|source| cloned(lab, &name_of(source), Depth::Compared, [source])).collect();
    if let Some(folder) = &options.samples {
        subjects.extend(samples(lab, folder).map_err(|error| format!("{}: {error}", folder.display()))?);
        for (name, _) in targets::EVERYDAY.into_iter().filter(|(name, _)| *name != SCIENTIFIC) {
            let source = folder.join(format!("everyday/{name}.git")).display().to_string();
            subjects.push(cloned(lab, name, Depth::TargetsOnly, [&source]));
        }
    }
    if options.samples.is_some() || options.repositories.is_empty() {
        let mut own_folder = generated(lab, TWO_HUNDRED, 200);
        own_folder.depth = Depth::TargetsOnly;
        subjects.push(marketplace(lab));
        subjects.extend([own_folder, generated(lab, THOUSAND, 1_000), generated(lab, TEN_THOUSAND, 10_000)]);
    }
    if options.samples.is_some() {
        subjects.push(Subject::new(lab, CLONE, Depth::TargetsOnly, |_| Ok(Vec::new())));
    }
    Ok(subjects)
}

pub fn generated(lab: &Rc<Lab>, name: &'static str, count: usize) -> Subject {
    Subject::new(lab, name, Depth::Survey, move |lab| {
        generate::serve_library(lab, name, count)?;
        Ok(vec![Pack::inspect(lab, name)?])
    })
}

/// The official marketplace if it is among the samples, and otherwise a generated one.
fn marketplace(lab: &Rc<Lab>) -> Subject {
    let sample = lab.options.samples.as_ref().map(|samples| samples.join(format!("{OFFICIAL}.git")));
    let sample = sample.filter(|sample| sample.is_dir());
    let name = if sample.is_some() { OFFICIAL } else { MARKETPLACE };
    Subject::new(lab, name, Depth::TargetsOnly, move |lab| {
        if let Some(sample) = &sample {
            serve_clone(lab, name, &sample.display().to_string())?;
            generate::rename_marketplace(lab, name)?;
        } else {
            generate::serve_marketplace(lab, name)?;
        }
        Ok(vec![Pack::inspect(lab, name)?])
    })
}

fn samples(lab: &Rc<Lab>, folder: &Path) -> Result<[Subject; 4]> {
    let mut all: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path().display().to_string()).collect();
    all.retain(|path| path.ends_with(".git") && name_of(path) != OFFICIAL);
    // The first pack is the one that is read and updated.
    all.sort_by_key(|path| (name_of(path) != SCIENTIFIC, path.clone()));
    let sample = |name: &str| all.iter().find(|path| name_of(path) == name).ok_or(format!("there is no {name}.git"));
    let full = sample(SCIENTIFIC)?.clone();
    Ok([
        cloned(lab, SMALL, Depth::Compared, [sample(SMALL)?]),
        cloned(lab, SCIENTIFIC, Depth::Compared, [&full]),
        Subject::new(lab, SLIM, Depth::TargetsOnly, move |lab| {
            serve(lab, &full)?.serve_slim(SLIM)?;
            Ok(vec![Pack::inspect(lab, SLIM)?])
        }),
        cloned(lab, TOGETHER, Depth::Survey, &all),
    ])
}

fn cloned<'a>(lab: &Rc<Lab>, name: &str, depth: Depth, sources: impl IntoIterator<Item = &'a String>) -> Subject {
    let sources: Vec<_> = sources.into_iter().cloned().collect();
    Subject::new(lab, name, depth, move |lab| sources.iter().map(|source| serve(lab, source)).collect())
}

fn serve(lab: &Rc<Lab>, source: &str) -> Result<Pack> {
    let name = name_of(source);
    serve_clone(lab, &name, source)?;
    Pack::inspect(lab, &name)
}

fn name_of(source: &str) -> String {
    let source = fs::canonicalize(source).map_or_else(|_| source.to_owned(), |path| path.display().to_string());
    let last = source.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').rsplit(['/', ':']).next();
    last.unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
