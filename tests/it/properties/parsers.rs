//! The fuzzer's targets, on real inputs and seeded mutations of them.

use std::fs;
use std::path::Path;

use skillhold::fuzz as targets;

use crate::support::{Run, Sandbox, write};

/// Valid inputs, by target, from a project that was pinned, reviewed and exported.
fn seeds() -> Vec<(&'static str, Vec<u8>)> {
    let sandbox = Sandbox::new();
    let head = "---\nname: a\ndescription: Use when: x\nmetadata: &m\n  version: 1.0\nx: *m\nallowed-tools: [Read, Bash(a b)]\n---\n# T\n[l](../x.md) !`ls`\n";
    let mut repo = sandbox.repo("pack");
    repo.file("a/SKILL.md", head).script("a/bin/é", "x").link("a/l", "bin").tag("v1");
    sandbox.ok(&format!("add {}@v1 --rename a=b --label L --allow all", repo.url()));
    Run::of(sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", "key"])).exits(0);
    sandbox.ok("review b --key key --note fine");
    sandbox.ok("export packs.tar.zst");
    let files = |folder: &Path| {
        let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| fs::read(entry.path()).unwrap())
            .collect::<Vec<_>>()
    };
    let [statement, signature] = files(&sandbox.path("packs.reviews")).try_into().unwrap();
    let key = sandbox.read("key.pub");
    let signers =
        format!("a@example.com,!b* namespaces=\"skill*\",valid-after=\"20200101Z\" {key}* cert-authority {key}");
    Run::of(sandbox.program("ssh-keygen").args(["-q", "-k", "-f", "krl", "key.pub"])).exits(0);
    let trust = |revoked: Vec<u8>| {
        [signers.clone().into_bytes(), revoked, signature.clone(), statement.clone()].join(targets::SEPARATOR)
    };
    let mut seeds = vec![
        ("frontmatter", head.into()),
        ("frontmatter", head.replace("when: ", "").replace('\n', "\r\n").into()),
        ("lock", sandbox.read("packs.lock").into()),
        ("lock", sandbox.read("packs.toml").into()),
        ("lock", include_bytes!("../../../packs.lock.example").into()),
        ("signers", trust(Vec::new())),
        ("signers", trust(fs::read(sandbox.path("krl")).unwrap())),
        ("statement", statement.clone()),
        ("archive", zstd::decode_all(fs::File::open(sandbox.path("packs.tar.zst")).unwrap()).unwrap()),
    ];
    seeds.extend(files(&sandbox.store().join("trees")).into_iter().map(|tree| ("tree", tree)));
    seeds.extend(["skill:a@1/b/c.md", "repo:./x/y", "project:z"].map(|text| ("locator", text.into())));
    let sources = [
        "o/r/x@v1",
        "https://u:p@example.com:8/o/r/tree/a/b",
        "git@example.com:o/r.git",
        "ssh://u@[::1]:2/r",
        "file:///x",
        "../x",
        "/",
    ];
    seeds.extend(sources.map(|text| ("source", text.into())));
    seeds
}

fn mutated(random: &mut fastrand::Rng, seed: &[u8]) -> Vec<u8> {
    const TELLING: &[u8] = b"\n\r\t :-/.@\"'\\&*[]{}#%0\xff";
    let mut input = seed.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=input.len());
        let end = input.len().min(start + random.usize(..4));
        let copied = random.usize(..=seed.len());
        let instead = match random.u8(..3) {
            0 => vec![TELLING[random.usize(..TELLING.len())]],
            1 => seed[copied..].iter().copied().take(random.usize(..24)).collect(),
            _ => (start..end).map(|_| random.u8(..)).collect(),
        };
        input.splice(start..end, instead);
    }
    input
}

#[test]
#[ignore = "needs OpenSSH"]
fn every_parser_keeps_its_promises_on_mutated_input() {
    let (seeds, mut random) = (seeds(), fastrand::Rng::with_seed(1));
    for (name, target) in targets::TARGETS {
        let scratch = tempfile::tempdir().unwrap();
        let own: Vec<_> = seeds.iter().filter(|seed| seed.0 == name).map(|seed| &seed.1).collect();
        assert!(!own.is_empty(), "{name} has no seed");
        for (place, seed) in own.into_iter().enumerate() {
            if let Some(corpus) = std::env::var_os("FUZZ_CORPUS") {
                write(&Path::new(&corpus).join(name).join(format!("seed-{place}")), seed);
            }
            target(seed, scratch.path());
            (0..super::scaled(100)).for_each(|_| target(&mutated(&mut random, seed), scratch.path()));
        }
    }
}
