//! Where skills come from, and which source wins.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{Run, skill_text, write};

/// Writes a skill at a path from the sandbox's root. Its text ends with that path.
fn put(sandbox: &Sandbox, folder: &str) {
    write(&sandbox.root.join(folder).join("SKILL.md"), skill_text(folder.rsplit('/').next().unwrap()) + folder);
}

fn run(sandbox: &Sandbox, variables: &[(&str, &str)], args: &str) -> Run {
    Run::of(sandbox.command(args).envs(variables.iter().copied()))
}

#[track_caller]
fn ids(sandbox: &Sandbox, variables: &[(&str, &str)], flags: &str) -> String {
    each(&run(sandbox, variables, &format!("list --format json {flags}")).exits(0).json()["skills"], "id").join(" ")
}

#[test]
fn each_source_wins_over_the_later_ones() {
    let (sandbox, _) = plain_project();
    let order = [
        ("project/.agents/skills", "project"),
        ("first", "external-pack"),
        ("second", "external-pack"),
        ("scientific-agent-skills/skills", "discovered"),
        ("home/.agents/skills", "discovered"),
        ("home/.codex/skills", "discovered"),
        ("home/.claude/skills", "discovered"),
    ];
    for (root, _) in order {
        ["shared", "alpha", "skillhold"].iter().for_each(|id| put(&sandbox, &format!("{root}/{id}")));
    }
    let variables = [("SKILLHOLD_PACKS", "../first,../second"), ("SKILLHOLD_DISCOVER", "true")];
    let shown = run(&sandbox, &variables, "show alpha skillhold --format json").exits(0).json();
    assert_eq!(each(&shown["skills"], "source"), ["lock", "built-in"]);
    assert_eq!(ids(&sandbox, &variables, ""), "alpha beta shared");
    for (root, source) in order {
        let shown = &run(&sandbox, &variables, "show shared --format json").exits(0).json()["skills"][0];
        assert_has(shown, json!({ "source": source, "pinned": false, "digest": null }));
        assert!(shown["content"].as_str().unwrap().ends_with(&format!("{root}/shared")));
        fs::remove_dir_all(sandbox.root.join(root).join("shared")).unwrap();
    }
}

#[test]
fn roots_are_split_on_commas_and_separators_and_a_missing_one_blocks_nothing() {
    let (sandbox, _) = plain_project();
    for folder in ["one/scientific-skills/a", "two/skills/b", "three/c", "three/too/deep"] {
        put(&sandbox, folder);
    }
    write(&sandbox.root.join("three/folder/SKILL.md/x"), "");
    let variables = [("SKILLHOLD_PACKS", "../one:../missing, ../two ,,packs.toml:../three/")];
    assert_eq!(ids(&sandbox, &variables, ""), "a alpha b beta c");
    let packs = run(&sandbox, &variables, "packs --format json").exits(0).json();
    assert_eq!(each(&packs["packs"], "name"), ["tools", "one", "two", "three"]);
}

#[test]
fn discovery_is_on_outside_a_project_and_off_inside_one() {
    let (inside, outside) = (plain_project().0, Sandbox::new());
    for sandbox in [&inside, &outside] {
        for folder in
            ["scientific-agent-skills/scientific-skills/sibling", "home/.claude/skills/ambient", "chosen/instead"]
        {
            put(sandbox, folder);
        }
    }
    assert_eq!(ids(&outside, &[], ""), "ambient sibling");
    assert_eq!(ids(&outside, &[("SKILLHOLD_AGENT_PACKS", "../chosen")], ""), "instead sibling");
    assert_eq!(ids(&outside, &[("SKILLHOLD_DISCOVER", "false")], ""), "");
    assert_eq!(ids(&inside, &[], ""), "alpha beta");
    assert_eq!(ids(&inside, &[("SKILLHOLD_DISCOVER", "TRUE")], ""), "alpha ambient beta sibling");
    run(&inside, &[("SKILLHOLD_DISCOVER", "perhaps")], "list").exits(2).snapshot();
    assert_eq!(outside.path("").read_dir().unwrap().count(), 0, "reading wrote something");
}

#[test]
fn unpinned_packs_are_off_under_locked_or_a_policy() {
    let (sandbox, _) = plain_project();
    for folder in ["root/outer", "home/.agents/skills/ambient", "project/.agents/skills/own"] {
        put(&sandbox, folder);
    }
    let variables = [("SKILLHOLD_PACKS", "../root"), ("SKILLHOLD_DISCOVER", "true")];
    assert_eq!(ids(&sandbox, &variables, ""), "alpha ambient beta outer own");
    assert_eq!(ids(&sandbox, &variables, "--locked"), "alpha beta own");
    run(&sandbox, &variables, "show outer --locked").exits(2);
    set_policy(&sandbox, DENY_SHELL);
    assert_eq!(ids(&sandbox, &variables, ""), "alpha beta");
    sandbox.refuses("show own", 4);
}

#[test]
fn a_broken_locked_skill_never_falls_through() {
    let (sandbox, _) = plain_project();
    for folder in ["root/alpha", "root/beta", "project/.agents/skills/alpha"] {
        put(&sandbox, folder);
    }
    let refused = |args: &str| assert_eq!(run(&sandbox, &[("SKILLHOLD_PACKS", "../root")], args).exits(3).text(), "");
    tamper(&sandbox, skill_text("alpha"));
    for args in
        ["show alpha", "resource skill:alpha/SKILL.md", "get --skill-name alpha", "worker --objective x --skill alpha"]
    {
        refused(args);
    }
    let lock = sandbox.read("packs.lock");
    sandbox.write("packs.lock", lock.lines().filter(|line| !line.starts_with("beta")).collect::<Vec<_>>().join("\n"));
    refused("show beta");
    fs::remove_file(sandbox.path("packs.lock")).unwrap();
    refused("show beta");
}

#[test]
fn a_project_folder_takes_a_locked_id_only_through_overrides() {
    let sandbox = Sandbox::new();
    put(&sandbox, "project/.agents/skills/alpha");
    let mut repo = sandbox.repo("tools");
    repo.skill("alpha").skill("beta").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    assert!(sandbox.read("packs.toml").contains("overrides = [\"alpha\"]"));
    sandbox.write(".agents/skills/beta/SKILL.md", "An edited copy.");
    sandbox.write(".agents/skills/other/SKILL.md", skill_text("beta") + "It claims the id.");
    let shown = sandbox.json("show alpha beta");
    assert_eq!(each(&shown["skills"], "source"), ["project", "lock"]);
    assert_eq!(shown["skills"][1]["content"], skill_text("beta"));
    assert_eq!(sandbox.ids(), ["alpha", "beta", "other"]);
}

#[test]
fn pack_label_category_source_and_pinned_state_go_with_a_skill() {
    let sandbox = Sandbox::new();
    put(&sandbox, "scientific-agent-skills/skills/scanpy");
    let check = |source: &str, pack: &str| {
        let facts = json!({
            "pack": pack, "label": "Scientific Agent Skills", "category": "scientific",
            "source": source, "pinned": source == "lock",
        });
        for (args, place) in [
            ("list", "/skills/0"),
            ("search scanpy", "/skills/0"),
            ("show scanpy", "/skills/0"),
            ("context scanpy", "/skills/0"),
            ("get --skill-name scanpy", ""),
            ("worker --objective x --skill scanpy", "/worker_context/skill_bodies/0"),
        ] {
            assert_has(sandbox.json(args).pointer(place).unwrap(), facts.clone());
        }
    };
    check("discovered", "scientific-agent-skills");
    let mut repo = sandbox.repo("scientific-agent-skills");
    repo.skill("skills/scanpy").commit();
    sandbox.ok(&format!("add {} --name sci", repo.url()));
    check("lock", "sci");
    sandbox.edit("packs.toml", "[packs.sci]\n", "[packs.sci]\nlabel = \"Lab\"\ncategory = \"bio\"\n");
    assert_has(&sandbox.json("show scanpy")["skills"][0], json!({ "label": "Lab", "category": "bio" }));
}

#[test]
fn an_unpinned_skill_serves_nothing_through_a_link() {
    let (sandbox, _) = plain_project();
    put(&sandbox, "project/.agents/skills/own");
    sandbox.write(".agents/skills/own/notes.md", "Notes.");
    std::os::unix::fs::symlink(sandbox.path(""), sandbox.path(".agents/skills/own/link")).unwrap();
    sandbox.ok("resource skill:own/notes.md").snapshot();
    sandbox.refuses("resource skill:own/link/packs.toml", 2);
}
