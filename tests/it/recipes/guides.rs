//! Every command of the guides.

use std::fs;

use super::page::Page;
use super::team::{NEW_LINE, SELF_APPROVED, Team, sh, shell};
use crate::support::servers::Daemon;
use crate::support::{Run, Sandbox, skill_text, write};

const COPY: &str = ".agents/skills/writing-plans/SKILL.md";

#[test]
#[ignore = "needs OpenSSH"]
fn a_team_pins_reviews_updates_and_rejects() {
    let (mut team, mut page) = (Team::new(), Page::read("docs/guide-team.md"));
    sh(&team.ann, &page.take(&["Pin a pack"])).prints("debugging");
    sh(&team.ann, &page.take(&["Require a review"])).varies_but_says("needs 1 approval");
    sh(&team.ann, &page.take(&["Read and sign"])).prints("How to brainstorming.");

    team.publish();
    let (colleague, join) = (team.clone_of("main"), page.take(&["Join the project"]));
    sh(&colleague, &join);
    assert_eq!(colleague.read(COPY), skill_text("writing-plans"));

    sh(&team.ann, &page.take(&["Take an update"])).prints(&format!("+{NEW_LINE}"));
    sh(&colleague, &format!("git pull -q\n{join}"));
    assert!(colleague.read(COPY).contains(NEW_LINE));

    sh(&team.ann, &page.take(&["Stop a skill"])).varies_but_says("Starts a server.");
    sh(&colleague, &format!("git pull -q\n{join}"));
    for machine in [&team.ann, &colleague] {
        assert!(!machine.path(".agents/skills/brainstorming").exists());
        assert_eq!(sh(machine, "git status --porcelain").text(), "");
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_ci_run_repeats_after_its_upstream_is_gone() {
    let (mut team, mut page) = (Team::reviewed(), Page::read("docs/guide-ci.md"));
    sh(&team.ann, &page.take(&["Keep a mirror"]));
    team.publish();

    let check = page.take(&["Set up the job", "Check a pull request"]);
    team.propose(SELF_APPROVED);
    let job = team.clone_of("proposal");
    Run::of(&mut shell(&job, &check)).exits(4).varies_but_says("writing-plans is refused");
    assert!(fs::read_to_string(job.home().join("summary.md")).unwrap().contains(NEW_LINE));

    team.lose_upstream();
    let (first, second) = (team.clone_of("main"), team.clone_of("main"));
    sh(&first, &check);
    // The agent here only prints a skill that it was given. Real ones are tested in `agents`.
    let agent = format!(
        "mkdir ../bin; printf '#!/bin/sh\\ncat {COPY}' > ../bin/claude; chmod +x ../bin/claude; PATH=$PWD/../bin:$PATH\n"
    );
    sh(&first, &(agent.clone() + &page.take(&["Set up the job", "Run the agent, and keep a record"])));
    fs::copy(first.home().join("receipts.tar"), second.home().join("receipts.tar")).unwrap();
    sh(&second, &(agent + &page.take(&["Set up the job", "Repeat it"]))).varies_but_says("Checked 1 receipt");
    assert_eq!([first.read("plan.md"), second.read("plan.md")], [0, 1].map(|_| skill_text("writing-plans")));
}

#[test]
fn an_author_writes_changes_and_links_skills() {
    let (author, mut page) = (Sandbox::new(), Page::read("docs/authoring.md"));
    sh(&author, &page.take(&["Write a skill", "Change it", "Check it"])).prints("+Then list");
    assert_eq!(author.read(".claude/skills/release-notes/SKILL.md"), author.read("skills/release-notes/SKILL.md"));

    author.repo("kit").skill("skills/deploy").commit();
    let daemon = Daemon::start(&author.root.join("repos"));
    let config = format!("[url \"git://127.0.0.1:{}/\"]\ninsteadOf = https://github.com/acme/\n", daemon.port());
    write(&author.home().join(".gitconfig"), config);
    sh(&author, &page.take(&["Try an edit to a pack before you publish it"])).prints("Ask before you deploy.");
    assert_eq!(author.read(".claude/skills/deploy/SKILL.md"), skill_text("deploy"));
}

/// Runs `script` with no git, in a network namespace that has no route.
fn inside(site: &Sandbox, script: &str, variables: &[(&str, &str)]) -> Run {
    let sealed = r#"
        routes=$(PATH=$PATH:/usr/sbin:/sbin; ip -4 route show table all; ip -6 route show table all)
        test -z "$routes"
        tools=$(mktemp -d -p ..)
        ln -s $(type -P skillhold cat cp tar zstd) "$tools"
        PATH=$(realpath "$tools")"#;
    let mut command = shell(site, r#"exec unshare --map-root-user --net bash -euo pipefail -c "$SCRIPT""#);
    Run::of(command.env("SCRIPT", format!("{sealed}\n{script}")).envs(variables.iter().copied()))
}

#[test]
#[ignore = "needs OpenSSH"]
fn an_air_gapped_site_restores_updates_and_serves() {
    const POLICY: &str = "Inside: set the policy";
    let (mut team, mut page) = (Team::reviewed(), Page::read("docs/guide-air-gap.md"));
    let (site, disk) = (Sandbox::new(), assert_fs::TempDir::new().unwrap());
    let (media, signers) = (disk.to_str().unwrap(), team.ann.read("allowed_signers"));
    let export = |team: &Team, script: String| {
        let printed = Run::of(shell(&team.ann, &script).env("MEDIA", media)).exits(0).text();
        printed.split_whitespace().find(|word| word.starts_with("blake3:")).unwrap().to_owned()
    };
    let run = |site: &Sandbox, script: &str, digest: &str| {
        write(&site.home().join("site/allowed_signers"), &signers);
        inside(site, script, &[("MEDIA", media), ("SHARE", media), ("DIGEST", digest)])
    };

    let digest = export(&team, page.take(&["Outside: export"]));
    let restore = page.take(&[POLICY, "Inside: restore"]);
    run(&site, &restore, &format!("blake3:{}", "0".repeat(64))).exits(3);
    assert!(!site.path("packs.lock").exists());
    run(&site, &restore, &digest).exits(0).prints(&skill_text("writing-plans"));
    assert_eq!(site.read("packs.lock"), team.ann.read("packs.lock"));

    team.publish();
    team.follow(&["Take an update"]);
    let digest = export(&team, page.take(&["Outside: export an update"]));
    run(&site, &page.take(&[POLICY, "Inside: take the update"]), &digest).exits(0).prints(&format!("+{NEW_LINE}"));
    assert_eq!(site.read(COPY), team.ann.read(COPY));

    run(&site, &page.take(&[POLICY, "Inside: serve other machines"]), "").exits(0);
    let other = site.colleague();
    let sync = page.take(&[POLICY]) + "SKILLHOLD_MIRRORS=$SHARE/packs skillhold sync --locked";
    run(&other, &sync, "").exits(4);
    run(&other, &format!("cp -r '{}' .\n{sync}", site.path("packs.reviews").display()), "").exits(0);
    assert_eq!(other.read(COPY), team.ann.read(COPY));
}
