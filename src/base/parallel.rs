//! Work on several cores, in bounded memory and with repeatable errors.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

use super::error::Result;
use super::sys;

/// Below this many items, starting threads costs more than it saves.
const WORTH_THREADS: usize = 24;

/// Files above this size are held in memory one at a time.
const LARGE_FILE: u64 = 8 << 20;

/// Applies `work` to each item, and gives the results in order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Send + Sync) -> Vec<R> {
    let in_pool = rayon::current_thread_index().is_some();
    if items.len() < WORTH_THREADS && !in_pool { items.iter().map(work).collect() } else { map_heavy(items, work) }
}

/// Like [`map`], for items that are each worth a thread.
pub fn map_heavy<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Send + Sync) -> Vec<R> {
    if items.len() < 2 || !has_pool() { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}

/// How many threads are worth running at once.
pub fn cores() -> usize {
    if sys::is_address_space_tight() { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) }
}

/// Under a limit on processes or address space, rayon would panic where this thread can do the work alone.
fn has_pool() -> bool {
    static STARTED: OnceLock<bool> = OnceLock::new();
    // An error with no cause means that a pool is there already.
    *STARTED.get_or_init(|| {
        !sys::is_address_space_tight()
            && !rayon::ThreadPoolBuilder::new()
                .start_handler(|_| sys::reuse_freed_memory())
                .build_global()
                .is_err_and(|error| std::error::Error::source(&error).is_some())
    })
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
pub fn side_by_side<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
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
    std::thread::scope(|scope| {
        for _ in 0..helpers {
            // Without this thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}
