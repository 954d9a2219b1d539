//! Where the model cannot tell what a change does. Saying so is a hazard of its own.

use std::collections::{HashMap, HashSet};

use super::change::Change;
use super::finding::{Code, Hazard, Weight};
use super::object::{Object, Part};
use super::release::{Coverage, Operation, Release, ReleaseVersion};
use crate::bundle::Entry;
use crate::emit::Engine;
use crate::facts::Doubt;
use crate::kube::{ObjectId, Scopes};

const UNCHECKED: (Code, Weight) = (Code::Unchecked, Weight::Notice);

/// For a target with no earlier bundle to compare with.
pub fn no_baseline(folder: &str) -> Hazard {
    Hazard::new(
        UNCHECKED,
        "",
        folder,
        "there is no earlier bundle here, so what this deletes on a cluster that runs one is unknown",
        "if a cluster does, run `tierup diff REVISION` with the revision that it runs",
    )
}

/// It names the release, since it is no verdict on any one object.
pub fn hazard(release: &Release, message: impl Into<String>, advice: impl Into<String>) -> Hazard {
    Hazard::new(UNCHECKED, release.block(), &release.id, message, advice)
}

pub fn find(change: &Change, objects: &[Object], scopes: &Scopes) -> Vec<Hazard> {
    let known = HashSet::from_iter(change.old.entries().map(Entry::identity));
    let releases = change.releases.iter().filter_map(|release| match release.operation {
        Some(operation) => of_operation(change, release, operation),
        None => unknown_uninstall(release, &known),
    });
    releases.chain(of_unknown_scope(objects, scopes)).collect()
}

fn of_operation(change: &Change, release: &Release, operation: Operation) -> Option<Hazard> {
    let is_incomplete = |side: &Option<ReleaseVersion>| {
        side.as_ref().is_some_and(|version| version.inventory.coverage == Coverage::Incomplete)
    };
    let (after, is_report) = (release.after.as_ref()?, change.new_plans.is_some());
    let doubts = || release.before.iter().chain([after]).filter_map(|it| it.entry?.doubt);
    let look = match change.installer.controller {
        Some(_) => "compare `tierup render` with what the cluster has before you commit",
        None => "run `helmfile diff` against the cluster before you apply",
    };
    let (message, advice) = match operation {
        // On a cluster, Helm itself refuses to install over what is there.
        Operation::Install if change.observations.is_some() => return None,
        // It renders as a build does.
        _ if change.installer.engine == Engine::Apply && !is_incomplete(&release.before) => {
            return None;
        }
        _ if is_incomplete(&release.before) || is_incomplete(&release.after) => (
            "its chart is unread, or could not be rendered as it was, so what Helm deletes or refuses is unknown",
            look.into(),
        ),
        Operation::Upgrade if after.entry?.doubt == Some(Doubt::RefusesUpgrade) => {
            let message =
                "its chart renders for an install, but fails for an upgrade with these values";
            let advice = "give it the values that it asks for; `helmfile diff` against the cluster shows its message";
            return Some(Hazard::new(
                (Code::UpgradeRefused, Weight::Failure),
                after.block,
                &release.id,
                message,
                advice,
            ));
        }
        Operation::Install => return None,
        _ if changes_context(change, release) => (
            "its `helmfile.kubeContext` changes. If that is another cluster, it stays behind on the old one, and what it meets on the new one is unknown",
            look.into(),
        ),
        _ if doubts().any(|doubt| doubt == Doubt::HidesData) => (
            "its chart has an object with data that `lookup` brings out, so only the cluster knows whether it changes",
            format!(
                "look for one in `helm get manifest {}`, and annotate it with `helm.sh/resource-policy=keep`",
                release.helm_arguments()
            ),
        ),
        Operation::Upgrade if is_report && release.before.as_ref()?.entry.is_none() => (
            "it is back after it left the bundle. Only its data is remembered, so what Helm refuses is unknown",
            look.into(),
        ),
        _ => return None,
    };
    Some(hazard(release, message, advice))
}

/// Whether a context of its own sends it somewhere else than before.
fn changes_context(change: &Change, release: &Release) -> bool {
    let [before, after] =
        [&release.before, &release.after].map(|side| side.as_ref()?.kube_context());
    release.before.as_ref().is_some_and(|it| it.entry.is_some())
        && before != after
        && before.or(change.old.kube_context.as_deref()) != release.kube_context
}

/// For a release that gains `installed = false`, though it is not among those `known` to the old bundle.
fn unknown_uninstall(release: &Release, known: &HashSet<(&str, &str)>) -> Option<Hazard> {
    release.entry().filter(|it| !it.inputs.installed() && !known.contains(&it.identity()))?;
    let message = "the old bundle does not have it. If the cluster does, helmfile uninstalls it with all of its objects, also those that another release has adopted";
    let advice = format!(
        "before you apply, read what it has in `helm get manifest {}`",
        release.helm_arguments()
    );
    Some(hazard(release, message, advice))
}

/// An object that seems to be new may exist already, if its kind has no namespace after all.
fn of_unknown_scope(objects: &[Object], scopes: &Scopes) -> Vec<Hazard> {
    let mut by_name = HashMap::<ObjectId<&str>, Vec<&Object>>::new();
    let unknown =
        objects.iter().filter(|it| scopes.is_namespaced(it.id.group, it.id.kind).is_none());
    for object in unknown.clone() {
        by_name.entry(ObjectId { namespace: None, ..object.id }).or_default().push(object);
    }
    let is_added = |object: &&Object| object.parts.iter().all(|part| part.old.is_empty());
    let is_dropped = |object: &&Object| object.parts.iter().all(|part| part.new.is_empty());
    let check = |object: &Object| {
        let namesakes = &by_name[&ObjectId { namespace: None, ..object.id }];
        let giver = namesakes.iter().find(|it| is_dropped(it))?.parts.first()?.release;
        let names_none = |part: &&Part| {
            part.new.iter().any(|copy| copy.listed.is_some_and(|it| it.namespace.is_none()))
        };
        let taker = object.parts.iter().find(names_none).filter(|it| !it.takes_ownership)?.release;
        let message = format!(
            "no release brings the CRD of {}, so its scope is unknown. If it is cluster-wide, it is the one that `{}` had, and Helm refuses to adopt it",
            object.id,
            giver.block()
        );
        let advice = format!(
            "run `{} api-resources --namespaced=false`; if that lists its kind, give it another name",
            taker.kubectl()
        );
        Some(hazard(taker, message, advice))
    };
    unknown.filter(is_added).filter_map(check).collect()
}
