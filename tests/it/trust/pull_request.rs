//! Nothing that a pull request can edit loosens what `--policy` enforces.

use std::fs;

use super::keys::{key, signers};
use super::team::Team;
use crate::support::{Sandbox, resealed};

const HOOKED: &str = "---\nname: hooked\ndescription: d\nhooks:\n  Stop: []\n---\n";

fn entry(team: &Team) -> toml_edit::Item {
    team.read("packs.lock").parse::<toml_edit::DocumentMut>().unwrap()["packs"]["pack"].clone()
}

/// Replaces text in the lock and seals it again, as anyone can.
fn reseal(team: &Team, from: &str, to: &str) {
    let lock = team.read("packs.lock");
    assert!(lock.contains(from), "{from} is not in {lock}");
    team.write("packs.lock", resealed(&lock.replace(from, to)));
}

fn commit(team: &Team) -> String {
    entry(team)["commit"].as_str().unwrap().to_owned()
}

fn alpha(team: &Team) -> String {
    entry(team)["skills"]["alpha"]["tree"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_its_own_policy_or_signers() {
    let team = Team::new();
    let ci = team.outside("signers = 'signers'");
    team.write("signers", signers(&team, &["eve"]));
    team.write("allowed_signers", format!("ann {}", key(&team, "eve")));
    team.review("eve", "pack");
    for table in ["", "signers = 'signers'", "signers = 'allowed_signers'", "signers = 'signers'\nreviews = 0"] {
        team.policy(table).ok("show alpha");
        team.refuses(&format!("{ci} show alpha"), 4);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_deleting_a_rejection_or_revoking_its_key() {
    let team = Team::new();
    team.review("ann", "pack");
    let own = team.review("bob", "alpha --reject");
    team.review("bob", "alpha --reject --dir ../ci/reviews");
    for ending in ["", ".sig"] {
        fs::remove_file(format!("{own}{ending}")).unwrap();
    }
    team.write("revoked", key(&team, "bob"));
    team.policy("signers = 'allowed_signers'\nrevoked = 'revoked'").ok("show alpha");
    let ci = team.outside("signers = 'signers'\nreview-folders = ['reviews']");
    team.refuses(&format!("{ci} show alpha"), 4).snapshot();
    team.edit("packs.toml", "rev =", "rename = { alpha = \"a\" }\nrev =");
    team.ok("sync");
    team.refuses(&format!("{ci} show a"), 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_hiding_or_allowing_a_grant() {
    let team = Team::with(|repo| {
        repo.file("hooked/SKILL.md", HOOKED).skill("outer").file("outer/inner/SKILL.md", HOOKED);
    });
    team.ok("allow pack all");
    reseal(&team, ", grants = [\"hooks\"]", "");
    let ci = team.outside("deny = ['hooks']");
    team.ok(&format!("{ci} show alpha"));
    for id in ["hooked", "outer"] {
        team.refuses(&format!("{ci} show {id}"), 4).snapshot();
    }
    team.refuses(&format!("{ci} verify"), 4);
    team.run(&format!("{ci} sync --locked")).exits(4);
    assert!(team.has_copy("alpha") && !team.has_copy("hooked") && !team.has_copy("outer"));
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_keeping_the_reviewed_commit_over_other_bytes() {
    let mut team = Team::new();
    team.review("ann", "pack");
    let reviewed = commit(&team);
    team.repo.file("alpha/notes.md", "changed\n");
    team.move_pin("v1", "v2");
    reseal(&team, &commit(&team), &reviewed);
    let ci = team.outside("signers = 'signers'");
    team.refuses(&format!("{ci} show alpha"), 4);
    team.refuses("review alpha --key ../home/ann", 3).snapshot();
    // A policy that goes by the commit's date alone is guarded by the proof.
    let ci = team.outside("min-age = '3d'");
    team.run(&format!("{ci} sync --locked")).exits(3);
    team.refuses(&format!("{ci} verify --deep"), 3);
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_passing_other_bytes_off_as_the_renamed_copy() {
    let mut team = Team::new();
    team.review("ann", "pack");
    let (reviewed, tree) = (team.read("packs.lock"), alpha(&team));
    team.repo.file("alpha/notes.md", "changed\n");
    team.move_pin("v1", "v2");
    let other = alpha(&team);
    team.edit("packs.toml", "\"v2\"", "\"v1\"");
    team.write("packs.lock", reviewed);
    reseal(&team, &tree, &format!("{tree}\", copy = \"{other}"));
    assert_eq!(team.read(".agents/skills/alpha/notes.md"), "changed\n");
    let ci = team.outside("signers = 'signers'");
    for command in ["path alpha", "verify"] {
        team.refuses(&format!("{ci} {command}"), 3);
    }
    team.run(&format!("{ci} sync --locked")).exits(3);
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_claiming_an_allowed_url() {
    let team = Team::new();
    let mut allowed = Sandbox::repo(&team, "allowed");
    allowed.skill("other").tag("v1");
    let ci = team.outside(&format!("sources = ['{}']", allowed.url()));
    team.refuses(&format!("{ci} show alpha"), 4).snapshot();
    reseal(&team, &team.repo.url(), &allowed.url());
    team.refuses(&format!("{ci} show alpha"), 3).snapshot();
    team.edit("packs.toml", &team.repo.url(), &allowed.url());
    fs::remove_dir_all(team.store()).unwrap();
    fs::remove_dir_all(team.path(".agents")).unwrap();
    assert_ne!(team.run(&format!("{ci} sync --locked")).code, Some(0));
    team.refuses(&format!("{ci} show alpha"), 3);
    assert!(!team.has_copy("alpha"));
}

#[test]
#[ignore = "needs OpenSSH"]
fn not_by_a_folder_of_its_own() {
    let team = Team::new();
    team.review("ann", "pack");
    team.edit("packs.toml", "rev =", "overrides = [\"alpha\"]\nrev =");
    team.ok("sync");
    for id in ["alpha", "mine"] {
        team.write(&format!(".agents/skills/{id}/SKILL.md"), format!("---\nname: {id}\ndescription: d\n---\nUnread."));
        team.ok(&format!("show {id}")).prints("Unread.");
    }
    let ci = team.outside("signers = 'signers'");
    assert!(!team.run(&format!("{ci} show alpha")).text().contains("Unread."));
    team.refuses(&format!("{ci} show mine"), 4);
}
