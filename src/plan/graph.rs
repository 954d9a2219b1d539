//! Releases, and who needs whom.

mod reachability;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::edge::Reason;
use super::input::ReleaseFacts;
use super::output::{CrdRelease, NodeId};
use reachability::NodeSet;
pub use reachability::Reachability;

pub struct Graph {
    pub nodes: Vec<Node>,
    /// Each user and provider between which the recipe wants no edge inferred.
    dropped: HashSet<(NodeId, NodeId)>,
    /// Worked out when it is first asked for.
    reachability: OnceCell<Reachability>,
}

pub struct Node {
    pub key: String,
    pub name: String,
    /// The release of the recipe that it is, or whose CRDs it installs.
    pub owner: NodeId,
    pub crd_release: Option<CrdRelease>,
    /// The nodes of its own `NAME-crds` releases.
    pub crd_releases: Vec<NodeId>,
    /// Changed only through the graph's methods.
    pub needs: BTreeMap<NodeId, BTreeSet<Reason>>,
    /// The nodes that install side by side, itself among them. Empty where it is alone.
    pub peers: Arc<[NodeId]>,
    /// Its edges to those, which order nothing.
    pub beside: BTreeMap<NodeId, BTreeSet<Reason>>,
    pub uses_bundle_kinds: bool,
}

impl Node {
    pub fn new(key: String, name: String, owner: NodeId, crd_release: Option<CrdRelease>) -> Self {
        let (crd_releases, needs, peers, beside) = Default::default();
        Self {
            key,
            name,
            owner,
            crd_release,
            crd_releases,
            needs,
            peers,
            beside,
            uses_bundle_kinds: false,
        }
    }
}

impl Graph {
    pub fn new(releases: &[ReleaseFacts]) -> Self {
        let node = |(position, ReleaseFacts { declared, .. }): (NodeId, &ReleaseFacts)| {
            Node::new(declared.key.clone(), declared.name.clone(), position, None)
        };
        let position = |key: &str| releases.binary_search_by_key(&key, |it| &it.declared.key).ok();
        let dropped = releases.iter().enumerate().flat_map(|(user, release)| {
            release.declared.not_after.iter().filter_map(move |key| Some((user, position(key)?)))
        });
        Self {
            dropped: dropped.collect(),
            nodes: releases.iter().enumerate().map(node).collect(),
            reachability: OnceCell::new(),
        }
    }

    pub fn is_dropped(&self, from: NodeId, to: NodeId) -> bool {
        self.dropped.contains(&(from, to))
    }

    pub fn add(&mut self, from: NodeId, to: NodeId, reason: Reason) {
        if self.is_dropped(from, to) && reason.is_inferred() {
            return;
        }
        self.nodes[from].needs.entry(to).or_default().insert(reason);
        if let Some(reachability) = self.reachability.get_mut() {
            reachability.add_edge(from, to);
        }
    }

    pub fn add_unless_cyclic(&mut self, from: NodeId, to: NodeId, reason: Reason) {
        if !self.reaches(to, from) || self.nodes[from].needs.contains_key(&to) {
            self.add(from, to, reason);
        }
    }

    /// Takes an edge out, and returns its reasons.
    pub fn remove(&mut self, from: NodeId, to: NodeId) -> BTreeSet<Reason> {
        self.reachability.take();
        self.nodes[from].needs.remove(&to).unwrap_or_default()
    }

    /// Whether `from` is `to`, or needs it directly or not.
    pub fn reaches(&self, from: NodeId, to: NodeId) -> bool {
        self.reachability().reaches(from, to)
    }

    pub fn are_side_by_side(&self, one: NodeId, other: NodeId) -> bool {
        self.reaches(one, other) && self.reaches(other, one)
    }

    /// Makes peers of the nodes of each cycle. No edge may be removed after this.
    pub fn join_cycles(&mut self) {
        for id in 0..self.nodes.len() {
            if !self.nodes[id].peers.is_empty()
                || !self.nodes[id].needs.keys().any(|it| self.reaches(*it, id))
            {
                continue;
            }
            let peers: Arc<[_]> =
                self.closure([id]).ones().filter(|it| self.reaches(*it, id)).collect();
            for &peer in peers.iter() {
                let node = &mut self.nodes[peer];
                let needs = std::mem::take(&mut node.needs).into_iter();
                (node.beside, node.needs) =
                    needs.partition(|(need, _)| peers.binary_search(need).is_ok());
                node.peers = peers.clone();
            }
        }
    }

    /// The node and its peers.
    pub fn with_peers(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let peers = &self.nodes[node].peers;
        peers.iter().copied().chain(peers.is_empty().then_some(node))
    }

    /// What the node or a peer needs. They can start together only if all wait for all of it.
    fn shared_needs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.with_peers(node).flat_map(|peer| self.nodes[peer].needs.keys().copied())
    }

    /// These nodes and all that they need.
    pub fn closure(&self, start: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.reachability().closure(start)
    }

    fn reachability(&self) -> &Reachability {
        self.reachability.get_or_init(|| {
            let mut reachability = Reachability::default();
            for (from, node) in self.nodes.iter().enumerate() {
                node.needs.keys().for_each(|to| reachability.add_edge(from, *to));
            }
            reachability
        })
    }

    /// These nodes, each after those of them that it needs, and otherwise by `rank`. Nodes on or
    /// behind a cycle are left out.
    pub fn sorted<R: Ord>(&self, nodes: &[NodeId], rank: impl Fn(NodeId) -> R) -> Vec<NodeId> {
        let mut unmet: HashMap<_, _> = nodes.iter().map(|node| (*node, 0)).collect();
        let mut dependents = HashMap::<NodeId, Vec<NodeId>>::default();
        for &node in nodes {
            let needs = self.shared_needs(node).filter(|need| unmet.contains_key(need));
            let count = needs.map(|need| dependents.entry(need).or_default().push(node)).count();
            unmet.insert(node, count);
        }
        let first = nodes.iter().filter(|node| unmet[node] == 0);
        let mut ready = BTreeSet::from_iter(first.map(|node| (rank(*node), *node)));
        let mut sorted = Vec::new();
        while let Some((_, next)) = ready.pop_first() {
            sorted.push(next);
            for dependent in dependents.remove(&next).unwrap_or_default() {
                if *unmet.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert((rank(dependent), dependent));
                }
            }
        }
        sorted
    }

    /// Each node is one level after its deepest need. A level is sorted by key.
    pub fn levels(&self) -> Vec<Vec<NodeId>> {
        let (mut levels, mut depths) = (Vec::<Vec<_>>::new(), vec![0; self.nodes.len()]);
        for node in self.sorted(&Vec::from_iter(0..self.nodes.len()), |_| ()) {
            depths[node] = self.shared_needs(node).map(|need| depths[need] + 1).max().unwrap_or(0);
            levels.resize(levels.len().max(depths[node] + 1), Vec::new());
            levels[depths[node]].push(node);
        }
        levels.iter_mut().for_each(|level| level.sort_by_key(|node| &self.nodes[*node].key));
        levels
    }
}

/// Finds cycles one after another, without searching again where an earlier search found none.
/// Between searches, only the nodes of the last cycle and new nodes may gain edges.
#[derive(Default)]
pub struct CycleSearch {
    /// Nodes that are neither on a cycle nor behind one.
    cleared: NodeSet,
    /// Every node before it is cleared.
    start: NodeId,
}

impl CycleSearch {
    /// A cycle, in which each node needs the next and the last needs the first.
    pub fn next(&mut self, graph: &Graph) -> Option<Vec<NodeId>> {
        while let Some(start) = graph.nodes.get(self.start) {
            let mut path = vec![(self.start, start.needs.keys())];
            let mut depths = HashMap::from_iter([(self.start, 0)]);
            while let Some((node, needs)) = path.last_mut() {
                let Some(&need) = needs.find(|need| !self.cleared.contains(**need)) else {
                    self.cleared.grow_and_insert(*node);
                    path.pop();
                    continue;
                };
                if let Some(depth) = depths.insert(need, path.len()) {
                    return Some(path[depth..].iter().map(|(node, _)| *node).collect());
                }
                path.push((need, graph.nodes[need].needs.keys()));
            }
            self.start += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn graph(size: usize) -> Graph {
        let node = |id: usize| Node::new(id.to_string(), id.to_string(), id, None);
        Graph {
            nodes: (0..size).map(node).collect(),
            dropped: HashSet::default(),
            reachability: OnceCell::new(),
        }
    }

    fn searched(graph: &Graph, start: usize) -> BTreeSet<usize> {
        let (mut pending, mut reached) = (vec![start], BTreeSet::new());
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(graph.nodes[node].needs.keys());
            }
        }
        reached
    }

    fn edges() -> impl Strategy<Value = Vec<(usize, usize)>> {
        prop::collection::vec((0..70_usize, 0..70_usize), 0..150)
    }

    proptest! {
        #[test]
        fn a_closure_is_what_a_search_finds(edges in edges()) {
            let mut graph = graph(70);
            for (step, (from, to)) in edges.into_iter().enumerate() {
                graph.add(from, to, Reason::Needs);
                if step % 40 == 39 {
                    graph.remove(from, to);
                }
                let (closure, expected) = (graph.closure([from]), searched(&graph, from));
                assert!(closure.count_ones(..) == expected.len() && expected.iter().all(|it| closure.contains(*it)));
            }
        }

        #[test]
        fn each_cycle_is_the_first_that_the_first_blocked_node_leads_to(edges in edges()) {
            let (mut graph, mut search) = (graph(70), CycleSearch::default());
            edges.into_iter().for_each(|(from, to)| graph.add(from, to, Reason::Needs));
            while let Some(cycle) = search.next(&graph) {
                let placed = graph.levels().concat();
                let is_blocked = |node: &usize| !placed.contains(node);
                let next = |node: &usize| graph.nodes[*node].needs.keys().copied().find(is_blocked);
                let mut walk = std::iter::successors((0..70).find(is_blocked), next).take(140);
                assert_eq!(walk.find(|node| cycle.contains(node)), Some(cycle[0]));
                assert_eq!(walk.take(cycle.len()).collect::<Vec<_>>(), [&cycle[1..], &cycle[..1]].concat());
                graph.remove(cycle[cycle.len() - 1], cycle[0]);
            }
            assert_eq!(graph.levels().concat().len(), 70);
        }
    }

    /// With a search for each edge or cycle, this would not end in any useful time.
    #[test]
    fn half_a_million_edges_are_tried_and_many_cycles_broken() {
        let mut dense = graph(700);
        let pairs = (0..700).flat_map(|from| (0..from).map(move |to| (from, to)));
        for (from, to) in pairs.clone().chain(pairs.map(|(from, to)| (to, from))) {
            dense.add_unless_cyclic(from, to, Reason::Needs);
        }
        assert!(dense.nodes.iter().enumerate().all(|(id, node)| node.needs.len() == id));

        let (mut pairs, mut search) = (graph(100_000), CycleSearch::default());
        (0..100_000).for_each(|node| pairs.add(node, node ^ 1, Reason::Needs));
        let broken =
            std::iter::from_fn(|| search.next(&pairs).map(|it| pairs.remove(it[0], it[1])));
        assert_eq!(broken.count(), 50_000);
    }
}
