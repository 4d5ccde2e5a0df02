//! Archives that are damaged, too large, or name paths that no pack may have.

use tar::EntryType;

use super::{gzip, tar_entry, tar_file, tar_gz, zip};
use crate::support::servers::Daemon;
use crate::support::{Run, Sandbox, restrict, skill_text};

#[track_caller]
fn refused(sandbox: &Sandbox, archive: Vec<u8>) -> Run {
    sandbox.write("pack.zip", archive);
    let run = sandbox.refuses("add ./pack.zip", 2);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
    run
}

fn with_skill(entry: Vec<u8>) -> Vec<u8> {
    tar_gz(&[tar_file("a/SKILL.md", &skill_text("a")), entry])
}

#[test]
fn paths_follow_the_rules_for_git() {
    let sandbox = Sandbox::new();
    for entry in [
        tar_file("a/../../out", ""),
        tar_file("/out", ""),
        tar_file("a/SKILL.md", "again"),
        tar_file("a/SKILL.md/below", ""),
        tar_file("a/skill.MD", ""),
        tar_file("a/aux.txt", ""),
        tar_entry("a/up", EntryType::Symlink, 0o777, "../../out"),
        tar_entry("a/hard", EntryType::Link, 0o644, "elsewhere"),
        tar_entry("a/pipe", EntryType::Fifo, 0o644, ""),
    ] {
        refused(&sandbox, with_skill(entry)).snapshot();
    }
    refused(&sandbox, zip(&[(r"..\out", "")])).snapshot();
    refused(
        &sandbox,
        zip(&[(&*"d/".repeat(5000).replace("d/d/", "d/e/"), ""), (&format!("{}f", "d/".repeat(5000)), "")]),
    )
    .names("64 levels");
}

#[test]
fn bombs_are_refused_by_what_they_claim_and_by_what_they_hold() {
    let (sandbox, zeros) = (Sandbox::new(), vec![0; 1 << 20]);
    // The size in a zip's listing, which lies 24 bytes into its record.
    let claiming = |size: u32| {
        let mut archive = zip(&[("a/zeros", &zeros)]);
        let record = memchr::memmem::rfind(&archive, b"PK\x01\x02").unwrap();
        archive[record + 24..][..4].copy_from_slice(&size.to_le_bytes());
        archive
    };
    refused(&sandbox, claiming(4_000_000_000)).names("the limit of");
    refused(&sandbox, claiming(10)).names("cannot be read");

    let header = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_path("a/zeros").unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(size);
        header.set_cksum();
        gzip(header.as_bytes())
    };
    let mebibytes = |count| gzip(&zeros).repeat(count);
    refused(&sandbox, [header(EntryType::Regular, 8 << 30), mebibytes(1)].concat()).snapshot();
    refused(&sandbox, [header(EntryType::Regular, 90 << 20), mebibytes(90)].concat()).snapshot();
    refused(&sandbox, [header(EntryType::GNULongName, 1 << 30), mebibytes(1024)].concat()).snapshot();
    refused(&sandbox, [with_skill(Vec::new()), mebibytes(1024)].concat()).snapshot();
}

#[test]
fn damage_is_refused_or_changes_no_file() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(2));
    for whole in [zip(&[("a/SKILL.md", skill_text("a"))]), with_skill(Vec::new())] {
        for round in 0..12 {
            let (mut archive, at) = (whole.clone(), random.usize(..whole.len()));
            if round % 3 == 0 {
                archive.truncate(at)
            } else {
                archive[at] ^= 1 << random.u8(..8)
            }
            sandbox.write("pack.zip", archive);
            let run = sandbox.run("add ./pack.zip --list");
            assert!(run.code == Some(2) || run.text().contains("The a skill."), "{at}: {}{}", run.text(), run.stderr);
        }
    }
}

#[test]
fn a_skill_with_an_oversized_file_is_skipped_unless_it_was_named() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    let (text, size) = (skill_text("b") + "See ../a/SKILL.md and ../huge.bin.", (100 << 20) + 1);
    repo.skill("a").file("a/huge.bin", vec![0; size]).file("b/SKILL.md", &text).skill("c");
    repo.file("huge.bin", vec![0; size]).commit();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    sandbox.ok(&format!("add {}", repo.url())).snapshot();
    sandbox.refuses("add pack --skill a", 2).snapshot();
    for is_restricted in [false, true] {
        is_restricted.then(|| restrict(&repo));
        let other = Sandbox::new();
        other.ok(&format!("add {}", daemon.url("pack")));
        assert_eq!(other.ids(), ["b", "c"]);
    }

    let own = super::with_folder();
    std::fs::File::create(own.path("skills/a/huge.bin")).unwrap().set_len(size as u64).unwrap();
    own.refuses("add ./skills --skill a", 2);
    own.ok("add ./skills");
    assert_eq!(own.ids(), ["b"]);
    own.ok("sync --locked");
}
