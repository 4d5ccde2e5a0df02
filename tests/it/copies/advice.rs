//! What a command suggests does just what it says, and nothing that matters goes unsaid.

use super::{installed, names};
use crate::support::{Run, Sandbox, skill_text};

const TOOLS: &str = "---\ndescription: d\nallowed-tools: Read\n---\n";

/// The arguments of the command that is suggested just after `words`.
fn suggested(run: &Run, words: &str) -> String {
    let (_, after) = run.stderr.split_once(&format!("{words} `skillhold ")).expect(&run.stderr);
    after.split('`').next().unwrap().to_owned()
}

#[test]
fn keeping_what_was_left_out_releases_no_other_skill() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for id in ["a", "b", "c"] {
        repo.file(&format!("{id}/SKILL.md"), TOOLS);
    }
    repo.file("prose/SKILL.md", skill_text("prose") + "Use `println!` and `foo`");
    repo.file("real/SKILL.md", skill_text("real") + "!`date`").commit();
    let added = sandbox.ok(&format!("add {}", repo.url()));
    let commands = ["a tool", "a command"].map(|end| suggested(&added, &format!("{end}; to allow it, run")));
    assert_eq!(commands, ["allow pack tools:a tools:b tools:c", "allow pack shell:prose"]);
    commands.iter().for_each(|command| drop(sandbox.ok(command)));
    sandbox.refuses("allow real", 2).snapshot();
    assert_eq!(names(&sandbox, ".agents/skills"), ["a", "b", "c", "prose"]);
}

#[test]
fn a_suggested_command_acts_on_the_same_packs() {
    for scope in ["-g", "-C 'other one'"] {
        let sandbox = Sandbox::new();
        sandbox.write("other one/x", "");
        let mut repo = sandbox.repo("pack");
        repo.file("t/SKILL.md", "---\ndescription: d\nallowed-tools: Bash(echo `skillhold sync`)\n---\n").commit();
        let command = suggested(&sandbox.ok(&format!("add {scope} {}", repo.url())), "to allow it, run");
        assert_eq!(command, format!("{scope} allow pack tools:t"));
        sandbox.ok(&command).names("Bash(echo `skillhold sync`)");
        sandbox.shell("find .. -path '*/.agents/skills/t/SKILL.md' -exec sh -c 'echo x >> \"$0\"' {} ';'");
        sandbox.refuses(&format!("{scope} verify"), 3).names(&format!("`skillhold {scope} sync --force`"));
    }
}

#[test]
fn with_no_lock_and_no_copies_grants_are_shown_before_they_are_written() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("t/SKILL.md", TOOLS).commit();
    sandbox.ok(&format!("add {} --allow all", repo.url()));
    repo.file("t/SKILL.md", TOOLS.replace("Read", "Bash")).commit();
    sandbox.shell("rm -r packs.lock .agents .skillhold");
    let run = sandbox.ok("sync").snapshot().names("this will install");
    assert_eq!(run.stderr.matches("t: tools Bash").count(), 1);
}

#[test]
fn the_hint_for_a_home_path_keeps_the_pin_and_the_choice() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    let pinned = skill_text("a") + "Run ~/.claude/skills/a/run.sh\n";
    repo.file("skills/a/SKILL.md", &pinned).skill("skills/b").tag("v1");
    repo.skill("skills/a").commit();
    sandbox.ok(&suggested(&sandbox.ok(&format!("add {}@v1 --path skills", repo.url())), "hint: run"));
    assert_eq!(names(&sandbox, "../home/.claude/skills"), ["a"]);
    assert_eq!(sandbox.read("../home/.claude/skills/a/SKILL.md"), pinned);
}

#[test]
fn claude_config_dir_is_a_sign_before_its_folder_exists() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").commit();
    let add = format!("add {}", repo.url());
    Run::of(sandbox.command(&add).env("CLAUDE_CONFIG_DIR", sandbox.home().join("cc"))).exits(0);
    assert_eq!(names(&sandbox, ".claude/skills"), ["a"]);
}

#[test]
fn a_link_in_place_of_local_state_is_refused_before_anything_is_written() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").commit();
    sandbox.shell("mkdir ../out; ln -s ../out .skillhold");
    sandbox.refuses(&format!("add {}", repo.url()), 1).names(".skillhold is a link");
    assert_eq!(names(&sandbox, ""), [".skillhold"]);
}

#[test]
fn keys_that_git_would_commit_are_named() {
    let (sandbox, _repo) = installed();
    sandbox.shell("git init -q; echo KEY=1 > .agents/skills/a/scripts/.env");
    for command in ["sync", "verify"] {
        sandbox.ok(command).snapshot().names("add `.env` to .gitignore");
    }
    sandbox.write(".gitignore", ".env\n");
    for command in ["sync", "verify"] {
        assert!(!sandbox.ok(command).stderr.contains("git"));
    }
}

#[test]
fn files_left_in_an_earlier_private_copy_are_named() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("b").commit();
    sandbox.ok(&format!("add {} -a none", repo.url()));
    let old = sandbox.ok("path b").text().trim().to_owned();
    sandbox.shell(&format!("cd '{old}'; echo KEY=1 > .env; echo x > notes.txt"));
    repo.file("b/new.md", "new").commit();
    sandbox.ok("update");
    sandbox.ok("path b").names(&old).names(".env");
}

#[test]
fn a_skipped_skill_comes_with_the_command_that_adds_it() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    let marketplace = r#"{"name": "m", "plugins": [{"name": "kit", "source": "./kit"}]}"#;
    repo.skill("kit/skills/a").skill("extra/b").file(".claude-plugin/marketplace.json", marketplace).commit();
    let added = sandbox.ok(&format!("add {}", repo.url())).snapshot();
    sandbox.ok(&suggested(&added, "or")).prints("extra/b");
    sandbox.ok(&suggested(&added, "run"));
    assert_eq!(names(&sandbox, ".agents/skills"), ["a", "b"]);
}

#[test]
fn only_the_directories_that_were_written_are_named() {
    let (sandbox, _repo) = installed();
    sandbox.ok("add pack --agent claude").prints("Wrote 2 copies to .claude/skills\n");
}

#[test]
fn the_users_files_stay_with_a_renamed_skill() {
    let (sandbox, _repo) = installed();
    sandbox.write(".agents/skills/a/.env", "KEY=1");
    sandbox.write(".agents/skills/a/node_modules/x/index.js", "x");
    sandbox.ok("add pack --rename a=ours").snapshot();
    assert_eq!(names(&sandbox, ".agents/skills"), ["b", "ours"]);
    assert_eq!(sandbox.read(".agents/skills/ours/.env"), "KEY=1");
    assert_eq!(sandbox.read(".agents/skills/ours/node_modules/x/index.js"), "x");
    sandbox.ok("verify");
}

#[test]
fn a_users_file_in_a_copy_is_read_only_when_asked_for() {
    let (sandbox, _repo) = installed();
    sandbox.write(".agents/skills/a/.env", "KEY=1");
    sandbox.refuses("resource project:.agents/skills/a/.env", 4).snapshot();
    assert_eq!(sandbox.ok("resource --allow-ignored project:.agents/skills/a/.env").text(), "KEY=1");
    sandbox.write(".agents/skills/a/added.md", "x");
    sandbox.refuses("resource --allow-ignored project:.agents/skills/a/added.md", 3);
}

#[test]
fn a_patch_is_offered_only_where_it_works() {
    let (sandbox, mut repo) = installed();
    sandbox.edit(".agents/skills/a/notes.md", "one", "ours");
    assert!(sandbox.refuses("verify", 3).stderr.contains("skillhold patch"));
    repo.file("a/notes.md", "three\n").tag("v2");
    for command in ["update pack --rev v2", "sync", "verify"] {
        let stderr = sandbox.refuses(command, 3).stderr;
        assert!(!stderr.contains("skillhold patch") && stderr.contains("sync --force"), "{stderr}");
    }

    let own = Sandbox::new();
    own.write("skills/a/SKILL.md", skill_text("a"));
    own.ok("add ./skills");
    own.write(".agents/skills/a/SKILL.md", skill_text("a") + "Edited.");
    own.refuses("sync", 3).snapshot();
}

#[test]
fn a_patch_that_breaks_the_frontmatter_is_warned_of() {
    let (sandbox, _repo) = installed();
    sandbox.edit(".agents/skills/a/SKILL.md", "description:", "descriptoin:");
    sandbox.ok("patch a").snapshot();
}

#[test]
fn a_renamed_skill_stays_disabled_and_comes_back_under_its_id() {
    let (sandbox, _repo) = installed();
    sandbox.ok("disable b");
    sandbox.ok("add pack --rename b=z");
    assert_eq!(names(&sandbox, ".agents/skills"), ["a"]);
    sandbox.ok("enable z");
    let manifest = sandbox.read("packs.toml");
    assert_eq!(sandbox.ok("remove z").stderr, "");
    sandbox.ok("add pack --skill z");
    assert_eq!(
        (names(&sandbox, ".agents/skills"), sandbox.read("packs.toml")),
        (vec!["a".into(), "z".into()], manifest)
    );
}

#[test]
fn a_skill_in_a_plugin_is_not_taken_for_a_pinned_one() {
    let (sandbox, shop) = crate::plugins::shop();
    sandbox.ok(&format!("add {} --plugin kit --allow all --agent gemini", shop.url()));
    let id = names(&sandbox, ".gemini/skills").remove(0);
    sandbox.write(&format!(".gemini/skills/{id}/SKILL.md"), "Edited");
    for (command, code) in [("sync".to_owned(), 3), (format!("patch {id}"), 2), (format!("remove kit:{id}"), 2)] {
        sandbox.refuses(&command, code).snapshot();
    }
}

#[test]
fn the_built_in_skill_goes_without_a_backup() {
    let (sandbox, _repo) = installed();
    sandbox.ok("add pack --on-demand");
    assert_eq!(names(&sandbox, ".agents/skills"), ["skillhold"]);
    assert_eq!(sandbox.ok("remove pack").stderr, "");
    assert!(names(&sandbox, ".agents/skills").is_empty() && !sandbox.path(".skillhold/backups").exists());
}
