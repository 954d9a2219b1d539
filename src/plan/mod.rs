//! Works out the install order. A pure function of what the charts render and the recipe declares.

mod calls;
mod catalog;
mod crd_releases;
mod cycles;
mod edge;
mod graph;
mod input;
mod jobs;
mod order;
mod output;
mod priming;
mod problem;
mod removal;
mod rules;
mod solve;
mod stalls;
mod suppliers;
#[cfg(test)]
mod tests;
mod waits;
mod wording;

use std::collections::BTreeSet;

use tierup_lang::BundleSettings;

use crate::facts::Certainty;
use catalog::Catalog;
pub use edge::{Cause, Need, name_of};
pub use graph::Reachability;
pub use input::ReleaseFacts;
pub use order::Order;
pub use output::{Awaited, CrdRelease, NodeId, PlannedRelease};
pub use problem::Problem;
use rules::Draft;
use waits::Wait;

pub struct Plan {
    /// Each sorted by key.
    pub levels: Vec<Vec<PlannedRelease>>,
    pub order: Order,
    pub warnings: Vec<Problem>,
}

/// `releases` are sorted by key. If `only` names any, the plan holds them and what they need.
pub fn plan(
    releases: &[ReleaseFacts],
    settings: &BundleSettings,
    only: &[String],
) -> Result<Plan, Vec<Problem>> {
    let catalog = Catalog::new(releases, settings);
    let mut draft = rules::apply(&catalog);
    require_no_errors(&mut draft.problems)?;
    let doubtful = solve::solve(&mut draft).map_err(|cycle| vec![Problem::Cycle(cycle)])?;
    require_no_errors(&mut draft.problems)?;
    let Draft { mut graph, waits, problems: mut warnings, .. } = draft;
    let mut levels = graph.levels();
    if !only.is_empty() {
        let wanted = graph.closure(only.iter().filter_map(|key| catalog.position(key)));
        levels.iter_mut().for_each(|level| level.retain(|node| wanted.contains(*node)));
        levels.retain(|level| !level.is_empty());
    }
    removal::add_former_edges(&mut graph, &catalog, &levels.concat());
    warnings.extend(rules::doubts(&graph, &catalog));

    let planned = |&id: &NodeId| {
        let node = &graph.nodes[id];
        let owner = &releases[node.owner];
        PlannedRelease {
            id,
            key: node.key.clone(),
            name: node.name.clone(),
            owner: node.owner,
            crd_release: node.crd_release.clone(),
            creates_namespace: catalog.is_created_by_helm(&owner.declared.namespace),
            uses_bundle_kinds: node.uses_bundle_kinds,
            can_await_jobs: id == node.owner
                && jobs::can_be_awaited(owner)
                && !doubtful.contains(&id),
            awaited: awaited(id, &waits, releases),
            removed_crds: if id == node.owner {
                removed_crds(owner, &catalog)
            } else {
                BTreeSet::new()
            },
        }
    };
    let levels = levels.iter().map(|level| level.iter().map(planned).collect()).collect();
    Ok(Plan { levels, order: Order::new(graph, &catalog), warnings })
}

fn require_no_errors(problems: &mut Vec<Problem>) -> Result<(), Vec<Problem>> {
    let errors = Vec::from_iter(problems.extract_if(.., |problem| !problem.is_warning()));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// `waits` are sorted by user. What Helm is unlikely to wait for counts only if the bundle supplies it.
fn awaited(user: NodeId, waits: &[Wait], releases: &[ReleaseFacts]) -> Vec<Awaited> {
    let own = waits[waits.partition_point(|wait| wait.user < user)..]
        .iter()
        .take_while(|wait| wait.user == user);
    let counted = own.filter(|wait| wait.supplier.is_some() || wait.certainty >= Certainty::Likely);
    let mut awaited = Vec::from_iter(counted.map(|wait| Awaited {
        resource: wait.resource.clone(),
        supplier: wait.supplier.map(|it| releases[it.release].declared.key.clone()),
        waiter: wait.position,
    }));
    awaited.sort();
    awaited.dedup_by(|next, first| {
        (&next.resource, &next.supplier) == (&first.resource, &first.supplier)
    });
    awaited
}

fn removed_crds(release: &ReleaseFacts, catalog: &Catalog) -> BTreeSet<String> {
    let crds = release.facts.crds().map(|(object, _)| object);
    let removed = crds.filter(|crd| {
        catalog.manager_of(&crd.name).is_some() || catalog.yields_to_cluster(release, crd)
    });
    removed.map(|crd| crd.name.clone()).collect()
}
