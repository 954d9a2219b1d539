//! The part of the values that a chart or subchart sees, and the top-level object that holds it.

use super::data::Data;
use super::keys::{KeyId, Keys, Mark};
use super::memory::{Memory, Object};

#[derive(Clone)]
pub struct Scope {
    /// The keys that lead to its values: the name or alias of each subchart on the way.
    pub path: Vec<String>,
    pub values: KeyId,
    /// What `$` is in its files.
    pub top: Data,
}

impl Scope {
    pub fn root(memory: &mut Memory) -> Self {
        Self::new(memory, Vec::new(), Keys::ROOT)
    }

    /// The scope of a subchart, into which `global` flows.
    pub fn subchart(&self, memory: &mut Memory, name: &str) -> Self {
        let values = memory.keys.child(self.values, name, Mark::Read);
        let scope = Self::new(memory, [&self.path[..], &[name.into()]].concat(), values);
        let [inner, outer] = [values, self.values].map(|key| memory.keys.read_path(key, "global"));
        memory.merge(&inner.into(), &outer.into());
        let subcharts = memory.field(&self.top, "Subcharts");
        memory.set(&subcharts, &Data::text(name), &scope.top);
        scope
    }

    fn new(memory: &mut Memory, path: Vec<String>, values: KeyId) -> Self {
        memory.keys.mark(values, Mark::ChartValues);
        let mut shared = |entries: Vec<(&str, Data)>| {
            let entries = entries.into_iter().map(|(name, data)| (name.into(), data)).collect();
            Data::from(memory.create(Object { entries, is_shared: true, ..Object::default() }))
        };
        let template = vec![("Name", Data::unknown()), ("BasePath", Data::text(&base_path(&path)))];
        let mut entries = vec![
            ("Values", values.into()),
            ("Template", shared(template)),
            ("Subcharts", shared(Vec::new())),
        ];
        entries.extend(
            ["Chart", "Release", "Capabilities", "Files"].map(|name| (name, Data::unknown())),
        );
        Self { top: shared(entries), path, values }
    }

    /// The name by which `include` finds a file, given its path below `templates/`.
    pub fn template_name(&self, file: &str) -> String {
        format!("{}/{file}", base_path(&self.path))
    }
}

fn base_path(path: &[String]) -> String {
    format!("{}/templates", path.join("/charts/"))
}
