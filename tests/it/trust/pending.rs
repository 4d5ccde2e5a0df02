//! `review --pending`.

use std::fs;

use serde_json::{Value, json};

use super::team::Team;

fn column(team: &Team, args: &str, key: &str) -> Value {
    team.json(&format!("review --pending {args}"))["pending"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].clone())
        .collect()
}

/// `v1` is approved. `v2` changes a line of `alpha` and adds the larger `added`.
fn updated() -> Team {
    let mut team = Team::with(|repo| {
        repo.file("alpha/long.md", "unchanged\n".repeat(500));
    });
    team.require_review().review("ann", "pack");
    team.repo.time += 60;
    team.repo.file("alpha/notes.md", "one\n\x1b[2Jthree\n").skill("added").file("added/a.md", "fresh\n".repeat(40));
    team.move_pin("v1", "v2");
    team
}

#[test]
#[ignore = "needs OpenSSH"]
fn it_lists_the_smallest_change_first_with_its_diff() {
    let team = updated();
    assert_eq!(column(&team, "", "id"), json!(["alpha", "added"]));
    assert_eq!(column(&team, "", "since"), json!([team.repo.git(&["rev-parse", "v1"]), null]));
    let text = team.ok("review --pending").prints("alpha/notes.md").prints("-two\n+\\u{1b}[2Jthree\n").text();
    assert!(!text.contains("unchanged") && !text.contains("+fresh") && !text.contains("beta"), "{text}");
    team.ok("review --pending added").prints("+fresh\n");

    team.review("bob", "alpha --reject");
    assert_eq!(column(&team, "", "status"), json!(["pending", "rejected"]));
    team.review("ann", "added");
    assert_eq!(team.ok("review --pending added").snapshot().text(), "");
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_diff_starts_from_the_newest_version_that_has_every_approval() {
    let mut team = updated();
    team.policy("signers = 'allowed_signers'\nreviews = 2").review("ann", "pack");
    assert_eq!(column(&team, "alpha", "since"), json!([null, null]));
    team.review("bob", "pack");
    for (from, to, signer) in [("v2", "v3", "ann"), ("v3", "v4", "eve")] {
        team.repo.time += 60;
        team.repo.file("alpha/notes.md", format!("{to}\n")).file("LICENSE", format!("Ours, {to}.\n"));
        team.move_pin(from, to);
        team.review(signer, "alpha");
    }
    let approved = team.repo.git(&["rev-parse", "v2"]);
    assert_eq!(column(&team, "", "since"), json!([approved, approved]));
    team.ok("review --pending").snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn an_approved_version_that_this_machine_never_had_is_fetched() {
    let team = updated();
    fs::remove_dir_all(team.store()).unwrap();
    team.run("sync").exits(4);
    let away = team.root.join("away");
    fs::rename(&team.repo.dir, &away).unwrap();
    team.ok("review --pending alpha").snapshot();
    fs::rename(&away, &team.repo.dir).unwrap();
    team.ok("review --pending").prints("-two\n");
}

#[test]
#[ignore = "needs OpenSSH"]
fn without_signers_everything_is_unreviewed() {
    let team = Team::new();
    team.review("ann", "pack");
    team.ok("review --pending").snapshot();
    assert_eq!(column(&team, "", "status"), json!(["unreviewed", "unreviewed", "unreviewed"]));
}

#[test]
#[ignore = "needs OpenSSH"]
fn each_file_is_printed_once_and_images_are_only_named() {
    let team = Team::with(|repo| {
        repo.file("beta/copy.md", "one\ntwo\n").file("beta/a.png", b"\x89PNG\0\0\0\0");
        repo.file("beta/logo.svg", "<svg>\n</svg>\n").file("beta/not.svg", "Plain words.\n");
    });
    team.ok("review --pending pack").snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_patch_needs_its_own_review_and_is_all_there_is_to_read() {
    let team = Team::new();
    team.require_review().review("ann", "pack");
    for line in ["first", "second"] {
        team.ok("sync");
        team.write(&format!(".agents/skills/alpha/{line}.md"), line);
        team.ok("patch alpha");
        team.refuses("show alpha", 4);
        let files = column(&team, "", "files");
        let paths: Vec<_> = files[0].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect();
        assert_eq!(paths.join(" "), if line == "first" { "first.md" } else { "first.md second.md" });
        team.review("ann", "alpha");
        team.ok("show alpha");
    }
}
