//! The plugins that a commit offers, the choice among them, and their files.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use serde_json::Value;

use super::Strictness;
use super::draft::DraftUnit;
use crate::base::error::{Error, Result};
use crate::base::limits::Tally;
use crate::base::remedy::Remedy;
use crate::base::{json, limits, text};
use crate::fetch::{Artifact, Ingest, read_stored};
use crate::model::{RelPath, SkillId, fold};
use crate::pack::{Home, Planned, PluginEntry};
use crate::project::{Choice, tidy_path};
use crate::skill::plugin::{CLAUDE_MANIFEST, STANDARD_MANIFEST};

/// What the `$schema` of an Agent Plugins manifest starts with.
const STANDARD_SCHEMA: &str = "https://agent-plugins.org/schemas/";

/// A plugin that a commit offers.
#[derive(Debug, Clone, Serialize)]
pub struct PluginOffer {
    /// Its name.
    pub name: String,
    /// Its description.
    pub description: String,
    /// Its declared version.
    pub version: Option<String>,
    /// Its folder, or the repository that has it. Absent if it cannot be pinned.
    pub source: Option<String>,
    /// Why it cannot be pinned, if it cannot.
    pub refused: Option<String>,
    /// What `plugins` in the manifest calls it: its name, or its folder if only that finds it.
    #[serde(skip)]
    pub(super) chosen_as: String,
    #[serde(skip)]
    pub(super) home: Home,
    #[serde(skip)]
    pub(super) entry: Option<PluginEntry>,
}

impl PluginOffer {
    fn new(name: &str, text: impl Fn(&str) -> Option<String>, home: Home, entry: Option<&PluginEntry>) -> Self {
        let home = name.parse::<SkillId>().map_or_else(|error| Home::Refused(error.to_string()), |_| home);
        let (source, refused) = match &home {
            Home::Here(folder) => (Some(folder.to_string()), None),
            Home::Elsewhere { source, .. } => (Some(source.to_string()), None),
            Home::Refused(why) => (None, Some(why.clone())),
        };
        let (description, version) = (text("description").unwrap_or_default(), text("version"));
        Self {
            name: name.to_owned(),
            chosen_as: name.to_owned(),
            description,
            version,
            source,
            refused,
            home,
            entry: entry.cloned(),
        }
    }

    fn listed(entry: &PluginEntry, home: Home) -> Self {
        Self::new(&entry.name, |key| entry.text(key).map(str::to_owned), home, Some(entry))
    }

    /// Whether its files are in this commit.
    pub fn is_here(&self) -> bool {
        matches!(self.home, Home::Here(_))
    }
}

/// The plugins of the marketplace and of the root. With a `scope`, only the plugin that this folder is.
pub fn plugin_offers(ingest: &mut Ingest<'_>, scope: Option<&RelPath>) -> Result<Vec<PluginOffer>> {
    let entries = if scope.is_none() { ingest.marketplace()?.entries } else { Vec::new() };
    let mut offers: Vec<_> = entries.into_iter().map(|(entry, home)| PluginOffer::listed(&entry, home)).collect();
    if !offers.iter().any(|offer| matches!(&offer.home, Home::Here(folder) if folder.is_root())) {
        offers.extend(own_plugin(ingest, &scope.cloned().unwrap_or_else(RelPath::root))?);
    }
    let mut names = HashSet::new();
    offers.retain(|offer| names.insert(fold(&offer.name).into_owned()));
    Ok(offers)
}

/// The plugin that `folder` is by its own manifest.
fn own_plugin(ingest: &mut Ingest<'_>, folder: &RelPath) -> Result<Option<PluginOffer>> {
    for name in [CLAUDE_MANIFEST, STANDARD_MANIFEST] {
        let path = folder.join(&name.parse()?);
        let Some(file) = ingest.list(|lister| lister.list(&path))?.into_iter().find(|file| file.path == path) else {
            continue;
        };
        ingest.look_at([&file])?;
        let Some(facts) = ingest.facts(&file).ok().filter(|facts| facts.size <= limits::SKILL_FILE_BYTES.max) else {
            continue;
        };
        let manifest: Value = json::parse(&read_stored(ingest.store(), facts.digest)?).unwrap_or_default();
        let text = |key: &str| manifest[key].as_str().map(|text| text.trim().to_owned());
        let is_plugin = name == CLAUDE_MANIFEST || text("$schema").is_some_and(|url| url.starts_with(STANDARD_SCHEMA));
        if let Some(name) = text("name").filter(|_| is_plugin) {
            return Ok(Some(PluginOffer::new(&name, text, Home::Here(folder.clone()), None)));
        }
    }
    Ok(None)
}

/// The plugins that `choice` names, wherever they lie.
pub fn chosen_plugins(ingest: &mut Ingest<'_>, choice: &Choice, strictness: Strictness) -> Result<Vec<PluginOffer>> {
    let found = find(ingest, choice, &choice.plugins)?.into_iter().map(|(_, found)| found);
    found.filter(|found| found.is_ok() || strictness == Strictness::Strict).collect()
}

/// The plugin that each of `names` means in the pack with this `choice`, or why there is none to pin.
pub(super) fn find<'n>(
    ingest: &mut Ingest<'_>,
    choice: &Choice,
    names: &'n BTreeSet<String>,
) -> Result<Vec<(&'n String, Result<PluginOffer>)>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let offers = match choice.marketplace {
        Some(_) => {
            let home = Home::Here(choice.path.clone().unwrap_or_else(RelPath::root));
            let entries = names.iter().take(1).map(|name| PluginEntry::from_written(name, choice.entry.as_deref()));
            let offer =
                |entry: PluginEntry| check_hash(ingest, &entry).map(|()| PluginOffer::listed(&entry, home.clone()));
            entries.map(|entry| offer(entry?)).collect::<Result<_>>()?
        }
        None => plugin_offers(ingest, choice.path.as_ref())?,
    };
    let by_name: HashMap<_, _> = offers.iter().map(|offer| (fold(&offer.name), offer)).collect();
    let may_be_renamed = choice.path.is_none()
        && choice.marketplace.is_none()
        && names.iter().any(|name| !by_name.contains_key(&fold(name)));
    let marketplace = may_be_renamed.then(|| ingest.marketplace()).transpose()?.unwrap_or_default();
    let by_name =
        |name: &String| by_name.get(&fold(name)).or_else(|| by_name.get(&fold(marketplace.new_name(name)?))).copied();
    let mut by_folder = HashMap::new();
    for name in names.iter().filter(|name| choice.marketplace.is_none() && by_name(name).is_none()) {
        let folder =
            tidy_path(name).parse().ok().filter(|path: &RelPath| ingest.snapshot().at(path.as_str()).is_some());
        let Some(folder) = folder else { continue };
        let offer = own_plugin(ingest, &folder)?.map(|offer| PluginOffer { chosen_as: folder.to_string(), ..offer });
        by_folder.extend(offer.map(|offer| (name, offer)));
    }
    let find = |name: &String| {
        let offer = by_name(name).or(by_folder.get(name));
        let offer = offer.ok_or_else(|| {
            let near = text::nearest(name, offers.iter().map(|offer| offer.name.as_str()));
            let hint =
                near.map_or(Remedy::ListSourcePlugins, |near| format!("did you mean `{}`?", text::line(near)).into());
            let place = choice.path.as_ref().map(|path| format!(" at `{path}`")).unwrap_or_default();
            Error::input(format!("there is no plugin `{}`{place}", text::line(name))).hint(hint)
        })?;
        match &offer.refused {
            Some(why) => Err(Error::input(format!("plugin `{}` cannot be pinned: {why}", text::line(name)))
                .hint("ask the marketplace's owner to list it by repository and commit")),
            None => Ok(offer.clone()),
        }
    };
    Ok(names.iter().map(|name| (name, find(name))).collect())
}

/// Refuses an archive that is not the one that its entry lists.
fn check_hash(ingest: &Ingest<'_>, entry: &PluginEntry) -> Result<()> {
    match entry.sha256().zip(Artifact::of(&ingest.snapshot())) {
        Some((expected, found)) if !expected.eq_ignore_ascii_case(&found.sha256) => Err(Error::mismatch(format!(
            "the archive does not match its hash in the marketplace\n  expected sha256:{}\n  found    sha256:{}",
            text::line(expected),
            found.sha256
        ))
        .hint("tell the marketplace's owner; it may be out of date, or the archive may have been tampered with")),
        _ => Ok(()),
    }
}

/// The plugins of a draft.
pub(super) struct DraftPlugins {
    pub units: Vec<DraftUnit>,
    /// The files of each of them.
    pub files: Vec<Vec<Planned>>,
    /// The folders of their skills, which need no unit of their own.
    pub skills: HashSet<RelPath>,
    /// The size of their grants. Those of the pack's skills count with them.
    pub grants: Tally,
}

/// Stores those of `offers` that lie in this commit.
pub(super) fn draft(
    ingest: &mut Ingest<'_>,
    offers: &[PluginOffer],
    include: &BTreeSet<String>,
) -> Result<DraftPlugins> {
    let here = offers.iter().filter_map(|offer| match &offer.home {
        Home::Here(folder) => Some((offer, folder)),
        _ => None,
    });
    let (here, (units, files, skills)): (Vec<_>, _) = (here.collect(), Default::default());
    let grants = Tally::new(limits::GRANT_BYTES, "what the skills ask for", Remedy::ChooseOtherSkills);
    let mut plugins = DraftPlugins { units, files, skills, grants };
    if here.is_empty() {
        return Ok(plugins);
    }
    let (listed, shared) = ingest.list(|lister| {
        let mut listed = Vec::new();
        for (offer, folder) in &here {
            let mut files = lister.list(folder)?;
            if !lister.refused.is_empty() {
                let why = text::indented(&lister.refused, 10);
                return Err(Error::input(format!("plugin `{}` cannot be pinned:{why}", offer.name))
                    .hint("pin another revision, or add its skills without the plugin"));
            }
            let entry = offer.entry.as_ref().filter(|entry| entry.is_needed(&files, folder));
            entry.map(|entry| entry.arrange(&mut files, folder)).transpose()?;
            listed.push((files, entry));
        }
        Ok((listed, lister.shared(include, &here.iter().map(|(_, folder)| folder.as_str()).collect())?))
    })?;
    // The shared files come now, to spare a request.
    ingest.ensure(listed.iter().flat_map(|(files, _)| files).chain(&shared))?;
    let store = ingest.store();
    for ((offer, folder), (files, entry)) in here.into_iter().zip(listed) {
        let draft = || {
            let tree = ingest.tree(&files, folder)?;
            let tree = entry.map_or(Ok(tree.clone()), |entry| ingest.with_manifest(&tree, entry))?;
            DraftUnit::read_plugin(store, offer.name.parse()?, folder, &tree, entry.map(|entry| entry.name.clone()))
        };
        let (unit, skills) = draft().map_err(|error| error.about(format_args!("plugin `{}`", offer.name)))?;
        plugins.skills.extend(skills);
        plugins.units.push(unit.counted(&plugins.grants)?);
        plugins.files.push(files);
    }
    Ok(plugins)
}
