//! Settles what the parts of a typed address mean, asking its repository where only that can tell.

use url::Url;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Silent};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::Fetcher;
use crate::git::{self, Address};
use crate::model::{GitId, PackName};
use crate::project::{Choice, tidy_path};
use crate::resolve::{self, Earlier, Strictness};
use crate::source::archive::public_part;
use crate::source::{Source, versions};

/// What an address says besides its repository.
#[derive(Debug, Default)]
pub(in crate::ops) struct Parts {
    pub rev: Option<String>,
    pub path: Option<String>,
    pub skill: Option<String>,
    /// What `rev` names now, if that had to be asked.
    pub commit: Option<GitId>,
}

impl Parts {
    /// The parts of `address`, which is at `source`.
    pub fn of(fetcher: &Fetcher<'_>, source: &Source, address: Address) -> Result<Self> {
        for part in &address.unused {
            fetcher
                .observer
                .note(Level::Status, &format!("Ignored {part} in the address: it names no revision or directory"));
        }
        let Address { rev, rev_and_path, path, skill, .. } = address;
        if let Some(tail) = rev_and_path {
            let (rev, path) = fetcher.refs(source)?.split(&tail)?;
            return Ok(Self { rev: Some(rev), path, skill, commit: None });
        }
        let mut packs = fetcher.project.manifest.packs.values();
        let is_pinned = packs.any(|spec| spec.source.is_same(source) && spec.rev == rev);
        let Some(word) = rev.clone().filter(|_| !is_pinned) else { return Ok(Self { rev, path, skill, commit: None }) };
        match fetcher.resolve(source, Some(&word)) {
            Ok(found) => Ok(Self { rev, path, skill, commit: Some(found.commit) }),
            Err(error) if error.kind() == ErrorKind::Input && !versions::is_version(&word) => {
                Self::with_skill(fetcher, source, &word, path).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Reads `word`, which is no revision, as `SKILL` or `REV@SKILL`.
    fn with_skill(fetcher: &Fetcher<'_>, source: &Source, word: &str, path: Option<String>) -> Option<Self> {
        let (rev, skill) = word.rsplit_once('@').map_or((None, word), |(rev, skill)| (Some(rev), skill));
        let commit = fetcher.resolve(source, rev).ok()?.commit;
        let scope = path.as_deref().map(|path| tidy_path(path).parse()).transpose().ok()?;
        let choice = Choice { path: scope, skills: Some([skill.to_owned()].into()), ..Choice::default() };
        let name: PackName = source.name().parse().or_else(|_| "-".parse()).ok()?;
        let mut ingest = fetcher.open(source, commit, None).ok()?;
        resolve::select(&mut ingest, &name, &choice, &Earlier::default(), Strictness::Strict, &Silent).ok()?;
        ingest.record(&[]);
        Some(Self { rev: rev.map(str::to_owned), path, skill: Some(skill.to_owned()), commit: None })
    }
}

/// The value that the address or an option gives, unless they give different ones.
pub(in crate::ops) fn only_one(what: &str, in_source: Option<&str>, option: Option<&str>) -> Result<Option<String>> {
    match in_source.zip(option).filter(|(first, second)| first != second) {
        Some((first, second)) => {
            let (first, second) = (text::line(first), text::line(second));
            Err(Error::input(format!("two different {what} were given: `{first}` in the source, and `{second}`"))
                .hint("give one of them"))
        }
        None => Ok(in_source.or(option).map(str::to_owned)),
    }
}

/// A query that is not saved may choose the file, so only the content tells whether `typed` is the pack `name`.
pub(super) fn check_same_download(fetcher: &Fetcher<'_>, name: &PackName, source: &Source, typed: &str) -> Result<()> {
    let has_lost_query = Url::parse(typed.trim()).is_ok_and(|url| url.query() != public_part(&url).query());
    let Some(entry) = fetcher.project.lock.packs.get(name).filter(|_| has_lost_query) else { return Ok(()) };
    if fetcher.resolve(source, None)?.commit == entry.pin.commit {
        return Ok(());
    }
    Err(Error::input(format!("pack {name} also comes from {source}, but this download has other content"))
        .hint(Remedy::NameOrUpdateDownload(name.to_string())))
}

/// Someone who tries out a local repository expects to see the work that is not committed yet.
pub(in crate::ops) fn warn_of_uncommitted(fetcher: &Fetcher<'_>, name: &PackName, source: &Source, rev: Option<&str>) {
    let Source::Git(url) = source else { return };
    let files = git::uncommitted(url, &fetcher.project.root, rev);
    if !files.is_empty() {
        let files = text::some_of(&files, 3);
        let warning = format!("{name}: {source} has uncommitted changes, which are not pinned: {files}");
        fetcher.observer.note(Level::Warning, &warning);
    }
}
