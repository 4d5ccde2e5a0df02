//! Fails or kills each command at each of its system calls in turn, with strace.

use std::collections::HashMap;
use std::fs;

use super::scenes::{SCRIPTS, Scene, Script};
use super::wrapped;
use crate::support::Run;

/// A `?` lets strace pass over a call that this processor lacks.
const WRITING: &str = "write,pwrite64,writev,?mkdir,mkdirat,?rename,?renameat,renameat2,?unlink,unlinkat,?rmdir,\
                       linkat,fchmod,ftruncate,fsync,fdatasync,syncfs,flock";
const READING: &str = "?open,openat,read,pread64,getdents64,statx";

/// strace counts each thread's calls apart. Once no thread can be started, one count reaches them all.
const NO_THREADS: &str = "-e inject=clone,clone3:error=EAGAIN";

/// What strace does to a call, and whether it goes on doing it.
type Fault = (&'static str, &'static str);

const KILL: Fault = ("signal=KILL", "");
const FAIL_ONCE: Fault = ("error=EIO", "");
const FAIL_ONWARDS: Fault = ("error=ENOSPC", "+");

/// The `count`th use of a system call.
struct Step {
    call: String,
    count: usize,
    writes: bool,
    line: String,
}

fn traced(scene: &Scene, calls: &str, options: &str) -> (Run, String) {
    scene.reset();
    let log = scene.sandbox.root.join("trace");
    // zstd needs its threads, and they make no call that matters here.
    let threads = if scene.command.starts_with("export") { "" } else { NO_THREADS };
    let strace = format!("strace -y -o {} -e trace=clone,clone3,{calls} {threads} {options}", log.display());
    // Otherwise timing decides which thread reads a file, and when the cores are counted. Both shift later calls.
    let run = Run::of(wrapped(&scene.sandbox, &strace, scene.command).env("SKILLHOLD_THREADS", "1"));
    (run, fs::read_to_string(log).unwrap())
}

/// The calls of an undisturbed run that touch the project or the store.
fn steps(scene: &Scene) -> Vec<Step> {
    let (run, log) = traced(scene, &format!("{WRITING},{READING}"), "");
    run.exits(0);
    let places = [scene.sandbox.root.join("project"), scene.sandbox.store()].map(|path| path.display().to_string());
    let mut counts = HashMap::new();
    let step = |line: &str| {
        let (call, arguments) = line.split_once('(')?;
        let count = *counts.entry(call.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let writes = line.contains("O_CREAT") || WRITING.split(',').any(|own| own.trim_start_matches('?') == call);
        let subject = arguments
            .strip_prefix("AT_FDCWD")
            .and_then(|rest| rest.split_once(", "))
            .map_or(arguments, |(_, rest)| rest);
        let is_ours = places.iter().any(|place| subject.contains(place)) || (writes && subject.starts_with('"'));
        (is_ours && !subject.contains("/../repos/")).then(|| Step {
            call: call.to_owned(),
            count,
            writes,
            line: line.to_owned(),
        })
    };
    log.lines().filter_map(step).collect()
}

/// Runs the command with `fault` at `step`, and checks what it leaves.
fn inject(scene: &Scene, step: &Step, (fault, onwards): Fault, case: &str) {
    let Step { call, count, writes, .. } = step;
    let (run, log) = traced(scene, call, &format!("-e inject={call}:{fault}:when={count}{onwards}"));
    let is_hit =
        |line: &str| line.contains("killed by SIGKILL") || (line.starts_with(call) && line.ends_with("(INJECTED)"));
    assert!(log.lines().any(is_hit), "{case}: the call was not reached");
    let spoils_reads = !writes || (call.starts_with("open") && !onwards.is_empty());
    // Once every write fails, so does the one to stderr.
    let is_explained =
        run.stderr.contains(if *writes { "hint: " } else { "error: " }) || (call == "write" && !onwards.is_empty());
    match run.code {
        None => assert_eq!(fault, KILL.0, "{case}: {}", run.stderr),
        Some(0) if spoils_reads => {}
        Some(0) => scene.check_succeeded(case),
        // What cannot be read may count as missing.
        Some(code) => {
            assert!((code == 1 || (spoils_reads && code <= 3)) && is_explained, "{case}: exit {code}: {}", run.stderr)
        }
    }
    scene.check_safe(case);
}

/// Tries every `stride`th fault of a script, and gives how many calls and faults that was.
fn sweep_one(script: &Script, writes: bool, stride: usize) -> (usize, usize) {
    let faults: &[Fault] = if writes { &[KILL, FAIL_ONCE, FAIL_ONWARDS] } else { &[FAIL_ONCE] };
    let scene = Scene::new(script, 0);
    let steps: Vec<_> = steps(&scene).into_iter().filter(|step| step.writes == writes).collect();
    assert!(steps.len() >= 3, "{}: the trace shows too little", script.name);
    let trials: Vec<_> =
        steps.iter().flat_map(|step| faults.iter().map(move |fault| (step, *fault))).step_by(stride).collect();
    for (number, &(step, fault)) in trials.iter().enumerate() {
        let case = format!("{}, {fault:?} at {}", script.name, step.line);
        let next_runs = [Scene::check_rerun, Scene::check_sync];
        // In a full sweep, a kill is followed by each kind of next run. Otherwise they take turns.
        for (_, check) in
            next_runs.iter().enumerate().filter(|(turn, _)| (stride == 1 && fault == KILL) || number % 2 == *turn)
        {
            inject(&scene, step, fault, &case);
            check(&scene, &case);
        }
    }
    (steps.len(), trials.len())
}

/// The same for all scripts, side by side.
fn sweep(writes: bool, stride: usize) -> (usize, usize) {
    std::thread::scope(|scope| {
        let sweeps: Vec<_> =
            SCRIPTS.iter().map(|script| scope.spawn(move || sweep_one(script, writes, stride))).collect();
        sweeps.into_iter().map(|sweep| sweep.join().unwrap()).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
    })
}

#[test]
#[ignore = "needs strace"]
fn a_sample_of_writes_may_fail_or_be_the_last() {
    sweep(true, 23);
}

#[test]
#[ignore = "long"]
#[allow(clippy::print_stdout)]
fn long_every_write_may_fail_or_be_the_last() {
    let (calls, faults) = sweep(true, 1);
    println!("{faults} faults at {calls} writing calls of {} commands", SCRIPTS.len());
}

#[test]
#[ignore = "long"]
#[allow(clippy::print_stdout)]
fn long_every_read_may_fail() {
    println!("{} failed reads", sweep(false, 1).1);
}
