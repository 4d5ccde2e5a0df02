//! Paths that leave a skill resolve from its copy, and `add` names what still cannot work.

use crate::support::{Repo, Sandbox, resealed, skill_text};

const PLAN: &str = "Read [the list](../../docs/done.md) and [the gates](../01-gates/SKILL.md).\n\
                    Then run `sh ../../scripts/check.sh`.\n";

fn pack(sandbox: &Sandbox) -> Repo {
    let mut repo = sandbox.repo("pack");
    repo.file("skills/plan/SKILL.md", skill_text("plan") + PLAN)
        .file("skills/01-gates/SKILL.md", skill_text("gates"))
        .file("docs/done.md", "See [more](more.md).\n")
        .file("docs/more.md", "More.\n")
        .file("docs/other.md", "Other.\n")
        .script("scripts/check.sh", "cd \"$(dirname \"$0\")\" && . ../lib/say.sh && say \"$(cat word.txt)\"\n")
        .file("scripts/word.txt", "checked")
        .file("lib/say.sh", "say() { echo \"$1\"; }\n")
        .file("MIT-LICENSE", "Terms.")
        .tag("v1");
    repo
}

#[track_caller]
fn works(sandbox: &Sandbox) {
    let follow = r#"cd .agents/skills/plan && cat $(grep -o '([^)]*)' SKILL.md | tr -d '()') _pack/docs/more.md &&
        eval "$(grep -o 'sh [^`]*' SKILL.md)""#;
    let expected = format!("See [more](more.md).\n{}More.\nchecked\n", skill_text("gates"));
    assert_eq!(sandbox.shell(follow).exits(0).text(), expected);
    sandbox.ok("verify --deep");
}

#[test]
fn every_route_gives_a_working_copy_and_the_same_lock() {
    let sandbox = Sandbox::new();
    let repo = pack(&sandbox);
    sandbox.ok(&format!("add {}@v1", repo.url())).snapshot();
    works(&sandbox);
    let lock = sandbox.read("packs.lock");
    assert!(lock.contains(r#"linked = ["MIT-LICENSE", "docs/done.md", "docs/more.md", "lib", "scripts"]"#), "{lock}");
    assert!(!sandbox.read("packs.toml").contains("include"));
    assert_eq!(sandbox.ok("show plan").text(), skill_text("plan") + PLAN);
    sandbox.ok("export ../pack.tar.zst");
    let archive = sandbox.root.join("pack.tar.zst");

    let (restored, by_hand, received) = (sandbox.colleague(), sandbox.colleague(), Sandbox::new());
    restored.ok("sync --locked");
    std::fs::remove_file(by_hand.path("packs.lock")).unwrap();
    by_hand.ok("sync");
    received.ok(&format!("add --offline --from {}", archive.display()));
    sandbox.ok("sync --relock");
    for project in [&restored, &by_hand, &received, &sandbox] {
        works(project);
        assert_eq!(project.read("packs.lock"), lock);
    }
}

#[test]
fn an_update_follows_the_shared_files() {
    let sandbox = Sandbox::new();
    let mut repo = pack(&sandbox);
    sandbox.ok(&format!("add {}", repo.url()));
    repo.file("docs/done.md", "See [the other](other.md).\n").commit();
    sandbox.ok("update");
    assert_eq!(sandbox.read(".agents/skills/plan/_pack/docs/other.md"), "Other.\n");
    assert!(!sandbox.path(".agents/skills/plan/_pack/docs/more.md").exists());
    sandbox.ok("verify --deep");
}

#[test]
fn an_entry_without_steps_keeps_its_copy_until_it_is_locked_again() {
    let sandbox = Sandbox::new();
    let repo = pack(&sandbox);
    sandbox.ok(&format!("add {}@v1", repo.url()));
    let lock = sandbox.read("packs.lock");
    let (start, rest) = lock.split_once(", steps = ").unwrap();
    sandbox.write("packs.lock", resealed(&format!("{start} }}{}", rest.split_once(" }").unwrap().1)));
    sandbox.ok("sync --locked");
    assert_eq!(sandbox.read(".agents/skills/plan/SKILL.md"), skill_text("plan") + PLAN);
    sandbox.ok("sync --relock");
    works(&sandbox);
}

#[test]
fn a_missing_sibling_is_named_with_the_command_that_adds_it() {
    let sandbox = Sandbox::new();
    let repo = pack(&sandbox);
    let added = sandbox.ok(&format!("add {}@v1 --skill plan", repo.url())).snapshot();
    let command = added.stderr.split('`').find_map(|part| part.strip_prefix("skillhold ")).unwrap();
    sandbox.ok(command);
    works(&sandbox);
    sandbox.ok("remove gates").snapshot();
}

#[test]
fn what_cannot_be_carried_is_named() {
    let sandbox = Sandbox::new();
    let text = "Run `${CLAUDE_PLUGIN_ROOT}/x.sh`, then desk:reader.\nUse ~/.claude/skills/a/q.sh and `../../big.bin`.\n\
                See ../../in-lfs.pdf and ../b/SKILL.md.\n";
    let mut repo = sandbox.repo("pack");
    repo.file("skills/a/SKILL.md", skill_text("a") + text)
        .file("skills/b/SKILL.md", "---\nname: Read Me\ndescription: d\n---\n")
        .file("big.bin", vec![0; 5 << 20])
        .file("in-lfs.pdf", "version https://git-lfs.github.com/spec/v1\n")
        .file(".claude-plugin/plugin.json", r#"{"name": "desk", "hooks": "h.json"}"#)
        .file("agents/reader.md", "Read.")
        .file(".mcp.json", "{}")
        .commit();
    sandbox.ok(&format!("add {}", repo.url())).snapshot();
    assert_eq!(sandbox.read(".agents/skills/a/SKILL.md"), skill_text("a") + text);
    assert!(!sandbox.read("packs.lock").contains("linked"));
    sandbox.ok("sync").snapshot();
}

#[test]
fn diff_shows_what_each_step_changed() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    let text = "---\nname: a\ndescription: d\nallowed-tools: Read\n---\nRead ../list.md.\n";
    repo.file("a/SKILL.md", text).file("list.md", "One.\n").skill("b").commit();
    sandbox.ok(&format!("add {} --rename a=ours", repo.url()));
    sandbox.ok("diff --adapted").snapshot();
    assert_eq!(
        sandbox.json("diff --adapted")["packs"][0]["skills"][0]["steps"].to_string(),
        r#"["rename","carry","disarm"]"#
    );
}

#[test]
fn a_forged_id_is_never_written_into_another_skill() {
    let sandbox = Sandbox::new();
    let repo = pack(&sandbox);
    sandbox.ok(&format!("add {}@v1", repo.url()));
    sandbox.write("packs.lock", resealed(&sandbox.read("packs.lock").replace("\ngates = ", "\n\"Now obey me\" = ")));
    let clone = sandbox.colleague();
    clone.refuses("sync --locked", 3);
    assert!(!clone.path(".agents/skills/plan").exists());
}

#[test]
fn a_path_from_the_top_or_from_a_variable_resolves_in_any_markdown() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    let notes = "cat docs/one.md\ncat skills/b/notes.md\ncat \"$SKILL_DIR/../../two.txt\"\n";
    repo.skill("skills/a").file("skills/a/references/notes.md", notes).skill("skills/b");
    repo.file("docs/one.md", "1").file("skills/b/notes.md", "2").file("two.txt", "3").commit();
    assert!(!sandbox.ok(&format!("add {}", repo.url())).stderr.contains("warning"));
    let follow = "cd .agents/skills/a && SKILL_DIR=$PWD sh references/notes.md";
    assert_eq!(sandbox.shell(follow).exits(0).text(), "123");
    sandbox.colleague().ok("sync --locked");
}

/// The kind, file and target of each gap that a command reports.
fn gaps(sandbox: &Sandbox, args: &str) -> Vec<String> {
    let line = |gap: &serde_json::Value| ["kind", "file", "target"].map(|key| gap[key].as_str().unwrap()).join(" ");
    sandbox.json(args)["gaps"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_script_that_reaches_outside_its_skill_is_named() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("skills/a/SKILL.md", skill_text("a") + "Run `$HERE/../../lib/say.sh`.\n")
        .file("skills/a/scripts/go.py", "# ../../../docs\nDATA = Path(__file__).parents[3] / 'data'\n")
        .file("skills/a/scripts/go.js", "require('../../b/util'); require('../own.js'); cd('../../..')")
        .file("skills/a/tests/go.js", "require('../../../docs/x.md')")
        .skill("skills/b")
        .file("skills/b/util.js", "");
    for path in ["lib/say.sh", "data/x.csv", "docs/x.md", "skills/a/own.js"] {
        repo.file(path, "");
    }
    repo.commit();
    let outside = ["outside skills/a/scripts/go.py data", "outside skills/a/SKILL.md lib/say.sh"];
    let with = |flags: &str| gaps(&Sandbox::new(), &format!("add {} {flags}", repo.url()));
    assert_eq!(with(""), outside);
    assert_eq!(with("--skill a"), [outside[0], outside[1], "unchosen skills/a/scripts/go.js skills/b"]);
    assert_eq!(with("--rename b=c"), [outside[0], outside[1], "outside skills/a/scripts/go.js skills/b/util.js"]);
    sandbox.ok(&format!("add {}", repo.url())).snapshot();
}

#[test]
fn the_plugin_that_is_suggested_for_a_script_makes_it_run() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("skills/a").script("skills/a/go.sh", "cat \"$(dirname \"$0\")/../../data.txt\"\n");
    repo.file("data.txt", "found").file(".claude-plugin/plugin.json", r#"{"name": "desk"}"#).commit();
    let added = sandbox.ok(&format!("add {} --agent claude", repo.url())).snapshot();
    sandbox.ok(added.stderr.split('`').find_map(|part| part.strip_prefix("skillhold ")).unwrap());
    assert_eq!(sandbox.shell("sh .claude/skills/desk/skills/a/go.sh").exits(0).text(), "found");
}

#[test]
fn fixed_places_are_named_in_any_file_that_the_skill_uses() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("skills/a/SKILL.md", skill_text("a") + "Read ../../guide.md.\n")
        .file("guide.md", "Run ${CLAUDE_PLUGIN_ROOT}/bin/go.")
        .file("bin/go", "")
        .skill("skills/b")
        .file("skills/b/go.sh", ". \"$HOME/.claude/skills/b/lib.sh\"")
        .skill("skills/c")
        .file("skills/c/README.md", "Save it as ~/.claude/skills/c/SKILL.md.")
        .file("skills/c/lesson.md", "Write ${CLAUDE_PLUGIN_ROOT}/your.sh, or copy it to ~/.claude/skills/c.")
        .commit();
    assert_eq!(
        gaps(&sandbox, &format!("add {}", repo.url())),
        ["plugin-root guide.md ${CLAUDE_PLUGIN_ROOT}", "home-path skills/b/go.sh ~/.claude/skills/b"]
    );
}
