//! Works out the install order. A pure function of what the charts render and the recipe declares.

mod catalog;
mod crd_releases;
mod cycles;
mod edge;
mod graph;
mod input;
mod order;
mod output;
mod problem;
mod removal;
mod rules;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeSet;

use tierup_lang::BundleSettings;

use catalog::Catalog;
pub use edge::{Cause, Need};
pub use input::ReleaseFacts;
pub use order::Order;
pub use output::{CrdRelease, NodeId, PlannedRelease};
pub use problem::Problem;
use rules::Draft;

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
    let Draft { mut graph, preferences, problems, .. } = rules::apply(&catalog);
    let (mut warnings, errors): (Vec<_>, Vec<_>) =
        problems.into_iter().partition(Problem::is_warning);
    if !errors.is_empty() {
        return Err(errors);
    }
    cycles::break_all(&mut graph, &catalog).map_err(|cycle| vec![Problem::Cycle(cycle)])?;
    for edge in preferences {
        graph.add_unless_cyclic(edge.user, edge.provider, edge.reason);
    }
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

fn removed_crds(release: &ReleaseFacts, catalog: &Catalog) -> BTreeSet<String> {
    let crds = release.facts.crds().map(|(object, _)| object);
    let removed = crds.filter(|crd| {
        catalog.manager_of(&crd.name).is_some() || catalog.yields_to_cluster(release, crd)
    });
    removed.map(|crd| crd.name.clone()).collect()
}
