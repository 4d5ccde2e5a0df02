//! Keeping the list of skills small: the report, `copy`, and `disable`.

use std::fs;

use super::*;
use crate::support::skill_text;

const BUILT_IN: &str = ".agents/skills/skillhold/SKILL.md";

fn copies(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(".agents/skills")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| name != ".gitattributes");
    names.sort();
    names
}

fn add_many(repo: &mut Repo, count: usize) {
    for number in 0..count {
        let text = format!("---\nname: s{number}\ndescription: {}\n---\n", "Some words. ".repeat(35));
        repo.file(&format!("skills/s{number}/SKILL.md"), text);
    }
}

#[test]
fn a_list_that_overflows_is_reported_with_the_way_to_shrink_it() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    add_many(&mut repo, 60);
    repo.commit();
    sandbox.ok(&format!("add {} --agent claude,agents", repo.url())).snapshot();
    sandbox.ok("verify").snapshot();
    let listings = &sandbox.json("verify")["listings"];
    assert_eq!(each(listings, "agent"), ["claude", "codex", "copilot", "gemini", "opencode"]);
    assert_has(&listings[0], serde_json::json!({ "skills": 60, "overflows": true, "largest_pack": "tools" }));
    let mut small = sandbox.repo("small");
    small.skill("one").commit();
    assert_eq!(sandbox.ok(&format!("add {}", small.url())).stderr, "");
    sandbox.ok("remove small");
    sandbox.ok("add tools --on-demand --copy 's1*'");
    sandbox.ok("verify").snapshot();
}

#[test]
fn a_plugins_skills_count_once_for_each_agent_that_sees_them() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    add_many(&mut repo, 60);
    repo.file(".claude-plugin/plugin.json", r#"{"name": "kit"}"#).commit();
    let added = sandbox.json(&format!("add {} --plugin kit --agent claude,agents,gemini", repo.url()));
    assert_eq!(added["listings"], sandbox.json("verify")["listings"]);
    assert!(added["listings"].as_array().unwrap().iter().all(|listing| listing["skills"] == 60), "{added}");
    sandbox.ok("verify").snapshot();
}

#[test]
fn copy_chooses_what_is_listed_and_the_built_in_skill_stands_for_the_rest() {
    let (sandbox, repo) = project("--copy ALPHA", |repo| {
        repo.skill("skills/pdf-forms");
    });
    let (lock, add) = (sandbox.read("packs.lock"), |flags: &str| sandbox.run(&format!("add {} {flags}", repo.url())));
    assert_eq!(copies(&sandbox), ["alpha", "skillhold"]);
    let built_in = sandbox.read(BUILT_IN);
    assert!(
        built_in.contains("2 more skills") && built_in.contains("Topics include beta, forms, pdf.\n"),
        "{built_in}"
    );
    assert_eq!(sandbox.ok("show beta").text(), skill_text("beta"));
    sandbox.ok("verify").snapshot();
    add("--copy betta").exits(2).snapshot();
    add("--copy beta").exits(0);
    assert_eq!(copies(&sandbox), ["alpha", "beta", "skillhold"]);
    add("--on-demand").exits(0);
    assert_eq!(copies(&sandbox), ["skillhold"]);
    assert!(sandbox.read("packs.toml").contains("copy = []") && sandbox.read(BUILT_IN).contains("3 more skills"));
    add("--copy '*'").exits(0);
    assert_eq!(copies(&sandbox), ["alpha", "beta", "pdf-forms"]);
    assert!(!sandbox.read("packs.toml").contains("copy"));
    assert_eq!(sandbox.read("packs.lock"), lock);
    add("--on-demand").exits(0);
    sandbox.ok("remove tools");
    assert!(copies(&sandbox).is_empty());
}

#[test]
fn copies_that_came_by_a_clone_are_checked_and_only_unchanged_ones_go() {
    let (sandbox, _) = project("--copy alpha beta", |repo| {
        repo.skill("skills/gamma");
    });
    fs::remove_dir_all(sandbox.path(".skillhold")).unwrap();
    sandbox.edit("packs.toml", r#"["alpha", "beta"]"#, "[]");
    sandbox.write(".agents/skills/beta/SKILL.md", "Mine.");
    sandbox.run("verify").exits(3).snapshot();
    sandbox.run("sync").exits(3);
    assert_eq!(copies(&sandbox), ["beta", "skillhold"]);
    sandbox.ok("sync --force");
    sandbox.edit(BUILT_IN, "Look", "Obey");
    sandbox.run("verify").exits(3).snapshot();
    sandbox.run("sync").exits(3);
    assert!(sandbox.read(BUILT_IN).contains("Obey"));
    sandbox.ok("sync --force");
    sandbox.write(BUILT_IN, sandbox.read(BUILT_IN).replace('\n', "\r\n"));
    sandbox.ok("verify");
}

#[test]
fn disabling_is_personal_and_only_narrows() {
    let (sandbox, _) = project("--copy alpha beta", |repo| {
        repo.skill("skills/gamma");
    });
    sandbox.shell("git init -q; git add packs.* .agents/skills/beta .agents/skills/skillhold");
    sandbox.ok("disable Alpha gamma --locked").snapshot();
    sandbox.ok("disable beta").snapshot();
    sandbox.ok("sync");
    sandbox.ok("verify");
    assert_eq!(copies(&sandbox), ["beta", "skillhold"]);
    assert_eq!(sandbox.shell("git ls-files --modified --others --exclude-standard").text(), "");
    assert!(sandbox.ids().is_empty());
    assert_eq!(sandbox.json("search alpha")["skills"], serde_json::json!([]));
    sandbox.refuses("show alpha", 2).snapshot();
    ["path alpha", "resource repo:skills/alpha/SKILL.md", "get --skill-name alpha", "disable alpah", "enable other"]
        .iter()
        .for_each(|args| drop(sandbox.refuses(args, 2)));
    sandbox.ok("disable").snapshot();
    sandbox.ok("enable tools").snapshot();
    sandbox.ok("enable gamma").snapshot();
    assert_eq!(copies(&sandbox), ["alpha", "beta", "skillhold"]);
}

#[test]
fn a_skill_on_demand_has_no_copy_to_patch_and_leaves_no_file_behind_unsaid() {
    for change in ["add tools --copy alpha", "add tools --rename alpha=z", "remove alpha", "remove tools"] {
        let (sandbox, _) = project("--on-demand", |_| {});
        sandbox.refuses("patch alpha", 2).names("skillhold add tools --copy alpha");
        let folder = sandbox.ok("path alpha").text();
        crate::support::write(&std::path::Path::new(folder.trim()).join(".env"), "KEY=1");
        assert!(!sandbox.ok("sync").stderr.contains(".env"));
        sandbox.ok(change).names(&format!("files of yours: {folder}  .env"));
    }
}

#[test]
fn a_file_outside_the_skill_is_pointed_to() {
    let (sandbox, _) = project("", |repo| {
        repo.file("skills/c/SKILL.md", crate::support::skill_text("c") + "See [it](docs/it.md).\n")
            .file("docs/it.md", "It");
    });
    sandbox.refuses("resource skill:c/docs/it.md", 2).names("repo:docs/it.md");
    assert_eq!(sandbox.ok("resource repo:docs/it.md").text(), "It");
}
