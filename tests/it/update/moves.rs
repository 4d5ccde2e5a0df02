use super::{everything, pinned};
use crate::support::servers::{Daemon, Relay};
use crate::support::{Sandbox, skill_text, write};

#[test]
fn a_branch_is_followed_and_the_copies_with_it() {
    let (sandbox, mut repo) = pinned("");
    let manifest = sandbox.read("packs.toml");
    repo.file("skills/a/notes.md", "two\n").remove("skills/b").skill("skills/c").script("skills/a/run", "x").commit();
    sandbox.ok("update").snapshot();
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "two\n");
    assert!(!sandbox.path(".agents/skills/b").exists());
    assert_eq!(sandbox.read("packs.toml"), manifest);
    sandbox.ok("verify --deep");
    sandbox.ok("update").snapshot();
}

#[test]
fn a_tag_stays_until_latest_is_asked_for() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    sandbox.edit("packs.toml", "\"v1.0.0\"", "\"v1.0.0\" # reviewed");
    for tag in ["v1.10.0", "v1.9.0", "v2.0.0-beta"] {
        repo.file("skills/a/notes.md", tag).tag(tag);
    }
    sandbox.ok("update").snapshot();
    sandbox.ok("update --latest");
    assert!(sandbox.read("packs.toml").contains("rev = \"v1.10.0\" # reviewed"));
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "v1.10.0");
    sandbox.ok("update kit --rev v2.0.0-beta");
    sandbox.ok("update --latest").snapshot();
}

#[test]
fn a_moved_tag_is_taken_only_by_update_and_never_quietly() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    let old = repo.git(&["rev-parse", "main"]);
    let new = repo.file("skills/a/notes.md", "two\n").tag("v1.0.0");
    sandbox.ok("sync");
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "one\n");
    sandbox.ok("update --dry-run -q").snapshot();
    assert_eq!(sandbox.json("update --dry-run")["moved_tags"][0]["to"], new);
    sandbox.refuses("update", 4).snapshot();
    sandbox.ok("update --rev v1.0.0 --keep").snapshot();
    assert!(sandbox.read("packs.toml").contains(&format!("keep = [\"{old}\"]")));
    sandbox.ok(&format!("show a@{}", &old[..8]));
}

#[test]
fn keep_names_a_tag_by_its_name_and_a_branch_by_its_commit() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    let second = repo.file("skills/b/SKILL.md", skill_text("b") + "two").commit();
    sandbox.ok("update --rev main --keep");
    repo.file("skills/b/SKILL.md", skill_text("b") + "three").tag("v1.0.0");
    sandbox.ok("update --keep");
    sandbox.ok("update --keep").snapshot();
    assert!(sandbox.read("packs.toml").contains(&format!("keep = [\"v1.0.0\", \"{second}\"]")));
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    assert_eq!(colleague.ok("show b@v1.0.0").text(), skill_text("b"));
    assert_eq!(colleague.ok(&format!("show b@{second}")).text(), skill_text("b") + "two");
    // Going back by a kept name that has since moved is following a moved tag.
    sandbox.ok("update --rev v1.0.0 --dry-run").snapshot();
}

#[test]
fn a_pin_can_go_back_to_a_kept_revision() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    repo.file("skills/b/SKILL.md", skill_text("b") + "two").tag("v2.0.0");
    sandbox.ok("update --latest --keep");
    sandbox.ok("update --rev v1.0.0 --keep");
    assert_eq!(sandbox.ok("show b@v1.0.0").text(), skill_text("b"));
    assert_eq!(sandbox.ok("show b@v2.0.0").text(), skill_text("b") + "two");
}

#[test]
fn a_dry_run_changes_nothing_and_no_install_leaves_the_copies() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/notes.md", "two\n").commit();
    let before = everything(&sandbox);
    sandbox.ok("update --dry-run --locked").snapshot();
    sandbox.refuses("update --locked", 2);
    sandbox.refuses("update nope", 2);
    sandbox.refuses("update --rev nope", 2);
    sandbox.refuses("update --format sarif", 2);
    assert_eq!(everything(&sandbox), before);
    sandbox.ok("update --no-install");
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "one\n");
    sandbox.ok("sync --locked");
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "two\n");
}

#[test]
fn one_pack_that_cannot_move_stops_them_all() {
    let (sandbox, mut repo) = pinned("");
    let mut other = sandbox.repo("other");
    other.skill("c").commit();
    sandbox.ok(&format!("add {}", other.url()));
    repo.file("skills/a/notes.md", "two\n").commit();
    other.link("c/out", "../../etc").commit();
    let before = everything(&sandbox);
    sandbox.refuses("update", 2).snapshot();
    sandbox.refuses("update --rev main", 2).snapshot();
    std::fs::remove_dir_all(&other.dir).unwrap();
    sandbox.refuses("update", 1);
    assert_eq!(everything(&sandbox), before);
    sandbox.ok("update kit");
}

#[test]
fn policy_on_age_stops_an_update() {
    let (sandbox, mut repo) = pinned("");
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "\n[policy]\nmin-age = \"3d\"\n");
    repo.time = jiff::Timestamp::now().as_second();
    repo.skill("skills/c").commit();
    let before = everything(&sandbox);
    sandbox.refuses("update", 4);
    sandbox.ok("diff").snapshot();
    assert_eq!(everything(&sandbox), before);
}

#[test]
fn edits_and_the_projects_own_folders_survive() {
    let (sandbox, mut repo) = pinned("");
    sandbox.write(".agents/skills/a/notes.md", "mine\n");
    sandbox.write(".agents/skills/c/SKILL.md", "my own");
    repo.file("skills/a/notes.md", "two\n").file("skills/b/new.md", "new").skill("skills/c").commit();
    sandbox.refuses("update", 3).snapshot();
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "mine\n");
    assert_eq!(sandbox.read(".agents/skills/b/new.md"), "new");
    sandbox.ok("update --force").snapshot();
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "two\n");
    assert_eq!(sandbox.read(".agents/skills/c/SKILL.md"), "my own");
}

#[test]
fn a_fresh_clone_updates_its_committed_copies_with_an_empty_store() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/notes.md", "two\n").remove("skills/b").commit();
    for lost in [sandbox.store(), sandbox.path(".skillhold")] {
        std::fs::remove_dir_all(lost).unwrap();
    }
    sandbox.ok("update --keep");
    assert!(!sandbox.path(".agents/skills/b").exists());
    sandbox.ok("verify --deep");
}

#[test]
fn moved_skills_are_followed_however_they_were_chosen() {
    for choice in
        ["", "--path skills", "--skill skills/a --rename skills/a=z", "--skill 'skills/*'", "--exclude skills/b"]
    {
        let (sandbox, mut repo) = pinned(&format!("@v1.0.0 {choice}"));
        let ids = sandbox.ids();
        repo.remove("skills").skill("lib/new/a").skill("lib/new/b").tag("v2.0.0");
        sandbox.ok("diff --latest").snapshot();
        sandbox.ok("update --latest --keep");
        assert_eq!(sandbox.ids(), ids, "{choice}");
        let lock = sandbox.read("packs.lock");
        sandbox.ok("sync --relock");
        assert_eq!(sandbox.read("packs.lock"), lock, "{choice}");
        sandbox.ok("update --rev v1.0.0");
        assert_eq!(sandbox.ids(), ids, "{choice}");
    }
}

#[test]
fn a_chosen_skill_that_is_gone_has_to_be_let_go() {
    let (sandbox, mut repo) = pinned(" --skill a --skill b");
    repo.remove("skills/b").commit();
    sandbox.ok("diff").snapshot();
    sandbox.refuses("update", 2).snapshot();
    sandbox.ok("remove b");
    sandbox.ok("update");
}

#[test]
fn it_settles_a_lock_whose_two_sides_disagree() {
    let (sandbox, mut repo) = pinned("");
    let ours = sandbox.read("packs.lock");
    repo.file("skills/a/notes.md", "two\n").commit();
    sandbox.ok("update");
    sandbox.write("packs.lock", format!("<<<<<<< ours\n{ours}=======\n{}>>>>>>> theirs\n", sandbox.read("packs.lock")));
    sandbox.refuses("sync --relock", 3).snapshot();
    assert!(!sandbox.ok("update kit").text().contains("added"));
    sandbox.ok("verify --deep --locked");
}

#[test]
fn only_new_blobs_are_fetched() {
    let sandbox = Sandbox::new();
    let (mut repo, mut random) = (sandbox.repo("kit"), fastrand::Rng::with_seed(1));
    repo.skill("a").file("a/big", (0..500_000).map(|_| random.u8(..)).collect::<Vec<_>>()).commit();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let relay = Relay::start(daemon.port());
    let served = relay.reroute(&daemon.url("kit"));
    write(&sandbox.home().join(".gitconfig"), format!("[url \"{served}\"]\ninsteadOf = https://github.com/o/kit\n"));
    sandbox.ok("add o/kit");
    assert!(relay.take_traffic().received > 500_000);
    repo.file("a/small", "new").commit();
    sandbox.refuses("update --offline", 3);
    assert_eq!(sandbox.json("update")["packs"][0]["fetched"], 1);
    let traffic = relay.take_traffic();
    assert!(traffic.received < 5_000 && traffic.connections == 1, "{traffic:?}");
}

#[test]
fn a_skill_that_leaves_the_path_alone_is_followed_and_said_once() {
    for choice in [" --path skills --skill b", " --skill skills/b --rename skills/b=z"] {
        let (sandbox, mut repo) = pinned(choice);
        let ids = sandbox.ids();
        repo.remove("skills/b").skill("other/b").commit();
        assert_eq!(sandbox.ok("update").stderr.matches("moved to `other/b`").count(), 1);
        assert_eq!(sandbox.ids(), ids);
        assert!(!sandbox.ok("sync --relock").text().contains("added"));
    }
}

#[test]
fn what_names_nothing_is_bad_input_or_a_warning() {
    let (sandbox, repo) = pinned("");
    sandbox.refuses(&format!("add {}@{} --name x", repo.url(), "1".repeat(40)), 2).snapshot();
    let keys = "rename = { nope = \"z\" }\ninclude = [\"docs/**\", \"skills/*/notes.md\"]\n";
    sandbox.write("packs.toml", sandbox.read("packs.toml") + keys);
    let run = sandbox.ok("sync").snapshot();
    assert!(!run.stderr.contains("notes.md"));
}

#[test]
fn accepting_a_moved_tag_keeps_the_range() {
    let (sandbox, mut repo) = pinned("@^1");
    repo.file("skills/a/notes.md", "two\n").tag("v1.0.0");
    sandbox.refuses("update", 4).names("`skillhold update kit --rev '^1'`");
    sandbox.ok("update kit --rev ^1");
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "two\n");
}
