//! Sound archives: what they hold, and what is taken from them.

use super::{assert_restored, export, files_in, lose, move_to, pinned, shell};
use crate::support::{Run, Sandbox, noise, samples, skill_text};

#[test]
#[ignore = "needs zstd"]
fn tar_lists_every_pinned_file_of_every_revision() {
    let (here, mut repo) = pinned();
    let old = repo.git(&["rev-parse", "v1"]);
    move_to(&here, &mut repo, "v2");
    here.edit("packs.toml", "rev = \"v2\"", "rev = \"v2\"\nkeep = [\"v1\"]");
    here.ok("sync");
    let (new, archive) = (repo.git(&["rev-parse", "v2"]), export(&here, "a.tar.zst"));
    shell(
        &here,
        &format!("mkdir ../out; tar -C ../out -xf {archive}; test -x ../out/packs/kit/{new}/skills/beta/run.sh"),
    );
    assert_eq!(here.read("../out/packs.lock"), here.read("packs.lock"));
    assert_eq!(here.read(&format!("../out/packs/kit/{old}/skills/beta/SKILL.md")), skill_text("beta"));
    assert!(files_in(&here.path(&format!("../out/packs/kit/{new}/skills"))) == files_in(&here.path(".agents/skills")));
    lose(&repo);
    let there = Sandbox::new();
    there.ok(&format!("sync --from {archive}"));
    assert_restored(&there, &here);
    assert_eq!(there.ok("show beta@v1").text(), skill_text("beta"));
}

#[test]
#[ignore = "needs taskset"]
fn an_archive_is_the_same_from_any_store_and_on_any_number_of_cores() {
    let (here, mut repo) = pinned();
    repo.file("skills/alpha/big.txt", faster_hex::hex_string(&noise(2, 5 << 20)));
    move_to(&here, &mut repo, "v2");
    let there = here.colleague();
    there.write("packs.toml", format!("\u{feff}{}", here.read("packs.toml").replace('\n', "\r\n")));
    there.ok("sync --locked");
    let one_core = "taskset -c \"$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')\"";
    shell(&there, &format!("{one_core} {} export b.tar.zst", env!("CARGO_BIN_EXE_skillhold")));
    assert!(std::fs::read(export(&here, "a.tar.zst")).unwrap() == std::fs::read(there.path("b.tar.zst")).unwrap());
}

#[test]
#[ignore = "needs unshare"]
fn an_air_gap_is_crossed_with_no_route_and_no_git() {
    let (here, repo) = pinned();
    let archive = here.root.join("a.tar.zst").display().to_string();
    let digest = here.json(&format!("export {archive}"))["lock"].as_str().unwrap().to_owned();
    lose(&repo);
    let there = Sandbox::new();
    let skillhold = env!("CARGO_BIN_EXE_skillhold");
    let script = format!(
        "test -z \"$(tail -n +2 /proc/net/route)\"; export PATH=/nonexistent CI=true
        {skillhold} sync --from {archive} --expect {digest}; {skillhold} verify --deep; {skillhold} show alpha"
    );
    Run::of(there.program("unshare").args(["-rn", "sh", "-ec", &script])).exits(0).prints("How to alpha");
    assert_restored(&there, &here);
}

#[test]
fn another_lock_than_the_expected_one_is_refused() {
    let (here, _repo) = pinned();
    let (archive, wrong, there) = (export(&here, "a.tar.zst"), "AB".repeat(32), Sandbox::new());
    there.refuses(&format!("sync --from {archive} --expect {wrong}"), 3).snapshot();
    there.refuses(&format!("sync --from {archive} --locked"), 2);
    there.refuses(&format!("add --from {archive} --expect {wrong}"), 3).snapshot();
    there.refuses("sync --from absent.tar.zst", 2).snapshot();
    assert!(files_in(&there.path("")).is_empty());
    here.refuses(&format!("sync --expect {wrong}"), 3).snapshot();
}

#[test]
#[ignore = "needs zstd"]
fn an_archive_gives_reviews_but_no_consent_policy_mirror_or_folder() {
    let (here, mut repo) = pinned();
    repo.file("skills/risky/SKILL.md", "---\nname: risky\ndescription: x\nallowed-tools: Bash\n---\n").tag("v2");
    here.ok(&format!("add {}@v2 --allow all --label Kit", repo.url()));
    let head = "mirrors = [\"https://u:secret@example.com/m\"]\nagents = [\"claude\", \"../outside\", \"./src\"]";
    here.edit("packs.toml", "agents = [\"agents\"]", head);
    here.write("packs.toml", here.read("packs.toml") + "\n[policy]\ndeny = [\"hooks\"]\n");
    for name in ["a.approval", "a.approval.sig", "team/b.approval", "c.txt", "c.txt.sig", "allowed_signers"] {
        here.write(&format!("packs.reviews/{name}"), "theirs");
    }
    let (archive, there) = (export(&here, "a.tar.zst"), Sandbox::new());
    assert!(!shell(&here, &format!("zstd -dc {archive}")).text().contains("secret"));
    there.write("packs.reviews/a.approval", "ours");
    there.ok(&format!("sync --from {archive}")).snapshot();
    let expected =
        format!("agents = [\"claude\"]\n\n[packs.kit]\ngit = \"{}\"\nrev = \"v2\"\nlabel = \"Kit\"\n", repo.url());
    assert_eq!(there.read("packs.toml"), expected);
    assert!(
        there.path(".claude/skills/alpha").exists() && !there.read(".claude/skills/risky/SKILL.md").contains("Bash")
    );
    let reviews = files_in(&there.path("packs.reviews"));
    assert_eq!(
        Vec::from_iter(reviews.keys()),
        ["a.approval", "a.approval.sig", "c.txt.rejection", "c.txt.rejection.sig", "team-b.approval"]
    );
    assert_eq!(there.read("packs.reviews/a.approval"), "ours");
}

#[test]
#[ignore = "needs zstd"]
fn since_sends_only_what_the_other_side_lacks() {
    let (here, mut repo) = pinned();
    let (there, empty) = (Sandbox::new(), Sandbox::new());
    there.ok(&format!("sync --from {}", export(&here, "all.tar.zst")));
    move_to(&here, &mut repo, "v2");
    lose(&repo);
    let update = here.root.join("update.tar.zst").display().to_string();
    let sent = here.json(&format!("export {update} --since {}", there.path("packs.lock").display()));
    assert!(sent["files"] == 1 && sent["bytes"].as_u64().unwrap() < 5000, "{sent}");
    there.ok(&format!("sync --from {update}")).snapshot();
    assert_eq!(there.ok("show beta").text(), skill_text("beta"));
    shell(&there, &format!("rm ../store/index.sqlite; tar -xf {update} packs.toml packs.lock"));
    there.ok(&format!("sync --from {update}"));
    assert_restored(&there, &here);
    empty.refuses(&format!("sync --from {update}"), 3).snapshot();
    here.colleague().refuses(&format!("sync --from {update}"), 3).snapshot();
}

#[test]
fn add_takes_one_pack_and_then_its_update() {
    let (here, mut repo) = pinned();
    let mut other = here.repo("other");
    other.skill("gamma").commit();
    here.ok(&format!("add {}", other.url()));
    let first = export(&here, "1.tar.zst");
    move_to(&here, &mut repo, "v2");
    let mirror = export(&here, "mirror");
    lose(&repo);
    let there = Sandbox::new();
    there.refuses(&format!("add --from {first}"), 2).snapshot();
    there.refuses(&format!("add kit@v2 --from {first}"), 2).snapshot();
    there.ok(&format!("add kit --from {first} --skill beta"));
    assert_eq!(there.json("packs")["packs"][0]["skills"], 1);
    assert!(!there.object(skill_text("gamma")).exists());
    there.ok(&format!("add {} --from {mirror}", repo.url())).snapshot();
    assert_eq!(there.ok("show beta").text(), skill_text("beta") + "v2");
    there.ok("verify --deep");
}

#[test]
fn add_needs_no_skill_that_was_left_out_of_the_archive() {
    let here = Sandbox::new();
    let mut repo = here.repo("kit");
    repo.file("skills/folder/SKILL.md", skill_text("named")).skill("skills/other").commit();
    here.ok(&format!("add {} --skill named", repo.url()));
    let (archive, there) = (export(&here, "a.tar.zst"), Sandbox::new());
    lose(&repo);
    there.refuses(&format!("add --from {archive} --skill other"), 3).snapshot();
    there.ok(&format!("add --from {archive}"));
    assert_eq!(there.ok("show named").text(), skill_text("named"));
}

#[test]
fn a_failed_export_leaves_the_earlier_archive() {
    let (here, _repo) = pinned();
    here.ok("export out/a.tar.zst");
    let before = files_in(&here.path("out"));
    std::fs::remove_file(here.object("true\n")).unwrap();
    here.refuses("export out/a.tar.zst", 3).snapshot();
    assert!(before == files_in(&here.path("out")));
    for place in ["packs.toml", "a.tar.gz", "folder --since packs.lock", "a.tar.zst --since absent"] {
        here.refuses(&format!("export {place}"), 2);
    }
}

#[test]
#[ignore = "long"]
fn long_content_that_compresses_like_a_bomb_still_crosses() {
    let (here, mut repo) = pinned();
    for (name, byte) in [("a", 0), ("b", 1)] {
        repo.file(&format!("skills/alpha/{name}.bin"), vec![byte; 90 << 20]);
    }
    move_to(&here, &mut repo, "v2");
    let there = Sandbox::new();
    there.ok(&format!("sync --from {}", export(&here, "a.tar.zst")));
    there.ok("verify --deep");
}

#[test]
#[ignore = "needs the sample packs"]
fn every_real_pack_crosses_in_an_archive_and_a_mirror() {
    let (here, names) = (Sandbox::new(), samples::ALL.map(|(name, _)| name));
    for name in names {
        here.ok(&format!("add {}/{name}.git", samples::built(&names).display()));
    }
    for place in ["a.tar.zst", "mirror"] {
        let there = Sandbox::new();
        there.ok(&format!("sync --from {}", export(&here, place)));
        assert_restored(&there, &here);
    }
}

#[test]
fn content_that_since_files_under_another_pack_is_found() {
    let (here, _repo) = pinned();
    here.write("../base.lock", here.read("packs.lock"));
    for name in ["aa", "bb"] {
        let mut repo = here.repo(name);
        repo.skill(&format!("{name}-skill")).file("LICENSE", "shared terms\n").commit();
        here.ok(&format!("add {}", repo.url()));
        lose(&repo);
    }
    let update = here.root.join("update.tar.zst").display().to_string();
    assert_eq!(here.json(&format!("export {update} --since ../base.lock"))["files"], 3);
    let there = Sandbox::new();
    there.ok(&format!("add bb --from {update}"));
    there.ok("verify --deep");
    assert!(there.object("shared terms\n").exists() && !there.object(skill_text("aa-skill")).exists());
    super::sync_with_mirrors(&there.colleague(), &update).exits(0);
}

#[test]
fn add_names_what_the_projects_own_choice_leaves_out() {
    let (here, _repo) = pinned();
    let (archive, there) = (export(&here, "a.tar.zst"), Sandbox::new());
    assert!(!there.ok(&format!("add --from {archive} --skill alpha")).stderr.contains("left out"));
    there.ok(&format!("add --from {archive}")).snapshot();
    assert!(!there.ok(&format!("add --from {archive} --skill beta")).stderr.contains("left out"));
    assert_eq!(there.ids(), ["alpha", "beta"]);
}

#[test]
fn in_ci_a_missing_lock_is_explained() {
    let (here, _repo) = pinned();
    let (sync, there) = (format!("sync --from {}", export(&here, "a.tar.zst")), Sandbox::new());
    there.write("packs.toml", here.read("packs.toml"));
    Run::of(there.command(&sync).env("CI", "true")).exits(2).snapshot();
    Run::of(there.command(&sync).env("CI", "true").env("SKILLHOLD_LOCKED", "false")).exits(0);
}

#[test]
fn a_mistaken_export_writes_nothing() {
    let (here, _repo) = pinned();
    here.write("site/index/latest.json", "{\"mine\": 1}");
    let before = files_in(&here.path(""));
    here.refuses("export a.tar.zst --since packs.toml", 2).snapshot();
    here.refuses("export -", 2).snapshot();
    here.refuses("export site", 2).snapshot();
    assert!(before == files_in(&here.path("")) && !here.path("site/bundles").exists());
}
