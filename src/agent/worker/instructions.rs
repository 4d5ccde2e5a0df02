//! The instruction files of a project, from its root down to where a worker works.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::context::{ContextSize, text_of};
use crate::base::error::{Error, IoContext, Result, optional};
use crate::base::text;
use crate::deliver::Library;
use crate::model::RelPath;

const NAMES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "CODEX.md", "GEMINI.md"];

/// One instruction file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    /// Its path from the project's root.
    pub path: String,
    /// Its name.
    pub basename: String,
    /// `root` or `subdir`.
    pub scope: String,
    /// The first 12 hexadecimal digits of its SHA-256.
    pub sha256_prefix: String,
    /// Its exact text.
    pub content: String,
}

/// A file in a subfolder that seems to demand what one at the root forbids, or the reverse.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct InstructionConflict {
    pub basename: String,
    pub root_path: String,
    pub subdir_path: String,
    pub note: String,
}

/// The folder that `typed` names, from the project's root.
pub(super) fn work_folder(typed: &str) -> Result<RelPath> {
    let hint = "name a directory by its path from the project's root, without `..`";
    if typed.trim().starts_with('/') {
        return Err(
            Error::input(format!("the working directory `{}` is an absolute path", text::line(typed))).hint(hint)
        );
    }
    let mut names = typed.trim().split('/').filter(|name| !matches!(*name, "" | "."));
    names
        .try_fold(RelPath::root(), |folder, name| folder.child(name))
        .map_err(|error| error.about("the working directory").hint(hint))
}

/// The files of the root and of each folder down to `work`, which need not exist yet.
pub(super) fn read(library: &Library<'_>, work: &RelPath) -> Result<Vec<Instruction>> {
    let (mut folder, mut size) = (RelPath::root(), ContextSize::default());
    let mut found = read_folder(library, &folder, &mut size)?;
    for name in work.components() {
        folder = folder.child(name)?;
        let path = folder.under(&library.project.root);
        if optional(path.symlink_metadata()).at("read", &path)?.is_some_and(|found| !found.is_dir()) {
            return Err(Error::input(format!("`{folder}` is a link or a file, so it cannot be the working directory"))
                .hint("name the real directory"));
        }
        found.extend(read_folder(library, &folder, &mut size)?);
    }
    Ok(found)
}

fn read_folder(library: &Library<'_>, folder: &RelPath, size: &mut ContextSize) -> Result<Vec<Instruction>> {
    let mut found = Vec::new();
    let base = folder.under(&library.project.root);
    for name in NAMES {
        let file = base.join(name);
        let Some(metadata) = optional(file.symlink_metadata()).at("read", &file)? else { continue };
        // CLAUDE.md is often a link to the AGENTS.md beside it, which is read in its own right.
        let is_sibling = |target: std::path::PathBuf| NAMES.iter().any(|name| target == base.join(name));
        if metadata.is_symlink() && dunce::canonicalize(&file).is_ok_and(is_sibling) {
            continue;
        }
        let path = folder.child(name)?;
        // Agents read these whether or not git ignores them.
        let document = library.project_file(&path, true)?;
        size.add(&document)?;
        found.push(Instruction {
            path: path.to_string(),
            basename: name.to_owned(),
            scope: if folder.is_root() { "root" } else { "subdir" }.to_owned(),
            sha256_prefix: document.sha256().chars().take(12).collect(),
            content: text_of(&document)?.to_owned(),
        });
    }
    Ok(found)
}

/// Pairs of files in which the same words follow "always" in one and "never" in the other.
pub(super) fn conflicts(instructions: &[Instruction]) -> Vec<InstructionConflict> {
    let all = instructions.iter().map(|file| (file, rules(&file.content)));
    let (roots, below): (Vec<_>, Vec<_>) = all.partition(|(file, _)| file.scope == "root");
    let mut conflicts = Vec::new();
    for (root, root_rules) in &roots {
        for (file, rules) in &below {
            let opposed = rules.iter().filter(|(demands, what)| root_rules.contains(&(!demands, what.clone())));
            conflicts.extend(opposed.map(|(_, what)| what).min().map(|what| InstructionConflict {
                basename: file.basename.clone(),
                root_path: root.path.clone(),
                subdir_path: file.path.clone(),
                note: format!("one demands and the other forbids: {}", text::summary(what, 80)),
            }));
        }
    }
    conflicts
}

/// Each sentence that demands (true) or forbids (false) something, with that something.
fn rules(content: &str) -> HashSet<(bool, String)> {
    const OPENINGS: [(&str, bool); 6] = [
        ("always ", true),
        ("never ", false),
        ("do not ", false),
        ("don't ", false),
        ("must not ", false),
        ("must ", true),
    ];
    let rule = |sentence: &str| {
        let sentence = sentence.trim_matches(|c: char| !c.is_alphanumeric());
        let sentence = sentence.strip_prefix("you ").unwrap_or(sentence);
        OPENINGS.iter().find_map(|(opening, demands)| Some((*demands, sentence.strip_prefix(opening)?.to_owned())))
    };
    content.to_lowercase().split(['\n', '.', ';', '!']).filter_map(rule).collect()
}
