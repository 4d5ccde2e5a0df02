//! Undoes what git does to line endings as it checks files out.

use std::path::{Path, PathBuf};

use gix::attrs::search::{MetadataCollection, Outcome};
use gix::attrs::{Search, StateRef};
use gix::bstr::ByteSlice;
use gix::glob::pattern::Case;

use crate::base::error::{IoContext, Result};
use crate::base::{limits, sys};
use crate::git::work_tree::git_path;

pub(super) const FILE: &str = ".gitattributes";

/// The line endings that a text file is pinned with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Endings {
    Lf,
    CrLf,
    AsTheyAre,
}

impl Endings {
    pub fn apply(self, bytes: Vec<u8>) -> Vec<u8> {
        match self {
            Self::Lf if bytes.contains(&b'\r') && is_text(&bytes) => bytes.replace("\r\n", "\n"),
            Self::CrLf if is_text(&bytes) => bytes.replace("\r\n", "\n").replace("\n", "\r\n"),
            _ => bytes,
        }
    }
}

/// A PDF can be all ASCII, and counts on its offsets.
fn is_text(bytes: &[u8]) -> bool {
    let is_binary = |(at, byte): (usize, &u8)| match byte {
        b'\r' => bytes.get(at + 1) != Some(&b'\n'),
        b'\t' | b'\n' | 0x08 | 0x0c | 0x1b => false,
        _ => *byte < b' ',
    };
    !bytes.starts_with(b"%PDF-") && !bytes.iter().enumerate().any(is_binary)
}

/// What the `.gitattributes` files say. The user's own settings do not count: colleagues have others.
pub(super) struct Attributes {
    top: PathBuf,
    search: Search,
    names: MetadataCollection,
    outcome: Outcome,
}

impl Attributes {
    /// Those of the folders from `top` down to the one that holds `root`.
    pub fn above(root: &Path, top: &Path) -> Result<Self> {
        let mut names = MetadataCollection::default();
        let search = Search::new_globals(None::<PathBuf>, &mut Vec::new(), &mut names).at("read", top)?;
        let mut attributes = Self { top: top.to_owned(), search, names, outcome: Outcome::default() };
        let folders: Vec<_> = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        folders.into_iter().rev().try_for_each(|folder| attributes.read(folder)).map(|()| attributes)
    }

    /// Adds those of one folder. Like git, this follows no link.
    pub fn read(&mut self, folder: &Path) -> Result<()> {
        let file = folder.join(FILE);
        if file.symlink_metadata().is_ok_and(|found| found.is_file()) {
            let bytes = sys::read_regular(&file, limits::LISTING_BYTES.max).at("read", &file)?;
            let (top, has_macros) = (Some(&*self.top), folder == self.top);
            self.search
                .add_patterns_buffer(&bytes, file.clone(), top, &mut self.names, has_macros)
                .at("read", &file)?;
            self.outcome.initialize_with_selection(&self.names, ["text", "eol"]);
        }
        Ok(())
    }

    pub fn endings(&mut self, file: &Path) -> Endings {
        let is_batch =
            file.extension().is_some_and(|own| ["bat", "cmd"].iter().any(|end| own.eq_ignore_ascii_case(end)));
        let usual = if is_batch { Endings::CrLf } else { Endings::Lf };
        // The first list is git's own, which only defines `binary`.
        if self.search.num_pattern_lists() == 1 {
            return usual;
        }
        self.outcome.reset();
        let path = git_path(&self.top, file);
        self.search.pattern_matching_relative_path(path.as_ref(), Case::Sensitive, Some(false), &mut self.outcome);
        let mut states = self.outcome.iter_selected().map(|found| found.assignment.state);
        match (states.next(), states.next()) {
            (Some(StateRef::Unset), _) => Endings::AsTheyAre,
            (_, Some(StateRef::Value(eol))) if eol.as_bstr() == "crlf" => Endings::CrLf,
            _ => usual,
        }
    }
}
