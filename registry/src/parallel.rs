//! Work that mostly waits, and so overlaps beyond the number of cores.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub const DOWNLOADS: usize = 16;

/// Runs `work` on up to `width` threads. Results come in the order of `items`.
pub fn map<T: Sync, R: Send + Sync>(
    items: &[T],
    width: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| work(item));
        }
    };
    thread::scope(|scope| {
        for _ in 1..items.len().min(width) {
            // Where threads are scarce, fewer do the same work.
            let all_taken = next.load(Ordering::Relaxed) >= items.len();
            if all_taken || thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        worker();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
