//! The project's own files, as a revision of its git repository has them.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::{limits, text};

/// A project at one revision.
pub struct Committed<'a> {
    repository: gix::Repository,
    tree: gix::ObjectId,
    /// The project's folder, from the top of the repository.
    project: PathBuf,
    rev: &'a str,
}

/// A file or a link below a folder.
pub struct CommittedFile {
    /// From that folder, with `/` between its names.
    pub path: Vec<u8>,
    pub is_link: bool,
    pub bytes: Vec<u8>,
}

impl<'a> Committed<'a> {
    /// The project at `root`, at the revision `rev`.
    pub fn open(root: &Path, rev: &'a str) -> Result<Self> {
        let unknown = |why: &str| {
            Error::input(format!("`{}` is not a file, and {why}", text::line(rev)))
                .hint("give a lock file or a git revision; a shallow clone has to fetch that revision first")
        };
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        let top = top.ok_or_else(|| unknown("the project is not in a git repository"))?;
        // Only refs and objects are read and nothing is run, so the owner does not matter.
        let options = gix::open::Options::isolated().with_trust(gix::sec::Trust::Full);
        let repository =
            gix::open_opts(top, options).map_err(|error| unknown(&format!("git cannot be read: {error}")))?;
        let id =
            repository.rev_parse_single(rev).map_err(|_| unknown("the project's repository has no such revision"))?;
        let object = id.object().map_err(|error| unreadable("the project", rev, &error))?;
        let tree = object.peel_to_tree().map_err(|_| unknown("it does not name a commit"))?.id;
        Ok(Self { tree, project: root.strip_prefix(top).unwrap_or(root).to_owned(), rev, repository })
    }

    /// The content of the file at `path` in the project, if there was one.
    pub fn file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.find(path)?.map(|id| self.read(path, id, |size| limits::LISTING_BYTES.check(size, path))).transpose()
    }

    /// Everything below the folder at `path` in the project.
    pub fn folder(&self, path: &str) -> Result<Vec<CommittedFile>> {
        let Some(id) = self.find(path)? else { return Ok(Vec::new()) };
        let (mut files, mut pending, mut names, mut bytes) = (Vec::new(), vec![(Vec::new(), id)], 0_u64, 0);
        while let Some((folder, id)) = pending.pop() {
            let tree = self.repository.find_tree(id).map_err(|error| unreadable(path, self.rev, &error))?;
            for entry in tree.decode().map_err(|error| unreadable(path, self.rev, &error))?.entries {
                let (inside, id) = ([&folder[..], entry.filename].concat(), entry.oid.to_owned());
                names += 1;
                limits::PACK_FILES.check(names, path)?;
                if entry.mode.is_tree() {
                    pending.push(([&inside[..], b"/"].concat(), id));
                } else if entry.mode.is_blob_or_symlink() {
                    let content = self.read(path, id, |size| limits::PACK_BYTES.check(bytes + size, path))?;
                    bytes += content.len() as u64;
                    files.push(CommittedFile { path: inside, is_link: entry.mode.is_link(), bytes: content });
                }
            }
        }
        Ok(files)
    }

    fn find(&self, path: &str) -> Result<Option<gix::ObjectId>> {
        let tree = self.repository.find_tree(self.tree).map_err(|error| unreadable(path, self.rev, &error))?;
        let entry = tree.lookup_entry_by_path(self.project.join(path));
        Ok(entry.map_err(|error| unreadable(path, self.rev, &error))?.map(|entry| entry.object_id()))
    }

    fn read(&self, path: &str, id: gix::ObjectId, check_size: impl FnOnce(u64) -> Result<()>) -> Result<Vec<u8>> {
        check_size(self.repository.find_header(id).map_err(|error| unreadable(path, self.rev, &error))?.size())?;
        Ok(self.repository.find_object(id).map_err(|error| unreadable(path, self.rev, &error))?.detach().data)
    }
}

fn unreadable(what: &str, rev: &str, error: &dyn std::error::Error) -> Error {
    Error::io(format!("cannot read {what} at `{}`: {error}", text::line(rev)))
        .hint("a partial clone may lack it: save the lock with `git show REV:./packs.lock`, and give that file")
}
