//! Lists the files of a skill from git trees, with links resolved inside the commit.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use super::pattern::{glob, is_glob};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{limits, text};
use crate::git::{Item, ItemKind, Snapshot};
use crate::model::{GitId, RelPath, fold};
use crate::skill::licence;

/// As many links as Linux follows for one path.
pub(super) const MOST_HOPS: u32 = 40;

/// The longest path, in bytes, that macOS can open.
pub(super) const LONGEST_PATH: usize = 1024;

/// What a tree's line holds besides the path.
const LINE_BYTES: usize = 80;

/// What listing again costs, in names searched: each time means another request to a server.
const ROUND_STEPS: u64 = 40_000;

/// A file to pin.
#[derive(Debug, Clone)]
pub struct Planned {
    /// Where it appears in the repository.
    pub path: RelPath,
    /// Whether it is a program.
    pub executable: bool,
    /// Its content.
    pub blob: GitId,
}

/// What a path leads to: the real folders from the root down, and a file in the last of them.
struct ResolvedPath<'a> {
    folders: Vec<GitId>,
    file: Option<&'a Item>,
}

/// Why a path leads nowhere.
enum Dead {
    Refused(&'static str),
    /// The target of this link has not been fetched yet.
    Unread(GitId),
}

/// The licence files of the root that are pinned only by name, such as `MIT-LICENSE`.
///
/// Add them only to a new pin, so that the shared tree of an existing lock stays what it was.
pub fn licence_includes(snapshot: &Snapshot, skills: &[RelPath]) -> Vec<String> {
    if skills.iter().any(RelPath::is_root) {
        return Vec::new();
    }
    let is_missed = |path: &RelPath| licence::is_licence_file(path) && !licence::is_always_pinned(path.as_str());
    root_files(snapshot).filter(is_missed).map(|path| path.to_string()).collect()
}

fn root_files(snapshot: &Snapshot) -> impl Iterator<Item = RelPath> {
    let items = snapshot.items(snapshot.root()).iter();
    let files = items.filter(|item| !matches!(item.kind, ItemKind::Folder | ItemKind::Submodule));
    files.filter_map(|item| String::from_utf8_lossy(&item.name).parse().ok())
}

/// Lists files against one budget for the whole pack.
pub struct Lister<'a> {
    snapshot: &'a Snapshot,
    links: &'a HashMap<GitId, Vec<u8>>,
    /// Links that were met and could not be read. Fetch them, then list again.
    pub unread: Vec<(GitId, String)>,
    /// The paths that were left out of the last listing, each with its reason.
    pub refused: Vec<String>,
    listed: u64,
    listed_bytes: usize,
    steps: u64,
}

impl<'a> Lister<'a> {
    /// `links` holds the target of each link that is known so far.
    pub fn new(snapshot: &'a Snapshot, links: &'a HashMap<GitId, Vec<u8>>) -> Self {
        Self { snapshot, links, unread: Vec::new(), refused: Vec::new(), listed: 0, listed_bytes: 0, steps: 0 }
    }

    /// Charges this listing with what earlier tries at it have [`spent`](Self::spent).
    #[must_use]
    pub fn after(self, spent: u64) -> Self {
        Self { steps: spent, ..self }
    }

    /// The cost so far, were the listing to be tried again.
    pub fn spent(&self) -> u64 {
        self.steps + ROUND_STEPS
    }

    /// The file at `path`, or every file below it.
    pub fn list(&mut self, path: &RelPath) -> Result<Vec<Planned>> {
        self.refused.clear();
        let mut files = Vec::new();
        let target = self.follow(vec![self.snapshot.root()], path.as_str().as_bytes(), &mut 0);
        self.take(target, path.clone(), &mut Vec::new(), &mut files)?;
        Ok(files)
    }

    /// The root licence files and whatever `include` matches, outside the chosen `skills`.
    ///
    /// What would be refused inside a skill is left out here.
    pub fn shared(&mut self, include: &BTreeSet<String>, skills: &BTreeSet<&str>) -> Result<Vec<Planned>> {
        let mut files = Vec::new();
        for path in root_files(self.snapshot).filter(|path| licence::is_always_pinned(path.as_str())) {
            files.extend(self.list(&path)?.into_iter().filter(|file| file.path == path));
        }
        for pattern in include {
            let is_literal = !is_glob(pattern) || self.snapshot.at(pattern).is_some();
            let fixed: Vec<_> = pattern.split('/').take_while(|part| is_literal || !is_glob(part)).collect();
            let start = if fixed.is_empty() {
                RelPath::root()
            } else {
                fixed.join("/").parse().map_err(|error: Error| error.about("include"))?
            };
            let matcher = (!is_literal).then(|| glob(pattern)).transpose()?;
            let matches = |file: &Planned| matcher.as_ref().is_none_or(|matcher| matcher.is_match(file.path.as_str()));
            files.extend(self.list(&start)?.into_iter().filter(matches));
        }
        let in_skill =
            |path: &str| skills.contains(".") || path.match_indices('/').any(|(at, _)| skills.contains(&path[..at]));
        files.retain(|file| !in_skill(file.path.as_str()));
        Ok(files)
    }

    /// `open` holds the folders being listed, so that a link back into one is seen as a loop.
    fn take(
        &mut self,
        target: Result<ResolvedPath<'a>, Dead>,
        path: RelPath,
        open: &mut Vec<GitId>,
        files: &mut Vec<Planned>,
    ) -> Result<()> {
        self.steps += 1 + path.as_str().len() as u64 / 128;
        limits::SEARCHED_NAMES.check(self.steps, format_args!("`{path}`, with its links followed,"))?;
        match target {
            _ if path.as_str().len() > LONGEST_PATH => {
                self.refuse(format!("`{path}` is longer than 1,024 bytes, which some systems do not support"))?;
            }
            Ok(ResolvedPath { file: Some(item), .. }) => {
                self.count(path.as_str(), format_args!("the pack, at `{path}`,"))?;
                files.push(Planned { path, executable: item.kind == ItemKind::Executable, blob: item.id });
            }
            Ok(ResolvedPath { folders, file: None }) => match folders.last() {
                Some(folder) if !open.contains(folder) => {
                    open.push(*folder);
                    self.take_folder(*folder, &folders, &path, open, files)?;
                    open.pop();
                }
                _ => self.refuse(format!("`{path}` is a link that loops"))?,
            },
            Err(Dead::Refused(why)) => self.refuse(format!("`{path}` {why}"))?,
            Err(Dead::Unread(link)) => {
                self.count(path.as_str(), format_args!("the pack, at `{path}`,"))?;
                self.unread.push((link, path.to_string()));
            }
        }
        Ok(())
    }

    fn take_folder(
        &mut self,
        folder: GitId,
        folders: &[GitId],
        path: &RelPath,
        open: &mut Vec<GitId>,
        files: &mut Vec<Planned>,
    ) -> Result<()> {
        // Folders are cheap in git and dear here, so a tower of empty ones must not run for long.
        self.steps += 8;
        let mut names = HashMap::new();
        for item in self.snapshot.items(folder) {
            let name = String::from_utf8_lossy(&item.name);
            let child = match path.child(&name) {
                Ok(child) if name.as_bytes() == &*item.name => child,
                Ok(child) => {
                    self.refuse(format!("`{child}` has a name that is not UTF-8"))?;
                    continue;
                }
                Err(error) => {
                    self.refuse(error.to_string())?;
                    continue;
                }
            };
            if let Some(twin) = names.insert(fold(&name).into_owned(), name.clone()) {
                self.refuse(format!(
                    "`{child}` and `{twin}` in the same directory are the same file name on some systems"
                ))?;
            } else if item.kind == ItemKind::Submodule {
                self.refuse(format!("`{child}` is a submodule at commit {}; add its repository as a pack", item.id))?;
            } else {
                let above =
                    if matches!(item.kind, ItemKind::Folder | ItemKind::Link) { folders.to_vec() } else { Vec::new() };
                let target = self.enter(above, item, &mut 0);
                self.take(target, child, open, files)?;
            }
        }
        Ok(())
    }

    fn refuse(&mut self, why: String) -> Result<()> {
        self.count(&why, format_args!("the pack"))?;
        self.refused.push(why);
        Ok(())
    }

    /// Charges for one more `line` of text that is kept in memory.
    fn count(&mut self, line: &str, subject: fmt::Arguments<'_>) -> Result<()> {
        self.listed += 1;
        self.listed_bytes += line.len() + LINE_BYTES;
        limits::PACK_FILES.check(self.listed, subject)?;
        limits::LISTING_BYTES.check(self.listed_bytes, subject)
    }

    fn enter(&mut self, mut folders: Vec<GitId>, item: &'a Item, hops: &mut u32) -> Result<ResolvedPath<'a>, Dead> {
        match item.kind {
            ItemKind::File | ItemKind::Executable => Ok(ResolvedPath { folders, file: Some(item) }),
            ItemKind::Folder if folders.len() as u64 > limits::DEPTH.max + 1 => {
                Err(Dead::Refused("is nested more than 64 levels deep"))
            }
            ItemKind::Folder => {
                folders.push(item.id);
                Ok(ResolvedPath { folders, file: None })
            }
            ItemKind::Submodule => Err(Dead::Refused("points into a submodule")),
            ItemKind::Link if *hops >= MOST_HOPS => Err(Dead::Refused("is a link that loops")),
            ItemKind::Link => {
                *hops += 1;
                self.follow(folders, self.links.get(&item.id).ok_or(Dead::Unread(item.id))?, hops)
            }
        }
    }

    fn follow(&mut self, folders: Vec<GitId>, path: &[u8], hops: &mut u32) -> Result<ResolvedPath<'a>, Dead> {
        const DANGLES: Dead = Dead::Refused("is missing, or is a broken link");
        const ESCAPES: Dead = Dead::Refused("is a link that points outside the repository");
        if path.starts_with(b"/") {
            return Err(ESCAPES);
        }
        if path.is_empty() || path.len() as u64 > limits::LINK_BYTES.max {
            return Err(DANGLES);
        }
        let mut at = ResolvedPath { folders, file: None };
        for name in path.split(|byte| *byte == b'/') {
            self.steps += 1 + name.len() as u64 / 128;
            let folder = *at.folders.last().filter(|_| at.file.is_none()).ok_or(DANGLES)?;
            match name {
                b"" | b"." => {}
                b".." if at.folders.len() == 1 => return Err(ESCAPES),
                b".." => drop(at.folders.pop()),
                _ => at = self.enter(at.folders, self.snapshot.child(folder, name).ok_or(DANGLES)?, hops)?,
            }
        }
        Ok(at)
    }

    /// The error for everything that the last listing refused, if it refused anything.
    pub fn refusal(&self, skill: &RelPath) -> Result<()> {
        if self.refused.is_empty() {
            return Ok(());
        }
        Err(Error::input(format!("the skill at `{skill}` cannot be pinned:{}", text::indented(&self.refused, 10)))
            .hint(Remedy::ExcludePath(skill.to_string())))
    }
}
