//! `versions ID` and `ID@VERSION`.

use serde_json::json;

use super::*;

fn text(id: &str, version: &str, body: &str) -> String {
    format!("---\nname: {id}\ndescription: A skill.\nmetadata:\n  version: {version}\n---\n{body}\n")
}

/// A project pinned at `r3` that keeps `r1`, with the commit of `r1`. The skill `same` kept its version as it changed.
fn history() -> (Sandbox, Repo, String) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    let mut release = |tag: &str, version: &str| {
        repo.file("alpha/SKILL.md", text("alpha", version, tag)).file("alpha/notes.md", tag);
        repo.file("same/SKILL.md", text("same", "1.0", tag)).file("steady/SKILL.md", text("steady", "1.0", ""));
        if tag == "r1" { repo.skill("gone") } else { repo.remove("gone") }.tag(tag)
    };
    let first = release("r1", "1.10");
    release("r2", "1.20");
    release("r3", "v2.0");
    sandbox.write(
        "packs.toml",
        format!("agents = []\n[packs.tools]\ngit = \"{}\"\nrev = \"r3\"\nkeep = [\"r1\"]\n", repo.url()),
    );
    sandbox.ok("sync");
    (sandbox, repo, first)
}

#[test]
fn a_version_is_declared_or_a_revision_or_a_prefix() {
    let (sandbox, _, commit) = history();
    let versions = &sandbox.json("versions alpha")["versions"];
    assert_eq!(each(versions, "version"), ["v2.0", "1.10"]);
    assert_has(&versions[1], json!({ "rev": "r1", "commit": commit, "current": false }));
    let digest = each(versions, "digest")[1];
    for version in ["1.10", "v1.10", "r1", &commit, &commit[..7].to_uppercase(), digest, &digest[7..15]] {
        assert_eq!(sandbox.ok(&format!("show alpha@{version}")).text(), text("alpha", "1.10", "r1"), "{version}");
    }
    for id in ["alpha", "alpha@2.0", "ALPHA@r3"] {
        assert_eq!(sandbox.ok(&format!("show {id}")).text(), text("alpha", "v2.0", "r3"), "{id}");
    }
    assert_eq!(sandbox.ok("resource skill:alpha@1.10/notes.md").text(), "r1");
    assert_eq!(sandbox.json("get --skill-name alpha --version r1")["version"], "1.10");
    assert_eq!(sandbox.json("get --skill-name alpha")["version"], "v2.0");
}

#[test]
fn an_unknown_or_ambiguous_version_lists_the_known_ones() {
    let (sandbox, ..) = history();
    for version in ["1.1", "r2", "1.20", "''"] {
        sandbox.refuses(&format!("show alpha@{version}"), 2).snapshot();
    }
    sandbox.refuses("show same@1.0", 2).snapshot();
    sandbox.ok("show steady@1.0");
    sandbox.refuses("versions missing", 2);
}

#[test]
fn a_skill_that_was_dropped_lives_on_only_at_its_version() {
    let (sandbox, ..) = history();
    sandbox.refuses("show gone", 2);
    sandbox.ok("show gone@r1");
    assert!(!sandbox.ids().contains(&"gone".to_owned()));
}

#[test]
fn versions_depend_on_this_lock_alone() {
    let (sandbox, repo, _) = history();
    std::fs::create_dir(sandbox.root.join("other")).unwrap();
    sandbox.ok(&format!("-C ../other add {}@r2 --agent none", repo.url()));
    sandbox.refuses("show alpha@1.20", 2);
    assert_eq!(each(&sandbox.json("versions alpha")["versions"], "rev"), ["r3", "r1"]);
    tamper(&sandbox, text("alpha", "1.10", "r1"));
    sandbox.refuses("show alpha@r1", 3);
    sandbox.ok("show alpha");
}

#[test]
fn an_older_version_can_be_checked_again_later() {
    let (sandbox, ..) = history();
    let built = sandbox.ok("worker --objective x --skill alpha@1.10 --skill alpha --receipt --task-id T --stage S");
    sandbox.write("worker.json", built.stdout);
    sandbox.ok("worker validate worker.json");
    sandbox.ok("receipts check");
    sandbox.edit("packs.toml", "keep = [\"r1\"]", "");
    sandbox.ok("sync");
    sandbox.refuses("worker validate worker.json", 3);
    sandbox.run("receipts check").exits(3);
}
