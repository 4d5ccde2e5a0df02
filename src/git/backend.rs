//! What local and distant repositories have in common.

use std::thread::{self, Scope, ScopedJoinHandle};

use gix::objs::{CommitRefIter, Kind};

use super::{Origin, Refs, Wanted};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::model::GitId;

/// An open repository.
pub(super) trait Backend: Origin + Send {
    /// At least the refs whose full names start with one of `prefixes`.
    fn refs(&mut self, prefixes: &[String]) -> Result<Refs>;

    /// The commits whose ids start with `prefix`.
    fn commits_starting(&mut self, prefix: gix::hash::Prefix) -> Result<Vec<GitId>>;

    /// `tip` and its first parents, newest first.
    fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>>;
}

/// Walks first parents from `tip` for as long as `find` has the commits.
pub(super) fn first_parents(
    tip: GitId,
    most: usize,
    mut find: impl FnMut(GitId) -> Result<Option<Vec<u8>>>,
) -> Result<Vec<GitId>> {
    let (mut line, mut next) = (Vec::new(), Some(tip));
    while let Some(id) = next.filter(|_| line.len() < most) {
        match find(id)? {
            Some(commit) => next = first_parent(&commit),
            None if id == tip => return Err(commit_gone(tip)),
            None => break,
        }
        line.push(id);
    }
    Ok(line)
}

pub(super) fn first_parent(commit: &[u8]) -> Option<GitId> {
    CommitRefIter::from_bytes(commit, gix::hash::Kind::Sha1).parent_ids().next().map(Into::into)
}

/// Starts `work` on as many more threads as this many objects are worth, and as the system grants.
pub(super) fn helpers<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    objects: usize,
    work: impl FnOnce() -> T + Send + Copy + 'scope,
) -> Vec<ScopedJoinHandle<'scope, T>> {
    let count = match objects / 32 {
        0 => 0,
        worthwhile => (parallel::cores().min(8) - 1).min(worthwhile),
    };
    (0..count).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect()
}

pub(super) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn commit_gone(commit: GitId) -> Error {
    Error::mismatch(format!("the repository does not have commit {commit}")).hint(Remedy::RestoreOrUpdate)
}

pub(super) fn not_a_commit(id: GitId, kind: Kind) -> Error {
    Error::input(format!("{id} is a git {kind}, not a commit")).hint("name a tag, a branch or a commit")
}

pub(super) fn blob_gone(commit: GitId, wanted: &Wanted<'_>) -> Error {
    let (path, commit) = (text::line(wanted.path), commit.short());
    Error::mismatch(format!("the repository did not send {path} of commit {commit} (blob {})", wanted.id))
        .hint(Remedy::UseFullCopy)
}

pub(super) fn sha256_refusal() -> Error {
    Error::input("the repository names its objects by SHA-256, and skillhold pins SHA-1 commits only")
        .hint("use a copy of the pack in a SHA-1 repository")
}

/// The prefixes of the refs that people name. Forges keep many more, such as one a pull request.
pub(super) fn usual_refs() -> [String; 3] {
    ["HEAD", "refs/heads/", "refs/tags/"].map(str::to_owned)
}
