//! A release prefers to follow those whose Services it names.

use std::collections::HashMap;

use super::draft::Draft;
use crate::facts::Hashed;
use crate::plan::edge::{Reason, Strength};
use crate::plan::graph::Reachability;
use crate::plan::output::NodeId;

/// That `user` names a Service of `provider`.
struct Call {
    user: NodeId,
    provider: NodeId,
    reason: Reason,
    is_from_job: bool,
}

/// A Job or a hook gives up if its host does not come.
pub fn add_of_jobs(draft: &mut Draft) {
    for call in calls(draft).into_iter().filter(|call| call.is_from_job) {
        draft.add(call.user, call.provider, call.reason, Strength::Preferred);
    }
}

/// Servers that call each other get no edge, since either may need the other to become ready.
pub fn add_of_servers(draft: &mut Draft) {
    let (calls, mut callers) = (calls(draft), Reachability::default());
    calls.iter().for_each(|call| callers.add_edge(call.user, call.provider));
    for call in
        calls.into_iter().filter(|it| !it.is_from_job && !callers.reaches(it.provider, it.user))
    {
        draft.add(call.user, call.provider, call.reason, Strength::Preferred);
    }
}

fn calls(draft: &Draft) -> Vec<Call> {
    let hashed =
        |(namespace, name, release)| ((Hashed::of(namespace), Hashed::of(name)), (release, name));
    let services: HashMap<_, _> = draft.suppliers.all_services().map(hashed).collect();
    let mut calls = Vec::new();
    for (user, release) in draft.catalog.installed() {
        let home = Hashed::of(&release.declared.namespace);
        for &(host, is_from_job) in &release.facts.activity.hosts {
            let service = services.get(&(host.namespace.unwrap_or(home), host.service));
            if let Some(&(provider, name)) = service.filter(|(provider, _)| *provider != user) {
                calls.push(Call {
                    user,
                    provider,
                    reason: Reason::Calls(name.into()),
                    is_from_job,
                });
            }
        }
    }
    calls
}
