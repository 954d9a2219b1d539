//! What users are told about a bundle for Flux.

use tierup_lang::FluxSettings;

use super::objects::level_name;
use crate::bundle::{Entry, PlanFile};
use crate::emit::gitops::object_name;
use crate::emit::installer::{Controller, Engine, Installer};
use crate::emit::readme;
use crate::text::markdown;

pub const INSTALLER: Installer = Installer {
    name: "Flux",
    engine: Engine::Helm,
    field_manager: "helm-controller",
    controller: Some(Controller {
        reinstalls_for_other_chart: true,
        uninstalls_in_new_namespace: true,
        status: |plan| format!("flux get helmreleases {}", namespace(plan)),
        removal,
        release,
    }),
};

fn namespace(plan: &PlanFile) -> String {
    format!("--namespace {}", plan.output_settings["namespace"].as_str().unwrap_or_default())
}

/// Flux uninstalls the release of a HelmRelease that is deleted, unless that is suspended.
fn letting_go(plan: &PlanFile, names: &str) -> String {
    let namespace = namespace(plan);
    format!(
        r#"`kubectl {namespace} patch helmrelease {names} --type merge -p '{{"spec":{{"suspend":true}}}}'`, then `kubectl {namespace} delete helmrelease {names}`"#
    )
}

fn removal(plan: &PlanFile, entry: &Entry, is_expendable: bool) -> String {
    let name = object_name(&entry.name);
    match is_expendable {
        true => format!("run `kubectl {} delete helmrelease {name}`", namespace(plan)),
        false => format!("have Flux let go of it, with {}", letting_go(plan, &name)),
    }
}

fn release(plan: &PlanFile) -> String {
    let levels = Vec::from_iter((0..plan.levels.len()).map(|number| level_name(plan, number)));
    let releases = Vec::from_iter(plan.entries().map(|entry| object_name(&entry.name)));
    format!(
        "suspend or delete the Kustomization that applies the bundle; run `kubectl {} delete kustomization {} --ignore-not-found`, then {}",
        namespace(plan),
        levels.join(" "),
        letting_go(plan, &releases.join(" ")),
    )
}

pub fn readme(plan: &PlanFile, flux: &FluxSettings) -> String {
    let FluxSettings { path, source, source_kind, .. } = flux;
    format!(
        "{}
Commit this folder at {} of the {source_kind} {}, and have a Kustomization apply that path.
It needs Flux 2.8 or later. To see how it stands:

    flux get helmreleases {}

Edit the recipe and run `tierup build`, rather than editing these files. `tierup verify` checks
them against `plan.json`.

A release that leaves the recipe keeps running. Deleting its HelmRelease uninstalls it, unless you
suspend that first.

## Order

A level starts once the one before it is ready at the same commit. Within a level, only a first
install is ordered.

{}",
        readme::heading(plan),
        markdown(path),
        markdown(source),
        namespace(plan),
        readme::order(plan),
    )
}
