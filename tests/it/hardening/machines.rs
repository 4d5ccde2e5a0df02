//! Full disks, mount points, missing permissions, broken connections, Ctrl-C and closed pipes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::image::{Image, Node};
use super::scenes::{SCRIPTS, Scene};
use super::{ADD, noise, with_pack, with_pinned, wrapped};
use crate::support::servers::{Daemon, Fault, Relay};
use crate::support::{Run, Sandbox, skill_text};

/// Runs `args` with a tmpfs over `folder` that has `spare` pages free. What it holds at the end is copied back.
fn on_own_disk(sandbox: &Sandbox, folder: &std::path::Path, spare: usize, args: &str) -> Run {
    const SCRIPT: &str = r#"
        disk=$1 spare=$2 held=$3; shift 3
        mkdir -p "$disk" && cp -a "$disk" "$held" && mount -t tmpfs tmpfs "$disk" && cp -a "$held/." "$disk" || exit 99
        used=$(df -k --output=used "$disk" | tail -n 1)
        mount -o "remount,size=$((used + 4 * spare + (used + spare == 0)))k" "$disk" && rm -r "$held" && cd "$PWD" || exit 99
        "$@"; code=$?
        cd / && cp -a "$disk" "$held" || exit 99
        exit $code"#;
    let held = sandbox.root.join("held");
    let wrapper = format!("unshare -rm sh -c '{SCRIPT}' sh {} {spare} {}", folder.display(), held.display());
    let run = Run::of(&mut wrapped(sandbox, &wrapper, args));
    assert!(held.exists() && run.code != Some(99), "cannot mount a tmpfs in a user namespace: {}", run.stderr);
    fs::remove_dir_all(folder).unwrap();
    fs::rename(held, folder).unwrap();
    run
}

/// Gives each command no room and then, if thorough, a page more each time until it fits. Gives the number of failures.
fn fill_disks(is_thorough: bool) -> usize {
    let mut failures = 0;
    for script in SCRIPTS {
        let scene = Scene::new(script, 0);
        for disk in [scene.sandbox.root.join("project"), scene.sandbox.store()] {
            for spare in 0..if is_thorough { usize::MAX } else { 1 } {
                let case = format!("{}, with {spare} pages free in {}", script.name, disk.display());
                scene.reset();
                let run = on_own_disk(&scene.sandbox, &disk, spare, scene.command);
                scene.check_safe(&case);
                if run.code == Some(0) {
                    scene.check_succeeded(&case);
                    break;
                }
                assert!(run.code == Some(1) && run.stderr.contains("free some disk space"), "{case}: {}", run.stderr);
                scene.check_rerun(&case);
                failures += 1;
            }
        }
    }
    failures
}

#[test]
#[ignore = "needs unshare"]
fn a_full_disk_fails_clearly_and_the_next_run_finishes() {
    assert!(fill_disks(false) >= SCRIPTS.len());
}

#[test]
#[ignore = "long"]
#[allow(clippy::print_stdout)]
fn long_a_disk_may_fill_at_any_page() {
    println!("{} runs on a disk that filled", fill_disks(true));
}

#[test]
#[ignore = "needs unshare"]
fn a_folder_of_skills_may_be_a_mount_point() {
    let (sandbox, mut repo) = with_pack(|repo| repo.skill("a").skill("b"));
    repo.remove("b").file("a/new", "new").tag("v2");
    let mounted = |args: &str| on_own_disk(&sandbox, &sandbox.path(".agents/skills"), 100, args).exits(0);
    mounted(ADD);
    mounted("add ../repos/pack.git@v2");
    sandbox.write(".agents/skills/a/new", "my edit");
    let forced = mounted("sync --force --format json").json();
    let backup = forced["installed"]["backups"][".agents/skills/a"].as_str().unwrap();
    assert_eq!(fs::read_to_string(format!("{backup}/new")).unwrap(), "my edit");
    assert_eq!(sandbox.path(".agents/skills").read_dir().unwrap().count(), 1);
    sandbox.ok("verify");
}

/// Runs with no power to override permissions, which root has otherwise.
fn unprivileged(sandbox: &Sandbox, args: &str) -> Run {
    let is_root = sandbox.root.metadata().unwrap().uid() == 0;
    let wrapper = if is_root { "setpriv --bounding-set=-dac_override,-dac_read_search --inh-caps=-all" } else { "env" };
    Run::of(&mut wrapped(sandbox, wrapper, args))
}

fn chmod(sandbox: &Sandbox, args: &str) {
    Run::of(sandbox.program("chmod").args(args.split(' '))).exits(0);
}

/// Takes write permission from every `stride`th folder in turn. Gives the number of runs, and of failures.
fn forbid_writing(stride: usize) -> (usize, usize) {
    let (mut runs, mut failures) = (0, 0);
    for script in SCRIPTS {
        let scene = Scene::new(script, 0);
        scene.reset();
        let folders = [scene.sandbox.path(""), scene.sandbox.store()].into_iter().flat_map(|root| {
            Image::of(&root)
                .0
                .into_iter()
                .filter(|(_, node)| *node == Node::Folder)
                .map(move |(path, _)| root.join(path))
        });
        for folder in folders.collect::<Vec<_>>().into_iter().step_by(stride) {
            let case = format!("{}, with {} read-only", script.name, folder.display());
            scene.reset();
            chmod(&scene.sandbox, &format!("a-w {}", folder.display()));
            let run = unprivileged(&scene.sandbox, scene.command);
            let is_clear = run.code == Some(1) && run.stderr.contains("check the permissions");
            assert!(run.code == Some(0) || is_clear, "{case}: {:?}: {}", run.code, run.stderr);
            Run::of(scene.sandbox.program("find").args(["..", "-type", "d", "-exec", "chmod", "u+w", "{}", "+"]))
                .exits(0);
            scene.check_safe(&case);
            scene.check_rerun(&case);
            (runs, failures) = (runs + 1, failures + usize::from(is_clear));
        }
    }
    (runs, failures)
}

#[test]
#[ignore = "needs setpriv"]
fn a_read_only_folder_fails_clearly_and_the_next_run_finishes() {
    assert!(forbid_writing(20).1 > 0);
}

#[test]
#[ignore = "long"]
#[allow(clippy::print_stdout)]
fn long_any_folder_may_be_read_only() {
    let (runs, failures) = forbid_writing(1);
    println!("{runs} runs with one read-only folder, of which {failures} needed it");
}

#[test]
#[ignore = "needs setpriv"]
fn reading_needs_no_write_permission_anywhere() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a").file("a/notes.md", "notes"));
    chmod(&sandbox, "-R a-w ..");
    let reads = ["list", "search a", "resource skill:a/notes.md", "path a", "verify --deep", "audit", "sync --locked"];
    let runs = reads.map(|args| unprivileged(&sandbox, args));
    let shown = unprivileged(&sandbox, "show a");
    chmod(&sandbox, "-R u+w ..");
    runs.into_iter().for_each(|run| drop(run.exits(0)));
    assert_eq!(shown.exits(0).text(), skill_text("a"));
}

#[test]
fn a_connection_that_is_cut_for_good_leaves_the_old_pin_whole() {
    let (sandbox, mut repo) = with_pack(|repo| repo.skill("a"));
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let relay = Relay::start(daemon.port());
    let url = relay.reroute(&daemon.url("pack"));
    sandbox.ok(&format!("add {url}@v1"));
    repo.file("a/small", "small").file("a/large", noise(0, 300_000)).tag("v2");
    let before = Image::of(&sandbox.path(""));
    relay.spoil([Fault::Cut(150_000); 20]);
    sandbox.refuses(&format!("add {url}@v2"), 1);
    assert!(Image::of(&sandbox.path("")) == before);
    sandbox.ok("verify --deep");
    sandbox.ok("store check");
    relay.spoil([]);
    sandbox.ok(&format!("add {url}@v2"));
    assert!(fs::read(sandbox.path(".agents/skills/a/large")).unwrap() == noise(0, 300_000));
}

#[test]
fn ctrl_c_ends_quietly_and_holds_nothing_up() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a"));
    let held = File::open(sandbox.store()).unwrap();
    held.lock().unwrap();
    // A test runner in the background has the signal ignored, and so would its children.
    let mut child = wrapped(&sandbox, "env --default-signal=INT", "sync").stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut String::new()).unwrap();
    Run::of(sandbox.program("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    stderr.read_to_string(&mut said).unwrap();
    assert_eq!((child.wait().unwrap().signal(), said.as_str()), (Some(2), ""));
    held.unlock().unwrap();
    assert!(!sandbox.ok("sync").stderr.contains("Waiting"));
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_one_does_not() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a"));
    let closed = || std::io::pipe().unwrap().1;
    for args in ["show a", "list", "list --format json", "search a", "context a", "sbom", "completions bash", "--help"]
    {
        let run = Run::of(sandbox.command(&format!("-q {args}")).stdout(closed())).exits(0);
        assert_eq!(run.stderr, "", "{args}");
    }
    Run::of(sandbox.command("remove pack").stdout(closed()).stderr(closed())).exits(0);
    assert!(!sandbox.path(".agents/skills/a").exists());
    sandbox.ok(ADD);
    let full = File::options().write(true).open("/dev/full").unwrap();
    Run::of(sandbox.command("show a").stdout(full)).exits(1).varies_but_says("cannot write the result");
}
