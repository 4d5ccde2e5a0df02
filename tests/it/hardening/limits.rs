//! Each limit, and inputs that expand hugely, with processor time and memory capped by the kernel.

use super::bombs::{FILE, FOLDER, Item, LINK, blob, item, release, skill, tower, tree};
use super::{ADD, noise, with_pack, wrapped};
use crate::support::servers::Daemon;
use crate::support::{Repo, Run, Sandbox, skill_text};

const MIB: usize = 1 << 20;

/// Seconds of processor time, over all threads. `scripts/long-tests` runs the optimised binary.
fn quickly() -> u32 {
    if crate::support::optimised_binary().is_some() { 2 } else { 30 }
}

/// Runs with 256 MB. Each thread's stack counts in full, so their number is fixed.
pub(super) fn capped(sandbox: &Sandbox, seconds: u32, args: &str) -> Run {
    let prlimit = format!("prlimit --cpu={seconds} --data=256000000 --core=0");
    Run::of(wrapped(sandbox, &prlimit, args).env("SKILLHOLD_THREADS", "4"))
}

/// Insists that the pack is refused by the name of `limit`, from a folder and from a server, with nothing written.
#[track_caller]
fn refused(sandbox: &Sandbox, options: &str, limit: &str) {
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    for add in [ADD.to_owned(), format!("add {}@v1", daemon.url("pack"))] {
        let run = capped(sandbox, quickly(), &format!("{add} {options}"))
            .exits(2)
            .varies_but_says(limit)
            .varies_but_says("hint: ");
        assert!(run.stdout.is_empty() && run.stderr.len() < 20_000, "{} bytes of messages", run.stderr.len());
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0);
        std::fs::remove_dir_all(sandbox.store()).unwrap();
    }
}

fn with_root(build: impl FnOnce(&Repo) -> Vec<Item>) -> Sandbox {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("pack");
    release(&repo, build(&repo));
    sandbox
}

/// A pack whose one skill holds what `build` gives.
fn with_skill(build: impl FnOnce(&Repo) -> Vec<Item>) -> Sandbox {
    with_root(|repo| vec![item(FOLDER, "a", &skill(repo, build(repo)))])
}

fn with_head(head: &str) -> Sandbox {
    with_pack(|repo| repo.file("a/SKILL.md", head)).0
}

fn one_file(repo: &Repo) -> String {
    tree(repo, [item(FILE, "f", &blob(repo, "x"))])
}

fn padded(start: &str, size: usize) -> String {
    start.to_owned() + &"x".repeat(size - start.len())
}

#[test]
#[ignore = "needs prlimit"]
fn a_skill_file_is_taken_up_to_its_limit() {
    let head = |size| with_head(&padded(&skill_text("a"), size));
    capped(&head(4 * MIB), quickly(), ADD).exits(0);
    refused(&head(4 * MIB + 1), "", "4 MiB per SKILL.md");
    refused(
        &with_pack(|repo| repo.skill("a").file("a/b/SKILL.md", vec![b'x'; 4 * MIB + 1])).0,
        "",
        "4 MiB per SKILL.md",
    );
}

#[test]
#[ignore = "needs prlimit"]
fn frontmatter_is_taken_up_to_its_limit() {
    let head = |size: usize| with_head(&format!("---\n{}\n---\n", padded("name: a\nnote: ", size - 1)));
    capped(&head(256 << 10), quickly(), ADD).exits(0);
    refused(&head((256 << 10) + 1), "", "256 KiB of frontmatter");
}

#[test]
#[ignore = "needs prlimit"]
fn yaml_that_multiplies_or_nests_is_refused() {
    for (first, next) in [("[x, x]", "[*, *, *, *, *, *, *, *]"), ("{k: v}", "{<<: [*, *, *, *, *, *, *, *]}")] {
        let levels: String =
            (1..40).map(|n| format!("a{n}: &a{n} {}\n", next.replace('*', &format!("*a{}", n - 1)))).collect();
        for broken in ["", "description: a: b\n"] {
            refused(&with_head(&format!("---\na0: &a0 {first}\n{levels}{broken}---\n")), "", "256 KiB of frontmatter");
        }
    }
    refused(&with_head(&format!("---\na:\n{}x\n---\n", "- ".repeat(100_000))), "", "64 levels");
}

#[test]
#[ignore = "needs prlimit"]
fn folders_are_taken_up_to_their_limit() {
    let deep =
        |levels: usize| with_pack(|repo| repo.skill("a").file(&format!("a/{}f", "d/".repeat(levels - 1)), "x")).0;
    capped(&deep(64), quickly(), ADD).exits(0);
    refused(&deep(65), "", "64 levels");
    refused(&with_pack(|repo| repo.skill(&format!("{}a", "d/".repeat(500)))).0, "", "64 levels");
    let far = format!("{}f", "d/".repeat(500));
    refused(&with_pack(|repo| repo.skill("a").file(&far, "x").link("a/l", &format!("../{far}"))).0, "", "64 levels");
    let long = format!("a/{}f", format!("{}/", "n".repeat(250)).repeat(20));
    refused(&with_pack(|repo| repo.skill("a").file(&long, "x")).0, "", "1,024 bytes");
}

#[test]
#[ignore = "needs prlimit"]
fn a_subtree_repeated_inside_a_skill_is_refused() {
    refused(&with_skill(|repo| vec![item(FOLDER, "d", &tower(repo, one_file(repo), 5, 100, 1))]), "", "200,000 files");
}

#[test]
#[ignore = "needs prlimit"]
fn repeated_subtrees_with_long_names_are_refused() {
    refused(&with_skill(|repo| vec![item(FOLDER, "d", &tower(repo, one_file(repo), 4, 100, 250))]), "", "64 MiB");
    refused(&with_root(|repo| vec![item(FOLDER, "d", &tower(repo, skill(repo, []), 60, 2, 255))]), "", "64 MiB");
}

#[test]
#[ignore = "needs prlimit"]
fn a_repeated_skill_is_refused_and_a_repeated_subtree_elsewhere_does_not_matter() {
    refused(&with_root(|repo| vec![item(FOLDER, "d", &tower(repo, skill(repo, []), 5, 100, 1))]), "", "200,000");
    let beside = |repo: &Repo| {
        vec![item(FOLDER, "a", &skill(repo, [])), item(FOLDER, "d", &tower(repo, one_file(repo), 12, 10, 1))]
    };
    capped(&with_root(beside), quickly(), ADD).exits(0);
}

#[test]
#[ignore = "needs prlimit"]
fn too_many_skills_are_refused() {
    refused(&with_root(|repo| vec![item(FOLDER, "d", &tower(repo, skill(repo, []), 2, 250, 3))]), "", "50,000 skills");
}

#[test]
#[ignore = "needs prlimit"]
fn a_repeated_file_counts_each_time() {
    let sandbox = with_skill(|repo| {
        let large = blob(repo, vec![0; 8 * MIB]);
        (0..257).map(|n| item(FILE, n, &large)).collect()
    });
    refused(&sandbox, "", "2 GiB per pack");
}

#[test]
#[ignore = "needs prlimit"]
fn a_repeated_skill_file_is_not_read_without_end_to_find_an_id() {
    let sandbox = with_root(|repo| {
        let head = tree(repo, [item(FILE, "SKILL.md", &blob(repo, padded(&skill_text("a"), 4 * MIB)))]);
        vec![item(FOLDER, "d", &tower(repo, head, 2, 100, 1))]
    });
    for options in ["", "--list", "--skill other"] {
        refused(&sandbox, options, "2 GiB per pack");
    }
}

#[test]
#[ignore = "needs prlimit"]
fn links_that_multiply_are_refused() {
    let (sandbox, _) = with_pack(|repo| {
        for (level, n) in (0..8).flat_map(|level| (0..30).map(move |n| (level, n))) {
            repo.link(&format!("l{level}/{n}"), &format!("../l{}", level + 1));
        }
        repo.skill("a").link("a/l", "../l0").file("l8/f", "x")
    });
    refused(&sandbox, "", "exceeds the limit");
}

#[test]
#[ignore = "needs prlimit"]
fn links_that_must_be_fetched_one_by_one_are_followed_only_so_far() {
    // Each link is a blob of its own, and only its target says which is needed next.
    let chains = |count: usize| {
        let (sandbox, _) = with_pack(|repo| {
            for (chain, hop) in (0..count).flat_map(|chain| (0..39).map(move |hop| (chain, hop))) {
                let next = if hop < 38 { format!("{chain}-{}", hop + 1) } else { format!("../d{chain}") };
                repo.link(&format!("links/{chain}-{hop}"), &next);
                repo.link(&format!("d{chain}/l"), &format!("../links/{}-0", chain + 1));
            }
            repo.skill("a").link("a/l", "../links/0-0").file(&format!("links/{count}-0"), "the end")
        });
        sandbox
    };
    let sandbox = chains(1);
    capped(&sandbox, quickly(), ADD).exits(0);
    assert_eq!(sandbox.read(".agents/skills/a/l/l"), "the end");
    capped(&chains(50), quickly(), ADD).exits(2).snapshot();
}

#[test]
#[ignore = "needs prlimit"]
fn a_pack_cannot_swell_the_lock_or_the_list_of_grants() {
    let head =
        format!("---\nname: a\ndescription: d\nversion: {}\n---\n{}", "1".repeat(200_000), " !`x`".repeat(700_000));
    let (sandbox, _) =
        with_pack(|repo| repo.file("a/SKILL.md", &head).file(&format!("a/{}/SKILL.md", "n".repeat(255)), &head));
    capped(&sandbox, 4 * quickly(), ADD).exits(0);
    assert!(sandbox.read("packs.lock").len() < 2000 && sandbox.read("packs.lock").contains("shell"));
}

#[test]
#[ignore = "needs prlimit"]
fn a_manifest_or_lock_that_never_ends_is_refused() {
    for name in ["packs.toml", "packs.lock"] {
        let sandbox = Sandbox::new();
        sandbox.write("packs.toml", "");
        let path = sandbox.path(name);
        std::fs::File::create(&path).unwrap().set_len(1 << 34).unwrap();
        capped(&sandbox, quickly(), "list").exits(2).snapshot();
        std::fs::remove_file(&path).unwrap();
        Run::of(sandbox.program("mkfifo").arg(&path)).exits(0);
        Run::of(&mut wrapped(&sandbox, "timeout 60", "sync")).exits(1).snapshot();
    }
}

#[test]
#[ignore = "long"]
fn long_limits_on_one_file() {
    let past = with_skill(|repo| vec![item(FILE, "big", &blob(repo, vec![0; 100 * MIB + 1]))]);
    refused(&past, "", "100 MiB per file");
    let (sandbox, _) = with_pack(|repo| {
        // Git would spend minutes looking for something to save in noise.
        repo.git(&["config", "core.compression", "0"]);
        repo.git(&["config", "core.bigFileThreshold", "1m"]);
        (0..3).fold(repo.skill("a"), |repo, n| repo.file(&format!("a/{n}"), noise(n, 100 * MIB)))
    });
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let within = |args: &str| capped(&sandbox, 600, args).exits(0);
    within(ADD);
    within("remove pack");
    std::fs::remove_dir_all(sandbox.store()).unwrap();
    within(&format!("add {}@v1", daemon.url("pack")));
    assert!(within("resource skill:a/2").stdout == noise(2, 100 * MIB));
    for args in ["verify --deep", "sync", "store check", "audit", "path a", "export ../all.tar.zst", "export ../all"] {
        within(args);
    }
    for place in ["../all.tar.zst", "../all"] {
        std::fs::remove_dir_all(sandbox.store()).unwrap();
        within(&format!("sync --offline --from {place}"));
    }
}

#[test]
#[ignore = "long"]
fn long_limits_on_address_space_leave_room_for_the_largest_file() {
    let (sandbox, _) = with_pack(|repo| {
        (0..40).fold(repo.skill("a").file("a/large", vec![1; 100 * MIB]), |repo, n| repo.skill(&format!("s{n}")))
    });
    for args in [ADD, "verify --deep", "sync", "resource skill:a/large", "audit"] {
        Run::of(&mut wrapped(&sandbox, "prlimit --as=256000000 --core=0", args)).exits(0);
    }
}

#[test]
#[ignore = "long"]
fn long_limits_on_a_pack_of_distinct_files() {
    let sandbox = with_skill(|repo| (0..21).map(|n| item(FILE, n, &blob(repo, vec![n; 100 * MIB]))).collect());
    capped(&sandbox, quickly(), ADD).exits(2).varies_but_says("2 GiB per pack");
    // A server's sizes are learnt only by expanding what it sends, which takes longer.
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    capped(&sandbox, 30 * quickly(), &format!("add {}@v1", daemon.url("pack")))
        .exits(2)
        .varies_but_says("2 GiB per pack");
}

#[test]
#[ignore = "long"]
fn long_limits_on_work_that_yields_no_file() {
    refused(
        &with_skill(|repo| vec![item(FOLDER, "d", &tower(repo, tree(repo, []), 12, 10, 1))]),
        "",
        "3,000,000 names",
    );
    let winding = with_skill(|repo| {
        let step = |n: usize| item(LINK, n, &blob(repo, format!("{}{}", "./".repeat(2000), n + 1)));
        let links = tree(repo, (0..39).map(step).chain([item(FILE, 39, &blob(repo, "x"))]));
        vec![item(FOLDER, "d", &tower(repo, links, 2, 30, 1))]
    });
    refused(&winding, "", "3,000,000 names");
    let bulky = with_skill(|repo| (0..300).map(|n| item(LINK, n, &blob(repo, padded(&n.to_string(), MIB)))).collect());
    refused(&bulky, "", "64 MiB");
}

#[test]
#[ignore = "long"]
fn long_limits_leave_room_for_twenty_thousand_skills_with_one_name() {
    let sandbox = with_root(|repo| {
        let parent = tree(repo, [item(FOLDER, "a", &skill(repo, []))]);
        // No parent's name gives a usable prefix, so every qualified id collides too.
        (0..20_000).map(|n| item(FOLDER, char::from_u32(0x4e00 + n).unwrap(), &parent)).collect()
    });
    // They are the same skill, unless each is asked for by its path.
    let each = String::from_iter((0..20_000).map(|n| format!(" {}/a", char::from_u32(0x4e00 + n).unwrap())));
    for (choice, count) in [(String::new(), 1), (format!("--skill{each}"), 20_000)] {
        capped(&sandbox, 3 * quickly(), &format!("{ADD} --agent none {choice}")).exits(0);
        assert_eq!(capped(&sandbox, quickly(), "packs --format json").exits(0).json()["packs"][0]["skills"], count);
    }
}
