//! Puts a release's findings into words, each at the line that caused it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tierup_lang::yaml::{self, Places};
use tierup_lang::{Diagnostic, Ignored, Release, SourceFile, Span, Value, syntax};

use super::finding::{Cause, Finding, Subject, values_path};
use super::judge::{Effect, Helm, Verdict};
use super::size::RECORD_BYTES;
use crate::kube::ObjectId;
use crate::schema::{Fault, FieldPath, Problem};

/// By its kind, group, namespace and name, where the last such object of a file stands.
type Index<'a> = HashMap<ObjectId, &'a Places>;

/// `files` are the release's manifests, if it has any.
pub fn diagnostics(
    verdicts: &[Verdict],
    release: &Release,
    files: &[Arc<SourceFile>],
) -> Vec<Diagnostic> {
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
    let spans = Vec::from_iter(verdicts.iter().zip(value_spans).map(span));
    let secret = verdicts.iter().zip(&spans).filter(|(it, _)| may_hold_secret(it.finding));
    let secret_lines =
        HashSet::<_>::from_iter(secret.filter_map(|(_, it)| Some(it.as_ref()?.to_string())));
    let diagnostic = |(verdict, span): (&Verdict, &Option<Span>)| {
        let is_secret = span.as_ref().is_some_and(|it| secret_lines.contains(&it.to_string()));
        word(verdict, release, span.as_ref(), is_secret)
    };
    verdicts.iter().zip(&spans).map(diagnostic).collect()
}

/// Whether its line may hold a credential that no mask knows, as under a misspelt `password`.
fn may_hold_secret(finding: &Finding) -> bool {
    matches!(finding, Finding::Field { hides_text: true, .. })
        || finding.object().is_none_or(|it| it.api.kind.contains("Secret"))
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

fn word(
    &Verdict { finding, effect }: &Verdict,
    release: &Release,
    span: Option<&Span>,
    is_secret: bool,
) -> Diagnostic {
    let (code, key) = (finding.code(), &release.key);
    let title =
        |object: &Subject| format!("{} `{}` of release `{key}`", object.api.kind, object.name);
    let message = match finding {
        Finding::Field { object, fault, .. } if fault.path.0.is_empty() => {
            format!("{} {}", title(object), fault.problem)
        }
        Finding::Field { object, fault, .. } => {
            format!("{}: `{}` {}", title(object), fault.path, fault.problem)
        }
        Finding::Twice { object, .. } => format!("{} is rendered twice", title(object)),
        Finding::ReleaseSize { bytes, .. } => format!(
            "Helm's record of release `{key}` takes about {:.2} MiB, and its Secret holds {} MiB",
            *bytes as f64 / RECORD_BYTES as f64,
            RECORD_BYTES >> 20
        ),
        Finding::FileSize(path) => {
            format!("`{path}` of release `{key}` is over Helm's limit of 5 MiB for a chart file")
        }
        Finding::Unread(unread) => {
            format!("the chart of release `{key}` never reads `{}`", values_path(&unread.path))
        }
    };
    let mut diagnostic = Diagnostic::error(format!("{code}: {message}"));
    diagnostic.is_warning = !matches!(effect, Effect::Fails(_));
    diagnostic = match span {
        Some(span) if is_secret => diagnostic.note(format!("it comes from {span}")),
        Some(span) => diagnostic.at(span),
        None => diagnostic.at(&release.span),
    };
    let origin = match finding {
        Finding::Field { object, cause: Cause::Value(path), .. } => {
            Some(format!("{} gets it from `values.{path}`", object.source))
        }
        Finding::Field { object, .. } => {
            span.is_none().then(|| format!("it is in {}", object.source))
        }
        Finding::Twice { object, first } if *first == object.source => {
            Some(format!("both are in {first}"))
        }
        Finding::Twice { object, first } => {
            Some(format!("it is in {first} and in {}", object.source))
        }
        Finding::ReleaseSize { largest, .. } => largest
            .as_ref()
            .map(|path| format!("the largest file that Helm stores with it is {path}")),
        Finding::FileSize(_) | Finding::Unread(_) => None,
    };
    diagnostic.notes.extend(origin.into_iter().chain(consequence(effect, finding)));
    diagnostic.help.extend(remedy(finding, span.is_some()));
    if release.declared_namespace.is_some() {
        return diagnostic;
    }
    let place =
        finding.path().or(finding.object().map(|it| format!("{}/{}", it.api.kind, it.name)));
    let item = Ignored { code, place }.to_string();
    diagnostic.help(format!(
        "to accept it, give `{key}` `ignore = [{}]`",
        syntax::inline(&item.as_str().into())
    ))
}

fn consequence(effect: Effect, finding: &Finding) -> Option<String> {
    let is_refused_by_helm_4 =
        matches!(finding, Finding::Field { fault, .. } if fault.applied > fault.plain);
    Some(match effect {
        Effect::Fails(None) | Effect::Ignored => return None,
        Effect::Fails(Some(helm)) => format!("{helm} cannot install that"),
        Effect::FailsOn(helm) => format!("only {helm} refuses that"),
        Effect::Dropped if is_refused_by_helm_4 => {
            format!("the API server drops it, and {} refuses it", Helm::Four)
        }
        Effect::Dropped => {
            "the API server drops it, unless your version of Kubernetes has it".into()
        }
        Effect::MayBeMended(release) => format!(
            "the API server refuses that, unless a mutating webhook of `{release}` mends it"
        ),
        Effect::FailsLater => {
            "it is a hook that fails when it is run, which an install does not do".into()
        }
        Effect::MayFail if finding.object().is_some() => {
            "the API server refuses that, unless the chart finds something else through `lookup`"
                .into()
        }
        Effect::MayFail => "that is too close to tell whether it fits".into(),
    })
}

fn remedy(finding: &Finding, has_line: bool) -> Option<String> {
    Some(match finding {
        Finding::Field { fault: Fault { problem: Problem::Unknown(Some(meant)), .. }, .. } => format!("did you mean `{meant}`?"),
        Finding::Field { object, .. } if object.name.is_empty() => "Helm cannot use `generateName`: give the object a name".into(),
        Finding::Field { .. } if has_line => return None,
        Finding::Field { .. } => "mend the template, or change the field through the chart's values or `patches`".into(),
        Finding::Twice { .. } => "remove one of them, or give it another name".into(),
        Finding::ReleaseSize { largest: Some(_), .. } => "list what the chart does not need in its `.helmignore`, or move large files and CRDs to a subchart".into(),
        Finding::ReleaseSize { .. } => "split it into several releases".into(),
        Finding::FileSize(_) => "split that object, or keep its data outside the cluster".into(),
        Finding::Unread(unread) => format!("did you mean `{}`?", values_path(unread.meant.as_ref()?)),
    })
}
