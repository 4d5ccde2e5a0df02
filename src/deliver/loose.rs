//! Skills that no lock vouches for: the project's own, and those of unpinned packs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::SkillSource;
use super::info::{default_category, default_label};
use super::project_file;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{limits, parallel, sys, text};
use crate::git::work_tree::Ignored;
use crate::install::{Folder, Links, State};
use crate::model::{RelPath, SKILL_FILE, SkillId, fold};
use crate::project::Project;
use crate::skill::Frontmatter;

/// The pack that is looked for beside a project.
pub(super) const SIBLING: &str = "scientific-agent-skills";

/// Where an unpinned pack may keep its skills.
const LAYOUTS: [&str; 3] = ["scientific-skills", "skills", "."];

/// A skill in a folder on this machine.
#[derive(Debug, Clone)]
pub struct Loose {
    /// Its id.
    pub id: SkillId,
    /// Its folder.
    pub folder: PathBuf,
    /// Where it comes from.
    pub source: SkillSource,
    pub(super) pack: String,
    pub(super) root: PathBuf,
    pub(super) path: String,
    /// Whether the files that git ignores are kept back.
    hides_ignored: bool,
}

impl Loose {
    fn read(root: &Path, pack: &str, source: SkillSource, path: String) -> Option<Self> {
        let folder = dunce::canonicalize(root.join(&path)).ok()?;
        let head = head_in(&folder).ok()?;
        let id = Frontmatter::parse(&head).ok()?.id().or_else(|| path.rsplit('/').next()?.parse().ok());
        let id = id.or_else(|| pack.parse().ok().filter(|_| path == "."))?;
        Some(Self { id, folder, source, pack: pack.to_owned(), root: root.to_owned(), path, hides_ignored: false })
    }

    /// Its `SKILL.md`, as it is now. It is not kept, since there may be thousands.
    pub(super) fn head(&self) -> Result<Vec<u8>> {
        head_in(&self.folder)
    }

    pub(super) fn label_and_category(&self) -> (String, String) {
        let category = if self.source == SkillSource::Project { "project" } else { default_category(&self.pack) };
        (default_label(&self.pack), category.to_owned())
    }

    /// The paths of its regular files, in order.
    pub(super) fn paths(&self) -> Vec<RelPath> {
        let walk = WalkDir::new(&self.folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
        let files = walk.flatten().filter(|entry| entry.file_type().is_file());
        let inside = |path: &Path| sys::with_slashes(path.strip_prefix(&self.folder).ok()?.to_str()?).parse().ok();
        let mut paths: Vec<RelPath> = files.filter_map(|entry| inside(entry.path())).collect();
        paths.sort_unstable();
        self.without_ignored(paths).unwrap_or_default()
    }

    /// The content of one of its files.
    pub(super) fn file(&self, path: &RelPath) -> Result<Vec<u8>> {
        let bytes = read_within(&self.folder, path)?;
        if self.without_ignored(vec![path.clone()])?.is_empty() { Err(project_file::private(path)) } else { Ok(bytes) }
    }

    /// A skill's folder can hold a `.env`, or be a link to the project's root.
    fn without_ignored(&self, mut paths: Vec<RelPath>) -> Result<Vec<RelPath>> {
        let Some(mut ignored) = self.hides_ignored.then(|| Ignored::new(&self.root)).transpose()? else {
            return Ok(paths);
        };
        paths.retain(|path| !project_file::holds_keys(path));
        // Where git ignores the whole skill, that says nothing of any one file.
        if ignored.has(&self.folder.join(SKILL_FILE))? {
            return Ok(paths);
        }
        let kept = |path: RelPath| ignored.has(&path.under(&self.folder)).map(|is| (!is).then_some(path)).transpose();
        paths.into_iter().filter_map(kept).collect()
    }
}

fn head_in(folder: &Path) -> Result<Vec<u8>> {
    let file = folder.join(SKILL_FILE);
    sys::read_regular(&file, limits::SKILL_FILE_BYTES.max).at("read", &file)
}

/// Reads a regular file under `base`, with no link anywhere on the way.
pub(super) fn read_within(base: &Path, path: &RelPath) -> Result<Vec<u8>> {
    let file = path.under(base);
    let refusal = |why: String| {
        Error::input(format!("cannot read `{path}`: {why}"))
            .hint(format!("name a regular file under {}", text::path(base)))
    };
    if file.ancestors().take(path.components().count()).any(Path::is_symlink) {
        return Err(refusal("it is a link, or is inside a linked directory".to_owned()));
    }
    sys::read_regular(&file, limits::FILE_BYTES.max).map_err(|error| refusal(error.to_string()))
}

fn skills_in(root: &Path, layout: &str, pack: &str, source: SkillSource, wanted: impl Fn(&str) -> bool) -> Vec<Loose> {
    let names = root
        .join(layout)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.') && wanted(name)).collect();
    names.sort_unstable();
    let path = |name: &String| if layout == "." { name.clone() } else { format!("{layout}/{name}") };
    parallel::map(&names, |name| Loose::read(root, pack, source, path(name))).into_iter().flatten().collect()
}

/// The project's own skills: the folders of `.agents/skills` that are not copies, and those that `overrides` names.
pub(super) fn own(project: &Project) -> Vec<Loose> {
    let packs = || project.lock.packs.values();
    let overridden: HashSet<_> = packs().flat_map(|pack| &pack.choice.overrides).map(SkillId::key).collect();
    let is_locked = |name: &str| packs().any(|pack| pack.pin.units.contains_key(name));
    let Ok(shared) = Folder::of_agent(project, "agents") else { return Vec::new() };
    let state = std::cell::LazyCell::new(|| State::load(project).unwrap_or_default());
    let is_copy = |name: &str| is_locked(name) || name == SkillId::RESERVED;
    let is_own = |name: &str| !is_copy(name) && name.parse().is_ok_and(|id| state.digests(&shared, &id).is_none());
    let mut folders = vec![shared.clone()];
    if !overridden.is_empty() {
        folders.extend(
            project.manifest.packs.values().flat_map(|spec| Folder::of_pack(project, spec).unwrap_or_default()),
        );
    }
    let mut skills = Vec::new();
    for (place, folder) in folders.iter().enumerate().filter(|(_, folder)| !folder.is_outside(project)) {
        let is_wanted = |name: &str| {
            (overridden.contains(&fold(name)) || (place == 0 && is_own(name)))
                && project.checkout().resolve(folder.path.join(name)).is_ok()
        };
        for mut skill in skills_in(&project.root, &folder.name, "project", SkillSource::Project, is_wanted) {
            let name = skill.path.rsplit('/').next().and_then(|name| name.parse::<SkillId>().ok());
            // An override goes by its folder, and no other folder takes a locked id by declaring it.
            if let Some(name) = name.filter(|name| overridden.contains(&name.key()) || is_locked(skill.id.as_str())) {
                skill.id = name;
            }
            skill.hides_ignored = !project.settings.allow_ignored;
            skills.push(skill);
        }
    }
    skills
}

/// The skills of the working folders that stand in for packs.
pub(super) fn linked(project: &Project) -> Vec<Loose> {
    let mut skills = Vec::new();
    for (pack, link) in Links::in_force(project).packs {
        let (root, hides_ignored) = (link.folder(), !project.settings.allow_ignored);
        skills.extend(link.skills.into_iter().filter_map(|(id, path)| {
            Some(Loose { id, hides_ignored, ..Loose::read(&root, pack.as_str(), SkillSource::Link, path.to_string())? })
        }));
    }
    skills
}

/// The skills of `SKILLHOLD_PACKS`, then those that are discovered. A root that is missing gives none.
pub(super) fn unpinned(project: &Project) -> Vec<Loose> {
    let settings = &project.settings;
    let mut roots: Vec<_> = settings.pack_roots.iter().map(|root| (root.clone(), SkillSource::ExternalPack)).collect();
    if settings.discover.unwrap_or(!project.exists) {
        let in_home = |folder| Some(settings.home.as_ref()?.join(folder));
        let owners = [in_home(".agents"), in_home(".codex"), crate::install::CLAUDE.user_folder(settings)];
        let ambient = || owners.into_iter().flatten().map(|own| own.join("skills")).collect();
        let sibling = project.root.parent().map(|parent| parent.join(SIBLING));
        let discovered = sibling.into_iter().chain(settings.agent_roots.clone().unwrap_or_else(ambient));
        roots.extend(discovered.map(|root| (root, SkillSource::Discovered)));
    }
    let mut skills = Vec::new();
    for (root, source) in roots {
        let Ok(root) = dunce::canonicalize(root) else { continue };
        let mut names = root.iter().rev().map(|name| name.to_string_lossy().trim_start_matches('.').to_owned());
        let pack = match names.next().unwrap_or_default() {
            name if name == "skills" => format!("{}-skills", names.next().unwrap_or_default()),
            name => name,
        };
        skills.extend(LAYOUTS.iter().flat_map(|layout| skills_in(&root, layout, &pack, source, |_| true)));
    }
    skills
}
