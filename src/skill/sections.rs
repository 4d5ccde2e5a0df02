//! Parts of a Markdown file, by heading or by line, as ranges of its exact bytes.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{frontmatter, markdown};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{limits, text};
use crate::model::fold;

/// How many headings an error lists.
const CHOICES_SHOWN: usize = 20;

/// What a heading counts towards the limit, besides its title.
const HEADING_BYTES: usize = 40;

/// A heading and the section that it opens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heading {
    /// From 1 to 6.
    pub level: u8,
    /// The text, on one line and without markup.
    pub title: String,
    /// The line of the file, from 1.
    pub line: usize,
    /// The bytes from the heading to the next one that is no deeper.
    pub range: Range<usize>,
}

impl Heading {
    /// The last line of the section, given the file that it was found in.
    pub fn last_line(&self, bytes: &[u8]) -> usize {
        let section = bytes.get(self.range.clone()).unwrap_or_default();
        self.line + newlines(section.strip_suffix(b"\n").unwrap_or(section))
    }
}

/// Every heading, in order. Frontmatter, code, quotations and list items hold none.
pub fn outline(bytes: &[u8]) -> Result<Vec<Heading>> {
    let start = body_start(bytes);
    let body = same_length_text(&bytes[start..]);
    let mut headings: Vec<Heading> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let (mut line, mut counted, mut size) = (1, 0, 0);
    for (level, offset, title) in titles(&body) {
        size += HEADING_BYTES + title.len();
        limits::OUTLINE_BYTES.check(size, "the file").map_err(|error| error.hint(Remedy::ReadLines))?;
        let at = (start + body[..offset].trim_end_matches(' ').len()).max(counted);
        line += newlines(&bytes[counted..at]);
        counted = at;
        while let Some(closed) = open.pop_if(|index| headings[*index].level >= level) {
            headings[closed].range.end = at;
        }
        open.push(headings.len());
        headings.push(Heading { level, title, line, range: at..bytes.len() });
    }
    Ok(headings)
}

/// The level, offset and title of each heading that lies in no other block.
fn titles(body: &str) -> impl Iterator<Item = (u8, usize, String)> {
    let (mut depth, mut heading) = (0_usize, None::<(u8, usize, String)>);
    markdown::events(body, move |event, range| {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { level, .. }), _) if depth == 0 => {
                heading = Some((level as u8, range.start, String::new()));
            }
            (Event::End(TagEnd::Heading(_)), Some((.., title))) => {
                *title = title.split_whitespace().collect::<Vec<_>>().join(" ");
                return heading.take();
            }
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth = depth.saturating_sub(1),
            (Event::Text(part) | Event::Code(part), Some((.., title))) => title.push_str(&part),
            (Event::SoftBreak | Event::HardBreak, Some((.., title))) => title.push(' '),
            _ => {}
        }
        None
    })
}

/// The section under `heading`, with its subsections.
///
/// Case, blanks, punctuation and leading `#` marks matter only where they tell two headings apart.
pub fn section(bytes: &[u8], heading: &str) -> Result<Range<usize>> {
    let headings = outline(bytes)?;
    let marked = heading.trim();
    let title = marked.trim_start_matches('#');
    let level = marked.len() - title.len();
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let (folded, bare) = (fold(&title), letters(&title));
    let likenesses: [&dyn Fn(&Heading) -> bool; 4] = [
        &|found| usize::from(found.level) == level && fold(&found.title) == folded,
        &|found| found.title == title || found.title == marked,
        &|found| fold(&found.title) == folded,
        &|found| !bare.is_empty() && letters(&found.title) == bare,
    ];
    let shown = text::summary(heading, 80);
    for alike in likenesses {
        let found: Vec<&Heading> = headings.iter().filter(|found| alike(found)).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(only.range.clone()),
            _ => {
                let spans = found.iter().map(|found| format!("{}-{}", found.line, found.last_line(bytes)));
                let spans = text::some_of(spans, CHOICES_SHOWN);
                return Err(Error::input(format!("{} sections are called `{shown}`: lines {spans}", found.len()))
                    .hint(Remedy::ChooseLines));
            }
        }
    }
    if headings.is_empty() {
        return Err(Error::input(format!("no section `{shown}`: the file has no headings")).hint(Remedy::ReadLines));
    }
    let titles = || headings.iter().map(|found| found.title.as_str());
    let choices = text::some_of(titles().map(|title| format!("`{}`", text::summary(title, 80))), CHOICES_SHOWN);
    let hint = Remedy::ListSections(text::nearest(&title, titles()).map(str::to_owned));
    Err(Error::input(format!("no section `{shown}`; the sections are {choices}")).hint(hint))
}

/// The lines `A-B`, `A-` or `A`, counted from 1, with their line ends. `B` may lie past the end.
pub fn lines(bytes: &[u8], spec: &str) -> Result<Range<usize>> {
    let number = |digits: &str| digits.trim().parse::<usize>().ok().filter(|number| *number > 0);
    let (first, last) = match spec.split_once('-') {
        None => (number(spec), number(spec)),
        Some((first, last)) if last.trim().is_empty() => (number(first), Some(usize::MAX)),
        Some((first, last)) => (number(first), number(last)),
    };
    let Some((first, last)) = first.zip(last).filter(|(first, last)| first <= last) else {
        return Err(Error::input(format!("`{}` is not a range of lines", text::summary(spec, 80)))
            .hint("write A-B, A- or A, counting from 1, with A no greater than B"));
    };
    let lengths = || bytes.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::len);
    let start = lengths().take(first - 1).sum();
    if start == bytes.len() {
        let total = text::count(lengths().count(), "line");
        return Err(
            Error::input(format!("there is no line {first}: the file has {total}")).hint("use a lower line number")
        );
    }
    Ok(start..lengths().take(last).sum())
}

/// The first byte after the byte order mark and the frontmatter.
pub fn body_start(bytes: &[u8]) -> usize {
    let mark = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    frontmatter::locate(bytes).map_or(mark, |(_, body)| body)
}

fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

fn letters(title: &str) -> String {
    fold(title).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Text in which every offset is also an offset of `bytes`, which ordinary decoding does not promise.
fn same_length_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        text.into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "---\nname: a\n# comment\n---\n# Top\n\n## Quick  `start`\n```sh\n# code\n```\n\
                        ### Example\n> # quoted\n\nC#\n--\n#### Example\nend";

    fn cut(range: Result<Range<usize>>) -> &'static str {
        &FILE[range.unwrap()]
    }

    #[test]
    fn only_real_headings_are_listed_however_the_file_was_saved() {
        for file in [FILE.to_owned(), FILE.replace('\n', "\r\n"), format!("\u{feff}{FILE}\n")] {
            let found = outline(file.as_bytes()).unwrap();
            let found: Vec<_> =
                found.iter().map(|h| (h.level, h.title.as_str(), h.line, h.last_line(file.as_bytes()))).collect();
            let expected = [
                (1, "Top", 5, 17),
                (2, "Quick start", 7, 13),
                (3, "Example", 11, 13),
                (2, "C#", 14, 17),
                (4, "Example", 16, 17),
            ];
            assert_eq!(found, expected);
        }
        assert_eq!(outline("\u{feff}# A".as_bytes()).unwrap()[0].range, 3..6);
    }

    #[test]
    fn a_section_holds_its_subsections_whichever_way_it_is_named() {
        for name in ["Quick start", "  quick   START ", "## Quick `start`", "#quick-start"] {
            let expected = "## Quick  `start`\n```sh\n# code\n```\n### Example\n> # quoted\n\n";
            assert_eq!(cut(section(FILE.as_bytes(), name)), expected, "{name}");
        }
        assert_eq!(cut(section(FILE.as_bytes(), "#### example")), "#### Example\nend");
    }

    #[test]
    fn an_unknown_or_repeated_heading_lists_the_choices() {
        let refusal = |name| section(FILE.as_bytes(), name).unwrap_err().to_string();
        assert_eq!(refusal("example"), "2 sections are called `example`: lines 11-13, 16-17");
        assert_eq!(
            refusal("code"),
            "no section `code`; the sections are `Top`, `Quick start`, `Example`, `C#`, `Example`"
        );
        assert!(refusal("").starts_with("no section"));
    }

    #[test]
    fn bytes_that_are_not_text_move_no_offset() {
        let bytes = b"\xff\xfe\n# A\xe9\nx\n# B\ny";
        assert_eq!(&bytes[section(bytes, "b").unwrap()], b"# B\ny");
    }

    #[test]
    fn lines_are_counted_from_one_and_keep_their_ends() {
        assert_eq!(cut(lines(FILE.as_bytes(), "2")), "name: a\n");
        assert_eq!(cut(lines(FILE.as_bytes(), " 1 - 2 ")), "---\nname: a\n");
        assert_eq!(cut(lines(FILE.as_bytes(), "16-")), "#### Example\nend");
        assert_eq!(cut(lines(FILE.as_bytes(), "17-900")), "end");
        for spec in ["", "-", "0", "0-2", "3-2", "-3", "a", "1-2-3", "18", "99999999999999999999999"] {
            assert!(lines(FILE.as_bytes(), spec).is_err(), "{spec}");
        }
    }

    #[test]
    fn sections_of_any_bytes_nest_inside_the_file() {
        let pieces: [&[u8]; 12] =
            [b"# ", b"## ", b"\n", b"\r\n", b"\r", b"---", b"```", b"a", b"\xff", b"\xc3\xa9", b"> ", b" "];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..30).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
            let found = outline(&bytes).unwrap();
            for (heading, next) in found.iter().zip(found.iter().skip(1)) {
                assert_eq!(heading.line, 1 + newlines(&bytes[..heading.range.start]));
                assert_eq!(next.range.end <= heading.range.end, next.level > heading.level, "{bytes:?}");
            }
        }
    }
}
