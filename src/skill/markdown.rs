//! Markdown, parsed a piece at a time. The parser needs up to a hundred bytes of memory for each byte that it reads.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag};

/// In bytes. Nearly every real file is one piece.
const PIECE: usize = 128 << 10;

/// What `pick` makes of each event of `text`, given with its range.
///
/// A piece ends between blocks or list items, unless one alone is longer than a piece. A reference cannot be
/// followed into another piece, so in a text of several pieces each link definition counts as a link.
pub fn events<'a, T: 'a>(
    text: &'a str,
    pick: impl FnMut(Event<'_>, Range<usize>) -> Option<T> + 'a,
) -> impl Iterator<Item = T> + 'a {
    in_pieces(text, PIECE, pick)
}

fn in_pieces<'a, T: 'a>(
    text: &'a str,
    most: usize,
    mut pick: impl FnMut(Event<'_>, Range<usize>) -> Option<T> + 'a,
) -> impl Iterator<Item = T> + 'a {
    // `fence` opens again the code block that the last piece ended in.
    let (mut start, mut fence) = (0, String::new());
    let pieces = std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let window = &rest[..rest.floor_char_boundary(most)];
        let is_last = window.len() == rest.len();
        let window = window.rfind('\n').filter(|_| !is_last).map_or(window, |end| &window[..=end]);
        let piece = if fence.is_empty() { Cow::from(window) } else { Cow::from(format!("{fence}{window}")) };
        let added = fence.len();
        let end;
        (end, fence) = if is_last { (piece.len(), String::new()) } else { cut(&piece, added) };
        let place = |at: usize| start + at.saturating_sub(added);
        let parser = Parser::new(&piece[..end]);
        let mut picked = Vec::new();
        if text.len() > most {
            let mut definitions: Vec<_> = parser.reference_definitions().iter().map(|(_, found)| found).collect();
            definitions.sort_by_key(|definition| definition.span.start);
            for definition in definitions {
                let (link_type, dest_url) = (LinkType::Reference, definition.dest.clone());
                let link = Tag::Link { link_type, dest_url, title: "".into(), id: "".into() };
                let (range, close) = (place(definition.span.start)..place(definition.span.end), link.to_end());
                picked.extend(pick(Event::Start(link), range.clone()));
                picked.extend(pick(Event::End(close), range));
            }
        }
        picked.extend(
            parser.into_offset_iter().filter_map(|(event, range)| pick(event, place(range.start)..place(range.end))),
        );
        start = place(end);
        Some(picked)
    });
    pieces.flatten()
}

/// Where to end a piece, which must be after `added`, and the fence that is then open.
fn cut(piece: &str, added: usize) -> (usize, String) {
    let (mut depth, mut last, mut is_fenced) = (0_usize, 0, false);
    for (event, range) in Parser::new(piece).into_offset_iter() {
        let is_item = depth == 1 && matches!(event, Event::Start(Tag::Item));
        if is_item || (depth == 0 && matches!(event, Event::Start(_) | Event::Rule)) {
            last = range.start;
            // One that ends sooner has been closed.
            is_fenced =
                matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) && range.end == piece.len();
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let line = piece[..last].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    if line > added {
        return (line, String::new());
    }
    let opening = piece[last..].trim_start();
    let mark = opening.chars().next().filter(|_| is_fenced);
    let fence = mark.map(|mark| opening.chars().take_while(|c| *c == mark).take(255).chain(['\n']).collect());
    (piece.len(), fence.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(text: &str, most: usize) -> Vec<usize> {
        let pick = |event: Event<'_>, range: Range<usize>| {
            matches!(event, Event::Code(_) | Event::Start(Tag::Heading { .. } | Tag::Link { .. }))
                .then_some(range.start)
        };
        in_pieces(text, most, pick).collect()
    }

    #[test]
    fn pieces_give_what_the_whole_gives() {
        let long = ["````md\n", &"# no\n```\n`no`\n\n".repeat(20), "````\n"].concat();
        let blocks = [
            "# é\n",
            "a\n==\n\n",
            "- `a`\n  # b\n",
            "> [a](b)\n\n",
            "~~~\n# no\n\n~~~\n",
            "`a\nb`\n\n",
            "***\n",
            &long,
        ];
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..500 {
            let text: String = (0..30).map(|_| random.choice(blocks).unwrap()).collect();
            assert_eq!(starts(&text, random.usize(40..200)), starts(&text, text.len()), "{text}");
        }
    }

    #[test]
    fn a_link_that_is_defined_in_another_piece_is_found() {
        let text = format!("[a][b]\n\n{}[b]: c.md\n", "words\n\n".repeat(20));
        assert_eq!(starts(&text, 40), [text.find("[b]:").unwrap()]);
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let pieces = ["```", "`", "\n", "\r", " ", "\t", "- ", "> ", "é", "# ", "[a]: b", "<a>"];
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..3000 {
            let text: String = (0..40).map(|_| random.choice(pieces).unwrap()).collect();
            assert!(starts(&text, random.usize(4..30)).iter().all(|at| text.is_char_boundary(*at)), "{text:?}");
        }
    }
}
