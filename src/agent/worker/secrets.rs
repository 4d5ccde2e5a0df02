//! The shapes of secret that schema 3 forbids anywhere in a context.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i-u)\b(sk-[a-z\d]{16,}|sk-(ant|proj)-[\w-]{32,}|ghp_[a-z\d]{20,}|xox[baprs]-[a-z\d-]{10,})",
        r"|-----BEGIN [A-Z ]*PRIVATE KEY-----",
    ))
    .ok()
});

/// Where `value` holds text shaped like a secret, as a path of keys, ids and places.
pub(super) fn find(value: &Value) -> Option<String> {
    let is_secret = |text: &str| SHAPES.as_ref().is_none_or(|shapes| shapes.is_match(text.as_bytes()));
    match value {
        Value::String(text) => is_secret(text).then(String::new),
        Value::Array(items) => items.iter().enumerate().find_map(|(place, item)| {
            let inside = find(item)?;
            let name = item.get("id").or_else(|| item.get("path")).and_then(Value::as_str);
            let name = name.filter(|name| !is_secret(name)).map_or_else(|| place.to_string(), str::to_owned);
            Some(format!("[{name}]{inside}"))
        }),
        Value::Object(fields) => fields.iter().find_map(|(key, field)| match is_secret(key) {
            true => Some(String::new()),
            false => Some(format!(".{key}{}", find(field)?)),
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_located_without_being_repeated() {
        let token = format!("ghp_{}", "a1".repeat(18));
        let found = find(&json!({ "bodies": [{ "id": "x", "content": format!("use\n{token}") }] }));
        assert_eq!(found.as_deref(), Some(".bodies[x].content"));
        assert_eq!(find(&json!([{ "id": token }])).as_deref(), Some("[0].id"));
    }

    #[test]
    fn words_and_placeholders_are_not_secrets() {
        assert_eq!(find(&json!(["task-internationalization", "sk-...", "ghp_TOKEN", "sk-learn"])), None);
    }
}
