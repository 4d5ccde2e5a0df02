//! What the people that one policy names have said about some bytes.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::folder::{self, Fault, Filed};
use super::ssh::{Person, Revoked, Signers, Standing};
use super::state::Review;
use super::statement::{Statement, Subject, Verdict};
use crate::base::error::{Error, Result};
use crate::base::text;

/// A list of signers, and the statements to hold against it.
#[derive(Debug)]
pub(super) struct Reviewers {
    signers: Signers,
    revoked: Revoked,
    statements: Vec<Held>,
    now: i64,
}

#[derive(Debug)]
struct Held {
    filed: Arc<Filed>,
    standing: OnceLock<Box<Standing>>,
}

/// A verified statement by a listed signer.
pub(super) struct Counted<'a> {
    pub person: &'a Person,
    pub statement: &'a Statement,
    file: &'a Path,
}

impl Counted<'_> {
    pub fn review(&self) -> Review {
        let Statement { commit, note, .. } = self.statement;
        Review { by: self.person.name.clone(), commit: *commit, note: note.clone(), file: self.file.to_owned() }
    }
}

impl Reviewers {
    pub fn load(signers: &Path, revoked: Option<&Path>, statements: Vec<Arc<Filed>>, now: i64) -> Result<Self> {
        fn parse<T>(path: &Path, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
            parse(&folder::read(path)?).map_err(|error| error.about(text::path(path)))
        }
        Ok(Self {
            signers: parse(signers, Signers::parse)?,
            revoked: revoked.map(|path| parse(path, Revoked::parse)).transpose()?.unwrap_or_default(),
            statements: statements.into_iter().map(|filed| Held { filed, standing: OnceLock::new() }).collect(),
            now,
        })
    }

    fn standing<'a>(&self, held: &'a Held) -> Result<&'a Standing, Fault> {
        let signature = held.filed.signature()?;
        Ok(held.standing.get_or_init(|| Box::new(self.signers.standing(signature, &self.revoked, self.now))))
    }

    fn naming(&self, subject: Subject) -> impl Iterator<Item = &Held> {
        let hex = subject.digest().hex();
        self.statements.iter().filter(move |held| held.filed.may_name(&hex))
    }

    /// The rejections of `subject`. An error means that a statement which may be one cannot be checked.
    ///
    /// A rejection outlasts its key's validity, so that waiting never unblocks a skill.
    pub fn rejections(&self, subject: Subject) -> Result<Vec<Counted<'_>>> {
        let mut found = Vec::new();
        for held in self.naming(subject).filter(|held| held.filed.may_reject) {
            // Verified even for a stranger: damage to the signature can make a stranger of anyone.
            match (held.filed.statement(), self.standing(held)) {
                (Ok(_) | Err(Fault::Uncheckable(_)), Ok(Standing::Stranger | Standing::Revoked)) => {}
                (Err(fault), _) | (_, Err(fault)) => return Err(doubt(fault)),
                (Ok(statement), Ok(Standing::Trusted(person) | Standing::Lapsed(person))) => {
                    if statement.says(Verdict::Reject, subject) {
                        found.push(Counted { person, statement, file: &held.filed.path });
                    }
                }
            }
        }
        Ok(found)
    }

    /// Approvals of `subject`, one for each person. No signature is verified once there are `enough`.
    pub fn approvals(&self, subject: Subject, enough: usize) -> Vec<Counted<'_>> {
        let mut found: Vec<Counted<'_>> = Vec::new();
        for held in self.naming(subject) {
            if found.len() >= enough {
                break;
            }
            if let Ok(Standing::Trusted(person)) = self.standing(held)
                && !found.iter().any(|earlier| earlier.person.may_be(person))
                && let Ok(statement) = held.filed.statement()
                && statement.says(Verdict::Approve, subject)
            {
                found.push(Counted { person, statement, file: &held.filed.path });
            }
        }
        found
    }

    /// Every approval that counts, of anything.
    pub fn all_approvals(&self) -> impl Iterator<Item = &Statement> {
        let trusted = self.statements.iter().filter(|held| matches!(self.standing(held), Ok(Standing::Trusted(_))));
        trusted.filter_map(|held| held.filed.statement().ok()).filter(|own| own.verdict == Verdict::Approve)
    }

    /// Who could still add an approval to `given`.
    pub fn others(&self, given: &[Counted<'_>]) -> Vec<&str> {
        let mut names = self.signers.names(&self.revoked, self.now);
        names.retain(|name| !given.iter().any(|approval| approval.person.is_called(name)));
        names
    }

    /// Why statements that may be about `subject`, or about anything, do not count.
    pub fn ignored(&self, subject: Option<Subject>) -> impl Iterator<Item = String> {
        let hex = subject.map(|subject| subject.digest().hex());
        let about_it = move |held: &&Held| hex.as_ref().is_none_or(|hex| held.filed.may_name(hex));
        self.statements.iter().filter(about_it).filter_map(|held| {
            let why = self.objection(&held.filed).unwrap_or_else(|fault| Some(fault.into_error().to_string()));
            why.map(|why| format!("not counted: {why}"))
        })
    }

    /// Why a whole statement does not count, if it does not.
    pub fn objection(&self, filed: &Filed) -> Result<Option<String>, Fault> {
        let (verdict, signature) = (filed.statement()?.verdict, filed.signature()?);
        let why = match self.signers.standing(signature, &self.revoked, self.now) {
            Standing::Stranger => "is not among the signers",
            Standing::Revoked => "is revoked",
            Standing::Lapsed(_) if verdict == Verdict::Approve => "has expired, is not valid yet, or is restricted",
            Standing::Lapsed(_) | Standing::Trusted(_) => return Ok(None),
        };
        Ok(Some(format!("{}: its key {} {why}", text::path(&filed.path), signature.key().fingerprint())))
    }
}

fn doubt(fault: Fault) -> Error {
    fault
        .into_error()
        .about("a statement that may be a rejection cannot be checked")
        .hint("restore it from version control, have it signed again, or delete it and its .sig")
}
