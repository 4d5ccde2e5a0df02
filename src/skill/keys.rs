//! The files in which users keep their keys.

const NAMES: [&str; 9] = [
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
    let is_example = |label: &str| ["example", "sample", "template", "dist"].iter().any(|word| label.contains(word));
    let label = name.strip_prefix(".env.").or_else(|| name.strip_suffix(".env"));
    NAMES.contains(&name) || label.is_some_and(|label| !is_example(label))
}
