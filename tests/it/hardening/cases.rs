//! Neighbours of faults that were reported against other installers.

use super::{ADD, with_pack, with_pinned};
use crate::support::{Run, skill_text};

#[test]
fn frontmatter_that_strict_parsers_reject_keeps_its_skill_and_its_words() {
    let cases = [
        ("description: \"Say \"hello\" first\"", "Say \"hello\" first"),
        ("description: 'It's fine'", "It's fine"),
        ("description: [beta] Try it", "[beta] Try it"),
        ("description: *Always* use it", "*Always* use it"),
        ("description: `code` first", "`code` first"),
        ("description: @mentions and 100%", "@mentions and 100%"),
        ("description: \"C:\\Users\\me\"", "C:\\Users\\me"),
        ("description: Use for:", "Use for:"),
        ("description:no blank", "no blank"),
        ("description: one\n\ttwo: three", "one two: three"),
        ("description: a --- b", "a --- b"),
        ("description: first\ndescription: second", "first"),
        ("argument-hint: [a] [b]\ndescription: after", "after"),
        ("description: |\n  Use when: x\nhint: a: b", "Use when: x"),
        ("description: 1.10", "1.10"),
        ("description: no", "no"),
    ];
    let (sandbox, _) = with_pinned(|repo| {
        cases.iter().enumerate().fold(repo, |repo, (n, (yaml, _))| {
            repo.file(&format!("{n}/SKILL.md"), format!("---\nname: s{n:02}\n{yaml}\n---\n"))
        })
    });
    let listed = sandbox.json("list");
    for (n, (yaml, description)) in cases.into_iter().enumerate() {
        let skill = &listed["skills"][n];
        assert_eq!((&skill["id"], &skill["description"]), (&format!("s{n:02}").into(), &description.into()), "{yaml}");
    }
}

#[test]
fn a_skill_file_that_is_empty_binary_or_unfenced_keeps_its_skill() {
    let heads: [&[u8]; 5] = [b"", b"\xff\x00\x01", b"---\nname: open\n", b"---\n- a list\n---\n", b"---\n---"];
    let (sandbox, _) = with_pack(|repo| {
        heads.iter().enumerate().fold(repo, |repo, (n, head)| repo.file(&format!("s{n}/SKILL.md"), head))
    });
    sandbox.ok(ADD).snapshot();
    for (n, head) in heads.iter().enumerate() {
        assert_eq!(sandbox.ok(&format!("show s{n}")).stdout, *head);
    }
}

#[test]
fn a_grant_in_repaired_frontmatter_still_needs_consent() {
    let tools = [
        "allowed-tools: [Read, Bash",
        "allowed-tools:\n\t- Bash",
        "allowed-tools: Bash(git: *) \"",
        "x: *y\nallowed-tools: Bash",
        "x: y\n\0\nallowed-tools: Bash",
        "x: y\n...\nallowed-tools: Bash",
        "x: a: b\rallowed-tools: Bash",
    ];
    let (sandbox, _) = with_pinned(|repo| {
        tools
            .iter()
            .enumerate()
            .fold(repo, |repo, (n, yaml)| repo.file(&format!("s{n}/SKILL.md"), format!("---\n{yaml}\n---\n")))
    });
    assert_eq!(sandbox.ids().len(), tools.len());
    for (n, yaml) in tools.iter().enumerate() {
        let copy = std::fs::read_to_string(sandbox.path(&format!(".agents/skills/s{n}/SKILL.md"))).unwrap_or_default();
        assert!(!copy.contains("Bash"), "{yaml:?} became {copy:?}");
    }
}

#[test]
fn equal_bytes_keep_their_own_modes_and_empty_files_stay() {
    let (sandbox, _) =
        with_pinned(|repo| repo.skill("a").script("a/run", "same").file("a/text", "same").file("a/.keep", ""));
    let is_program =
        |name: &str| Run::of(sandbox.program("test").arg("-x").arg(format!(".agents/skills/a/{name}"))).code == Some(0);
    assert!(is_program("run") && !is_program("text") && sandbox.read(".agents/skills/a/.keep").is_empty());
}

#[test]
fn a_strict_umask_changes_no_digest() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a").script("a/run", "x"));
    Run::of(&mut super::wrapped(&sandbox, "sh -c 'umask 077; exec \"$@\"' sh", ADD)).exits(0);
    sandbox.ok("verify --deep");
}

#[test]
fn removing_a_skill_takes_no_namesake_and_brings_no_other() {
    for (choice, leaving, left) in [
        ("", "a", &["[b]", "b", "other", "web-a"][..]),
        ("", "web-a", &["[b]", "a", "b", "other"]),
        ("", "[b]", &["a", "b", "other", "web-a"]),
        ("--skill a", "a", &["web-a"]),
        ("--skill a", "web-a", &["a"]),
        ("--skill a --skill other", "other", &["a", "web-a"]),
    ] {
        let namesake = "---\nname: a\ndescription: Another skill, for the web\n---\n";
        let (sandbox, _) = with_pack(|repo| {
            repo.skill("a").file("web/a/SKILL.md", namesake).skill("other").skill("b").file("[b]/SKILL.md", "")
        });
        sandbox.ok(&format!("{ADD} {choice}"));
        sandbox.ok(&format!("remove {leaving}"));
        assert_eq!(sandbox.ids(), left, "add {choice}, remove {leaving}");
    }
}

#[test]
fn a_new_rename_keeps_the_comments_of_the_others() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a").skill("b").skill("c"));
    let manifest = sandbox.read("packs.toml");
    for (before, after) in [
        ("[packs.pack.rename]\n# Why.\na = 'x' # Ours.\n", "# Why.\na = 'x' # Ours.\nb = \"y\"\n"),
        ("rename = { a = 'x' }\n", "rename = { a = 'x', b = \"y\" }\n"),
    ] {
        sandbox.write("packs.toml", format!("{manifest}{before}"));
        sandbox.ok(&format!("{ADD} --rename b=y"));
        assert!(sandbox.read("packs.toml").ends_with(after), "{}", sandbox.read("packs.toml"));
    }
}

#[test]
fn copies_that_a_pull_brought_are_known_at_the_next_change() {
    let (sandbox, mut repo) = with_pinned(|repo| repo.skill("a"));
    let record = sandbox.read(".skillhold/state/installed.json");
    repo.file("a/notes.md", "two").tag("v2");
    sandbox.ok("add ../repos/pack.git@v2");
    sandbox.write(".skillhold/state/installed.json", record);
    repo.file("a/notes.md", "three").tag("v3");
    sandbox.ok("add ../repos/pack.git@v3");
    assert_eq!(sandbox.read(".agents/skills/a/notes.md"), "three");
}

#[test]
fn a_users_file_link_or_repository_in_a_copys_place_is_never_removed() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("file").skill("link").skill("clone"));
    let folder = sandbox.path(".agents/skills");
    sandbox.write("mine/SKILL.md", skill_text("link"));
    ["file", "link"].iter().for_each(|id| std::fs::remove_dir_all(folder.join(id)).unwrap());
    std::os::unix::fs::symlink("../../mine", folder.join("link")).unwrap();
    sandbox.write(".agents/skills/file", "a note");
    sandbox.write(".agents/skills/clone/.git/HEAD", "history");
    sandbox.refuses("sync", 3);
    sandbox.refuses("remove pack", 3);
    assert_eq!(
        (sandbox.read(".agents/skills/file"), sandbox.read(".agents/skills/clone/.git/HEAD")),
        ("a note".into(), "history".into())
    );
    assert!(folder.join("link").is_symlink());
    sandbox.ok("sync --force");
    assert_eq!(sandbox.read("mine/SKILL.md"), skill_text("link"));
}
