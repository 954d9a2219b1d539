//! Masks credentials in errors and warnings, which CI logs keep.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tierup_cache::{Digest, locked};
use tierup_lang::{ChartSource, Diagnostic, PatchAction, Release, SourceFile, Span, Value, yaml};
use tierup_registry::{Chart, ResolvedChart};

use super::assignments::{Caution, is_password_like};
use super::mask::{Mask, masked_at, stand_in};
use super::values::{self, find_in_text};
use super::{SHORTEST, SecretTemplates, Secrets, is_distinctive};
use crate::passthrough::Passthrough;
use crate::text::{descendants, leaves};

/// What a run has handed to Helm, whose errors may quote any of it. Read only to mask a diagnostic.
#[derive(Default)]
pub struct Ledger(Mutex<Vec<(Given, Option<Arc<ResolvedChart>>)>>);

#[derive(Clone)]
pub enum Given {
    Release(Arc<Release>),
    /// Of a release in a built bundle: `values` and `helmfile`, and its `name` and `namespace`.
    Inputs(Value),
}

impl Ledger {
    pub fn record(&self, given: Given, chart: Option<Arc<ResolvedChart>>) {
        locked(&self.0).push((given, chart));
    }

    pub fn mask(&self, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
        let has_error = diagnostics.iter().any(|diagnostic| !diagnostic.is_warning);
        let labels = diagnostics.iter().flat_map(|diagnostic| &diagnostic.labels);
        let lines: BTreeSet<_> = labels.map(|(span, _)| &span.file.text[lines_of(span)]).collect();
        // A warning quotes only lines, and must not slow a build down.
        let lines = String::from_iter(lines.into_iter().filter(|line| line.contains(['=', ':'])));
        let entries =
            if has_error || !lines.is_empty() { locked(&self.0).clone() } else { Vec::new() };
        let (mut secrets, mut public) = (Secrets::default(), HashSet::new());
        let (mut seen, mut charts) = (HashSet::new(), HashMap::new());
        for (given, chart) in &entries {
            let inputs = match given {
                Given::Inputs(inputs) => inputs.clone(),
                Given::Release(it) if !has_error && !shows_in(&it.values, &lines) => continue,
                Given::Release(it) => inputs_of(it),
            };
            // Many targets hand Helm the same release.
            let content = Digest::of(serde_json::json!(inputs).to_string());
            if !seen.insert((content, chart.as_ref().map(|chart| chart.digest))) {
                continue;
            }
            public.extend(["key", "name", "namespace"].iter().flat_map(|it| leaves(&inputs[it])));
            values::find(&inputs, &mut |text| secrets.add_for_messages(text));
            let Some((digest, Ok(chart))) = chart.as_ref().map(|it| (it.digest, it.load())) else {
                continue;
            };
            let templates = SecretTemplates::of(&chart, &inputs["values"]);
            let fed = templates.fed(&inputs["values"]).into_iter();
            fed.filter(|text| text.len() >= SHORTEST).for_each(|it| secrets.add_for_messages(&it));
            if charts.insert(digest, templates.text).is_none() && has_error {
                add_defaults(&mut secrets, &chart);
            }
        }
        secrets.own.retain(|text| !public.contains(text));
        charts.values().for_each(|text| secrets.spare_words_of(text));
        mask_with(secrets, diagnostics)
    }
}

/// The credentials in a chart's own `values.yaml`, apart from stand-ins such as `changeme`.
fn add_defaults(secrets: &mut Secrets, chart: &Chart) {
    let text = chart.files.get("values.yaml").map(|bytes| String::from_utf8_lossy(bytes));
    let defaults = yaml::read_documents(&text.unwrap_or_default()).unwrap_or_default();
    values::find(&Value::list(defaults), &mut |text| {
        if is_distinctive(text.as_bytes()) {
            secrets.add_for_messages(text);
        }
    });
}

/// Masks what is a credential on its face in the lines and values that these diagnostics quote.
pub fn mask_quotations(diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    mask_with(Secrets::default(), diagnostics)
}

fn mask_with(mut secrets: Secrets, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut files = HashMap::new();
    for (Span { file, range: at }, _) in diagnostics.iter().flat_map(|it| &it.labels) {
        let scan = || find_in_text(&file.text, Caution::PasswordLike);
        let credentials = files.entry(file).or_insert_with(scan);
        for range in credentials.iter().filter(|it| it.start < at.end && at.start < it.end) {
            // A message may quote all of the credential, or a word of the part that it points at.
            let part = &file.text[range.start.max(at.start)..range.end.min(at.end)];
            let pieces = part.split_whitespace().chain([&file.text[range.clone()]]);
            pieces.for_each(|piece| secrets.add_for_messages(piece));
        }
    }
    for quoted in diagnostics.iter().filter_map(|diagnostic| diagnostic.quoted.as_deref()) {
        values::find(quoted, &mut |text| secrets.add_for_messages(text));
        let passwords = leaves(quoted).into_iter().filter(|text| is_password_like(text));
        passwords.for_each(|password| secrets.add_for_messages(&password));
    }
    let mask = match Mask::default().with(&secrets) {
        Ok(mask) => mask,
        Err(error) => return error.0,
    };
    let files = files.into_iter().map(|(file, credentials)| {
        let SourceFile { path, text } = &**file;
        let ranges = mask.ranges_in_message(text, credentials);
        let copy = SourceFile { path: path.clone(), text: masked_at(text, &ranges) };
        (file, (Arc::new(copy), ranges))
    });
    let files: HashMap<_, _> = files.collect();
    let mask_one = |diagnostic: &Diagnostic| {
        let mut masked = diagnostic.clone().map_text(|text| mask.known(text));
        for ((shown, _), (span, _)) in masked.labels.iter_mut().zip(&diagnostic.labels) {
            let (copy, ranges) = &files[&span.file];
            *shown = Span { file: copy.clone(), range: in_masked_copy(span, ranges) };
        }
        masked
    };
    diagnostics.iter().map(mask_one).collect()
}

/// Where a span lies once `ranges` are masked. One that reaches into a range covers all of it.
fn in_masked_copy(Span { file, range }: &Span, ranges: &[Range<usize>]) -> Range<usize> {
    let around = |at: usize| ranges.iter().find(|range| range.start < at && at < range.end);
    let moved = |at: usize| {
        let before = ranges.iter().take_while(|it| it.end <= at);
        before.fold(at, |at, it| at + stand_in(&file.text[it.clone()]).len() - it.len())
    };
    let start = around(range.start).map_or(range.start, |masked| masked.start);
    moved(start)..moved(around(range.end).map_or(range.end, |masked| masked.end))
}

fn lines_of(Span { file, range }: &Span) -> Range<usize> {
    let end = file.text[range.end..].find('\n').map_or(file.text.len(), |rest| range.end + rest);
    file.text[..range.start].rfind('\n').unwrap_or(0)..end
}

fn shows_in(value: &Value, text: &str) -> bool {
    let mut strings = descendants(value).into_iter().filter_map(Value::as_str);
    strings.any(|string| string.len() >= SHORTEST && text.contains(string))
}

fn inputs_of(release: &Release) -> Value {
    let mut values = release.values.clone();
    let helmfile = Passthrough::of(release).unwrap_or_default();
    values.merge(&helmfile.set_values());
    let patches = release.patches.iter().map(|patch| match &patch.action {
        PatchAction::Merge(fields) => fields.clone(),
        PatchAction::Json(operations) => Value::list(operations.iter().cloned()),
    });
    let manifests = match &release.chart.value {
        ChartSource::Manifests(files) => files.iter().map(|file| file.text.as_str()).collect(),
        _ => Vec::new(),
    };
    Value::map([
        ("key", release.key.as_str().into()),
        ("name", release.name.as_str().into()),
        ("namespace", release.namespace.as_str().into()),
        ("values", values),
        ("helmfile", helmfile.keys.written.into()),
        ("patches", Value::list(patches)),
        ("objects", Value::list(release.objects.iter().map(|it| it.value.clone()))),
        ("manifests", Value::list(manifests)),
    ])
}
