//! Answers in Markdown, in pages that no host cuts or hides.

use std::fmt::Write;
use std::ops::Range;

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::skill::sections::{self, Heading};

/// Every page is shorter than this, in bytes. Copilot CLI puts a result of about 20 KB in a file.
const PAGE: usize = 18_000;
/// The part of a page that is kept for its first and last lines.
const FRAME: usize = 1_500;
/// The part of the first page that is kept for the outline.
const OUTLINE: usize = 2_500;
/// The most that a list gives of one description.
const DESCRIPTION: usize = 200;

/// Page `number` of `body`, under the line `title`. A long text is cut at headings, and its first page has an outline.
pub(super) fn page(title: &str, body: &str, number: usize) -> Result<String> {
    let is_long = body.len() > PAGE - FRAME;
    let headings = if is_long { sections::outline(body.as_bytes()).unwrap_or_default() } else { Vec::new() };
    let pages = if is_long { split(body, &headings) } else { std::iter::once(0..body.len()).collect() };
    let Some(range) = number.checked_sub(1).and_then(|index| pages.get(index)) else {
        let pages = text::count(pages.len(), "page");
        return Err(
            Error::input(format!("there is no page {number}: the text has {pages}")).hint("page numbers start at 1")
        );
    };
    let title = &title[..title.floor_char_boundary(FRAME - 300)];
    let (content, total) = (&body[range.clone()], pages.len());
    if total == 1 {
        return Ok(format!("{title}\n\n{content}"));
    }
    let outline = if number == 1 { outline(&headings, &pages) } else { String::new() };
    let next = match number + 1 {
        next if next <= total => {
            format!("For the next page, call get_skill again with the same arguments and page={next}.")
        }
        _ => "That was the last page.".to_owned(),
    };
    Ok(format!("{title} Page {number} of {total}.\n\n{outline}{content}\n[End of page {number} of {total}. {next}]\n"))
}

/// Each page ends before a heading if that leaves it half full, or else after a line, or else after a character.
fn split(body: &str, headings: &[Heading]) -> Vec<Range<usize>> {
    let (mut pages, mut start) = (Vec::new(), 0);
    while start < body.len() {
        let room = PAGE - FRAME - if start == 0 { OUTLINE } else { 0 };
        let (least, most) = (start + room / 2, body.floor_char_boundary(start + room));
        let before = &headings[..headings.partition_point(|heading| heading.range.start <= most)];
        let heading = before.last().map(|heading| heading.range.start).filter(|at| *at > least);
        let line = || body[start..most].rfind('\n').map(|at| start + at + 1).filter(|at| *at > least);
        let end = if most == body.len() { most } else { heading.or_else(line).unwrap_or(most) };
        pages.push(start..end);
        start = end;
    }
    pages
}

/// The headings of the later pages, as many levels deep as there is room for.
fn outline(headings: &[Heading], pages: &[Range<usize>]) -> String {
    let line = |heading: &Heading| {
        let page = pages.partition_point(|page| page.start <= heading.range.start);
        (page > 1).then(|| format!("- {} (page {page})\n", text::summary(&heading.title, 80)))
    };
    let down_to = |level| headings.iter().filter(|heading| heading.level <= level).filter_map(line).collect::<String>();
    let room = OUTLINE - 50;
    let levels: Vec<_> = (1..=6).map(down_to).filter(|lines| !lines.is_empty()).collect();
    let Some(lines) = levels.iter().rfind(|lines| lines.len() <= room).or(levels.first()) else { return String::new() };
    let end = lines[..lines.floor_char_boundary(room)].rfind('\n').map_or(0, |at| at + 1);
    format!("On later pages:\n{}\n", &lines[..end])
}

/// One skill of a list.
pub(super) fn item(id: &str, description: &str) -> String {
    format!("- {}: {}\n", text::line(id), text::summary(description, DESCRIPTION))
}

/// What a list or a search had to pass over.
pub(super) fn problems<'a>(problems: impl IntoIterator<Item = &'a str>) -> String {
    problems.into_iter().map(|problem| format!("\nLeft out: {}\n", text::summary(problem, 300))).collect()
}

/// The line that says what a skill is, from the answer of `get`.
pub(super) fn title_of_skill(answer: &Value) -> String {
    let field = |key: &str| text::summary(answer[key].as_str().unwrap_or_default(), 255);
    let origin = match answer["pinned"] == true {
        true => format!("pack {}, pinned at {:.12}", field("pack"), field("commit")),
        false => format!("{}, not pinned", field("source")),
    };
    format!(
        "Skill {0} ({origin}). To read a file that it mentions, call read_resource with skill:{0}/PATH.",
        field("name")
    )
}

/// The title and text of a list, from the answer of `get`.
pub(super) fn listing(answer: &Value) -> (String, String) {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let word = |value: &Value| text::line(value.as_str().unwrap_or_default()).into_owned();
    let mut body = String::new();
    for category in items(&answer["categories"]) {
        let ids: Vec<_> = items(&category["skills"]).iter().map(word).collect();
        let lines: Vec<_> = ids.chunks(20).map(|ids| ids.join(", ")).collect();
        let _ = writeln!(body, "## {}\n\n{}\n", word(&category["category"]), lines.join(",\n"));
    }
    for skill in items(&answer["skills"]) {
        let unavailable = skill["unavailable"].as_str().map(|why| format!("unavailable: {why}"));
        let description = unavailable.as_deref().or(skill["description"].as_str()).unwrap_or_default();
        body += &item(skill["name"].as_str().unwrap_or_default(), description);
    }
    body += &problems(items(&answer["problems"]).iter().filter_map(Value::as_str));
    let title = match answer.get("category") {
        Some(category) => format!("The skills of the category {}.", word(category)),
        None if body.is_empty() => "This project has no skills.".to_owned(),
        None => "The skills, by category.".to_owned(),
    };
    (title, body)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;
    use crate::support::check;

    #[test]
    fn pages_are_short_and_together_are_the_text() {
        let block = ("#{0,3} [a-zé日]{0,30}\n{0,2}", 1..900_usize);
        check(30, vec(block, 0..8), |blocks| {
            let body: String = blocks.iter().map(|(text, times)| text.repeat(*times)).collect();
            let pages = split(&body, &sections::outline(body.as_bytes()).unwrap());
            assert_eq!(pages.iter().map(|page| &body[page.clone()]).collect::<String>(), body);
            for text in (1..).map_while(|number| page(&"é".repeat(2000), &body, number).ok()) {
                assert!(text.len() < PAGE, "{}", text.len());
            }
        });
    }
}
