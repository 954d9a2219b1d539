//! The subcharts that a chart lists, and the values that Helm itself reads for them.

use tierup_lang::Value;

use super::keys::{Keys, Mark};
use super::memory::Memory;
use super::scope::Scope;

/// An item of `dependencies` in `Chart.yaml` or `requirements.yaml`.
pub struct Dependency<'a>(pub &'a Value);

impl<'a> Dependency<'a> {
    fn text(&self, field: &str) -> Option<&'a str> {
        self.0.get(field)?.as_str().filter(|text| !text.is_empty())
    }

    fn items(&self, field: &str) -> &'a [Value] {
        self.0.get(field).map_or(&[], Value::items)
    }

    pub fn name(&self) -> &'a str {
        self.text("name").unwrap_or_default()
    }

    /// The key of its values in those of its parent.
    pub fn key(&self) -> &'a str {
        self.text("alias").unwrap_or(self.name())
    }

    /// Reads its `condition`, `tags` and `import-values`.
    pub fn read(&self, memory: &mut Memory, parent: &Scope) {
        for condition in self.text("condition").unwrap_or_default().split(',') {
            memory.keys.read_path(parent.values, condition);
        }
        for tag in self.items("tags").iter().filter_map(Value::as_str) {
            for values in [Keys::ROOT, parent.values] {
                let tags = memory.keys.read_path(values, "tags");
                memory.keys.child(tags, tag, Mark::Read);
            }
        }
        let own = memory.keys.child(parent.values, self.key(), Mark::Read);
        for import in self.items("import-values") {
            let path = |side| import.get(side).and_then(Value::as_str).unwrap_or_default();
            let child =
                import.as_str().map_or(path("child").into(), |name| format!("exports.{name}"));
            let source = memory.keys.read_path(own, &child);
            let copy = memory.keys.read_path(parent.values, path("parent"));
            memory.merge(&copy.into(), &source.into());
        }
    }
}
