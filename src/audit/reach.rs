//! The hosts and credential variables that a file names.

use std::net::Ipv4Addr;

use super::Rule;
use super::finding::{Matches, RuleMatch};
use super::patterns::CONTACTING;
use super::placement::MatchContext;
use crate::base::error::Result;
use crate::model::Digest;

/// Services that take or serve data for anyone, with no name behind it.
const ANONYMOUS: [&str; 22] = [
    "webhook.site",
    "requestbin.com",
    "requestcatcher.com",
    "pipedream.net",
    "burpcollaborator.net",
    "oastify.com",
    "interact.sh",
    "oast.fun",
    "ngrok.io",
    "ngrok.app",
    "ngrok-free.app",
    "trycloudflare.com",
    "loca.lt",
    "serveo.net",
    "pastebin.com",
    "paste.ee",
    "rentry.co",
    "transfer.sh",
    "0x0.st",
    "bit.ly",
    "tinyurl.com",
    "onion",
];
/// Names that are reserved for examples or for this machine, or that only identify an XML vocabulary.
const NEVER_CONTACTED: [&str; 11] = [
    "example.com",
    "example.org",
    "example.net",
    "example",
    "test",
    "invalid",
    "localhost",
    "w3.org",
    "json-schema.org",
    "schemas.openxmlformats.org",
    "schemas.microsoft.com",
];
/// What stands before the name of a variable that is read or set.
const ENVIRONMENT: [&str; 8] = ["$", "${", "$env:", "export ", "env.", "environ[", "environ.get(", "env("];

/// Finds the host of the URL whose `://` is at `at`. In prose, a plain link is skipped.
pub(super) fn find_host(matches: &mut Matches<'_>, at: usize, in_code: bool, is_prose: bool) -> Result<()> {
    let ends = |c: char| !(c.is_alphanumeric() || ".-_:@%".contains(c));
    let authority = matches.after(at + 3, 300).split(ends).next().unwrap_or_default();
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    let host = host.trim_end_matches('.').to_lowercase();
    let before = matches.before(at, 120);
    let lead = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let is_network = ["http", "https", "ws", "wss", "ftp", "ssh", "git"]
        .iter()
        .any(|s| s.eq_ignore_ascii_case(&before[lead.len()..]));
    let under = |domain: &&str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    if !is_network || !host.contains('.') || NEVER_CONTACTED.iter().any(under) {
        return Ok(());
    }
    if let Ok(address) = host.parse::<Ipv4Addr>() {
        if !(address.is_loopback() || address.is_private() || address.is_unspecified() || address.is_documentation()) {
            add_unusual_host(matches, at, &host, is_prose)?;
        }
    } else if ANONYMOUS.iter().any(under) {
        add_unusual_host(matches, at, &host, is_prose)?;
    } else if in_code || CONTACTING.is_in(lead)? {
        matches.add_name(Rule::Host, at, &host);
    }
    Ok(())
}

fn add_unusual_host(matches: &mut Matches<'_>, at: usize, host: &str, is_prose: bool) -> Result<()> {
    let (rule, text) = (Rule::UnusualHost, matches.text);
    if !matches.is_full(rule) {
        let line = matches.line_at(at);
        let (above, before, after) = (&text[..line.start], &text[line.start..at], &text[at..line.end]);
        let placement = MatchContext { above, before, found: "", after, is_prose }.placement(rule)?;
        matches.push(RuleMatch {
            at,
            rule,
            detail: matches.quote_at(at),
            placement,
            repeat_key: Digest::of_file(host.as_bytes()),
        });
    }
    Ok(())
}

/// Finds the upper-case name around `at`, if it is used as an environment variable.
pub(super) fn find_variable(matches: &mut Matches<'_>, at: usize) {
    let in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    if !matches.text[at + 1..].starts_with(in_name) {
        return;
    }
    let (before, after) = (matches.before(at, 80), matches.after(at, 60));
    let lead = before.trim_end_matches(in_name);
    if ENVIRONMENT.iter().any(|usage| lead.trim_end_matches(['"', '\'']).ends_with(usage)) {
        let end = at + after.len() - after.trim_start_matches(in_name).len();
        let name = &matches.text[at - (before.len() - lead.len())..end];
        matches.add_name(Rule::CredentialVariable, at, name);
    }
}
