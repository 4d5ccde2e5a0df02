//! A person or git changes a file while a command is running. Neither takes a lock.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use super::{ADD, with_pinned, wrapped};
use crate::support::{Run, Sandbox};

/// Runs `args`, and does `edit` while the process is stopped after the first `call` that touches `path`.
fn meanwhile(sandbox: &Sandbox, args: &str, call: &str, path: &std::path::Path, edit: impl FnOnce()) -> Run {
    let log = sandbox.root.join("trace");
    let _ = fs::remove_file(&log);
    let (to, path) = (log.display(), path.display());
    let strace = format!("strace -D -f -o {to} -P {path} -e trace={call} -e inject={call}:signal=STOP:when=1");
    let mut child = wrapped(sandbox, &strace, args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !fs::read_to_string(&log).is_ok_and(|log| log.contains("stopped by SIGSTOP")) {
        assert!(child.try_wait().unwrap().is_none(), "{args} never reached {call} of {path}");
        std::thread::sleep(Duration::from_millis(5));
    }
    edit();
    while child.try_wait().unwrap().is_none() {
        Run::of(sandbox.program("sh").args(["-c", &format!("kill -CONT {}", child.id())]));
        std::thread::sleep(Duration::from_millis(20));
    }
    child.wait_with_output().unwrap().into()
}

#[test]
#[ignore = "needs strace"]
fn an_edit_that_lands_after_a_copy_was_checked_is_backed_up() {
    for args in ["add ../repos/pack.git@v2", "remove pack"] {
        let (sandbox, mut repo) = with_pinned(|repo| repo.skill("a").file("a/notes.md", "one"));
        repo.file("a/notes.md", "two").tag("v2");
        let edit = || sandbox.write(".agents/skills/a/notes.md", "my edit");
        let checked = sandbox.path(".agents/skills/a/notes.md");
        let run = meanwhile(&sandbox, &format!("{args} --format json"), "close", &checked, edit);
        let outcome = run.exits(0).json();
        let backup = outcome["installed"]["backups"][".agents/skills/a"].as_str().unwrap();
        assert_eq!(fs::read_to_string(format!("{backup}/notes.md")).unwrap(), "my edit");
        sandbox.ok("verify");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_manifest_or_lock_that_changes_during_a_fetch_is_not_overwritten() {
    for name in ["packs.toml", "packs.lock"] {
        let (sandbox, mut repo) = with_pinned(|repo| repo.skill("a"));
        repo.skill("b").tag("v2");
        let (add, edited) = (ADD.replace("v1", "v2"), sandbox.read(name) + "# Mine.\n");
        let run = meanwhile(&sandbox, &add, "flock", &sandbox.store(), || sandbox.write(name, &edited));
        run.exits(1).varies_but_says(&format!("{name} was changed while"));
        assert_eq!((sandbox.read(name), sandbox.ids()), (edited, vec!["a".to_owned()]));
        sandbox.ok(&add);
    }
}
