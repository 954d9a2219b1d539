//! How long the chains of releases are that wait for one another.

use std::collections::HashMap;

use crate::bundle::Entry;

/// By key, the sum of `weight` along the heaviest chain of `needs` that ends at each release.
pub fn heaviest_chains<'a, I: Iterator<Item = &'a Entry>>(
    entries: impl IntoIterator<Item = &'a Entry>,
    weight: impl Fn(&Entry) -> u64,
    needs: impl Fn(&'a Entry) -> I,
) -> HashMap<&'a str, u64> {
    let mut sums = HashMap::<&str, u64>::new();
    // Each release is taken twice: to queue its needs, and once those are summed.
    let mut pending = Vec::from_iter(entries.into_iter().map(|entry| (entry, false)));
    while let Some((entry, are_needs_summed)) = pending.pop() {
        if are_needs_summed {
            let before = needs(entry).map(|needed| sums[&*needed.name]).max().unwrap_or(0);
            sums.insert(&entry.name, before + weight(entry));
        } else if !sums.contains_key(&*entry.name) {
            sums.insert(&entry.name, 0);
            pending.push((entry, true));
            pending.extend(needs(entry).map(|needed| (needed, false)));
        }
    }
    sums
}
