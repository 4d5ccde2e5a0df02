//! Whatever names a skill goes on meaning that skill, when the user or upstream renames or moves it.

use crate::support::{Repo, Sandbox, skill_text};

fn with_tools(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Acts as {}.\nallowed-tools: Bash\n---\n", &name[..1])
}

fn added(options: &str) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    for id in ["a", "b", "c"] {
        repo.file(&format!("skills/{id}/SKILL.md"), with_tools(id));
    }
    repo.commit();
    sandbox.ok(&format!("add {} {options}", repo.url()));
    (sandbox, repo)
}

fn copy(sandbox: &Sandbox, id: &str) -> String {
    sandbox.read(&format!(".agents/skills/{id}/SKILL.md"))
}

#[test]
fn after_any_renames_each_skill_has_what_it_had() {
    let mut random = fastrand::Rng::with_seed(22);
    for choice in ["", "--skill a,b,c"] {
        let (sandbox, _repo) = added(&format!("{choice} --allow tools:a --copy a,b"));
        sandbox.ok("allow --writable a/cache");
        sandbox.write(".agents/skills/b/ours.md", "Ours");
        sandbox.ok("patch b");
        let mut ids = ["a", "b", "c", "x", "y"];
        for _ in 0..8 {
            let old = ids;
            random.shuffle(&mut ids);
            let renames: String = (0..3).map(|at| format!(" --rename {}={}", old[at], ids[at])).collect();
            sandbox.ok(&format!("add kit{renames}"));
            let ([a, b, c, ..], manifest) = (ids, sandbox.read("packs.toml"));
            assert!(copy(&sandbox, a).contains("Acts as a.\nallowed-tools"), "{renames}\n{manifest}");
            assert!(copy(&sandbox, b).contains("Acts as b.\n---"), "{renames}\n{manifest}");
            assert_eq!(sandbox.read(&format!(".agents/skills/{b}/ours.md")), "Ours");
            assert!(!sandbox.path(".agents/skills").join(c).exists(), "{renames}\n{manifest}");
            assert!(sandbox.ok(&format!("show {c}")).text().contains("Acts as c."));
            assert!(manifest.contains(&format!("writable = [\"{a}/cache\"]")), "{renames}\n{manifest}");
        }
        sandbox.ok("verify --deep");
    }
}

#[test]
fn a_swap_that_is_run_again_changes_nothing() {
    let (sandbox, repo) = added("--rename a=b --rename b=a");
    sandbox.ok(&format!("add {} --rename a=b --rename b=a", repo.url()));
    assert!(copy(&sandbox, "a").contains("Acts as b") && copy(&sandbox, "b").contains("Acts as a"));
}

#[test]
fn consent_that_a_removed_skill_left_does_not_pass_to_a_renamed_one() {
    let (sandbox, _repo) = added("--allow tools:a");
    sandbox.ok("remove a");
    sandbox.ok("add kit --rename b=a");
    assert!(copy(&sandbox, "a").contains("Acts as b.\n---"));
}

#[test]
fn declared_files_and_a_new_patch_find_their_place_after_a_rename() {
    let (sandbox, _repo) = added("");
    sandbox.ok("allow --writable a/cache");
    sandbox.write(".agents/skills/a/first.md", "First");
    sandbox.ok("patch a");
    sandbox.write(".agents/skills/a/cache/kept", "Kept");
    sandbox.ok("add kit --rename a=z --rename b=a");
    assert_eq!(sandbox.read(".agents/skills/z/cache/kept"), "Kept");
    sandbox.write(".agents/skills/a/second.md", "Second");
    sandbox.ok("patch a");
    assert!(sandbox.read("packs.patches/a.patch").contains("First"));
    assert!(sandbox.read("packs.patches/a.2.patch").contains("Second"));
}

#[test]
fn copies_and_patches_follow_what_upstream_moves_and_renames() {
    let (sandbox, mut repo) = added("--copy skills/a,b,c");
    sandbox.write(".agents/skills/c/ours.md", "Ours");
    sandbox.ok("patch c");
    repo.remove("skills/a").file("lib/a/SKILL.md", with_tools("a")).file("skills/b/SKILL.md", with_tools("b2"));
    repo.remove("skills/c").file("skills/c2/SKILL.md", with_tools("c2")).commit();
    sandbox.ok("update");
    assert_eq!(sandbox.ids(), ["a", "b2", "c"]);
    assert!(copy(&sandbox, "a").contains("Acts as a") && copy(&sandbox, "b2").contains("Acts as b"));
    assert_eq!(sandbox.read(".agents/skills/c/ours.md"), "Ours");
}

#[test]
fn a_removed_skill_comes_back_by_an_id_that_is_not_its_directorys_name() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/a").file("skills/dir/SKILL.md", skill_text("b")).commit();
    sandbox.ok(&format!("add {}", repo.url()));
    let manifest = sandbox.read("packs.toml");
    sandbox.ok("remove b");
    sandbox.ok("add kit --skill b");
    assert_eq!((sandbox.ids(), sandbox.read("packs.toml")), (vec!["a".to_owned(), "b".to_owned()], manifest));
}

#[test]
fn an_excluded_skill_stays_out_when_upstream_moves_and_renames_it() {
    for (entry, is_reused) in [("skills/c", false), ("c", false), ("/skills/c", false), ("skills/c", true)] {
        let (sandbox, mut repo) = added(&format!("--exclude {entry}"));
        repo.remove("skills/c").file("lib/c2/SKILL.md", with_tools("c2"));
        repo.file(if is_reused { "skills/c/SKILL.md" } else { "skills/d/SKILL.md" }, with_tools("d")).commit();
        // The answer must not depend on what the store has.
        for project in [sandbox.colleague(), sandbox] {
            project.ok("update --allow tools");
            assert_eq!(project.ids(), ["a", "b", "d"], "{entry}");
            assert!(project.read("packs.toml").contains("lib/c2\"]"), "{entry}");
        }
    }
}

#[test]
fn an_excluded_name_covers_each_version_that_is_renamed_and_stays_in_force() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/a").file("skills/dir/SKILL.md", with_tools("c"));
    repo.file("docs/ja/skills/c/SKILL.md", with_tools("c").replace("Acts", "Ugoku")).commit();
    sandbox.ok(&format!("add {} --exclude c", repo.url()));
    repo.remove("skills/dir").remove("docs").file("skills/c2/SKILL.md", with_tools("c2"));
    repo.file("docs/ja/skills/c2/SKILL.md", with_tools("c2").replace("Acts", "Ugoku")).commit();
    sandbox.ok("update");
    repo.skill("skills/c").commit();
    sandbox.ok("update");
    assert_eq!(sandbox.ids(), ["a"]);
}

#[test]
fn an_excluded_id_stays_out_when_only_the_name_changes() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/a").file("skills/dir/SKILL.md", with_tools("c")).commit();
    sandbox.ok(&format!("add {} --exclude c", repo.url()));
    repo.file("skills/dir/SKILL.md", with_tools("c2")).commit();
    sandbox.ok("update");
    assert_eq!(sandbox.ids(), ["a"]);
}

#[test]
fn a_chosen_skill_that_is_moved_and_renamed_is_found_with_an_empty_store() {
    let (sandbox, mut repo) = added("--skill c");
    repo.remove("skills/c").file("lib/c2/SKILL.md", with_tools("c2")).commit();
    let colleague = sandbox.colleague();
    colleague.ok("update");
    assert_eq!(colleague.ids(), ["c"]);
}

#[test]
fn a_disabled_skill_stays_off_when_upstream_swaps_directories() {
    let (sandbox, mut repo) = added("");
    sandbox.ok("disable a");
    repo.file("skills/a/SKILL.md", with_tools("b")).file("skills/b/SKILL.md", with_tools("a")).commit();
    sandbox.ok("update");
    assert!(copy(&sandbox, "b").contains("Acts as b") && !sandbox.path(".agents/skills/a").exists());
}
