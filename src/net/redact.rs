//! Keeping credentials out of messages.

use crate::base::text;

/// An address for a message, without anything that might be a credential.
pub fn redact(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    let (mask, rest) = rest.rsplit_once('@').map_or(("", rest), |(_, rest)| ("***@", rest));
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    text::summary(&format!("{scheme}{mask}{rest}"), 200)
}

/// What was typed in place of a name, which may be an address.
pub fn shown_name(typed: &str) -> String {
    if typed.contains("://") { redact(typed) } else { text::line(typed).into_owned() }
}

/// Text from a server or another program, fit for one line of a message.
pub fn server_text(bytes: &[u8]) -> String {
    let text = text::decode(bytes);
    let words = text.split_whitespace().map(|word| if word.contains("://") { redact(word) } else { word.into() });
    text::summary(&words.collect::<Vec<String>>().join(" "), 600)
}

/// `text` with stars for each of `secrets`.
pub fn mask(text: &str, secrets: &[String]) -> String {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}
