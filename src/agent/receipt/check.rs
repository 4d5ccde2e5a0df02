//! Whether the project still gives the bytes that its receipts record.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{DeliveredFile, FOLDER, Fingerprint, Receipt};
use crate::base::error::{Error, ErrorKind, IoContext, Result, optional};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::deliver::{Library, Locator};

/// How a recorded file compares with what would be delivered now, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The same bytes.
    Same,
    /// Policy now refuses it.
    Refused,
    /// Other bytes, or bytes that are no longer pinned.
    Changed,
    /// It is gone, or the store or the lock is damaged.
    Unavailable,
}

impl Status {
    /// The name that JSON uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Refused => "refused",
            Self::Changed => "changed",
            Self::Unavailable => "unavailable",
        }
    }
}

/// A recorded file that would not be delivered as it was.
#[derive(Debug, Clone, Serialize)]
pub struct ReceiptFinding {
    /// The file.
    pub locator: String,
    /// What became of it.
    pub status: Status,
    /// The same, in words.
    pub message: String,
}

/// A receipt, held against the project as it is now.
#[derive(Debug, Serialize)]
pub struct Checked {
    /// Its file's name, without `.json`.
    pub id: String,
    /// Its file.
    pub path: String,
    /// The worst status of its files.
    pub status: Status,
    /// Whether the lock differs in any way, even in packs that the receipt does not name.
    pub lock_changed: bool,
    /// The files that are not the same.
    pub findings: Vec<ReceiptFinding>,
    /// What it says.
    #[serde(flatten)]
    pub receipt: Receipt,
}

/// Checks the `named` receipts (files, ids or starts of ids) or else all, of one task or of any.
///
/// Gives them from the oldest, and why any others could not be read.
pub fn check(library: &Library<'_>, named: &[String], task_id: Option<&str>) -> Result<(Vec<Checked>, Vec<Error>)> {
    let project = library.project;
    let all = files_in(&project.local_path(FOLDER)?)?;
    let paths =
        if named.is_empty() { all } else { named.iter().map(|typed| find(typed, &all)).collect::<Result<_>>()? };
    let lock_digest = project.exists.then(|| project.lock.digest());
    let (mut checked, mut unreadable, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for path in paths {
        match Receipt::read(&path) {
            Ok(receipt) if task_id.is_some_and(|wanted| wanted.trim() != receipt.task.task_id) => {}
            Ok(receipt) => {
                let finding = |resource: &DeliveredFile| {
                    let key = (resource.locator.clone(), resource.pack.clone(), resource.renamed);
                    compare(resource, seen.entry(key).or_insert_with(|| read_again(library, resource)))
                };
                let findings: Vec<_> = receipt.delivery.resources.iter().filter_map(finding).collect();
                checked.push(Checked {
                    id: id_of(&path),
                    path: path.to_string_lossy().into_owned(),
                    status: findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Same),
                    lock_changed: receipt.lock_digest != lock_digest,
                    findings,
                    receipt,
                });
            }
            Err(error) => unreadable.push(error),
        }
    }
    checked.sort_by(|a, b| a.receipt.created_at.cmp(&b.receipt.created_at));
    Ok((checked, unreadable))
}

fn id_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = optional(folder.read_dir()).at("list", folder)?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry.at("list", folder)?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort_unstable();
    Ok(paths)
}

fn find(typed: &str, all: &[PathBuf]) -> Result<PathBuf> {
    if let Some(file) = dunce::canonicalize(typed).ok().filter(|path| path.is_file()) {
        return Ok(file);
    }
    let start = typed.trim().trim_end_matches(".json").to_ascii_lowercase();
    let problem = match all.iter().filter(|path| id_of(path).starts_with(&start)).collect::<Vec<_>>()[..] {
        [path] => return Ok(path.clone()),
        [] => "there is no receipt",
        _ => "several receipts start with",
    };
    Err(Error::input(format!("{problem} `{}`", text::line(typed))).hint(Remedy::ListReceipts))
}

/// What the same request gives now, and whether it is pinned.
fn read_again(library: &Library<'_>, resource: &DeliveredFile) -> Result<(Fingerprint, bool)> {
    let document = match resource.locator.parse()? {
        Locator::Skill(id, path) if resource.renamed => library.open_as_installed(library.find(&id)?)?.read(&path)?,
        // Only its hash is used.
        Locator::Project(path) => library.project_file(&path, true)?,
        locator => library.resource(&locator, resource.pack.as_deref())?,
    };
    Ok((Fingerprint::of(&document.bytes), document.is_pinned()))
}

fn compare(resource: &DeliveredFile, now: &Result<(Fingerprint, bool)>) -> Option<ReceiptFinding> {
    let (status, message) = match now {
        Ok((content, _)) if *content != resource.content => (
            Status::Changed,
            format!("it changed from blake3:{} to blake3:{}", resource.content.blake3, content.blake3),
        ),
        Ok((_, false)) if resource.pinned => (Status::Changed, "it is no longer pinned".to_owned()),
        Ok(_) => return None,
        Err(error) if error.kind() == ErrorKind::Policy => (Status::Refused, error.to_string()),
        Err(error) => (Status::Unavailable, error.to_string()),
    };
    Some(ReceiptFinding { locator: resource.locator.clone(), status, message })
}
