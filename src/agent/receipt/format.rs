//! What a receipt holds, and how it is written and read.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::FOLDER;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{limits, sys, text, type_errors};
use crate::deliver::{Document, FilePart, SkillSource};
use crate::model::{Digest, GitId, sha256_hex};
use crate::project::Project;

const VERSION: u64 = 1;
const KIND: &str = "skillhold.context.delivery";
const NOTICE: &str = "This receipt proves delivery only. It does not show that a model read or followed these \
                      bytes, or that anything earlier left its context.";

/// The kind of model context that the caller says it is filling.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ContextOrigin {
    /// The conversation that was already under way
    SameSession,
    /// A new conversation in the same host
    NewHostSession,
    /// A worker with a context of its own
    IsolatedWorker,
    /// The caller did not say
    #[default]
    Unspecified,
}

/// The work that a delivery is for, in the caller's words.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    /// The task.
    pub task_id: String,
    /// The stage of the task.
    pub stage: String,
    /// The context that is being filled.
    pub context_origin: ContextOrigin,
}

/// The length and hashes of some bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Their length.
    pub bytes: u64,
    /// Their BLAKE3, in hexadecimal.
    pub blake3: String,
    /// Their SHA-256, in hexadecimal.
    pub sha256: String,
}

impl Fingerprint {
    /// The fingerprint of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        let (blake3, sha256) = (Digest::of_file(bytes).hex().to_string(), sha256_hex(bytes));
        Self { bytes: bytes.len() as u64, blake3, sha256 }
    }
}

/// The piece of a file that was delivered instead of all of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Piece {
    /// What was asked for.
    pub selection: String,
    /// The bytes that were delivered.
    #[serde(flatten)]
    pub content: Fingerprint,
}

/// One file in a receipt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeliveredFile {
    /// The skill, for a `SKILL.md`, and otherwise the locator.
    pub id: String,
    /// How to ask for it again.
    pub locator: String,
    /// The file, within its skill, repository or project.
    pub path: String,
    /// Where it came from.
    pub source: SkillSource,
    /// Whether the lock vouched for it.
    pub pinned: bool,
    /// Its pack.
    pub pack: Option<String>,
    /// Its commit.
    pub commit: Option<GitId>,
    /// The digest of the project's patch to its skill, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Digest>,
    /// Whether it was the `SKILL.md` of a renamed copy.
    pub renamed: bool,
    /// The whole file.
    #[serde(flatten)]
    pub content: Fingerprint,
    /// The piece that was delivered, if not the whole.
    pub part: Option<Piece>,
}

impl From<&Document> for DeliveredFile {
    fn from(document: &Document) -> Self {
        Self {
            id: document.locator.id(),
            locator: document.locator.to_string(),
            path: document.locator.path().to_string(),
            source: document.source,
            pinned: document.is_pinned(),
            pack: document.pack.clone(),
            commit: document.commit,
            patch: document.patch,
            renamed: document.renamed,
            content: Fingerprint::of(&document.bytes),
            part: None,
        }
    }
}

/// What one command or request handed over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delivery {
    /// The command.
    pub command: String,
    /// The files.
    pub resources: Vec<DeliveredFile>,
    /// The text that was made from the files and handed over in their place.
    pub block: Option<Fingerprint>,
    /// The length of the block, or else of the files and pieces together.
    pub delivered_bytes: u64,
}

impl Delivery {
    /// The `part` of each document, whose bytes are `contents`.
    pub fn of_parts(command: &str, documents: &[Document], part: &FilePart, contents: &[impl AsRef<[u8]>]) -> Self {
        let resource = |(document, content): (&Document, &[u8])| DeliveredFile {
            part: part.selection().map(|selection| Piece { selection, content: Fingerprint::of(content) }),
            ..document.into()
        };
        let contents = contents.iter().map(AsRef::as_ref);
        Self {
            command: command.to_owned(),
            resources: documents.iter().zip(contents.clone()).map(resource).collect(),
            block: None,
            delivered_bytes: contents.map(|content| content.len() as u64).sum(),
        }
    }

    /// Whole documents.
    pub fn of_files(command: &str, documents: &[Document]) -> Self {
        let contents: Vec<_> = documents.iter().map(|document| &document.bytes).collect();
        Self::of_parts(command, documents, &FilePart::Whole, &contents)
    }

    /// One `block` of text that was made from `documents`.
    pub fn of_block<'a>(command: &str, documents: impl IntoIterator<Item = &'a Document>, block: &str) -> Self {
        Self {
            command: command.to_owned(),
            resources: documents.into_iter().map(DeliveredFile::from).collect(),
            block: Some(Fingerprint::of(block.as_bytes())),
            delivered_bytes: block.len() as u64,
        }
    }
}

/// The record of one delivery.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    schema_version: u64,
    kind: String,
    /// What it was for.
    #[serde(flatten)]
    pub task: Task,
    /// When, in UTC, to the microsecond.
    pub created_at: String,
    /// The digest of the lock at that time, if there was a project.
    pub lock_digest: Option<Digest>,
    /// What was handed over.
    #[serde(flatten)]
    pub delivery: Delivery,
    proves_model_compliance: bool,
    proves_context_erasure: bool,
    notice: String,
}

impl Receipt {
    /// The receipt for a delivery that is about to be made.
    pub fn new(project: &Project, task: Task, delivery: Delivery) -> Self {
        Self {
            schema_version: VERSION,
            kind: KIND.to_owned(),
            task,
            created_at: format!("{:.6}", jiff::Timestamp::now()),
            lock_digest: project.exists.then(|| project.lock.digest()),
            delivery,
            proves_model_compliance: false,
            proves_context_erasure: false,
            notice: NOTICE.to_owned(),
        }
    }

    /// Writes it whole and durably under a new name. If this fails, nothing may be delivered.
    pub fn write(&self, project: &Project) -> Result<PathBuf> {
        let write = || {
            let folder = project.create_local_dir(FOLDER)?;
            let id = uuid::Builder::from_random_bytes(sys::random().at("write to", &folder)?).into_uuid();
            let path = folder.join(format!("{}.json", id.simple()));
            let json = serde_json::to_string_pretty(self).at("write", &path)? + "\n";
            sys::NewFile::with(&path, sys::Mode::Private, json.as_bytes())
                .and_then(|new| new.add(sys::Flush::Now))
                .at("write", &path)?;
            Ok(path)
        };
        write().map_err(|error: Error| error.about("stopped, because the receipt could not be saved"))
    }

    /// Reads the receipt at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = sys::read_regular(path, limits::LISTING_BYTES.max).at("read", path)?;
        let damaged = |why: &dyn std::fmt::Display| {
            Error::mismatch(format!("{} is not a valid receipt: {why}", text::path(path)))
                .hint("restore it, or remove it")
        };
        let value: serde_json::Value =
            serde_json::from_str(&text::decode(&bytes)).map_err(|error| damaged(&type_errors::of_json(&error)))?;
        match value.get("schema_version").and_then(serde_json::Value::as_u64) {
            _ if value.get("kind").is_none_or(|kind| kind != KIND) => Err(damaged(&format!("its kind is not {KIND}"))),
            Some(version) if version != VERSION => {
                Err(Error::other_format(text::path(path), version, VERSION).hint("upgrade skillhold"))
            }
            _ => serde_json::from_value(value).map_err(|error| damaged(&type_errors::of_json(&error))),
        }
    }
}
