//! `project:PATH` gives no secret by default, and no edited copy.

use super::checkout;
use crate::support::{Run, skill_text};

#[test]
fn a_file_that_git_ignores_is_refused_unless_it_is_asked_for() {
    let (sandbox, _repo) = checkout();
    sandbox.shell(
        r"printf '\357\273\277.env*\r\n!.env.example\r\nbuild/\nforced\nCLAUDE.md\n' > .gitignore
          mkdir -p sub build .git/info ~/.config/git
          echo key > sub/.gitignore; echo local > .git/info/exclude; echo '*.pem' > ~/.config/git/ignore
          for file in .env .env.example build/x forced key sub/key local a.pem CLAUDE.md; do echo text > $file; done
          git add -f forced",
    );
    for file in [".env", "build/x", "sub/key", "local", "a.pem", ".skillhold/state/installed.json"] {
        sandbox.refuses(&format!("resource project:{file}"), 4).snapshot();
        sandbox.ok(&format!("resource project:{file} --allow-ignored"));
    }
    sandbox.ok("resource project:.env.example project:forced project:key");
    sandbox.ok("worker build --objective x").prints("CLAUDE.md");
    let worker = "worker build --objective x --reference project:.env";
    assert!(sandbox.run(worker).snapshot().text().is_empty());
    Run::of(sandbox.command(worker).env("SKILLHOLD_ALLOW_IGNORED", "true")).exits(0);
    sandbox.shell("rm -rf .git");
    sandbox.refuses("resource project:build/x", 4);
    sandbox.shell("rm .gitignore; mkdir .agents/skills/own; cp .env .agents/skills/own; touch .ENV");
    sandbox.write(".agents/skills/own/SKILL.md", skill_text("own"));
    for locator in ["project:.env", "project:.ENV", "skill:own/.env"] {
        sandbox.refuses(&format!("resource {locator}"), 4);
    }
}

#[test]
fn a_skill_of_the_projects_own_is_no_way_to_an_ignored_file() {
    let (sandbox, _repo) = checkout();
    sandbox.write("SKILL.md", skill_text("all"));
    sandbox.shell("echo .env > .gitignore; echo x > .env; ln -s ../.. .agents/skills/all");
    sandbox.refuses("resource skill:all/.env", 4).snapshot();
    sandbox.ok("resource skill:all/packs.toml");
}

#[test]
fn a_file_in_a_copy_is_held_to_the_lock_and_to_policy() {
    const NOTES: &str = "resource project:.agents/skills/a/docs/notes.md";
    let (sandbox, _repo) = checkout();
    sandbox.shell("echo .agents > .gitignore; mv ../store ../away; touch .agents/skills/a/.DS_Store");
    assert_eq!(sandbox.ok(NOTES).text(), "one\n");
    sandbox.refuses("resource project:.agents/skills/a/.DS_Store", 3);
    sandbox.write(".agents/skills/a/docs/notes.md", "edited");
    sandbox.refuses(&format!("{NOTES} --allow-ignored"), 3).snapshot();
    sandbox.shell("mv ../away ../store");
    sandbox.ok("sync --force");
    sandbox.shell("touch signers; printf '[policy]\nsigners = \"signers\"' >> packs.toml");
    sandbox.refuses(NOTES, 4).snapshot();
}

#[test]
fn a_file_outside_that_the_manifest_names_is_never_quoted() {
    let (sandbox, _repo) = super::checkout();
    for file in ["secret", "secrets/a.rejection", "secrets/a.rejection.sig", "secrets/index"] {
        crate::support::write(&sandbox.root.join(file), "hunter2 hunter2=hunter2 hunter2\n");
    }
    sandbox.write("nobody", "");
    let manifest = sandbox.read("packs.toml");
    for text in [
        format!("mirrors = ['../secret', '../secrets']\n{manifest}"),
        format!("{manifest}[policy]\nsigners = '../secret'"),
        format!("{manifest}[policy]\nsigners = 'nobody'\nrevoked = '../secret'"),
        format!("{manifest}[policy]\nsigners = 'nobody'\nreview-folders = ['../secrets']"),
    ] {
        sandbox.write("packs.toml", &text);
        std::fs::remove_dir_all(sandbox.store()).unwrap();
        let runs = ["sync -v", "show a", "review --pending"].map(|args| sandbox.run(args));
        let said: String = runs.iter().map(|run| run.text() + &run.stderr).collect();
        assert!(said.contains("../secret") && !said.contains("hunter2"), "{text}\n{said}");
    }
}
