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
    let former = rules::apply(&Catalog::new(&releases, catalog.settings)).graph;
    for (user, node) in uninstalled.iter().zip(&former.nodes) {
        for (needed, reasons) in &node.needs {
            // A position past the end is a `NAME-crds` release's, which is not uninstalled.
            for (needed, reason) in uninstalled.get(*needed).into_iter().cycle().zip(reasons) {
                graph.add_unless_cyclic(*user, *needed, reason.clone());
            }
        }
    }
}
