use super::{everything, pinned, with_tools};

use crate::support::Sandbox;

/// The `allowed-tools` of a copy.
fn tools(sandbox: &Sandbox, id: &str) -> Option<String> {
    let text = sandbox.read(&format!(".agents/skills/{id}/SKILL.md"));
    text.lines().find_map(|line| line.strip_prefix("allowed-tools: ")).map(str::to_owned)
}

#[test]
fn a_new_grant_stays_out_until_someone_has_seen_it() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash")).commit();
    sandbox.ok("update").snapshot();
    // As after a merge with a branch that allowed tools while the pack had none.
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "allow = [\"tools\"]\n");
    sandbox.ok("sync --locked").snapshot();
    sandbox.ok("sync --relock");
    assert_eq!(tools(&sandbox, "a"), None);
    sandbox.ok("allow tools:a").snapshot();
    assert_eq!(tools(&sandbox, "a").unwrap(), "Bash");
    assert!(!sandbox.read("packs.lock").contains("unseen"));
}

#[test]
fn no_way_around_update_widens_a_grant() {
    let widened = || {
        let (sandbox, mut repo) = pinned(" --allow tools");
        repo.file("skills/a/SKILL.md", with_tools("a", "Bash(ls)")).commit();
        sandbox.ok("update --allow tools");
        repo.file("skills/a/SKILL.md", with_tools("a", "Bash")).commit();
        (sandbox, repo)
    };
    let (sandbox, repo) = widened();
    sandbox.ok("remove a");
    sandbox.ok("update");
    sandbox.refuses(&format!("add {} --skill a", repo.url()), 4).snapshot();

    let (sandbox, _repo) = widened();
    std::fs::remove_file(sandbox.path("packs.lock")).unwrap();
    sandbox.refuses("sync", 4).snapshot();
    assert!(!sandbox.path("packs.lock").exists());

    let (sandbox, _repo) = widened();
    sandbox.edit("packs.toml", "packs.kit", "packs.team");
    sandbox.ok("sync").snapshot();
    sandbox.refuses("update", 4);
    assert_eq!(tools(&sandbox, "a").unwrap(), "Bash(ls)");
}

#[test]
fn consent_is_for_what_was_seen() {
    let (sandbox, mut repo) = pinned(" --allow tools");
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash(git:*)")).commit();
    let before = everything(&sandbox);
    sandbox.refuses("update", 4).snapshot();
    sandbox.refuses("update --no-install", 4);
    sandbox.refuses("update --allow hooks", 4);
    sandbox.ok("update --dry-run").snapshot();
    assert_eq!(everything(&sandbox), before);
    sandbox.ok("update --allow tools:a");
    assert!(sandbox.read("packs.toml").contains("allow = [\"tools\"]"));

    // The same grant needs no second answer, even where the old revision has to be fetched to tell.
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash(git:*)") + "More.").commit();
    sandbox.colleague().ok("update");
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash")).commit();
    sandbox.colleague().refuses("update", 4);
}

#[test]
fn one_refusal_names_every_pack_and_its_flags_release_nothing_else() {
    let (sandbox, mut repo) = pinned(" --allow tools");
    let (mut other, mut held) = (sandbox.repo("other"), sandbox.repo("held"));
    other.skill("c").commit();
    held.file("d/SKILL.md", with_tools("d", "Bash")).commit();
    sandbox.ok(&format!("add {} --allow tools", other.url()));
    sandbox.ok(&format!("add {}", held.url()));
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash")).commit();
    other.file("c/SKILL.md", with_tools("c", "Write")).commit();
    held.file("d/more.md", "").commit();
    sandbox.refuses("update", 4).snapshot();
    sandbox.ok("update --allow tools").snapshot();
    assert_eq!((tools(&sandbox, "c"), tools(&sandbox, "d")), (Some("Write".to_owned()), None));
}

#[test]
fn wider_consent_names_what_it_releases() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash")).commit();
    sandbox.ok("update");
    repo.skill("skills/c").commit();
    sandbox.ok("update --allow all").snapshot();
}

#[test]
fn a_moved_release_is_taken_only_once_the_question_is_answered() {
    use skillhold::{ErrorKind, Question, Settings, Skillhold, Update};
    let (sandbox, mut repo) = pinned("@v1.0.0");
    repo.file("skills/a/notes.md", "two\n").tag("v1.0.0");
    let project = Skillhold::new(Settings { start: sandbox.path(""), store: sandbox.store(), ..Default::default() });
    let (project, before) = (project.unwrap(), everything(&sandbox));
    sandbox.refuses("update", 4).snapshot();
    let plan = || project.plan_update(Update::default()).unwrap();
    assert_eq!(project.apply(plan()).unwrap_err().kind(), ErrorKind::Policy);
    assert_eq!(everything(&sandbox), before);
    let mut plan = plan();
    let [question @ Question::MovedTag(_)] = &plan.questions().to_vec()[..] else { panic!("{:?}", plan.questions()) };
    plan.agree(question);
    project.apply(plan).unwrap();
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "two\n");
}
