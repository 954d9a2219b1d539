//! Adds `NAME-crds` releases to the graph.

use super::catalog::Catalog;
use super::edge::Reason;
use super::graph::{Graph, Node};
use super::output::{CrdRelease, NodeId};

/// A release's Secret holds 1 MiB of compressed, base64-encoded manifest. This leaves a margin.
const MOST_COMPRESSED_BYTES: usize = 600_000;

/// Gives the managed CRDs to as few releases as can store them.
pub fn add_managed(graph: &mut Graph, catalog: &Catalog) {
    for (owner, release) in catalog.releases.iter().enumerate() {
        let mut filling = None;
        for (name, size) in &release.crd_sizes {
            if catalog.manager_of(name) != Some(owner) {
                continue;
            }
            let (node, used) = match filling {
                Some((node, used)) if used + size <= MOST_COMPRESSED_BYTES => (node, used),
                _ => (add(graph, catalog, owner), 0),
            };
            filling = Some((node, used + size));
            graph.nodes[node].crd_release.get_or_insert_default().managed.insert(name.clone());
        }
    }
    for (holder, release) in catalog.releases.iter().enumerate() {
        for (crd, _) in release.facts.crds() {
            if let Some(node) = managing(graph, catalog, &crd.name) {
                graph.add(holder, node, Reason::Managed);
            }
        }
    }
}

/// Has `owner`'s CRD installed before `owner`, and returns the node that does it. With no CRD,
/// that node only creates the namespace.
pub fn prime(graph: &mut Graph, catalog: &Catalog, owner: NodeId, crd: Option<&str>) -> NodeId {
    if let Some(node) = crd.and_then(|crd| managing(graph, catalog, crd)) {
        return node;
    }
    let first = graph.nodes[owner].crd_releases.first().copied();
    let node = first.unwrap_or_else(|| add(graph, catalog, owner));
    graph.nodes[node].crd_release.get_or_insert_default().primed.extend(crd.map(Into::into));
    graph.add(owner, node, Reason::Primer);
    node
}

fn managing(graph: &Graph, catalog: &Catalog, crd: &str) -> Option<NodeId> {
    let manages =
        |id: &NodeId| graph.nodes[*id].crd_release.iter().any(|it| it.managed.contains(crd));
    graph.nodes[catalog.manager_of(crd)?].crd_releases.iter().copied().find(manages)
}

fn add(graph: &mut Graph, catalog: &Catalog, owner: NodeId) -> NodeId {
    let release = catalog.releases[owner].declared;
    let (mut key, mut name) = (String::new(), String::new());
    for number in 1.. {
        let suffix = if number == 1 { "-crds".into() } else { format!("-crds-{number}") };
        let stem = &release.name
            [..release.name.len().min(tierup_lang::Release::LONGEST_NAME - suffix.len())];
        name = format!("{}{suffix}", stem.trim_end_matches(['-', '.']));
        key = format!("{}{suffix}", release.key);
        let clashes = |other: &Node| {
            let namespace = &catalog.releases[other.owner].declared.namespace;
            other.key == key || (other.name == name && *namespace == release.namespace)
        };
        let crd_releases = &graph.nodes[catalog.releases.len()..];
        if !catalog.is_taken(&key, &release.namespace, &name) && !crd_releases.iter().any(clashes) {
            break;
        }
    }
    let node = graph.nodes.len();
    graph.nodes.push(Node::new(key, name, owner, Some(CrdRelease::default())));
    graph.nodes[owner].crd_releases.push(node);
    if let Some((renderer, _)) = catalog.namespace(&release.namespace) {
        graph.add(node, renderer, Reason::RenderedNamespace(release.namespace.clone()));
    }
    node
}
