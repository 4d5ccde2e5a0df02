//! An `allowed_signers` file: whose keys count, when, and which of them belong to one person.

use std::collections::HashSet;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ssh_key::Certificate;
use ssh_key::certificate::CertType;
use ssh_key::public::KeyData;

use super::{NAMESPACE, Revoked, Signature, key};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::trust::pattern;

/// The lines of an `allowed_signers` file.
#[derive(Debug)]
pub struct Signers(Vec<SignerLine>);

#[derive(Debug)]
struct SignerLine {
    principals: String,
    key: KeyData,
    options: SignerOptions,
}

#[derive(Debug, Default)]
struct SignerOptions {
    authority: bool,
    for_reviews: Option<bool>,
    valid_after: Option<i64>,
    valid_before: Option<i64>,
}

/// What the file says about whoever made a signature.
#[derive(Debug, Clone)]
pub enum SignerStatus {
    /// Not listed for reviews.
    Unlisted,
    /// Revoked, whether listed or not.
    Revoked,
    /// Listed, but the key or its certificate is not valid now.
    Expired(Person),
    /// Listed, and valid now.
    Trusted(Person),
}

/// Every name and key that the file ties to one signer.
#[derive(Debug, Clone)]
pub struct Person {
    /// The name to show.
    pub name: String,
    names: HashSet<String>,
    keys: HashSet<KeyData>,
}

impl Person {
    /// Whether the two could be one: they share a key, or a name of one matches a name of the other.
    pub fn may_be(&self, other: &Self) -> bool {
        let overlap = |a: &str, b: &str| pattern::matches(a, b) || pattern::matches(b, a);
        !self.keys.is_disjoint(&other.keys) || self.names.iter().any(|a| other.names.iter().any(|b| overlap(a, b)))
    }

    /// Whether this person goes by `name`.
    pub fn is_called(&self, name: &str) -> bool {
        self.names.contains(&name.to_lowercase())
    }
}

/// The lines that are neither blank nor comments, trimmed, with their numbers.
pub(super) fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

impl Signers {
    /// Reads the file. OpenSSH skips a line it cannot read; here that would lift a signer's rejections.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = text::decode(bytes);
        let lines = entries(&text).map(|(number, line)| {
            SignerLine::parse(line).map_err(|why| {
                Error::policy(format!("line {number}: {why}"))
                    .hint("a line is `NAME [OPTIONS] KEY-TYPE BASE64`; see ALLOWED SIGNERS in `man ssh-keygen`")
            })
        });
        lines.collect::<Result<_>>().map(Self)
    }

    /// The status at `now` of the key that `signature` claims. This does not verify it.
    pub fn signer_status(&self, signature: &Signature, revoked: &Revoked, now: i64) -> SignerStatus {
        if revoked.covers(signature) {
            return SignerStatus::Revoked;
        }
        let mut signer_status = SignerStatus::Unlisted;
        for line in self.0.iter().filter(|line| line.options.for_reviews != Some(false)) {
            let (names, is_valid): (Vec<&str>, _) = match signature.certificate() {
                _ if !line.options.authority && line.key == *signature.key() => (line.names().collect(), true),
                Some(certificate) if line.options.authority && line.key == *certificate.signature_key() => {
                    let names =
                        principals(certificate).iter().filter(|name| pattern::matches_list(&line.principals, name));
                    (names.map(String::as_str).collect(), can_approve(certificate, now))
                }
                _ => continue,
            };
            let Some(name) = names.first() else { continue };
            let person = self.person(name, signature);
            if is_valid && line.is_valid_at(now) {
                return SignerStatus::Trusted(person);
            }
            signer_status = SignerStatus::Expired(person);
        }
        signer_status
    }

    /// Follows shared names and keys from line to line, whatever their options.
    fn person(&self, name: &str, signature: &Signature) -> Person {
        let certified = signature.certificate().into_iter().flat_map(principals);
        let mut names: HashSet<_> = certified.map(|name| name.to_lowercase()).collect();
        let mut keys = HashSet::from([signature.key().clone()]);
        let mut others: Vec<_> = self.0.iter().filter(|line| !line.options.authority).collect();
        loop {
            let before = others.len();
            others.retain(|line| {
                let tied = keys.contains(&line.key) || line.names().any(|name| names.contains(&name.to_lowercase()));
                if tied {
                    keys.insert(line.key.clone());
                    names.extend(line.names().map(str::to_lowercase));
                }
                !tied
            });
            if others.len() == before {
                return Person { name: name.to_owned(), names, keys };
            }
        }
    }

    /// The first name of each line whose key could approve at `now`, each once.
    pub fn names(&self, revoked: &Revoked, now: i64) -> Vec<&str> {
        let able = |line: &&SignerLine| {
            line.options.for_reviews != Some(false)
                && key::is_supported(&line.key)
                && line.is_valid_at(now)
                && !revoked.covers_key(&line.key)
        };
        let mut seen = HashSet::new();
        self.0.iter().filter(able).filter_map(|line| line.names().next()).filter(|name| seen.insert(*name)).collect()
    }
}

/// Whom a certified key belongs to. A host's certificate names nobody.
fn principals(certificate: &Certificate) -> &[String] {
    if certificate.cert_type() == CertType::User { certificate.valid_principals() } else { &[] }
}

/// Critical options limit a key in ways that a review cannot honour, so such a key never approves.
fn can_approve(certificate: &Certificate, now: i64) -> bool {
    let valid = certificate.valid_after()..certificate.valid_before();
    certificate.critical_options().is_empty() && u64::try_from(now).is_ok_and(|now| valid.contains(&now))
}

impl SignerLine {
    fn parse(line: &str) -> Result<Self, String> {
        let (principals, rest) = split_unquoted(line, &[' ', '\t']);
        let (options, key) = match key::from_line(rest) {
            Some(key) => (SignerOptions::default(), key),
            None => {
                let (options, rest) = split_unquoted(rest, &[' ', '\t']);
                let key = key::from_line(rest).ok_or("expected a name followed by a complete public key")?;
                (SignerOptions::parse(options)?, key)
            }
        };
        Ok(Self { principals: principals.replace('"', ""), key, options })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.principals.split(',').filter(|name| !name.is_empty() && !name.starts_with('!'))
    }

    fn is_valid_at(&self, now: i64) -> bool {
        (self.options.valid_after.unwrap_or(i64::MIN)..=self.options.valid_before.unwrap_or(i64::MAX)).contains(&now)
    }
}

impl SignerOptions {
    fn parse(mut text: &str) -> Result<Self, String> {
        let mut options = Self::default();
        while !text.is_empty() {
            let option;
            (option, text) = split_unquoted(text, &[',']);
            let problem = |why: &str| format!("the option `{}` {why}", text::line(option));
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let quoted = || {
                value
                    .strip_prefix('"')
                    .and_then(|rest| rest.strip_suffix('"'))
                    .ok_or_else(|| problem("needs a value in double quotes"))
            };
            let time = || parse_time(quoted()?).ok_or_else(|| problem("needs a time written YYYYMMDD[HHMM[SS]][Z]"));
            let repeated = match name.to_ascii_lowercase().as_str() {
                "cert-authority" if name == option => std::mem::replace(&mut options.authority, true),
                "namespaces" => options.for_reviews.replace(pattern::matches_list(quoted()?, NAMESPACE)).is_some(),
                "valid-after" => options.valid_after.replace(time()?).is_some(),
                "valid-before" => options.valid_before.replace(time()?).is_some(),
                _ => return Err(problem("is unknown")),
            };
            if repeated {
                return Err(problem("is given twice"));
            }
        }
        Ok(options)
    }
}

/// Splits at the first of `separators` that is outside double quotes.
fn split_unquoted<'a>(text: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let mut quoted = false;
    let split = text.split_once(|c| {
        quoted ^= c == '"';
        !quoted && separators.contains(&c)
    });
    split.map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

/// Seconds since 1970. Without a final `Z` the time is local, as it is to OpenSSH.
fn parse_time(text: &str) -> Option<i64> {
    let upper = text.to_ascii_uppercase();
    let utc = upper.strip_suffix('Z').or_else(|| upper.strip_suffix("UTC"));
    let digits = Some(utc.unwrap_or(&upper)).filter(|digits| matches!(digits.len(), 8 | 12 | 14))?;
    let time = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok()?;
    let zone = if utc.is_some() { TimeZone::UTC } else { TimeZone::system() };
    Some(zone.to_timestamp(time).ok()?.as_second())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";

    #[test]
    fn options_are_read_in_any_case_and_times_are_inclusive() {
        let options = r#"Namespaces="git,skillhold-*",VALID-AFTER="20240101Z",valid-before="202401010001z""#;
        let line = SignerLine::parse(&format!("\"a b,c\"\t{options}  {KEY} a \"comment")).unwrap();
        assert_eq!(line.names().collect::<Vec<_>>(), ["a b", "c"]);
        assert_eq!(line.options.for_reviews, Some(true));
        assert_eq!([-1, 0, 60, 61].map(|after| line.is_valid_at(1_704_067_200 + after)), [false, true, true, false]);
    }

    #[test]
    fn a_line_that_openssh_would_skip_is_an_error_with_its_number() {
        for (line, why) in [
            (KEY.to_owned(), "a name followed by"),
            (format!("a {}", &KEY[..KEY.len() - 4]), "complete public key"),
            (format!("a no-touch {KEY}"), "is unknown"),
            (format!("a namespaces=git {KEY}"), "double quotes"),
            (format!("a valid-after=\"20241301\" {KEY}"), "needs a time"),
            (format!("a namespaces=\"a\",namespaces=\"b\" {KEY}"), "twice"),
        ] {
            let error = Signers::parse(format!("\u{feff}# all\r\n\r\n{line}").as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with("line 3: ") && error.contains(why), "{error}");
        }
    }
}
