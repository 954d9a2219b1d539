//! What the patches do to a render, and the rules for the wrappers that follow from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tierup_lang::{Diagnostic, Result, Value, yaml};
use tierup_registry::Chart;

use super::patcher::{PatchTarget, Patcher, Trace};
use super::step::{PatchStep, Segment};
use crate::kube::{Document, Origin};
use crate::template::mentions;

/// How many documents a chart file yields once it is patched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Yield {
    pub documents: usize,
    /// Those that a wrapper writes anew.
    pub rewritten: usize,
}

/// A render of the plain chart, with what the patches do to it.
pub struct Matches {
    pub documents: Vec<Document>,
    /// By source, for those that may hold a target.
    pub traces: BTreeMap<Arc<str>, Trace>,
    /// By source, for those that yield anything.
    pub yields: BTreeMap<Arc<str>, Yield>,
}

/// What a wrapper does for one patch and kind.
#[derive(Clone)]
pub struct Rule {
    pub steps: Vec<PatchStep>,
    /// How many objects of this kind the file may yield that the patch is not for. Without a
    /// target, any more than that means that the target has changed its name.
    /// `None` where no target is expected.
    pub unmatched_count: Option<usize>,
}

/// By source.
pub type Rules = BTreeMap<Arc<str>, BTreeMap<PatchTarget, Rule>>;

impl Matches {
    pub fn of(documents: Vec<Document>, patcher: Patcher) -> Result<Self> {
        let mut traces = BTreeMap::<_, Trace>::new();
        let mut yields = BTreeMap::<_, Yield>::new();
        for document in &documents {
            let mut is_target = false;
            if patcher.may_change(&document.text) {
                let trace = traces.entry(document.source.clone()).or_default();
                let earlier_hits = trace.hits.len();
                let patched = patcher.documents(parse(&document.text, &document.source)?, trace)?;
                is_target = trace.hits.len() > earlier_hits;
                if is_target && patched.is_empty() {
                    continue;
                }
            }
            let count = yields.entry(document.source.clone()).or_default();
            count.documents += 1;
            count.rewritten += usize::from(is_target && document.origin == Origin::Template);
        }
        Ok(Self { documents, traces, yields })
    }
}

pub fn parse(text: &str, source: &str) -> Result<Vec<Value>> {
    yaml::read_documents(text).map_err(|error| {
        let line = text[..error.offset].matches('\n').count() + 1;
        let message = format!("cannot read line {line} of a document of `{source}`");
        // The parser's message may quote a value.
        let notes = Vec::from_iter((!text.contains("Secret")).then_some(error.message));
        Diagnostic { notes, ..Diagnostic::error(message) }.into()
    })
}

/// The rules for the wrappers. A step keeps what it relied on only where that holds for every
/// target in every render, so a key that is random, or differs on upgrade, never enters the chart.
pub fn rules(chart: &Chart, renders: &[&Matches]) -> Rules {
    let traces = renders.iter().flat_map(|matches| &matches.traces);
    let lasting = |(general, exact): &_| lasting(general, exact, chart);
    let mut rules = Rules::new();
    for (source, trace) in traces.clone() {
        for hit in &trace.hits {
            let rule = rules.entry(source.clone()).or_default().entry(hit.target.clone());
            let rule = rule.or_insert_with(|| Rule {
                steps: hit.steps.iter().map(lasting).collect(),
                unmatched_count: Some(0),
            });
            for (step, (general, exact)) in rule.steps.iter_mut().zip(&hit.steps) {
                step.keep_common(exact, general);
            }
        }
    }
    for (source, trace) in traces {
        for (target, rule) in rules.get_mut(source).into_iter().flatten() {
            rule.unmatched_count = rule.unmatched_count.max(trace.misses.get(target).copied());
        }
    }
    rules
}

/// `exact`, with positions in place of the list keys that may not last.
/// Two renders also agree on a key that holds the date, the revision, Helm's version or a secret
/// reference, yet the install will see another. Such keys are trusted only if the chart spells them out.
fn lasting(general: &PatchStep, exact: &PatchStep, chart: &Chart) -> PatchStep {
    let may_change = |text: &str| {
        (text.contains(|c: char| c.is_ascii_digit()) || text.contains("ref+"))
            && !chart.files.values().any(|file| mentions(file, text))
    };
    let mut step = exact.clone();
    for (segment, written) in step.path.iter_mut().zip(&general.path) {
        if let (Segment::Item { item }, Segment::Key(_)) = (&*segment, written)
            && item.entries().any(|(_, value)| value.as_str().is_some_and(may_change))
        {
            *segment = written.clone();
        }
    }
    step
}

/// The positions of the patches that have a rule.
pub fn matched(rules: &Rules) -> BTreeSet<usize> {
    rules.values().flat_map(BTreeMap::keys).map(|target| target.patch).collect()
}
