//! Work on several cores, in bounded memory and with repeatable errors.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::error::Result;
use super::sys;

/// Below this many items, starting threads costs more than it saves.
const WORTH_THREADS: usize = 24;

/// Files above this size are held in memory one at a time.
const LARGE_FILE: u64 = 8 << 20;

static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
static THREAD_START: OnceLock<fn()> = OnceLock::new();

/// Applies `work` to each item, and gives the results in order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Send + Sync) -> Vec<R> {
    let in_pool = POOL.get().and_then(|pool| pool.as_ref()?.current_thread_index()).is_some();
    if items.len() < WORTH_THREADS && !in_pool { items.iter().map(work).collect() } else { map_heavy(items, work) }
}

/// Like [`map`], for items that are each worth a thread.
pub fn map_heavy<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Send + Sync) -> Vec<R> {
    match (items.len() > 1).then(pool).flatten() {
        Some(pool) => pool.install(|| items.par_iter().map(work).collect()),
        None => items.iter().map(work).collect(),
    }
}

/// How many threads are worth running at once.
pub fn cores() -> usize {
    if sys::is_address_space_tight() { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) }
}

/// Has `start` run on each of the pool's threads. The command tunes its allocator so; the library never does.
pub fn on_thread_start(start: fn()) {
    let _ = THREAD_START.set(start);
}

/// Our own pool, since rayon's global one belongs to the program that uses this crate.
///
/// Under a limit on processes or address space there is none, and the calling thread does the work.
fn pool() -> Option<&'static ThreadPool> {
    let start = || {
        let builder = ThreadPoolBuilder::new().thread_name(|number| format!("skillhold-{number}"));
        builder.start_handler(|_| THREAD_START.get().map_or((), |start| start())).build().ok()
    };
    POOL.get_or_init(|| if sys::is_address_space_tight() { None } else { start() }).as_ref()
}

/// Like [`map`]. Of several failures, it gives that of the first item, whatever the timing.
pub fn try_map<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    map(items, work).into_iter().collect()
}

/// Hold this while a file of `size` bytes is in memory, and start no parallel work meanwhile.
pub fn memory_for(size: u64) -> Option<MutexGuard<'static, ()>> {
    static LARGE: Mutex<()> = Mutex::new(());
    (size > LARGE_FILE).then(|| LARGE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Runs jobs that mostly wait for a network, several at a time, and gives the results in order.
pub fn map_io<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    const MOST_AT_ONCE: usize = 8;
    let helpers = items.len().min(MOST_AT_ONCE).saturating_sub(1);
    let (queue, results) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || {
        while let Some((place, item)) = next() {
            let result = work(item);
            results.lock().unwrap_or_else(PoisonError::into_inner).push((place, result));
        }
    };
    with_helpers(helpers, drain, drain);
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `main` here and `help` on up to `count` other threads, and waits for all.
///
/// A thread that cannot be started is done without, so `main` must be able to finish alone.
pub fn with_helpers<R>(count: usize, help: impl Fn() + Sync, main: impl FnOnce() -> R) -> R {
    std::thread::scope(|scope| {
        for _ in 0..count {
            let _ = std::thread::Builder::new().spawn_scoped(scope, &help);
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
