//! Which folders get copies.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::{installed, names};
use crate::support::{Sandbox, skill_text};

fn source(sandbox: &Sandbox) -> String {
    let mut repo = sandbox.repo("pack");
    repo.skill("a").commit();
    repo.url()
}

#[test]
fn the_first_add_picks_the_agents_that_are_present_and_records_them() {
    let sandbox = Sandbox::new();
    for file in [".claude/settings.json", ".kiro/x", ".github/workflows/ci.yml"] {
        sandbox.write(file, "");
    }
    sandbox.ok(&format!("add {}", source(&sandbox)));
    assert!(sandbox.read("packs.toml").starts_with("agents = [\"agents\", \"claude\", \"kiro\"]\n"));
    for folder in [".agents", ".claude", ".kiro"] {
        assert_eq!(sandbox.read(&format!("{folder}/skills/a/SKILL.md")), skill_text("a"));
    }
    assert_eq!(names(&sandbox, ".agents"), ["skills"]);
    assert_eq!(sandbox.read(".skillhold/.gitignore"), "*\n");
}

#[test]
fn any_path_works_and_a_dropped_agent_loses_its_copies() {
    let sandbox = Sandbox::new();
    let add = format!("add {}", source(&sandbox));
    sandbox.refuses(&format!("{add} --agent claud"), 2).snapshot();
    sandbox.refuses(&format!("{add} --agent ./.git"), 2);
    sandbox.ok(&format!("{add} --agent 'my tools/skills' --agent Claude"));
    assert_eq!(names(&sandbox, "my tools/skills"), ["a"]);
    sandbox.edit("packs.toml", "\"my tools/skills\", ", "");
    sandbox.refuses("verify", 3).snapshot();
    sandbox.ok("sync --locked");
    assert_eq!((names(&sandbox, "my tools/skills").len(), names(&sandbox, ".claude/skills").len()), (0, 1));
}

#[test]
fn two_folders_that_are_one_by_a_link_are_written_once() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path(".claude")).unwrap();
    symlink("../.agents/skills", sandbox.path(".claude/skills")).unwrap();
    sandbox.ok(&format!("add {}", source(&sandbox))).snapshot();
    assert!(sandbox.path(".claude/skills").is_symlink());
    assert_eq!(sandbox.read(".claude/skills/a/SKILL.md"), skill_text("a"));
    sandbox.ok("verify");
}

#[test]
fn a_link_out_of_the_project_is_followed_only_once_agreed() {
    let sandbox = Sandbox::new();
    symlink(sandbox.home(), sandbox.path(".agents")).unwrap();
    let add = format!("add {}", source(&sandbox));
    sandbox.refuses(&add, 4).snapshot();
    assert!(!sandbox.home().join("skills").exists() && !sandbox.path("packs.toml").exists());
    sandbox.ok(&format!("{add} --allow-outside"));
    fs::remove_dir_all(sandbox.home().join("skills")).unwrap();
    sandbox.ok("sync");
    assert!(sandbox.home().join("skills/a/SKILL.md").exists());
}

#[test]
fn a_cloned_manifest_cannot_write_or_remove_outside_the_project_unasked() {
    for (agent, folder) in [("../elsewhere", "elsewhere"), ("~/.claude/skills", "home/.claude/skills")] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("add {} --agent {agent}", source(&sandbox)));
        let (clone, copy) = (sandbox.colleague(), format!("../{folder}/a/SKILL.md"));
        clone.refuses("sync --locked", 4).snapshot();
        assert!(!clone.path(&copy).exists());
        clone.ok("sync --locked --allow-outside");
        clone.ok("sync --locked");
        assert_eq!(clone.read(&copy), skill_text("a"));

        let clone = sandbox.colleague();
        clone.write(&copy, skill_text("a"));
        clone.ok("remove pack");
        assert!(clone.path(&copy).exists());
    }
}

#[test]
fn the_users_own_set_goes_to_the_home_folders() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.home().join(".claude")).unwrap();
    sandbox.ok(&format!("add -g {}", source(&sandbox)));
    assert!(names(&sandbox, "").is_empty());
    let copies = [".agents", ".claude"].map(|folder| sandbox.home().join(folder).join("skills/a"));
    assert!(copies.iter().all(|copy| copy.is_dir()));
    assert_eq!(sandbox.json("list -g")["skills"][0]["pinned"], true);
    sandbox.ok("verify -g --deep");
    sandbox.ok("remove -g pack");
    assert!(!copies.iter().any(|copy| copy.exists()));
}

#[test]
fn path_gives_a_verified_folder_and_makes_one_if_needed() {
    let (sandbox, _repo) = installed();
    let path = || sandbox.ok("path a").text().trim_end().to_owned();
    assert_eq!(Path::new(&path()), sandbox.path(".agents/skills/a"));
    sandbox.write(".agents/skills/a/scripts/run.py", "print(2)\n");
    let private = Path::new(&path()).to_owned();
    let script = private.join("scripts/run.py");
    assert_eq!(fs::read_to_string(&script).unwrap(), "print(1)\n");
    assert_ne!(script.metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!(sandbox.read(".agents/skills/a/scripts/run.py"), "print(2)\n");

    fs::write(private.join("result.csv"), "work").unwrap();
    sandbox.ok("path a").snapshot();
    assert!(script.exists() && !private.join("result.csv").exists());
    fs::remove_dir_all(&private).unwrap();
    fs::remove_file(sandbox.object("print(1)\n")).unwrap();
    sandbox.refuses("path a", 3);
    assert!(!private.exists());
}
