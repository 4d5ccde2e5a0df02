//! `patch`: keeps the edits made to a skill's copy as a patch, or drops that patch.

use std::collections::BTreeSet;

use crate::adapt::carry::places::FOLDER as CARRIED;
use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, Files, PinnedSkill, Verified};
use crate::fetch::{Fetcher, read_patch};
use crate::install::{self, EditedCopy, Folder};
use crate::model::{Consent, Entry, RelPath, SKILL_FILE, SkillId};
use crate::patch::{self, Edits, PATCHES_DIR, PatchedFile};
use crate::plan::{Intent, LockReading, Plan, Transaction};
use crate::project::{Manifest, Settings};
use crate::skill::Frontmatter;

/// Which skill to patch, and how.
#[derive(Debug, Clone, Default)]
pub struct Patch {
    /// The skill.
    pub id: String,
    /// Whether to go back to upstream's files.
    pub drop: bool,
    /// Consent to the grants that the edits bring.
    pub allow: Vec<Consent>,
    /// How copies are installed.
    pub install: install::Options,
}

/// Plans to write, renew or drop a skill's patch.
pub fn patch(settings: Settings, options: Patch, observer: &dyn Observer) -> Result<Plan> {
    // Rebuilding the lock needs patches that fit, so that advice would lead back here.
    let transaction =
        Transaction::edit(settings, LockReading::AsWritten, observer).map_err(|error| match error.next_step() {
            Some(Remedy::MergeThenRelock) => error.hint(Remedy::TakePatchedSide),
            _ => error,
        });
    transaction?.plan(observer, |fetcher, intent| {
        fetcher.project.require()?;
        (intent.allow, intent.chores.install) = (options.allow, options.install);
        if options.drop { drop_patch(intent, &options.id) } else { keep_edits(fetcher, intent, &options.id) }
    })
}

/// The manifest is enough, so that a patch which keeps its pack from being pinned can be dropped.
fn drop_patch(intent: &mut Intent, id: &str) -> Result<()> {
    let request = &mut intent.request;
    let mut specs = request.manifest.packs.iter_mut();
    let found = specs.find_map(|(name, spec)| Some((name, spec.choice.patches.remove(id.trim())?)));
    let (name, file) =
        found.ok_or_else(|| Error::input("that skill has no patch").hint("see `patches` in packs.toml"))?;
    request.only = Some([name.clone()].into());
    request.files.insert(file, None);
    Ok(())
}

fn keep_edits(fetcher: &Fetcher<'_>, intent: &mut Intent, id: &str) -> Result<()> {
    let project = fetcher.project;
    let skill = Catalog::new(project).skill(id)?;
    let name = skill.pin.name;
    if skill.pin.pack.baseline.is_some() {
        let refusal = crate::plan::baseline::is_inherited(name, project);
        return Err(refusal.hint(Remedy::OverrideInherited(name.to_string())));
    }
    let folders = Folder::of_pack(project, project.entry(name)?.0)?;
    let mut copies = folders.iter().map(|folder| install::build_at(project, skill, &folder.copy(skill.id)));
    if let Some(build) = copies.find(|copy| copy.built_for().is_some()) {
        let hint = format!(
            "to patch one version, list its path under `skills` in packs.toml, such as `{}`",
            build.locked.path
        );
        return Err(Error::input(format!(
            "{} has a different version for each agent, and a patch applies to only one",
            skill.id
        ))
        .hint(hint));
    }
    crate::plan::check_patch_files(project, name, skill.pin.pack)?;
    fetcher.restore(name, skill.pin.pack)?;
    let copy = EditedCopy::of(project, &skill)?;
    let copied = skill.installed_files()?;
    copy.check_not_ignored(project, &copied).map_err(|error| error.about(skill.id))?;
    if !intent.chores.install.force {
        copy.check_merged(&copied).map_err(|error| error.about(skill.id))?;
    }
    let (hunks, summary) = hunks(&skill, &copy).map_err(|error| error.about(skill.id))?;
    if !copy.is_recorded {
        let doubt = "was not installed on this machine; if its copy is from an earlier pin, the patch will undo upstream's \
             changes";
        fetcher.observer.note(Level::Warning, &format!("{} {doubt}", skill.id));
    }
    warn_of_broken_frontmatter(&skill, &copy, fetcher.observer)?;
    intent.chores.edited = Some(copy);
    let known = skill.pin.pack.choice.patches.get(skill.id);
    if hunks.is_empty() && known.is_some() {
        return drop_patch(intent, skill.id.as_str());
    }
    let file = known.cloned().map_or_else(|| free_file(&project.manifest, skill.id), Ok)?;
    let old = read_patch(project, &file)?.unwrap_or_default();
    if known.is_none() && patch::preamble(&old).len() < old.len() {
        return Err(Error::input(format!("{file} already exists, and no pack uses it"))
            .hint("list it under `patches` in packs.toml to use it, or move it away"));
    }
    summary.iter().for_each(|line| fetcher.observer.note(Level::Status, line));
    let request = &mut intent.request;
    request.files.insert(file.clone(), Some([patch::preamble(&old), &hunks].concat()));
    if let Some(spec) = request.manifest.packs.get_mut(name) {
        spec.choice.patches.insert(skill.id.clone(), file);
    }
    request.only = Some([name.clone()].into());
    request.targets.entry(name.clone()).or_default();
    Ok(())
}

/// A skill that was renamed may still use the file that is called after `id`.
fn free_file(manifest: &Manifest, id: &SkillId) -> Result<RelPath> {
    let used: BTreeSet<_> = manifest.patch_files().map(RelPath::as_str).collect();
    let suffixes = [String::new()].into_iter().chain((2..).map(|number| format!(".{number}")));
    let mut files = suffixes.map(|suffix| format!("{PATCHES_DIR}/{id}{suffix}.patch"));
    files.find(|file| !used.contains(file.as_str())).unwrap_or_default().parse()
}

/// Names each departure from the specification that the edit has brought.
fn warn_of_broken_frontmatter(skill: &PinnedSkill<'_>, copy: &EditedCopy, observer: &dyn Observer) -> Result<()> {
    let (copied, id) = (skill.installed_files()?, skill.id.as_str());
    let (Some(before), Some(after)) = (copied.tree().get(SKILL_FILE), copy.tree.get(SKILL_FILE)) else { return Ok(()) };
    let problems = |bytes: &[u8]| Frontmatter::parse(bytes).map(|head| head.problems(id));
    let mut known: BTreeSet<_> = problems(&copied.content(before)?)?.iter().map(|problem| problem.code).collect();
    for problem in problems(&copy.content(after)?)?.iter().filter(|problem| known.insert(problem.code)) {
        let (line, message) = (problem.line, problem.message);
        observer.note(Level::Warning, &format!("{id}: after your edit, {SKILL_FILE}:{line} has {message}"));
    }
    Ok(())
}

fn reader<'f>(files: &'f Files<'_>) -> impl Fn(&Entry) -> Result<Vec<u8>> + 'f {
    |entry| files.content(entry).map(Verified::into_bytes)
}

/// The diff from upstream's files to the edited copy, without what the steps of a copy changed.
/// With it come lines that name each file, since the patch is meant to be committed.
fn hunks(skill: &PinnedSkill<'_>, copy: &EditedCopy) -> Result<(Vec<u8>, Vec<String>)> {
    let (upstream, pinned, copied) = (skill.upstream_files()?, skill.files()?, skill.installed_files()?);
    let paths = [upstream.tree(), pinned.tree(), copied.tree(), &copy.tree].into_iter().flat_map(|tree| tree.entries());
    let has_carried = |files: &Files<'_>| {
        files.tree().entries().iter().any(|entry| entry.path.as_str().split('/').next() == Some(CARRIED))
    };
    let (mut edits, carries) = (Edits::new(), has_carried(&copied) && !has_carried(&pinned));
    for path in paths.map(|entry| &entry.path).collect::<BTreeSet<_>>() {
        let entry = |files: &Files<'_>| files.tree().get(path.as_str()).cloned();
        let file = |files: &Files<'_>| PatchedFile::at(files.tree(), path, &reader(files));
        if copy.tree.get(path.as_str()).cloned() == entry(&copied) {
            if entry(&pinned) != entry(&upstream) {
                edits.insert(path.clone(), file(&pinned)?);
            }
            continue;
        }
        let edited = PatchedFile::at(&copy.tree, path, &|entry| copy.content(entry))?;
        let mut edited = without_steps(path, file(&pinned)?, file(&copied)?, edited)?;
        if let Some(edited) = edited.as_mut().filter(|_| carries && path.as_str().ends_with(".md")) {
            edited.bytes = with_upstream_paths(&edited.bytes, &skill.locked.path);
        }
        edits.insert(path.clone(), edited);
    }
    let line = |(path, file): (&RelPath, &Option<PatchedFile>)| {
        let verb = match (upstream.tree().get(path.as_str()), file) {
            (None, None) => return None,
            (None, Some(_)) => "adds",
            (Some(_), Some(_)) => "changes",
            (Some(_), None) => "removes",
        };
        Some(format!("The patch {verb} {}", text::line(path.as_str())))
    };
    let summary = edits.iter().filter_map(line).collect();
    Ok((patch::write(&edits, &skill.locked.path, upstream.tree(), &reader(&upstream))?, summary))
}

/// Leads each path that the user wrote to a carried file back to where the pack has that file.
fn with_upstream_paths(markdown: &[u8], skill: &RelPath) -> Vec<u8> {
    let up = "../".repeat(skill.as_str().split('/').count());
    let carried = regex::bytes::Regex::new(&format!(r"(?-u)(^|[^\w./-]|\.\./|\}}/)(?:\./)?{CARRIED}/"));
    carried.map_or_else(|_| markdown.to_vec(), |own| own.replace_all(markdown, format!("${{1}}{up}").as_bytes()).into())
}

fn without_steps(
    path: &RelPath,
    pinned: Option<PatchedFile>,
    copied: Option<PatchedFile>,
    edited: Option<PatchedFile>,
) -> Result<Option<PatchedFile>> {
    let refusal = |why: &str| Error::input(format!("`{path}` {why}")).hint(Remedy::UndoEdit);
    match (pinned, copied, edited) {
        (None, Some(_), _) => {
            Err(refusal("was copied in from outside the skill, so the skill's patch cannot change it"))
        }
        (Some(pinned), Some(copied), Some(edited)) if pinned.bytes != copied.bytes => {
            let bytes = patch::carry_over(&pinned.bytes, &copied.bytes, &edited.bytes);
            let bytes = bytes
                .ok_or_else(|| refusal("was edited in a place that skillhold rewrites when it installs the skill"))?;
            Ok(Some(PatchedFile { bytes, ..edited }))
        }
        (.., edited) => Ok(edited),
    }
}
