//! Mirrors, links and translations of one skill are one skill, and a lock keeps what it has.

use super::adding;
use super::discovery::{finds, paths};
use crate::support::{Repo, Sandbox, skill_text};

fn mirrored(repo: &mut Repo) -> &mut Repo {
    repo.skill("skills/a").skill("skills/b").skill("providers/cursor/plugin/skills/a").skill("site/.well-known/a");
    repo.file("docs/ja-JP/skills/a/SKILL.md", skill_text("a").replace("The", "ja"));
    repo.link("plugins/x/skills/alias/SKILL.md", "../../../../skills/a/SKILL.md")
}

#[test]
fn one_copy_is_taken_however_it_is_asked_for() {
    assert!(finds(mirrored, "", &["skills/a", "skills/b"]).contains("skipped 4 skills (a copy of another skill)"));
    finds(mirrored, "--skill a", &["skills/a"]);
    finds(mirrored, "--skill 'a*'", &["skills/a"]);
    finds(mirrored, "--skill docs/ja-JP/skills/a", &["docs/ja-JP/skills/a"]);
    finds(mirrored, "--path docs", &["docs/ja-JP/skills/a"]);
    let (sandbox, add) = adding(mirrored);
    sandbox.ok(&format!("{add} --list")).snapshot();
    sandbox.ok(&add);
    sandbox.ok("remove a");
    sandbox.ok("sync --relock");
    assert_eq!(sandbox.ids(), ["b"]);
}

fn pinned(build: impl FnOnce(&mut Repo) -> &mut Repo, flags: &str) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    build(&mut repo).commit();
    sandbox.ok(&format!("add {} {flags}", repo.url()));
    (sandbox, repo)
}

#[test]
fn an_update_adds_no_mirror_and_drops_nothing_that_the_defaults_would_skip() {
    let (sandbox, mut repo) = pinned(|repo| repo.skill("plugins/x/skills/a").skill("lib/b").skill("lib/c"), "");
    repo.skill("skills/a").skill("skills/d").skill("docs/zh/skills/d");
    repo.file("lib/c/SKILL.md", "---\nname: c\ndescription: d\nmetadata:\n  internal: true\n---\n");
    repo.file(".claude-plugin/marketplace.json", r#"{"plugins": [{"source": "./plugins/x"}]}"#).commit();
    sandbox.ok("update");
    assert_eq!(paths(&sandbox), ["plugins/x/skills/a", "lib/b", "lib/c", "skills/d"]);
    let lock = sandbox.read("packs.lock");
    sandbox.ok("sync --relock");
    assert_eq!(sandbox.read("packs.lock"), lock);

    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    std::fs::remove_dir_all(&repo.dir).unwrap();
    colleague.ok("remove b");
    assert_eq!(colleague.ids(), ["a", "c", "d"]);
}

#[test]
fn a_skill_that_the_manifest_no_longer_names_goes() {
    let (sandbox, _repo) = pinned(|repo| repo.skill("a").skill(".claude/skills/b"), "--skill '*' b");
    assert_eq!(sandbox.ids(), ["a", "b"]);
    sandbox.edit("packs.toml", r#", "b""#, "");
    sandbox.ok("sync");
    assert_eq!(sandbox.ids(), ["a"]);
}

#[test]
fn a_renamed_or_linked_folder_is_followed_and_the_id_stays() {
    let changes: [fn(&mut Repo) -> &mut Repo; 3] = [
        |repo| repo.file("skills/new/SKILL.md", skill_text("old")),
        |repo| repo.file("skills/new/SKILL.md", skill_text("old").replace("name: old", "name: new")),
        |repo| repo.skill("skills/new").link("skills/old", "new"),
    ];
    for change in changes {
        for flags in ["--skill old", "--skill skills/old", "--path skills/old"] {
            let (sandbox, mut repo) = pinned(|repo| repo.skill("skills/old").skill("skills/other"), flags);
            change(repo.remove("skills/old/SKILL.md")).commit();
            sandbox.ok("update");
            assert_eq!((sandbox.ids(), paths(&sandbox)), (vec!["old".into()], vec!["skills/new".into()]), "{flags}");
            assert!(sandbox.read(".agents/skills/old/SKILL.md").contains("name: old"));
            sandbox.colleague().ok("sync --locked");
        }
    }
}

#[test]
fn a_link_to_a_skill_names_it() {
    let build: fn(&mut Repo) -> &mut Repo =
        |repo| repo.skill("skills/a").skill(".src/b").link("skills/alias", "../.src/b");
    finds(build, "", &["skills/a", ".src/b"]);
    for flags in ["--skill alias", "--skill skills/alias", "--path skills/alias"] {
        finds(build, flags, &[".src/b"]);
    }
}

#[test]
fn a_skill_that_cannot_be_pinned_is_left_out_unless_it_is_named_or_pinned() {
    let (sandbox, add) = adding(|repo| {
        repo.skill("a").skill("linked").link("linked/x", "/nowhere").skill("lfs");
        repo.file("lfs/big", "version https://git-lfs.github.com/spec/v1\n").skill("sub").submodule("sub/module")
    });
    sandbox.refuses(&format!("{add} --skill a linked"), 2);
    sandbox.ok(&add).snapshot();
    assert_eq!(sandbox.ids(), ["a"]);

    let (sandbox, mut repo) = pinned(|repo| repo.skill("a").skill("b"), "");
    repo.link("b/x", "/nowhere").commit();
    sandbox.refuses("update", 2);
    assert_eq!(sandbox.ids(), ["a", "b"]);
}
