//! The README of a bundle, for whoever applies it without tierup.

use std::collections::BTreeSet;

use tierup_lang::RemoteChart;

use super::entries::repository_name;
use super::tool_versions::{needs_helm_4, oldest_helmfile};
use crate::bundle::{Entry, PlanFile};
use crate::emit::readme::{self, NO_EDITS};
use crate::text::markdown;

const HOW: &str = "
    helmfile diff     # what would change; works on an empty cluster too
    helmfile apply    # install or upgrade

";

const ADVICE: &str = " and the helm-diff plugin
(`helmfile init` installs it). After a failed install run `helmfile sync`: a second `apply` sees no
difference and mends nothing.
";

pub fn write(plan: &PlanFile) -> String {
    let (heading, tools) = (readme::heading(plan), tools(plan));
    let mut text = format!("{heading}{HOW}You need {tools},{ADVICE}\n{NO_EDITS}\n");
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
    text + &readme::order(plan)
}

/// The versions of helmfile and Helm that the releases' keys need.
fn tools(plan: &PlanFile) -> String {
    let keys = || plan.entries().map(|entry| &entry.inputs.helmfile.written);
    let helm = if keys().any(needs_helm_4) { "Helm 4" } else { "Helm 3.17 or later or Helm 4" };
    format!("helmfile {} or later, {helm}", oldest_helmfile(keys()))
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
