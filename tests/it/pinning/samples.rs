//! Real packs, served by `git daemon`. They are not part of the project: see CONTRIBUTING.md.

use crate::support::Sandbox;
use crate::support::samples;
use crate::support::servers::Daemon;

#[test]
#[ignore = "needs the sample packs"]
fn real_packs_add_with_no_options_and_restore_to_the_same_bytes() {
    let folder = samples::built(&samples::ALL.map(|(name, _)| name));
    let daemon = Daemon::start(&folder);
    let sandbox = Sandbox::new();
    for (name, skills) in samples::ALL {
        let run = sandbox.ok(&format!("add {} --name {name}", daemon.url(name)));
        assert!(run.stderr.lines().count() <= 20, "{}", run.stderr);
        assert_eq!(sandbox.json(&format!("list {name}"))["skills"].as_array().unwrap().len(), skills, "{name}");
    }
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    colleague.ok("verify --deep").prints("927 skills");
    let mut git = sandbox.program("git");
    git.arg("--git-dir")
        .arg(folder.join("scientific-agent-skills.git"))
        .args(["show", "latest:skills/scanpy/SKILL.md"]);
    assert_eq!(colleague.ok("show scanpy").stdout, git.output().unwrap().stdout);
}
