//! What the rules have found so far.

use crate::plan::calls::{self, Call};
use crate::plan::catalog::Catalog;
use crate::plan::edge::{Edge, Reason, Strength};
use crate::plan::graph::Graph;
use crate::plan::output::NodeId;
use crate::plan::problem::Problem;
use crate::plan::suppliers::Suppliers;
use crate::plan::waits::Wait;

pub struct Draft<'a> {
    pub catalog: &'a Catalog<'a>,
    pub suppliers: Suppliers<'a>,
    /// The edges that a release cannot start without. It may still have cycles.
    pub graph: Graph,
    /// The weaker edges. Of two with one strength, the earlier wins.
    pub edges: Vec<Edge>,
    pub waits: Vec<Wait<'a>>,
    pub calls: Vec<Call<'a>>,
    pub problems: Vec<Problem>,
}

impl<'a> Draft<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        let (suppliers, graph) = (Suppliers::new(catalog), Graph::new(catalog.releases));
        Self {
            catalog,
            calls: calls::find(catalog, &suppliers),
            suppliers,
            graph,
            edges: Vec::new(),
            waits: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// Has `user` follow `provider`, unless the recipe drops that edge.
    pub fn add(&mut self, user: NodeId, provider: NodeId, reason: Reason, strength: Strength) {
        if strength == Strength::Start {
            self.graph.add(user, provider, reason);
        } else if !self.graph.is_dropped(user, provider) {
            self.edges.push(Edge { user, provider, reason, strength });
        }
    }
}
