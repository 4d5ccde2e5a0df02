//! Archives that are cut short, altered, forged or oversized.

use std::io::Write;

use tar::EntryType;

use super::{assert_restored, export, files_in, lose, move_to, pinned, shell};
use crate::support::{Run, Sandbox, resealed};

/// Neither a folder with the lock nor one without gets anything.
#[track_caller]
fn refused(here: &Sandbox, archive: &str, code: i32) -> Run {
    let (locked, empty) = (here.colleague(), Sandbox::new());
    locked.refuses(&format!("sync --from {archive}"), code);
    locked.refuses("show alpha", 3);
    assert_eq!(files_in(&locked.path("")).len(), 2);
    let run = empty.refuses(&format!("sync --from {archive}"), code);
    assert!(files_in(&empty.path("")).is_empty());
    run
}

/// Unpacks the archive, runs `edit` in it, and packs it with the system's tar.
fn repacked(here: &Sandbox, edit: &str, flags: &str) -> String {
    let archive = export(here, "a.tar.zst");
    let script =
        format!("cd ..; rm -rf x; mkdir x; cd x; tar -xf {archive}; {edit}; tar {flags} --zstd -cf {archive} .");
    shell(here, &script);
    archive
}

/// A sound archive with one more entry, whose header is not checked by anything.
fn with_entry(here: &Sandbox, kind: EntryType, name: &str, size: u64) -> String {
    let archive = export(here, "a.tar.zst");
    let mut tar = zstd::decode_all(&*std::fs::read(&archive).unwrap()).unwrap();
    tar.truncate(tar.len() - 1024);
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    tar.extend(header.as_bytes().iter().chain(&[0; 1536]));
    std::fs::write(&archive, zstd::encode_all(&*tar, 1).unwrap()).unwrap();
    archive
}

#[test]
fn any_cut_or_flipped_bit_is_refused() {
    let (here, _repo) = pinned();
    let archive = export(&here, "a.tar.zst");
    let (whole, mut random) = (std::fs::read(&archive).unwrap(), fastrand::Rng::with_seed(6));
    for place in [0, 1000, whole.len() - 1, random.usize(..whole.len()), random.usize(..whole.len())] {
        std::fs::write(&archive, &whole[..place]).unwrap();
        refused(&here, &archive, 3).varies_but_says("truncated or was altered");
        let mut flipped = whole.clone();
        flipped[place] ^= 1;
        std::fs::write(&archive, flipped).unwrap();
        refused(&here, &archive, 3);
    }
}

#[test]
#[ignore = "needs zstd"]
fn an_archive_may_be_packed_again_but_not_altered() {
    let (here, repo) = pinned();
    lose(&repo);
    for flags in ["--sort=name", "--format=posix"] {
        let there = Sandbox::new();
        there.ok(&format!("sync --from {}", repacked(&here, "true", flags)));
        assert_restored(&there, &here);
    }
    let altered = |edit| refused(&here, &repacked(&here, edit, "--sort=name"), 3);
    altered("sed -i s/How/Now/ packs/kit/*/skills/alpha/SKILL.md").snapshot();
    altered("sed -i s/guide/other/ packs/kit/*/skills/alpha/guide.md").snapshot();
    altered("sed -i s/example/exampel/ git/kit/*/proof").varies_but_says("truncated or was altered");
    altered("(cd packs/kit/*; echo x > skills/alpha/extra)").snapshot();
    altered("echo x > allowed_signers").snapshot();
    let newer = repacked(&here, "echo skillhold archive 2 > skillhold-archive", "");
    refused(&here, &newer, 2).snapshot();
}

#[test]
#[ignore = "needs zstd"]
fn a_lock_whose_digests_do_not_follow_from_its_commit_is_refused() {
    let (here, _repo) = pinned();
    let (lock, skills) = (here.read("packs.lock"), here.json("list kit"));
    let [alpha, beta] = [0, 1].map(|place| skills["skills"][place]["digest"].as_str().unwrap());
    here.write("../forged", resealed(&lock.replace(alpha, beta)));
    let archive = repacked(&here, "cp ../forged packs.lock", "--sort=name");
    here.write("packs.lock", here.read("../forged"));
    refused(&here, &archive, 3).snapshot();
    Sandbox::new().refuses(&format!("add --from {archive}"), 3).snapshot();
    here.refuses("export b.tar.zst", 3).snapshot();
    assert!(!here.path("b.tar.zst").exists());
}

#[test]
fn links_paths_that_escape_and_oversized_entries_are_refused() {
    let (here, repo) = pinned();
    let inside = format!("packs/kit/{}/x", repo.git(&["rev-parse", "v1"]));
    let outside = here.root.join("escaped");
    for (kind, name, size, code) in [
        (EntryType::Regular, "../escaped", 1, 3),
        (EntryType::Regular, outside.to_str().unwrap(), 1, 3),
        (EntryType::Regular, "packs.reviews/../x.approval", 1, 3),
        (EntryType::Symlink, &inside, 0, 3),
        (EntryType::Link, &inside, 0, 3),
        (EntryType::Regular, &inside, 1 << 40, 2),
        (EntryType::GNULongName, "././@LongLink", 50 << 20, 2),
    ] {
        refused(&here, &with_entry(&here, kind, name, size), code).snapshot();
    }
    assert!(!outside.exists());
}

#[test]
fn a_bomb_and_a_huge_window_are_refused() {
    let (here, _repo) = pinned();
    let archive = export(&here, "a.tar.zst");
    let whole = std::fs::read(&archive).unwrap();
    let zeros = zstd::encode_all(&*vec![0; 8 << 20], 1).unwrap();
    std::fs::write(&archive, [whole.clone(), zeros.repeat(1000)].concat()).unwrap();
    refused(&here, &archive, 2).snapshot();
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(27).unwrap();
    encoder.write_all(&zstd::decode_all(&*whole).unwrap()).unwrap();
    std::fs::write(&archive, encoder.finish().unwrap()).unwrap();
    refused(&here, &archive, 3).snapshot();
}

#[test]
#[ignore = "needs zstd"]
fn an_extra_file_is_refused_wherever_its_proof_is() {
    let (here, mut repo) = pinned();
    repo.link("skills/alpha/docs", "../../docs");
    move_to(&here, &mut repo, "v2");
    let files_first = |edit: &str| {
        let archive = repacked(&here, edit, "");
        shell(&here, &format!("cd ../x; tar --zstd -cf {archive} skillhold-archive packs.* packs git"));
        archive
    };
    Sandbox::new().ok(&format!("sync --from {}", files_first("true")));
    for path in ["skills/alpha/extra", "skills/alpha/docs/extra"] {
        let archive = files_first(&format!("(cd packs/kit/*; echo x > {path})"));
        Sandbox::new().refuses(&format!("sync --from {archive}"), 3).snapshot();
    }
    let folder = format!("packs/zz/{}", "a".repeat(40));
    refused(&here, &files_first(&format!("mkdir -p {folder}; echo x > {folder}/x")), 3).snapshot();
}
