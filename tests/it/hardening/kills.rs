//! SIGKILL at random moments, with every thread running.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::scenes::{SCRIPTS, Scene};

/// Whether the command was still running after `delay`, and so was killed.
fn kill_after(scene: &Scene, delay: Duration) -> bool {
    let mut child = scene.sandbox.command(scene.command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap().signal() == Some(9)
}

/// Kills each command until `each` kills have hit it. Gives the kills of first runs, and of the runs after them.
fn kill(each: usize) -> (usize, usize) {
    let (mut random, mut again) = (fastrand::Rng::with_seed(7), 0);
    for script in SCRIPTS {
        let scene = Scene::new(script, 12);
        let timed = |_| {
            scene.reset();
            let start = Instant::now();
            scene.sandbox.ok(scene.command);
            start.elapsed()
        };
        let mut span = (0..each.min(5)).map(timed).min().unwrap();
        let mut hits = 0;
        while hits < each {
            scene.reset();
            let delay = span.mul_f64(random.f64());
            if !kill_after(&scene, delay) {
                span = span.mul_f64(0.95);
                continue;
            }
            // The span hovers where a few runs outlast it, so that the last moments are reached too.
            span = span.mul_f64(1.01);
            hits += 1;
            let case = format!("{}, killed after {delay:?}", script.name);
            scene.check_safe(&case);
            if random.bool() && kill_after(&scene, span.mul_f64(random.f64())) {
                again += 1;
                scene.check_safe(&case);
            }
            if random.bool() { scene.check_rerun(&case) } else { scene.check_sync(&case) }
        }
    }
    (each * SCRIPTS.len(), again)
}

#[test]
fn each_command_survives_a_kill_at_a_random_moment() {
    kill(1);
}

#[test]
#[ignore = "long"]
#[allow(clippy::print_stdout)]
fn long_a_thousand_kills_at_random_moments() {
    let (first, again) = kill(1000_usize.div_ceil(SCRIPTS.len()));
    println!("{first} kills at random moments, and {again} more during recovery");
}
