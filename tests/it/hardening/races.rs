//! Many processes at once, on one store and on one project.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::Barrier;

use super::{ADD, noise, with_pack, with_pinned};
use crate::support::{Run, Sandbox, skill_text};

const PROCESSES: usize = 32;

/// Starts `work` on every number together.
fn together(work: impl Fn(usize) + Sync) {
    let (start, work) = (&Barrier::new(PROCESSES), &work);
    std::thread::scope(|scope| {
        for n in 0..PROCESSES {
            scope.spawn(move || {
                start.wait();
                work(n);
            });
        }
    });
}

/// The pack `pack`, whose skills `s0`, `s1`, … share some files, and differ between `v1` and `v2`.
fn overlapping() -> Sandbox {
    let (sandbox, mut repo) = with_pack(|repo| {
        (0..PROCESSES).fold(repo.skill("base"), |repo, n| {
            repo.skill(&format!("s{n}")).file(&format!("s{n}/data"), noise(n as u64 % 4, 50_000))
        })
    });
    (0..PROCESSES)
        .fold(&mut repo, |repo, n| repo.file(&format!("s{n}/data"), noise(4 + n as u64 % 4, 50_000)))
        .tag("v2");
    sandbox
}

fn on_one_store(rounds: usize) {
    let sandbox = overlapping();
    together(|n| {
        let project = sandbox.root.join(format!("project-{n}"));
        fs::create_dir(&project).unwrap();
        let ok = |args: &str| Run::of(sandbox.command(args).current_dir(&project)).exits(0);
        for round in 0..rounds {
            let version = (n + round) % 2;
            ok(&format!("add ../repos/pack.git@v{} --skill s{n}", version + 1));
            ok(["store gc --keep-recent 0", "store check", "sync --offline"][(n + round) % 3]);
            assert!(ok(&format!("resource skill:s{n}/data")).stdout == noise((4 * version + n % 4) as u64, 50_000));
            ok("verify --deep");
        }
    });
    sandbox.ok("store check");
}

fn on_one_project(rounds: usize) {
    let sandbox = overlapping();
    sandbox.ok(&format!("{ADD} --skill base"));
    together(|n| {
        for round in 0..rounds {
            if round > 0 {
                sandbox.ok(&format!("remove p{n}"));
            }
            sandbox.ok(&format!("add ../repos/pack.git@v{} --name p{n} --skill s{n}", 1 + round % 2));
            assert_eq!(sandbox.ok(&format!("show s{n}")).text(), skill_text(&format!("s{n}")));
            let others = [
                "sync",
                "store gc --keep-recent 0",
                "list",
                "verify",
                "search base",
                "path base",
                "context base",
                "packs",
            ];
            sandbox.ok(others[(n + round) % others.len()]);
        }
    });
    assert_eq!(sandbox.ids().len(), PROCESSES + 1);
    assert_eq!(sandbox.path(".agents/skills").read_dir().unwrap().count(), PROCESSES + 1);
    sandbox.ok("verify --deep --locked");
}

#[test]
fn processes_share_one_store() {
    on_one_store(1);
}

#[test]
fn processes_share_one_project_and_lose_no_update() {
    on_one_project(1);
}

#[test]
#[ignore = "long"]
fn long_races_on_one_store_and_one_project() {
    on_one_store(20);
    on_one_project(10);
}

#[test]
fn processes_restore_one_clone_and_make_one_private_copy() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a").file("a/data", noise(0, 100_000)));
    sandbox.ok(&format!("{ADD} --agent none"));
    fs::remove_dir_all(sandbox.store()).unwrap();
    together(|_| {
        sandbox.ok("sync --locked");
        let folder = sandbox.ok("path a").text();
        assert!(fs::read(Path::new(folder.trim_end()).join("data")).unwrap() == noise(0, 100_000));
    });
}

#[test]
fn projects_share_one_folder_of_copies() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a").skill("b"));
    together(|n| {
        let project = sandbox.root.join(format!("project-{n}"));
        fs::create_dir(&project).unwrap();
        Run::of(sandbox.command(&format!("{ADD} --agent ~/skills")).current_dir(project)).exits(0);
    });
    assert_eq!(sandbox.home().join("skills").read_dir().unwrap().count(), 2);
}

#[test]
fn a_waiting_process_says_what_it_waits_for_and_then_goes_on() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a"));
    let (project, store) = (sandbox.root.join("project"), sandbox.store());
    for (folder, args) in [(&project, "sync"), (&project, "verify"), (&store, "sync"), (&store, "store gc")] {
        let held = File::open(folder).unwrap();
        held.lock().unwrap();
        let mut child = sandbox.command(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let first = lines.next().unwrap().unwrap();
        assert!(first.starts_with("Waiting for") && first.ends_with(folder.to_str().unwrap()), "{args}: {first}");
        assert_eq!(sandbox.ok("show a").text(), skill_text("a"), "a read must not wait");
        assert!(child.try_wait().unwrap().is_none());
        held.unlock().unwrap();
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_run_never_waits_for_itself() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a"));
    Run::of(super::wrapped(&sandbox, "timeout 60", ADD).env("SKILLHOLD_STORE", ".")).exits(2).snapshot();
}
