//! Waits that no order of releases can end: Helm creates the supplier only once the wait is over.
//!
//! Helm runs a release's pre-install hooks one by one, creates its manifest, waits for that, and
//! then runs its post-install hooks. So this concerns one release, or those that go side by side.

use foldhash::HashMap;

use super::graph::Graph;
use super::output::NodeId;
use super::waits::Wait;
use crate::facts::{Certainty, Moment};

/// Of the waits that are at least this sure, the first of each release that never ends.
pub fn find<'a, 'b>(graph: &Graph, waits: &'b [Wait<'a>], least: Certainty) -> Vec<&'b Wait<'a>> {
    let is_concurrent = |wait: &&Wait| {
        wait.supplier.is_some_and(|it| {
            graph.are_side_by_side(wait.user, it.release)
                && !graph.is_dropped(wait.user, it.release)
        })
    };
    let mut open =
        Vec::from_iter(waits.iter().filter(|wait| wait.certainty >= least).filter(is_concurrent));
    loop {
        // Where each install stands still. All before that exists, and so does what is created there.
        let mut reached = HashMap::<NodeId, Option<Moment>>::default();
        for wait in &open {
            let moment = reached.entry(wait.user).or_insert(wait.waiter.moment());
            *moment = wait.waiter.moment().min(*moment);
        }
        let count = open.len();
        open.retain(|wait| {
            wait.supplier.is_some_and(|it| {
                reached.get(&it.release).is_some_and(|moment| *moment < it.moment())
            })
        });
        if open.len() == count {
            open.retain(|wait| reached[&wait.user] == wait.waiter.moment());
            open.dedup_by_key(|wait| wait.user);
            return open;
        }
    }
}
