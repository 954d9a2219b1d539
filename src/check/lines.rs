//! Finds the line of the recipe or the manifest that caused each finding.

use std::collections::HashMap;
use std::sync::Arc;

use tierup_lang::yaml::{self, Places};
use tierup_lang::{Release, SourceFile, Span, Value};

use super::finding::{Cause, Finding, Subject};
use super::judge::Verdict;
use crate::kube::ObjectId;
use crate::schema::FieldPath;

/// By its kind, group, namespace and name, where the last such object of a file stands.
type Index<'a> = HashMap<ObjectId, &'a Places>;

/// One for each verdict; `None` where the cause is in a chart. `files` are the release's manifests.
pub fn of(verdicts: &[Verdict], release: &Release, files: &[Arc<SourceFile>]) -> Vec<Option<Span>> {
    let is_at_fault = |file: &&Arc<SourceFile>| {
        verdicts
            .iter()
            .filter_map(|it| it.finding.object())
            .any(|it| *it.source == *file.path.to_string_lossy())
    };
    let files =
        Vec::from_iter(files.iter().filter(is_at_fault).map(|file| (file, Places::of(file))));
    let indexes = HashMap::<_, _>::from_iter(
        files
            .iter()
            .map(|(file, places)| (file.path.to_string_lossy(), (*file, index(file, places)))),
    );
    let written = release.objects.iter().filter(|_| !verdicts.is_empty()).enumerate();
    let written = HashMap::<_, _>::from_iter(written.map(|(at, it)| (ObjectId::of(it), at)));
    let in_manifest = |object: &Subject, path: &FieldPath| {
        let Subject { api, name, namespace, .. } = object.clone();
        let id = ObjectId { kind: api.kind, group: api.group, namespace, name };
        if let Some(position) = written.get(&id) {
            let steps = match release.declared_namespace {
                Some(_) => Vec::from_iter(path.steps().skip(1)),
                None => ["objects".into(), position.to_string()]
                    .into_iter()
                    .chain(path.steps())
                    .collect(),
            };
            return Some(release.origins.of_item(&steps));
        }
        let (file, index) = indexes.get(&*object.source)?;
        let mut places = *index.get(&id)?;
        for step in path.steps() {
            let Some(inner) = places.get(&step) else { break };
            places = inner;
        }
        Some(places.span(file))
    };
    let paths = Vec::from_iter(verdicts.iter().map(|it| value_of(it.finding)));
    let value_spans = if verdicts.is_empty() { Vec::new() } else { release.origins.of(&paths) };

    let span = |(verdict, value_span): (&Verdict, Option<Span>)| match verdict.finding {
        Finding::Field { cause: Cause::Patch(position), .. } => {
            release.patches.get(*position).map(|it| it.span.clone())
        }
        Finding::Field { cause: Cause::Value(path), .. } if path.keys().count() < path.0.len() => {
            Some(
                release
                    .origins
                    .of_item(&Vec::from_iter(["values".into()].into_iter().chain(path.steps()))),
            )
        }
        Finding::Field { cause: Cause::Value(_), .. } | Finding::Unread(_) => value_span,
        Finding::Field { object, cause: Cause::Source(path), .. } => in_manifest(object, path),
        Finding::Twice { object, .. } => in_manifest(object, &FieldPath::default()),
        Finding::Field { .. } | Finding::ReleaseSize { .. } | Finding::FileSize(_) => None,
    };
    verdicts.iter().zip(value_spans).map(span).collect()
}

fn index<'a>(file: &Arc<SourceFile>, documents: &'a [Places]) -> Index<'a> {
    fn add<'a>(object: &Value, places: &'a Places, index: &mut Index<'a>) {
        index.insert(ObjectId::of(object), places);
        for (position, item) in object["items"].items().iter().enumerate() {
            places
                .get("items")
                .and_then(|it| it.get(&position.to_string()))
                .into_iter()
                .for_each(|it| add(item, it, index));
        }
    }
    let mut index = Index::new();
    yaml::read_manifests(file)
        .unwrap_or_default()
        .iter()
        .zip(documents)
        .for_each(|(it, places)| add(it, places, &mut index));
    index
}

/// The keys of the value that it is about, from `values` on.
fn value_of(finding: &Finding) -> Vec<&str> {
    let mut keys = vec!["values"];
    match finding {
        Finding::Field { cause: Cause::Value(path), .. } => keys.extend(path.keys()),
        Finding::Unread(key) => keys.extend(key.path.iter().map(String::as_str)),
        _ => {}
    }
    keys
}
