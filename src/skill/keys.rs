//! The files in which users keep their keys.

/// Whether a file of this name holds keys, such as `.env.production`, and is not an example of one that does.
pub fn is_key_file(name: &str) -> bool {
    let is_example = |ending: &str| ["example", "sample", "template", "dist"].iter().any(|word| ending.contains(word));
    matches!(name, ".env" | ".npmrc") || name.strip_prefix(".env.").is_some_and(|ending| !is_example(ending))
}
