//! A bundle or a release that passes from one controller's object to another, or to another tool.

use super::change::{Change, Release};
use super::finding::{Code, Hazard, Weight};
use crate::emit::{self, Engine};

pub fn find(change: &Change) -> Vec<Hazard> {
    match change.new.is_some_and(|new| new.output != change.old.output) {
        true => vec![of_output(change)],
        false => change.releases.iter().filter_map(|it| of_renamed_block(change, it)).collect(),
    }
}

fn of_output(change: &Change) -> Hazard {
    let (old, new) = (emit::installer(change.old.output), change.installer);
    let mut steps = vec![match &old.controller {
        Some(controller) => {
            format!("before {} gets this bundle, {}", new.name, (controller.release)(change.old))
        }
        None => "change nothing else in this commit, and stop running `apply`".into(),
    }];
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

/// The controller's object for the old name stays, and deleting it as it is would uninstall the release.
fn of_renamed_block(change: &Change, release: &Release) -> Option<Hazard> {
    let controller =
        change.installer.controller.as_ref().filter(|_| change.installer.engine == Engine::Helm)?;
    let (old, new) = (release.before.as_ref()?.entry?, release.entry()?);
    (old.name != new.name && change.new?.entries().all(|it| it.name != old.name)).then(|| {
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
