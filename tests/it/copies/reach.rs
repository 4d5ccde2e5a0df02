//! Copies reach the agents that the user has, and the clones of the project.

use super::{installed, names};
use crate::support::{Run, Sandbox, write};

fn pack(sandbox: &Sandbox, name: &str, skill: &str) -> String {
    let mut repo = sandbox.repo(name);
    repo.skill(skill).file(&format!("{skill}/lib/x.py"), "").commit();
    repo.url()
}

fn has(sandbox: &Sandbox, agent: &str) -> Vec<String> {
    names(sandbox, &format!(".{agent}/skills"))
}

#[test]
fn the_first_add_finds_agents_in_the_home_and_the_environment() {
    for (file, variable, value, agent) in [
        (".claude/settings.json", "X", "", "claude"),
        (".claude.json", "X", "", "claude"),
        ("work/settings.json", "CLAUDE_CONFIG_DIR", "../home/work", "claude"),
        (".cursor/skills/x", "CLAUDECODE", "1", "claude"),
        (".kiro/x", "CLAUDECODE", "", "kiro"),
        ("x", "TERM_PROGRAM", "kiro", "kiro"),
    ] {
        let sandbox = Sandbox::new();
        write(&sandbox.home().join(file), "");
        let add = format!("add {}", pack(&sandbox, "pack", "a"));
        Run::of(sandbox.command(&add).env(variable, value)).exits(0).snapshot();
        assert!(sandbox.read("packs.toml").starts_with(&format!("agents = [\"agents\", \"{agent}\"]\n")));
        assert_eq!(has(&sandbox, agent), ["a"]);
    }
}

#[test]
fn an_agent_that_would_see_nothing_is_named() {
    let sandbox = Sandbox::new();
    write(&sandbox.home().join(".claude.json"), "");
    sandbox.ok(&format!("add {} --agent codex", pack(&sandbox, "pack", "a"))).snapshot();
    assert_eq!(sandbox.ok("sync").stderr, "");
    assert_eq!(sandbox.ok(&format!("add {} --agent none", pack(&sandbox, "other", "b"))).stderr, "");
    sandbox.ok("add pack --agent claude").snapshot();
    assert_eq!([has(&sandbox, "claude"), has(&sandbox, "codex")], [["a"], ["a"]]);
}

#[test]
fn an_agent_is_added_and_taken_away() {
    let (sandbox, repo) = installed();
    let lock = sandbox.read("packs.lock");
    sandbox.ok(&format!("add {} --agent claude-code", repo.url())).snapshot();
    sandbox.ok("add pack --agent claude");
    assert_eq!(has(&sandbox, "claude"), ["a", "b"]);
    assert_eq!(sandbox.read("packs.lock"), lock);
    sandbox.ok(&format!("add {} --agent ./tools/", pack(&sandbox, "other", "c")));
    sandbox.ok(&format!("add {} --agent none", pack(&sandbox, "unlisted", "d")));
    assert!(sandbox.ok("add --agent kiro").stderr.contains("installed for no agent: unlisted"));
    assert_eq!(has(&sandbox, "kiro"), ["a", "b", "c"]);
    sandbox.ok("remove pack --agent kiro").snapshot();
    assert_eq!(has(&sandbox, "kiro"), ["c"]);
    sandbox.ok("remove --agent Claude,./tools");
    assert_eq!((has(&sandbox, "claude").len(), names(&sandbox, "tools").len()), (0, 0));
    assert_eq!(has(&sandbox, "agents"), ["a", "b"]);
    sandbox.refuses("remove --agent claude", 2).snapshot();
    sandbox.refuses("add --agent none", 2).snapshot();
    sandbox.refuses("add --agent claude --skill a", 2).snapshot();
    sandbox.ok("verify");
}

#[test]
fn an_agent_of_one_pack_leaves_no_trace_once_it_is_removed() {
    let (sandbox, _repo) = installed();
    let manifest = sandbox.read("packs.toml");
    sandbox.ok("add pack --agent kiro");
    sandbox.ok("remove pack --agent kiro");
    assert_eq!(sandbox.read("packs.toml"), manifest);
    assert_eq!(sandbox.ok(&format!("add {}", pack(&sandbox, "other", "c"))).stderr, "");
    assert_eq!(has(&sandbox, "kiro").len(), 0);
    sandbox.ok("remove --agent agents");
    sandbox.ok("add --agent agents");
    assert_eq!(has(&sandbox, "agents"), ["a", "b", "c"]);
}

#[test]
fn the_environment_moves_user_folders_and_every_profile_stays_in_step() {
    let sandbox = Sandbox::new();
    let run = |args: &str, profile: &str| {
        let mut command = sandbox.command(args);
        command.env("CLAUDE_CONFIG_DIR", sandbox.home().join(profile));
        Run::of(command.env("XDG_CONFIG_HOME", sandbox.home().join("xdg"))).exits(0)
    };
    let ids = |folder: &str| names(&sandbox, &format!("../home/{folder}/skills"));
    run(&format!("add -g {} --agent claude,opencode", pack(&sandbox, "pack", "a")), "work");
    assert_eq!([ids("work"), ids("xdg/opencode")], [["a"], ["a"]]);
    assert!(!sandbox.home().join(".claude").exists() && !sandbox.home().join(".config").exists());
    run(&format!("add -g {}", pack(&sandbox, "other", "b")), "play");
    run("sync -g", "play");
    assert_eq!([ids("work"), ids("play")], [["a", "b"], ["a", "b"]]);
    run("verify -g", "work");
    run(&format!("add {}", pack(&sandbox, "third", "a")), "work");
    write(&sandbox.home().join("work/skills/a/extra"), "");
    run("verify", "work").names("work/skills/a shadows");
    std::fs::remove_file(sandbox.home().join("work/skills/a/extra")).unwrap();
    run("remove -g --agent claude", "play");
    assert!(ids("work").is_empty() && ids("play").is_empty());
}

#[test]
fn a_reserved_id_is_a_warning_for_the_agent_that_reserves_it() {
    let sandbox = Sandbox::new();
    let add = sandbox.ok(&format!("add {}", pack(&sandbox, "pack", "claude-api")));
    assert!(!add.stderr.contains("reserves"));
    sandbox.ok("add --agent claude").snapshot();
    assert_eq!(sandbox.ok("add pack --rename claude-api=claude-api-skill").stderr.matches("reserves").count(), 0);
    assert_eq!(has(&sandbox, "claude"), ["claude-api-skill"]);
}

#[test]
fn an_ignore_rule_that_hides_part_of_a_copy_is_a_warning() {
    for (rules, warns) in [("lib/", true), ("Lib/", false), ("lib/\n/.agents/", false), ("*.py\n!x.py", false)] {
        let sandbox = Sandbox::new();
        sandbox.shell("git init -q");
        sandbox.write(".gitignore", rules);
        let add = sandbox.ok(&format!("add {}", pack(&sandbox, "pack", "a")));
        assert_eq!(add.stderr.contains("git ignores"), warns, "{rules}");
        if warns {
            sandbox.shell(add.snapshot().stderr.split('`').nth(1).unwrap());
            sandbox.shell("git ls-files").prints("a/lib/x.py");
        }
    }
}

#[test]
fn git_can_ignore_the_copies_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.shell("git init -q");
    let untracked = || sandbox.shell("git ls-files --others --exclude-standard .agents .claude").text();
    sandbox.write(".agents/skills/own/SKILL.md", "ours");
    sandbox.write(".claude/skills/.gitignore", "*.tmp\r\n");
    let own = untracked();
    sandbox.ok(&format!("add {}", pack(&sandbox, "pack", "a")));
    sandbox.ok("add --ignore-copies");
    sandbox.ok(&format!("add {}", pack(&sandbox, "other", "b")));
    assert_eq!(untracked(), own);
    sandbox.ok("remove other");
    sandbox.write(".agents/skills/b/SKILL.md", "ours");
    assert!(untracked().contains("skills/b/"));
    sandbox.edit("packs.toml", "ignore-copies = true", "");
    sandbox.ok("sync");
    assert_eq!(sandbox.read(".claude/skills/.gitignore"), "*.tmp\r\n");
    assert_eq!(has(&sandbox, "agents"), ["a", "b", "own"]);
}

#[test]
fn committed_copies_keep_their_line_endings_in_a_clone_with_autocrlf() {
    let sandbox = Sandbox::new();
    sandbox.shell("git init -q");
    sandbox.write(".agents/skills/own/SKILL.md", "ours\n");
    sandbox.ok(&format!("add {}", pack(&sandbox, "pack", "a")));
    sandbox.shell("git add -A; git -c user.name=T -c user.email=t@example.com commit -qm Pin");
    let clone = Sandbox::new();
    clone.shell(&format!("git clone -q -c core.autocrlf=true '{}' .", sandbox.path("").display()));
    assert_eq!(clone.read(".agents/skills/own/SKILL.md"), "ours\r\n");
    clone.ok("verify");
    clone.ok("sync --locked");
    assert_eq!(clone.shell("git status --porcelain").text(), "");

    sandbox.ok("remove pack");
    assert!(!sandbox.path(".agents/skills/.gitattributes").exists());
    // A checkout from before that file stays clean until a copy is written.
    clone.shell("rm .agents/skills/.gitattributes");
    clone.ok("sync --locked");
    assert!(!clone.path(".agents/skills/.gitattributes").exists());
}

#[test]
fn a_project_below_the_top_of_a_repository_says_who_will_not_see_it() {
    let sandbox = Sandbox::new();
    sandbox.shell("git init -q; mkdir app; touch CLAUDE.md");
    sandbox.ok(&format!("-C app add {}", pack(&sandbox, "pack", "a"))).snapshot();
    assert_eq!(names(&sandbox, "app/.claude/skills"), ["a"]);
}
