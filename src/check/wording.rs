//! Puts a release's findings into words.

use std::collections::HashSet;
use std::sync::Arc;

use tierup_lang::{Diagnostic, Ignored, Release, SourceFile, Span, Value, syntax};

use super::finding::{Cause, Finding, Subject, values_path};
use super::judge::{Effect, Helm, Verdict};
use super::lines;
use super::size::RECORD_BYTES;
use crate::schema::{Fault, Problem};

/// `files` are the release's manifests, if it has any.
pub fn diagnostics(
    verdicts: &[Verdict],
    release: &Release,
    files: &[Arc<SourceFile>],
) -> Vec<Diagnostic> {
    let spans = lines::of(verdicts, release, files);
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

fn word(
    &Verdict { finding, effect, .. }: &Verdict,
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
    let secret_keys = finding.secret_keys();
    if !secret_keys.is_empty() {
        diagnostic.quoted =
            Some(Value::map(secret_keys.iter().map(|key| (*key, Value::Null))).into());
    }
    if release.declared_namespace.is_some() {
        return diagnostic;
    }
    // Once masked, a path with a credential would match nothing.
    let path = finding.path().filter(|_| secret_keys.is_empty());
    let place = path.or(finding.object().map(|it| format!("{}/{}", it.api.kind, it.name)));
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
