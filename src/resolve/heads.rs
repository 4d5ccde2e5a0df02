//! Reads what a choice depends on from the files of skills that may be chosen.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::{limits, parallel};
use crate::fetch::{Facts, Ingest, read_stored};
use crate::git::Wanted;
use crate::model::{Digest, PackName, RelPath, SKILL_FILE, SkillId};
use crate::pack::{self, Candidate, Chosen, Head, Planned};
use crate::skill::Frontmatter;

/// The id of the skill at `path`: its declared name, or else its folder's, or else its pack's.
pub(super) fn upstream_id(head: &Frontmatter, path: &RelPath, pack: &PackName) -> Result<SkillId> {
    head.id().map_or_else(|| if path.is_root() { pack.as_str() } else { path.name() }.parse(), Ok)
}

/// A `SKILL.md`, while its bytes are at hand.
pub(super) struct SkillFile<'a> {
    pub folder: &'a RelPath,
    pub digest: Digest,
    pub bytes: &'a [u8],
    pub frontmatter: Frontmatter,
}

impl SkillFile<'_> {
    pub fn head(&self, pack: &PackName) -> Option<Head> {
        let Self { folder, digest, bytes, frontmatter } = self;
        let has = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        let internal = frontmatter.field("metadata").and_then(|metadata| metadata.value.get("internal")?.text());
        let description = Some(frontmatter.description()).filter(|description| !description.is_empty());
        Some(Head {
            id: upstream_id(frontmatter, folder, pack).ok()?,
            file: *digest,
            names_own_folder: has(folder.as_str()),
            needs_claude: has("${CLAUDE_") || has(&format!(".claude/skills/{}", folder.name())),
            description: description.map(|description| Digest::of_file(description.as_bytes())),
            is_internal: internal.is_some_and(|value| value.trim().eq_ignore_ascii_case("true")),
        })
    }
}

/// What `take` keeps of each candidate's `SKILL.md`. One that cannot be pinned has none, and fails only if chosen.
pub(super) fn read<T: Send>(
    ingest: &mut Ingest<'_>,
    candidates: &[Candidate<'_>],
    take: impl Fn(SkillFile<'_>) -> Option<T> + Send + Sync,
) -> Result<Vec<Option<T>>> {
    let (stored, store) = (fetch(ingest, candidates)?, ingest.store());
    limits::PACK_BYTES.check(stored.iter().flatten().map(|(_, facts)| facts.size).sum::<u64>(), "the pack")?;
    Ok(parallel::map(&stored, |stored| {
        let (folder, facts) = stored.as_ref().filter(|(_, facts)| facts.size <= limits::SKILL_FILE_BYTES.max)?;
        let bytes = read_stored(store, facts.digest).ok()?;
        take(SkillFile { folder, digest: facts.digest, bytes: &bytes, frontmatter: Frontmatter::parse(&bytes).ok()? })
    }))
}

/// Stores each candidate's `SKILL.md`, and all the files of the likely ones. Gives its folder and that file's facts.
pub(super) fn fetch(ingest: &mut Ingest<'_>, candidates: &[Candidate<'_>]) -> Result<Vec<Option<(RelPath, Facts)>>> {
    limits::PACK_SKILLS.check(candidates.len(), "the pack")?;
    let listed = ingest.list(|lister| {
        let mut files_of = |candidate: &Candidate<'_>| {
            let Ok(folder) = candidate.path.parse::<RelPath>() else { return Ok(None) };
            let head = folder.child(SKILL_FILE)?;
            let files = lister.list(if candidate.likely { &folder } else { &head })?;
            Ok(files.iter().position(|file| file.path == head).map(|head| (folder, files, head)))
        };
        candidates.iter().map(&mut files_of).collect::<Result<Vec<_>>>()
    })?;
    // Whatever is chosen needs the pack's licence, which would otherwise cost a request of its own.
    let licences = match candidates.iter().any(|candidate| candidate.likely) {
        true => ingest.listing(&[], &BTreeSet::new())?.shared,
        false => Vec::new(),
    };
    ingest.look_at(listed.iter().flatten().flat_map(|(_, files, _)| files).chain(&licences))?;
    let facts = |(folder, files, head): (RelPath, Vec<_>, usize)| Some((folder, ingest.facts(files.get(head)?).ok()?));
    Ok(listed.into_iter().map(|listed| facts(listed?)).collect())
}

/// The folder that `path` leads to, if a link is on the way.
pub(super) fn behind_link(ingest: &mut Ingest<'_>, path: &str) -> Result<Option<String>> {
    let snapshot = ingest.snapshot();
    let mut has_link = false;
    let real = pack::real_folder(&snapshot, path, |id| {
        has_link = true;
        Ok(ingest.small_blobs(vec![Wanted { id, path }])?.remove(&id))
    })?;
    Ok(real.filter(|_| has_link))
}

/// For each of `skills`, why it cannot be pinned, if it cannot.
pub(super) fn faults(ingest: &mut Ingest<'_>, skills: &[&Chosen]) -> Result<Vec<Option<String>>> {
    let listed = ingest.list(|lister| {
        let mut files_of = |skill: &&Chosen| match skill.path.parse::<RelPath>() {
            Ok(folder) => {
                Ok(lister.list(&folder).map(|files| lister.refused.first().cloned().map_or(Ok(files), Err))?)
            }
            Err(error) => Ok(Err(error.to_string())),
        };
        skills.iter().map(&mut files_of).collect::<Result<Vec<_>>>()
    })?;
    ingest.look_at(listed.iter().flatten().flatten())?;
    let fault = |skill: &Chosen, files: Vec<Planned>| {
        let is_pointer = |file: &&Planned| ingest.facts(file).is_ok_and(|facts| facts.is_lfs_pointer);
        if let Some(pointer) = files.iter().find(is_pointer) {
            return Some(format!("`{}` is a Git LFS pointer, not the file itself", pointer.path));
        }
        if let Some(large) = files.iter().find(|file| ingest.is_oversize(file)) {
            let refusal = limits::FILE_BYTES.check(u64::MAX, format_args!("`{}`", large.path));
            return refusal.err().map(|error| error.to_string());
        }
        let folder: RelPath = skill.path.parse().ok().filter(|_| !skill.is_readable)?;
        let path = folder.child(SKILL_FILE).ok()?;
        let Some(head) = files.iter().find(|file| file.path == path) else {
            return Some("its SKILL.md is not a file".to_owned());
        };
        // What an export left out is not at fault.
        let facts = ingest.facts(head).ok()?;
        let read = || -> Result<SkillId, Error> {
            limits::SKILL_FILE_BYTES.check(facts.size, SKILL_FILE)?;
            Frontmatter::parse(&read_stored(ingest.store(), facts.digest)?)?
                .id()
                .map_or_else(|| folder.name().parse(), Ok)
        };
        read().err().map(|error| error.to_string())
    };
    Ok(skills.iter().zip(listed).map(|(skill, files)| files.map_or_else(Some, |files| fault(skill, files))).collect())
}
