//! Statements on disk: writing one, and finding those about a skill without verifying the rest.
//!
//! A missed approval can only cause a refusal, so a quick scan of the text is enough to find approvals.
//! A missed rejection would deliver rejected bytes, so one is skipped only while its text still has the
//! checksum in its file name. No statement counts until its signature is verified.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::ssh::{self, Signature};
use super::statement::{self, Decision, Statement, Subject};
use crate::base::error::{Error, ErrorKind, IoContext, Result};
use crate::base::{sys, text};
use crate::model::{Digest, PackName, RelPath};
use crate::project::Baseline;

/// The largest size of a statement, a signature, a policy file or a list of keys.
const FILE_BYTES: u64 = 16 << 20;

/// The first hexadecimal digits of a digest: enough to rule out nearly every statement.
type DigestPrefix = u64;

fn prefix_of(hex: &[u8]) -> Option<DigestPrefix> {
    hex.first_chunk().copied().map(u64::from_ne_bytes)
}

/// Signs `statement` with the key file `key`, and writes it to `folder`.
pub(super) fn write(
    folder: &Path,
    pack: &PackName,
    statement: &Statement,
    key: &Path,
    interactive: bool,
) -> Result<StatementFile> {
    let text = statement.encode();
    if text.len() as u64 > FILE_BYTES {
        return Err(Error::input("the review exceeds the limit of 16 MiB").hint("review fewer skills at a time"));
    }
    let (signature, fingerprint) = ssh::sign(text.as_bytes(), key, interactive)?;
    let pack: String =
        pack.as_str().chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let signer = Digest::of_file(fingerprint.as_bytes()).hex();
    let (pack, commit, verdict) = (pack.trim_start_matches('-'), statement.commit.short(), statement.verdict.noun());
    let path = folder.join(format!("{pack}_{commit}_{:.8}_{}.{verdict}", &*signer, checksum(&text)));
    fs::create_dir_all(folder).at("create", folder)?;
    // The text goes first: should this be cut short, a rejection without a signature stops only what it names.
    sys::replace_file(&path, text.as_bytes())?;
    sys::replace_file(&signature_path(&path), &signature)?;
    Ok(StatementFile::new(path, statement.verdict == Decision::Reject, None))
}

fn checksum(text: &str) -> String {
    format!("{:.16}", &*Digest::of_file(text.as_bytes()).hex())
}

fn signature_path(statement: &Path) -> PathBuf {
    statement.with_added_extension("sig")
}

/// Reads a statement, policy or list of keys. A link is followed, but only to a regular file.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_into(path, &mut bytes).map(|()| bytes)
}

fn read_into(path: &Path, bytes: &mut Vec<u8>) -> Result<()> {
    let mut fill = || {
        let (mut file, metadata) = sys::open_regular(path).or_else(|_| sys::open_regular(&fs::canonicalize(path)?))?;
        if metadata.len() > FILE_BYTES {
            return Err(io::Error::other("it exceeds the limit of 16 MiB"));
        }
        bytes.resize(usize::try_from(metadata.len()).map_err(io::Error::other)?, 0);
        file.read_exact(bytes)
    };
    fill().at("read", path).map_err(|error| error.as_kind(ErrorKind::Policy))
}

/// Every statement in `folder` and below it, in the order of their paths.
pub(super) fn scan(folder: &Path) -> Result<Vec<Arc<StatementFile>>> {
    let mut buffer = Vec::new();
    let paths = statement_paths(folder).map_err(|error| error.as_kind(ErrorKind::Policy))?;
    let skim = |path: PathBuf| {
        // An unreadable statement is read again, and reported, when it might matter.
        let bytes = read_into(&path, &mut buffer).map_or(&[][..], |()| &buffer[..]);
        Arc::new(skimmed(path, &text::decode(bytes)))
    };
    Ok(paths.into_iter().map(skim).collect())
}

/// Every statement that `baseline` has in `folder` and below it.
pub(super) fn scan_baseline(baseline: &Arc<Baseline>, folder: &RelPath) -> Result<Vec<Arc<StatementFile>>> {
    let all: BTreeSet<_> =
        baseline.files_in(folder).filter(|path| !path.name().starts_with('.')).map(RelPath::as_str).collect();
    let statements = all.iter().filter_map(|path| match path.rsplit_once('.') {
        Some((stem, end)) if end.eq_ignore_ascii_case("sig") => Some(stem),
        Some((_, end)) => ["approval", "rejection"].iter().any(|own| own.eq_ignore_ascii_case(end)).then_some(*path),
        None => None,
    });
    let skim = |path: &str| {
        let bytes = if all.contains(path) { baseline.read(path)? } else { Vec::new() };
        let found = skimmed(format!("{}:{path}", baseline.name).into(), &text::decode(&bytes));
        Ok(Arc::new(StatementFile { home: Some((Arc::clone(baseline), path.to_owned())), ..found }))
    };
    statements.collect::<BTreeSet<_>>().into_iter().map(skim).collect()
}

/// Reads a file of `baseline` that a policy rests on.
pub(super) fn read_in(baseline: &Baseline, path: &str) -> Result<Vec<u8>> {
    baseline
        .read(path)
        .map_err(|error| if error.kind() == ErrorKind::Input { error.as_kind(ErrorKind::Policy) } else { error })
}

fn skimmed(path: PathBuf, text: &str) -> StatementFile {
    let opening = statement::opening_verdict(text);
    let may_reject = opening == Some(Decision::Reject) || path.extension() != Some(Decision::Approve.noun().as_ref());
    let named_for = |text: &str| path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with(&checksum(text)));
    let is_intact = || opening.is_some() && (named_for(text) || named_for(&statement::signed_form(text.as_bytes())));
    let prefixes = (!may_reject || is_intact()).then(|| prefixes(text));
    StatementFile::new(path, may_reject, prefixes)
}

fn prefixes(text: &str) -> Vec<DigestPrefix> {
    let prefix = |line_end: usize| {
        let line = text.as_bytes().get(line_end + 1..)?;
        prefix_of(line.strip_prefix(b"skill blake3:").or_else(|| line.strip_prefix(b"shared blake3:"))?)
    };
    let mut found = Vec::with_capacity(text.len() / 80);
    found.extend(memchr::memchr_iter(b'\n', text.as_bytes()).filter_map(prefix));
    found.sort_unstable();
    found
}

/// A statement is a file named as one, or whatever a `.sig` file is the signature of.
fn statement_paths(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = BTreeSet::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).at("read the reviews in", &folder)? {
            let entry = entry.at("read the reviews in", &folder)?;
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            let mut path = entry.path();
            let kind = entry.file_type().at("read", &path)?;
            match path.extension().and_then(OsStr::to_str).map(str::to_ascii_lowercase).as_deref() {
                _ if kind.is_dir() => folders.push(path),
                Some("approval" | "rejection") => drop(found.insert(path.into_os_string())),
                Some("sig") => {
                    path.set_extension("");
                    found.insert(path.into_os_string());
                }
                _ if kind.is_symlink() && !path.is_file() => {
                    return Err(Error::policy(format!("{} is a link that could hide rejections", text::path(&path)))
                        .hint("remove the link, and list the directory under `review-folders` in the policy"));
                }
                _ => {}
            }
        }
    }
    Ok(found.into_iter().map(PathBuf::from).collect())
}

/// A statement on disk. It is parsed and verified at most once, and only on demand.
#[derive(Debug)]
pub(super) struct StatementFile {
    pub path: PathBuf,
    /// The baseline that holds it and its path there, unless it is on disk.
    home: Option<(Arc<Baseline>, String)>,
    /// False only when both its name and its text say that it is not a rejection.
    pub may_reject: bool,
    /// In order, since one statement may be asked about each of its thousands of skills. `None` if they are not known.
    prefixes: Option<Vec<DigestPrefix>>,
    signature: OnceLock<Result<Box<Signature>>>,
    statement: OnceLock<Result<Box<VerifiedStatement>>>,
}

#[derive(Debug)]
struct VerifiedStatement {
    statement: Statement,
    /// In order.
    subjects: Vec<Subject>,
}

impl StatementFile {
    fn new(path: PathBuf, may_reject: bool, prefixes: Option<Vec<DigestPrefix>>) -> Self {
        Self { path, home: None, may_reject, prefixes, signature: OnceLock::new(), statement: OnceLock::new() }
    }

    fn read(&self, on_disk: &Path, suffix: &str) -> Result<Vec<u8>> {
        self.home
            .as_ref()
            .map_or_else(|| read(on_disk), |(baseline, path)| read_in(baseline, &format!("{path}{suffix}")))
    }

    /// Its text and its signature, as they are stored.
    pub fn bytes(&self) -> Result<[Vec<u8>; 2]> {
        Ok([self.read(&self.path, "")?, self.read(&signature_path(&self.path), ".sig")?])
    }

    /// Whether it could be about the tree whose digest is `hex`.
    pub fn may_name(&self, hex: &str) -> bool {
        let known = self.prefixes.as_ref().zip(prefix_of(hex.as_bytes()));
        known.is_none_or(|(prefixes, own)| prefixes.binary_search(&own).is_ok())
    }

    /// Its signature, not yet verified.
    pub fn signature(&self) -> Result<&Signature> {
        let load = || {
            let path = signature_path(&self.path);
            let signature = Signature::parse(&self.read(&path, ".sig")?).map(Box::new);
            signature.ok_or_else(|| Error::policy(format!("{} is not an SSH signature", text::path(&path))))
        };
        self.signature.get_or_init(load).as_deref().map_err(Error::clone)
    }

    /// What it says, parsed from the same bytes that its signature was checked against.
    pub fn statement(&self) -> Result<&Statement> {
        self.verified().map(|own| &own.statement)
    }

    /// Whether it is sound, and gives `verdict` on `subject`.
    pub fn says(&self, verdict: Decision, subject: Subject) -> bool {
        self.verified()
            .is_ok_and(|own| own.statement.verdict == verdict && own.subjects.binary_search(&subject).is_ok())
    }

    fn verified(&self) -> Result<&VerifiedStatement> {
        let load = || {
            let about = |error: Error| error.about(text::path(&self.path));
            let text = statement::signed_form(&self.read(&self.path, "")?);
            let statement = Statement::parse(&text).map_err(about)?;
            self.signature()?.verify(text.as_bytes()).map_err(|why| about(Error::policy(why.to_string())))?;
            let mut subjects = Vec::from_iter(statement.subjects());
            subjects.sort_unstable();
            Ok(Box::new(VerifiedStatement { statement, subjects }))
        };
        self.statement.get_or_init(load).as_deref().map_err(Error::clone)
    }
}
