//! How much of a file is delivered.

use std::borrow::Cow;

use super::Document;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::skill::sections;

/// The whole of a file, or a piece of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FilePart {
    /// Every byte.
    Whole,
    /// The section under a heading.
    Section(String),
    /// A range of lines, `A-B`.
    Lines(String),
    /// The headings, with their lines.
    Outline,
}

impl FilePart {
    /// The part that at most one of three options asks for.
    pub fn chosen(section: Option<String>, lines: Option<String>, outline: bool) -> Result<Self> {
        match (section, lines, outline) {
            (None, None, false) => Ok(Self::Whole),
            (Some(heading), None, false) => Ok(Self::Section(heading)),
            (None, Some(lines), false) => Ok(Self::Lines(lines)),
            (None, None, true) => Ok(Self::Outline),
            _ => Err(Error::input("section, lines and outline cannot be combined").hint("ask for one at a time")),
        }
    }

    /// This part of `document`.
    pub fn of<'a>(&self, document: &'a Document) -> Result<Cow<'a, [u8]>> {
        let bytes = &document.bytes;
        let range = match self {
            Self::Whole => Ok(0..bytes.len()),
            Self::Section(heading) => sections::section(bytes, heading),
            Self::Lines(lines) => sections::lines(bytes, lines),
            Self::Outline => {
                let line = |heading: sections::Heading| {
                    let (marks, title) = ("#".repeat(heading.level.into()), text::line(&heading.title));
                    format!("{}-{}\t{marks} {title}\n", heading.line, heading.last_line(bytes))
                };
                let headings = sections::outline(bytes).map_err(|error| error.about(&document.locator))?;
                return Ok(headings.into_iter().map(line).collect::<String>().into_bytes().into());
            }
        };
        Ok(bytes.get(range.map_err(|error| error.about(&document.locator))?).unwrap_or_default().into())
    }

    /// What was asked for, unless it is the whole.
    pub fn selection(&self) -> Option<String> {
        match self {
            Self::Whole => None,
            Self::Section(heading) => Some(format!("section {heading}")),
            Self::Lines(lines) => Some(format!("lines {lines}")),
            Self::Outline => Some("outline".to_owned()),
        }
    }
}
