use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::{everything, pinned, with_tools};
use crate::support::{Run, Sandbox};

fn git(sandbox: &Sandbox, args: &str) {
    let mut git = sandbox.program("git");
    Run::of(git.args(["-c", "user.name=T", "-c", "user.email=t@example.com"]).args(args.split(' '))).exits(0);
}

#[test]
fn it_shows_what_update_would_take_and_changes_nothing() {
    let (sandbox, mut repo) = pinned("@main");
    assert_eq!(sandbox.ok("diff --exit-code").snapshot().text(), "");
    let old = repo.git(&["rev-parse", "main"]);
    let head = "---\nname: c\ndescription: C.\nlicense: GPL-3.0-only\nallowed-tools: Bash\n---\n";
    repo.script("skills/a/notes.md", "one\u{200b}\x1b[2J\r\n")
        .file("skills/a/logo.png", b"\x89PNG\0\0\0\0\xff\xfe\x01");
    let new = repo.remove("skills/b").file("skills/c/SKILL.md", head).commit();
    let before = everything(&sandbox);
    let expected = format!(
        "kit: main ({}) -> main ({})
  changed a (2 files, +1 -1)
          now executable: notes.md
          logo.png | binary, 0 B -> 11 B
          notes.md | +1 -1
  removed b (1 file, +0 -7)
          SKILL.md | +0 -7
  added   c (1 file, +6 -0)
          gains tools: Bash
          licence: GPL-3.0-only
          SKILL.md | +6 -0
  1 skill added, 1 removed, 1 changed; 4 files, +7 -8\n",
        &old[..12],
        &new[..12]
    );
    assert_eq!(sandbox.ok("diff kit --stat").text(), expected);
    let patch = "old mode 100644\nnew mode 100755\n--- a/a/notes.md\n+++ b/a/notes.md\n@@ -1 +1 @@\n-one\n";
    sandbox.run("diff --exit-code").exits(3).prints(&format!("{patch}+one\\u{{200b}}\\u{{1b}}[2J\\r\n"));
    let skills = &sandbox.json("diff")["packs"][0]["skills"];
    assert_eq!(skills[2]["grants"], json!([{ "grant": "tools", "added": ["Bash"], "removed": [] }]));
    assert_eq!(skills[0]["files"][1]["patch"], "@@ -1 +1 @@\n-one\n+one\u{200b}\x1b[2J\r\n");
    assert_eq!(everything(&sandbox), before);
}

#[test]
fn pinned_revisions_are_compared_without_their_repository() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    repo.file("skills/a/notes.md", "two\n").tag("v2.0.0");
    repo.file("skills/a/notes.md", "three\n").tag("v3.0.0");
    sandbox.ok("diff kit v2.0.0").prints("-one\n+two\n");
    sandbox.ok("diff kit v3.0.0 v2.0.0").prints("-three\n+two\n");
    sandbox.refuses("diff kit v4", 2);
    sandbox.ok("update --latest --keep");
    std::fs::remove_dir_all(&repo.dir).unwrap();
    sandbox.ok("diff kit v1.0.0 v3.0.0").prints("-one\n+three\n");
    sandbox.ok("diff kit v1.0.0 --offline").prints("-three\n+one\n");
    std::fs::remove_file(sandbox.object("one\n")).unwrap();
    sandbox.refuses("diff kit v1.0.0 v3.0.0", 1);
}

#[test]
fn a_moved_tag_shows_its_new_content() {
    let (sandbox, mut repo) = pinned("@v1.0.0");
    repo.file("skills/a/notes.md", "two\n").tag("v1.0.0");
    sandbox.ok("diff kit").snapshot();
}

#[test]
fn since_takes_a_file_or_a_revision_and_fetches_both_sides() {
    let (sandbox, mut repo) = pinned("");
    sandbox.refuses("diff --since main", 2).snapshot();
    // The project is a folder of its repository.
    git(&sandbox, "init -q -b main ..");
    git(&sandbox, "commit -q --allow-empty -m empty");
    git(&sandbox, "add packs.toml packs.lock");
    git(&sandbox, "commit -q -m pin");
    sandbox.write("old.lock", format!("\u{feff}{}", sandbox.read("packs.lock").replace('\n', "\r\n")));
    repo.file("skills/a/notes.md", "two\n").commit();
    sandbox.ok("update");
    git(&sandbox, "commit -q -a -m update");
    std::fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.write("HEAD~1", sandbox.read("packs.lock"));
    sandbox.ok("diff --since ./HEAD~1").snapshot();
    for since in ["old.lock", "HEAD~1", "main^"] {
        Run::of(sandbox.command(&format!("diff --since {since}")).env("PATH", "")).exits(0).prints("-one\n+two\n");
    }
    sandbox.ok("diff --since HEAD").snapshot();
    sandbox.ok("diff --since HEAD~2").snapshot();
    sandbox.refuses("diff --since nowhere", 2).snapshot();
    sandbox.ok("remove kit");
    sandbox.ok("diff kit --since HEAD").snapshot();
}

#[test]
fn since_shows_a_new_source_even_for_the_same_commit() {
    let (sandbox, repo) = pinned("");
    sandbox.write("old.lock", sandbox.read("packs.lock"));
    std::os::unix::fs::symlink(&repo.dir, repo.dir.with_file_name("fork.git")).unwrap();
    sandbox.edit("packs.toml", "kit.git", "fork.git");
    sandbox.refuses("diff --since old.lock", 3).snapshot();
    sandbox.ok("sync");
    sandbox.ok("diff --since old.lock").snapshot();
    sandbox.edit("old.lock", "skills/a", "skills/b");
    sandbox.refuses("diff --since old.lock", 3).snapshot();
}

#[test]
fn installed_shows_local_edits() {
    let (sandbox, _repo) = pinned(" --rename b=z --agent agents --agent claude");
    sandbox.ok("diff --installed").snapshot();
    sandbox.write(".claude/skills/a/notes.md", "mine\n");
    sandbox.write(".claude/skills/a/SKILL.md", with_tools("a", "Bash"));
    std::os::unix::fs::symlink("notes.md", sandbox.path(".claude/skills/a/link")).unwrap();
    std::fs::remove_dir_all(sandbox.path(".agents/skills/z")).unwrap();
    std::fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.ok("diff --installed").snapshot();
}

#[test]
fn text_is_shown_even_where_it_replaces_what_could_not_be() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/big", "x\n".repeat(3 << 20)).file("skills/a/blob", [0, 1, 2, 0, 0, 255]).commit();
    sandbox.ok("diff").prints("Not shown: over the limit of 4 MiB").prints("Not shown: binary");
    sandbox.ok("update");
    repo.file("skills/a/big", "first\n").file("skills/a/blob", "second\n").commit();
    sandbox.ok("diff").prints("+first\n").prints("+second\n");
}

#[test]
fn markdown_keeps_a_packs_text_inside_code() {
    let (sandbox, mut repo) = pinned("");
    let bait = "` `` </details><img src=EVIL> | [EVIL](//x) @EVIL";
    let head = format!(
        "---\nname: a\ndescription: A.\nlicense: '{bait}'\nmetadata:\n  version: \"\\n\\n# EVIL`\"\n---\n!`{bait}`\n"
    );
    repo.file("skills/a/SKILL.md", head).file("skills/a/notes.md", format!("```\n````\n~~~\n{bait}\r```\r# EVIL\n"));
    repo.script("skills/a/`[EVIL](x)&amp;", "").file("skills/`_EVIL_/SKILL.md", "x").commit();
    let markdown = sandbox.ok("diff --format markdown").text();
    let (mut in_code, mut seen) = (false, 0);
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(_) => in_code = false,
            Event::Code(code) => seen += code.matches("EVIL").count(),
            Event::Text(text) => assert!(in_code || !text.contains("EVIL"), "{text}"),
            Event::Html(html) => assert!(html.matches('<').count() <= 5 && !html.contains(['`', '[', '_']), "{html}"),
            other => assert!(!format!("{other:?}").contains("EVIL"), "{other:?}"),
        }
    }
    assert!(seen >= 5, "{markdown}");
}

#[test]
fn markdown_fits_in_a_comment_and_says_what_it_left_out() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/long.md", "a line\n".repeat(20_000)).file("skills/a/notes.md", "two\n").commit();
    let run = sandbox.ok("diff --format markdown").prints("+two").prints("Left out for length: 1 file.");
    assert!(run.stdout.len() < 65_536);
}

#[test]
fn bytes_that_are_not_utf_8_stay_distinct() {
    let (sandbox, mut repo) = pinned("");
    repo.file("skills/a/notes.md", b"a caf\xe9 in the old town\n").tag("v2");
    repo.file("skills/a/notes.md", b"a caf\xe8 in the old town\n").tag("v3");
    sandbox.ok("diff kit v2 v3").prints("-a caf\\xe9 in").prints("+a caf\\xe8 in");
}

#[test]
fn since_shows_the_change_that_leaves_a_source_that_is_banned_or_gone() {
    let (sandbox, repo) = pinned("");
    let mut other = sandbox.repo("other");
    other.skill("c").skill("d").commit();
    sandbox.ok(&format!("add {}", other.url()));
    sandbox.write("old.lock", sandbox.read("packs.lock"));
    sandbox.ok("remove kit");
    std::fs::remove_dir_all(&other.dir).unwrap();
    sandbox.repo("other").skill("c").file("c/new.md", "new\n").skill("d").commit();
    sandbox.ok("update");
    std::fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.write("ban.toml", format!("[policy]\nban = ['{}']\n", repo.url()));
    sandbox.ok("--policy ban.toml diff --since old.lock").snapshot();
    std::fs::remove_dir_all(&repo.dir).unwrap();
    assert_eq!(sandbox.json("diff kit --since old.lock")["packs"][0]["from"]["unavailable"], true);
}
