//! The Python and TypeScript clients. A script in `../clients/` times each call as its caller sees it.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use super::Task;
use super::Who::Ours;
use crate::Result;
use crate::call::Ran;
use crate::job::Job;
use crate::subject::Subject;

pub const TASKS: &[Task] = &[
    Task::new("Python client, show", &[(Ours, |s| show(s, "python3", "show.py"))]),
    Task::new("TypeScript client, show", &[(Ours, |s| show(s, "node", "show.mjs"))]),
];

fn show<'a>(subject: &'a Subject, runtime: &str, script: &str) -> Result<Job<'a>> {
    let (place, probe, checkout) = (subject.pinned()?, subject.probe()?, Path::new(env!("CARGO_MANIFEST_DIR")));
    let call = place
        .call(runtime, "")
        .arg(checkout.join("benches/compare/clients").join(script))
        .arg(&place.lab.binary)
        .arg(&probe.id)
        .env("SKILLHOLD_STORE", &place.store)
        .env("PYTHONPATH", checkout.join("packages/python"))
        .env("PYTHONDONTWRITEBYTECODE", "1");
    let spawned = call.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut process = spawned.map_err(|error| format!("cannot run {runtime}: {error}"))?;
    let answers = BufReader::new(process.stdout.take().ok_or("the script has no pipes")?);
    let mut script = Script { process, answers };
    // The first call starts the process, and the second starts to watch the lock.
    script.once()?;
    script.once()?;
    Ok(Job::self_timed(move || script.once()).printing(&probe.text))
}

struct Script {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Script {
    fn once(&mut self) -> Result<Ran> {
        self.process.stdin.as_mut().ok_or("the script has no pipes")?.write_all(b"\n")?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        let (nanoseconds, text): (u64, String) =
            serde_json::from_str(&line).map_err(|_| "the script stopped without an answer")?;
        Ok(Ran { time: Duration::from_nanos(nanoseconds), stdout: text.into_bytes(), memory: None })
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.process.wait();
    }
}
