//! What agents call, and the sources and versions that it reads from.

mod client;
mod get;
mod hook;
mod hook_install;
mod mcp;
mod mcp_install;
mod mcp_real;
mod prompt;
mod reading;
mod receipts;
mod run;
mod sources;
mod versions;
mod worker;

use serde_json::Value;

use crate::support::{Repo, Sandbox};

/// A project that pins the pack `tools`, with the plain skills `alpha` and `beta` and whatever `more` adds.
fn project(flags: &str, more: impl FnOnce(&mut Repo)) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.skill("skills/alpha").skill("skills/beta").file("skills/alpha/references/notes.md", "Notes.\n");
    more(repo.file("LICENSE", "Terms.\n"));
    repo.commit();
    sandbox.ok(&format!("add {} {flags}", repo.url()));
    (sandbox, repo)
}

/// The same project, with no copies and nothing more.
fn plain_project() -> (Sandbox, Repo) {
    project("--agent none", |_| {})
}

/// Pins a second pack, `extra`, with the skill `gamma`.
fn add_extra(sandbox: &Sandbox) {
    let mut repo = sandbox.repo("extra");
    repo.skill("gamma").commit();
    sandbox.ok(&format!("add {} --category other --agent none", repo.url()));
}

/// Makes the lock stale for the pack `tools` alone.
fn make_stale(sandbox: &Sandbox) {
    sandbox.edit("packs.toml", "[packs.tools]\n", "[packs.tools]\nexclude = [\"beta\"]\n");
}

/// Overwrites the stored file that has this content.
fn tamper(sandbox: &Sandbox, content: impl AsRef<[u8]>) {
    let object = sandbox.object(content);
    std::fs::remove_file(&object).unwrap();
    std::fs::write(object, "TAMPERED").unwrap();
}

fn set_policy(sandbox: &Sandbox, rules: &str) {
    sandbox.write("packs.toml", format!("{}\n[policy]\n{rules}\n", sandbox.read("packs.toml")));
}

/// A skill that runs a command as soon as it is loaded.
const SHELL_SKILL: &str = "---\nname: risky\ndescription: The risky skill.\n---\n!`date`\n";
const DENY_SHELL: &str = "deny = [\"shell\"]";

/// The text at `key` of each item.
#[track_caller]
fn each<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    let items = items.as_array().unwrap_or_else(|| panic!("{items} is not a list"));
    items.iter().map(|item| item.pointer(&format!("/{key}")).and_then(Value::as_str).unwrap()).collect()
}

/// Insists that `value` has each key of `expected`, with the same value.
#[track_caller]
fn assert_has(value: &Value, expected: Value) {
    for (key, wanted) in expected.as_object().unwrap() {
        assert_eq!(value.get(key), Some(wanted), "`{key}` of {value}");
    }
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    faster_hex::hex_string(&<sha2::Sha256 as sha2::Digest>::digest(bytes))
}
