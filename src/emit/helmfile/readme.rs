//! The README of a bundle, for whoever applies it without tierup.

use std::collections::BTreeSet;

use tierup_lang::RemoteChart;

use super::entries::repository_name;
use super::tool_versions::{needs_helm_4, oldest_helmfile};
use crate::bundle::{Entry, PlanFile};
use crate::text::{count, markdown};

const HOW: &str = "
    helmfile diff     # what would change; works on an empty cluster too
    helmfile apply    # install or upgrade

";

const ADVICE: &str = " and the helm-diff plugin
(`helmfile init` installs it). After a failed install run `helmfile sync`: a second `apply` sees no
difference and mends nothing.

Edit the recipe and run `tierup build`, rather than editing these files. `tierup verify` checks
them against `plan.json`.
";

pub fn write(plan: &PlanFile) -> String {
    let mut text = format!(
        "# Bundle: {}\n\n{} in {}, for Kubernetes {}. Written by tierup.\n{HOW}You need {},{ADVICE}",
        markdown(plan.target_name()),
        count(plan.entries().count(), "release"),
        count(plan.levels.len(), "level"),
        plan.kubernetes,
        tools(plan),
    );
    if let Some(context) = &plan.kube_context {
        text += &format!("\nIt applies to the kube context {} alone.\n", markdown(context));
    }
    text += &repositories(plan);
    text += "\n## Order\n\n";
    if plan.helmfiles.len() > 1 {
        text += "`helmfile apply` diffs every release of a file before it installs any, so a release that
uses another's CRDs cannot rely on `needs:` alone. The files run one after another, and
`helmfile destroy` takes them in reverse.\n\n";
    }
    if plan.entries().any(|entry| !entry.beside.is_empty()) {
        text += "Releases that install beside each other cannot become ready one at a time, so do not limit
`--concurrency` to fewer than those.\n\n";
    }
    text += "| Level | File | Release | Namespace | Comes after |\n|---|---|---|---|---|\n";
    for (number, level) in plan.levels.iter().enumerate() {
        text.extend(level.releases.iter().map(|entry| row(number, entry)));
    }
    text
}

/// The versions of helmfile and Helm that the releases' keys need.
fn tools(plan: &PlanFile) -> String {
    let keys = || plan.entries().map(|entry| &entry.inputs.helmfile.written);
    let helm = if keys().any(needs_helm_4) { "Helm 4" } else { "Helm 3.17 or later or Helm 4" };
    format!("helmfile {} or later, {helm}", oldest_helmfile(keys()))
}

fn row(level: usize, entry: &Entry) -> String {
    let needs = entry.needs.iter().map(|it| markdown(&format!("{}: {}", it.release, it.reason)));
    let beside =
        entry.beside.iter().map(|it| markdown(&format!("beside {}: {}", it.release, it.reason)));
    let needs = needs.chain(beside).collect::<Vec<_>>().join("<br>");
    let (name, namespace) = (markdown(&entry.name), &entry.namespace);
    format!("| {level} | `{}` | {name} | {namespace} | {needs} |\n", entry.file)
}

fn repositories(plan: &PlanFile) -> String {
    let row = |entry: &Entry| match entry.link()? {
        RemoteChart::Repository { url, .. } => {
            let variable = repository_name(url).to_uppercase().replace('-', "_");
            Some(format!("| {} | `{variable}_USERNAME`, `{variable}_PASSWORD` |\n", markdown(url)))
        }
        RemoteChart::Git { .. } => None,
        RemoteChart::Oci { reference, .. } => {
            let registry = reference.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
            Some(format!("| {} | `helm registry login` |\n", markdown(&registry)))
        }
    };
    let rows: BTreeSet<_> = plan.entries().filter_map(row).collect();
    if rows.is_empty() {
        return String::new();
    }
    let head = "\n## Charts\n\nhelmfile downloads charts from:\n\n| Source | Login, if it needs one |\n|---|---|\n";
    head.to_string() + &rows.into_iter().collect::<String>()
}
