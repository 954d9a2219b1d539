//! The keys of a chart's values, with what the chart does with each.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// The name that stands for every key of a map, and every item of a list.
pub const ANY: &str = "*";

/// A key below this depth is taken to be read whole.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// A template looks the key up.
    Read,
    /// A template asks whether it is empty.
    Tested,
    /// It is printed or passed on, with all that it holds.
    Whole,
    /// A text that is given to `tpl` can reach it by another way than `.Values`.
    InTplContext,
    /// It is in `values.yaml`.
    Default,
    /// It is in `values.schema.json`.
    InSchema,
    /// It is the `.Values` of a chart.
    ChartValues,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks(u8);

impl Marks {
    pub fn has(self, mark: Mark) -> bool {
        self.0 & (1 << mark as u8) != 0
    }
}

/// A key and the keys below it, as they are stored.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct KeyTree(pub Marks, pub BTreeMap<String, KeyTree>);

impl KeyTree {
    pub fn has(&self, mark: Mark) -> bool {
        self.0.has(mark)
    }

    pub fn children(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.1.iter().map(|(name, child)| (name.as_str(), child))
    }

    /// The children that stand for the key `name`.
    pub fn matching(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.1.get(name).into_iter().chain(self.1.get(ANY).filter(|_| name != ANY))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyId(usize);

/// The keys found so far.
pub struct Keys {
    keys: Vec<Key>,
    /// Grows with each new mark.
    pub changes: usize,
}

#[derive(Default)]
struct Key {
    parent: Option<(KeyId, Rc<str>)>,
    depth: usize,
    marks: Marks,
    children: BTreeMap<Rc<str>, KeyId>,
}

impl Default for Keys {
    fn default() -> Self {
        Self { keys: vec![Key::default()], changes: 0 }
    }
}

impl Keys {
    pub const ROOT: KeyId = KeyId(0);

    /// Finds or adds a key, and gives it the mark.
    pub fn child(&mut self, parent: KeyId, name: &str, mark: Mark) -> KeyId {
        let Key { depth, ref children, .. } = self.keys[parent.0];
        let child = match children.get(name) {
            Some(child) => *child,
            None if depth == MAX_DEPTH => {
                self.mark(parent, Mark::Whole);
                parent
            }
            None => {
                let (child, name) = (KeyId(self.keys.len()), Rc::<str>::from(name));
                self.keys[parent.0].children.insert(name.clone(), child);
                let parent = Some((parent, name));
                self.keys.push(Key { parent, depth: depth + 1, ..Key::default() });
                child
            }
        };
        self.mark(child, mark);
        child
    }

    /// Reads a path such as `a.b`, as `Chart.yaml` writes them.
    pub fn read_path(&mut self, start: KeyId, path: &str) -> KeyId {
        let names = path.trim().split('.').filter(|name| !name.is_empty());
        names.fold(start, |key, name| self.child(key, name, Mark::Read))
    }

    pub fn has(&self, key: KeyId, mark: Mark) -> bool {
        self.keys[key.0].marks.has(mark)
    }

    pub fn mark(&mut self, key: KeyId, mark: Mark) {
        self.changes += usize::from(!self.has(key, mark));
        self.keys[key.0].marks.0 |= 1 << mark as u8;
    }

    /// The keys that may be the same as `key`, given that [`ANY`] is every name.
    /// `None` if one above it is read whole.
    pub fn same_as(&self, key: KeyId) -> Option<Vec<KeyId>> {
        let Some((parent, name)) = &self.keys[key.0].parent else { return Some(vec![key]) };
        let mut same = Vec::new();
        for parent in self.same_as(*parent)? {
            if self.has(parent, Mark::Whole) {
                return None;
            }
            let children = &self.keys[parent.0].children;
            match &**name {
                ANY => same.extend(children.values()),
                name => same.extend([name, ANY].iter().filter_map(|name| children.get(*name))),
            }
        }
        Some(same)
    }

    /// Leaves out what is below a key that is read whole.
    pub fn tree(&self, key: KeyId) -> KeyTree {
        let Key { marks, children, .. } = &self.keys[key.0];
        let children = children.iter().filter(|_| !marks.has(Mark::Whole));
        KeyTree(
            *marks,
            children.map(|(name, child)| (name.to_string(), self.tree(*child))).collect(),
        )
    }
}
