//! The `bundle` block, and what it asks of releases.

use super::names::check_bundle_name;
use super::{FieldReader, flag, parsed, present, text};
use crate::eval::{Datum, ErrorLog};
use crate::version::is_exact_version;
use crate::{
    BundleSettings, ChartMode, ChartSource, CrdMode, Diagnostic, KubeVersion, Layout, Recipe,
    Release, RemoteChart, Result,
};

pub(crate) fn bundle(map: &Datum, recipe: &Recipe, errors: &mut ErrorLog) -> BundleSettings {
    use ChartMode::{Linked, Unread, Vendored};
    let mut fields = FieldReader { map, errors };
    let settings = BundleSettings {
        name: fields.read("name", bundle_name),
        kubernetes: fields.read("kubernetes", parsed).unwrap_or(KubeVersion::DEFAULT),
        cluster_apis: fields.set("cluster_apis"),
        cluster_crds: fields
            .read("cluster_crds", |list, what| super::source_files(list, what, recipe))
            .unwrap_or_default(),
        cluster_objects: fields.set("cluster_objects"),
        data_kinds: fields.set("data_kinds"),
        charts: fields
            .choice("charts", &[("vendored", Vendored), ("linked", Linked), ("unread", Unread)]),
        mirrors: fields.read("mirrors", super::mirrors::mirrors).unwrap_or_default(),
        output: super::output::output(&mut fields),
        layout: fields
            .choice("layout", &[("levels", Layout::Levels), ("crd-split", Layout::CrdSplit)]),
        serial: fields.read("serial", flag).unwrap_or(false),
        kube_context: fields.read("kube_context", text),
    };
    if settings.output.path().is_some() && settings.charts != Vendored {
        let refusal = |it: Datum| {
            let error = it.error(format!(
                "the output `{}` takes its charts from the bundle",
                settings.output.tool()
            ));
            error.help("remove this line, or use `charts = \"vendored\"`")
        };
        errors.extend(present(map, "charts").map(refusal));
    }
    settings
}

fn bundle_name(datum: &Datum, what: &str) -> Result<String> {
    let name = text(datum, what)?;
    check_bundle_name(&name, &datum.written()).map(|()| name)
}

/// What the release asks for that cannot be done without reading its chart.
pub(crate) fn unread_errors(
    release: &Release,
    merged: &Datum,
    bundle: &BundleSettings,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    if bundle.charts != ChartMode::Unread {
        return errors;
    }
    let mut refuse = |field: &str, what: &str, remedy: &str| {
        let span = present(merged, field).map_or(release.span.clone(), |datum| datum.written());
        let message = format!("with `charts = \"unread\"`, `{}` {what}", release.key);
        let help = format!("{remedy}, or use `charts = \"vendored\"`");
        errors.push(Diagnostic::error(message).at(&span).help(help));
    };
    match &release.chart.value {
        ChartSource::Remote(RemoteChart::Oci { reference, .. }) if reference.contains('@') => {}
        ChartSource::Remote(RemoteChart::Git { rev: None, .. }) => {
            refuse("git", "needs a `rev`", "set it to a commit")
        }
        ChartSource::Remote(
            RemoteChart::Repository { version, .. } | RemoteChart::Oci { version, .. },
        ) if !version.as_deref().is_some_and(is_exact_version) => {
            refuse("version", "needs an exact version", "set one such as `version = \"1.2.3\"`")
        }
        _ => {}
    }
    if !release.patches.is_empty() {
        refuse("patches", "cannot be patched", "remove its patches");
    }
    match release.crds {
        CrdMode::Chart => {}
        CrdMode::Managed => refuse("crds", "cannot have managed CRDs", "remove this line"),
        CrdMode::Skip => refuse("crds", "cannot skip its CRDs", "remove this line"),
    }
    errors
}
