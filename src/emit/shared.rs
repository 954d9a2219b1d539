//! What every output does alike.

use std::collections::{BTreeMap, BTreeSet};

use tierup_lang::{Diagnostic, Release, Result};

use super::installer::Installer;
use crate::bundle::PlanFile;
use crate::deployment::DeployedRelease;
use crate::derive::Deriver;
use crate::kube::Origin;
use crate::plan::Cause;

pub const HEADER: &str = "# Written by tierup. Edit the recipe, not this file.\n";

/// Gives a ConfigMap to a chart that has only `crds/`, and says whether it did. `helmfile apply` would
/// skip such a release. The others get it too, so that a change of output changes no object.
pub fn mark(release: &mut DeployedRelease, deriver: &Deriver) -> Result<bool> {
    let objects = &release.facts.objects;
    let is_bare = !objects.is_empty() && objects.iter().all(|it| it.origin == Origin::CrdsFolder);
    if let Some(chart) = release.chart.as_mut().filter(|_| is_bare) {
        *chart = deriver.with_marker(chart, "Gives helmfile a reason to install this release.")?;
    }
    Ok(is_bare)
}

/// The releases whose Jobs Helm is to wait for, since another follows them for what they bring.
pub fn awaiting_jobs<'a>(
    plan: &'a PlanFile,
    releases: &BTreeMap<String, DeployedRelease>,
) -> BTreeSet<&'a str> {
    let needs = plan.entries().flat_map(|entry| &entry.needs);
    let for_supply = needs
        .filter(|need| need.causes.iter().any(|it| !matches!(it, Cause::Webhook | Cause::Hook)));
    for_supply
        .map(|need| need.release.as_str())
        .filter(|key| releases[*key].can_await_jobs)
        .collect()
}

/// An error at the line that sets a field of the release.
pub fn refusal(release: &Release, path: &[&str], message: String) -> Diagnostic {
    Diagnostic::error(message).at(&release.line_of(path))
}

pub fn refuse_values_from(
    release: &Release,
    installer: &Installer,
    remedy: &str,
) -> Option<Diagnostic> {
    let message =
        || format!("{} cannot take the values of `{}` from a Secret", installer.name, release.key);
    (!release.values_from.is_empty())
        .then(|| refusal(release, &["values_from"], message()).help(remedy))
}
