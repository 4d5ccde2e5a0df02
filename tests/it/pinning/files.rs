//! Which files of a skill are kept, and which are refused.

use std::os::unix::fs::PermissionsExt;

use super::adding;
use crate::support::{Repo, skill_text};

const LFS: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";

type Fault = (&'static str, fn(&mut Repo) -> &mut Repo);

/// Each puts something into `bad/` that no skill may hold, with the path that the refusal must name.
const FAULTS: [Fault; 13] = [
    ("bad/l", |repo| repo.link("bad/l", "/etc/passwd")),
    ("bad/l", |repo| repo.link("bad/l", "../../outside")),
    ("bad/l", |repo| repo.link("bad/l", "nothing")),
    ("bad/l", |repo| repo.link("bad/l", "m").link("bad/m", "l")),
    ("bad/l", |repo| repo.link("bad/l", ".")),
    ("bad/l", |repo| repo.link("bad/l", "..")),
    ("bad/sub", |repo| repo.submodule("bad/sub")),
    ("bad/big.bin", |repo| repo.file("bad/big.bin", LFS)),
    ("bad/aux.md", |repo| repo.file("bad/aux.md", "x")),
    ("bad/x:y", |repo| repo.file("bad/x:y", "x")),
    ("bad/docs", |repo| repo.file("bad/Docs/a", "x").file("bad/docs/b", "y")),
    ("bad/caf\u{e9}", |repo| repo.file("bad/caf\u{e9}", "x").file("bad/cafe\u{301}", "y")),
    ("bad/a\\u{1b}[2J", |repo| repo.file("bad/a\x1b[2J", "x")),
];

#[test]
fn what_no_system_can_hold_is_refused_by_path_inside_a_chosen_skill_only() {
    for (path, fault) in FAULTS {
        let (sandbox, add) = adding(|repo| fault(repo.skill("good").skill("bad")));
        let run = sandbox.refuses(&format!("{add} --skill good bad"), 2).snapshot().names(path);
        assert!(!run.stderr.contains('\x1b') && !sandbox.path("packs.lock").exists());
        sandbox.ok(&format!("{add} --exclude bad"));
        assert_eq!(sandbox.ids(), ["good"], "{path}");
    }
}

#[test]
fn links_inside_the_commit_become_real_files() {
    let (sandbox, add) = adding(|repo| {
        repo.skill("s/a").link("s/a/docs", "../../docs").link("s/a/run", "docs/tool").file("docs/x.md", "x");
        repo.link("docs/tool", "../bin/tool").script("bin/tool", "#!/bin/sh\n")
    });
    sandbox.ok(&add);
    assert_eq!(sandbox.read(".agents/skills/a/docs/x.md"), "x");
    for path in ["docs", "run", "docs/tool"] {
        assert!(!sandbox.path(&format!(".agents/skills/a/{path}")).is_symlink());
    }
    assert_ne!(sandbox.path(".agents/skills/a/run").metadata().unwrap().permissions().mode() & 0o100, 0);
    std::fs::remove_dir_all(sandbox.root.join("repos")).unwrap();
    std::fs::remove_file(sandbox.store().join("index.sqlite")).unwrap();
    sandbox.ok("verify --deep");
    sandbox.ok("sync --offline");
}

#[test]
fn bytes_are_kept_exactly_whatever_git_would_convert() {
    let text = "\u{feff}---\r\nname: a\r\ndescription: Use when: it fails\r\nversion: 1.10\r\n---\r\nbody";
    let binary: Vec<u8> = (0..=255).collect();
    let (sandbox, add) = adding(|repo| {
        repo.file("a/SKILL.md", text).file("a/my files/図.bin", &binary).file(".gitattributes", "* text eol=lf\n")
    });
    std::fs::write(sandbox.home().join(".gitconfig"), "[core]\nautocrlf = true\n").unwrap();
    sandbox.ok(&add).snapshot();
    assert_eq!(sandbox.ok("show a").text(), text);
    assert_eq!(sandbox.read(".agents/skills/a/SKILL.md"), text);
    assert_eq!(sandbox.ok("resource 'skill:a/my files/図.bin'").stdout, binary);
    let skill = &sandbox.json("list")["skills"][0];
    assert_eq!((&skill["description"], &skill["version"]), (&"Use when: it fails".into(), &"1.10".into()));
}

#[test]
fn files_that_skills_link_to_are_included() {
    let (sandbox, add) = adding(|repo| {
        repo.file(
            "s/a/SKILL.md",
            skill_text("a")
                + "[t](../../tools/t%20x.md#top), `shared/list.md`, [b](../b/SKILL.md), [no](../../gone.md)",
        );
        repo.skill("s/b")
            .file("tools/t x.md", "tool")
            .file("shared/list.md", "list")
            .file("other.md", "no")
            .file("LICENSE.txt", "terms")
    });
    sandbox.ok(&format!("{add} --skill a"));
    assert!(sandbox.read("packs.lock").contains(r#"linked = ["shared/list.md", "tools/t x.md"]"#));
    assert_eq!(sandbox.ok("resource 'repo:tools/t x.md'").text(), "tool");
    assert_eq!(sandbox.ok("resource repo:LICENSE.txt").text(), "terms");
    sandbox.refuses("resource repo:other.md", 2).snapshot();
    sandbox.edit("packs.toml", "skills = ", "include = [\"*.md\"]\nskills = ");
    sandbox.ok("sync");
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    assert_eq!(colleague.ok("resource repo:other.md").text(), "no");
}

#[test]
fn hidden_characters_are_flagged_and_never_reach_the_terminal_raw() {
    let text = "---\nname: a\ndescription: \"red \\e[31m \u{202e}txt\"\n---\nDo it.\u{e0041}\u{e0042}\n";
    let (sandbox, add) = adding(|repo| repo.file("a/SKILL.md", text));
    sandbox.ok(&add).snapshot();
    sandbox.ok("list").snapshot();
    let json = sandbox.ok("list --format json");
    assert!(json.text().is_ascii());
    assert_eq!(json.json()["skills"][0]["description"], "red \x1b[31m \u{202e}txt");
}

#[test]
fn every_skill_that_cannot_be_pinned_is_named_at_once() {
    let (sandbox, add) = adding(|repo| repo.skill("a").link("a/l", "/x").skill("b").skill("c").submodule("c/s"));
    sandbox.refuses(&format!("{add} --skill a b c"), 2).snapshot();
}

#[test]
fn a_licence_file_of_any_name_is_pinned_and_a_lock_without_it_still_proves() {
    let sandbox = crate::support::Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("skills/a").file("MIT-LICENSE", "Terms.").file("NOTICE", "Notes.").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    sandbox.ok("resource repo:MIT-LICENSE").prints("Terms.");
    // An earlier release pinned only `NOTICE`, as it does when there is nothing else.
    let shared = |lock: &str| lock.lines().find(|line| line.starts_with("shared = ")).unwrap().to_owned();
    let (lock, other) = (sandbox.read("packs.lock"), crate::support::Sandbox::new());
    repo.remove("MIT-LICENSE").commit();
    other.ok(&format!("add {}", repo.url()));
    let old = lock.replace(&shared(&lock), &shared(&other.read("packs.lock")));
    sandbox.write("packs.lock", crate::support::resealed(&old.replace("linked = [\"MIT-LICENSE\"]\n", "")));
    std::fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.ok("sync --locked");
    sandbox.ok("resource repo:NOTICE");
    sandbox.refuses("resource repo:MIT-LICENSE", 2);
}
