//! Mirrors in a real OCI registry that wants a password.

use std::process::Stdio;

use super::servers::{PASSWORD, Server};
use super::{assert_restored, lose, move_to, pinned, sync_with_mirrors};
use crate::support::{Run, Sandbox, noise, samples};

fn pushed(here: &Sandbox) -> (Server, String) {
    let mut registry = Server::registry();
    let place = format!("oci://127.0.0.1:{}/team/packs", registry.port);
    registry.log_in(here, PASSWORD);
    here.ok(&format!("export {place}"));
    registry.take_log();
    (registry, place)
}

#[test]
#[ignore = "needs a registry"]
fn a_registry_gets_only_what_is_new_and_serves_only_with_the_password() {
    let (here, mut repo) = pinned();
    let (mut registry, place) = pushed(&here);
    here.ok(&format!("export {place}")).prints("nothing new");
    let log = registry.take_log();
    assert!(!log.is_empty() && log.iter().all(|served| ["GET", "HEAD"].contains(&&*served.method)), "{log:?}");
    move_to(&here, &mut repo, "v2");
    assert!(here.json(&format!("export {place}:v2"))["bytes"].as_u64().unwrap() < 5000);
    lose(&repo);

    let there = Sandbox::new();
    there.refuses(&format!("sync --from {place}:v2"), 1).varies_but_says("docker login");
    registry.log_in(&there, "wrong-secret");
    assert!(
        !there.refuses(&format!("sync --from {place}:v2"), 1).varies_but_says("401").stderr.contains("wrong-secret")
    );
    registry.log_in(&there, PASSWORD);
    there.refuses(&format!("sync --from {place}:absent"), 2).varies_but_says("contains no packs.lock");
    there.ok(&format!("sync --from {place}:v2"));
    assert_restored(&there, &here);
    registry.log_in(&here, "wrong-secret");
    here.refuses(&format!("export {place}"), 1).varies_but_says("docker login");
}

/// Restores `count` empty stores at once. Gives the requests and the bytes of each.
#[expect(clippy::print_stdout, reason = "the figures size a fleet")]
fn fleet(here: &Sandbox, count: usize) -> (usize, u64) {
    let (mut registry, place) = pushed(here);
    let runners: Vec<_> = (0..count).map(|_| here.colleague()).collect();
    runners.iter().for_each(|runner| registry.log_in(runner, PASSWORD));
    let start = |runner: &Sandbox| {
        let mut command = runner.command("sync --locked");
        command.env("SKILLHOLD_MIRRORS", &place).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for (child, runner) in runners.iter().map(start).collect::<Vec<_>>().into_iter().zip(&runners) {
        let run = Run::from(child.wait_with_output().unwrap()).exits(0);
        assert!(!run.stderr.contains("skipped"), "{}", run.stderr);
        runner.ok("verify");
    }
    let log = registry.take_log();
    let each = (log.len().div_ceil(count), log.iter().map(|served| served.bytes).sum::<u64>() / count as u64);
    println!("each of {count} restores: {} requests, {} bytes", each.0, each.1);
    each
}

#[test]
#[ignore = "needs a registry"]
fn fifty_empty_stores_are_restored_at_once() {
    let (here, repo) = pinned();
    lose(&repo);
    let (requests, bytes) = fleet(&here, 50);
    assert!(requests == 3 && (200_000..210_000).contains(&bytes), "{requests} requests, {bytes} bytes");
}

#[test]
#[ignore = "needs the sample packs"]
fn fifty_empty_stores_are_restored_at_once_with_a_real_pack() {
    let (here, name) = (Sandbox::new(), "scientific-agent-skills");
    here.ok(&format!("add {}/{name}.git --agent none", samples::built(&[name]).display()));
    assert_eq!(fleet(&here, 50).0, 3);
}

#[test]
#[ignore = "long"]
fn long_a_large_bundle_is_pushed() {
    let (here, mut repo) = pinned();
    repo.file("skills/alpha/large.bin", noise(3, 40 << 20));
    move_to(&here, &mut repo, "v2");
    lose(&repo);
    let ((registry, place), there) = (pushed(&here), here.colleague());
    registry.log_in(&there, PASSWORD);
    sync_with_mirrors(&there, &place).exits(0);
    assert_restored(&there, &here);
}
