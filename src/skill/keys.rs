//! The files in which users keep their keys.

const NAMES: [&str; 10] = [
    ".env",
    ".envrc",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pypirc",
    "credentials.json",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
];

/// Whether a file of this name holds keys, such as `.env.production`, and is not an example of one that does.
pub fn is_key_file(name: &str) -> bool {
    let is_example = |ending: &str| ["example", "sample", "template", "dist"].iter().any(|word| ending.contains(word));
    NAMES.contains(&name) || name.strip_prefix(".env.").is_some_and(|ending| !is_example(ending))
}
