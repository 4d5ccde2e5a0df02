//! What a skill needs, and its copy does not have.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::Draft;
use super::draft::{DraftUnit, skill_file};
use super::linked::unchosen;
use super::survey::Reach;
use crate::adapt::carry::ancestors;
use crate::adapt::carry::words::{resolve, within};
use crate::base::error::Result;
use crate::base::{json, parallel, text};
use crate::git::Snapshot;
use crate::model::{PackName, SKILL_FILE, SkillId, obeys_specification};
use crate::pack::{Home, MARKETPLACE, Marketplace, PLUGIN_MANIFEST};
use crate::project::PackSpec;
use crate::store::Store;

/// What a plugin has besides skills, by where it lies.
const PLUGIN_PARTS: [(&str, &str); 6] = [
    ("agents", "subagents"),
    ("commands", "commands"),
    ("hooks/hooks.json", "hooks"),
    (".mcp.json", "MCP servers"),
    (".lsp.json", "language servers"),
    ("bin", "bin/"),
];

/// Why something that a skill refers to is missing from its copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GapKind {
    /// A path leads into a skill that is not chosen. The target is that skill's folder.
    Unchosen,
    /// A path leads into a skill whose id breaks the specification. The target is that skill's folder.
    OddId,
    /// A file or folder is past the limit on what one copy carries.
    TooLarge,
    /// A file is in Git LFS, is past the limit of a file, was not exported, or has a name that no copy can hold.
    NotCarried,
    /// A path starts in the user's own folder of skills. The target is its start.
    HomePath,
    /// A script, or a path that starts at a variable, reaches outside the skill. The target is where it leads in the pack.
    Outside,
    /// `CLAUDE_PLUGIN_ROOT`, which is set only for a plugin.
    PluginRoot,
    /// A name such as `plugin:skill`.
    PluginName,
    /// The skill's plugin has this kind of part, which a copy leaves out.
    PluginPart,
}

/// One thing that a skill needs, and that its copy does not have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// The pack.
    pub pack: PackName,
    /// The skill.
    pub skill: SkillId,
    /// The name of the plugin that the skill is part of.
    pub plugin: Option<String>,
    /// What to put under `plugins` to take that plugin whole.
    pub whole: Option<String>,
    /// What is missing.
    #[serde(flatten)]
    pub site: GapSite,
}

/// Where a pack first mentions something that is missing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct GapSite {
    /// Why it is missing.
    pub kind: GapKind,
    /// The file, from the pack's root.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// What is missing, as the pack wrote it.
    pub target: String,
}

struct PluginFacts {
    name: String,
    whole: String,
    /// Where each part lies, and what it is.
    parts: Vec<(String, &'static str)>,
}

impl Gap {
    /// What to put under `plugins`, if taking its plugin whole mends this.
    pub fn mending_plugin(&self) -> Option<&str> {
        use GapKind::{Outside, PluginName, PluginPart, PluginRoot};
        self.whole.as_deref().filter(|_| matches!(self.site.kind, Outside | PluginRoot | PluginName | PluginPart))
    }
}

impl Draft {
    /// What is missing from the copies, when each unit has the id at its place in `ids`.
    pub fn gaps(&self, pack: &PackName, ids: &[SkillId], store: &Store, spec: &PackSpec) -> Result<Vec<Gap>> {
        let repository = spec.source.name();
        let named: Vec<_> =
            self.units.iter().zip(ids).filter(|(unit, _)| unit.build.is_none() && !unit.line.is_plugin()).collect();
        let by_folder: BTreeMap<_, _> = named.iter().map(|(unit, id)| (unit.path.as_str(), *id)).collect();
        let names: HashSet<_> = named.iter().flat_map(|(unit, _)| [unit.upstream.as_str(), unit.path.name()]).collect();
        let (mut plugins, listed) = (BTreeMap::new(), LazyCell::new(|| listed_names(&self.snapshot, store)));
        for folder in self.units.iter().filter_map(|unit| plugin_folder(&self.snapshot, unit)) {
            plugins.entry(folder).or_insert_with(|| {
                let mut facts = PluginFacts::read(&self.snapshot, store, folder, pack);
                // In a pack with a `path`, only its folder finds a plugin.
                let by_name = listed.get(&facts.whole).or(folder.is_empty().then_some(&facts.name));
                facts.whole = by_name.filter(|_| spec.choice.path.is_none()).unwrap_or(&facts.whole).clone();
                facts
            });
        }
        let of_unit = |(unit, id): &(&DraftUnit, &SkillId)| {
            let top = plugin_folder(&self.snapshot, unit);
            let plugin = top.and_then(|folder| plugins.get(folder));
            let is_mended = |site: &&GapSite| {
                let id = by_folder.get(site.target.as_str());
                site.kind == GapKind::OddId && id.is_some_and(|id| obeys_specification(id.as_str()))
            };
            let mut sites: Vec<_> = unit.gaps.iter().filter(|site| !is_mended(site)).cloned().collect();
            let is_ours = |site: &&GapSite| {
                let name = site.target.rsplit('/').next().unwrap_or_default();
                site.kind != GapKind::HomePath || names.contains(name) || name == repository
            };
            sites.extend(unit.survey.fixed.values().filter(is_ours).cloned());
            sites.extend(reaches(&self.snapshot, unit, id, &by_folder));
            for site in
                sites.iter_mut().filter(|site| site.kind == GapKind::Unchosen && self.unpinnable.contains(&site.target))
            {
                site.kind = GapKind::NotCarried;
            }
            if let Some(plugin) = plugin {
                sites.extend(plugin_name(unit, &text::decode(&skill_file(store, &unit.tree)?), plugin));
            }
            for (file, what) in plugin.iter().flat_map(|plugin| &plugin.parts) {
                sites.push(GapSite {
                    kind: GapKind::PluginPart,
                    file: file.clone(),
                    line: 1,
                    target: (*what).to_owned(),
                });
            }
            let (plugin, whole) = plugin.map(|plugin| (plugin.name.clone(), plugin.whole.clone())).unzip();
            let is_in_plugin = |path: &str| top.is_some_and(|top| within(path, top).is_some());
            let gap = |site: GapSite| Gap {
                pack: pack.clone(),
                skill: (*id).clone(),
                plugin: plugin.clone(),
                whole: whole.clone().filter(|_| site.kind != GapKind::Outside || is_in_plugin(&site.target)),
                site,
            };
            Ok(sites.into_iter().map(gap).collect::<Vec<_>>())
        };
        let unsettled: Vec<_> = named.iter().copied().filter(|(unit, _)| !unit.is_settled).collect();
        Ok(parallel::try_map(&unsettled, of_unit)?.concat())
    }
}

/// The nearest plugin above a skill. A skill that is a plugin itself has its parts in its copy.
fn plugin_folder<'a>(snapshot: &Snapshot, unit: &'a DraftUnit) -> Option<&'a str> {
    let mut above = ancestors(unit.path.as_str()).skip(1).filter(|_| !unit.path.is_root());
    above.find(|folder| snapshot.at(&format!("{folder}/{PLUGIN_MANIFEST}")).is_some())
}

/// The name that the marketplace gives to the plugin in each folder.
fn listed_names(snapshot: &Snapshot, store: &Store) -> BTreeMap<String, String> {
    let stored = snapshot.at(MARKETPLACE).and_then(|(_, id)| Some((id, store.blob(id).ok()?)));
    let entries = Marketplace::read(snapshot, &stored.into_iter().collect()).unwrap_or_default().entries;
    let named = entries.into_iter().rev().filter_map(|(entry, home)| match home {
        Home::Here(folder) => Some((folder.to_string(), entry.name)),
        _ => None,
    });
    named.collect()
}

impl PluginFacts {
    fn read(snapshot: &Snapshot, store: &Store, folder: &str, pack: &PackName) -> Self {
        let path = |part: &str| format!("{folder}/{part}").trim_start_matches('/').to_owned();
        let stored = snapshot.at(&path(PLUGIN_MANIFEST)).and_then(|(_, id)| store.blob(id).ok());
        let manifest: serde_json::Value = stored.and_then(|bytes| json::parse(&bytes).ok()).unwrap_or_default();
        let folder_name = folder.rsplit('/').next().filter(|name| !name.is_empty());
        let name = manifest["name"].as_str().or(folder_name).unwrap_or(pack.as_str()).to_owned();
        let on_disk = PLUGIN_PARTS.map(|(part, what)| (path(part), what));
        let mut parts: Vec<_> = on_disk.into_iter().filter(|(path, _)| snapshot.at(path).is_some()).collect();
        for (key, what) in [("hooks", "hooks"), ("mcpServers", "MCP servers"), ("lspServers", "language servers")] {
            if !manifest[key].is_null() && parts.iter().all(|part| part.1 != what) {
                parts.push((path(PLUGIN_MANIFEST), what));
            }
        }
        Self { name, whole: if folder.is_empty() { "." } else { folder }.to_owned(), parts }
    }
}

/// The first name in a `SKILL.md` that only the plugin has, such as `plugin:skill`.
fn plugin_name(unit: &DraftUnit, text: &str, plugin: &PluginFacts) -> Option<GapSite> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let prefix = format!("{}:", plugin.name);
    memchr::memmem::find_iter(text.as_bytes(), &prefix).find_map(|at| {
        let name = text[at + prefix.len()..].split(|c| !is_name(c)).next()?;
        (!text[..at].ends_with(is_name) && name.starts_with(char::is_alphabetic)).then(|| GapSite {
            kind: GapKind::PluginName,
            file: format!("{}/{SKILL_FILE}", unit.path),
            line: text[..at].matches('\n').count() + 1,
            target: format!("{prefix}{name}"),
        })
    })
}

/// The paths that no step can rewrite, and that do not lead to the same thing from the copy called `id`.
fn reaches(snapshot: &Snapshot, unit: &DraftUnit, id: &SkillId, ids: &BTreeMap<&str, &SkillId>) -> Vec<GapSite> {
    let own_id = id.as_str();
    let site = |(target, reach): (&String, &Reach)| {
        let leads_to = |skill: &str, id: &str| {
            let upstream = resolve(unit.path.as_str(), &reach.path);
            let wanted = upstream.and_then(|upstream| resolve(id, within(&upstream, skill)?));
            wanted.is_some() && wanted == resolve(own_id, &reach.path)
        };
        let chosen = ancestors(target).find_map(|folder| ids.get_key_value(folder));
        let (kind, target) = match (chosen, unchosen(snapshot, &unit.path, target)) {
            (Some((skill, id)), _) if leads_to(skill, id.as_str()) => return None,
            (None, Some(skill)) if leads_to(skill, skill.rsplit('/').next()?) => (GapKind::Unchosen, skill),
            _ => (GapKind::Outside, if target.is_empty() { "." } else { target.as_str() }),
        };
        Some(GapSite { kind, file: reach.file.clone(), line: reach.line, target: target.to_owned() })
    };
    unit.survey.reaches.iter().filter_map(site).collect()
}
