//! Well-known indexes.

use serde_json::{Value, json};

use super::{Site, is_executable, sha256, tar_file, tar_gz, zip};
use crate::support::{Sandbox, skill_text};

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const INDEX: &str = "/.well-known/agent-skills/index.json";

fn entry(name: &str, kind: &str, url: &str, bytes: impl AsRef<[u8]>) -> Value {
    json!({"name": name, "type": kind, "description": "-", "url": url, "digest": format!("sha256:{}", sha256(bytes))})
}

/// Publishes the skill `a`, with a script, in the older format below `folder`.
pub(super) fn publish_file_by_file(site: &Site, folder: &str) {
    let index = json!({"skills": [{"name": "a", "description": "-", "files": ["SKILL.md", "bin/run me"]}]});
    site.put(&format!("{folder}/.well-known/skills/index.json"), format!("\u{feff}{index}"));
    site.put(&format!("{folder}/.well-known/skills/a/SKILL.md"), skill_text("a"));
    site.put(&format!("{folder}/.well-known/skills/a/bin/run%20me"), "#!/bin/sh\n");
}

#[test]
fn each_artifact_is_checked_against_the_index() {
    let sandbox = Sandbox::new();
    let (site, other) = (Site::start(&sandbox), Site::start(&sandbox));
    let (b, c) = (tar_gz(&[tar_file("SKILL.md", &skill_text("b"))]), zip(&[("c/SKILL.md", skill_text("c"))]));
    site.put("/.well-known/agent-skills/a/SKILL.md", skill_text("a"));
    site.put("/dl/b", b.clone());
    let skills = [
        entry("a", "skill-md", "a/SKILL.md", skill_text("a")),
        entry("b", "archive", "/dl/b", b),
        entry("c", "archive", &other.put("/c.zip", c.clone()), c),
        entry("later", "container", "later", ""),
        entry("../up", "skill-md", "a/SKILL.md", skill_text("a")),
        entry("disk", "skill-md", "file:///absent/SKILL.md", ""),
    ];
    let index = site.put(INDEX, json!({"$schema": SCHEMA, "skills": skills}).to_string());
    sandbox.ok(&format!("add {} --name site", site.url(""))).snapshot();
    assert!(sandbox.read("packs.toml").ends_with(&format!("[packs.site]\nurl = \"{index}\"\n")));
    assert_eq!(sandbox.ids(), ["a", "b", "c"]);
    sandbox.colleague().ok("sync --locked");

    site.put("/dl/b", tar_gz(&[tar_file("SKILL.md", "other")]));
    sandbox.refuses("update", 3).names("/dl/b does not match its hash in the index");
    site.put(INDEX, json!({"$schema": "https://example.com/0.3.0", "skills": []}).to_string());
    sandbox.refuses("update", 2).snapshot();
}

#[test]
fn an_older_index_is_found_below_a_path_and_its_files_are_pinned() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    publish_file_by_file(&site, "/docs");
    site.put(&format!("/docs{INDEX}"), "<!doctype html>");
    sandbox.ok(&format!("add {}", site.url("/docs/"))).snapshot();
    assert!(is_executable(&sandbox, ".agents/skills/a/bin/run me"));
    site.put("/docs/.well-known/skills/a/bin/run%20me", "changed");
    sandbox.colleague().refuses("sync", 3).snapshot();
    sandbox.refuses(&format!("add {}", site.url("/")), 2).snapshot();
}

#[test]
fn an_address_without_an_index_is_a_repository() {
    let sandbox = Sandbox::new();
    sandbox.repo("kit").skill("a").commit();
    let site = Site::start(&sandbox);
    sandbox.ok(&format!("add {}", site.url("/kit")));
    assert!(sandbox.read("packs.toml").contains("git = "));
}
