//! Which keys of its values a chart can read, and so which keys do nothing.
//!
//! The templates are run without Helm, on values that stand for all values. In doubt, a key is read.

mod call;
mod chart;
mod copies;
mod data;
mod declared;
mod dependencies;
mod functions;
mod interpreter;
mod keys;
mod memory;
mod named;
mod scope;
mod suggest;
#[cfg(test)]
mod tests;
mod tpl;
mod unread;
mod variables;

use serde::{Deserialize, Serialize};
use tierup_lang::Value;
use tierup_registry::Chart;

use keys::KeyTree;
pub use unread::UnreadKey;

/// What a chart can read of its values. It holds the names of keys, and never a value.
#[derive(Debug, Serialize, Deserialize)]
pub struct ValueReads {
    keys: KeyTree,
    /// If the chart may run a value with `tpl`: the path of each subchart, parents first.
    tpl_scopes: Option<Vec<Vec<String>>>,
}

impl ValueReads {
    /// A chart that is too intricate to follow reads everything.
    pub fn of(chart: &Chart) -> Self {
        let (keys, tpl_scopes) = chart::read(chart);
        Self { keys, tpl_scopes }
    }

    /// The keys of `values` that do nothing, in the order of their paths. It does not look into lists.
    pub fn unread(&self, values: &Value) -> Vec<UnreadKey> {
        let by_values =
            self.tpl_scopes.as_ref().and_then(|scopes| tpl::reads_of_values(values, scopes));
        unread::find(&self.keys, by_values.as_ref(), values)
    }
}
