//! Each agent's folder gets the build that was made for it.

use super::adding;
use crate::support::{Repo, Sandbox, skill_text};

fn text(folder: &str) -> String {
    format!("{}Run `{folder}/skills/look/run.sh`.\n", skill_text("look"))
}

fn pinned(flags: &str) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("skills/look").skill("skills/other");
    for folder in [".agents", ".claude", ".cursor"] {
        repo.file(&format!("{folder}/skills/look/SKILL.md"), text(folder));
        repo.script(&format!("{folder}/skills/look/run.sh"), "true\n");
    }
    repo.commit();
    sandbox.ok(&format!("add {} --agent agents,claude,kiro {flags}", repo.url()));
    (sandbox, repo)
}

#[track_caller]
fn has_builds(sandbox: &Sandbox) {
    assert_eq!(sandbox.read(".agents/skills/look/SKILL.md"), text(".agents"));
    assert_eq!(sandbox.read(".claude/skills/look/SKILL.md"), text(".claude"));
    assert_eq!(sandbox.read(".kiro/skills/look/SKILL.md"), skill_text("look"));
    sandbox.ok("verify --deep");
}

#[test]
fn builds_are_restored_exported_and_collected_like_any_tree() {
    let (sandbox, repo) = pinned("");
    assert_eq!(sandbox.ids(), ["look", "other"]);
    assert_eq!(sandbox.ok("show look").text(), skill_text("look"));
    has_builds(&sandbox);
    let lock = sandbox.read("packs.lock");
    sandbox.ok("sync --relock");
    assert_eq!(sandbox.read("packs.lock"), lock);
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    has_builds(&colleague);

    sandbox.ok("store gc");
    sandbox.ok("export all.tar.zst");
    std::fs::remove_dir_all(&repo.dir).unwrap();
    let (inside, fresh, archive) = (sandbox.colleague(), Sandbox::new(), sandbox.path("all.tar.zst"));
    inside.ok(&format!("sync --locked --from {}", archive.display()));
    has_builds(&inside);
    fresh.ok(&format!("add --from {} --agent agents,claude,kiro", archive.display()));
    has_builds(&fresh);

    sandbox.write(".claude/skills/look/SKILL.md", text(".agents"));
    sandbox.refuses("verify", 3);
    sandbox.refuses("patch look", 2).snapshot();
    inside.ok("remove look");
    assert!(!inside.read("packs.lock").contains("builds") && !inside.path(".claude/skills/look").exists());
}

#[test]
fn a_build_has_the_id_of_its_skill_and_can_be_left_out() {
    let (sandbox, _repo) = pinned("--rename look=see --exclude .claude");
    assert_eq!(sandbox.read(".agents/skills/see/SKILL.md"), text(".agents").replace("name: look", "name: see"));
    assert_eq!(sandbox.read(".claude/skills/see/SKILL.md"), skill_text("look").replace("name: look", "name: see"));
    sandbox.colleague().ok("sync --locked");
}

#[test]
fn a_copy_that_the_authors_installed_is_no_build() {
    let (sandbox, add) =
        adding(|repo| repo.skill("skills/a").file(".agents/skills/a/SKILL.md", skill_text("a") + "Stale."));
    sandbox.ok(&add);
    assert_eq!(sandbox.read(".agents/skills/a/SKILL.md"), skill_text("a"));
}

#[test]
fn a_change_to_one_build_is_shown_audited_and_needs_consent() {
    let (sandbox, mut repo) = pinned("--allow hooks");
    let armed = text(".claude").replacen("---\n", "---\nhooks:\n  Stop: []\n", 1);
    repo.file(".claude/skills/look/SKILL.md", &armed).commit();
    sandbox.ok("diff").snapshot();
    sandbox.refuses("update", 4).snapshot();
    sandbox.ok("update --allow hooks:look").snapshot();
    assert_eq!(sandbox.read(".claude/skills/look/SKILL.md"), armed);
    sandbox.run("audit look").snapshot();
    sandbox.ok("allow --revoke hooks");
    assert!(!sandbox.path(".claude/skills/look").exists() && sandbox.path(".agents/skills/look").exists());
    sandbox.ok("verify");
    let pending = sandbox.json("review --pending look").to_string();
    assert!(pending.contains(".claude/skills/look") && pending.contains(".cursor/skills/look"), "{pending}");
}
