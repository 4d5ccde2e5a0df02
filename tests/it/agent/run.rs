use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::*;
use crate::support::{Run, skill_text, write};

const COPY: &str = ".agents/skills/alpha/SKILL.md";

#[test]
fn the_command_starts_on_restored_copies_and_has_the_last_word() {
    let (origin, _) = project("", |_| {});
    let sandbox = origin.colleague();
    assert_eq!(sandbox.ok(&format!("run -- cat {COPY}")).snapshot().text(), skill_text("alpha"));
    sandbox.run("run sh -c 'echo \"$@\"; exit 7' sh --force -q").exits(7).snapshot();
    sandbox.run("run -- no-such-agent").exits(127).snapshot();
    sandbox.run("run -- ./packs.toml").exits(126);
    sandbox.ok("run -- sh -c 'test -z \"$SKILLHOLD_LOCKED\"'");
    // It does not hold the project while the command runs.
    sandbox.ok(&format!("run -- {} sync", env!("CARGO_BIN_EXE_skillhold")));

    write(&sandbox.root.join("policy.toml"), "[policy]\n");
    let mut outside =
        sandbox.command("-C project --policy policy.toml run -- sh -c 'cat $SKILLHOLD_POLICY packs.toml'");
    Run::of(outside.current_dir(&sandbox.root)).exits(0).prints("[policy]\n").prints("[packs.tools]");

    let mut child = sandbox.command("run -- sh -c 'echo; exec sleep 600'").stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    sandbox.shell(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn nothing_starts_unless_all_is_as_the_lock_says() {
    let (sandbox, _) = project("--agent agents,claude --allow shell", |repo| {
        repo.file("skills/risky/SKILL.md", SHELL_SKILL);
    });
    sandbox.write(COPY, "Edited.");
    sandbox.refuses("run -- echo started", 3).snapshot();
    sandbox.ok("run --force -- echo started").snapshot();

    write(&sandbox.home().join(".claude/skills/beta/SKILL.md"), "Mine.");
    sandbox.refuses("run -- claude", 3).snapshot();
    sandbox.ok("run -- true").snapshot();

    let manifest = sandbox.read("packs.toml");
    make_stale(&sandbox);
    sandbox.refuses("run -- echo started", 3).snapshot();
    sandbox.write("packs.toml", manifest);
    set_policy(&sandbox, DENY_SHELL);
    sandbox.refuses("run -- echo started", 4).snapshot();
    Sandbox::new().refuses("run -- echo started", 2);
}

#[test]
fn a_receipt_names_the_skills_that_have_copies() {
    let (sandbox, _) = project("--copy second --rename beta=second", |_| {});
    sandbox.ok("run --receipt --task-id T --stage S -- sh -c 'test -s .skillhold/context/*.json'");
    let receipt = &sandbox.json("receipts check")["receipts"][0];
    assert_eq!((receipt["command"].as_str(), each(&receipt["resources"], "id")), (Some("run"), vec!["second"]));
    sandbox.shell("rm -r .skillhold/context; touch .skillhold/context");
    sandbox.refuses("run --receipt --task-id T --stage S -- echo started", 1);
}
