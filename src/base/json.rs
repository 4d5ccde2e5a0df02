//! JSON that someone else wrote.

use serde::de::DeserializeOwned;

use super::error::{Error, Result};
use super::{limits, text, type_errors};

/// Parses a file as editors save it. Its values are counted first, because each takes a hundred bytes in memory.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = text::decode(bytes);
    let (mut values, mut in_string, mut is_escaped) = (0_usize, false, false);
    for byte in text.bytes() {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        values += usize::from(!in_string && matches!(byte, b',' | b'[' | b'{'));
    }
    limits::JSON_VALUES.check(values, "the file")?;
    serde_json::from_str(&text).map_err(|error| Error::input(type_errors::of_json(&error)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_values_count_towards_the_limit() {
        let text = json!(["\\", format!("\"{}", ",".repeat(300_000))]);
        assert_eq!(parse::<Value>(text.to_string().as_bytes()).unwrap(), text);
        let many = json!(["\\", vec![0; 300_000]]).to_string();
        assert!(parse::<Value>(many.as_bytes()).unwrap_err().to_string().contains("200,000"));
    }
}
