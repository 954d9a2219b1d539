//! Compares a user's values with the keys of a chart.

use serde::{Deserialize, Serialize};
use tierup_lang::Value;

use super::keys::{KeyTree, Mark};
use super::suggest::meant;

/// How the top-level keys start that, by custom, only hold YAML anchors.
const ANCHOR_PREFIXES: [&str; 3] = ["x-", "_", "."];

/// A key that the values set, and that the chart neither declares nor can read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnreadKey {
    /// The shortest prefix that is unread.
    pub path: Vec<String>,
    /// The full path of the nearest real key.
    pub meant: Option<Vec<String>>,
}

/// `by_values` is what the templates in the values read, if there are any.
pub fn find(chart: &KeyTree, by_values: Option<&KeyTree>, values: &Value) -> Vec<UnreadKey> {
    let mut search =
        Search { chart, has_templates: by_values.is_some(), path: Vec::new(), found: Vec::new() };
    search.visit(&Vec::from_iter(by_values.into_iter().chain([chart])), values);
    search.found
}

struct Search<'a> {
    chart: &'a KeyTree,
    has_templates: bool,
    path: Vec<String>,
    found: Vec<UnreadKey>,
}

impl Search<'_> {
    /// `keys` are all of the chart's that stand for the current path.
    fn visit(&mut self, keys: &[&KeyTree], map: &Value) {
        let has = |mark| keys.iter().any(|key| key.has(mark));
        let children = || keys.iter().flat_map(|key| key.children());
        let is_free_form = !has(Mark::ChartValues) && children().next().is_none();
        if has(Mark::Whole) || is_free_form || (self.has_templates && has(Mark::InTplContext)) {
            return;
        }
        let matching = |name| Vec::from_iter(keys.iter().flat_map(|key| key.matching(name)));
        // Any key makes an empty map true.
        let may_switch_on = has(Mark::Tested)
            && !children().any(|(_, child)| child.has(Mark::Default))
            && map.entries().all(|(name, _)| matching(name).is_empty());
        for (name, value) in map.entries() {
            let may_hold_anchors =
                self.path.is_empty() && ANCHOR_PREFIXES.iter().any(|start| name.starts_with(start));
            self.path.push(name.to_string());
            let inner = matching(name);
            if !inner.is_empty() {
                self.visit(&inner, value);
            } else if !may_hold_anchors {
                let meant = meant(self.chart, keys, &self.path, map);
                if meant.is_some() || !may_switch_on {
                    self.found.push(UnreadKey { path: self.path.clone(), meant });
                }
            }
            self.path.pop();
        }
    }
}
