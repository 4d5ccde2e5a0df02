//! `import` of what other installers took from folders, archives and sites.

use serde_json::{Value, json};

use super::sites::publish_file_by_file;
use super::{Site, is_executable, sha256, with_folder, zip};
use crate::support::{skill_text, write};

fn hashes(report: &Value) -> Vec<(&str, &str)> {
    let skills = report["skills"].as_array().unwrap().iter();
    let mut all: Vec<_> =
        skills.map(|skill| (skill["id"].as_str().unwrap(), skill["hash"].as_str().unwrap())).collect();
    all.sort_unstable();
    all
}

#[test]
fn folders_packages_and_sites_of_the_skills_installer_are_pinned() {
    let sandbox = with_folder();
    let site = Site::start(&sandbox);
    publish_file_by_file(&site, "");
    sandbox.write(".agents/skills/a/SKILL.md", skill_text("a"));
    sandbox.write(".agents/skills/a/bin/run me", "#!/bin/sh\n");
    sandbox.write("node_modules/@o/kit/skills/c/SKILL.md", skill_text("c"));
    sandbox.write(".gitignore", "node_modules\n");
    write(&sandbox.root.join("out/SKILL.md"), skill_text("out"));
    let hash = |id| sha256(format!("SKILL.md{}", skill_text(id)));
    let with_script = sha256(format!("bin/run me#!/bin/sh\nSKILL.md{}", skill_text("a")));
    let skills = json!({
        "a": {"source": "site", "sourceUrl": site.url("/docs"), "sourceType": "well-known", "computedHash": with_script},
        "b": {"source": "./skills", "sourceType": "local", "computedHash": hash("b")},
        "c": {"source": "@o/kit", "sourceType": "node_modules", "skillPath": "skills/c/SKILL.md", "computedHash": hash("x")},
        "out": {"source": "../out", "sourceType": "local", "computedHash": hash("out")},
        "gone": {"source": "./gone", "sourceType": "local"},
    });
    sandbox.write("skills-lock.json", json!({"version": 1, "skills": skills}).to_string());
    sandbox.ok("import").snapshot();
    assert!(is_executable(&sandbox, ".agents/skills/a/bin/run me"));
    let report = sandbox.json("import --allow-outside");
    assert_eq!(hashes(&report), [("a", "matches"), ("b", "matches"), ("c", "differs"), ("out", "matches")]);
    sandbox.ok("verify --deep");
}

#[test]
fn an_archive_of_skillcask_and_a_folder_of_apm_are_pinned() {
    let sandbox = with_folder();
    let site = Site::start(&sandbox);
    let url = site.put("/dists/9f2", zip(&[("kit-9f2/skills/c/SKILL.md", skill_text("c"))]));
    let tree = sha256(format!("SKILL.md\x00644\0{}\n", sha256(skill_text("c"))));
    let package = format!("constraint = '^1'\nversion = '1.0.0'\ndist = {{ type = 'zip', url = '{url}' }}");
    let skills = format!("skills = [{{ name = 'c', path = 'skills/c', tree-sha256 = '{tree}' }}]");
    sandbox.write("skills.lock", format!("version = 1\n[[package]]\n{package}\n{skills}\n"));
    assert_eq!(hashes(&sandbox.json("import skills.lock")), [("c", "matches")]);

    let files = format!("deployed_file_hashes:\n    .agents/skills/a/SKILL.md: sha256:{}", sha256(skill_text("a")));
    let entry = format!(
        "- repo_url: _local/a\n  source: local\n  local_path: ./skills/a\n  package_type: claude_skill\n  {files}"
    );
    sandbox.write("apm.lock.yaml", format!("lockfile_version: '1'\ndependencies:\n{entry}\n"));
    assert_eq!(hashes(&sandbox.json("import apm.lock.yaml")), [("a", "matches")]);
}
