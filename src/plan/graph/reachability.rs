//! Which node needs which, directly or not. It is kept up to date edge by edge, so that asking
//! whether an edge would close a cycle takes no search.

pub use fixedbitset::FixedBitSet as NodeSet;

/// A node that has no edge yet may have no entry.
#[derive(Default)]
pub struct Reachability {
    /// By node: itself and all that it needs.
    needed: Vec<NodeSet>,
    /// By node: itself and all that need it.
    needing: Vec<NodeSet>,
}

impl Reachability {
    pub fn reaches(&self, from: usize, to: usize) -> bool {
        from == to || self.needed.get(from).is_some_and(|needed| needed.contains(to))
    }

    /// These nodes and all that they need.
    pub fn closure(&self, start: impl IntoIterator<Item = usize>) -> NodeSet {
        let mut closure = NodeSet::default();
        for node in start {
            closure.grow_and_insert(node);
            self.needed.get(node).into_iter().for_each(|needed| closure.union_with(needed));
        }
        closure
    }

    /// Visits only the pairs that the edge newly connects, so each pair once in all.
    pub fn add_edge(&mut self, from: usize, to: usize) {
        if self.reaches(from, to) {
            return;
        }
        for node in self.needed.len()..=from.max(to) {
            let mut itself = NodeSet::default();
            itself.grow_and_insert(node);
            self.needed.push(itself.clone());
            self.needing.push(itself);
        }
        for user in Vec::from_iter(self.needing[from].difference(&self.needing[to])) {
            for need in Vec::from_iter(self.needed[to].difference(&self.needed[user])) {
                self.needed[user].grow_and_insert(need);
                self.needing[need].grow_and_insert(user);
            }
        }
    }
}
