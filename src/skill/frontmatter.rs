//! The frontmatter of a `SKILL.md`, in both dialects, read as leniently as agents read it.

use std::io::{self, BufRead};
use std::ops::Range;

use super::yaml::{self, Field, Value};
use crate::base::error::Result;
use crate::base::{limits, text};
use crate::model::{SkillId, obeys_specification};

/// In bytes. A version goes into the lock, which a pack must not be able to swell.
const LONGEST_VERSION: usize = 256;

/// In bytes. Commands keep a name, a description and the like for every skill, so a longer one is cut.
/// The specification allows a description 1,024 characters.
const LONGEST_VALUE: usize = 8 << 10;

/// How many repaired lines of one file are reported.
const MOST_REPAIRS_REPORTED: usize = 20;

/// A departure from the specification. It never drops a skill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpecViolation {
    /// A stable name for the kind of departure.
    pub code: &'static str,
    /// The line of the file, from 1.
    pub line: usize,
    /// What is wrong, the same for every skill that has this problem.
    pub message: &'static str,
}

/// The parsed head of a `SKILL.md`.
#[derive(Debug, Clone, Default)]
pub struct Frontmatter {
    fields: Vec<Field>,
    repaired: Vec<usize>,
    /// Where the opening fence is, if there is one.
    fence_line: Option<usize>,
    body_start: usize,
}

/// `value`, or its start and an ellipsis if it is longer than any agent reads.
pub fn clipped(value: &str) -> String {
    match value.split_at(value.floor_char_boundary(LONGEST_VALUE)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    }
}

const BOM: &[u8] = "\u{feff}".as_bytes();
const FENCE: &[u8] = b"---";

fn is_fence(line: &[u8]) -> bool {
    line.trim_ascii_end() == FENCE
}

/// Where the YAML lies between its fences, and where the body starts.
pub fn locate(bytes: &[u8]) -> Option<(Range<usize>, usize)> {
    let start = if bytes.starts_with(BOM) { BOM.len() } else { 0 };
    let mut end = start;
    let mut lines = text::byte_lines(&bytes[start..]).map(|line| {
        end += line.len();
        (end - line.len(), end, line.trim_ascii_end())
    });
    let (_, yaml_start, fence) = lines.find(|(_, _, line)| !line.is_empty())?;
    if !is_fence(fence.trim_ascii_start()) {
        return None;
    }
    if let Some((yaml_end, body_start, _)) = lines.find(|(_, _, line)| is_fence(line)) {
        return Some((yaml_start..yaml_end, body_start));
    }
    // Some agents end the block at the first `---` anywhere.
    let yaml_end = yaml_start + memchr::memmem::find(&bytes[yaml_start..], FENCE)?;
    Some((yaml_start..yaml_end, yaml_end + FENCE.len()))
}

impl Frontmatter {
    /// Parses the head of a file. Only a limit makes this fail.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_if(bytes, |_| true)
    }

    /// The same, but empty if none of `keys`, which are in lower case, can be in it. Most blocks are then not parsed.
    pub(super) fn parse_for(bytes: &[u8], keys: &[&str]) -> Result<Self> {
        Self::parse_if(bytes, |block| {
            let lower = block.to_ascii_lowercase();
            // An escape can spell any key.
            block.contains('\\') || keys.iter().any(|key| lower.contains(key))
        })
    }

    fn parse_if(bytes: &[u8], is_wanted: impl Fn(&str) -> bool) -> Result<Self> {
        limits::SKILL_FILE_BYTES.check(bytes.len(), "the file")?;
        let mut text = text::decode(bytes);
        // YAML also ends a line at a lone CR, and so does an agent that reads the file in Python.
        if text.starts_with("---\r") && !text.starts_with("---\r\n") && locate(text.as_bytes()).is_none() {
            text = text.replace('\r', "\n").into();
        }
        let Some((block, body_start)) = locate(text.as_bytes()) else { return Ok(Self::default()) };
        limits::FRONTMATTER_BYTES.check(block.len(), "the frontmatter")?;
        if !is_wanted(&text[block.clone()]) {
            return Ok(Self::default());
        }
        let fence_line = text[..block.start].lines().count();
        let (fields, repaired) = yaml::fields(&text[block], fence_line + 1)?;
        Ok(Self { fields, repaired, fence_line: Some(fence_line), body_start })
    }

    /// Reads as much of a file as [`parse`](Self::parse) needs: up to its second fence, or else all of it.
    pub fn read_start(mut file: impl BufRead) -> io::Result<Vec<u8>> {
        let (mut bytes, mut fences) = (Vec::with_capacity(2048), 0);
        while fences < 2 {
            let start = bytes.len();
            if file.read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            let line = &bytes[start..];
            fences += usize::from(is_fence(line.strip_prefix(BOM).filter(|_| start == 0).unwrap_or(line)));
        }
        Ok(bytes)
    }

    /// Whether the file starts with a fence at its first byte, and a whole line closes the block, as strict agents ask.
    pub fn is_strictly_fenced(&self, bytes: &[u8]) -> bool {
        let mut lines = bytes.get(..self.body_start).unwrap_or_default().split_inclusive(|byte| *byte == b'\n');
        lines.next().is_some_and(is_fence) && lines.next_back().is_some_and(is_fence)
    }

    /// Every top-level field, in order, with any repeated keys.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The first top-level field called `key`.
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key.eq_ignore_ascii_case(key))
    }

    /// The text of a top-level scalar.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.field(key)?.value.text()
    }

    /// Where the Markdown starts in the decoded text of the file.
    pub fn body_start(&self) -> usize {
        self.body_start
    }

    /// Whether a strict YAML parser would reject the block.
    pub fn was_repaired(&self) -> bool {
        !self.repaired.is_empty()
    }

    /// The declared `name`, or `id` in the other dialect.
    pub fn name(&self) -> Option<&str> {
        self.text("name").or_else(|| self.text("id")).map(|name| &name[..name.floor_char_boundary(LONGEST_VALUE)])
    }

    /// The declared name, if it obeys the specification and can be a folder.
    pub fn id(&self) -> Option<SkillId> {
        ["name", "id"].into_iter().filter_map(|key| self.text(key)).find(|name| obeys_specification(name))?.parse().ok()
    }

    /// The description, [`clipped`]; empty if there is none.
    pub fn description(&self) -> String {
        let whole = match self.field("description").map(|field| &field.value) {
            Some(Value::List(items)) => items.iter().filter_map(Value::text).collect::<Vec<_>>().join(" "),
            Some(Value::Map(fields)) => {
                let pair = |field: &Field| format!("{}: {}", field.key, field.value.text().unwrap_or_default());
                fields.iter().map(pair).collect::<Vec<_>>().join(" ")
            }
            other => other.and_then(Value::text).unwrap_or_default().to_owned(),
        };
        if whole.len() <= LONGEST_VALUE { whole } else { clipped(&whole) }
    }

    /// The declared `version` or `metadata.version`, unless it is too long to be one.
    pub fn version(&self) -> Option<&str> {
        let declared = self.text("version").or_else(|| self.field("metadata")?.value.get("version")?.text());
        declared.filter(|version| version.len() <= LONGEST_VERSION)
    }

    /// The phrases that should call up the skill, for as long as they fit in one value.
    pub fn triggers(&self) -> Vec<&str> {
        let mut phrases: Vec<_> = match self.field("triggers").map(|field| &field.value) {
            Some(Value::List(items)) => items.iter().filter_map(Value::text).collect(),
            other => other.and_then(Value::text).into_iter().flat_map(|text| text.split(',')).map(str::trim).collect(),
        };
        let mut length = 0;
        phrases.retain(|phrase| {
            length += phrase.len();
            length <= LONGEST_VALUE
        });
        phrases
    }

    /// The `allowed-tools`, or the preferred `tools` of the other dialect.
    pub fn tools(&self) -> Vec<String> {
        self.field("allowed-tools")
            .or_else(|| self.field("tools"))
            .map(|field| tool_list(&field.value))
            .unwrap_or_default()
    }

    /// How the file departs from the specification, for a skill in a folder called `folder`.
    pub fn problems(&self, folder: &str) -> Vec<SpecViolation> {
        let problem = |code, line, message| SpecViolation { code, line, message };
        let Some(fence) = self.fence_line else {
            return vec![problem("no-frontmatter", 1, "no frontmatter, so agents may not load it")];
        };
        let line_of = |key| self.field(key).map_or(fence, |field| field.line);
        let invalid = "frontmatter that is not valid YAML, which strict agents reject";
        let mut found: Vec<_> = self
            .repaired
            .iter()
            .take(MOST_REPAIRS_REPORTED)
            .map(|&line| problem("invalid-yaml", line, invalid))
            .collect();
        if fence > 1 {
            found.push(problem(
                "late-frontmatter",
                fence,
                "blank lines before the frontmatter, which some agents reject",
            ));
        }
        match (self.name(), self.id()) {
            (None, _) => found.push(problem("no-name", fence, "no `name`, so the directory name is the id")),
            (_, None) => found.push(problem(
                "invalid-name",
                line_of("name"),
                "a `name` that is not a valid Agent Skills name, so the directory name is the id",
            )),
            (_, Some(id)) if id.as_str() != folder => {
                found.push(problem("name-differs", line_of("name"), "a `name` that differs from its directory's name"))
            }
            _ => {}
        }
        match self.description().chars().count() {
            0 => found.push(problem("no-description", fence, "no `description`, so agents may not load it")),
            1025.. => {
                found.push(problem("long-description", line_of("description"), "a `description` over 1,024 characters"))
            }
            _ => {}
        }
        found
    }
}

/// Splits on commas and blanks outside parentheses, so that `Bash(git diff *)` stays one item.
pub(super) fn tool_list(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => items.iter().flat_map(tool_list).collect(),
        Value::Map(fields) => fields.iter().map(|field| format!("{}: {}", field.key, field.value)).collect(),
        Value::Text { .. } => {
            let mut depth = 0_usize;
            let separates = |c: char| {
                match c {
                    '(' => depth += 1,
                    ')' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                depth == 0 && (c == ',' || c.is_whitespace())
            };
            value
                .text()
                .unwrap_or_default()
                .split(separates)
                .filter(|tool| !tool.is_empty())
                .map(str::to_owned)
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(yaml: &str) -> Frontmatter {
        Frontmatter::parse(format!("---\n{yaml}\n---\nbody\n").as_bytes()).unwrap()
    }

    #[test]
    fn an_unquoted_colon_is_repaired_and_reported_by_line() {
        let head = parse("name: a\ndescription: Use when: tests fail\n  or hang\nmetadata:\n  version: 2.0");
        assert_eq!(head.description(), "Use when: tests fail or hang");
        assert_eq!(head.version(), Some("2.0"));
        let problems = head.problems("a");
        assert_eq!((problems.len(), problems[0].code, problems[0].line), (1, "invalid-yaml", 3));
    }

    #[test]
    fn files_as_editors_save_them_read_the_same() {
        for text in [
            "\u{feff}---\nname: a\ndescription: b\n---\n",
            "---\r\nname: a\r\ndescription: b\r\n---\r\n",
            "--- \nname: a  \ndescription: >\n  b\n---\t\n",
            "\n---\nname: a\ndescription: b\n---",
            "---\rname: a\rdescription: b\r---\rbody\r",
            "---\nName: a\nDescription: b\n---\n",
        ] {
            let head = Frontmatter::parse(text.as_bytes()).unwrap();
            assert_eq!((head.name(), head.description().as_str()), (Some("a"), "b"), "{text:?}");
        }
    }

    #[test]
    fn an_explicit_key_beats_a_merged_one_and_an_earlier_merge_a_later() {
        for broken in ["", "\nnote: a: b"] {
            let merges = "<<: [{<<: {name: c}, name: a, license: MIT}, {name: b}]";
            let head = parse(&format!("{merges}\nlicense: Mine\nmetadata: {{<<: {{version: 1}}, version: 2}}{broken}"));
            assert_eq!((head.name(), head.text("license"), head.version()), (Some("a"), Some("Mine"), Some("2")));
            assert_eq!(head.field("metadata").unwrap().value.to_json(), serde_json::json!({ "version": "2" }));
        }
    }

    #[test]
    fn scalars_stay_text() {
        let head = parse("name: 007\nmetadata:\n  version: 1.10");
        assert_eq!((head.name(), head.version()), (Some("007"), Some("1.10")));
    }

    #[test]
    fn every_spelling_of_a_tool_list_agrees() {
        for tools in [
            "Read Bash(git diff *)",
            "Read, Bash(git diff *)",
            "[Read, Bash(git diff *)]",
            "\n  - Read\n  - Bash(git diff *)",
        ] {
            assert_eq!(parse(&format!("allowed-tools: {tools}")).tools(), ["Read", "Bash(git diff *)"], "{tools}");
        }
    }

    #[test]
    fn a_name_that_cannot_be_a_folder_gives_no_id() {
        for name in ["..", "x:y", "My Skill", "con", "a--b"] {
            assert_eq!(parse(&format!("name: \"{name}\"")).id(), None, "{name}");
        }
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let mut yaml = "a0: &a0 [x, x, x, x, x, x, x, x]".to_owned();
        for level in 1..12 {
            yaml += &format!("\na{level}: &a{level} [{}]", vec![format!("*a{}", level - 1); 8].join(", "));
        }
        let error = Frontmatter::parse(format!("---\n{yaml}\n---\n").as_bytes()).unwrap_err();
        assert!(error.to_string().contains("256 KiB of frontmatter"), "{error}");
    }
}
