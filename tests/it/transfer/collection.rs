//! `store gc`.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{export, files_in, lose, move_to, pinned, shell};
use crate::support::{Run, Sandbox, overwrite, skill_text, write};

/// Collects from outside any project.
fn gc(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.run(&format!("-C ../home store gc {flags}"))
}

#[test]
fn what_was_pinned_stays_for_thirty_days_and_what_is_pinned_for_good() {
    let (here, mut repo) = pinned();
    move_to(&here, &mut repo, "v2");
    let (old, age) = (here.object(skill_text("beta")), |days: u32| {
        let time = format!("$(($(date +%s) - {days} * 86400))");
        shell(&here, &format!("sed -i \"s/\\\"time\\\":[0-9]*/\\\"time\\\":{time}/\" ../store/keep/*/*"));
    });
    age(29);
    gc(&here, "").exits(0).snapshot();
    age(31);
    let before = files_in(&here.store());
    gc(&here, "--dry-run").exits(0).snapshot();
    assert!(before == files_in(&here.store()));
    let (unfinished, foreign) = (old.with_file_name(".skillhold-tmp-dead"), old.with_file_name("notes"));
    [&unfinished, &foreign].iter().for_each(|path| write(path, "x"));
    gc(&here, "").exits(0).snapshot();
    assert!(!old.exists() && !unfinished.exists() && foreign.exists());
    here.ok("verify --deep");
    assert_eq!(here.json("store stats")["skills"], 2);
    here.ok("remove kit");
    gc(&here, "--keep-recent 0").exits(0).snapshot();
}

#[test]
fn a_lock_that_changed_since_the_last_sync_is_read() {
    let (here, mut repo) = pinned();
    shell(&here, "cp packs.toml packs.lock ../repos");
    move_to(&here, &mut repo, "v2");
    shell(&here, "cp ../repos/packs.* .");
    gc(&here, "--keep-recent 0").exits(0);
    assert_eq!(here.ok("show beta").text(), skill_text("beta"));
}

#[test]
fn what_came_from_an_archive_stays_until_it_is_let_go() {
    let (here, _repo) = pinned();
    let there = Sandbox::new();
    there.ok(&format!("sync --from {}", export(&here, "a.tar.zst")));
    there.ok("remove kit");
    gc(&there, "--keep-recent 0").exits(0).snapshot();
    gc(&there, "--keep-recent 0 --forget-imports").exits(0).snapshot();
}

#[test]
fn a_project_that_cannot_be_read_keeps_its_objects_and_is_named() {
    let (here, _repo) = pinned();
    here.write("packs.lock", "<<<<<<< ours\n");
    gc(&here, "--keep-recent 0 --forget-missing").exits(0).snapshot();
    shell(&here, "rm -r packs.* .agents");
    gc(&here, "--keep-recent 0").exits(0).snapshot();
    gc(&here, "--forget-missing").exits(0).snapshot();
    gc(&here, "--keep-recent 0 --forget-missing").exits(0).snapshot();
}

#[test]
fn nothing_is_collected_past_a_damaged_record_or_tree() {
    for (folder, content, code) in [("keep", "{", 3), ("keep", "{\"version\":2}", 2), ("trees", "x", 3)] {
        let (here, _repo) = pinned();
        let folder = here.store().join(folder);
        overwrite(&folder.join(files_in(&folder).keys().next().unwrap()), content);
        let before = files_in(&here.store());
        gc(&here, "--keep-recent 0").exits(code);
        assert!(before == files_in(&here.store()));
        if code == 3 {
            here.ok("sync");
            gc(&here, "--keep-recent 0").exits(0).snapshot();
        }
    }
}

#[test]
fn collecting_beside_readers_and_writers_loses_nothing() {
    let (here, repo) = pinned();
    lose(&repo);
    let mut other = here.repo("other");
    std::fs::create_dir(here.root.join("second")).unwrap();
    let is_done = AtomicBool::new(false);
    let until_done = |step: &dyn Fn()| {
        while !is_done.load(Ordering::SeqCst) {
            step();
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| until_done(&|| drop(gc(&here, "--keep-recent 0").exits(0))));
        scope.spawn(|| until_done(&|| drop(here.ok("show alpha").prints("How to alpha"))));
        let writer = scope.spawn(|| {
            for round in 0..6 {
                other.skill("gamma").file("gamma/round", round.to_string()).tag(&format!("v{round}"));
                here.ok(&format!("-C ../second add {}@v{round}", other.url()));
                here.ok("-C ../second verify --deep");
            }
        });
        let written = writer.join();
        is_done.store(true, Ordering::SeqCst);
        written.unwrap();
    });
    here.ok("verify --deep");
    gc(&here, "--keep-recent 0").exits(0);
    assert!(here.object("5").exists() && !here.object("4").exists());
}

#[test]
fn what_came_from_an_archive_among_the_mirrors_stays_too() {
    let (here, _repo) = pinned();
    let there = here.colleague();
    super::sync_with_mirrors(&there, &export(&here, "a.tar.zst")).exits(0);
    there.ok("remove kit");
    gc(&there, "--keep-recent 0").exits(0).snapshot();
    gc(&there, "--keep-recent 0 --forget-imports").exits(0).snapshot();
}
