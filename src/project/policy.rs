//! The `[policy]` table, as a manifest or a policy file writes it. `trust::Gate` enforces it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use crate::base::duration;
use crate::base::error::{Error, Result};
use crate::git::Address;
use crate::model::{Grant, serde_as_text};

/// What a skill must satisfy to be delivered. Paths are relative to the file that holds the table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct PolicyTable {
    /// An OpenSSH `allowed_signers` file: whose reviews count.
    pub signers: Option<PathBuf>,
    /// How many distinct people must approve. See [`PolicyTable::approvals_needed`].
    pub reviews: Option<usize>,
    /// Keys whose reviews no longer count: a list of public keys, or a KRL.
    pub revoked: Option<PathBuf>,
    /// Folders of statements that count beside the project's own.
    #[serde(default)]
    pub review_folders: Vec<PathBuf>,
    /// Patterns of the URLs that packs may come from. Absent allows any, and empty allows none.
    pub sources: Option<Vec<String>>,
    /// Grants that no delivered skill may have, whatever `allow` says.
    #[serde(default)]
    pub deny: Vec<Grant>,
    /// Skills, plugins and sources that are refused in every version.
    #[serde(default)]
    pub ban: Vec<Ban>,
    /// How old a commit must be before `add` and `update` pin it.
    pub min_age: Option<Age>,
    /// The licences that a skill may have. Absent allows any, and empty allows none.
    #[serde(alias = "licenses")]
    pub licences: Option<Vec<String>>,
}

impl PolicyTable {
    /// `reviews`, which is 1 when only `signers` is given: naming reviewers asks for a review.
    pub fn approvals_needed(&self) -> usize {
        self.reviews.unwrap_or(usize::from(self.signers.is_some()))
    }
}

/// An entry of `ban`: `NAME`, `SOURCE` or `SOURCE#NAME`, alone or in a table with a reason.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "BanEntry")]
pub struct Ban {
    /// A pattern of sources. Absent means any.
    pub source: Option<String>,
    /// A pattern of the names of skills and plugins. Absent means the whole source.
    pub unit: Option<String>,
    /// Why, for whoever is refused.
    pub reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a ban is a string, or a table with `name` and `reason`")]
enum BanEntry {
    Name(String),
    Table { name: String, reason: Option<String> },
}

impl TryFrom<BanEntry> for Ban {
    type Error = Error;

    fn try_from(entry: BanEntry) -> Result<Self> {
        match entry {
            BanEntry::Name(name) => name.parse(),
            BanEntry::Table { name, reason } => Ok(Self { reason, ..name.parse()? }),
        }
    }
}

impl FromStr for Ban {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parts = match written.split_once('#') {
            Some((source, unit)) => [Some(source), Some(unit)],
            None if written.contains(['/', ':']) => [Some(written), None],
            None => [None, Some(written)],
        };
        let [source, unit] = parts.map(|part| part.map(|part| part.trim().to_owned()));
        // Either would ban nothing, and look as if it did.
        let has_version =
            |part: &String| part.rsplit('/').next().is_some_and(|last| last.contains('@') && !last.contains(':'));
        if source.iter().chain(&unit).any(|part| part.is_empty() || has_version(part)) {
            return Err(Error::input(
                "write a ban as NAME, SOURCE or SOURCE#NAME, without a version: it covers every version",
            ));
        }
        if written.contains(',') {
            return Err(Error::input("write each ban as a string of its own: [\"one\", \"two\"]"));
        }
        source.as_deref().map(check_banned_source).transpose()?;
        Ok(Self { source, unit, reason: None })
    }
}

/// Refuses what people take for a source but no pack can have as one, since it too would ban nothing.
fn check_banned_source(source: &str) -> Result<()> {
    if source.starts_with('.') || Path::new(source).has_root() {
        return Ok(());
    }
    let address = || Address::remote(&source.replace(['*', '?'], "x"));
    let why = match source {
        _ if !source.contains(['/', '*', '@', '.']) => "is not a source",
        _ if !source.starts_with('*') && address().is_ok_and(|address| address.names_a_part()) => {
            "is a directory in a repository"
        }
        _ => return Ok(()),
    };
    Err(Error::input(format!(
        "`{}` {why}: ban a skill as NAME or OWNER/REPO#NAME, and a whole source as OWNER/REPO or its URL",
        crate::net::redact(source)
    )))
}

/// A length of time such as `3d` or `2 weeks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(pub Duration);

impl FromStr for Age {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        duration::parse(s).map(Self)
    }
}

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&duration::format(self.0))
    }
}

serde_as_text!(Age);

#[cfg(test)]
mod tests {
    use super::*;

    fn table(text: &str) -> Result<PolicyTable, String> {
        toml::from_str(text).map_err(|error| error.to_string())
    }

    #[test]
    fn naming_signers_asks_for_one_review() {
        assert_eq!(table("").unwrap().approvals_needed(), 0);
        assert_eq!(table("signers = 's'").unwrap().approvals_needed(), 1);
        assert_eq!(table("signers = 's'\nreviews = 0").unwrap().approvals_needed(), 0);
    }

    #[test]
    fn both_spellings_of_licences_are_one_key() {
        assert_eq!(table("licenses = ['MIT']"), table("licences = ['MIT']"));
        assert!(table("licenses = []\nlicences = ['MIT']").unwrap_err().contains("duplicate"));
    }

    #[test]
    fn a_slip_is_an_error_rather_than_a_looser_policy() {
        assert_eq!(table("min-age = '3d'").unwrap().min_age, Some(Age(Duration::from_secs(3 * 86_400))));
        for slip in
            ["ban = ['']", "ban = ['a, b']", "ban = ['a/b#']", "ban = ['a/b@v1']", "ban = [{ name = 'a', why = 'b' }]"]
        {
            assert!(table(slip).is_err(), "{slip}");
        }
        for slip in ["kit#a", "kit:a", "acme/kit/skills/a", "acme/kit/*", "https://github.com/acme/kit/tree/main/a"] {
            assert!(table(&format!("ban = ['{slip}']")).unwrap_err().contains("OWNER/REPO#NAME"), "{slip}");
        }
        for ban in ["*#a", "*/*/a", "./a/b/c#d", "git@host:kit", "gitlab.com/a/b/c", "https://example.com/a/b/c.zip"] {
            assert!(table(&format!("ban = ['{ban}']")).is_ok(), "{ban}");
        }
        for slip in ["min_age = '3d'", "min-age = '3'", "deny = ['hook']", "reviews = -1", "signer = 's'"] {
            assert!(table(slip).is_err(), "{slip}");
        }
    }
}
