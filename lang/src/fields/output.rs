//! The bundle's `output`, and the settings of each.

use std::path::{Component, Path};

use super::{FieldReader, choose, is_address, known_keys, names, present, text};
use crate::eval::Datum;
use crate::{ArgoCdSettings, Diagnostic, FluxSettings, Output, RemoteChart, Result, Tool};

const FLUX_KEYS: [&str; 6] =
    ["interval", "namespace", "path", "resources", "source", "source_kind"];
const ARGOCD_KEYS: [&str; 6] = ["destination", "namespace", "path", "project", "repo", "revision"];

/// The settings of another output may stand beside it, for other targets.
pub(super) fn output(fields: &mut FieldReader) -> Output {
    let mut settings = |field, keys: &[&str]| {
        fields.read(field, |map, what| {
            map.as_map(what).and(known_keys(map, keys, what)).map(|()| map.clone())
        })
    };
    let (flux, argocd) = (settings("flux", &FLUX_KEYS), settings("argocd", &ARGOCD_KEYS));
    let tools = [("helmfile", Tool::Helmfile), ("flux", Tool::Flux), ("argocd", Tool::ArgoCd)];
    let (tool, Some(line)) = (fields.choice("output", &tools), present(fields.map, "output"))
    else {
        return Output::Helmfile;
    };
    let (map, required) = match tool {
        Tool::Helmfile => return Output::Helmfile,
        Tool::Flux => (flux, &[("path", "clusters/prod")][..]),
        Tool::ArgoCd => (
            argocd,
            &[("repo", "https://git.example.com/platform.git"), ("path", "clusters/prod")][..],
        ),
    };
    let given = present(fields.map, &tool.to_string());
    for (key, example) in
        required.iter().filter(|it| given.iter().all(|map| present(map, it.0).is_none()))
    {
        let error = line.error(format!("this output needs `{tool}.{key}`"));
        fields.errors.push(error.help(format!(
            "say where you commit the bundle, such as `{tool}.{key} = \"{example}\"`"
        )));
    }
    let Some(map) = map else { return Output::Helmfile };
    let fields = &mut FieldReader { map: &map, errors: fields.errors };
    let path = fields.read("path", inner_path).unwrap_or_default();
    let resources = fields.each("resources", inner_path);
    let mut or = |key, default: &str, read: fn(&Datum, &str) -> Result<String>| {
        fields.read(key, read).unwrap_or(default.into())
    };
    if tool == Tool::Flux {
        let flux = FluxSettings {
            path,
            resources,
            namespace: or("namespace", "flux-system", namespace),
            source: or("source", "flux-system", text),
            source_kind: or("source_kind", "GitRepository", source_kind),
            interval: or("interval", "10m", duration),
        };
        return Output::Flux { flux };
    }
    let argocd = ArgoCdSettings {
        path,
        repo: or("repo", "", repository),
        revision: or("revision", "HEAD", text),
        project: or("project", "default", text),
        destination: or("destination", ArgoCdSettings::OWN_CLUSTER, text),
        namespace: or("namespace", "argocd", namespace),
    };
    Output::ArgoCd { argocd }
}

fn inner_path(datum: &Datum, what: &str) -> Result<String> {
    let written = text(datum, what)?;
    let parts = Path::new(&written).components().filter(|part| *part != Component::CurDir);
    let name = |part| if let Component::Normal(name) = part { name.to_str() } else { None };
    match parts.map(name).collect::<Option<Vec<_>>>().filter(|_| !written.contains(':')) {
        Some(parts) if parts.is_empty() => Ok(".".into()),
        Some(parts) => Ok(parts.join("/")),
        None => {
            Err(datum.error(format!("{what} must be a relative path, without `..` or `:`")).into())
        }
    }
}

fn namespace(datum: &Datum, what: &str) -> Result<String> {
    let name = text(datum, what)?;
    names::check_helm_name("namespace", &name, &datum.written())
        .map_or(Ok(name), |it| Err(it.into()))
}

/// Flux cannot take a chart from a path inside an OCI artifact.
fn source_kind(datum: &Datum, what: &str) -> Result<String> {
    choose(datum, what, &["GitRepository", "Bucket"].map(|kind| (kind, kind))).map(Into::into)
}

fn duration(datum: &Datum, what: &str) -> Result<String> {
    let written = text(datum, what)?;
    match written.strip_suffix(['s', 'm', 'h']).map(str::parse::<std::num::NonZeroU16>) {
        Some(Ok(_)) if !written.starts_with('+') => Ok(written),
        _ => Err(datum
            .error(format!("{what} must be a time such as \"30s\", \"10m\" or \"1h\""))
            .into()),
    }
}

fn repository(datum: &Datum, what: &str) -> Result<String> {
    let url = text(datum, what)?;
    let help = vec!["take it out, and give Argo CD the login with `argocd repo add`".to_string()];
    RemoteChart::refuse_login(&url, format_args!("{what} at {}", datum.written()))
        .map_err(|error| error.map(|it| Diagnostic { help: help.clone(), ..it }))?;
    match is_address(&url) {
        true => Ok(url),
        false => Err(datum.error(format!("{what} must be the URL of a git repository")).into()),
    }
}
