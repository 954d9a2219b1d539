//! Finds what applies to a target without testing what was written for the others.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::condition::{Allowed, Arguments, Condition, Constant};

/// Items, each filed under its condition.
#[derive(Debug)]
pub(crate) struct ByCondition<T> {
    items: Vec<(Arc<Condition>, T)>,
    /// Items whose condition lists no values that a param must have.
    unkeyed: Vec<usize>,
    by_value: BTreeMap<usize, HashMap<Constant, Vec<usize>>>,
}

impl<T> Default for ByCondition<T> {
    fn default() -> Self {
        Self { items: Vec::new(), unkeyed: Vec::new(), by_value: BTreeMap::new() }
    }
}

impl<T> ByCondition<T> {
    /// Files the item under the param whose values have the fewest items so far.
    pub fn insert(&mut self, condition: &Arc<Condition>, item: T) {
        let position = self.items.len();
        self.items.push((condition.clone(), item));
        let keys = condition.params.iter().filter_map(|(param, allowed)| match allowed {
            Allowed::Only(values) => Some((*param, values)),
            Allowed::Except(_) => None,
        });
        let rarest = keys.min_by_key(|(param, values)| {
            let filed = values.iter().filter_map(|value| self.by_value.get(param)?.get(value));
            filed.map(Vec::len).sum::<usize>()
        });
        let Some((param, values)) = rarest else { return self.unkeyed.push(position) };
        let by_value = self.by_value.entry(param).or_default();
        for value in values {
            by_value.entry(value.clone()).or_default().push(position);
        }
    }

    /// The items whose condition holds, in the order of insertion.
    pub fn active<'a>(&'a self, arguments: &Arguments) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let constants = &arguments.constants;
        let keyed = self.by_value.iter().filter_map(|(param, filed)| filed.get(&constants[*param]));
        let mut positions: Vec<usize> = keyed.flatten().chain(&self.unkeyed).copied().collect();
        positions.retain(|position| self.items[*position].0.holds(arguments));
        positions.sort_unstable();
        positions.into_iter().map(|position| &self.items[position].1)
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }
}
