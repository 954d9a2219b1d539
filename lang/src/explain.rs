//! Which lines set a value, and which of them won.

use std::sync::Arc;

use crate::eval::{Claim, Run, Trace};
use crate::fields::RELEASE_FIELDS;
use crate::syntax::ast::{Change, Name};
use crate::{Diagnostic, Recipe, Release, Request, Result, SourceFile, Span, Value, syntax};

#[derive(Clone, Debug)]
pub struct Explanation {
    pub target: String,
    pub release: String,
    /// One for each scalar, list or empty map at or under the path that was asked for.
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
pub struct Setting {
    /// From the field on, as a recipe writes it: `values.podLabels."example.com/host"`.
    pub path: String,
    /// `None` where the recipe leaves it unset.
    pub value: Option<Value>,
    /// The winner first. Empty if no line touches it.
    pub sources: Vec<Contribution>,
}

#[derive(Clone, Debug)]
pub struct Contribution {
    /// The line of the recipe that assigns it.
    pub span: Span,
    /// Where the value itself stands, if elsewhere: in a YAML file, a `let`, a param or `--set`.
    pub written: Option<Span>,
    pub value: Option<Value>,
    pub how: How,
    /// False if a stronger or later line discards it.
    pub applies: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    Set,
    Append,
    Unset,
    /// It replaces a map or a list further out, and so discards what weaker lines put here.
    Replace,
    /// No line sets the field; the span is the `release` statement.
    Default,
}

impl std::fmt::Display for How {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Set => "set",
            Self::Append => "appended",
            Self::Unset => "unset",
            Self::Replace => "cleared",
            Self::Default => "default",
        })
    }
}

impl Recipe {
    /// `query` is `RELEASE` or `RELEASE.path`. A path that starts with no field is one of values.
    pub fn explain(&self, request: &Request, query: &str) -> Result<Vec<Explanation>> {
        let keys =
            syntax::parse_path(&Arc::new(SourceFile { path: "query".into(), text: query.into() }))?;
        let mut path: Vec<Name> =
            keys.iter().map(|key| key.fixed_text().unwrap_or(key.span.text()).into()).collect();
        let key = path.remove(0);
        let (mut run, mut explanations) = (Run::new(self, request)?, Vec::new());
        for name in self.select(request)? {
            if let Some(release) = run.target(&name, Some(&key))?.releases.get(&*key) {
                let mut path = path.clone();
                let is_value =
                    path.first().is_some_and(|first| !RELEASE_FIELDS.contains(&&**first));
                if is_value && release.declared_namespace.is_none() {
                    path.insert(0, "values".into());
                }
                let trace = path.iter().fold(release.origins.trace(), |trace, key| trace.at(key));
                let mut settings = Vec::new();
                collect(&trace, &mut path, release, &mut settings);
                explanations.push(Explanation { target: name, release: key.to_string(), settings });
            }
        }
        run.finish()?;
        if explanations.is_empty() { Err(self.no_release(&key).into()) } else { Ok(explanations) }
    }

    fn no_release(&self, key: &str) -> Diagnostic {
        match self.expansion.releases.get(key) {
            Some(span) => Diagnostic::error(format!("no selected target has the release `{key}`"))
                .label(span, "this does not apply, or is dropped"),
            None => Diagnostic::error(format!("no release is named `{key}`"))
                .suggest(key, self.expansion.releases.keys().map(|name| &**name)),
        }
    }
}

fn collect(trace: &Trace, path: &mut Vec<Name>, release: &Release, settings: &mut Vec<Setting>) {
    let keys = if trace.is_map() { trace.keys() } else { Default::default() };
    if keys.is_empty() && !path.is_empty() {
        settings.push(setting(trace, path, release));
    }
    for (key, inner) in keys {
        path.push(key);
        collect(&inner, path, release, settings);
        path.pop();
    }
}

fn setting(trace: &Trace, path: &[Name], release: &Release) -> Setting {
    let fields = &release.origins.datum.value;
    let mut value = path.iter().try_fold(fields, |map, key| map.get(key)).cloned();
    let losers = trace.losers();
    let clearing = trace.outer.iter().filter(|_| !losers.is_empty()).map(|claim| {
        let how = if claim.datum().is_some() { How::Replace } else { How::Unset };
        Contribution { span: claim.span().clone(), written: None, value: None, how, applies: true }
    });
    let winners = trace.winners().into_iter().map(|claim| source(claim, true));
    let mut sources: Vec<Contribution> = winners.chain(clearing).collect();
    sources.extend(losers.iter().map(|claim| source(claim, false)));
    if value.is_none()
        && let Some(default) = default(&path[0], release).filter(|_| path.len() == 1)
    {
        value = Some(default);
        let (span, value) = (release.span.clone(), value.clone());
        sources.insert(
            0,
            Contribution { span, written: None, value, how: How::Default, applies: true },
        );
    }
    Setting { path: syntax::path(path), value, sources }
}

fn source(claim: &Claim, applies: bool) -> Contribution {
    let how = match claim.change {
        Change::Set(_) => How::Set,
        Change::Append(_) => How::Append,
        Change::Unset => How::Unset,
    };
    let value = claim.datum().map(|datum| datum.value.clone());
    Contribution { span: claim.span().clone(), written: claim.written(), value, how, applies }
}

fn default(field: &str, release: &Release) -> Option<Value> {
    Some(match field {
        "name" => release.name.as_str().into(),
        "namespace" => release.namespace.as_str().into(),
        "crds" => "chart".into(),
        "self_ref_crds" => release.self_ref_crds.into(),
        "wait" => release.wait.into(),
        "timeout" => Value::Int(release.timeout.into()),
        _ => return None,
    })
}
