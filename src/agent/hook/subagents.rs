//! The skills that a subagent is given as it starts, for which Claude Code calls no hook.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::{limits, sys};
use crate::model::fold;
use crate::project::{Checkout, Settings};
use crate::skill::Frontmatter;

/// The `skills` of every definition of the subagent `name`: the project's, the user's and a copied plugin's.
pub fn preloaded(
    root: &Path,
    settings: &Settings,
    user: Option<&Path>,
    cwd: Option<&Path>,
    name: &str,
) -> BTreeSet<String> {
    let checkout = Checkout::new(root, settings);
    let started = [Some(settings.start.as_path()), cwd].into_iter().flatten().flat_map(dunce::canonicalize);
    let mut bases = BTreeSet::from([root.to_owned()]);
    for folder in started {
        bases.extend(folder.ancestors().take_while(|above| above.starts_with(root)).map(Path::to_owned));
    }
    let owners = bases.iter().map(|base| base.join(".claude")).chain(user.map(Path::to_owned));
    let (plugin, own) = name.rsplit_once(':').map_or((None, name), |(before, own)| (before.split(':').next(), own));
    let folder = |owner: PathBuf| match plugin {
        Some(plugin) if !plugin.contains(['/', '\\']) => owner.join("skills").join(plugin).join("agents"),
        _ => owner.join("agents"),
    };
    let mut skills = BTreeSet::new();
    for folder in owners.map(folder).filter_map(|folder| checkout.resolve(folder).ok()) {
        let walk = WalkDir::new(folder).follow_links(true).into_iter();
        let walk = walk.filter_entry(|entry| !entry.path_is_symlink() || checkout.resolve(entry.path()).is_ok());
        for file in walk.flatten().filter(|entry| entry.path().extension().is_some_and(|kind| kind == "md")) {
            skills.extend(skills_of(file.path(), own).unwrap_or_default());
        }
    }
    skills
}

fn skills_of(file: &Path, name: &str) -> Option<Vec<String>> {
    let bytes = sys::read_regular(&dunce::canonicalize(file).ok()?, limits::SKILL_FILE_BYTES.max).ok()?;
    let head = Frontmatter::parse(&bytes).ok()?;
    // Claude Code is lenient about how the model spells the name.
    let key = |name: &str| fold(name).replace([' ', '-', '_'], "");
    head.name().or_else(|| file.file_stem()?.to_str()).filter(|own| key(own) == key(name))?;
    let lists = head.fields().iter().filter(|field| field.key == "skills").flat_map(|field| field.value.texts());
    let words =
        lists.map(|list| list.split([',', ' ']).filter(|id| !id.is_empty()).map(str::to_owned).collect::<Vec<_>>());
    Some(words.flatten().collect())
}
