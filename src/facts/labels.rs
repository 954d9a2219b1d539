//! The labels of an object.

use serde::{Deserialize, Serialize};
use tierup_lang::Value;

/// The label in which the API server gives each namespace its name.
pub(super) const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// No valid label holds either.
const SEPARATORS: [char; 2] = ['=', ','];

/// Held as one text, `KEY=VALUE,KEY=VALUE,`: every build loads those of all objects, and asks for few.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Labels(String);

impl Labels {
    pub const NONE: Self = Self(String::new());

    pub fn read(map: &Value) -> Self {
        let entries =
            map.entries().map(|(key, value)| (&**key, value.as_str().unwrap_or_default()));
        entries.fold(Self::NONE, |labels, (key, value)| labels.with(key, value))
    }

    /// Those that a namespace has on the cluster. `rendered` are those of its object, if it has one.
    pub fn of_namespace(name: &str, rendered: Option<&Self>) -> Self {
        // Helm's --create-namespace sets `name`.
        let labels = rendered.cloned().unwrap_or_else(|| Self::NONE.with("name", name));
        labels.with(NAME_LABEL, name)
    }

    /// Where a key was added twice, the later value counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.rsplit(',').find_map(|label| label.strip_prefix(key)?.strip_prefix('='))
    }

    fn with(mut self, key: &str, value: &str) -> Self {
        for (text, separator) in [key, value].into_iter().zip(SEPARATORS) {
            self.0.push_str(&text.replace(SEPARATORS, "?"));
            self.0.push(separator);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_found_by_its_whole_key_and_never_inside_another() {
        let written =
            [("app", "web"), ("app.tier", ""), ("odd", "x,mesh=on"), (NAME_LABEL, "wrong")];
        let labels = Labels::read(&Value::map(written.map(|(key, value)| (key, value.into()))));
        let found = ["app", "app.tier", "ap", "mesh"].map(|key| labels.get(key));
        assert_eq!(found, [Some("web"), Some(""), None, None]);
        assert_eq!(Labels::of_namespace("shop", Some(&labels)).get(NAME_LABEL), Some("shop"));
    }
}
