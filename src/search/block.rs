//! The text of prompt blocks. Nothing that a pack wrote can pass for the block's own structure.

use super::context::PromptSkill;
use crate::base::text;
use crate::deliver::SkillInfo;
use crate::skill::sections;

/// What comes before the skills for a task.
pub const TASK_PREFACE: &str = "# Skills for this task\n\n\
    These are excerpts. Read a skill in full before you follow it, or one part of it with `--section HEADING`.\n";

/// What comes before and after the skills of the catalog.
pub const CATALOG_TAGS: (&str, &str) = ("<available_skills>\n", "</available_skills>\n");

/// How many characters a label, a category or a section's title may have.
const NAME_WIDTH: usize = 60;

/// How much of a skill an entry shows, in characters or items.
#[derive(Debug, Clone, Copy)]
pub struct Detail {
    description: usize,
    tools: usize,
    sections: usize,
    excerpt: usize,
}

impl Detail {
    pub const FULL: Self = Self { description: 400, tools: 160, sections: 10, excerpt: 600 };
    pub const BRIEF: Self = Self { description: 160, tools: 60, sections: 4, excerpt: 160 };
}

/// One skill for a task. Its fields are single lines, and its excerpt is quoted.
pub fn task_entry(offer: &PromptSkill, bytes: &[u8], detail: Detail) -> String {
    let info = &offer.info;
    let mut entry = format!("\n## {}\n", text::line(&info.id));
    for (name, value) in [
        ("Description", text::summary(&info.description, detail.description)),
        ("Source pack", provenance(info)),
        ("Preferred tools", text::summary(&offer.tools, detail.tools)),
        ("Full guidance", format!("`{}`", text::line(&offer.command))),
        ("Sections", section_index(bytes, detail.sections)),
    ] {
        if !value.is_empty() {
            entry += &format!("{name}: {value}\n");
        }
    }
    for line in excerpt(&text::decode(&bytes[sections::body_start(bytes)..]), detail.excerpt).lines() {
        entry.extend([if line.is_empty() { ">" } else { "> " }, line, "\n"]);
    }
    entry
}

fn provenance(info: &SkillInfo) -> String {
    let [pack, label, category] = [&info.pack, &info.label, &info.category].map(|name| text::summary(name, NAME_WIDTH));
    let state = match info.commit {
        Some(commit) => format!("pinned at {}", commit.short()),
        None => format!("not pinned ({})", info.source.name()),
    };
    format!("{label} ({category}), {pack}, {state}")
}

/// The titles of the first `most` sections, the highest levels before any deeper one.
fn section_index(bytes: &[u8], most: usize) -> String {
    let mut headings = sections::outline(bytes).unwrap_or_default();
    // A title over the whole file is no section of it.
    if headings.len() > 1 && headings[0].range.end == bytes.len() {
        headings.remove(0);
    }
    let more = headings.len().saturating_sub(most);
    headings.sort_by_key(|heading| heading.level);
    headings.truncate(most);
    headings.sort_by_key(|heading| heading.line);
    let titles = headings.iter().map(|heading| text::summary(&heading.title, NAME_WIDTH));
    titles.chain((more > 0).then(|| format!("and {more} more"))).collect::<Vec<_>>().join("; ")
}

/// The start of a body without its title, in at most `width` characters and cut between words.
fn excerpt(body: &str, width: usize) -> String {
    let mut lines = body.lines().map(str::trim_end).skip_while(|line| line.is_empty()).peekable();
    lines.next_if(|line| line.starts_with("# "));
    let mut excerpt = String::new();
    for line in lines {
        if !line.is_empty() || !(excerpt.is_empty() || excerpt.ends_with("\n\n")) {
            excerpt.extend([&text::block(line), "\n"]);
        }
        if let Some((end, _)) = excerpt.trim_end().char_indices().nth(width) {
            let end = excerpt[..end].rfind(char::is_whitespace).filter(|blank| *blank > end / 2).unwrap_or(end);
            return format!("{}…", excerpt[..end].trim_end());
        }
    }
    excerpt.trim_end().to_owned()
}

/// One `<skill>` of the catalog.
pub fn catalog_entry(offer: &PromptSkill) -> String {
    let info = &offer.info;
    let [id, description, location] = [&info.id, &info.description, &offer.command].map(|value| xml(value));
    let [pack, label, category] =
        [&info.pack, &info.label, &info.category].map(|name| xml(name).replace('"', "&quot;"));
    let (source, pinned) = (info.source.name(), info.pinned);
    format!(
        "<skill>\n<name>{id}</name>\n<description>{description}</description>\n<location>{location}</location>\n\
         <pack label=\"{label}\" category=\"{category}\" source=\"{source}\" pinned=\"{pinned}\">{pack}</pack>\n\
         </skill>\n"
    )
}

fn xml(value: &str) -> String {
    // XML has no way to write these two.
    let line = text::summary(value, usize::MAX).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_drops_the_title_and_ends_between_words() {
        assert_eq!(excerpt("\r\n# Title\r\n\r\none\r\n\r\n\r\ntwo\x1b\r\n", 20), "one\n\ntwo\\u{1b}");
        assert_eq!(excerpt("alpha beta gamma delta", 13), "alpha beta…");
        assert_eq!(excerpt(&"語".repeat(50), 3), "語語語…");
    }

    #[test]
    fn the_index_of_sections_prefers_high_levels() {
        assert_eq!(section_index(b"# T\n## A\n### a1\n### a2\n## B\n", 3), "A; a1; B; and 1 more");
    }
}
