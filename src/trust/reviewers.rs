//! What the people that one policy names have said about some bytes.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::files::StatementFile;
use super::ssh::{Person, Revoked, SignerStatus, Signers};
use super::state::SignedReview;
use super::statement::{Decision, Statement, Subject};
use crate::base::error::{Error, Result};
use crate::base::text;

/// A list of signers, and the statements to check against it.
#[derive(Debug)]
pub(super) struct Reviewers {
    signers: Signers,
    revoked: Revoked,
    statements: Vec<CheckedStatement>,
    now: i64,
}

#[derive(Debug)]
struct CheckedStatement {
    on_disk: Arc<StatementFile>,
    signer_status: OnceLock<Box<SignerStatus>>,
}

/// A verified statement by a listed signer.
pub(super) struct TrustedStatement<'a> {
    pub person: &'a Person,
    pub statement: &'a Statement,
    pub file: &'a StatementFile,
}

impl TrustedStatement<'_> {
    pub fn review(&self) -> SignedReview {
        let Statement { commit, note, .. } = self.statement;
        SignedReview { by: self.person.name.clone(), commit: *commit, note: note.clone(), file: self.file.path.clone() }
    }
}

impl Reviewers {
    pub fn load(
        signers: &Path,
        revoked: Option<&Path>,
        read: impl Fn(&Path) -> Result<Vec<u8>>,
        statements: Vec<Arc<StatementFile>>,
        now: i64,
    ) -> Result<Self> {
        let parse_revoked = |path| Revoked::parse(&read(path)?).map_err(|error| error.about(text::path(path)));
        Ok(Self {
            signers: Signers::parse(&read(signers)?).map_err(|error| error.about(text::path(signers)))?,
            revoked: revoked.map(parse_revoked).transpose()?.unwrap_or_default(),
            statements: statements
                .into_iter()
                .map(|on_disk| CheckedStatement { on_disk, signer_status: OnceLock::new() })
                .collect(),
            now,
        })
    }

    fn signer_status<'a>(&self, entry: &'a CheckedStatement) -> Result<&'a SignerStatus> {
        let signature = entry.on_disk.signature()?;
        Ok(entry.signer_status.get_or_init(|| Box::new(self.signers.signer_status(signature, &self.revoked, self.now))))
    }

    fn about(&self, subject: Subject) -> impl Iterator<Item = &CheckedStatement> {
        let hex = subject.digest().hex();
        self.statements.iter().filter(move |entry| entry.on_disk.may_name(&hex))
    }

    /// The rejections of `subject`. An error means that a statement which may be one cannot be checked.
    ///
    /// A rejection outlasts its key's validity, so that waiting never unblocks a skill.
    pub fn rejections(&self, subject: Subject) -> Result<Vec<TrustedStatement<'_>>> {
        let mut found = Vec::new();
        for entry in self.about(subject).filter(|entry| entry.on_disk.may_reject) {
            // Verified even for a stranger: damage to the signature can make a stranger of anyone.
            match (entry.on_disk.statement(), self.signer_status(entry)) {
                (Ok(_), Ok(SignerStatus::Unlisted | SignerStatus::Revoked)) => {}
                (Err(error), _) | (_, Err(error)) => return Err(unreadable_rejection(error)),
                (Ok(statement), Ok(SignerStatus::Trusted(person) | SignerStatus::Expired(person))) => {
                    if entry.on_disk.says(Decision::Reject, subject) {
                        found.push(TrustedStatement { person, statement, file: &entry.on_disk });
                    }
                }
            }
        }
        Ok(found)
    }

    /// Approvals of `subject`, one for each person. No signature is verified once there are `enough`.
    pub fn approvals(&self, subject: Subject, enough: usize) -> Vec<TrustedStatement<'_>> {
        let mut found: Vec<TrustedStatement<'_>> = Vec::new();
        for entry in self.about(subject) {
            if found.len() >= enough {
                break;
            }
            if let Ok(SignerStatus::Trusted(person)) = self.signer_status(entry)
                && !found.iter().any(|earlier| earlier.person.may_be(person))
                && let Ok(statement) = entry.on_disk.statement()
                && entry.on_disk.says(Decision::Approve, subject)
            {
                found.push(TrustedStatement { person, statement, file: &entry.on_disk });
            }
        }
        found
    }

    /// Every approval that counts, of anything.
    pub fn all_approvals(&self) -> impl Iterator<Item = &Statement> {
        let trusted =
            self.statements.iter().filter(|entry| matches!(self.signer_status(entry), Ok(SignerStatus::Trusted(_))));
        trusted.filter_map(|entry| entry.on_disk.statement().ok()).filter(|own| own.verdict == Decision::Approve)
    }

    /// Who could still add an approval to `given`.
    pub fn others(&self, given: &[TrustedStatement<'_>]) -> Vec<&str> {
        let mut names = self.signers.names(&self.revoked, self.now);
        names.retain(|name| !given.iter().any(|approval| approval.person.is_called(name)));
        names
    }

    /// Why statements that may be about `subject`, or about anything, do not count.
    pub fn ignored(&self, subject: Option<Subject>) -> impl Iterator<Item = String> {
        let hex = subject.map(|subject| subject.digest().hex());
        let about_it = move |entry: &&CheckedStatement| hex.as_ref().is_none_or(|hex| entry.on_disk.may_name(hex));
        self.statements.iter().filter(about_it).filter_map(|entry| {
            let why = self.why_not_counted(&entry.on_disk).unwrap_or_else(|error| Some(error.to_string()));
            why.map(|why| format!("not counted: {why}"))
        })
    }

    /// Why an undamaged statement does not count, if it does not.
    pub fn why_not_counted(&self, on_disk: &StatementFile) -> Result<Option<String>> {
        let (verdict, signature) = (on_disk.statement()?.verdict, on_disk.signature()?);
        let why = match self.signers.signer_status(signature, &self.revoked, self.now) {
            SignerStatus::Unlisted => "is not in the signers file",
            SignerStatus::Revoked => "is revoked",
            SignerStatus::Expired(_) if verdict == Decision::Approve => {
                "has expired, is not valid yet, or is restricted"
            }
            SignerStatus::Expired(_) | SignerStatus::Trusted(_) => return Ok(None),
        };
        Ok(Some(format!("{}: its key {} {why}", text::path(&on_disk.path), signature.fingerprint())))
    }
}

fn unreadable_rejection(error: Error) -> Error {
    error
        .about("cannot check a review that may be a rejection")
        .hint("restore it from version control, have it signed again, or delete it and its .sig")
}
