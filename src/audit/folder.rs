//! Audits an author's folder, which needs no project, lock or git.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Finding, PackAudit, PackContext, Rule, SkillFacts, UnitAudit, scan_files, scan_skill};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::limits::{self, Tally};
use crate::base::{parallel, sys, text};
use crate::model::{Digest, Entry, RelPath, SKILL_FILE, Tree};
use crate::skill::licence::{self, Licence};
use crate::trust::{Gate, Subject};

/// Audits every skill in or under `folder`.
pub(super) fn folder(folder: &Path, gate: &Gate, observer: &dyn Observer) -> Result<PackAudit> {
    let top = dunce::canonicalize(folder).at("open", folder)?;
    let roots = skill_folders(&top, observer)?;
    if roots.is_empty() {
        return Err(Error::input(format!("there is no {SKILL_FILE} in or under {}", text::path(folder)))
            .hint("name a directory that contains skills; the file must be called exactly SKILL.md"));
    }
    let repository = top.ancestors().find(|folder| folder.join(".git").exists());
    let base = repository.or(top.parent().filter(|_| roots.contains(&top))).unwrap_or(&top);
    let pack = AuthorFolder { base, top: &top, roots: &roots, tally: Tally::of_results() };
    let licence = pack.licence()?;
    let listings = parallel::try_map(&Vec::from_iter(&roots), |root| pack.list(root))?;
    let files = || listings.iter().flat_map(|listing| &listing.files);
    limits::PACK_FILES.check(files().count(), text::path(folder))?;
    limits::PACK_BYTES.check(files().map(|file| file.size).sum::<u64>(), text::path(folder))?;
    let units = parallel::try_map(&listings, |listing| pack.audit(listing, licence.as_ref(), gate))?;
    Ok(PackAudit { name: folder.to_string_lossy().into_owned(), pin: None, licence, units })
}

/// `top` if it is a skill, and the outermost skills below it.
fn skill_folders(top: &Path, observer: &dyn Observer) -> Result<BTreeSet<PathBuf>> {
    let mut roots = BTreeSet::new();
    let searched =
        |item: &DirEntry| item.depth() == 0 || !(item.file_name() == ".git" || item.file_name() == "node_modules");
    let mut walk = WalkDir::new(top).into_iter().filter_entry(searched);
    while let Some(item) = walk.next() {
        let item = item.at("search", top)?;
        if item.file_type().is_file() || item.path().join(SKILL_FILE).symlink_metadata().is_err() {
            continue;
        }
        if item.path_is_symlink() {
            let link = text::path(item.path());
            observer.note(
                Level::Warning,
                &format!("skipped {link}, which is a link: audit the directory that it points to"),
            );
            continue;
        }
        if item.depth() > 0 {
            walk.skip_current_dir();
        }
        roots.insert(item.into_path());
    }
    Ok(roots)
}

struct AuthorFolder<'a> {
    /// What would be the repository: links may lead anywhere inside it.
    base: &'a Path,
    top: &'a Path,
    roots: &'a BTreeSet<PathBuf>,
    tally: Tally,
}

struct SkillListing<'a> {
    root: &'a Path,
    files: Vec<DiskFile>,
    unread: Vec<Finding>,
}

struct DiskFile {
    path: RelPath,
    real: PathBuf,
    size: u64,
    executable: bool,
}

impl AuthorFolder<'_> {
    fn licence(&self) -> Result<Option<Licence>> {
        let mut files = Vec::new();
        for item in fs::read_dir(self.base).at("list", self.base)? {
            let real = item.at("list", self.base)?.path();
            let path = relative(&real, self.base).ok().filter(licence::is_licence_file);
            if let Some((path, metadata)) = path.zip(real.symlink_metadata().ok().filter(fs::Metadata::is_file)) {
                files.push(DiskFile { path, real, size: metadata.len(), executable: false });
            }
        }
        let contents = HashedFiles::read(&files)?;
        licence::in_files(&contents.tree, |entry| contents.get(entry))
    }

    fn list<'a>(&self, root: &'a Path) -> Result<SkillListing<'a>> {
        let mut listing = SkillListing { root, files: Vec::new(), unread: Vec::new() };
        let (mut folders, mut seen) = (vec![(RelPath::root(), root.to_owned())], 0);
        while let Some((inside, folder)) = folders.pop() {
            for item in fs::read_dir(&folder).at("list", &folder)? {
                let item = item.at("list", &folder)?;
                let mut real = item.path();
                if item.file_name() == ".git" || self.roots.contains(&real) {
                    continue;
                }
                seen += 1;
                limits::PACK_FILES.check(seen, text::path(root))?;
                let path = inside.join(&relative(&real, &folder)?);
                limits::DEPTH.check(path.components().count() - 1, text::path(&real))?;
                let mut metadata = item.metadata().at("examine", &real)?;
                if metadata.is_symlink() {
                    match self.follow(&real, &folder) {
                        Ok(target) => (metadata, real) = (target.metadata().at("examine", &target)?, target),
                        Err(why) => {
                            listing.unread.push(Finding::new(Rule::UnsafePath, &path, 1, why));
                            continue;
                        }
                    }
                }
                if metadata.is_dir() {
                    folders.push((path, real));
                } else if metadata.is_file() {
                    listing.files.push(DiskFile {
                        path,
                        real,
                        size: metadata.len(),
                        executable: sys::is_executable(&metadata),
                    });
                } else {
                    listing.unread.push(Finding::new(Rule::UnsafePath, &path, 1, "a pipe, socket or device"));
                }
            }
        }
        Ok(listing)
    }

    /// Where the link in `folder` leads, if pinning would follow it too.
    fn follow(&self, link: &Path, folder: &Path) -> Result<PathBuf, &'static str> {
        let target = dunce::canonicalize(link).map_err(|_| "a link that is broken or loops")?;
        let inside = target.strip_prefix(self.base).ok().filter(|inside| !inside.iter().any(|name| name == ".git"));
        if inside.is_none() || link.read_link().is_ok_and(|written| written.is_absolute()) {
            return Err("a link that points outside the pack");
        }
        if folder.starts_with(&target) { Err("a link that is broken or loops") } else { Ok(target) }
    }

    fn audit(&self, listing: &SkillListing<'_>, pack_licence: Option<&Licence>, gate: &Gate) -> Result<UnitAudit> {
        let contents = HashedFiles::read(&listing.files)?;
        let (tree, read) = (&contents.tree, |entry: &Entry| contents.get(entry));
        let facts = SkillFacts::read(tree, pack_licence, &self.tally, read)
            .map_err(|error| error.about(text::path(listing.root)))?;
        let name = listing.root.file_name().unwrap_or_default().to_string_lossy();
        let context = PackContext {
            root: &with_slashes(listing.root, self.base),
            pack_has: &|path| path.is_empty() || path.parse().is_ok_and(|path: RelPath| path.under(self.base).exists()),
            tally: &self.tally,
        };
        let mut findings = match tree.get(SKILL_FILE) {
            Some(_) => scan_skill(tree, &name, &facts, &context, read)?,
            None => scan_files(tree, &context, read)?,
        };
        findings.extend(listing.unread.iter().cloned());
        findings.sort();
        let digest = tree.digest();
        // The digest leaves out what was not read, so no review of it covers that.
        let review = listing.unread.is_empty().then(|| gate.review_state(Subject::Skill(digest))).transpose()?;
        let id = facts.id.as_ref().map_or_else(|| name.to_string(), ToString::to_string);
        let root = relative(listing.root, self.top)?;
        Ok(UnitAudit {
            skill: Some((id, facts)),
            root,
            tree: contents.tree,
            digest,
            build: None,
            base: None,
            findings,
            review,
        })
    }
}

/// Files that are hashed again at each read, so that the bytes that are scanned are those of the tree.
struct HashedFiles<'a> {
    tree: Tree,
    /// In the order of the tree.
    places: Vec<&'a Path>,
}

impl<'a> HashedFiles<'a> {
    fn read(files: &'a [DiskFile]) -> Result<Self> {
        let mut read = parallel::try_map(files, |file| {
            limits::FILE_BYTES.check(file.size, text::path(&file.real))?;
            let _memory = parallel::memory_for(file.size);
            let bytes = sys::read_regular(&file.real, limits::FILE_BYTES.max).at("read", &file.real)?;
            let (size, digest) = (bytes.len() as u64, Digest::of_file(&bytes));
            Ok((Entry { path: file.path.clone(), executable: file.executable, size, digest }, file.real.as_path()))
        })?;
        read.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        let (entries, places) = read.into_iter().unzip();
        Ok(Self { tree: Tree::new(entries), places })
    }

    fn get(&self, entry: &Entry) -> Result<Vec<u8>> {
        let index = self.tree.entries().binary_search_by(|own| own.path.cmp(&entry.path)).ok();
        let place = index.and_then(|index| self.places.get(index));
        let place = place.ok_or_else(|| Error::io(format!("{} was not read", entry.path)))?;
        let bytes = sys::read_regular(place, limits::FILE_BYTES.max).at("read", place)?;
        let changed = || Error::io(format!("{} changed meanwhile", text::path(place))).hint("run the command again");
        (Digest::of_file(&bytes) == entry.digest).then_some(bytes).ok_or_else(changed)
    }
}

fn with_slashes(path: &Path, base: &Path) -> String {
    let names: Vec<_> = path.strip_prefix(base).unwrap_or(path).iter().map(|name| name.to_string_lossy()).collect();
    if names.is_empty() { ".".to_owned() } else { names.join("/") }
}

fn relative(path: &Path, base: &Path) -> Result<RelPath> {
    let refuse =
        |error: Error| error.about(text::path(base)).hint("rename it: a skill with such a file name cannot be pinned");
    with_slashes(path, base).parse().map_err(refuse)
}
