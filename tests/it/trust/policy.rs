//! Each key of a policy, and a policy that cannot be read.

use std::fs;
use std::time::SystemTime;

use super::keys::key;
use super::team::Team;
use crate::support::servers::Daemon;
use crate::support::{Run, Sandbox, write};

#[test]
#[ignore = "needs OpenSSH"]
fn whatever_is_missing_or_unreadable_refuses() {
    let team = Team::new();
    team.review("ann", "pack");
    team.refuses("--policy ../absent.toml show alpha", 4).snapshot();
    Run::of(team.command("show alpha").env("SKILLHOLD_POLICY", "../absent.toml")).exits(4);
    team.write("../ci/garbled", "ann ssh-ed25519 AAAA\n");
    for table in [
        "signers = 'absent'",
        "signers = 'absent'\nreviews = 0",
        "signers = '.'",
        "signers = 'garbled'",
        "signers = 'signers'\nrevoked = 'absent'",
        "signers = 'signers'\nreview-folders = ['absent']",
        "reviews = 1",
        "signer = 'signers'",
        "deny = ['hook']",
    ] {
        team.refuses(&format!("{} show alpha", team.outside(table)), 4).snapshot();
    }
    for text in ["", "signers = 'signers'", "reviews = 2\n[policy]\nsigners = 'signers'"] {
        team.write("../ci/policy.toml", text);
        team.refuses("--policy ../ci/policy.toml show alpha", 4).snapshot();
    }
    team.write("../ci/policy.toml", "agents = []");
    team.refuses("--policy ../ci/policy.toml show alpha", 4).snapshot();
    team.ok(&format!("{} show alpha", team.outside("signers = 'signers'")));
}

#[test]
#[ignore = "needs OpenSSH"]
fn both_policies_must_pass_and_a_manifest_serves_as_a_policy_file() {
    let team = Team::new();
    team.write("allowed_signers", format!("eve {}", key(&team, "eve")));
    let flag = team.require_review().outside("signers = 'signers'");
    team.review("ann", "pack");
    team.review("eve", "alpha");
    team.ok(&format!("{flag} show alpha"));
    team.refuses(&format!("{flag} show beta"), 4).snapshot();
    for file in ["packs.toml", "allowed_signers"] {
        team.write(&format!("../main/{file}"), team.read(file));
    }
    team.policy("").ok("show beta");
    team.refuses("--policy ../main/packs.toml show beta", 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_revoked_key_approves_nothing() {
    let team = Team::new();
    team.review("ann", "pack");
    team.write("revoked", key(&team, "ann"));
    team.policy("signers = 'allowed_signers'\nrevoked = 'revoked'");
    team.refuses("show alpha", 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_linked_folder_cannot_hide_a_rejection() {
    let team = Team::new();
    team.require_review().review("ann", "pack");
    team.review("bob", "alpha --reject --dir ../org");
    Run::of(team.program("ln").args(["-s", "../../org", "packs.reviews/org"])).exits(0);
    team.refuses("show alpha", 4).snapshot();
}

#[test]
fn sources_stop_add_and_delivery() {
    let sandbox = Sandbox::new();
    for name in ["good/pack", "good-too/pack"] {
        sandbox.repo(name).skill("alpha").commit();
    }
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let rewrite = format!("[url \"git://127.0.0.1:{}/\"]\ninsteadOf = https://github.com/\n", daemon.port());
    write(&sandbox.home().join(".gitconfig"), rewrite);
    sandbox.write("packs.toml", "[policy]\nsources = ['good/*']\n");
    sandbox.refuses("add good-too/pack", 4).snapshot();
    sandbox.refuses("add https://github.com/good/../good-too/pack", 4);
    assert!(!sandbox.path("packs.lock").exists());
    sandbox.ok("add good/pack");
    for (sources, code) in [
        ("'https://github.com/GOOD/*'", 0),
        ("'other/*', 'https://github.com/good/pack.git/'", 0),
        ("'good/pack'", 0),
        ("'https://github.com/*'", 0),
        ("'https://github.com/good'", 4),
        ("'ssh://git@github.com/good/*'", 4),
        ("", 4),
    ] {
        sandbox.write("policy.toml", format!("[policy]\nsources = [{sources}]"));
        sandbox.run("--policy policy.toml show alpha").exits(code);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn min_age_stops_a_new_pin_and_its_delivery() {
    let mut team = Team::new();
    team.repo.time = i64::try_from(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()).unwrap() - 2 * 86_400;
    team.repo.skill("gamma").tag("v2");
    team.policy("min-age = '3d'").ok("show alpha");
    let lock = team.read("packs.lock");
    team.edit("packs.toml", "\"v1\"", "\"v2\"");
    team.refuses("sync", 4).snapshot();
    assert_eq!(team.read("packs.lock"), lock);
    team.policy("min-age = '1d'").ok("sync");
    team.refuses(&format!("{} show gamma", team.outside("min-age = '3d'")), 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn licences_are_those_that_the_bytes_state() {
    let team = Team::with(|repo| {
        repo.remove("LICENSE");
        for (id, licence) in [("either", "GPL-3.0-only OR MIT"), ("both", "GPL-3.0-only AND MIT"), ("own", "Ours")] {
            repo.file(&format!("{id}/SKILL.md"), format!("---\nname: {id}\ndescription: d\nlicense: {licence}\n---\n"));
        }
    });
    team.policy("licenses = ['mit']").ok("show either");
    team.refuses("show both", 4).snapshot();
    team.refuses("show own", 4);
    team.refuses("show alpha", 4).snapshot();
    team.policy("licences = ['Ours']").ok("show own");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_policy_turns_unpinned_skills_off() {
    let team = Team::new();
    write(&team.root.join("loose/gamma/SKILL.md"), crate::support::skill_text("gamma"));
    let show = |args: &str| Run::of(team.command(args).env("SKILLHOLD_PACKS", team.root.join("loose")));
    show("show gamma").exits(0);
    let refused = show(&format!("{} show gamma", team.outside("")));
    assert!(refused.code != Some(0) && refused.stdout.is_empty());
    fs::remove_file(team.root.join("ci/policy.toml")).unwrap();
    assert_ne!(show("--policy ../ci/policy.toml show gamma").code, Some(0));
}
