//! Orders of parallel work that keep every core busy.

use std::cmp::Reverse;

use rayon::prelude::*;

/// Runs `work` on every item, the heaviest first, so that no core is left with a long tail.
/// Results come in the order of `items`.
pub fn heaviest_first<T: Sync, R: Send>(
    items: &[T],
    weight: impl Fn(&T) -> usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    if items.is_empty() {
        return Vec::new();
    }
    let mut order = Vec::from_iter(items.iter().enumerate());
    order.sort_by_cached_key(|(_, item)| Reverse(weight(item)));
    let run = |(position, item)| (position, work(item));
    let mut results: Vec<_> = order.into_iter().par_bridge().map(run).collect();
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `work` on the first item, and then on all the others at once. For items that share most of their
/// work, where every thread would otherwise wait for the same piece of it.
pub fn first_then_rest<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let Some((first, rest)) = items.split_first() else { return Vec::new() };
    let mut results = vec![work(first)];
    results.par_extend(rest.par_iter().map(&work));
    results
}
