//! Links, source folders and other projects' copies are not skillhold's to remove.

use std::fs;
use std::os::unix::fs::symlink;

use super::{installed, names};
use crate::support::{Sandbox, skill_text};

#[test]
fn a_link_of_the_users_outlasts_an_override_a_removal_and_force() {
    let (sandbox, _repo) = installed();
    for id in ["a", "b"] {
        fs::create_dir_all(sandbox.path("mine")).unwrap();
        fs::rename(sandbox.path(&format!(".agents/skills/{id}")), sandbox.path(&format!("mine/{id}"))).unwrap();
        symlink(format!("../../mine/{id}"), sandbox.path(&format!(".agents/skills/{id}"))).unwrap();
    }
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "overrides = ['a']\n");
    sandbox.refuses("sync", 3).snapshot();
    sandbox.ok("remove pack --force");
    for id in ["a", "b"] {
        assert_eq!(sandbox.read(&format!(".agents/skills/{id}/SKILL.md")), skill_text(id));
    }
}

#[test]
fn a_packs_own_source_folder_is_never_replaced_or_removed() {
    const FILE: &str = ".claude/skills/mine/SKILL.md";
    for is_remote in [false, true] {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("me");
        repo.skill(".claude/skills/mine").tag("v1");
        sandbox.shell(&format!("git clone -q {} .", repo.url()));
        let source = if is_remote { repo.url() } else { ".".to_owned() };
        sandbox.ok(&format!("add {source} --name me"));
        sandbox.write(FILE, "a draft");
        sandbox.refuses("sync --force", 3).snapshot();
        assert_eq!(sandbox.read(FILE), "a draft");
        sandbox.write(FILE, skill_text("mine"));
        sandbox.ok("remove me --force");
        assert_eq!(sandbox.read(FILE), skill_text("mine"));
        assert!(names(&sandbox, ".agents/skills").is_empty());
    }
}

#[test]
fn projects_that_share_a_folder_leave_each_others_copies_alone() {
    let (home, user, outside) = ("-C ../home", "-g", "-C .");
    for (first, second) in [(home, user), (user, home), (outside, user), (user, outside), (home, outside)] {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("pack");
        repo.skill("a").tag("v1");
        repo.file("a/new.md", "new").tag("v2");
        for project in [first, second] {
            sandbox.ok(&format!("{project} add {}@v1 --agent ~/.agents/skills", repo.url()));
        }
        sandbox.run(&format!("{first} update --rev v2")).exits(3).snapshot();
        sandbox.ok(&format!("{first} remove pack"));
        sandbox.ok(&format!("{second} verify"));
        sandbox.ok(&format!("{second} remove pack"));
        assert!(names(&sandbox, "../home/.agents/skills").is_empty());
    }
}
