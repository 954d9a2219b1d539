//! What users are told about a bundle for Flux.

use tierup_lang::FluxSettings;

use super::objects::level_name;
use crate::bundle::{Entry, PlanFile};
use crate::emit::gitops::object_name;
use crate::emit::installer::{Controller, Engine, Installer};
use crate::emit::readme::{self, NO_EDITS};
use crate::kube::context_flag;
use crate::text::markdown;

pub const INSTALLER: Installer = Installer {
    name: "Flux",
    engine: Engine::Helm,
    field_manager: "helm-controller",
    controller: Some(Controller {
        reinstalls_for_other_chart: true,
        uninstalls_in_new_namespace: true,
        status,
        removal,
        hand_over,
    }),
};

/// The flags that take kubectl or flux to the bundle's own objects.
fn flags(plan: &PlanFile, context: Option<&str>) -> String {
    let namespace = plan.output_settings["namespace"].as_str().unwrap_or_default();
    format!("--namespace {namespace}{}", context_flag("--context", context))
}

fn status(plan: &PlanFile) -> String {
    format!("flux get helmreleases {}", flags(plan, plan.kube_context.as_deref()))
}

/// Flux uninstalls the release of a HelmRelease that is deleted, unless that is suspended.
fn letting_go(flags: &str, names: &str) -> String {
    format!(
        r#"`kubectl {flags} patch helmrelease {names} --type merge -p '{{"spec":{{"suspend":true}}}}'`, then `kubectl {flags} delete helmrelease {names}`"#
    )
}

fn removal(plan: &PlanFile, entry: &Entry, is_expendable: bool) -> String {
    let (name, flags) = (object_name(&entry.name), flags(plan, plan.kube_context.as_deref()));
    match is_expendable {
        true => format!("run `kubectl {flags} delete helmrelease {name}`"),
        false => format!("have Flux let go of it, with {}", letting_go(&flags, &name)),
    }
}

fn hand_over(plan: &PlanFile, context: Option<&str>) -> String {
    let flags = flags(plan, context);
    let levels = Vec::from_iter((0..plan.levels.len()).map(|number| level_name(plan, number)));
    let releases = Vec::from_iter(plan.entries().map(|entry| object_name(&entry.name)));
    format!(
        "suspend or delete the Kustomization that applies the bundle; run `kubectl {flags} delete kustomization {} --ignore-not-found`, then {}",
        levels.join(" "),
        letting_go(&flags, &releases.join(" ")),
    )
}

pub fn readme(plan: &PlanFile, flux: &FluxSettings) -> String {
    let FluxSettings { path, source, source_kind, .. } = flux;
    format!(
        "{}
Commit this folder at {} of the {source_kind} {}, and have a Kustomization apply that path.
It needs Flux 2.8 or later. To see how it stands:

    {}

{NO_EDITS}

A release that leaves the recipe keeps running. Deleting its HelmRelease uninstalls it, unless you
suspend that first.

## Order

A level starts once the one before it is ready at the same commit. Within a level, only a first
install is ordered.

{}",
        readme::heading(plan),
        markdown(path),
        markdown(source),
        status(plan),
        readme::order(plan),
    )
}
