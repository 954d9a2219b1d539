//! Applies a release's patches, in order, to one document at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tierup_lang::{Diagnostic, Error, Patch, PatchAction, Result, Spanned, Value};

use super::run::Runner;
use super::select::{self, Identity};
use super::step::PatchStep;
use super::{json, merge};
use crate::kube::Schema;
use crate::text::prefixed;

#[derive(Clone, Copy)]
pub struct Patcher<'a> {
    pub namespace: &'a str,
    /// The user's, and then those that change checksums.
    pub patches: &'a [Spanned<Patch>],
    written_count: usize,
}

/// A patch, by position, as it applies to one kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PatchTarget {
    pub patch: usize,
    pub group: String,
    pub kind: String,
}

/// One patch applied to one object.
pub struct Hit {
    pub target: PatchTarget,
    /// Each step as the patch means it, and as it ran on this object.
    pub steps: Vec<(PatchStep, PatchStep)>,
}

/// What the patches did to some documents.
#[derive(Default)]
pub struct Trace {
    pub hits: Vec<Hit>,
    /// For each of the user's patches, how many objects of its kind it did not select.
    pub misses: BTreeMap<PatchTarget, usize>,
}

impl<'a> Patcher<'a> {
    /// Refuses the patches that are wrong whatever their target is.
    pub fn new(namespace: &'a str, patches: &'a [Spanned<Patch>]) -> Result<Self> {
        let errors = patches.iter().filter_map(|patch| Some(check(patch).err()?.at(&patch.span)));
        Error::unless_empty(errors.collect())?;
        Ok(Self { namespace, patches, written_count: patches.len() })
    }

    /// `patches` are its own, followed by those from `checksums::patches`.
    pub fn with_checksums(self, patches: &'a [Spanned<Patch>]) -> Self {
        Self { patches, ..self }
    }

    /// The user's patches.
    pub fn written(&self) -> &'a [Spanned<Patch>] {
        &self.patches[..self.written_count]
    }

    pub fn is_written(&self, position: usize) -> bool {
        position < self.written_count
    }

    /// What a patch means for any object of a kind.
    pub fn steps(&self, target: &PatchTarget) -> Result<Vec<PatchStep>, Diagnostic> {
        let PatchTarget { patch, group, kind } = target;
        match &self.patches[*patch].action {
            PatchAction::Merge(merge) => merge::compile(merge, Schema::of(group, kind)),
            PatchAction::Json(operations) if self.is_written(*patch) => json::compile(operations),
            PatchAction::Json(operations) => json::compile(operations).map(json::appending),
        }
    }

    /// Points the error at the patches in these positions, and at nothing else.
    pub fn blame(&self, positions: impl Iterator<Item = usize>, error: Error) -> Error {
        let label = |position: usize| (self.patches[position].span.clone(), String::new());
        let labels = Vec::from_iter(BTreeSet::from_iter(positions).into_iter().map(label));
        error.map(|error| Diagnostic { labels: labels.clone(), ..error })
    }

    pub fn may_change(&self, text: &str) -> bool {
        let kind = select::evident_kind(text);
        let selects = |wanted: &str| kind.is_none_or(|kind| kind == wanted);
        self.patches.iter().any(|patch| patch.selector.kind.as_deref().is_none_or(selects))
    }

    /// The positions of the patches that change a checksum in an object of this name.
    fn restarts_of(&self, name: &str) -> Range<usize> {
        let (restarts, name) = (&self.patches[self.written_count..], Some(name));
        let start = restarts.partition_point(|patch| patch.selector.name.as_deref() < name);
        let end = restarts.partition_point(|patch| patch.selector.name.as_deref() <= name);
        self.written_count + start..self.written_count + end
    }

    /// The patched document, or `None` if a patch deleted it.
    pub fn document(&self, mut document: Value, trace: &mut Trace) -> Result<Option<Value>> {
        if select::is_list(&document) {
            let items = self.documents(document["items"].items().to_vec(), trace)?;
            document.merge(&Value::map([("items", Value::list(items))]));
            return Ok(Some(document));
        }
        let Some(patched) = self.object(document, 0..self.written_count, trace)? else {
            return Ok(None);
        };
        let restarts = self.restarts_of(patched["metadata"]["name"].as_str().unwrap_or_default());
        self.object(patched, restarts, trace)
    }

    /// Applies the patches at `positions` to an object that is not a list.
    fn object(
        &self,
        mut document: Value,
        positions: Range<usize>,
        trace: &mut Trace,
    ) -> Result<Option<Value>> {
        let mut identity = Identity::of(&document, self.namespace);
        for (position, patch) in positions.clone().zip(&self.patches[positions]) {
            if identity.kind.is_empty() || !identity.has_kind_of(&patch.selector) {
                continue;
            }
            let (group, kind) = (identity.group.clone(), identity.kind.clone());
            let target = PatchTarget { patch: position, group, kind };
            if !identity.matches(&patch.selector) {
                *trace.misses.entry(target).or_default() += usize::from(self.is_written(position));
                continue;
            }
            let mut hit = Hit { target, steps: Vec::new() };
            let patched = self.apply(document, &identity, &mut hit).map_err(|error| {
                prefixed(format!("cannot patch {identity}"), error).at(&patch.span)
            })?;
            trace.hits.push(hit);
            let Some(patched) = patched else { return Ok(None) };
            (identity, document) = (Identity::of(&patched, self.namespace), patched);
        }
        Ok(Some(document))
    }

    /// Applies the patch of `hit` to an object, and records its steps there. `None` if it deletes the object.
    fn apply(
        &self,
        object: Value,
        identity: &Identity,
        hit: &mut Hit,
    ) -> Result<Option<Value>, Diagnostic> {
        let schema = Schema::of(&identity.group, &identity.kind);
        let operations = match &self.patches[hit.target.patch].action {
            PatchAction::Json(operations) => &operations[..],
            PatchAction::Merge(merge) => forbid_renaming(merge, &object, identity).map(|()| &[])?,
        };
        let mut runner = Runner::new(object.clone(), schema);
        for step in self.steps(&hit.target)? {
            let exact = runner.run(&step).map_err(|error| match step.operation {
                Some(position) => prefixed(json::name_step(operations, position) + " fails", error),
                None => error,
            })?;
            hit.steps.push((step, exact));
        }
        let Some(patched) = runner.finish() else { return Ok(None) };
        let has = |object, keys| at(object, keys).as_str().is_some_and(|text| !text.is_empty());
        let required = &merge::IDENTITY[..if select::is_list(&patched) { 0 } else { 3 }];
        match required.iter().find(|keys| has(&object, keys) && !has(&patched, keys)) {
            None => Ok(Some(patched)),
            Some(keys) => Err(Diagnostic::error(format!("it would have no `{}`", keys.join(".")))
                .help("to delete the object, merge `\"$patch\" = \"delete\"`")),
        }
    }

    pub fn documents(&self, documents: Vec<Value>, trace: &mut Trace) -> Result<Vec<Value>> {
        documents.into_iter().filter_map(|each| self.document(each, trace).transpose()).collect()
    }

    /// Fails for each patch that is not among the `matched`. Only then are the `objects` read.
    pub fn require_matches(
        &self,
        matched: &BTreeSet<usize>,
        objects: impl Iterator<Item = Value>,
    ) -> Result<()> {
        if matched.len() == self.patches.len() {
            return Ok(());
        }
        let objects: Vec<_> = objects.map(|object| Identity::of(&object, self.namespace)).collect();
        let unmatched = self.patches.iter().enumerate().filter(|(at, _)| !matched.contains(at));
        let errors = unmatched.map(|(_, patch)| {
            let error = select::no_match(patch, &objects);
            match objects.iter().find(|object| object.matches(&patch.selector)) {
                Some(object) => error.note(format!("an earlier patch deletes or changes {object}")),
                None => error,
            }
        });
        Err(Error(errors.collect()))
    }
}

fn check(patch: &Patch) -> Result<(), Diagnostic> {
    let values = match &patch.action {
        PatchAction::Merge(merge) => std::slice::from_ref(merge),
        PatchAction::Json(operations) => json::compile(operations).map(|_| &operations[..])?,
    };
    if values.iter().any(Value::contains_secret_ref) {
        let help = "pass the secret in `values`, or write `literal(...)` to keep the text as it is";
        return Err(Diagnostic::error("a patch cannot hold a secret reference")
            .note("helmfile resolves references in values, and a patch becomes part of the chart")
            .help(help));
    }
    Ok(())
}

fn at<'a>(value: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(value, |value, key| &value[key])
}

/// Refuses a merge patch that changes an object's identity. kustomize drops such a change silently.
fn forbid_renaming(merge: &Value, object: &Value, identity: &Identity) -> Result<(), Diagnostic> {
    for keys in merge::IDENTITY {
        let Some(given) = keys.iter().try_fold(merge, |value, key| value.get(key)) else {
            continue;
        };
        let is_namespace = keys.last() == Some(&"namespace");
        if given != at(object, keys)
            && !(is_namespace && given.as_str() == identity.namespace.as_deref())
        {
            let message = format!("a merge patch cannot change `{}`", keys.join("."));
            return Err(Diagnostic::error(message).help("use a JSON patch"));
        }
    }
    Ok(())
}
