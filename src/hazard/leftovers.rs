//! Releases that the new plan no longer mentions. Every tool leaves them running.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::change::Change;
use super::finding::{Code, Hazard, Weight};
use super::kubectl;
use super::object::{Copy, HookRole, Object, Role};
use super::release::{Coverage, Operation, Release, ReleaseVersion};
use crate::bundle::PlanFile;
use crate::deployment::HelmRelease;
use crate::emit::{self, Engine};
use crate::kube::{HookEvent, ObjectId, Scopes};
use crate::plan::Cause;
use crate::text::{first_few, shell_word};

/// The objects that `helm uninstall` would delete.
#[derive(Default)]
struct Doomed<'a> {
    /// Those that hold no data, and that no other release has.
    expendable: Vec<ObjectId<&'a str>>,
    needed: Vec<ObjectId<&'a str>>,
}

struct Leftover<'a> {
    release: &'a Release<'a>,
    before: &'a ReleaseVersion<'a>,
}

pub fn find(change: &Change, objects: &[Object], scopes: &Scopes) -> Vec<Hazard> {
    let is_left = |it: &&Release| {
        it.after.is_none() && (it.operation.is_none() || change.observations.is_some())
    };
    let left = change.releases.iter().filter(is_left).filter_map(|release| {
        let before = release.before.as_ref()?;
        before.entry.map(|_| Leftover { release, before })
    });
    let left: Vec<_> = left.collect();
    if left.is_empty() {
        return Vec::new();
    }
    let mut users = HashMap::<&str, Vec<(&str, bool)>>::new();
    let is_going = |it: &&Release| it.after.is_none() || it.operation == Some(Operation::Uninstall);
    let going = change.releases.iter().filter(is_going).filter_map(|it| it.before.as_ref()?.entry);
    for (user, need) in going.flat_map(|user| user.needs.iter().map(move |need| (user, need))) {
        let is_owner =
            need.causes.iter().any(|it| matches!(it, Cause::Primer | Cause::ManagedCrds));
        users.entry(&need.release).or_default().push((&user.name, is_owner));
    }
    let mut doomed = doomed(objects, scopes);
    let hazard = |leftover: &Leftover| {
        let Leftover { release, before } = leftover;
        let users = users.get(before.block).map_or(&[][..], Vec::as_slice);
        // A `NAME-crds` release runs nothing, so it is worth a word only when its owner goes too.
        if release.is_crd_release() && !users.iter().any(|(_, is_owner)| *is_owner) {
            return None;
        }
        let users = first_few(users.iter().map(|(block, _)| format!("`{block}`")), 6);
        let mut when = if users.is_empty() { users } else { format!("once {users} is gone, ") };
        match heir(change, release) {
            Some(heir) if heir.kube_context.is_some() && release.kube_context.is_some() => {
                return None;
            }
            Some(heir) => when.insert_str(
                0,
                &format!("unless target `{}` is the same cluster, ", heir.target_name()),
            ),
            None => {}
        }
        let how = removal(change.old, leftover, doomed.remove(&release.id).unwrap_or_default());
        Some(Hazard::new(
            (Code::ReleaseLeftBehind, Weight::Notice),
            before.block,
            &release.id,
            "the bundle no longer has this Helm release, so it stays behind on the cluster",
            when + &how,
        ))
    };
    left.iter().filter_map(hazard).collect()
}

/// Another target that has the release, and that is of the same cluster or, if this target is
/// removed, may be.
fn heir<'a>(change: &Change<'a>, release: &Release) -> Option<&'a PlanFile> {
    let may_be_same_cluster =
        |plan: &PlanFile| match plan.kube_context.as_deref().zip(release.kube_context) {
            Some((theirs, ours)) => theirs == ours,
            None => change.new.is_none(),
        };
    let identity = (&*release.id.namespace, &*release.id.name);
    let has_it = |plan: &PlanFile| {
        plan.entries().any(|it| it.identity() == identity && it.inputs.installed())
    };
    change.new_plans?.iter().copied().find(|plan| may_be_same_cluster(plan) && has_it(plan))
}

/// For each release that is left behind.
fn doomed<'a>(objects: &[Object<'a>], scopes: &Scopes) -> HashMap<&'a HelmRelease, Doomed<'a>> {
    // Where the scope of a kind is unknown, one name in two namespaces may be one object.
    let widened = |id: ObjectId<&'a str>| match scopes.is_namespaced(id.group, id.kind) {
        Some(_) => id,
        None => ObjectId { namespace: None, ..id },
    };
    let is_wanted = |object: &&Object| object.parts.iter().any(|part| !part.new.is_empty());
    let wanted: HashSet<_> = objects.iter().filter(is_wanted).map(|it| widened(it.id)).collect();
    let is_deleted = |copy: &&Copy| match copy.role {
        Role::Manifest => !copy.keep_at_uninstall,
        Role::Hook(HookRole { hook, .. }) => {
            hook.runs_on(HookEvent::PreDelete) || hook.runs_on(HookEvent::PostDelete)
        }
        Role::Prerequisite | Role::Dropped { .. } => false,
    };
    let mut doomed = HashMap::<_, Doomed>::new();
    for object in objects {
        for part in object.parts.iter().filter(|part| part.release.after.is_none()) {
            let Some(copy) = part.old.iter().find(is_deleted) else { continue };
            let is_in_a_manifest =
                || object.parts.iter().any(|it| it.wanted_in_manifest().is_some());
            let doomed = doomed.entry(&part.release.id).or_default();
            match copy.role {
                Role::Manifest if copy.holds_data() || wanted.contains(&widened(object.id)) => {
                    doomed.needed.push(object.id);
                }
                Role::Manifest => doomed.expendable.push(object.id),
                _ if is_in_a_manifest() => doomed.needed.push(object.id),
                _ => {}
            }
        }
    }
    doomed
}

/// How to remove the release, and lose nothing that holds data or that the bundle still has.
fn removal(plan: &PlanFile, leftover: &Leftover, doomed: Doomed) -> String {
    let installer = emit::installer(plan.output);
    let Some((controller, entry)) = installer.controller.as_ref().zip(leftover.before.entry) else {
        return by_hand(leftover, doomed, Engine::Helm);
    };
    let is_expendable =
        leftover.before.inventory.coverage == Coverage::All && doomed.needed.is_empty();
    let first = (controller.removal)(plan, entry, is_expendable);
    match installer.engine {
        Engine::Helm if is_expendable => format!("to remove it, {first}"),
        engine => format!("first {first}; {}", by_hand(leftover, doomed, engine)),
    }
}

fn by_hand(leftover: &Leftover, doomed: Doomed, engine: Engine) -> String {
    let HelmRelease { namespace, name } = &leftover.release.id;
    let helm_release = leftover.release.helm_arguments();
    if engine == Engine::Apply {
        let commands = deletions(leftover, &doomed.expendable).join(", then ");
        return match commands.is_empty() {
            true => "delete by hand what you no longer need".into(),
            false => format!("to remove all but its data, run {commands}"),
        };
    }
    if leftover.before.inventory.coverage != Coverage::All {
        return format!(
            "its objects are unknown, so before you uninstall it, look for any that hold data or that the bundle still has in `helm get manifest {helm_release}`"
        );
    } else if doomed.needed.is_empty() {
        // Its finalizers must end before their operator goes.
        let wait = if doomed.expendable.iter().any(ObjectId::is_custom) { " --wait" } else { "" };
        return format!("to remove it, run `helm uninstall {helm_release}{wait}`");
    }
    let record = delete(leftover, namespace, &format!("secret --selector owner=helm,name={name}"));
    format!(
        "do not uninstall it, since Helm would delete {}; to remove all else, and Helm's record of it, run {}",
        first_few(&doomed.needed, 3),
        [deletions(leftover, &doomed.expendable), vec![record]].concat().join(", then "),
    )
}

/// Custom objects go first, while an operator among the others can still finalize them.
fn deletions(leftover: &Leftover, objects: &[ObjectId<&str>]) -> Vec<String> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for id in objects {
        let batch = batches
            .entry((!id.is_custom(), id.namespace.unwrap_or(&leftover.release.id.namespace)));
        batch.or_default().push(kubectl::name(*id));
    }
    batches.into_iter().map(|((_, it), objects)| delete(leftover, it, &objects.join(" "))).collect()
}

fn delete(leftover: &Leftover, namespace: &str, what: &str) -> String {
    let (kubectl, namespace) = (leftover.release.kubectl(), shell_word(namespace));
    format!("`{kubectl} delete --namespace {namespace} --ignore-not-found {what}`")
}
