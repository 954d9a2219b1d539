//! The identity of an object, and the one rule for the namespace that it lands in.

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Value};

use super::{CRD, lookup};

/// What names an object, in owned or borrowed text. Once [`Scopes::resolve`] has filled in its
/// namespace, it is the same for every spelling of one object.
#[derive(Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectId<S = String> {
    pub kind: S,
    pub group: S,
    pub namespace: Option<S>,
    pub name: S,
}

/// By group and kind, whether the objects of a CRD are namespaced.
#[derive(Default)]
pub struct Scopes<'a>(pub HashMap<(&'a str, &'a str), bool>);

impl ObjectId {
    /// As the object spells it.
    pub fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let Api { group, kind, .. } =
            Api::new(&text(&object["apiVersion"]), &text(&object["kind"]));
        let metadata = &object["metadata"];
        let namespace = Some(text(&metadata["namespace"])).filter(|name| !name.is_empty());
        Self { kind, group, namespace, name: text(&metadata["name"]) }
    }
}

impl<S: AsRef<str>> ObjectId<S> {
    pub fn borrowed(&self) -> ObjectId<&str> {
        let [kind, group, name] = [&self.kind, &self.group, &self.name].map(S::as_ref);
        ObjectId { kind, group, namespace: self.namespace.as_ref().map(S::as_ref), name }
    }

    pub fn owned(&self) -> ObjectId {
        let [kind, group, name] =
            [&self.kind, &self.group, &self.name].map(|it| it.as_ref().into());
        ObjectId { kind, group, namespace: self.borrowed().namespace.map(Into::into), name }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind.as_ref() == kind && self.group.as_ref() == group
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", CRD)
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_custom(&self) -> bool {
        lookup(self.group.as_ref(), self.kind.as_ref()).is_none()
    }

    /// Resolved where no CRD is at hand: a custom object stays as it is spelt.
    pub fn resolved_if_builtin(&self, home: &str) -> ObjectId {
        if self.is_custom() {
            self.owned()
        } else {
            Scopes::default().resolve(self.borrowed(), home).owned()
        }
    }

    /// `NAMESPACE/NAME`, or `NAME`.
    pub fn full_name(&self) -> String {
        Vec::from_iter(self.namespace.iter().chain([&self.name]).map(S::as_ref)).join("/")
    }
}

impl Scopes<'_> {
    /// `None` for a custom kind whose CRD is not at hand.
    pub fn is_namespaced(&self, group: &str, kind: &str) -> Option<bool> {
        let builtin = lookup(group, kind).map(|builtin| builtin.namespaced);
        builtin.or_else(|| self.0.get(&(group, kind)).copied())
    }

    /// Where the object lands. `home` is the namespace of its release. A kind of unknown scope is
    /// taken to be namespaced.
    pub fn resolve<'a>(&self, object: ObjectId<&'a str>, home: &'a str) -> ObjectId<&'a str> {
        let is_namespaced = self.is_namespaced(object.group, object.kind).unwrap_or(true);
        ObjectId { namespace: is_namespaced.then(|| object.namespace.unwrap_or(home)), ..object }
    }
}

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`.
impl<S: AsRef<str>> fmt::Display for ObjectId<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.as_ref(), self.full_name())
    }
}
