//! Work on several cores, in bounded memory and with repeatable errors.
//!
//! The calling thread always works, and others join it only for as long as there is work and a free core. Most
//! commands end within milliseconds, in which a pool would not repay its start and its hand-overs.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::error::Result;
use super::sys;

/// A thread takes about half of this to start and end, so less work is done sooner without one.
const WORTH_A_THREAD: Duration = Duration::from_micros(800);

/// Files above this size are held in memory one at a time.
const LARGE_FILE: u64 = 8 << 20;

/// How many threads of the process are helping, less those that wait for their helpers.
static BUSY: AtomicIsize = AtomicIsize::new(0);
static THREAD_START: OnceLock<fn()> = OnceLock::new();

/// Applies `work` to each item, and gives the results in order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Send + Sync) -> Vec<R> {
    collect(items.iter(), work, |count, job| share(count, WORTH_A_THREAD, job))
}

/// Like [`map`], for items that may each be worth a thread.
pub fn map_heavy<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Send + Sync) -> Vec<R> {
    collect(items.iter(), work, |count, job| share(count, Duration::ZERO, job))
}

/// Like [`map`]. Of several failures, it gives that of the first item, whatever the timing.
pub fn try_map<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    map(items, work).into_iter().collect()
}

/// Runs jobs that mostly wait for a network, several at a time, and gives the results in order.
pub fn map_io<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    const MOST_AT_ONCE: usize = 8;
    collect(items.into_iter(), work, |count, job| {
        let drain = || while job() > 0 {};
        with_helpers(count.min(MOST_AT_ONCE).saturating_sub(1), drain, drain);
    })
}

/// Works on the next item, if there is one, and says how many were left after it was taken.
type Job<'a> = &'a (dyn Fn() -> usize + Sync);

/// Gives the results of `items` in order. `run` calls the job, on any threads, until no item is left.
fn collect<T, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    run: fn(usize, Job<'_>),
) -> Vec<R> {
    let count = items.len();
    let mut results: Vec<Option<R>> = std::iter::repeat_with(|| None).take(count).collect();
    let queue = Mutex::new(items.zip(&mut results));
    run(count, &|| {
        let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (next, left) = (queue.next(), queue.len());
        drop(queue);
        if let Some((item, result)) = next {
            *result = Some(work(item));
        }
        left
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// Runs `count` jobs here, and on each core that is free while those that are left look like `enough` work.
fn share(count: usize, enough: Duration, job: Job<'_>) {
    let (mut pace, mut left, mut helpers) = (Pace::new(), count, 0);
    let take_core = |busy: isize| (busy + 1 < cores().cast_signed()).then_some(busy + 1);
    thread::scope(|scope| {
        while left > 0 {
            while helpers + 1 < left
                && pace.time_for(left) >= enough
                && BUSY.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_core).is_ok()
            {
                let core = Undo(-1);
                helpers += 1;
                start(scope, move || {
                    let _core = core;
                    THREAD_START.get().into_iter().for_each(|prepare| prepare());
                    while job() > 0 {}
                });
            }
            left = job();
            pace.count_job();
        }
        // While this thread only waits, a helper with one long item can use its core.
        (helpers > 0).then(|| {
            BUSY.fetch_sub(1, Ordering::Relaxed);
            Undo(1)
        })
    });
}

/// How long this thread's jobs take.
struct Pace {
    since: Instant,
    jobs: u32,
    /// What the first one took. It also loads the code, so it says little about the others.
    first: Option<Duration>,
}

impl Pace {
    fn new() -> Self {
        Self { since: Instant::now(), jobs: 0, first: None }
    }

    fn count_job(&mut self) {
        match self.first {
            Some(_) => self.jobs = self.jobs.saturating_add(1),
            None => *self = Self { first: Some(self.since.elapsed()), ..Self::new() },
        }
    }

    fn time_for(&self, jobs: usize) -> Duration {
        let each = self.since.elapsed().checked_div(self.jobs);
        each.map(|each| each.saturating_mul(jobs.try_into().unwrap_or(u32::MAX))).or(self.first).unwrap_or_default()
    }
}

/// Starts `help` on another thread, unless a limit on processes forbids one.
///
/// Linux tends to queue a new thread behind its parent for milliseconds. Waiting for it costs far less, since a
/// thread that wakes is given an idle core.
fn start<'scope>(scope: &'scope thread::Scope<'scope, '_>, help: impl FnOnce() + Send + 'scope) {
    let (running, started) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn_scoped(scope, move || {
        drop(running);
        help();
    });
    let _ = started.recv();
}

/// Adds to [`BUSY`] when it is dropped.
struct Undo(isize);

impl Drop for Undo {
    fn drop(&mut self) {
        BUSY.fetch_add(self.0, Ordering::Relaxed);
    }
}

/// How many threads are worth running at once: `SKILLHOLD_THREADS`, or else one for each core.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| {
        let chosen = std::env::var("SKILLHOLD_THREADS").ok().and_then(|count| count.trim().parse().ok());
        let available = chosen.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        if sys::is_address_space_tight() { 1 } else { available }
    })
}

/// Has `start` run on each helping thread. The command tunes its allocator so; the library never does.
pub fn on_thread_start(start: fn()) {
    let _ = THREAD_START.set(start);
}

/// Hold this while a file of `size` bytes is in memory, and start no parallel work meanwhile.
pub fn memory_for(size: u64) -> Option<MutexGuard<'static, ()>> {
    static LARGE: Mutex<()> = Mutex::new(());
    (size > LARGE_FILE).then(|| LARGE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Runs `main` here and `help` on up to `count` other threads, and waits for all.
///
/// A thread that cannot be started is done without, so `main` must be able to finish alone.
pub fn with_helpers<R>(count: usize, help: impl Fn() + Sync, main: impl FnOnce() -> R) -> R {
    thread::scope(|scope| {
        for _ in 0..count {
            start(scope, &help);
        }
        main()
    })
}

/// Runs `first` here and `second` on another thread, or after `first` if none can be started.
pub fn join<A, B: Send + Sync>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    let done = OnceLock::new();
    let first = with_helpers(1, || drop(done.set(second())), first);
    (first, done.into_inner().unwrap_or_else(second))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn every_item_is_worked_on_once_and_in_order_however_the_work_is_nested() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..50 {
            let sizes: Vec<_> = (0..random.usize(..20)).map(|_| random.u64(..40)).collect();
            let calls = AtomicUsize::new(0);
            let slowly = |number: &u64| {
                calls.fetch_add(1, Ordering::Relaxed);
                thread::sleep(Duration::from_micros(number % 3 * 20));
                *number
            };
            let count_to = |size: &u64| map(&Vec::from_iter(0..*size), slowly);
            let expected: Vec<_> = sizes.iter().map(|size| Vec::from_iter(0..*size)).collect();
            assert_eq!(map_heavy(&sizes, count_to), expected);
            assert_eq!(map_io(sizes.iter().collect(), count_to), expected);
            assert_eq!(calls.into_inner() as u64, 2 * sizes.iter().sum::<u64>());
        }
    }
}
