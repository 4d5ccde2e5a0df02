//! One contender's way of doing a task: what is set up, what is timed, and what proves it was done.

use std::any::Any;

use crate::call::{Call, Ran};
use crate::place::Place;
use crate::{Result, ensure};

type Check<'a> = Box<dyn Fn(&[u8]) -> Result<()> + 'a>;

pub struct Job<'a> {
    /// Is told whether to watch memory.
    work: Box<dyn FnMut(bool) -> Result<Ran> + 'a>,
    reset: Option<Box<dyn Fn() -> Result<()> + 'a>>,
    checks: Vec<Check<'a>>,
    pub most_runs: usize,
    _server: Option<Box<dyn Any>>,
}

impl<'a> Job<'a> {
    pub fn of(call: Call) -> Self {
        Self::of_all(vec![call])
    }

    /// Programs that run one after the other.
    pub fn of_all(calls: Vec<Call>) -> Self {
        Self::new(move |watch| {
            calls.iter().try_fold(Ran::default(), |mut total, call| {
                let ran = run(call, watch)?;
                total.stdout.extend(ran.stdout);
                Ok(Ran { time: total.time + ran.time, memory: total.memory.max(ran.memory), ..total })
            })
        })
    }

    /// A program that is called differently each time.
    pub fn of_each(mut next: impl FnMut() -> Call + 'a) -> Self {
        Self::new(move |watch| run(&next(), watch))
    }

    /// Work that keeps its own time, and whose memory is not measured.
    pub fn self_timed(mut work: impl FnMut() -> Result<Ran> + 'a) -> Self {
        Self::new(move |_| work())
    }

    fn new(work: impl FnMut(bool) -> Result<Ran> + 'a) -> Self {
        Self { work: Box::new(work), reset: None, checks: Vec::new(), most_runs: usize::MAX, _server: None }
    }

    /// Sets the scene before each run. The disk is then flushed, so that no run pays for another's writes.
    pub fn after(self, reset: impl Fn() -> Result<()> + 'a) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Each run finds `place` empty.
    pub fn in_empty(self, place: &Place) -> Self {
        let place = place.clone();
        self.after(move || place.clear())
    }

    /// Each run finds in `place` only the manifest and lock of `project`.
    pub fn in_checkout(self, place: &Place, project: Place) -> Self {
        let place = place.clone();
        self.after(move || place.check_out(&project))
    }

    /// Each run finds `place` as `original` is.
    pub fn in_copy(self, place: &Place, original: Place) -> Self {
        let place = place.clone();
        self.after(move || place.become_copy_of(&original))
    }

    /// Adds a check, which is given the output.
    pub fn checked(mut self, check: impl Fn(&[u8]) -> Result<()> + 'a) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Checks that the output has `expected` in it.
    pub fn printing(self, expected: impl AsRef<[u8]> + 'a) -> Self {
        self.checked(move |output| contains(output, expected.as_ref()))
    }

    /// Checks that the output has a line for each of `count` things.
    pub fn printing_lines(self, count: usize) -> Self {
        self.checked(move |output| {
            let lines = memchr::memchr_iter(b'\n', output).count();
            ensure(lines >= count, format!("it printed {lines} lines for {count} things"))
        })
    }

    /// Keeps `server` running for as long as the job lives.
    pub fn keeping(self, server: impl Any) -> Self {
        Self { _server: Some(Box::new(server)), ..self }
    }

    pub fn at_most(self, most_runs: usize) -> Self {
        Self { most_runs, ..self }
    }

    pub fn prepare(&self) -> Result<()> {
        if let Some(reset) = &self.reset {
            reset()?;
            rustix::fs::sync();
        }
        Ok(())
    }

    pub fn run(&mut self, watch_memory: bool) -> Result<Ran> {
        (self.work)(watch_memory)
    }

    pub fn check(&self, ran: &Ran) -> Result<()> {
        ensure(!self.checks.is_empty(), "nothing checks this job")?;
        self.checks.iter().try_for_each(|check| check(&ran.stdout))
    }
}

fn run(call: &Call, watch_memory: bool) -> Result<Ran> {
    if watch_memory { call.run_watched() } else { call.run() }
}

pub fn contains(output: &[u8], expected: &[u8]) -> Result<()> {
    let complaint = format!("the result lacks `{:.60}`", String::from_utf8_lossy(expected));
    ensure(memchr::memmem::find(output, expected).is_some(), complaint)
}
