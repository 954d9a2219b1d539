//! Releases with `installed = false`. They are uninstalled users first, so they keep their edges.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use super::graph::Graph;
use super::input::ReleaseFacts;
use super::output::NodeId;
use super::rules;

/// Adds the edges that the uninstalled ones of `nodes` had among themselves.
pub fn add_former_edges(graph: &mut Graph, catalog: &Catalog, nodes: &[NodeId]) {
    let is_uninstalled =
        |node: &NodeId| catalog.releases.get(*node).is_some_and(|it| !it.installed);
    let mut uninstalled = Vec::from_iter(nodes.iter().copied().filter(is_uninstalled));
    if uninstalled.is_empty() {
        return;
    }
    uninstalled.sort_unstable();
    let no_apis = BTreeSet::new();
    let as_installed = |node: &NodeId| {
        let release = &catalog.releases[*node];
        ReleaseFacts {
            declared: release.declared,
            facts: release.former_facts.unwrap_or(release.facts),
            capability_deps: &no_apis,
            crd_sizes: BTreeMap::new(),
            installed: true,
            former_facts: None,
        }
    };
    let releases: Vec<_> = uninstalled.iter().map(as_installed).collect();
    // Its problems are left out: what would stop an install is no reason to stop an uninstall.
    let catalog = Catalog::new(&releases, catalog.settings);
    let former = rules::apply(&catalog);
    let first = former.graph.nodes.iter().enumerate().flat_map(|(user, node)| {
        node.needs
            .iter()
            .flat_map(move |(provider, why)| why.iter().map(move |it| (user, *provider, it)))
    });
    let waits = former.edges.iter().filter(|edge| !edge.reason.blocks_start());
    for (user, provider, reason) in first.chain(waits.map(|it| (it.user, it.provider, &it.reason)))
    {
        // A position past the end is a `NAME-crds` release's, which is not uninstalled.
        if let (Some(user), Some(provider)) = (uninstalled.get(user), uninstalled.get(provider)) {
            graph.add_unless_cyclic(*user, *provider, reason.clone());
        }
    }
}
