//! `store-format.md` and `packs.lock.example` against the binary, and against `b3sum`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Run, Sandbox, resealed};

const FORMAT: &str = include_str!("../../../store-format.md");
const EXAMPLE: &str = include_str!("../../../packs.lock.example");

/// The fenced block of `store-format.md` whose info string ends with `name`.
fn vector(name: &str) -> &'static str {
    FORMAT.split("```").find_map(|block| block.split_once(' ')?.1.strip_prefix(name)?.strip_prefix('\n')).expect(name)
}

fn b3sum(sandbox: &Sandbox, context: Option<&str>, bytes: &str) -> String {
    sandbox.write("hashed", bytes);
    let mut command = sandbox.program("b3sum");
    command.args(context.iter().flat_map(|context| ["--derive-key", context])).args(["--no-names", "hashed"]);
    Run::of(&mut command).exits(0).text().trim().to_owned()
}

/// The project whose lock is `packs.lock.example`.
fn example() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("demo-pack");
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/demo-pack");
    for entry in
        walkdir::WalkDir::new(&fixtures).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
    {
        let (path, bytes) =
            (entry.path().strip_prefix(&fixtures).unwrap().to_str().unwrap(), fs::read(entry.path()).unwrap());
        if entry.path().metadata().unwrap().permissions().mode() & 0o100 == 0 {
            repo.file(path, bytes)
        } else {
            repo.script(path, bytes)
        };
    }
    repo.tag("v1.0.0");
    repo.file("README.md", "Two skills.\n").tag("v1.1.0");
    let config = format!("[url \"{}/\"]\ninsteadOf = https://example.com/\n", sandbox.root.join("repos").display());
    fs::write(sandbox.home().join(".gitconfig"), config).unwrap();
    sandbox.write("packs.toml", vector("example-manifest"));
    sandbox.ok("sync --offline");
    sandbox
}

#[test]
#[ignore = "needs b3sum"]
fn the_example_lock_is_what_the_binary_writes() {
    let sandbox = example();
    assert_eq!(sandbox.read("packs.lock"), EXAMPLE);
    assert_eq!(resealed(EXAMPLE), EXAMPLE);
    sandbox.write("packs.lock", EXAMPLE.replace('\n', "\r\n"));
    let shown = sandbox.json(&format!("show {} --task-id t --stage s", sandbox.ids()[0]));
    assert_eq!(shown["delivery_receipt"]["lock_digest"], vector("lock-digest").trim());
    assert_eq!(format!("blake3:{}", b3sum(&sandbox, Some("skillhold lock v1"), EXAMPLE)), vector("lock-digest").trim());
}

#[test]
#[ignore = "needs b3sum"]
fn the_vectors_agree_with_the_store_and_with_b3sum() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    let commit = repo.file("hello/SKILL.md", vector("skill-file")).script("hello/bin/empty", "").commit();
    sandbox.ok(&format!("add {} --rename hello=2-hello", repo.url()));
    let (tree, digests) = (vector("tree"), vector("digests"));
    let hashed = |tree: &str| b3sum(&sandbox, Some("skillhold tree v1"), tree);
    let renamed = vector("renamed-file");
    let head = |text: &str| format!("{} {}", text.len(), b3sum(&sandbox, None, text));
    assert!(tree.contains(&head(vector("skill-file"))));
    let [tree_hex, copy_hex, empty_hex] =
        [tree, &tree.replace(&head(vector("skill-file")), &head(renamed)), ""].map(hashed);
    assert_eq!(digests, format!("tree   blake3:{tree_hex}\ncopy   blake3:{copy_hex}\nempty  blake3:{empty_hex}\n"));
    let lock = sandbox.read("packs.lock");
    assert!([&tree_hex, &copy_hex, &empty_hex].iter().all(|hex| lock.contains(*hex)), "{lock}");
    assert_eq!(sandbox.read(".agents/skills/2-hello/SKILL.md"), renamed);

    let stored = |area: &str, name: &str| fs::read(sandbox.store().join(area).join(&name[..1]).join(name)).unwrap();
    assert_eq!(stored("trees", &tree_hex), tree.as_bytes());
    let raw_commit = repo.git(&["cat-file", "commit", &commit]) + "\n\n";
    assert!(
        stored("commits", &commit).starts_with(format!("commit {}\0{raw_commit}tree ", raw_commit.len()).as_bytes())
    );
}

#[test]
fn the_readme_demo_runs() {
    let sandbox = Sandbox::new();
    let mut demo = sandbox.program(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/demo"));
    let run = Run::of(demo.env("SKILLHOLD_BIN", env!("CARGO_BIN_EXE_skillhold"))).exits(0);
    let run = run
        .prints("# Commit messages")
        .varies_but_says("differs from the lock")
        .prints("(exit 3)")
        .prints("Verified 2 skills");
    assert!(!run.text().contains("Push straight"));
}
