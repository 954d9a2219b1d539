//! Which objects a patch is for.

use derive_more::{Deref, Display};
use regex_lite::Regex;
use tierup_lang::{Diagnostic, Patch, Selector, Spanned, Value};

use crate::kube::{self, ObjectId, Scopes};

const NEAREST_SHOWN: usize = 5;

/// What a selector can ask of an object.
#[derive(Clone, Debug, PartialEq, Deref, Display)]
#[display("{} `{}`", id.kind, id.name)]
pub struct Identity {
    #[deref]
    pub id: ObjectId,
    labels: Value,
}

impl Identity {
    /// A namespace that is written on a cluster-scoped object stays, so that a selector may name it.
    pub fn of(object: &Value, release_namespace: &str) -> Self {
        let written = ObjectId::of(object);
        let mut id = Scopes::default().resolve(written.borrowed(), release_namespace).owned();
        id.namespace = written.namespace.or(id.namespace);
        Self { id, labels: object["metadata"]["labels"].clone() }
    }

    pub fn has_kind_of(&self, selector: &Selector) -> bool {
        allows(&selector.group, &self.group) && allows(&selector.kind, &self.kind)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        self.has_kind_of(selector)
            && self.has_name_of(selector)
            && self.is_in_namespace_of(selector)
            && self.missing_labels(selector).next().is_none()
    }

    fn has_name_of(&self, selector: &Selector) -> bool {
        match name_pattern(selector) {
            Some(pattern) => Regex::new(&pattern).is_ok_and(|it| it.is_match(&self.name)),
            None => allows(&selector.name, &self.name),
        }
    }

    fn is_in_namespace_of(&self, selector: &Selector) -> bool {
        selector.namespace.is_none() || selector.namespace == self.namespace
    }

    /// The keys of the selector's labels that this object lacks, or has with another value.
    fn missing_labels<'a>(&self, selector: &'a Selector) -> impl Iterator<Item = &'a str> {
        let is_missing = |key: &&str| self.labels[key].as_str() != Some(&selector.labels[*key]);
        selector.labels.keys().map(String::as_str).filter(is_missing)
    }

    /// The parts of a selector that rule this object out, beyond its kind and name.
    fn differences(&self, selector: &Selector) -> Vec<String> {
        let mut found = Vec::new();
        if !allows(&selector.group, &self.group) {
            found.push(format!("in group {:?}", self.group));
        }
        if !self.is_in_namespace_of(selector) {
            found.push(match &self.namespace {
                Some(namespace) => format!("in namespace `{namespace}`"),
                None => "in no namespace".into(),
            });
        }
        for key in self.missing_labels(selector) {
            found.push(match self.labels[key].as_str() {
                Some(value) => format!("with label `{key}={value}`"),
                None => format!("without label `{key}`"),
            });
        }
        found
    }
}

/// Whether a part of a selector is unset, or is `actual`.
pub fn allows(wanted: &Option<String>, actual: &str) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted == actual)
}

/// The regular expression for a selector's name that holds `*` or `?`.
pub fn name_pattern(selector: &Selector) -> Option<String> {
    let glob = selector.name.as_ref().filter(|name| name.contains(['*', '?']))?;
    Some(format!("^{}$", regex_lite::escape(glob).replace(r"\*", ".*").replace(r"\?", ".")))
}

pub fn may_select_many(selector: &Selector) -> bool {
    selector.name.is_none() || name_pattern(selector).is_some()
}

/// Whether the document is a `List`, or a `ConfigMapList` and the like, whose items are the objects.
pub fn is_list(document: &Value) -> bool {
    document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
        && matches!(document["items"], Value::List(_))
}

/// Whether a patch could be for a CRD. If not, [`apply`](super::apply) never looks into one.
pub fn may_select_crds(patches: &[Spanned<Patch>]) -> bool {
    patches.iter().any(|patch| {
        allows(&patch.selector.group, "apiextensions.k8s.io")
            && allows(&patch.selector.kind, kube::CRD)
    })
}

/// The kind of a document's one object, where a glance at the text shows it. That saves parsing it.
pub fn evident_kind(text: &str) -> Option<&str> {
    let written = text.lines().rev().find_map(|line| line.strip_prefix("kind:"));
    let kind = written.unwrap_or_default().trim().trim_matches(['"', '\'']);
    let is_plain = !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_plain && !kind.ends_with("List")).then_some(kind)
}

/// The error for a patch that selects nothing. It lists the nearest objects.
pub fn no_match(patch: &Spanned<Patch>, objects: &[Identity]) -> Diagnostic {
    let selector = &patch.selector;
    let distance = |wanted: &Option<String>, actual: &str| {
        let wanted = wanted.as_deref().unwrap_or(actual);
        // Charts put the release's name before an object's.
        let weight = if actual.contains(wanted) { 0.2 } else { 1.0 };
        weight
            * (1.0 - strsim::normalized_levenshtein(&wanted.to_lowercase(), &actual.to_lowercase()))
    };
    let mut ranked = Vec::new();
    for object in objects {
        let differences = object.differences(selector);
        let rank = 2.0 * distance(&selector.kind, &object.kind)
            + distance(&selector.name, &object.name)
            + 0.1 * differences.len() as f64;
        ranked.push((rank, [vec![object.to_string()], differences].concat().join(", ")));
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    ranked.dedup();
    let nearest: String =
        ranked.iter().take(NEAREST_SHOWN).map(|(_, line)| format!("\n  {line}")).collect();
    Diagnostic::error(format!("the patch for {} matches no object", describe(selector)))
        .at(&patch.span)
        .note(match nearest.as_str() {
            "" => "the release has no objects".into(),
            nearest => format!("the nearest objects:{nearest}"),
        })
        .help("select one of the release's objects, or remove the patch")
}

pub fn describe(selector: &Selector) -> String {
    let mut text = selector.kind.clone().unwrap_or("any kind".into());
    text.extend(selector.name.iter().map(|name| format!(" `{name}`")));
    text.extend(selector.namespace.iter().map(|name| format!(" in namespace `{name}`")));
    text.extend(selector.labels.iter().map(|(key, value)| format!(" with `{key}={value}`")));
    text
}
