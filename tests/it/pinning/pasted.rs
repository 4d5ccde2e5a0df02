//! What people paste from READMEs and browsers.

use crate::support::{Repo, Sandbox, skill_text, write};

/// `github.com/acme/skills`, with `a` and `b` at `v1`, and `c` too on `main`.
fn on_github() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("acme/skills");
    repo.skill("s/a").skill("s/b").tag("v1");
    repo.skill("s/c").commit();
    let base = repo.url().replace("acme/skills.git", "");
    let rewrite = format!("[url \"{base}\"]\ninsteadOf = https://github.com/\ninsteadOf = git@github.com:\n");
    write(&sandbox.home().join(".gitconfig"), rewrite);
    (sandbox, repo)
}

#[test]
fn every_part_of_an_address_counts() {
    let (sandbox, _repo) = on_github();
    for (typed, expected) in [
        ("'https://github.com/acme/skills#v1'", "a b"),
        ("'git@github.com:acme/skills#v1'", "a b"),
        ("'https://github.com/acme/skills#readme'", "a b c"),
        ("acme/skills@c", "c"),
        ("'acme/skills#v1@b'", "b"),
        ("acme/skills@a --rev v1 --skill b", "a b"),
        ("https://skills.sh/acme/skills/b", "b"),
        ("https://raw.githubusercontent.com/acme/skills/refs/heads/main/s/c/SKILL.md", "c"),
        ("acme/skills --skill a b -y", "a b"),
        ("--skill a acme/skills", "a"),
        ("--agent claude,agents --skill s/a c acme/skills --exclude c", "a"),
    ] {
        sandbox.ok(&format!("add {typed}"));
        assert_eq!(sandbox.ids().join(" "), expected, "{typed}");
        sandbox.ok("remove acme-skills");
    }
    for typed in ["'acme/skills#v1@c'", "acme/skills@nothing", "acme/skills/s/a --path s/b", "--skill a"] {
        sandbox.refuses(&format!("add {typed}"), 2).snapshot();
    }
}

#[test]
fn yes_gives_no_consent() {
    let (sandbox, mut repo) = on_github();
    sandbox.ok("add acme/skills --allow hooks");
    repo.file("s/a/SKILL.md", "---\nname: a\ndescription: d\nhooks:\n  Stop: []\n---\n").commit();
    sandbox.refuses("update -y", 4);
}

#[test]
fn update_takes_a_source_or_a_skill() {
    let (sandbox, mut repo) = on_github();
    sandbox.ok("add acme/skills");
    for typed in ["acme/skills", "https://github.com/acme/skills.git", "A", "acme/skills@a"] {
        repo.file("s/a/note.md", typed).commit();
        sandbox.ok(&format!("update {typed}"));
        assert_eq!(sandbox.read(".agents/skills/a/note.md"), typed);
    }
    sandbox.ok("update acme/skills@v1");
    assert_eq!(sandbox.ids(), ["a", "b"]);
    sandbox.refuses("update acme/other", 2).snapshot();
    sandbox.refuses("update acme-skills@main --latest", 2).snapshot();
}

#[test]
fn latest_skips_a_higher_tag_that_is_in_the_past() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("old").tag("v1.0.3");
    repo.skill("a").tag("v0.6.1");
    repo.skill("b").tag("v0.6.2");
    sandbox.ok(&format!("add {}@v0.6.1", repo.url()));
    sandbox.ok("update --latest").snapshot();
    assert_eq!(sandbox.ids(), ["a", "b", "old"]);
    sandbox.ok("update --rev main");
    sandbox.ok("update --latest").snapshot();
}

#[test]
fn uncommitted_work_on_skills_is_named() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").skill("b").file("b/gone.md", "x").file("README.md", "x").file(".gitignore", "*.log\n").tag("v1");
    let clone = sandbox.path("../clone");
    repo.git(&["clone", "-q", &repo.url(), clone.to_str().unwrap()]);
    write(&clone.join("README.md"), "edited");
    write(&clone.join("a/run.log"), "ignored");
    write(&clone.join("b/SKILL.md"), skill_text("b").replace('\n', "\r\n"));
    assert!(!sandbox.ok("add ../clone").stderr.contains("uncommitted"));
    write(&clone.join("a/SKILL.md"), skill_text("a") + "more\n");
    write(&clone.join("new/SKILL.md"), skill_text("new"));
    std::fs::remove_file(clone.join("b/gone.md")).unwrap();
    sandbox.ok("update").snapshot();
    assert!(!sandbox.ok("add ../clone@v1").stderr.contains("uncommitted"));
}
