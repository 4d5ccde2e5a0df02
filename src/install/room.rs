//! The room that a copy leaves for use: which of the files in it may be the user's.

use std::collections::HashMap;

use gix::glob::pattern::Case;
use gix::glob::wildmatch;
use gix_ignore::Search;

use super::leaf::{Kind, folders, split};
use crate::catalog::PinnedSkill;
use crate::model::{Digest, SKILL_FILE, SkillId, Tree, fold};
use crate::project::Project;
use crate::skill::grants;
use crate::skill::keys::is_key_file;
use crate::skill::plugin::CLAUDE_MANIFEST;

/// The folders that package managers fill.
const PACKAGE_FOLDERS: [&str; 5] = ["node_modules", ".venv", "venv", "__pypackages__", ".pixi"];

/// Their lock files.
const LOCK_FILES: [&str; 15] = [
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
    "pdm.lock",
    "pixi.lock",
    "Cargo.lock",
    "Gemfile.lock",
    "composer.lock",
    "go.sum",
];

/// Names that an agent, or git, reads unasked in any folder that it works in.
const LOADED_NAMES: [&str; 11] = [
    ".claude-plugin",
    ".codex-plugin",
    ".claude",
    ".git",
    "mcp.json",
    ".mcp.json",
    "openai.yaml",
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
];

/// Every file is tried against each line of a `.gitignore`, so a longer one does not count.
const LONGEST_IGNORE_FILE: usize = 64 << 10;

/// What a folder is held against: the copies that it may be, and the paths that are declared for use.
#[derive(Debug, Clone)]
pub struct Room<'a> {
    pub(super) project: &'a Project,
    skill: Option<PinnedSkill<'a>>,
    /// The digests of other copies that skillhold wrote there.
    pub(super) earlier: Vec<Digest>,
    /// The entries of `writable` that concern the skill, without its id.
    writable: Vec<String>,
}

impl<'a> Room<'a> {
    /// The room in a copy of `skill`.
    pub fn of(project: &'a Project, skill: &PinnedSkill<'a>) -> Self {
        let writable = project.manifest.packs.get(skill.pin.name).into_iter().flat_map(|spec| &spec.writable);
        Self { skill: Some(*skill), ..Self::unpinned(project, skill.id, writable) }
    }

    /// The room in a copy of `id` that nothing pins any more.
    pub(super) fn unpinned<'w>(project: &'a Project, id: &SkillId, writable: impl Iterator<Item = &'w String>) -> Self {
        let writable = writable.filter_map(|entry| writable_in(entry, id)).map(str::to_owned).collect();
        Self { project, skill: None, earlier: Vec::new(), writable }
    }

    /// The same, where skillhold wrote copies with these digests.
    pub(super) fn after(self, written: impl Iterator<Item = Digest>) -> Self {
        let current = self.current();
        Self { earlier: written.filter(|digest| !current.contains(digest)).collect(), ..self }
    }

    /// The digests of the pinned skill's copies.
    pub(super) fn current(&self) -> Vec<Digest> {
        self.skill.iter().flat_map(|skill| skill.locked.copies()).map(|(_, digest)| digest).collect()
    }

    /// The files of the pinned skill, if the store has them.
    pub(super) fn pinned_tree(&self) -> Option<Tree> {
        Some(self.skill?.files().ok()?.into_tree())
    }

    /// The same for its copy.
    pub(super) fn current_tree(&self) -> Option<Tree> {
        Some(self.skill?.installed_files().ok()?.into_tree())
    }

    pub(super) fn rules(&self) -> Rules {
        let is_strict = self.project.settings.ci || self.project.has_policy();
        Rules { writable: self.writable.clone(), is_strict, ignores: HashMap::new(), plugin_parts: Vec::new() }
    }
}

/// The part of an entry of `writable` that applies inside the skill `id`, if it is about that skill.
pub fn writable_in<'e>(entry: &'e str, id: &SkillId) -> Option<&'e str> {
    match entry.split_once('/')? {
        ("**", _) => Some(entry),
        (skills, inside) => is_match(skills, id.as_str()).then_some(inside),
    }
}

fn is_match(pattern: &str, path: &str) -> bool {
    wildmatch(pattern.into(), path.into(), wildmatch::Mode::NO_MATCH_SLASH_LITERAL)
}

/// Why a path may be the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    /// `writable` names it.
    Declared,
    /// Package managers write it, or it holds keys.
    Usual,
    /// A `.gitignore` of the skill covers it.
    Ignored,
}

/// The rules of one folder. Those from its own files count only because those files are hashed with it.
#[derive(Debug)]
pub(super) struct Rules {
    writable: Vec<String>,
    is_strict: bool,
    ignores: HashMap<String, Search>,
    /// The starts of the paths that a plugin in it loads, in lower case.
    plugin_parts: Vec<String>,
}

impl Rules {
    /// Whether a file of this name has rules in it.
    pub fn are_in(name: &str) -> bool {
        split(name).1 == ".gitignore" || plugin_of(name).is_some()
    }

    /// Takes the rules from such a file.
    pub fn read(&mut self, name: &str, bytes: &[u8]) {
        if let Some(folder) = plugin_of(name) {
            let parts = grants::plugin_parts(bytes).into_iter();
            self.plugin_parts.extend(parts.map(|part| format!("{folder}{part}").to_ascii_lowercase()));
        } else if bytes.len() <= LONGEST_IGNORE_FILE {
            let ignores = self.ignores.entry(split(name).0.to_owned()).or_default();
            // Only finding a file's folder can fail, and none is looked for.
            let _ = ignores.add_patterns_buffer(bytes, name, None, Default::default());
        }
    }

    /// Why the file `name` may be the user's, and the highest path on the way to it that has that reason.
    pub fn reason<'n>(&self, name: &'n str) -> Option<(Reason, &'n str)> {
        let steps = || folders(name).chain([name]);
        let declared = || steps().find(|step| self.writable.iter().any(|pattern| is_match(pattern, step)));
        let is_usual = |own: &str| LOCK_FILES.contains(&own) || is_key_file(own);
        let usual = || package_folder(name).or_else(|| is_usual(split(name).1).then_some(name));
        let ignored = || steps().find(|step| self.is_ignored(step, step.len() < name.len()));
        let found = declared().map(|top| (Reason::Declared, top)).or_else(|| Some((Reason::Usual, usual()?)));
        found.or_else(|| Some((Reason::Ignored, ignored()?)))
    }

    /// Whether that reason is enough here.
    pub fn accepts(&self, reason: Reason) -> bool {
        reason == Reason::Declared || !self.is_strict
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let verdict = |folder: &str| {
            let (ignores, inside) = (self.ignores.get(folder)?, path[folder.len()..].trim_start_matches('/'));
            let found = ignores.pattern_matching_relative_path(inside.into(), Some(is_folder), Case::Sensitive)?;
            Some(!found.pattern.is_negative())
        };
        !self.ignores.is_empty() && folders(path).rev().chain([""]).find_map(verdict) == Some(true)
    }

    /// Whether some agent would load the file `name` by itself, or follow it to one that it loads.
    ///
    /// Several search a skill's whole folder for more skills. All else in a package waits until it is opened.
    pub fn is_loaded(&self, name: &str, kind: Kind) -> bool {
        let (own, is_package) = package_folder(name).map_or((name, false), |packages| (packages, true));
        let is_part = |part: &String| name.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
        fold(split(name).1).eq_ignore_ascii_case(SKILL_FILE)
            || kind == Kind::LinkOut
            || (kind == Kind::LinkWithin && !is_package)
            || own.split('/').map(fold).any(|step| LOADED_NAMES.iter().any(|loaded| step.eq_ignore_ascii_case(loaded)))
            || self.plugin_parts.iter().any(is_part)
    }
}

/// The folder of packages that `path` lies in.
fn package_folder(path: &str) -> Option<&str> {
    folders(path).find(|folder| PACKAGE_FOLDERS.contains(&split(folder).1) || folder.ends_with(".egg-info"))
}

/// If `name` is a plugin's manifest, the start of the paths in that plugin.
fn plugin_of(name: &str) -> Option<&str> {
    let (folder, rest) = name.split_at_checked(name.len().checked_sub(CLAUDE_MANIFEST.len())?)?;
    rest.eq_ignore_ascii_case(CLAUDE_MANIFEST).then_some(folder)
}
