//! Every way of delivering a skill is gated, and no way of inspecting one is.

use super::team::Team;

/// Commands that hand out `alpha`.
const DELIVERIES: &[&str] = &[
    "show alpha",
    "show beta alpha",
    "show alpha@v1",
    "resource skill:alpha/notes.md",
    "resource repo:alpha/notes.md",
    "path alpha",
    "get --category external --skill-name alpha",
    "get --category external --skill-name alpha --version v1",
    "context alpha",
];

#[test]
fn every_command_refuses_with_nothing_on_stdout() {
    let team = Team::new();
    let ci = team.outside("signers = 'signers'");
    let each = |check: &dyn Fn(&str)| {
        for (command, format) in DELIVERIES.iter().flat_map(|command| [(command, "text"), (command, "json")]) {
            check(&format!("{ci} --format {format} {command}"));
        }
    };
    team.review("ann", "beta");
    each(&|command| drop(team.refuses(command, 4).says("alpha is refused").says("ann, bob")));
    team.review("ann", "alpha");
    each(&|command| drop(team.ok(command)));
    team.review("bob", "alpha --reject");
    each(&|command| drop(team.refuses(command, 4).says("rejected by bob")));
}

#[test]
fn a_catalog_for_the_agent_leaves_out_what_is_refused() {
    let team = Team::new();
    team.require_review().refuses("context", 4);
    team.review("ann", "beta");
    for command in ["context", "get --category external"] {
        assert!(!team.ok(command).prints("The beta skill.").text().contains("The alpha skill."), "{command}");
    }
}

#[test]
fn copies_follow_the_reviews() {
    let team = Team::new();
    team.require_review().review("ann", "beta");
    team.refuses("verify", 4).says("alpha is refused");
    team.refuses("sync", 4).says("alpha is refused");
    assert!(!team.has_copy("alpha") && team.has_copy("beta"));
    team.review("ann", "alpha");
    team.ok("sync");
    team.ok("verify");
    assert!(team.has_copy("alpha"));
    team.review("bob", "alpha --reject");
    team.refuses("sync", 4).says("rejected by bob");
    assert!(!team.has_copy("alpha"));
}

#[test]
fn a_kept_revision_is_judged_by_its_own_bytes() {
    let mut team = Team::new();
    team.edit("packs.toml", "rev =", "keep = [\"v1\"]\nrev =");
    team.repo.file("alpha/notes.md", "changed\n");
    team.move_pin("v1", "v2");
    team.require_review().review("ann", "pack");
    team.ok("show alpha beta@v1");
    team.refuses("resource skill:alpha@v1/notes.md", 4);
    team.refuses("show alpha@v1", 4).says("skillhold review alpha@");
    team.review("ann", "alpha@v1");
    team.ok("show alpha@v1");
    team.review("bob", "pack@v1 --reject");
    team.refuses("show alpha@v1", 4);
    team.ok("show alpha");
}

#[test]
fn an_unreviewed_pack_can_be_pinned_and_inspected() {
    let team = Team::new();
    let mut second = crate::support::Sandbox::repo(&team, "second");
    second.skill("gamma").commit();
    team.require_review().ok(&format!("add {}", second.url())).says("review");
    assert!(!team.has_copy("gamma"));
    for command in ["list", "versions gamma", "audit", "sbom", "report page.html"] {
        team.ok(command);
    }
}
