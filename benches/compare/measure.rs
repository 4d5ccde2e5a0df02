//! Runs a task's jobs in turns, and takes medians.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use crate::Result;
use crate::call::Ran;
use crate::job::Job;
use crate::lab::Lab;
use crate::subject::{Depth, Subject};
use crate::support::servers::Traffic;
use crate::tasks::{Task, Who};
use crate::{suite, targets};

/// What is added to each round trip, to show how many a command waits for.
pub const DELAY: Duration = Duration::from_millis(50);
/// Where no target hangs on it, a first run this long counts as a sample: watching it adds little.
const LONG: Duration = Duration::from_millis(200);
/// A first run this long always counts, and few follow.
const SLOW: Duration = Duration::from_millis(700);
/// A job this long is bound by its download. It is run only twice, and not again with the delay.
const VERY_SLOW: Duration = Duration::from_secs(3);

pub struct Measurement {
    pub time: Duration,
    pub runs: usize,
    pub memory: Option<u64>,
    pub printed: usize,
    pub traffic: Traffic,
    pub delayed: Option<Duration>,
}

pub type Outcome = Result<Measurement, String>;

struct Runner<'a> {
    job: Job<'a>,
    times: Vec<Duration>,
    runs: usize,
    memory: Option<u64>,
    printed: usize,
    traffic: Traffic,
}

/// Measures the jobs side by side. One that fails drops out, and the others go on.
pub fn race(subject: &Subject, task: &Task, jobs: Vec<(Who, Result<Job<'_>>)>) -> Vec<(Who, Outcome)> {
    // Whatever setting up wrote must not be flushed during the timing.
    rustix::fs::sync();
    let has_target = targets::of(&subject.name, task.name).next().is_some();
    let mut runners: Vec<_> = jobs
        .into_iter()
        .map(|(who, job)| (who, job.and_then(|job| Runner::warm_up(job, &subject.lab, has_target))))
        .collect();
    let rounds = runners.iter().flat_map(|(_, runner)| runner).map(|runner| runner.runs).max().unwrap_or(0);
    for round in 1..=rounds {
        for (_, slot) in &mut runners {
            // A job with fewer runs has them spread over all rounds, so that drift touches all alike.
            if let Ok(runner) = slot
                && runner.times.len() * rounds < runner.runs * round
                && let Err(error) = runner.sample(&subject.lab)
            {
                *slot = Err(error);
            }
        }
    }
    let finish = |runner: Result<Runner>| runner?.finish(subject);
    runners.into_iter().map(|(who, runner)| (who, finish(runner).map_err(|error| error.to_string()))).collect()
}

impl<'a> Runner<'a> {
    /// The first run gives memory and traffic, and decides how many follow.
    fn warm_up(mut job: Job<'a>, lab: &Lab, has_target: bool) -> Result<Self> {
        let started = Instant::now();
        let (ran, traffic) = once(&mut job, lab, true)?;
        let cost = started.elapsed();
        job.check(&ran)?;
        let is_slow = ran.time > SLOW;
        let (fewest, seconds) = match has_target {
            _ if ran.time > VERY_SLOW => (2, 0.0),
            false if is_slow => (2, 0.0),
            true if !is_slow => (5, 1.0),
            _ => (3, 0.2),
        };
        let fitting = ((seconds / cost.as_secs_f64()) as usize).clamp(fewest, 200);
        let runs = lab.options.runs.map_or(fitting, NonZeroUsize::get).min(job.most_runs);
        let counts = is_slow || (!has_target && ran.time > LONG);
        Ok(Self {
            job,
            times: Vec::from_iter(counts.then_some(ran.time)),
            runs,
            memory: ran.memory,
            printed: ran.stdout.len(),
            traffic,
        })
    }

    fn sample(&mut self, lab: &Lab) -> Result<()> {
        let (ran, _) = once(&mut self.job, lab, false)?;
        self.times.push(ran.time);
        if self.times.len() == self.runs { self.job.check(&ran) } else { Ok(()) }
    }

    fn finish(mut self, subject: &Subject) -> Result<Measurement> {
        self.times.sort();
        let runs = self.times.len();
        let time = (self.times[(runs - 1) / 2] + self.times[runs / 2]) / 2;
        let mut delayed = None;
        // The small sample would make the same round trips as the large one.
        let shows_network = subject.depth == Depth::Compared && subject.name != suite::SMALL;
        if shows_network && self.traffic.connections > 0 && time < VERY_SLOW {
            subject.lab.delay(DELAY);
            let outcome = once(&mut self.job, &subject.lab, false);
            subject.lab.delay(Duration::ZERO);
            delayed = Some(outcome?.0.time);
        }
        Ok(Measurement { time, runs, memory: self.memory, printed: self.printed, traffic: self.traffic, delayed })
    }
}

fn once(job: &mut Job, lab: &Lab, watch_memory: bool) -> Result<(Ran, Traffic)> {
    job.prepare()?;
    lab.take_traffic();
    Ok((job.run(watch_memory)?, lab.take_traffic()))
}
