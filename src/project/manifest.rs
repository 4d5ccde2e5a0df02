//! `packs.toml`: what the user asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::{Extends, Inheritance, MANIFEST_FILE, OwnKeys, PolicyTable, parse_toml};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::git::GitUrl;
use crate::model::{Consents, PackName, RelPath, SkillId, obeys_specification};
use crate::source::{ArchiveUrl, LocalPath, Source};

/// A repository whose name has only these words needs its owner's name too.
const COMMON_WORDS: [&str; 16] = [
    "agent",
    "agentic",
    "agents",
    "ai",
    "awesome",
    "claude",
    "cli",
    "code",
    "codex",
    "docs",
    "dotfiles",
    "marketplace",
    "plugin",
    "plugins",
    "skill",
    "skills",
];

/// A parsed `packs.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Manifest {
    /// The baseline whose packs and policy the project takes.
    pub extends: Option<Extends>,
    /// Whose skill folders get copies: names or paths.
    pub agents: Option<Vec<String>>,
    /// Whether `sync` keeps a block in `AGENTS.md` that points to the built-in skill.
    #[serde(default)]
    pub agents_md: bool,
    /// Whether `sync` keeps a `.gitignore` in each agent's folder that names the copies there.
    #[serde(default)]
    pub ignore_copies: bool,
    /// The name of a marketplace of the pinned plugins, which `sync` keeps for Claude Code.
    pub local_marketplace: Option<PackName>,
    /// Places tried before git.
    #[serde(default)]
    pub mirrors: Vec<String>,
    /// The packs, by name. Once a project is open, those of its baseline are among them.
    #[serde(default)]
    pub packs: BTreeMap<PackName, PackSpec>,
    /// What the project decides about packs of its baseline.
    #[serde(default)]
    pub inherited: BTreeMap<PackName, OwnKeys>,
    /// What a skill must satisfy to be delivered.
    pub policy: Option<PolicyTable>,
}

/// What the manifest asks of one pack.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "SpecTable")]
pub struct PackSpec {
    /// Where it comes from.
    pub source: Source,
    /// A tag, branch or commit. Absent means the default branch.
    pub rev: Option<String>,
    /// Where it comes from, if a baseline brings it.
    pub inherited: Option<Box<Inheritance>>,
    /// What is taken from it.
    pub choice: Choice,
    /// A name for people.
    pub label: Option<String>,
    /// The group that the pack's skills are listed under.
    pub category: Option<String>,
    /// Consent to grants.
    pub allow: Consents,
    /// What skills may keep in their own folders, each as `ID/PATH`.
    pub writable: BTreeSet<String>,
    /// The ids, paths or globs that get copies. The other skills are found on demand. Absent means all.
    pub copy: Option<BTreeSet<String>>,
    /// Replaces the project's `agents` for this pack.
    pub agents: Option<Vec<String>>,
}

/// One `[packs.NAME]` table, as it is typed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct SpecTable {
    git: Option<GitUrl>,
    dir: Option<LocalPath>,
    url: Option<ArchiveUrl>,
    rev: Option<String>,
    #[serde(default, deserialize_with = "folder")]
    path: Option<RelPath>,
    label: Option<String>,
    category: Option<String>,
    skills: Option<Vec<String>>,
    #[serde(default)]
    plugins: Vec<String>,
    marketplace: Option<PackName>,
    entry: Option<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default, deserialize_with = "renames")]
    rename: BTreeMap<String, SkillId>,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    keep: Vec<String>,
    #[serde(default)]
    allow: Consents,
    #[serde(default, deserialize_with = "writable")]
    writable: BTreeSet<String>,
    copy: Option<Vec<String>>,
    agents: Option<Vec<String>>,
    #[serde(default)]
    overrides: BTreeSet<SkillId>,
    #[serde(default, deserialize_with = "patches")]
    patches: BTreeMap<SkillId, RelPath>,
}

impl TryFrom<SpecTable> for PackSpec {
    type Error = &'static str;

    fn try_from(table: SpecTable) -> Result<Self, Self::Error> {
        let choice = Choice {
            path: table.path,
            skills: table.skills.as_deref().map(tidy_paths),
            plugins: table.plugins.iter().map(|name| name.trim().to_owned()).collect(),
            marketplace: table.marketplace,
            entry: table.entry,
            exclude: tidy_paths(&table.exclude),
            rename: table.rename,
            include: tidy_paths(&table.include),
            keep: table.keep.iter().map(|rev| rev.trim().to_owned()).collect(),
            overrides: table.overrides,
            patches: table.patches,
        };
        Ok(Self {
            source: Source::from_keys(table.git, table.dir, table.url)?,
            inherited: None,
            rev: table.rev.map(|rev| rev.trim().to_owned()),
            choice,
            label: table.label,
            category: table.category,
            allow: table.allow,
            writable: table.writable,
            copy: table.copy.as_deref().map(tidy_paths),
            agents: table.agents,
        })
    }
}

/// The keys that choose a pack's content, with order, repeats and stray blanks taken out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Choice {
    /// The only folder that is searched.
    pub path: Option<RelPath>,
    /// Ids, paths or globs. Absent means every skill found, or none if there are `plugins`.
    pub skills: Option<BTreeSet<String>>,
    /// The plugins that are taken whole.
    pub plugins: BTreeSet<String>,
    /// The pack whose marketplace lists this one, which is then a single plugin. A lock writes it beside the source.
    #[serde(skip)]
    pub marketplace: Option<PackName>,
    /// What that marketplace adds to the plugin, as JSON.
    pub entry: Option<String>,
    /// Ids, paths or globs to leave out.
    pub exclude: BTreeSet<String>,
    /// New ids, from an id or a path.
    #[serde(deserialize_with = "renames")]
    pub rename: BTreeMap<String, SkillId>,
    /// Paths or globs of files outside any skill.
    pub include: BTreeSet<String>,
    /// Older revisions that stay pinned.
    pub keep: BTreeSet<String>,
    /// Ids for which the project's own folder wins.
    pub overrides: BTreeSet<SkillId>,
    /// For each id that the project changes, the file that holds the patch.
    #[serde(deserialize_with = "patches")]
    pub patches: BTreeMap<SkillId, RelPath>,
}

impl Manifest {
    /// Parses the text of a `packs.toml`.
    pub fn parse(source: &str) -> Result<Self> {
        parse_toml(source, MANIFEST_FILE)
    }

    /// A name for a new pack from `source` that no pack has. `folder` tells it from others of that source.
    pub fn free_name(&self, source: &Source, folder: Option<&RelPath>) -> Result<PackName> {
        let taken: BTreeSet<_> = self.packs.keys().map(PackName::key).collect();
        let name = if source.is_git() { source.name().to_owned() } else { without_blanks(source.name()) };
        let repo = word(&name).unwrap_or("pack");
        let owned = owner(source).map_or_else(|| repo.to_owned(), |owner| format!("{owner}-{repo}"));
        let is_common = repo.to_lowercase().split(['-', '_', '.']).all(|word| COMMON_WORDS.contains(&word));
        let first = if is_common && source.is_git() { owned.clone() } else { repo.to_owned() };
        let numbered = (2..taken.len() + 3).map(|number| format!("{owned}-{number}"));
        let in_folder = folder.and_then(|folder| word(folder.name())).map(|folder| format!("{first}-{folder}"));
        let plain = [Some(first), in_folder, Some(owned.clone())];
        let mut names = plain.into_iter().flatten().chain(numbered).filter_map(|name| name.parse::<PackName>().ok());
        names
            .find(|name| !taken.contains(&name.key()))
            .ok_or_else(|| Error::input(format!("cannot derive a pack name from {source}")).hint(Remedy::NamePack))
    }

    /// The packs that the marketplace of the pack `name` lists.
    pub fn listed_by<'a>(&'a self, name: &'a PackName) -> impl Iterator<Item = (&'a PackName, &'a PackSpec)> {
        self.packs.iter().filter(move |(_, spec)| spec.choice.marketplace.as_ref() == Some(name))
    }

    /// The agents that get copies of a pack.
    pub fn agents_of<'a>(&'a self, pack: &'a PackSpec) -> Vec<&'a str> {
        pack.agents.as_ref().map_or_else(|| self.default_agents(), |own| own.iter().map(|agent| agent.trim()).collect())
    }

    /// The agents of each pack that names none of its own.
    pub fn default_agents(&self) -> Vec<&str> {
        self.agents.as_ref().map_or_else(|| vec!["agents"], |agents| agents.iter().map(|agent| agent.trim()).collect())
    }

    /// The patch files that its packs name.
    pub(crate) fn patch_files(&self) -> impl Iterator<Item = &RelPath> {
        self.packs.values().flat_map(|spec| spec.choice.patches.values())
    }
}

/// `text` without the punctuation around it, if anything is left.
fn word(text: &str) -> Option<&str> {
    Some(text.trim_matches(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
}

/// The name of a file as people save it, such as `my kit (1)`, as one that needs no quotes in a shell.
fn without_blanks(name: &str) -> String {
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    Vec::from_iter(name.split([' ', '(', ')']).filter(|part| !part.is_empty())).join("-")
}

/// What comes before a source's own name in its address: an account, a host or a folder.
fn owner(source: &Source) -> Option<String> {
    let canonical = source.canonical();
    let before = canonical.rsplit(['/', '\\']).skip(1).find(|part| *part != "_git")?;
    word(before.rsplit('@').next()?.split(':').next()?).map(str::to_lowercase)
}

impl Choice {
    /// Whether it takes any skill that is not in a plugin.
    pub fn takes_skills(&self) -> bool {
        self.skills.as_ref().map_or(self.plugins.is_empty(), |skills| !skills.is_empty())
    }
}

impl PackSpec {
    /// A pack that takes the default skills of the default branch of `source`.
    pub fn new(source: Source) -> Self {
        let (choice, allow, writable) = Default::default();
        Self {
            source,
            rev: None,
            inherited: None,
            choice,
            label: None,
            category: None,
            allow,
            writable,
            copy: None,
            agents: None,
        }
    }
}

/// Each of `typed` through [`tidy_path`].
pub fn tidy_paths(typed: &[String]) -> BTreeSet<String> {
    typed.iter().map(|pattern| tidy_path(pattern).to_owned()).collect()
}

/// An id, path or glob without the blanks, `./`, `/` and `/SKILL.md` that people type around it.
pub fn tidy_path(typed: &str) -> &str {
    let path = typed.trim();
    let path = path.strip_suffix("/SKILL.md").unwrap_or(path);
    let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
    path.strip_prefix("./").unwrap_or(path)
}

/// An entry of `writable`, without the blanks and slashes that people type around it.
pub fn writable_entry(typed: &str) -> Result<String> {
    let entry = typed.trim().trim_start_matches("./").trim_end_matches('/');
    if !entry.contains('/') || entry.split('/').any(|name| ["", ".", ".."].contains(&name)) {
        return Err(Error::input(format!("`{}` is not of the form SKILL-ID/PATH", text::line(typed)))
            .hint("write it like `pdf/cache` or `pdf/*.log`"));
    }
    Ok(entry.to_owned())
}

fn writable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<String>, D::Error> {
    let checked = |typed: &String| writable_entry(typed).map_err(|error| format!("{error}, such as `pdf/cache`"));
    Vec::<String>::deserialize(deserializer)?.iter().map(checked).collect::<Result<_, _>>().map_err(D::Error::custom)
}

fn folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RelPath>, D::Error> {
    tidy_path(&String::deserialize(deserializer)?).parse().map(Some).map_err(D::Error::custom)
}

/// A lock from an archive names these files too, so their ending keeps them from being anything that is loaded.
fn patches<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<SkillId, RelPath>, D::Error> {
    let checked = |(id, file): (SkillId, String)| match tidy_path(&file) {
        file if file.ends_with(".patch") => Ok((id, file.parse().map_err(D::Error::custom)?)),
        _ => Err(D::Error::custom(format!("the patch of {id} must be a .patch file in the project"))),
    };
    BTreeMap::deserialize(deserializer)?.into_iter().map(checked).collect()
}

fn renames<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, SkillId>, D::Error> {
    let checked = |(from, to): (String, String)| {
        if !obeys_specification(to.trim()) {
            let to = text::line(&to);
            return Err(D::Error::custom(format!(
                "`{to}` is not a valid skill id: use up to 64 characters: a-z, 0-9 and single hyphens"
            )));
        }
        Ok((tidy_path(&from).to_owned(), to.trim().parse().map_err(D::Error::custom)?))
    };
    BTreeMap::deserialize(deserializer)?.into_iter().map(checked).collect()
}
