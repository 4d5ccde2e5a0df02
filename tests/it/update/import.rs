//! The locks in `locks/` were written by skills 1.7.4, apm 0.35.0 and skillcask 0.10.2 for the files of [`kit`].
//! Only the host and the commit are swapped, and apm's `deployments` is left off.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::everything;
use crate::support::servers::Daemon;
use crate::support::{Repo, Sandbox, skill_text, write};

const SKILLS: &str = include_str!("locks/skills-lock.json");
const APM: &str = include_str!("locks/apm.lock.yaml");
const SKILLCASK: &str = include_str!("locks/skills.lock");

const BETA: &str = "---\nname: Beta Tool\ndescription: The beta skill.\n---\n";
/// Their order by `localeCompare` is not their order by bytes.
const FILES: [&str; 6] =
    ["metadata.json", "assets/a_b.txt", "assets/a-b.txt", "assets/A.txt", "assets/é.txt", "Zeta.md"];

/// The repository that the locks name, served on loopback, and its first commit.
fn kit() -> (Sandbox, Repo, String, Daemon) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/alpha").script("skills/alpha/scripts/run.sh", "true\n").file("skills/beta/SKILL.md", BETA);
    for file in FILES {
        repo.file(&format!("skills/alpha/{file}"), format!("{file}\r\n"));
    }
    let commit = repo.skill("skills/gamma").link("skills/gamma/README.md", "SKILL.md").tag("v1.0.0");
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let base = format!("git://127.0.0.1:{}/", daemon.port());
    let config = format!("[url \"{base}\"]\ninsteadOf = https://git.example/o/\ninsteadOf = https://github.com/o/\n");
    write(&sandbox.home().join(".gitconfig"), config);
    (sandbox, repo, commit, daemon)
}

/// Lays out `alpha` and `Beta Tool` as `skills` installs them for Claude and Codex.
fn install_as_skills_does(sandbox: &Sandbox) {
    use std::os::unix::fs::PermissionsExt;
    sandbox.write("skills-lock.json", SKILLS);
    sandbox.write(".agents/skills/beta-tool/SKILL.md", BETA);
    sandbox.write(".agents/skills/alpha/SKILL.md", skill_text("alpha"));
    sandbox.write(".agents/skills/alpha/scripts/run.sh", "true\n");
    std::fs::set_permissions(sandbox.path(".agents/skills/alpha/scripts/run.sh"), PermissionsExt::from_mode(0o755))
        .unwrap();
    for file in &FILES[1..] {
        sandbox.write(&format!(".agents/skills/alpha/{file}"), format!("{file}\r\n"));
    }
    std::fs::create_dir_all(sandbox.path(".claude/skills")).unwrap();
    for name in ["alpha", "beta-tool"] {
        symlink(format!("../../.agents/skills/{name}"), sandbox.path(&format!(".claude/skills/{name}"))).unwrap();
    }
}

/// The value of `key` for each imported skill, by id.
fn each(report: &Value, key: &str) -> Value {
    let skills = report["skills"].as_array().unwrap().iter();
    skills.map(|skill| (skill["id"].as_str().unwrap().to_owned(), skill[key].clone())).collect()
}

#[test]
fn copies_and_links_from_skills_are_taken_over() {
    let (sandbox, _repo, _, _daemon) = kit();
    install_as_skills_does(&sandbox);
    let before = everything(&sandbox);
    sandbox.ok("import --dry-run").snapshot();
    assert_eq!(everything(&sandbox), before);
    let report = sandbox.json("import");
    assert_eq!(each(&report, "hash"), json!({ "alpha": "matches", "beta-tool": "matches", "gamma": "partial" }));
    assert_eq!(sandbox.read(".claude/skills/alpha/metadata.json"), "metadata.json\r\n");
    assert!(sandbox.path(".claude/skills/alpha").is_symlink());
    assert_eq!(sandbox.read("skills-lock.json"), SKILLS);
    sandbox.ok("verify --deep --locked");
    let after = everything(&sandbox);
    assert_eq!(each(&sandbox.json("import"), "hash"), each(&report, "hash"));
    assert_eq!(everything(&sandbox), after);
    sandbox.ok("remove kit");
    sandbox.shell("test -L .skillhold/backups/*/alpha; test ! -e .agents/skills/alpha");
}

#[test]
fn an_edited_copy_is_left_exactly_as_it_is() {
    let (sandbox, _repo, _, _daemon) = kit();
    install_as_skills_does(&sandbox);
    sandbox.write(".agents/skills/alpha/Zeta.md", "mine");
    sandbox.refuses("import", 3).snapshot();
    assert_eq!(sandbox.read(".agents/skills/alpha/Zeta.md"), "mine");
    assert!(!sandbox.path(".agents/skills/alpha/metadata.json").exists());
    sandbox.ok("diff --installed").prints("+mine");
}

#[test]
fn history_is_searched_for_one_commit_that_matches_all() {
    let (sandbox, mut repo, _, _daemon) = kit();
    let last_match = repo.file("README.md", "unrelated").commit();
    repo.file("skills/alpha/Zeta.md", "newer").commit();
    repo.remove("skills/gamma").commit();
    let github = SKILLS.replace("https://git.example/o/kit.git", "o/kit").replace("\"git\"", "\"github\"");
    sandbox.write("skills-lock.json", github.replace("sourceUrl", "ignored"));
    let report = sandbox.json("import");
    assert_eq!(each(&report, "commit"), json!({ "alpha": last_match, "beta-tool": last_match, "gamma": last_match }));
    sandbox.ok("outdated").snapshot();
}

#[test]
fn skills_from_different_times_get_a_pack_each() {
    let (sandbox, mut repo, first, _daemon) = kit();
    let second = repo.file("skills/alpha/Zeta.md", "newer").file("skills/beta/SKILL.md", "b").commit();
    let hash = faster_hex::hex_string(&<sha2::Sha256 as sha2::Digest>::digest("SKILL.mdb"));
    let mut lock: Value = serde_json::from_str(SKILLS).unwrap();
    lock["skills"]["Beta Tool"]["computedHash"] = hash.into();
    lock["skills"]["alpha"].as_object_mut().unwrap().remove("skillPath");
    sandbox.write("skills-lock.json", lock.to_string());
    let report = sandbox.json("import");
    assert_eq!(each(&report, "commit"), json!({ "alpha": first, "gamma": first, "beta-tool": second }));
    sandbox.ok("verify --deep");
}

#[test]
fn other_content_is_never_called_the_same() {
    let (sandbox, mut repo, _, _daemon) = kit();
    install_as_skills_does(&sandbox);
    let tip = repo.file("skills/alpha/Zeta.md", "rewritten").commit();
    let orphan = repo.git(&["commit-tree", "-m", "squash", &format!("{tip}^{{tree}}")]);
    repo.git(&["update-ref", "refs/heads/main", &orphan]);
    sandbox.refuses("import", 3).snapshot();
    assert_eq!(sandbox.read(".agents/skills/alpha/Zeta.md"), "Zeta.md\r\n");
    assert!(!sandbox.read("packs.toml").contains("overrides"));
    assert_eq!(each(&sandbox.json("import --force"), "hash")["alpha"], "differs");
}

#[test]
fn a_recorded_commit_is_pinned_whatever_became_of_its_tag() {
    for (file, lock) in [("apm.lock.yaml", APM), ("skills.lock", SKILLCASK)] {
        let (sandbox, mut repo, commit, _daemon) = kit();
        repo.file("skills/alpha/Zeta.md", "newer").tag("v1.0.0");
        sandbox.write(file, format!("\u{feff}{}", lock.replace("COMMIT", &commit).replace('\n', "\r\n")));
        let report = sandbox.json("import");
        assert_eq!(each(&report, "hash"), json!({ "alpha": "matches", "beta": "matches", "gamma": "matches" }));
        assert_eq!(report["packs"][0]["commit"], commit);
        sandbox.ok("outdated").snapshot();

        sandbox.ok("remove kit");
        let tip = repo.git(&["rev-parse", "main"]);
        repo.git(&["tag", "-d", "v1.0.0"]);
        sandbox.write(file, lock.replace("COMMIT", &tip));
        sandbox.ok("import").snapshot();
        assert!(sandbox.read("packs.toml").contains(&format!("rev = \"{tip}\"")));
    }
}

#[test]
fn what_cannot_be_imported_is_named_and_a_failure_changes_nothing() {
    let (sandbox, _repo, _, _daemon) = kit();
    sandbox.refuses("import", 2).snapshot();
    for text in ["{", "{\"version\": 9}", "hello", "lockfile_version: ["] {
        sandbox.write("x", text);
        sandbox.refuses("import x", 2).snapshot();
    }
    let mut lock: Value = serde_json::from_str(SKILLS).unwrap();
    lock["skills"]["mine"] = json!({ "source": "./mine", "sourceType": "local" });
    lock["skills"]["gamma"]["ref"] = "gone".into();
    sandbox.write("skills-lock.json", lock.to_string());
    let before = everything(&sandbox);
    sandbox.refuses("import", 2).snapshot();
    sandbox.refuses("import --exclude gama", 2);
    assert_eq!(everything(&sandbox), before);
    sandbox.ok("import --exclude gamma").snapshot();
    assert_eq!(sandbox.ids(), ["alpha", "beta-tool"]);
}

#[test]
fn an_apm_plugin_lists_no_files_so_nothing_is_claimed_for_it() {
    let (sandbox, _repo, commit, _daemon) = kit();
    let head = APM.split("  deployed_files").next().unwrap();
    sandbox.write("apm.lock.yaml", head.replace("COMMIT", &commit).replace("skill_bundle", "agent_plugin"));
    let expected = json!({ "alpha": "unrecorded", "beta": "unrecorded", "gamma": "unrecorded" });
    assert_eq!(each(&sandbox.json("import"), "hash"), expected);
    assert_eq!(each(&sandbox.json("import"), "hash"), expected);
}

#[test]
fn a_second_import_records_consent_for_the_skills_it_names() {
    let (sandbox, mut repo, _, _daemon) = kit();
    for name in ["gamma", "other"] {
        let text = format!("---\nname: {name}\ndescription: x\nallowed-tools: Bash\n---\n");
        repo.file(&format!("skills/{name}/SKILL.md"), text);
    }
    repo.commit();
    repo.git(&["tag", "-f", "v1.0.0", "main"]);
    let mut lock: Value = serde_json::from_str(SKILLS).unwrap();
    lock["skills"].as_object_mut().unwrap().retain(|name, _| name == "gamma");
    lock["skills"]["gamma"]["computedHash"] = "0".repeat(64).into();
    sandbox.write("skills-lock.json", lock.to_string());
    let has_tools = |id: &str| sandbox.read(&format!(".agents/skills/{id}/SKILL.md")).contains("allowed-tools");
    sandbox.ok("import");
    assert!(!has_tools("gamma"));
    let first = sandbox.read("packs.toml");
    sandbox.ok("import --allow tools");
    assert!(sandbox.read("packs.toml").contains("allow = [\"tools\"]") && has_tools("gamma"));
    sandbox.write("packs.toml", first.replace("\"skills/gamma\"", "\"skills/gamma\", \"skills/other\""));
    sandbox.ok("sync");
    sandbox.ok("import --allow tools");
    assert!(has_tools("gamma") && !has_tools("other"));
}

#[test]
fn a_lock_above_the_current_folder_is_imported_where_it_lies() {
    let (sandbox, _repo, _, _daemon) = kit();
    install_as_skills_does(&sandbox);
    sandbox.write("src/main.c", "");
    let before = everything(&sandbox);
    sandbox.ok("import --locked --dry-run").snapshot();
    sandbox.refuses("import --locked", 2);
    assert_eq!(everything(&sandbox), before);
    crate::support::Run::of(sandbox.command("import ../skills-lock.json").current_dir(sandbox.path("src"))).exits(0);
    assert!(sandbox.path("packs.lock").exists() && !sandbox.path("src/packs.toml").exists());
}

#[test]
fn a_link_does_not_outlive_the_copy_that_it_points_to() {
    let (sandbox, _repo, _, _daemon) = kit();
    install_as_skills_does(&sandbox);
    sandbox.ok("import");
    sandbox.ok("disable beta-tool");
    sandbox.ok("enable beta-tool");
    assert!(sandbox.path(".claude/skills/beta-tool").is_symlink());
    sandbox.ok("remove beta-tool");
    assert!(sandbox.path(".claude/skills/beta-tool").symlink_metadata().is_err());
    sandbox.ok("remove --agent agents");
    assert!(!sandbox.path(".claude/skills/alpha").is_symlink());
    assert_eq!(sandbox.read(".claude/skills/alpha/SKILL.md"), skill_text("alpha"));
    sandbox.ok("verify");
}

#[test]
fn a_copy_that_loses_a_grant_and_a_skill_that_another_pack_has_are_reported() {
    let (sandbox, mut repo, _, _daemon) = kit();
    let (text, mut other) = (super::with_tools("acts", "Bash"), sandbox.repo("other"));
    repo.file("skills/acts/SKILL.md", &text).commit();
    other.skill("alpha").commit();
    sandbox.ok(&format!("add {}", other.url()));
    sandbox.write(".agents/skills/acts/SKILL.md", text);
    let entry = |id| json!({ "source": "o/kit", "sourceType": "github", "skillPath": format!("skills/{id}/SKILL.md") });
    let lock = json!({ "version": 1, "skills": { "acts": entry("acts"), "alpha": entry("alpha") } });
    sandbox.write("skills-lock.json", lock.to_string());
    sandbox.ok("import").snapshot();
}
