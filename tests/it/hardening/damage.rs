//! Spoils each file of the store, in each way, in turn.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::image::{Image, Node};
use super::{ADD, with_pack, wrapped};
use crate::support::{Run, Sandbox, write};

type Harm = (&'static str, fn(&Sandbox, &Path, &[u8]));

/// Each finds the file already deleted, and is given what it held.
const HARMS: [Harm; 10] = [
    ("deleted", |_, _, _| ()),
    ("truncated", |_, path, bytes| write(path, &bytes[..bytes.len() / 2])),
    ("flipped", |_, path, bytes| write(path, flipped(bytes, bytes.len() / 2))),
    ("a link to a copy", |sandbox, path, bytes| {
        write(&sandbox.home().join("copy"), bytes);
        symlink(sandbox.home().join("copy"), path).unwrap();
    }),
    ("emptied", |_, path, _| write(path, "")),
    ("flipped at the start", |_, path, bytes| write(path, flipped(bytes, 0))),
    ("lengthened", |_, path, bytes| write(path, [bytes, b"x"].concat())),
    ("a dangling link", |sandbox, path, _| symlink(sandbox.home().join("absent"), path).unwrap()),
    ("a folder", |_, path, bytes| write(&path.join("inside"), bytes)),
    ("a pipe", |sandbox, path, _| drop(Run::of(sandbox.program("mkfifo").arg(path)).exits(0))),
];

const READS: [&str; 14] = [
    "show a",
    "resource skill:a/notes.md repo:LICENSE",
    "search notes --format json",
    "list --format json",
    "show a --format json",
    "show a@v0",
    "show b",
    "versions a",
    "packs",
    "context 'how to a'",
    "allow",
    "audit",
    "diff pack v0 v1 --offline",
    "verify --deep",
];

fn flipped(bytes: &[u8], at: usize) -> Vec<u8> {
    bytes.iter().enumerate().map(|(place, byte)| byte ^ u8::from(place == at)).collect()
}

/// Harms files of the store, and of the caches in the home. Gives how many files, and how many harms in all.
fn spoil(is_thorough: bool) -> (usize, usize) {
    let (sandbox, mut repo) = with_pack(|repo| {
        repo.skill("a").file("a/notes.md", "old\n").tag("v0");
        repo.file("a/notes.md", "notes\n").link("a/l", "notes.md").skill("b").file("LICENSE", "terms\n")
    });
    repo.file(".claude-plugin/plugin.json", "{}").tag("v1");
    sandbox.ok(&format!("{ADD} --agent none"));
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "keep = ['v0']\n");
    sandbox.ok("sync");
    let (harms, reads) = if is_thorough { (&HARMS[..], &READS[..]) } else { (&HARMS[..4], &READS[..3]) };
    let run = |args: &str| Run::of(&mut wrapped(&sandbox, "timeout 120", args));
    let right: Vec<_> = reads.iter().map(|read| run(read).exits(0).stdout).collect();
    let lock = sandbox.read("packs.lock");
    let whole = [sandbox.store(), sandbox.home()].map(|root| (Image::of(&root), root));
    let mut files = BTreeMap::new();
    for (path, node, root) in
        whole.iter().flat_map(|(image, root)| image.0.iter().map(move |(path, node)| (path, node, root)))
    {
        let Node::File { bytes, .. } = node else { continue };
        // The quick version takes one file of each kind.
        let key = if is_thorough { path.as_os_str() } else { path.iter().next().unwrap() };
        files.insert(key, (root.join(path), bytes));
    }
    for ((path, bytes), (harm, inflict)) in files.values().flat_map(|file| harms.iter().map(move |harm| (file, harm))) {
        let case = format!("{} {harm}", path.display());
        whole.iter().for_each(|(image, root)| image.restore(root));
        fs::remove_file(path).unwrap();
        inflict(&sandbox, path, bytes);
        let is_pinned =
            ["objects", "trees", "commits", "blobs"].iter().any(|area| path.starts_with(sandbox.store().join(area)));
        for (read, right) in reads.iter().zip(&right) {
            let got = run(read);
            let is_refused = is_pinned && got.code == Some(3) && got.stdout.is_empty();
            assert!(
                is_refused || (got.code == Some(0) && got.stdout == *right),
                "{case}: {read} gave {:?}: {}{}",
                got.code,
                got.text(),
                got.stderr
            );
        }
        for args in ["sync --locked", "verify --deep --offline", "store check"] {
            let got = run(args);
            assert_eq!(got.code, Some(0), "{case}: {args}: {}", got.stderr);
        }
        for (read, right) in reads.iter().zip(&right) {
            assert!(run(read).stdout == *right, "{case}: {read} is not healed");
        }
        if path.ends_with("index.sqlite") {
            assert_ne!(sandbox.json("store stats")["skills"], 0, "{case}");
        }
        assert!(sandbox.read("packs.lock") == lock && !sandbox.home().join("absent").exists(), "{case}");
        assert!(
            fs::read(sandbox.home().join("copy")).ok().is_none_or(|copy| copy == **bytes),
            "{case}: written through"
        );
    }
    (files.len(), files.len() * harms.len())
}

#[test]
fn each_kind_of_stored_file_may_be_damaged() {
    assert!(spoil(false).0 >= 6);
}

#[test]
#[ignore = "long"]
#[allow(clippy::print_stdout)]
fn long_every_stored_file_may_be_damaged_in_every_way() {
    let (files, cases) = spoil(true);
    println!("{cases} kinds of damage to {files} files, with {} reads after each", READS.len());
}

#[test]
fn a_file_or_a_dead_link_in_place_of_a_folder_of_the_store_is_healed() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a").link("a/l", "SKILL.md"));
    sandbox.ok(&format!("{ADD} --agent none"));
    for (area, is_link) in ["objects", "trees", "commits", "blobs"].into_iter().zip([false, true].into_iter().cycle()) {
        let path = sandbox.store().join(area);
        fs::remove_dir_all(&path).unwrap();
        if is_link {
            symlink("absent", &path).unwrap()
        } else {
            write(&path, "x")
        }
        sandbox.refuses("verify --deep", 3);
        sandbox.ok("sync");
        sandbox.ok("verify --deep");
    }
}

#[test]
fn a_damaged_record_of_copies_costs_no_file() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a").skill("b"));
    sandbox.ok(ADD);
    sandbox.write(".agents/skills/b/SKILL.md", "edited");
    let path = sandbox.path(".skillhold/state/installed.json");
    let bytes = fs::read(&path).unwrap();
    for (harm, inflict) in HARMS {
        fs::remove_file(&path).unwrap();
        inflict(&sandbox, &path, &bytes);
        // Where a harm strikes depends on the length of the record, and decides the hint.
        sandbox.refuses("sync", 3).varies_but_says("SKILL.md was edited");
        assert_eq!(sandbox.read(".agents/skills/b/SKILL.md"), "edited", "{harm}");
    }
    write(&path, r#"{"version": 2, "copies": []}"#);
    sandbox.refuses("sync", 2).snapshot();
}
