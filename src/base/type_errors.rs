//! Says serde's errors in the words of the file that was read, instead of Rust's.

/// `message`, from reading TOML, without the names of Rust's types.
pub fn of_toml(message: &str) -> String {
    // The TOML parser hands a date to serde as a table with this one key.
    if message.contains("$__toml_private_datetime") {
        return "expected a table, but found a date".to_owned();
    }
    match message {
        "string values must be quoted, expected literal string" => "put the value in quotes".to_owned(),
        "invalid basic string, expected `\"`" => "the string has no closing `\"`".to_owned(),
        "invalid literal string, expected `'`" => "the string has no closing `'`".to_owned(),
        _ => reword(message, "a table"),
    }
}

/// The same for JSON. The line and column stay, if the error has them.
pub fn of_json(error: &serde_json::Error) -> String {
    let (message, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    let (message, place) = message.strip_suffix(&place).map_or((message.as_str(), ""), |message| (message, &place));
    let said = if error.is_eof() { "the JSON ends too early".to_owned() } else { reword(message, "an object") };
    said + place
}

/// `map` is what the format calls a set of keys.
fn reword(message: &str, map: &str) -> String {
    let mismatch = |prefix: &str| message.strip_prefix(prefix)?.rsplit_once(", expected ");
    if let Some((found, wanted)) = mismatch("invalid type: ").or_else(|| mismatch("invalid value: ")) {
        return format!("expected {}, but found {}", expected(wanted, map), value(found, map));
    }
    // Serde also reads a struct from a list, and then complains of its length.
    if let Some((_, wanted)) = mismatch("invalid length ") {
        return format!("expected {}, but found a list", expected(wanted, map));
    }
    let nouns = [
        ("unknown field ", "unknown key "),
        ("missing field ", "missing key "),
        ("duplicate field ", "duplicate key "),
        ("unknown variant ", "unknown value "),
    ];
    let renamed = nouns.iter().find_map(|(theirs, ours)| Some(format!("{ours}{}", message.strip_prefix(theirs)?)));
    renamed.unwrap_or_else(|| message.to_owned())
}

fn expected<'a>(wanted: &'a str, map: &'a str) -> &'a str {
    match wanted {
        "usize" | "u8" | "u16" | "u32" | "u64" => "a whole number (0 or more)",
        "isize" | "i32" | "i64" => "a whole number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "path string" => "a path in quotes",
        "a map" => map,
        "string or map" | "variant identifier" => "a string",
        _ if wanted.starts_with("enum ") => "a string",
        _ if wanted.starts_with("struct ") => map,
        _ => wanted,
    }
}

fn value(found: &str, map: &str) -> String {
    match found.split_once('`') {
        _ if found.starts_with("string ") => format!("the {found}"),
        Some((_, rest)) => format!("`{}`", rest.split('`').next().unwrap_or(rest)),
        None if found == "sequence" => "a list".to_owned(),
        None if found == "map" => map.to_owned(),
        None => found.to_owned(),
    }
}
