//! A release prefers to follow those whose Services it names.

use std::collections::HashMap;

use super::draft::Draft;
use crate::facts::Hashed;
use crate::plan::edge::{Reason, Strength};
use crate::plan::graph::Reachability;

pub fn add(draft: &mut Draft) {
    let services = draft.suppliers.all_services();
    let services: HashMap<_, _> = services
        .map(|(namespace, name, release)| {
            ((Hashed::of(namespace), Hashed::of(name)), (release, name))
        })
        .collect();
    let (mut calls, mut callers) = (Vec::new(), Reachability::default());
    for (user, release) in draft.catalog.installed() {
        let home = Hashed::of(&release.declared.namespace);
        for (host, is_from_job) in &release.facts.activity.hosts {
            let service = services.get(&(host.namespace.unwrap_or(home), host.service));
            if let Some(&(provider, name)) = service.filter(|(provider, _)| *provider != user) {
                calls.push((!is_from_job, user, provider, name));
                callers.add_edge(user, provider);
            }
        }
    }
    calls.sort_unstable();
    for (can_retry, user, provider, name) in calls {
        // Servers that call each other must try again in any order, and either may need the other.
        if !(can_retry && callers.reaches(provider, user)) {
            draft.add(user, provider, Reason::Calls(name.into()), Strength::Preferred);
        }
    }
}
