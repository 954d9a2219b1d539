//! Who needs whom, and which releases must not install at the same time.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::catalog::Catalog;
use super::edge::{Cause, Edge, Need, Reason, describe};
use super::graph::Graph;
use super::output::NodeId;
use super::rules::{hooks, webhooks};
use crate::kube::ObjectId;

/// The same for every output. Which releases could run at once depends on the tool, so its emitter
/// calls [`Order::take_turns`] before it reads the needs.
pub struct Order {
    graph: Graph,
    /// From the owner of a webhook to each release whose objects it would intercept.
    interceptions: Vec<Edge>,
    /// By node, the hooks that it runs at an install or an upgrade.
    hooks: Vec<Vec<ObjectId>>,
    /// By node, whether it has a fail-closed webhook.
    has_webhook: Vec<bool>,
    is_serial: bool,
    /// By node, those of earlier groups that a webhook or a shared hook keeps it apart from.
    turns: Vec<BTreeSet<NodeId>>,
}

impl Order {
    pub(super) fn new(graph: Graph, catalog: &Catalog) -> Self {
        let nodes = 0..graph.nodes.len();
        Self {
            interceptions: webhooks::interceptions(&graph, catalog),
            hooks: nodes.clone().map(|node| hooks::run_by(catalog, node)).collect(),
            has_webhook: nodes
                .map(|node| webhooks::fail_closed(catalog, node).next().is_some())
                .collect(),
            turns: vec![BTreeSet::new(); graph.nodes.len()],
            is_serial: catalog.settings.serial,
            graph,
        }
    }

    /// The releases that `users` need for one of these causes, and all that those need.
    pub fn providers(&self, users: &[NodeId], counts: impl Fn(Cause) -> bool) -> BTreeSet<NodeId> {
        let edges = users.iter().flat_map(|user| &self.graph.nodes[*user].needs);
        let wanted = edges.filter(|(_, reasons)| reasons.iter().map(Reason::cause).any(&counts));
        let closure = self.graph.closure(wanted.map(|(provider, _)| *provider));
        closure.ones().collect()
    }

    /// Adds the edges that keep apart the releases of each group, which could otherwise run at once.
    pub fn take_turns(&mut self, groups: &[Vec<NodeId>]) {
        let mut group_of = vec![None; self.graph.nodes.len()];
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|node| group_of[*node] = Some(number));
        }
        for Edge { user, provider, reason, .. } in self.interceptions.drain(..) {
            match group_of[user].zip(group_of[provider]).map(|(ours, theirs)| ours.cmp(&theirs)) {
                Some(Ordering::Equal) => self.graph.add_unless_cyclic(user, provider, reason),
                Some(Ordering::Greater) => _ = self.turns[user].insert(provider),
                Some(Ordering::Less) => _ = self.turns[provider].insert(user),
                None => {}
            }
        }
        let mut earlier_runners = HashMap::<ObjectId, Vec<NodeId>>::default();
        for group in groups {
            let mut runners = HashMap::<ObjectId, Vec<NodeId>>::default();
            for (node, hook) in
                group.iter().flat_map(|&node| self.hooks[node].iter().map(move |it| (node, it)))
            {
                self.turns[node].extend(earlier_runners.get(hook).into_iter().flatten());
                runners.entry(hook.clone()).or_default().push(node);
            }
            earlier_runners.extend(runners);
            self.separate_shared_hooks(group);
            if self.is_serial {
                self.chain(group);
            }
        }
    }

    /// What the node follows, sorted by key. It also follows what its peers do.
    pub fn needs_of(&self, node: NodeId) -> Vec<Need> {
        let nodes = &self.graph.nodes;
        let (mut needs, mut descriptions) = (BTreeMap::new(), BTreeMap::new());
        for peer in [node].into_iter().chain(nodes[node].peers.iter().copied()) {
            for (provider, reasons) in &nodes[peer].needs {
                needs.entry(&nodes[*provider].key).or_insert_with(|| {
                    // A webhook has the same reasons to follow every other release.
                    let why = descriptions.entry(reasons).or_insert_with(|| describe(reasons));
                    let need = self.need(*provider, reasons, why.clone());
                    match peer == node {
                        true => need,
                        false => Need {
                            reason: format!("for {}, which installs beside it", nodes[peer].key),
                            ..need
                        },
                    }
                });
            }
        }
        needs.into_values().collect()
    }

    /// What the node needs of the releases that install side by side with it, sorted by key.
    pub fn beside(&self, node: NodeId) -> Vec<Need> {
        self.graph.nodes[node]
            .beside
            .iter()
            .map(|(peer, why)| self.need(*peer, why, describe(why)))
            .collect()
    }

    /// For a tool that does not wait for whole groups: the keys of those that the node must still
    /// wait for, though it does not need them.
    pub fn turns(&self, node: NodeId) -> Vec<String> {
        let others = self.turns[node].iter().filter(|other| !self.graph.reaches(node, **other));
        Vec::from_iter(BTreeSet::from_iter(
            others.map(|other| self.graph.nodes[*other].key.clone()),
        ))
    }

    fn need(&self, provider: NodeId, reasons: &BTreeSet<Reason>, reason: String) -> Need {
        Need {
            release: self.graph.nodes[provider].key.clone(),
            reason,
            causes: reasons.iter().map(Reason::cause).collect(),
        }
    }

    /// Orders the releases that share a hook, so that none deletes it while another runs it.
    fn separate_shared_hooks(&mut self, group: &[NodeId]) {
        let mut last_user = HashMap::default();
        for &node in group {
            for hook in &self.hooks[node] {
                if let Some(earlier) =
                    last_user.insert(hook, node).filter(|earlier| *earlier != node)
                {
                    self.graph.add_unless_cyclic(
                        node,
                        earlier,
                        Reason::SharedHook(hook.kind.clone()),
                    );
                }
            }
        }
    }

    /// Installs one at a time: by name and webhook owners last, as far as the other edges allow.
    fn chain(&mut self, group: &[NodeId]) {
        let graph = &self.graph;
        let rank =
            |id| (graph.with_peers(id).any(|peer| self.has_webhook[peer]), &graph.nodes[id].key);
        let mut order = graph.sorted(group, rank);
        // Peers go as one, where the first of them stands.
        let mut placed = BTreeSet::new();
        order.retain(|id| placed.insert(graph.with_peers(*id).next()));
        for pair in order.windows(2) {
            for earlier in Vec::from_iter(self.graph.with_peers(pair[0])) {
                self.graph.add(pair[1], earlier, Reason::Serial);
            }
        }
    }
}
