//! A bundle or a release that passes from one controller's object to another, or to another tool.

use std::collections::HashSet;

use super::change::Change;
use super::finding::{Code, Hazard, Weight};
use super::release::Release;
use crate::bundle::PlanFile;
use crate::emit::{self, Engine, Installer};
use crate::kube::kubectl;
use crate::text::shell_word;

pub fn find(change: &Change) -> Vec<Hazard> {
    let Some(new) = change.new else { return Vec::new() };
    if new.output != change.old.output {
        return vec![of_output(change, new)];
    }
    let blocks = HashSet::from_iter(new.entries().map(|entry| &*entry.name));
    let of_release =
        |it| of_renamed_block(change, it, &blocks).or_else(|| of_moved_release(change, it));
    change.releases.iter().filter_map(of_release).collect()
}

fn of_output(change: &Change, plan: &PlanFile) -> Hazard {
    let (old, new) = (emit::installer(change.old.output), change.installer);
    let context = plan.kube_context.as_deref().or(change.old.kube_context.as_deref());
    let mut steps = vec![match &old.controller {
        Some(controller) => {
            let how = (controller.hand_over)(change.old, context);
            format!("before {} gets this bundle, {how}", new.name)
        }
        None => "change nothing else in this commit, and stop running `apply`".into(),
    }];
    steps.push(passing_fields(old, new, plan.target_name(), context));
    steps.extend(match (old.engine, new.engine) {
        (Engine::Apply, Engine::Helm) => {
            Some("have Helm adopt the objects, with `amend \"*\" { helmfile.takeOwnership = true }` until every release is installed")
        }
        (Engine::Helm, Engine::Apply) => {
            Some("once it is synced, delete Helm's records, which are Secrets of type `helm.sh/release.v1`, and never run `helm uninstall`")
        }
        _ => None,
    }.map(String::from));
    let (tools, message) =
        (format!("{} to {}", old.name, new.name), "the two must not both work on the cluster");
    Hazard::new((Code::OutputChanged, Weight::Notice), "", tools, message, steps.join("; "))
}

/// While the old tool owns a field, the new one cannot remove it, and Helm 4 cannot change it.
fn passing_fields(old: &Installer, new: &Installer, target: &str, context: Option<&str>) -> String {
    let kubectl = kubectl(context);
    let rename = format!(
        r#".items // [.] | unique_by(.metadata.uid)[] | (.metadata.managedFields[]? | select(.manager == "{}")) += {{manager: "{}", operation: "Apply"}}"#,
        old.field_manager, new.field_manager
    );
    format!(
        "before {} starts, give it the objects' fields: run `tierup render -o rendered`, then `{kubectl} get -R -f rendered/{} --ignore-not-found --show-managed-fields -o json | jq '{rename}' | {kubectl} replace -f -`",
        new.name,
        shell_word(target),
    )
}

/// The controller's object for the old name stays, and deleting it as it is would uninstall the release.
fn of_renamed_block(change: &Change, release: &Release, blocks: &HashSet<&str>) -> Option<Hazard> {
    let controller =
        change.installer.controller.as_ref().filter(|_| change.installer.engine == Engine::Helm)?;
    let (old, new) = (release.before.as_ref()?.entry?, release.entry()?);
    (!blocks.contains(&*old.name)).then(|| {
        let message = format!(
            "{} keeps its object for `{}`, and would uninstall this release if that were deleted",
            change.installer.name, old.name
        );
        let advice =
            format!("once this is applied, {}", (controller.removal)(change.old, old, false));
        Hazard::new(
            (Code::ReleaseLeftBehind, Weight::Notice),
            &new.name,
            &release.id,
            message,
            advice,
        )
    })
}

/// A controller's uninstall in the new namespace misses the old objects, and may hit others.
fn of_moved_release(change: &Change, release: &Release) -> Option<Hazard> {
    let (old, new) = (&release.id.namespace, release.uninstalled_in?);
    let message = format!(
        "each of its objects that names no namespace stays in `{old}` with no release, and {} deletes any of the same kind and name in `{new}`",
        change.installer.name
    );
    let advice = format!(
        "before you commit, save `helm get manifest {}`; afterwards, delete from `{old}` what it lists and you no longer need",
        release.helm_arguments()
    );
    let block = release.before.as_ref()?.block;
    Some(Hazard::new(
        (Code::ReleaseLeftBehind, Weight::Notice),
        block,
        &release.id,
        message,
        advice,
    ))
}
