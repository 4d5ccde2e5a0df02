//! `ban` and `--recursive`.

use super::{append, has_copy, kit};
use crate::support::{Sandbox, skill_text};

#[test]
fn a_ban_follows_a_skill_through_renames_and_versions() {
    let sandbox = Sandbox::new();
    let mut repo = kit(&sandbox, "kit", &["deploy", "lint"]);
    sandbox.ok(&format!("add {} --rename deploy=ship", repo.url()));
    append(&sandbox, "packs.toml", "[policy]\nban = [{ name = 'Deploy', reason = 'It leaks tokens.' }]\n");
    sandbox.refuses("show ship", 4).snapshot();
    sandbox.refuses("sync", 4).snapshot();
    assert!(!has_copy(&sandbox, "ship") && has_copy(&sandbox, "lint"));

    repo.file("other/moved/SKILL.md", skill_text("deploy") + "More.\n").remove("skills").commit();
    sandbox.ok("remove kit");
    sandbox.ok(&format!("add {} --rename other/moved=fresh", repo.url()));
    sandbox.refuses("show fresh", 4).snapshot();
    assert!(!has_copy(&sandbox, "fresh"));
}

#[test]
fn a_refused_directory_loses_its_copies_and_holds_up_no_other_ban() {
    for rule in ["ban = ['./ours', 'deploy']", "ban = ['deploy']\nsources = ['file:///*']"] {
        let sandbox = Sandbox::new();
        sandbox.write("ours/own/SKILL.md", skill_text("own"));
        sandbox.ok("add ./ours");
        sandbox.ok(&format!("add {}", kit(&sandbox, "kit", &["deploy", "lint"]).url()));
        append(&sandbox, "packs.toml", &format!("[policy]\n{rule}\n"));
        sandbox.refuses("sync", 4);
        assert_eq!(["own", "deploy", "lint"].map(|id| has_copy(&sandbox, id)), [false, false, true], "{rule}");
    }
}

#[test]
fn a_ban_that_just_misses_is_warned_of_with_what_to_write() {
    let sandbox = Sandbox::new();
    let repo = kit(&sandbox, "kit", &["deploy"]);
    sandbox.ok(&format!("add {}", repo.url()));
    append(&sandbox, "packs.toml", "[policy]\nban = ['Kit', 'kit/deploy', 'skills/deploy', 'acme/deploy', 'other']\n");
    assert_eq!(sandbox.ok("verify").snapshot().stderr, sandbox.ok("sync").stderr);
}

#[test]
fn a_ban_names_a_source_or_one_of_its_skills() {
    let sandbox = Sandbox::new();
    let (one, two) = (kit(&sandbox, "one", &["a", "b"]), kit(&sandbox, "two", &["c", "d"]));
    sandbox.ok(&format!("add {}", one.url()));
    sandbox.ok(&format!("add {}", two.url()));
    append(&sandbox, "packs.toml", &format!("[policy]\nban = ['{0}#a', '{0}#c']\n", one.url()));
    sandbox.refuses("sync", 4);
    assert_eq!(["a", "b", "c"].map(|id| has_copy(&sandbox, id)), [false, true, true]);

    sandbox.edit("packs.toml", "#c'", "'");
    sandbox.refuses("sync", 4).snapshot();
    assert_eq!(["b", "c"].map(|id| has_copy(&sandbox, id)), [false, true]);
    sandbox.ok("remove one");
    sandbox.ok("sync");
    sandbox.refuses(&format!("add {}", one.url()), 4).snapshot();
}

#[test]
fn one_command_covers_every_project_below_a_folder() {
    let sandbox = Sandbox::new();
    let mut repo = kit(&sandbox, "kit", &["deploy", "lint"]);
    sandbox.refuses("list --recursive", 2).snapshot();
    for (project, skill) in [("api", "deploy"), ("apps/web", "lint"), ("node_modules/x", "lint"), ("skill/x", "lint")] {
        let manifest = format!("[packs.kit]\ngit = '{}'\nrev = 'v1.0.0'\nskills = ['{skill}']\n", repo.url());
        sandbox.write(&format!("{project}/packs.toml"), manifest);
    }
    sandbox.write("skill/SKILL.md", skill_text("skill"));
    sandbox.ok("sync --recursive").snapshot();
    sandbox.ok("list --recursive").snapshot();
    sandbox.ok("verify --recursive").snapshot();
    repo.tag("v1.1.0");
    sandbox.run("outdated --recursive --exit-code").exits(3).snapshot();

    append(&sandbox, "api/.agents/skills/deploy/SKILL.md", "Edited.\n");
    sandbox.write("broken/packs.toml", "[packs");
    sandbox.run("verify --recursive").exits(3).snapshot();
    let report = sandbox.run("verify --recursive --format json").exits(3).json();
    let kinds = report["projects"].as_array().unwrap().iter().map(|project| project["error"]["kind"].as_str());
    assert_eq!(Vec::from_iter(kinds), [Some("mismatch"), None, Some("input")]);
}

#[test]
fn projects_that_pin_the_same_files_share_their_declared_name_and_no_id() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.file("skills/folder/SKILL.md", skill_text("declared")).commit();
    for (project, id, ban) in [("a", "one", "one"), ("b", "two", "one"), ("c", "three", "declared")] {
        sandbox.write(&format!("{project}/packs.toml"), "");
        sandbox.ok(&format!("-C {project} add {} --rename skills/folder={id}", repo.url()));
        append(&sandbox, &format!("{project}/packs.toml"), &format!("[policy]\nban = ['{ban}']\n"));
    }
    let report = sandbox.run("verify --recursive --format json").exits(4).json();
    let kinds = report["projects"].as_array().unwrap().iter().map(|project| project["error"]["kind"].as_str());
    assert_eq!(Vec::from_iter(kinds), [Some("policy"), None, Some("policy")]);
}

#[test]
fn syncing_many_clones_lists_the_grants_that_it_installs() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.file("skills/a/SKILL.md", super::with_tools("a", "Bash(make)")).commit();
    sandbox.ok(&format!("add {} --agent agents --allow tools", repo.url()));
    std::fs::remove_dir_all(sandbox.path(".agents")).unwrap();
    sandbox.ok("sync --recursive").snapshot();
    std::fs::remove_dir_all(sandbox.path(".agents")).unwrap();
    std::fs::remove_file(sandbox.path("packs.lock")).unwrap();
    sandbox.ok("sync --recursive").snapshot();
}
