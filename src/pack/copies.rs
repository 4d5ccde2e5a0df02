//! Tells which skills with one id are copies of one skill: mirrors, links, translations and builds for one agent.

use std::collections::HashMap;

use super::Found;
use super::pattern::is_within;
use crate::model::{Digest, SkillId, fold};

/// Folders that say how a skill is packaged, and nothing about which skill it is.
const PACKAGING: [&str; 16] = [
    "adapters",
    "agent-plugins",
    "agent-skills",
    "build",
    "builds",
    "dist",
    "doc",
    "docs",
    "generated",
    "integrations",
    "out",
    "platforms",
    "plugin",
    "plugins",
    "providers",
    "public",
];

const TRANSLATION_FOLDERS: [&str; 7] = ["i18n", "l10n", "lang", "locale", "locales", "translation", "translations"];

/// Without those, such as `hr` and `ml`, that name a subject more often than a language.
const LANGUAGES: [&str; 25] = [
    "ar", "cn", "de", "en", "es", "fa", "fr", "he", "hi", "ja", "jp", "ko", "kr", "nl", "pl", "pt", "ru", "sv", "th",
    "tr", "tw", "uk", "vi", "zh", "zht",
];

/// The agents that packs make builds for.
const AGENT_FOLDERS: [&str; 16] = [
    "amp",
    "antigravity",
    "claude",
    "cline",
    "codex",
    "copilot",
    "cursor",
    "gemini",
    "goose",
    "grok",
    "kiro",
    "openclaw",
    "opencode",
    "qwen",
    "trae",
    "windsurf",
];

/// What a `SKILL.md` says that a choice depends on.
#[derive(Debug, Clone)]
pub struct Head {
    /// The skill's id.
    pub id: SkillId,
    /// The digest of the file.
    pub file: Digest,
    /// The digest of its description, if it has one.
    pub description: Option<Digest>,
    /// Whether `metadata.internal` is true.
    pub is_internal: bool,
    /// Whether it has the path of its own folder, as a build has that must lie there.
    pub names_own_folder: bool,
    /// Whether it has a variable or a path that works only in Claude Code.
    pub needs_claude: bool,
}

/// A skill that may be a copy of another.
pub(super) struct Twin<'a> {
    pub skill: &'a Found,
    pub head: Option<&'a Head>,
    /// Whether the user asked for it by its name.
    pub is_named: bool,
}

/// What a skill's path says about it.
#[derive(Default)]
pub(super) struct PathRank {
    /// The folders above it, without those that only tell its copies apart.
    pub home: String,
    pub is_translated: bool,
    /// The agent that a folder above it is named after.
    pub agent: Option<&'static str>,
}

fn is_language(name: &str) -> bool {
    let (language, region) = name.split_once(['-', '_']).unwrap_or((name, ""));
    LANGUAGES.contains(&language) && (matches!(region.len(), 0 | 2) || matches!(region, "hans" | "hant"))
}

fn agent_named(folder: &str) -> Option<&'static str> {
    let name =
        ["-code", "-cli", "-plugin", "-skills"].iter().find_map(|end| folder.strip_suffix(end)).unwrap_or(folder);
    AGENT_FOLDERS.into_iter().find(|agent| *agent == name)
}

impl PathRank {
    pub fn of(skill: &Found) -> Self {
        let path = skill.path.to_lowercase();
        let mut folders: Vec<_> = path.split('/').collect();
        folders.pop();
        let skills_at = folders.iter().rposition(|folder| *folder == "skills");
        let (mut place, mut rest, mut follows_docs) = (Self::default(), Vec::new(), false);
        for (at, folder) in folders.into_iter().enumerate() {
            // Claude Code's marketplace lists a plugin that is about another agent, but none that is made for one.
            let agent = agent_named(folder).filter(|agent| !skill.is_listed || *agent == "claude");
            if is_language(folder) || TRANSLATION_FOLDERS.contains(&folder) || (follows_docs && folder.len() == 2) {
                place.is_translated = !folder.starts_with("en");
            } else if agent.is_some() {
                place.agent = agent;
            } else if folder != "skills" && !folder.starts_with('.') {
                rest.push((at, folder));
            }
            follows_docs = folder == "docs" || TRANSLATION_FOLDERS.contains(&folder);
        }
        // Below `skills`, `docs` and `build` are subjects.
        let is_variant = place.is_translated || place.agent.is_some();
        let is_outer = |at: usize| skills_at.map_or(is_variant, |skills_at| at < skills_at);
        rest.retain(|(at, folder)| !(is_outer(*at) && PACKAGING.contains(folder)));
        Self { home: rest.into_iter().map(|(_, folder)| folder).collect::<Vec<_>>().join("/"), ..place }
    }
}

/// The order in which copies of one skill are preferred.
pub(super) fn rank(skill: &Found) -> impl Ord + '_ {
    let (place, path) = (PathRank::of(skill), skill.path.as_str());
    let is_outside = ["skills", ".agents", ".claude"].map(|folder| !is_within(path, folder));
    let is_special = (place.is_translated, path.starts_with('.'), place.agent.is_some());
    (skill.skipped, is_special, is_outside, !skill.is_listed, path.matches('/').count(), path)
}

/// The skill that all of `namesakes` are copies of, as far as their paths tell. Defaults come first.
pub fn the_one<'a>(namesakes: &[&'a Found]) -> Option<&'a Found> {
    let first = namesakes.iter().copied().min_by_key(|skill| rank(skill))?;
    let mut rivals = namesakes.iter().filter(|skill| skill.skipped == first.skipped);
    let home = PathRank::of(first).home;
    rivals.all(|skill| PathRank::of(skill).home == home).then_some(first)
}

impl Twin<'_> {
    /// Its id, without the language that a translation adds.
    fn name(&self) -> String {
        let id = self.head.map_or_else(|| fold(self.skill.folder()), |head| head.id.key());
        let is_translation = !self.is_named && PathRank::of(self.skill).is_translated;
        let cuts = id.match_indices('-').map(|(at, _)| id.split_at(at)).filter(|_| is_translation);
        let base = cuts.into_iter().find(|(_, end)| end.get(1..).is_some_and(is_language));
        base.map_or(&*id, |(base, _)| base).to_owned()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    File(Digest),
    Home(String),
    /// That of a skill in the top-level `skills` folder.
    Description(Digest),
}

/// The paths of those `twins` that another one stands for. One that is pinned is never among them.
pub(super) fn copies<'a>(twins: &[Twin<'a>]) -> Vec<&'a str> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for twin in twins {
        by_name.entry(twin.name()).or_default().push(twin);
    }
    let mut copies = Vec::new();
    for (name, mut namesakes) in by_name.into_iter().filter(|(_, namesakes)| namesakes.len() > 1) {
        namesakes.sort_by_cached_key(|twin| (fold(twin.skill.folder()) != name, rank(twin.skill)));
        for group in groups(&namesakes) {
            let has_pinned = group.iter().any(|skill| skill.is_pinned);
            let others = group.into_iter().skip(usize::from(!has_pinned)).filter(|skill| !skill.is_pinned);
            copies.extend(others.map(|skill| skill.path.as_str()));
        }
    }
    copies
}

/// Sorts skills of one name into those that are one skill, keeping their order.
fn groups<'a>(namesakes: &[&Twin<'a>]) -> Vec<Vec<&'a Found>> {
    let (mut groups, mut known) = (Vec::<Vec<_>>::new(), HashMap::new());
    for Twin { skill, head, .. } in namesakes {
        let own = [head.map(|head| Likeness::File(head.file)), Some(Likeness::Home(PathRank::of(skill).home))];
        let description = head.and_then(|head| head.description).map(Likeness::Description);
        let (offered, sought) =
            if is_within(&skill.path, "skills") { (description, None) } else { (None, description) };
        let found = own.iter().chain([&sought]).flatten().find_map(|likeness| known.get(likeness).copied());
        let at = found.unwrap_or(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(*skill),
            None => groups.push(vec![*skill]),
        }
        for likeness in own.into_iter().chain([offered]).flatten() {
            known.entry(likeness).or_insert(at);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The skills that are left of some whose files all differ.
    fn left(paths: &[&str]) -> Vec<String> {
        let found: Vec<_> = paths.iter().map(|path| Found::new((*path).to_owned(), None)).collect();
        let copies = copies(&Vec::from_iter(found.iter().map(|skill| Twin { skill, head: None, is_named: false })));
        let mut left: Vec<_> =
            paths.iter().filter(|path| !copies.contains(path)).map(|path| (*path).to_owned()).collect();
        left.sort();
        left
    }

    #[test]
    fn the_first_of_each_line_stands_for_the_rest_in_any_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for line in [
            "skills/a docs/ja-JP/skills/a docs/it/skills/a docs/zh/a skills/i18n/a-zh-tw i18n/es/skills/a",
            "skills/a providers/codex/plugin/skills/a plugins/cursor/skills/a dist/claude-code/.claude/skills/a",
            "plugin/skills/a .agents/skills/a .claude/skills/a",
            ".agents/skills/a .claude/skills/a .aider/skills/a",
            "skills/en/a skills/de/a",
            "plugins/db/skills/a plugins/db/.cursor/skills/a",
        ] {
            let mut paths: Vec<_> = line.split(' ').collect();
            let first = paths[0];
            for _ in 0..8 {
                random.shuffle(&mut paths);
                assert_eq!(left(&paths), [first], "{line}");
            }
        }
    }

    #[test]
    fn namesakes_about_different_subjects_are_different_skills() {
        for paths in [
            ["hr/skills/a", "it/skills/a"],
            ["plugins/db/skills/a", "skills/a"],
            ["skills/build/a", "skills/docs/a"],
            ["build/a", "docs/a"],
            ["skills/a", "skills/a-de"],
        ] {
            assert_eq!(left(&paths), paths);
        }
    }
}
