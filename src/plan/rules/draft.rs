//! What the rules have found so far.

use crate::plan::catalog::Catalog;
use crate::plan::edge::{Edge, Reason, Strength};
use crate::plan::graph::Graph;
use crate::plan::output::NodeId;
use crate::plan::problem::Problem;

pub struct Draft<'a> {
    pub catalog: &'a Catalog<'a>,
    /// The required edges. It may still have cycles.
    pub graph: Graph,
    /// The edges that are added once it has none, in this order.
    pub preferences: Vec<Edge>,
    pub problems: Vec<Problem>,
}

impl<'a> Draft<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        let graph = Graph::new(catalog.releases);
        Self { catalog, graph, preferences: Vec::new(), problems: Vec::new() }
    }

    /// Has `user` follow `provider`.
    pub fn add(&mut self, user: NodeId, provider: NodeId, reason: Reason, strength: Strength) {
        match strength {
            Strength::Required => self.graph.add(user, provider, reason),
            Strength::Preferred => self.preferences.push(Edge { user, provider, reason }),
        }
    }
}
