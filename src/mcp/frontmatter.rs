//! Frontmatter as a host will parse it. A host refuses a skill whose entry differs from its file in any field.

use rmcp::model::SkillFrontmatter;
use serde_json::{Map, Number, Value as Json};

use crate::model::obeys_specification;
use crate::skill::{Field, Frontmatter, Value};

const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_COMPATIBILITY: usize = 500;

/// The frontmatter of the skill `id`, or why the extension cannot carry it.
pub(super) fn strict(id: &str, bytes: &[u8], head: &Frontmatter) -> Result<SkillFrontmatter, &'static str> {
    std::str::from_utf8(bytes).map_err(|_| "its SKILL.md is not UTF-8")?;
    if !head.is_strictly_fenced(bytes) {
        return Err("its SKILL.md does not begin with frontmatter between two `---` lines");
    }
    let mut fields =
        mapping(head.fields()).filter(|_| !head.was_repaired()).ok_or("its frontmatter is not strict YAML")?;
    if fields.shift_remove("name").is_none_or(|name| name != id) || !obeys_specification(id) {
        return Err("its `name` is missing or is not a valid Agent Skills name");
    }
    match fields.shift_remove("description") {
        Some(Json::String(text)) if !text.trim().is_empty() && text.chars().count() <= LONGEST_DESCRIPTION => {
            let mut frontmatter = SkillFrontmatter::new(id, text);
            frontmatter.extra = fields;
            Ok(frontmatter)
        }
        _ => Err("its `description` is missing or over 1,024 characters"),
    }
}

/// How the optional fields break the specification, if they do. Some clients accept that, and others do not.
pub(super) fn departure(frontmatter: &SkillFrontmatter) -> Option<&'static str> {
    let is_text_map = |value: &Json| value.as_object().is_some_and(|map| map.values().all(Json::is_string));
    let is_short = |text: &str| (1..=LONGEST_COMPATIBILITY).contains(&text.chars().count());
    match (frontmatter.extra.get("metadata"), frontmatter.extra.get("compatibility")) {
        (Some(metadata), _) if !is_text_map(metadata) => Some("its `metadata` has a value that is not a string"),
        (_, Some(text)) if !text.as_str().is_some_and(is_short) => {
            Some("its `compatibility` is not 1 to 500 characters")
        }
        _ => None,
    }
}

/// `None` if a key is repeated, or a value has no JSON.
fn mapping(fields: &[Field]) -> Option<Map<String, Json>> {
    let typed_field = |field: &Field| Some((field.key.clone(), typed(&field.value)?));
    fields.iter().map(typed_field).collect::<Option<Map<_, _>>>().filter(|map| map.len() == fields.len())
}

fn typed(value: &Value) -> Option<Json> {
    match value {
        Value::Text { text, plain: true } => bare(text),
        Value::Text { text, .. } => Some(text.as_str().into()),
        Value::List(items) => items.iter().map(typed).collect(),
        Value::Map(fields) => mapping(fields).map(Json::Object),
    }
}

/// A bare scalar under the core schema of YAML 1.2.
fn bare(text: &str) -> Option<Json> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let in_radix = |prefix, radix| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, radix).ok()
    };
    let is_numeric = unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") => return None,
        _ if !is_numeric => text.into(),
        _ => match (in_radix("0x", 16).or_else(|| in_radix("0o", 8)), text.parse::<i64>(), text.parse::<f64>()) {
            (Some(number), ..) => number.into(),
            (_, Ok(number), _) => number.into(),
            (.., Ok(number)) => Number::from_f64(number)?.into(),
            _ => text.into(),
        },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn carry(text: &str) -> Result<SkillFrontmatter, &'static str> {
        strict("a", text.as_bytes(), &Frontmatter::parse(text.as_bytes()).unwrap())
    }

    #[test]
    fn bare_scalars_get_the_types_of_yaml_1_2() {
        let yaml = "[1.10, '1.10', 007, -3, 0x1f, 1e3, .5, 1.2.3, yes, True, ~, 2026-01-02, 1_000, nan, inf]";
        let found = carry(&format!("---\nname: a\ndescription: b\nx: {yaml}\n---\n")).unwrap();
        let typed = json!([
            1.1,
            "1.10",
            7,
            -3,
            31,
            1000.0,
            0.5,
            "1.2.3",
            "yes",
            true,
            null,
            "2026-01-02",
            "1_000",
            "nan",
            "inf"
        ]);
        assert_eq!(found.extra["x"], typed);
    }

    #[test]
    fn what_a_host_would_refuse_is_not_carried() {
        assert!(carry("---\r\nname: a\r\ndescription: b\r\n---").is_ok());
        for text in [
            "\u{feff}---\nname: a\ndescription: b\n---\n",
            "\n---\nname: a\ndescription: b\n---\n",
            "---\nname: a\ndescription: b ---\n",
            "---\nname: a\ndescription: Use when: b\n---\n",
            "---\nname: a\ndescription: b\nx: 1\nx: 2\n---\n",
            "---\nname: a\ndescription: b\nx: .inf\n---\n",
            "---\nid: a\ndescription: b\n---\n",
            "---\nname: a\ndescription: 12\n---\n",
            "# a\n",
        ] {
            assert!(carry(text).is_err(), "{text:?}");
        }
    }
}
