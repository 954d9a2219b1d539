//! A recipe before it is text: what each target must evaluate to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use tierup_lang::{KubeVersion, Map, Value, yaml};

pub type Files = BTreeMap<String, Arc<[u8]>>;

#[derive(Clone, Default)]
pub struct Draft {
    /// The recipe's first comment.
    pub(super) title: String,
    pub(super) targets: Vec<TargetDraft>,
    pub(super) components: Vec<Block>,
    /// Values that get a `let` if they are written more than once.
    pub(super) names: Vec<(String, Value)>,
    /// By their path in the recipe's folder. Values files are in the blocks.
    pub(super) files: Files,
    /// The files that it was made from. What is written is no more readable than they are.
    pub(super) sources: Vec<PathBuf>,
    /// Whether it may hold a variable's value, or a decrypted one.
    pub(super) holds_secrets: bool,
    /// For the person: what was left out, or changed on the way.
    pub notes: Notes,
}

#[derive(Clone, Default)]
pub(super) struct TargetDraft {
    /// `None` in a recipe without targets.
    pub name: Option<String>,
    pub bundle: Map,
    pub releases: Vec<Block>,
}

/// A release or a component.
#[derive(Clone, Default)]
pub(super) struct Block {
    pub key: String,
    pub from: Option<String>,
    /// A map. Its `values` are the final ones, files included.
    pub fields: Value,
    /// What makes up much of those values, weakest first.
    pub layers: Vec<ValuesLayer>,
    pub comments: BTreeSet<String>,
    /// Why applying it would change the cluster. With any, the release is written and dropped.
    pub held_back: BTreeSet<String>,
}

/// One entry of a release's values.
#[derive(Clone, PartialEq)]
pub(super) struct ValuesLayer {
    /// Its path in the recipe's folder, and its bytes. `None` for values written in the recipe.
    pub file: Option<(String, Arc<[u8]>)>,
    pub values: Value,
}

impl ValuesLayer {
    /// A copy of `bytes`, which Helm reads as `as_written`. Where `values` differ it is written anew,
    /// since overriding a key in the recipe would make editing it in the file do nothing.
    pub fn file(path: String, bytes: Vec<u8>, as_written: &Value, values: Value) -> Self {
        let bytes = if values == *as_written { bytes } else { yaml::write(&values).into() };
        Self { file: Some((path, bytes.into())), values }
    }
}

/// Each statement once, with all that it is true of.
#[derive(Clone, Default)]
pub struct Notes(pub BTreeMap<Note, BTreeSet<String>>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    /// The bundle will not manage these releases.
    LeftOut(String),
    /// The bundle manages the releases, but lacks this.
    Lost(String),
    Remark(String),
}

impl Notes {
    pub(super) fn left_out(&mut self, why: impl Into<String>, subject: impl Into<String>) {
        self.0.entry(Note::LeftOut(why.into())).or_default().insert(subject.into());
    }

    pub(super) fn lost(&mut self, what: impl Into<String>, subject: impl Into<String>) {
        self.0.entry(Note::Lost(what.into())).or_default().insert(subject.into());
    }

    pub(super) fn remark(&mut self, what: impl Into<String>, subject: impl Into<String>) {
        self.0.entry(Note::Remark(what.into())).or_default().insert(subject.into());
    }

    pub fn leaves_releases_out(&self) -> bool {
        self.0.keys().any(|note| matches!(note, Note::LeftOut(_)))
    }
}

impl Block {
    pub fn new(key: impl Into<String>) -> Self {
        Self { key: key.into(), fields: Map::new().into(), ..Self::default() }
    }

    /// Merges `value` in at a path whose keys are parted by dots.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        let nested = path.rsplit('.').fold(value.into(), |value, key| Value::map([(key, value)]));
        self.fields.merge(&nested);
    }

    pub fn set_list(&mut self, path: &str, items: impl IntoIterator<Item = impl Into<Value>>) {
        let list = Value::list(items);
        if !list.items().is_empty() {
            self.set(path, list);
        }
    }

    pub fn add_values(&mut self, layer: ValuesLayer) {
        self.set("values", layer.values.clone());
        self.layers.push(layer);
    }

    pub fn is_applied(&self) -> bool {
        self.held_back.is_empty()
    }
}

impl Draft {
    /// How many releases some target applies.
    pub fn releases(&self) -> usize {
        let blocks = self.targets.iter().flat_map(|target| &target.releases);
        let keys = blocks.filter(|block| block.is_applied()).map(|block| &block.key);
        keys.collect::<BTreeSet<_>>().len()
    }

    pub fn target_names(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().filter_map(|target| target.name.as_deref())
    }
}

/// The `kubernetes` of a recipe whose source names none.
pub(super) fn default_kubernetes() -> String {
    format!("1.{}", KubeVersion::DEFAULT.minor)
}

/// A string's text; the empty text for anything else.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The first text that is not empty.
pub(super) fn first_set<const N: usize>(texts: [&str; N]) -> &str {
    texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default()
}
