//! A repository on this machine, read in place.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use gix::bstr::ByteSlice;
use gix::objs::Kind;

use super::backend::{self, Backend};
use super::{Blob, BlobSink, Origin, Refs, Snapshot, Wanted};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{limits, parallel, text};
use crate::model::GitId;

pub(super) struct Local(gix::ThreadSafeRepository);

impl Local {
    pub fn open(path: &Path) -> Result<Self> {
        // Only refs and objects are read and nothing is run, so the owner does not matter.
        let options = gix::open::Options::isolated().with_trust(gix::sec::Trust::Full).config_overrides([
            // A delta needs room for its base, its result and itself.
            format!("gitoxide.objects.allocLimit={}", 4 * limits::FILE_BYTES.max),
            "core.deltaBaseCacheLimit=8m".to_owned(),
        ]);
        let mut with_suffix = path.as_os_str().to_owned();
        with_suffix.push(".git");
        let path = Some(Path::new(&with_suffix)).filter(|other| !path.exists() && other.exists()).unwrap_or(path);
        gix::ThreadSafeRepository::open_opts(path, options).map(Self).map_err(|error| not_opened(path, &error))
    }

    fn handle(&self) -> gix::Repository {
        let mut repository = self.0.to_thread_local();
        repository.objects.ignore_replacements = true;
        repository
    }
}

impl Backend for Local {
    fn refs(&mut self, _prefixes: &[String]) -> Result<Refs> {
        let repository = self.handle();
        let mut refs = Refs { head: repository.head_id().ok().map(|id| id.detach().into()), ..Refs::default() };
        for mut reference in repository.references().map_err(unreadable)?.all().map_err(unreadable)?.flatten() {
            if let Ok(id) = reference.peel_to_id() {
                refs.insert(&reference.name().as_bstr().to_str_lossy(), id.detach().into());
            }
        }
        Ok(refs)
    }

    fn commits_starting(&mut self, prefix: gix::hash::Prefix) -> Result<Vec<GitId>> {
        let repository = self.handle();
        let mut found = HashSet::new();
        repository.objects.lookup_prefix(prefix, Some(&mut found)).map_err(unreadable)?;
        found.retain(|id| repository.find_header(*id).is_ok_and(|header| header.kind() == Kind::Commit));
        Ok(found.into_iter().map(GitId::from).collect())
    }

    fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>> {
        let repository = self.handle();
        backend::first_parents(tip, most, |id| listing(&repository, id))
    }
}

impl Origin for Local {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        let repository = self.handle();
        match repository.try_find_header(commit).map_err(unreadable)?.map(|header| header.kind()) {
            Some(Kind::Commit) => Snapshot::gather(commit, |id| listing(&repository, id)),
            Some(kind) => Err(backend::not_a_commit(commit, kind)),
            None => Err(backend::commit_gone(commit)),
        }
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        let sized = sizes(&self.handle(), commit, wanted)?;
        let next = AtomicUsize::new(0);
        let work = || {
            let repository = self.handle();
            let mut queue = std::iter::from_fn(|| sized.get(next.fetch_add(1, Ordering::Relaxed)));
            let result = queue.try_for_each(|&(wanted, size)| {
                let _memory = parallel::memory_for(size);
                let bytes = repository.find_object(wanted.id).map_err(unreadable)?.detach().data;
                let blob = Blob::hash(&bytes)?;
                if blob.id() == wanted.id { sink(blob) } else { Err(backend::blob_gone(commit, &wanted)) }
            });
            result.inspect_err(|_| next.store(wanted.len(), Ordering::Relaxed))
        };
        std::thread::scope(|scope| {
            let helpers = backend::helpers(scope, wanted.len(), work);
            helpers.into_iter().map(backend::join).fold(work(), Result::and)
        })
    }
}

/// Each wanted blob once, with its size. A limit is enforced before any content is read.
fn sizes<'a>(repository: &gix::Repository, commit: GitId, wanted: &[Wanted<'a>]) -> Result<Vec<(Wanted<'a>, u64)>> {
    let (mut seen, mut total) = (HashSet::new(), 0);
    let sized = wanted.iter().filter(|wanted| seen.insert(wanted.id)).map(|wanted| {
        let header = repository.try_find_header(wanted.id).map_err(unreadable)?;
        let size = header.ok_or_else(|| backend::blob_gone(commit, wanted))?.size();
        wanted.check_size(size)?;
        total += size;
        limits::PACK_BYTES.check(total, "the size of the chosen files").map(|()| (*wanted, size))
    });
    sized.collect()
}

/// The content of a commit or tree.
fn listing(repository: &gix::Repository, id: GitId) -> Result<Option<Vec<u8>>> {
    let Some(header) = repository.try_find_header(id).map_err(unreadable)? else { return Ok(None) };
    limits::LISTING_BYTES.check(header.size(), format_args!("git object {id}"))?;
    Ok(Some(repository.find_object(id).map_err(unreadable)?.detach().data))
}

fn not_opened(path: &Path, error: &gix::Error) -> Error {
    let shown = text::path(path);
    let configs = ["config", ".git/config"].map(|name| std::fs::read(path.join(name)).unwrap_or_default());
    if !path.exists() {
        Error::io(format!("there is no repository at {shown}")).hint("check the path, or restore from a mirror")
    } else if configs.iter().any(|config| config.to_ascii_lowercase().contains_str("objectformat = sha256")) {
        backend::sha256_refusal()
    } else if configs.iter().all(Vec::is_empty) {
        Error::input(format!("{shown} is not the root of a git repository")).hint(Remedy::NameRepositoryRoot)
    } else {
        unreadable(error)
    }
}

fn unreadable(error: impl std::error::Error) -> Error {
    Error::io(format!("cannot read the repository: {}", text::causes(&error))).hint("check it with `git fsck`")
}
