//! The copy of a skill that the user has edited on purpose.

use gix::bstr::ByteSlice;

use super::slots::escaped;
use super::{Folder, Room, Scan, State};
use crate::base::error::{Error, IoContext, Result};
use crate::base::remedy::Remedy;
use crate::base::{limits, sys, text};
use crate::catalog::{Files, PinnedSkill};
use crate::git::work_tree::Ignored;
use crate::model::{Digest, Entry, RelPath, SKILL_FILE, SkillId, Tree};
use crate::project::Project;

/// What one or more of a skill's folders hold in place of its copy.
#[derive(Debug)]
pub struct EditedCopy {
    id: SkillId,
    /// Each folder that has these files.
    folders: Vec<Folder>,
    /// The files.
    pub tree: Tree,
    /// Whether this machine knows that the copy was made for the current pin.
    pub is_recorded: bool,
}

impl EditedCopy {
    /// The edited copy of `skill`. Copies that were edited in different ways are refused.
    pub fn of(project: &Project, skill: &PinnedSkill<'_>) -> Result<Self> {
        let (state, id, copied) = (State::load(project)?, skill.id, skill.installed_files()?);
        let mut found: Option<Self> = None;
        let folders = state.folders_of(project, project.entry(skill.pin.name)?.0)?;
        if !folders.iter().any(|folder| folder.copy(id).exists()) {
            let (pack, id) = (skill.pin.name.to_string(), id.to_string());
            return Err(Error::input(format!("{id} is not installed for any agent, so it has no edits to save"))
                .hint(Remedy::InstallToPatch { pack, id }));
        }
        for folder in folders {
            let scan = Scan::of(&folder.copy(id), &Room::of(project, skill))?
                .filter(|scan| !scan.is_empty() && !scan.root.is_symlink());
            let Some(scan) = scan.filter(|scan| !scan.matches(skill.installed())) else {
                continue;
            };
            let shown = folder.shown(id);
            // Its differences would undo whatever upstream has changed since.
            let is_current = state.digests(&folder, id).map(|ours| ours.contains(&skill.installed()));
            if is_current == Some(false) {
                return Err(Error::mismatch(format!("{shown} is a copy of a previously pinned version"))
                    .hint(Remedy::PatchEarlierPin));
            }
            if let Some((path, _)) = scan.strays.first() {
                return Err(Error::input(format!(
                    "{shown}: cannot put `{}` in a patch: it is a link, has an invalid name, or was created by \
                     running the skill",
                    text::line(path)
                ))
                .hint("a patch can contain only regular files: remove or rename it"));
            }
            let own = |entry: &Entry| {
                let pinned = copied.tree().get(entry.path.as_str());
                let executable = if sys::HAS_EXECUTABLE_BIT {
                    entry.executable
                } else {
                    pinned.is_some_and(|pinned| pinned.executable)
                };
                Entry { executable, ..entry.clone() }
            };
            let tree = Tree::new(scan.tree.entries().iter().map(own).collect());
            match &mut found {
                None => {
                    found =
                        Some(Self { id: id.clone(), folders: vec![folder], tree, is_recorded: is_current.is_some() })
                }
                Some(first) if first.tree == tree => first.folders.push(folder),
                Some(first) => {
                    let other = text::some_of(first.folders.iter().map(|folder| folder.shown(id)), 2);
                    return Err(Error::input(format!("{other} and {shown} were edited in different ways"))
                        .hint("put all your edits in one of them, and delete the other"));
                }
            }
        }
        found.ok_or_else(|| {
            Error::input(format!("no copy of {id} has been edited")).hint("edit the files of its copy first")
        })
    }

    /// Refuses to add to `copied` a file that git ignores, since the patch would commit it.
    pub fn check_not_ignored(&self, project: &Project, copied: &Files<'_>) -> Result<()> {
        let Some(root) = self.folders.first().map(|folder| folder.copy(&self.id)) else { return Ok(()) };
        let added = self
            .tree
            .entries()
            .iter()
            .map(|entry| &entry.path)
            .filter(|path| copied.tree().get(path.as_str()).is_none());
        let (mut git, head) = (Ignored::new(&project.root)?, SKILL_FILE.parse::<RelPath>()?);
        if project.is_in_git() && root.starts_with(git.top()) {
            git.has(&head.under(&root))?;
            let ignored = git.left_out(&root, added.chain([&head]))?;
            // A rule that covers the whole copy says nothing of any one file.
            if !ignored.is_empty() && !ignored.contains(&head) {
                let paths = ignored.iter().map(|path| escaped(&format!("{}/{path}", self.id))).collect();
                let files = text::some_of(&ignored, 8);
                return Err(Error::input(format!(
                    "the patch would commit files that git ignores, which may be secret: {files}"
                ))
                .hint(Remedy::All(vec![
                    Remedy::DeclareWritable { paths, is_global: false },
                    "to put a file in the patch all the same, first add it with `git add --force`".into(),
                ])));
            }
        }
        Ok(())
    }

    /// Refuses the markers of a merge conflict in a file where `copied` has none.
    pub fn check_merged(&self, copied: &Files<'_>) -> Result<()> {
        let has_markers = |bytes: &[u8]| {
            [&b"<<<<<<< "[..], b">>>>>>> "].iter().all(|mark| bytes.lines().any(|line| line.starts_with(mark)))
        };
        for entry in self.tree.entries().iter().filter(|entry| copied.tree().get(entry.path.as_str()) != Some(entry)) {
            if has_markers(&self.content(entry)?)
                && !copied.read(entry.path.as_str()).is_ok_and(|old| has_markers(&old))
            {
                return Err(Error::input(format!("`{}` has the markers of an unresolved merge conflict", entry.path))
                    .hint(Remedy::ResolveCopy));
            }
        }
        Ok(())
    }

    /// The content that was hashed for one of its files.
    pub fn content(&self, entry: &Entry) -> Result<Vec<u8>> {
        let path = entry.path.under(&self.folders.first().map(|folder| folder.copy(&self.id)).unwrap_or_default());
        limits::FILE_BYTES
            .check(entry.size, text::path(&path))
            .map_err(|error| error.hint("remove that file, or make it smaller"))?;
        let bytes = sys::read_regular(&path, limits::FILE_BYTES.max).at("read", &path)?;
        if Digest::of_file(&bytes) != entry.digest {
            return Err(
                Error::io(format!("another process is changing {}", text::path(&path))).hint("run the command again")
            );
        }
        Ok(bytes)
    }

    /// Lets these copies be replaced, now that a patch holds their edits.
    pub fn claim(&self, state: &mut State) {
        self.folders.iter().for_each(|folder| state.claim(folder, &self.id, self.tree.digest()));
    }
}
