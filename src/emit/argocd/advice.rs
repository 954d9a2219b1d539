//! What users are told about a bundle for Argo CD.

use tierup_lang::ArgoCdSettings;

use super::applications::{ENTRY_POINT, HEALTH_PATCH, application_name, root_name};
use crate::bundle::{Entry, PlanFile};
use crate::emit::installer::{Controller, Engine, Installer};
use crate::emit::readme;
use crate::text::markdown;

pub const INSTALLER: Installer = Installer {
    name: "Argo CD",
    engine: Engine::Apply,
    field_manager: "argocd-controller",
    controller: Some(Controller {
        reinstalls_for_other_chart: false,
        uninstalls_in_new_namespace: false,
        status: |plan| format!("{} get applications", kubectl(plan)),
        removal,
        release,
    }),
};

fn kubectl(plan: &PlanFile) -> String {
    format!(
        "kubectl --namespace {}",
        plan.output_settings["namespace"].as_str().unwrap_or_default()
    )
}

fn removal(plan: &PlanFile, entry: &Entry, _is_expendable: bool) -> String {
    format!(
        "let Argo CD prune the Application `{}`, which deletes no object",
        application_name(plan, &entry.name)
    )
}

fn release(plan: &PlanFile) -> String {
    let children = Vec::from_iter(plan.entries().map(|entry| application_name(plan, &entry.name)));
    format!("run `{} delete application {} {}`", kubectl(plan), root_name(plan), children.join(" "))
}

pub fn readme(plan: &PlanFile, argocd: &ArgoCdSettings) -> String {
    let kubectl = kubectl(plan);
    format!(
        "{}
Commit this folder at {} of {}, and apply the root Application once.
It needs Argo CD 3.2 or later.

    kubectl apply -f {ENTRY_POINT}
    {kubectl} get applications

Edit the recipe and run `tierup build`, rather than editing these files. `tierup verify` checks
them against `plan.json`.

A release that leaves the recipe keeps running. Argo CD has no Helm release: if Helm installed these
before, never run `helm uninstall`, but delete its Secrets of type `helm.sh/release.v1`.

## Order

A stock Argo CD starts the waves without waiting, and each Application tries until its needs are met.
To have a first install wait for each wave, add this health check. It applies to every Application
that another one manages. Upgrades are not ordered either way.

    {kubectl} patch configmap argocd-cm --patch-file {HEALTH_PATCH}

{}",
        readme::heading(plan),
        markdown(&argocd.path),
        markdown(&argocd.repo),
        readme::order(plan),
    )
}
