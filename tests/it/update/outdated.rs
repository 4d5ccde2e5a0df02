use super::{everything, pinned};

#[test]
fn it_reports_newer_tags_and_changes_nothing() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    sandbox.ok("outdated --exit-code").snapshot();
    for tag in ["v1.9.0", "v1.10.0", "v2.0.0-rc.1", "nightly"] {
        repo.file("skills/a/notes.md", tag).tag(tag);
    }
    let before = everything(&sandbox);
    sandbox.run("outdated --exit-code").exits(3).snapshot();
    assert_eq!(sandbox.json("outdated")["packs"][0]["status"], "newer-tag");
    assert_eq!(everything(&sandbox), before);
}

#[test]
fn it_tells_a_moved_tag_from_a_moved_branch_and_a_lost_one() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    sandbox.ok(&format!("add {}@main --name tip", repo.url()));
    let now = repo.skill("skills/c").tag("v1.0.0");
    let short = &now[..12];
    sandbox.ok("outdated").snapshot().names(short);
    let report = sandbox.json("outdated");
    assert_eq!([&report["packs"][0]["status"], &report["packs"][1]["status"]], ["moved-tag", "moved-branch"]);
    assert_eq!(report["packs"][1]["upstream"], now);
    repo.git(&["tag", "-d", "v1.0.0"]);
    sandbox.run("outdated kit --exit-code").exits(3).snapshot();
}

#[test]
fn an_annotated_tag_has_not_moved_and_a_commit_counts_as_its_tag() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    repo.git(&["tag", "-f", "-a", "-m", "release", "v1.0.0", "main"]);
    sandbox.ok("outdated --exit-code");
    sandbox.ok(&format!("update --rev {}", repo.git(&["rev-parse", "main"])));
    repo.skill("skills/c").tag("v1.1.0");
    sandbox.ok("outdated").snapshot();
}

#[test]
fn a_repository_that_cannot_be_asked_fails_the_check_but_not_the_others() {
    let (sandbox, repo) = pinned("@v1.0.0");
    let mut other = sandbox.repo("other");
    other.skill("c").commit();
    sandbox.ok(&format!("add {}", other.url()));
    std::fs::remove_dir_all(&repo.dir).unwrap();
    sandbox.run("outdated").exits(1).snapshot();
}
