//! What a newcomer waits for.

use std::process::Command;
use std::time::Instant;

use super::Who::Ours;
use super::{Scope, Task};
use crate::call::Ran;
use crate::job::Job;
use crate::subject::Subject;
use crate::{Result, ensure};

pub const TASKS: &[Task] = &[Task::new("scripts/demo, 2 cores", &[(Ours, demo)]).on(Scope::Nowhere)];

/// It builds the last commit, with the user's own cargo settings and downloads but no compiler cache.
fn demo(subject: &Subject) -> Result<Job<'_>> {
    let place = subject.place()?;
    place.call("git", "clone --quiet").arg(env!("CARGO_MANIFEST_DIR")).arg("clone").run()?;
    let run = move || {
        let mut demo = Command::new("taskset");
        demo.args(["--cpu-list", "0,1"]).arg(place.path("clone/scripts/demo")).env("RUSTC_WRAPPER", "");
        demo.env("CARGO_TARGET_DIR", place.path("clone/target")).env_remove("SKILLHOLD_BIN");
        let started = Instant::now();
        let output = demo.output()?;
        ensure(output.status.success(), String::from_utf8_lossy(&output.stderr))?;
        Ok(Ran { time: started.elapsed(), stdout: output.stdout, memory: None })
    };
    Ok(Job::self_timed(run).at_most(1).printing("Verified"))
}
