//! A value of the wrong type is explained in the words of its file, not of Rust.

use crate::support::Sandbox;

const VALUES: [&str; 10] = ["-1", "1.5", "true", "'x'", "[]", "[1]", "[[]]", "{ a = 1 }", "{ a = [] }", "1979-05-27"];
const RUST_WORDS: [&str; 9] =
    ["struct", "enum", "usize", "sequence", "a map", "field", "variant", "invalid type", "__toml"];

/// The keys that the error for an unknown one lists, so that a new key is tried too.
fn keys(sandbox: &Sandbox, table: &str) -> Vec<String> {
    sandbox.write("packs.toml", format!("{table}\nunknown = 1\n"));
    let error = sandbox.run("packs").stderr;
    let known = error.lines().next().unwrap().split_once("expected").unwrap().1;
    known.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

#[test]
fn no_key_of_the_manifest_is_explained_in_rusts_words() {
    let sandbox = Sandbox::new();
    for table in ["", "[extends]", "[packs.a]", "[inherited.a]", "[policy]"] {
        let keys = keys(&sandbox, table);
        assert!(keys.len() > 1, "{table}");
        for (key, value) in keys.iter().flat_map(|key| VALUES.map(|value| (key, value))) {
            sandbox.write("packs.toml", format!("{table}\n{key} = {value}\n"));
            let error = sandbox.run("packs").stderr;
            assert!(!RUST_WORDS.iter().any(|word| error.contains(word)), "{table} {key} = {value}: {error}");
        }
    }
}

#[test]
fn the_error_says_what_was_expected_and_what_was_found() {
    let sandbox = Sandbox::new();
    for manifest in ["agents = 'claude'", "[[packs]]", "agents-md = 1", "extends = []", "[policy]\nreviews = -1"] {
        sandbox.write("packs.toml", manifest);
        sandbox.refuses("packs", 2).snapshot();
    }
    sandbox.write("packs.toml", "");
    for policy in ["policy = 1", "[policy]\nsigners = 1", "[policy]\nsigners = keys"] {
        sandbox.write("policy.toml", policy);
        sandbox.refuses("verify --policy policy.toml", 4).snapshot();
    }
    for spec in [r#"{"skills": "a"}"#, r#"{"role": 1}"#, r#"{"role": "boss"}"#, "{"] {
        sandbox.write("spec.json", spec);
        sandbox.refuses("worker build --spec-json spec.json", 2).snapshot();
    }
    sandbox.write("skills-lock.json", r#"{"version": 1, "skills": {"a": 1}}"#);
    sandbox.refuses("import", 2).snapshot();
}
