//! The files that a skill's Markdown points at.

use pulldown_cmark::{Event, Tag};

use super::markdown;

/// A relative path mentioned in Markdown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MarkdownLink {
    /// The path, decoded, without fragment or query.
    pub target: String,
    /// The byte at which the mention starts.
    pub offset: usize,
    /// Whether it is a real link or image, and not just a path in backticks.
    pub explicit: bool,
}

/// Every link, image and code span of `text` that looks like a relative path.
pub fn relative(text: &str) -> impl Iterator<Item = MarkdownLink> {
    markdown::events(text, |event, range| {
        let (written, explicit) = match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => (dest_url, true),
            Event::Code(code) if code.contains('/') && !code.contains(char::is_whitespace) => (code, false),
            _ => return None,
        };
        let path = written.split(['#', '?']).next().filter(|path| !path.is_empty())?;
        if path.starts_with('/') || path.contains([':', '@']) {
            return None;
        }
        let target = percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
        Some(MarkdownLink { target, offset: range.start, explicit })
    })
}

/// Where `target` leads from the file at `from`, or `None` if it climbs out of the root.
pub fn resolve(from: &str, target: &str) -> Option<String> {
    let mut parts: Vec<&str> = from.split('/').filter(|part| *part != ".").collect();
    parts.pop();
    for part in target.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
