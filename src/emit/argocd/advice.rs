//! What users are told about a bundle for Argo CD.

use tierup_lang::ArgoCdSettings;

use super::applications::{
    ENTRY_POINT, HEALTH_PATCH, application_name, is_for_own_cluster, root_name,
};
use crate::bundle::{Entry, PlanFile};
use crate::emit::installer::{Controller, Engine, Installer};
use crate::emit::readme::{self, NO_EDITS};
use crate::kube;
use crate::text::markdown;

pub const INSTALLER: Installer = Installer {
    name: "Argo CD",
    engine: Engine::Apply,
    field_manager: "argocd-controller",
    controller: Some(Controller {
        reinstalls_for_other_chart: false,
        uninstalls_in_new_namespace: false,
        status,
        removal,
        hand_over,
    }),
};

/// Of a target's kube context, only one that leads to Argo CD's own cluster: the Applications are there.
fn argo_context<'a>(plan: &PlanFile, context: Option<&'a str>) -> Option<&'a str> {
    context.filter(|_| is_for_own_cluster(plan))
}

/// The start of a kubectl command in Argo CD's namespace.
fn kubectl(plan: &PlanFile, context: Option<&str>) -> String {
    let namespace = plan.output_settings["namespace"].as_str().unwrap_or_default();
    format!("{} --namespace {namespace}", kube::kubectl(argo_context(plan, context)))
}

fn status(plan: &PlanFile) -> String {
    format!("{} get applications", kubectl(plan, plan.kube_context.as_deref()))
}

fn removal(plan: &PlanFile, entry: &Entry, _is_expendable: bool) -> String {
    format!(
        "let Argo CD prune the Application `{}`, which deletes no object",
        application_name(plan, &entry.name)
    )
}

fn hand_over(plan: &PlanFile, context: Option<&str>) -> String {
    let children = Vec::from_iter(plan.entries().map(|entry| application_name(plan, &entry.name)));
    format!(
        "run `{} delete application {} {}`{}",
        kubectl(plan, context),
        root_name(plan),
        children.join(" "),
        if is_for_own_cluster(plan) {
            ""
        } else {
            " with Argo CD's own cluster as the current context"
        },
    )
}

pub fn readme(plan: &PlanFile, argocd: &ArgoCdSettings) -> String {
    let context = plan.kube_context.as_deref();
    let apply = format!("{} apply -f {ENTRY_POINT}", kube::kubectl(argo_context(plan, context)));
    let (kubectl, status) = (kubectl(plan, context), status(plan));
    format!(
        "{}
Commit this folder at {} of {}, and apply the root Application once.
It needs Argo CD 3.2 or later.

    {apply}
    {status}

{NO_EDITS}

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
