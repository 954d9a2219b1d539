//! A release prefers to follow those whose Services it names.

use foldhash::HashSet;

use super::draft::Draft;
use crate::facts::{Caller, Moment};
use crate::plan::calls::Call;
use crate::plan::edge::Strength;
use crate::plan::graph::Reachability;
use crate::plan::problem::{Culprit, Problem};

/// A Job, a hook or an init container does not end if its host does not come.
pub fn add_of_jobs(draft: &mut Draft) {
    let blocking = draft.calls.iter().filter(|call| call.blocks());
    for (user, provider, reason) in Vec::from_iter(blocking.map(Call::preference)) {
        draft.add(user, provider, reason, Strength::Preferred);
    }
    report_early_hooks(draft);
}

/// Servers that call each other get no edge, since either may need the other to become ready.
pub fn add_of_servers(draft: &mut Draft) {
    let mut callers = Reachability::default();
    draft.calls.iter().for_each(|call| callers.add_edge(call.user, call.supplier.release));
    let one_way = draft.calls.iter().filter(|call| {
        call.caller == Caller::Server && !callers.reaches(call.supplier.release, call.user)
    });
    for (user, provider, reason) in Vec::from_iter(one_way.map(Call::preference)) {
        draft.add(user, provider, reason, Strength::Preferred);
    }
}

/// Warns, once for a release, of a pre-install hook that names a database of its own chart.
fn report_early_hooks(draft: &mut Draft) {
    let mut reported = HashSet::default();
    for call in draft.calls.iter().filter(|it| it.is_backend && it.supplier.release == it.user) {
        let release = &draft.catalog.releases[call.user];
        let Caller::Job(position) = call.caller else { continue };
        let Some(hook) = release.facts.objects.get(position) else { continue };
        // One that makes a certificate names the Service that it is for.
        let only_calls = hook.readiness.iter().any(|it| it.pods.is_some() && it.makes.is_empty());
        if only_calls
            && matches!(hook.moment(), Some(Moment::PreInstall(..)))
            && call.supplier.moment() >= Some(Moment::Manifest)
            && reported.insert(call.user)
        {
            draft.problems.push(Problem::Stall {
                waiter: Culprit::new(release, hook),
                resource: call.service(),
                supplier: call.supplier.object.map(|service| Culprit::new(release, service)),
                is_certain: false,
            });
        }
    }
}
