//! `diff --from`, `update --from` and `prune`.

use super::baselines::Platform;
use super::{append, has_copy, kit, with_tools};
use crate::support::Sandbox;

/// Exports, and gives the arguments that take the export.
fn export(project: &Sandbox, name: &str, more: &str) -> String {
    let place = project.home().join(name).display().to_string();
    let exported = project.json(&format!("export {place} {more}"));
    format!("--from {place} --expect {}", exported["lock"].as_str().unwrap())
}

#[test]
fn skills_that_are_left_on_demand_stay_so_at_the_site() {
    let (outside, site) = (Sandbox::new(), Sandbox::new());
    outside.ok(&format!("add {} --copy a", kit(&outside, "kit", &["a", "b"]).url()));
    site.ok(&format!("sync {}", export(&outside, "first.tar.zst", "")));
    outside.ok(&format!("add {} --copy c", kit(&outside, "new", &["c", "d"]).url()));
    site.ok(&format!("update {}", export(&outside, "next.tar.zst", "")));
    assert_eq!(["a", "b", "c", "d"].map(|id| has_copy(&site, id)), [true, false, true, false]);
}

#[test]
fn one_command_moves_a_site_to_the_exported_lock() {
    let (outside, site) = (Sandbox::new(), Sandbox::new());
    let (mut repo, old, new) =
        (kit(&outside, "kit", &["a", "b"]), kit(&outside, "old", &["c"]), kit(&outside, "new", &["d"]));
    repo.file("skills/act/SKILL.md", with_tools("act", "Read")).tag("v1.1.0");
    outside.ok(&format!("add {}@^1 --skill a --skill act --allow all", repo.url()));
    outside.ok(&format!("add {}", old.url()));
    site.write("packs.toml", "agents = ['agents', 'claude']\n\n[policy]\nban = ['x']\n");
    site.ok(&format!("sync {}", export(&outside, "first.tar.zst", "")));
    site.ok("allow kit tools");
    outside.write("site.lock", outside.read("packs.lock"));

    repo.file("skills/act/SKILL.md", with_tools("act", "Bash")).tag("v1.2.0");
    for command in [
        "update --keep --allow tools",
        "remove old a",
        &format!("add {}", new.url()),
        &format!("add {} --skill b", repo.url()),
    ] {
        outside.ok(command);
    }
    append(&outside, ".agents/skills/b/SKILL.md", "Our rule.\n");
    outside.ok("patch b");
    let from = export(&outside, "next.tar.zst", "--since site.lock");
    std::fs::remove_dir_all(outside.root.join("repos")).unwrap();

    let (place, before) = (from.split(" --expect").next().unwrap(), site.read("packs.lock"));
    site.ok(&format!("diff {place} --stat")).snapshot();
    site.refuses(&format!("update {place} --expect blake3:{}", "0".repeat(64)), 3).snapshot();
    site.refuses(&format!("update {from}"), 4).snapshot();
    assert!(site.read("packs.lock") == before && has_copy(&site, "c"));
    site.ok(&format!("update {from} --allow tools:act")).snapshot();
    assert_eq!(site.read("packs.lock"), outside.read("packs.lock"));
    assert_eq!(["a", "b", "c", "d"].map(|id| has_copy(&site, id)), [false, true, false, true]);
    assert!(site.read(".claude/skills/b/SKILL.md").ends_with("Our rule.\n"));
    assert!(site.read("packs.toml").contains("ban = ['x']") && !site.read("packs.toml").contains("\"all\""));
    site.ok("verify --deep");
    site.ok(&format!("update {from}")).prints("Up to date");
}

#[test]
fn a_baseline_travels_and_no_export_drops_it() {
    for name in ["packs.tar.zst", "mirror"] {
        let (mut platform, site) = (Platform::new(), Sandbox::new());
        let outside = platform.project();
        site.ok(&format!("--offline sync {}", export(&outside, name, "")));
        assert_eq!(site.read("packs.lock"), outside.read("packs.lock"));

        platform.kit.skill("skills/more").tag("v1.2.0");
        platform.keeper.ok("update");
        append(&platform.keeper, "packs.toml", "\n[policy]\nban = ['deploy']\n");
        platform.release("v1.1.0");
        outside.ok("update");
        let (from, alone) = (export(&outside, name, ""), export(&platform.keeper, name, ""));
        std::fs::remove_dir_all(platform.keeper.root.join("repos")).unwrap();
        site.ok(&format!("update {from}"));
        assert!(has_copy(&site, "more") && !has_copy(&site, "deploy"));
        assert_eq!(site.read("packs.lock"), outside.read("packs.lock"));
        site.refuses(&format!("update {alone}"), 4).varies_but_says("the exported project does not");

        let other = site.colleague();
        other.refuses(&format!("sync --locked {from}"), 4);
        assert!(has_copy(&other, "more"));
    }
}

#[test]
fn pruning_keeps_what_the_given_locks_need() {
    let project = Sandbox::new();
    let (mut repo, mut users) = (kit(&project, "kit", &["a"]), Vec::new());
    project.ok(&format!("add {}", repo.url()));
    for version in ["one", "two", "three"] {
        repo.file("skills/a/version", version).commit();
        project.ok("update");
        project.ok("export mirror");
        project.write(&format!("{version}.lock"), project.read("packs.lock"));
        users.push(project.colleague());
    }
    std::fs::remove_dir_all(project.root.join("repos")).unwrap();
    project.write("mirror/bundles/notes.txt", "mine");
    project.refuses("prune .agents two.lock", 2).snapshot();
    project.refuses("prune mirror packs.toml", 2);
    let planned = project.json("prune mirror two.lock --dry-run");
    assert!(planned["removed"].as_u64().unwrap() >= 3);
    assert_eq!(project.json("prune mirror two.lock"), planned);
    assert_eq!(project.json("prune mirror two.lock")["removed"], 0);
    let restores =
        |user: &Sandbox| user.run(&format!("sync --from {}", project.path("mirror").display())).code == Some(0);
    assert_eq!(Vec::from_iter(users.iter().map(restores)), [false, true, true]);
    assert_eq!(project.read("mirror/bundles/notes.txt"), "mine");
}

#[test]
fn a_site_is_told_the_command_that_fits_its_slip() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("add {}", super::kit(&sandbox, "kit", &["a"]).url()));
    sandbox.ok("export ../mirror");
    sandbox.refuses("prune ../mirror packs.toml", 2).snapshot();
    for file in ["packs.toml", "packs.lock"] {
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    sandbox.refuses("diff --from ../mirror", 2).snapshot();
    sandbox.refuses("update --from ../mirror", 2).snapshot();
    sandbox.ok("sync --from ../mirror");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_rejection_travels_wherever_it_is_kept() {
    let (team, site) = (crate::trust::team::Team::new(), Sandbox::new());
    std::fs::create_dir(team.path("kept")).unwrap();
    team.policy("signers = 'allowed_signers'\nreview-folders = ['kept']");
    team.review("ann", "pack");
    team.review("bob", "beta --reject --note Bad --dir kept");
    site.write("signers", team.read("allowed_signers"));
    site.write("policy.toml", "[policy]\nsigners = 'signers'\n");
    site.ok(&format!("--policy policy.toml add pack {}", export(&team, "all.tar.zst", "")));
    assert_eq!(["alpha", "beta"].map(|id| has_copy(&site, id)), [true, false]);
}

#[test]
fn each_sides_patches_are_kept_or_named() {
    let (outside, site, other) = (Sandbox::new(), Sandbox::new(), Sandbox::new());
    outside.ok(&format!("add {} --rename b=z", kit(&outside, "kit", &["a", "b"]).url()));
    site.ok(&format!("sync {}", export(&outside, "first.tar.zst", "")));
    for (side, words) in [(&outside, "Theirs"), (&site, "Ours")] {
        side.write(".agents/skills/z/note.md", words);
        side.ok("patch z");
    }
    let next = export(&outside, "next.tar.zst", "");
    assert!(!other.ok(&format!("add kit --skill a {next}")).stderr.contains("warning"));
    site.ok(&format!("add kit {next}")).names("other patches than this project");
    site.ok(&format!("update {next}"));
    assert_eq!(site.read(".agents/skills/z/note.md"), "Theirs");
    site.shell("grep -q Ours .skillhold/backups/*/z.patch");
}

#[test]
fn a_directory_that_would_take_an_exported_packs_place_is_named() {
    let (outside, site) = (Sandbox::new(), Sandbox::new());
    outside.write("skills/a/SKILL.md", crate::support::skill_text("a"));
    site.write("skills/b/SKILL.md", crate::support::skill_text("b"));
    outside.ok("add ./skills");
    site.ok(&format!("sync {}", export(&outside, "all.tar.zst", ""))).names("./skills, which exists here too");
}
