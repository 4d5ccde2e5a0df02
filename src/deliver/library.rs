//! The skills that a project offers, from every source in order.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::info::{default_category, default_label};
use super::skill::pinned;
use super::{Document, Locator, Loose, Opened, PackInfo, Skill, SkillInfo, SkillSource, loose};
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::limits::Tally;
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::install::{self, Disabled};
use crate::model::{PackName, RelPath, SkillId, fold};
use crate::project::{LockedUnit, Project};
use crate::skill::Frontmatter;
use crate::trust::Gate;

/// Finds, describes and delivers the skills of a project.
///
/// It reads policies and loose folders at most once: a server makes a new one for each request.
#[derive(Debug)]
pub struct Library<'a> {
    /// The project.
    pub project: &'a Project,
    catalog: Catalog<'a>,
    gate: OnceLock<Result<Gate>>,
    loose: OnceLock<Vec<Loose>>,
    disabled: OnceLock<Result<Disabled>>,
    linked: OnceLock<Vec<Loose>>,
}

impl<'a> Library<'a> {
    /// The library of `project`.
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            catalog: Catalog::new(project),
            gate: OnceLock::new(),
            loose: OnceLock::new(),
            disabled: OnceLock::new(),
            linked: OnceLock::new(),
        }
    }

    /// The policies in force.
    #[doc(hidden)]
    pub fn gate(&self) -> Result<&Gate> {
        self.gate.get_or_init(|| self.catalog.gate()).as_ref().map_err(Error::clone)
    }

    fn disabled(&self) -> Result<&Disabled> {
        self.disabled.get_or_init(|| Disabled::load(self.project)).as_ref().map_err(Error::clone)
    }

    /// Whether the user has disabled this pinned skill.
    pub(crate) fn is_disabled(&self, id: &SkillId) -> bool {
        self.disabled().is_ok_and(|disabled| disabled.0.contains(id))
    }

    /// Whether the user and the policy let a pinned skill be delivered.
    pub(crate) fn admit(&self, skill: &PinnedSkill<'_>) -> Result<()> {
        self.disabled()?.check(skill.unit().id)?;
        skill.admit(self.gate()?)
    }

    /// Every loose skill that has its id to itself, in order of precedence.
    fn loose(&self) -> &[Loose] {
        self.loose.get_or_init(|| {
            let project = self.project;
            let mut skills = if project.has_policy() { Vec::new() } else { loose::own(project) };
            if !project.has_policy() && !project.settings.locked {
                skills.extend(loose::unpinned(project));
            }
            let packs = project.lock.packs.values().filter(|_| !skills.is_empty());
            let locked =
                packs.clone().flat_map(|pack| pack.pin.units.keys().filter(|id| !pack.choice.overrides.contains(*id)));
            let overridden: HashSet<_> = packs.flat_map(|pack| &pack.choice.overrides).map(SkillId::key).collect();
            let mut taken: HashSet<_> =
                locked.map(|id| id.key().into_owned()).chain([SkillId::RESERVED.to_owned()]).collect();
            taken.extend(self.linked().iter().map(|skill| skill.id.key().into_owned()));
            skills.retain(|skill| {
                (skill.source == SkillSource::Project || !overridden.contains(&skill.id.key()))
                    && taken.insert(skill.id.key().into_owned())
            });
            [self.linked(), &skills].concat()
        })
    }

    fn linked(&self) -> &[Loose] {
        self.linked.get_or_init(|| loose::linked(self.project))
    }

    fn loose_with(&self, id: &str) -> Option<&Loose> {
        let key = fold(id.trim());
        self.loose().iter().find(|skill| skill.id.key() == key)
    }

    /// The folder that wins over a pinned skill: a linked one, or the project's own if `overrides` lets it win and it exists.
    fn override_of(&self, skill: &PinnedSkill<'_>) -> Option<&Loose> {
        let own = || skill.pin.pack.choice.overrides.contains(skill.id).then(|| self.loose_with(skill.id.as_str()))?;
        self.linked().iter().find(|linked| linked.id == *skill.id).or_else(own)
    }

    /// The skills of the named packs, or of all, by id. The built-in skill is not among them.
    pub fn skills(&self, packs: &[impl AsRef<str>]) -> Result<Vec<Skill<'_>>> {
        let is_named = |skill: &&Loose| packs.is_empty() || packs.iter().any(|pack| pack.as_ref() == skill.pack);
        let mut skills: Vec<_> = self.loose().iter().filter(is_named).map(Skill::Loose).collect();
        let is_locked =
            |pack: &&str| self.project.pack_name(pack).is_ok() || !skills.iter().any(|skill| skill.pack() == *pack);
        let locked: Vec<_> = packs.iter().map(AsRef::as_ref).filter(is_locked).collect();
        if packs.is_empty() || !locked.is_empty() {
            for pin in self.catalog.pins_named(&locked)? {
                let pinned = pin.readable_skills()?.into_iter().filter(|skill| !self.is_disabled(skill.unit().id));
                skills.extend(pinned.filter(|skill| self.override_of(skill).is_none()).map(Skill::Pinned));
            }
        }
        skills.sort_by_key(Skill::id);
        Ok(skills)
    }

    /// Every skill that [`Self::find`] would give, by id, and why any others are left out.
    #[doc(hidden)]
    pub fn sound_skills(&self) -> (Vec<Skill<'_>>, Vec<Error>) {
        if let Ok(skills) = self.skills(&[""; 0]) {
            return (skills, Vec::new());
        }
        let (mut skills, mut faults) = (Vec::new(), Vec::new());
        for name in self.project.pack_names() {
            match self.catalog.pin(name).and_then(Pin::readable_skills) {
                Ok(own) => own.iter().filter(|skill| !self.is_disabled(skill.unit().id)).for_each(|skill| {
                    match self.find(skill.id.as_str()) {
                        Ok(skill) => skills.push(skill),
                        Err(fault) => faults.push(fault),
                    }
                }),
                Err(fault) => faults.push(fault),
            }
        }
        skills.sort_by_key(Skill::id);
        (skills, faults)
    }

    /// The skill that `ID` or `ID@VERSION` names.
    pub fn find(&self, typed: &str) -> Result<Skill<'_>> {
        if typed.trim().eq_ignore_ascii_case(SkillId::RESERVED) {
            return Ok(Skill::BuiltIn);
        }
        let is_id = || self.project.lock.packs.values().any(|pack| pack.pin.units.contains_key(typed));
        if let Some((id, version)) = typed.split_once('@').filter(|_| !is_id() && self.loose_with(typed).is_none()) {
            return self.find_version(id, version);
        }
        if let Some(skill) = self.catalog.find_in_plugin(typed, None)? {
            return Ok(Skill::Pinned(skill));
        }
        match self.catalog.find(typed)? {
            Some(skill) => Ok(self.override_of(&skill).map_or(Skill::Pinned(skill), Skill::Loose)),
            None => match self.loose_with(typed) {
                Some(skill) => Ok(Skill::Loose(skill)),
                None => self.catalog.find_in_any_plugin(typed)?.map(Skill::Pinned).ok_or_else(|| self.unknown(typed)),
            },
        }
    }

    /// The skill `id` at a version.
    pub fn find_version(&self, id: &str, version: &str) -> Result<Skill<'_>> {
        if let Some(skill) = self.catalog.find_in_plugin(id, Some(version))? {
            return Ok(Skill::Pinned(skill));
        }
        if let Some(skill) = self.catalog.find_version(id, version)? {
            return Ok(Skill::Pinned(skill));
        }
        let skill = self.loose_with(id).ok_or_else(|| self.unknown(id))?;
        match Frontmatter::parse(&skill.head()?)?.version() {
            Some(own) if own.trim_start_matches('v') == version.trim_start_matches('v') => Ok(Skill::Loose(skill)),
            own => {
                let has = own.map_or_else(
                    || "declares no version".to_owned(),
                    |own| format!("has only version {}", text::line(own)),
                );
                Err(Error::input(format!("skill {} is not pinned, and {has}", skill.id)).hint("leave out the version"))
            }
        }
    }

    fn unknown(&self, id: &str) -> Error {
        let key = fold(id.trim());
        if self.project.has_policy() && loose::own(self.project).iter().any(|skill| skill.id.key() == key) {
            return Error::policy(format!("{} is not pinned, and a policy allows only pinned skills", text::line(id)))
                .hint("move it into a pack, and add that pack");
        }
        self.catalog.unknown(id, self.loose().iter().map(|skill| skill.id.as_str()))
    }

    /// Warns of each id under `overrides` for which the project has no folder that can be served.
    pub(crate) fn warn_of_idle_overrides(&self, observer: &dyn Observer) {
        let why = match self.project.has_policy() {
            true => "a policy allows only pinned skills",
            false => "the project has no usable directory of that name",
        };
        for (name, pack) in &self.project.lock.packs {
            let is_idle = |id: &&SkillId| pack.pin.units.contains_key(*id) && self.loose_with(id.as_str()).is_none();
            let ids = text::some_of(pack.choice.overrides.iter().filter(is_idle), 8);
            if !ids.is_empty() {
                let warning = format!(
                    "{name}: `overrides` lists {ids}, but {why}; no copy is installed, and skillhold serves the \
                     pack's version"
                );
                observer.note(Level::Warning, &warning);
                observer.note(
                    Level::Hint,
                    "remove it from `overrides` in packs.toml, or create a real directory with a SKILL.md for it in \
                     the project",
                );
            }
        }
    }

    /// The label and category of a skill's pack.
    #[doc(hidden)]
    pub fn label_and_category(&self, skill: &Skill<'_>) -> (String, String) {
        match skill {
            Skill::Pinned(skill) => self.pack_label_and_category(&skill.pin),
            Skill::Loose(skill) => self.loose_label_and_category(skill),
            Skill::BuiltIn => (SkillId::RESERVED.to_owned(), SkillSource::BuiltIn.name().to_owned()),
        }
    }

    fn loose_label_and_category(&self, skill: &Loose) -> (String, String) {
        match self
            .project
            .manifest
            .packs
            .get_key_value(skill.pack.as_str())
            .filter(|_| skill.source == SkillSource::Link)
        {
            Some((name, spec)) => self.naming(name, &spec.source),
            None => skill.label_and_category(),
        }
    }

    pub(crate) fn pack_label_and_category(&self, pin: &Pin<'_>) -> (String, String) {
        self.naming(pin.name, &pin.pack.source)
    }

    /// The categories that [`Self::sound_skills`] may give only in part.
    #[doc(hidden)]
    pub fn broken_categories(&self) -> impl Iterator<Item = String> {
        let project = self.project;
        let is_sound = |pin: Pin<'_>| pin.skills().all(|skill| self.catalog.find(skill.id.as_str()).is_ok());
        let broken = project.pack_names().into_iter().filter(move |name| !self.catalog.pin(name).is_ok_and(is_sound));
        broken.filter_map(|name| {
            let wanted = project.manifest.packs.get(name).map(|spec| &spec.source);
            Some(self.naming(name, wanted.or_else(|| Some(&project.lock.packs.get(name)?.source))?).1)
        })
    }

    fn naming(&self, pack: &PackName, source: &crate::source::Source) -> (String, String) {
        let spec = self.project.manifest.packs.get(pack);
        let name = if source.name() == loose::SIBLING { loose::SIBLING } else { pack.as_str() };
        let label = spec
            .and_then(|spec| spec.label.as_deref())
            .map_or_else(|| default_label(name), |label| label.trim().to_owned());
        (
            label,
            spec.and_then(|spec| spec.category.as_deref()).unwrap_or_else(|| default_category(name)).trim().to_owned(),
        )
    }

    /// Describes a skill from its verified `SKILL.md`. Policy gates delivery, not this.
    pub fn describe(&self, skill: &Skill<'_>) -> Result<SkillInfo> {
        Ok(self.info(skill, &Frontmatter::parse(&skill.head()?)?))
    }

    /// Describes the skills and the plugins of the named packs, or of all.
    pub fn list(&self, packs: &[impl AsRef<str>]) -> Result<Vec<SkillInfo>> {
        let mut skills = self.skills(packs)?;
        let is_named =
            |name: &PackName| packs.is_empty() || packs.iter().any(|pack| fold(pack.as_ref().trim()) == name.key());
        for (name, _) in
            self.project.lock.packs.iter().filter(|(name, pack)| !pack.choice.plugins.is_empty() && is_named(name))
        {
            skills.extend(
                self.catalog
                    .pin(name)?
                    .skills()
                    .filter(|unit| unit.locked.is_plugin() && !self.is_disabled(unit.id))
                    .map(Skill::Pinned),
            );
        }
        skills.sort_by_key(Skill::id);
        self.describe_all(&skills)
    }

    pub(crate) fn describe_all(&self, skills: &[Skill<'_>]) -> Result<Vec<SkillInfo>> {
        let tally = Tally::of_results();
        parallel::try_map(skills, |skill| self.describe(skill).and_then(|info| tally.add(info.bytes()).map(|()| info)))
    }

    /// Describes a skill whose `SKILL.md` was already read.
    #[doc(hidden)]
    pub fn info(&self, skill: &Skill<'_>, head: &Frontmatter) -> SkillInfo {
        let (label, category) = self.label_and_category(skill);
        let (source, path, pinned) = match skill {
            Skill::Pinned(skill) => (SkillSource::Lock, skill.locked.path.to_string(), Some(skill)),
            Skill::Loose(skill) => (skill.source, skill.path.clone(), None),
            Skill::BuiltIn => (SkillSource::BuiltIn, ".".to_owned(), None),
        };
        SkillInfo {
            id: skill.id().to_owned(),
            name: head.name().unwrap_or(skill.id()).to_owned(),
            description: head.description(),
            version: head.version().map(str::to_owned),
            pack: skill.pack().to_owned(),
            label,
            category,
            source,
            plugin: pinned.is_some_and(|skill| skill.locked.is_plugin()),
            pinned: pinned.is_some(),
            path,
            digest: pinned.map(|skill| skill.locked.tree),
            commit: pinned.map(|skill| skill.pin.revision.commit),
            patch: pinned.and_then(|skill| skill.locked.patch),
        }
    }

    /// Every pack that gives a skill or is pinned, in order of precedence.
    pub fn packs(&self) -> Result<Vec<PackInfo>> {
        let pack = |pin: Pin<'_>| {
            let (label, category) = self.pack_label_and_category(&pin);
            let (name, url, revision) = (pin.name.to_string(), pin.pack.source.to_string(), pin.revision);
            let (rev, commit, skills) = (revision.rev.clone(), Some(revision.commit), revision.units.len());
            PackInfo { name, label, category, source: SkillSource::Lock, pinned: true, url, rev, commit, skills }
        };
        let is_linked = |pin: &Pin<'_>| {
            self.linked().iter().any(|skill| skill.pack == pin.name.as_str())
                && pin.skills().all(|skill| self.override_of(&skill).is_some())
        };
        let mut packs: Vec<_> = self.catalog.pins()?.into_iter().filter(|pin| !is_linked(pin)).map(pack).collect();
        for skills in self.loose().chunk_by(|a, b| (&a.root, a.source, &a.pack) == (&b.root, b.source, &b.pack)) {
            let Some(first) = skills.first() else { continue };
            let (label, category) = self.loose_label_and_category(first);
            let (name, url, source) = (first.pack.clone(), first.root.to_string_lossy().into_owned(), first.source);
            packs.push(PackInfo {
                name,
                label,
                category,
                source,
                pinned: false,
                url,
                rev: None,
                commit: None,
                skills: skills.len(),
            });
        }
        Ok(packs)
    }

    /// Opens a skill for delivery, if policy admits it.
    pub fn open<'s>(&self, skill: Skill<'s>) -> Result<Opened<'s>> {
        let files = match skill {
            Skill::Pinned(pinned) => Some(self.admit(&pinned).and_then(|()| pinned.files())?),
            _ => None,
        };
        Ok(Opened { skill, files, is_renamed: false })
    }

    /// Like [`Self::open`], but a renamed skill declares its new name, as its installed copy does.
    #[doc(hidden)]
    pub fn open_as_installed<'s>(&self, skill: Skill<'s>) -> Result<Opened<'s>> {
        match skill {
            Skill::Pinned(pinned) if pinned.locked.copy.is_some() => {
                self.admit(&pinned)?;
                Ok(Opened { skill, files: Some(pinned.armed_files()?), is_renamed: true })
            }
            _ => self.open(skill),
        }
    }

    /// The `SKILL.md` of `ID` or `ID@VERSION`, with its description.
    pub fn show(&self, typed: &str) -> Result<(SkillInfo, Document)> {
        let skill = match self.find(typed)? {
            // A plugin often has one skill of its own name, and that is what there is to read.
            Skill::Pinned(unit) => Skill::Pinned(unit.inner_skill(unit.id.as_str())?.unwrap_or(unit)),
            other => other,
        };
        let document = self.open(skill)?.head()?;
        Ok((self.info(&skill, &Frontmatter::parse(&document.bytes)?), document))
    }

    /// Like [`Self::show`], without the project's patch. Policy judges upstream's files on their own.
    pub(crate) fn show_upstream(&self, typed: &str) -> Result<(SkillInfo, Document)> {
        let Skill::Pinned(skill) = self.find(typed)? else { return self.show(typed) };
        if let Some(plugin) = Some(skill.unit()).filter(|unit| unit.locked.is_plugin() && unit.locked.patch.is_some()) {
            return Err(Error::input(format!(
                "the plugin {} is patched, and --upstream cannot show the skills of a patched plugin",
                plugin.id
            ))
            .hint("to see what differs from upstream, read the file listed under `patches` in packs.toml"));
        }
        let (tree, disarmed) = (skill.locked.base(), Default::default());
        let locked = LockedUnit { tree, base: None, patch: None, copy: None, disarmed, ..skill.locked.clone() };
        let skill = Skill::Pinned(PinnedSkill { locked: &locked, ..skill });
        let document = self.open(skill)?.head()?;
        Ok((self.info(&skill, &Frontmatter::parse(&document.bytes)?), document))
    }

    /// The file at `locator`. `pack` settles a `repo:` path that several packs have.
    pub fn resource(&self, locator: &Locator, pack: Option<&str>) -> Result<Document> {
        match locator {
            Locator::Skill(id, path) => self.open(self.find(id)?)?.read(path),
            Locator::Repo(path) => self.repository_file(path, pack),
            Locator::Project(path) => self.project_file(path, self.project.settings.allow_ignored),
        }
    }

    fn repository_file(&self, path: &RelPath, pack: Option<&str>) -> Result<Document> {
        let mut holders = Vec::new();
        for pin in self.catalog.pins_named(pack.as_slice())? {
            let (skill, files, inside) =
                match pin.skills().find_map(|skill| Some((skill, path.below(&skill.locked.path)?))) {
                    Some((skill, inside)) => (Some(skill), skill.files()?, inside),
                    None => (None, pin.shared()?, path.clone()),
                };
            if files.tree().get(inside.as_str()).is_some() {
                holders.push((pin, skill, files, inside));
            }
        }
        let [(pin, skill, files, inside)] = &holders[..] else {
            let packs = text::some_of(holders.iter().map(|(pin, ..)| pin.name), 8);
            return Err(match holders.len() {
                0 => Error::input(format!("no pinned pack has `{path}`"))
                    .hint("to pin a file that is outside every skill, list it under `include` in packs.toml"),
                _ => Error::input(format!("several packs have `{path}`: {packs}")).hint(Remedy::ChoosePack),
            });
        };
        let gate = self.gate()?;
        skill.map_or_else(|| pin.admit_shared(gate), |skill| self.admit(&skill))?;
        let patch = skill.and_then(|skill| skill.locked.patch);
        Ok(Document { patch, ..pinned(Locator::Repo(path.clone()), pin, files.read(inside.as_str())?) })
    }

    /// A folder that holds the skill, verified if it is pinned, so that its scripts can be run.
    pub fn folder(&self, skill: Skill<'_>, observer: &dyn Observer) -> Result<PathBuf> {
        match skill {
            Skill::Pinned(skill) => {
                self.admit(&skill)?;
                let unit = install::verified_folder(self.project, &skill.unit(), observer)?;
                Ok(skill.folder_in_plugin().map_or(unit.clone(), |folder| folder.under(&unit)))
            }
            Skill::Loose(skill) => Ok(skill.folder.clone()),
            Skill::BuiltIn => Err(Error::input("the built-in skill has no directory").hint(Remedy::ShowBuiltIn)),
        }
    }
}
