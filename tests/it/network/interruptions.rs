//! What the command does when a server goes quiet, changes or forgets.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use super::settings::{configure, serve, with_pack};
use crate::support::servers::{Daemon, Fault, Relay, Sshd, Tls};
use crate::support::{Run, noise, restrict, skill_text};

#[test]
#[ignore = "needs OpenSSH"]
fn a_stall_times_out_on_every_transport_and_the_fetch_goes_on() {
    let (sandbox, mut repo) = with_pack();
    repo.file("skills/lint/data", noise(0, 200_000)).commit();
    let (daemon, sshd) = (Daemon::start(&sandbox.root.join("repos")), Sshd::start(true));
    let web = serve(&sandbox, Tls::Signed, None);
    configure(
        &sandbox,
        &format!("[http]\nsslCAInfo = {}\n[core]\nsshCommand = {}", web.ca_file().display(), sshd.ssh_command()),
    );
    for (port, url) in
        [(daemon.port(), daemon.url("pack")), (web.port(), web.url("pack")), (sshd.port(), sshd.url(&repo.dir))]
    {
        let relay = Relay::start(port);
        relay.spoil([Fault::Stall(100_000)]);
        let mut add = sandbox.command(&format!("add {}", relay.reroute(&url)));
        // ssh gets as long to connect, and is not tried again.
        let timeout = if port == sshd.port() { "5" } else { "1.5" };
        Run::of(add.env("SKILLHOLD_STALL_TIMEOUT", timeout)).exits(0).varies_but_says("stalled; trying again");
        assert!(sandbox.ok("resource skill:lint/data").stdout == noise(0, 200_000));
        sandbox.ok("remove pack");
        fs::remove_dir_all(sandbox.store()).unwrap();
    }
}

#[test]
fn a_silent_server_fails_but_a_slow_one_does_not() {
    let (sandbox, mut repo) = with_pack();
    repo.file("skills/lint/data", noise(0, 100_000)).commit();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let relay = Relay::start(daemon.port());
    let add = |timeout| {
        Run::of(
            sandbox
                .command(&format!("add {}", relay.reroute(&daemon.url("pack"))))
                .env("SKILLHOLD_STALL_TIMEOUT", timeout),
        )
    };
    add("soon").exits(2).snapshot();
    relay.spoil([Fault::Stall(0); 4]);
    add("50ms").exits(1).varies_but_says("stalled").varies_but_says("SKILLHOLD_STALL_TIMEOUT");
    assert!(!sandbox.path("packs.lock").exists());
    relay.spoil([Fault::Trickle(1000, Duration::from_millis(25)); 4]);
    add("1s").exits(0);
}

#[test]
fn a_pin_is_restored_after_its_branch_moves_but_not_once_it_is_gone() {
    let (sandbox, mut repo) = with_pack();
    repo.git(&["tag", "-d", "v1"]);
    restrict(&repo);
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    sandbox.ok(&format!("add {}@main", daemon.url("pack")));
    let moved = repo.file("skills/lint/SKILL.md", skill_text("lint") + "More.\n").commit();
    let restore = |version: u8| {
        let colleague = sandbox.colleague();
        configure(&colleague, &format!("[protocol]\nversion = {version}"));
        (colleague.run("sync --locked"), colleague.run("show lint").text())
    };
    for (run, shown) in [0, 2].map(restore) {
        run.exits(0);
        assert_eq!(shown, skill_text("lint"));
    }
    let rewritten = repo.git(&["commit-tree", "-m", "again", &format!("{moved}^{{tree}}")]);
    repo.git(&["update-ref", "refs/heads/main", &rewritten]);
    repo.git(&["gc", "-q", "--prune=now"]);
    for (run, shown) in [0, 2].map(restore) {
        run.exits(3).varies_but_says("does not have commit");
        assert_eq!(shown, "");
    }
}

#[test]
fn a_kill_during_a_large_download_leaves_no_temporary_file() {
    let (sandbox, mut repo) = with_pack();
    repo.file("unrelated", noise(0, 40 << 20)).commit();
    restrict(&repo);
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let relay = Relay::start(daemon.port());
    relay.spoil([Fault::Stall(30 << 20)]);
    let (add, temporary) = (format!("add {}", relay.reroute(&daemon.url("pack"))), sandbox.root.join("tmp"));
    fs::create_dir(&temporary).unwrap();
    let mut child = sandbox.command(&add).env("TMPDIR", &temporary).stderr(Stdio::null()).spawn().unwrap();
    let mut received = 0;
    while received < 30 << 20 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
        received += relay.take_traffic().received;
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    Run::of(sandbox.command(&add).env("TMPDIR", temporary.join("absent"))).exits(1).snapshot();
    sandbox.ok(&add);
}
