//! Puts the harms to one object into words.

use super::advice::Advisor;
use super::finding::{Code, Hazard, Weight};
use super::harm::{Harm, Harms};
use super::helm::Deletion;
use super::object::{Baseline, Object, Role};
use super::release::Operation;
use super::remedy::Remedy;
use super::unknowns;
use crate::emit::Engine;
use crate::emit::helmfile::RunOrder;
use crate::kube::{Data, Helms, Phase};

/// An object, with the harms that it may come to.
struct Case<'a> {
    object: &'a Object<'a>,
    harms: &'a Harms,
    advisor: Advisor<'a>,
}

/// One for the gravest harm to the object's life, with advice that prevents them all, and one for
/// each other harm.
pub fn hazards(object: &Object, harms: &Harms, run_order: &RunOrder) -> Vec<Hazard> {
    let case = Case { object, harms, advisor: Advisor { object, run_order } };
    let gravest = harms.iter().find(|((harm, _), _)| harm.is_about_lifecycle());
    let others = harms.iter().filter(|((harm, _), _)| !harm.is_about_lifecycle());
    let hazards = gravest.into_iter().chain(others);
    let about_it = |hazard| Hazard { subject: Some(object.id.owned()), ..hazard };
    hazards.map(|((harm, part), helms)| about_it(case.hazard(harm, *part, *helms))).collect()
}

impl Case<'_> {
    fn hazard(&self, harm: &Harm, part: usize, helms: Helms) -> Hazard {
        use Weight::{Failure, Loss, Notice};
        let (id, block) = (self.object.id, self.object.block(part));
        let helm = match helms {
            _ if self.object.installer.engine == Engine::Apply => self.object.installer.name,
            Helms::Both => "Helm",
            Helms::Helm3 => "Helm 3",
            Helms::Helm4 => "Helm 4",
        };
        let mended = |kind, part, message: String| {
            Hazard::new(kind, self.object.block(part), id, message, self.advisor.remedies())
        };
        let advised =
            |kind, message: String, advice: String| Hazard::new(kind, block, id, message, advice);
        match harm {
            Harm::DataDeleted { cause, stripped_by, data } => {
                if let Some(taker) = self.taker(part, *cause) {
                    let message = self.hand_over(part, taker, helms, loss(*data));
                    return mended((Code::OwnerChanged, Loss), taker, message);
                }
                let code = if id.is_crd() { Code::CrdDeleted } else { Code::DataDeleted };
                let why = self.stranding(part, *cause).unwrap_or_else(|| {
                    format!("{}, so", self.cause(part, *cause, *stripped_by))
                });
                mended((code, Loss), part, format!("{why} {helm} deletes it{}", loss(*data)))
            }
            Harm::Vanishes { cause } => match self.taker(part, *cause) {
                Some(taker) => {
                    mended((Code::OwnerChanged, Failure), taker, self.hand_over(part, taker, helms, ""))
                }
                None => {
                    let why = self.cause(part, *cause, None);
                    let message = format!("{why}, so {helm} deletes it, and no hook creates it after that");
                    mended((Code::HookDeleted, Failure), part, message)
                }
            },
            Harm::NotAdopted { owner } => {
                let origin = owner.map_or_else(|| self.ownerless(), |owner| {
                    format!("it moves from `{}`", self.label(owner, part))
                });
                let taker = self.label(part, owner.unwrap_or(part));
                let message = format!("{origin} to the manifest of `{taker}`, and {helm} refuses to adopt it, so the apply fails");
                mended((Code::OwnerChanged, Failure), part, message)
            }
            Harm::HookFindsIt => mended(
                (Code::HookExists, Failure),
                part,
                format!("it exists already, and nothing deletes it before `{block}` creates it as a hook, so {helm} fails"),
            ),
            Harm::FindsItsHook => advised(
                (Code::HookExists, Failure),
                format!("`{block}` creates it as a hook and then again in its manifest, so {helm} fails"),
                "give the hook another name".into(),
            ),
            Harm::DeletedToBecomeHook => mended(
                (Code::HookDeleted, Notice),
                part,
                format!("it becomes a hook of `{block}`, so {helm} deletes it. It exists again only when that hook runs"),
            ),
            Harm::DeletedAtEachUpgrade => mended(
                (Code::HookDeleted, Notice),
                part,
                format!("it holds data and is a hook of `{block}`, so each later upgrade deletes it and creates it anew"),
            ),
            Harm::ClaimsScaledAway => advised(
                (Code::DataDeleted, Loss),
                "it loses replicas under `whenScaled: Delete`, so the cluster deletes their claims".into(),
                self.advisor.retention(part),
            ),
            Harm::VersionsDropped { versions, storage, is_storage_new } => {
                let gone = versions.join(", ");
                advised(
                    (Code::CrdVersionRemoved, Failure),
                    format!("version {gone} goes: if objects were ever stored in it the API server refuses that, and clients that use it fail"),
                    self.advisor.migration(part, &gone, storage, *is_storage_new),
                )
            }
            Harm::VersionsUnserved { versions } => advised(
                (Code::CrdVersionRemoved, Failure),
                format!("version {} is no longer served, so clients that use it fail", versions.join(", ")),
                "first move every client to a version that stays".into(),
            ),
            Harm::FieldsRefused(limits) => advised(
                (Code::ImmutableField, Failure),
                format!("the API server does not let {}, so the upgrade fails{}", limits.join(", nor "), only_on(helms)),
                self.advisor.replacement(part),
            ),
            Harm::FieldUncertain { field, unless } => unknowns::hazard(
                self.object.parts[part].release,
                format!("the API server refuses to change `{field}` of {id} unless {unless}, which only the cluster knows"),
                format!("look at the live object; if that is not so, {}", self.advisor.replacement(part)),
            ),
            Harm::CrdNotCreated => advised(
                (Code::CrdNotUpgraded, Notice),
                "it is new in `crds/`, which Helm reads only at install, so it will not be created".into(),
                self.advisor.step(Remedy::ManageCrds(part)),
            ),
            Harm::CrdNotUpdated => advised(
                (Code::CrdNotUpgraded, Notice),
                "it changes in `crds/`, which Helm reads only at install, so Helm will not apply the change".into(),
                self.advisor.step(Remedy::ManageCrds(part)),
            ),
        }
    }

    /// The part's block, or its Helm release where `other` has a block of the same name.
    fn label(&self, part: usize, other: usize) -> String {
        match part != other && self.object.block(part) == self.object.block(other) {
            true => self.object.parts[part].release.id.to_string(),
            false => self.object.block(part).into(),
        }
    }

    /// The other release whose manifest the object moves to, if that is why `giver` deletes it.
    fn taker(&self, giver: usize, cause: Deletion) -> Option<usize> {
        let taker = self.object.parts.iter().position(|part| part.wanted_in_manifest().is_some());
        let is_moved = matches!(cause, Deletion::LeftManifest | Deletion::Uninstalled);
        taker.filter(|taker| *taker != giver && is_moved)
    }

    fn hand_over(&self, giver: usize, taker: usize, helms: Helms, loss: &str) -> String {
        let (source, destination) = (self.label(giver, taker), self.label(taker, giver));
        let is_refused = self.harms.keys().any(|(harm, _)| matches!(harm, Harm::NotAdopted { .. }));
        let refusal = if is_refused { "either Helm refuses to adopt it or " } else { "" };
        let helm = only_on(helms).strip_prefix(' ').map(|it| format!("{it} ")).unwrap_or_default();
        format!(
            "it moves from `{source}` to `{destination}`, and {refusal}{helm}`{source}` deletes it{loss}"
        )
    }

    /// Goes before "Helm deletes it", for an object that a controller's uninstall may miss. A plan
    /// does not say whether an object names its namespace.
    fn stranding(&self, part: usize, cause: Deletion) -> Option<String> {
        let release = self.object.parts[part].release;
        let (old, new) = (&*release.id.namespace, release.uninstalled_in?);
        (cause == Deletion::Uninstalled && self.object.id.namespace == Some(old)).then(|| {
            format!(
                "{} uninstalls `{}`, which moves to `{new}`. If this object names no namespace, it stays in `{old}` with no release, and any of its kind and name in `{new}` is deleted; otherwise",
                self.object.installer.name,
                release.block(),
            )
        })
    }

    fn cause(&self, part: usize, cause: Deletion, stripped_by: Option<usize>) -> String {
        let block = self.object.block(part);
        let new_copies = || self.object.parts.iter().flat_map(|part| &part.new);
        let is_rendered_at_install = self.object.parts[part]
            .new
            .iter()
            .any(|copy| copy.role == Role::Manifest && !copy.is_rendered_on(Phase::Upgrade));
        let (installer, has_moved) =
            (self.object.installer, self.object.parts[part].release.after.is_none());
        match (cause, stripped_by) {
            (Deletion::Uninstalled, _) if installer.controller.is_some() => {
                let what = if has_moved { "name or namespace" } else { "chart's name" };
                format!("{} uninstalls `{block}`, whose {what} changes", installer.name)
            }
            (Deletion::Uninstalled, _)
                if self.object.parts[part].operation == Some(Operation::Reinstall) =>
            {
                format!(
                    "a StatefulSet of `{block}` cannot be updated, for which `reinstallIfForbidden` uninstalls the release"
                )
            }
            (Deletion::Uninstalled, _) => format!("`{block}` is uninstalled"),
            (Deletion::BeforeHook(event), _) => {
                format!(
                    "it is a {event} hook of `{block}` under `before-hook-creation`, which `keep` does not stop"
                )
            }
            (Deletion::AfterHook(event), _) => {
                format!(
                    "it is a {event} hook of `{block}` under `hook-succeeded`, which `keep` does not stop"
                )
            }
            (Deletion::LeftManifest, Some(other)) => format!(
                "installing `{}` strips its `keep`, and it leaves the manifest of `{block}`",
                self.object.block(other)
            ),
            _ if is_rendered_at_install => {
                format!("`{block}` renders it at an install, but not at an upgrade")
            }
            _ if new_copies().any(|copy| matches!(copy.role, Role::Hook(_))) => {
                format!("it leaves the manifest of `{block}` to become a hook")
            }
            _ if new_copies()
                .any(|copy| copy.role == Role::Prerequisite && copy.listed.is_some()) =>
            {
                format!("it moves from the manifest of `{block}` to a `crds/` folder")
            }
            _ => format!("it leaves the manifest of `{block}`"),
        }
    }

    /// Why the live object has no owner.
    fn ownerless(&self) -> String {
        let old_copies = self.object.parts.iter().flat_map(|part| &part.old);
        let old = old_copies.max_by_key(|copy| copy.listed.is_some());
        match old.map(|copy| (copy.role, copy.listed.is_some())) {
            Some((Role::Hook(_) | Role::Dropped { .. }, _)) => {
                "it moves from a hook, which has no owner,"
            }
            Some((Role::Prerequisite, true)) => "it moves from a `crds/` folder",
            Some((Role::Prerequisite, false)) => {
                "Helm created it for a release, with no owner. It now comes"
            }
            _ if self.object.baseline != Baseline::Inferred => {
                "the cluster has it already. It now comes"
            }
            _ => "it loses its owner on its way",
        }
        .into()
    }
}

fn only_on(helms: Helms) -> &'static str {
    match helms {
        Helms::Both => "",
        Helms::Helm3 => " on Helm 3",
        Helms::Helm4 => " on Helm 4",
    }
}

/// Completes "Helm deletes it".
fn loss(data: Data) -> &'static str {
    match data {
        Data::CustomObjects => " with every object of its kind",
        Data::NamespaceContents => " with everything in it",
        Data::Volume => ", and with it maybe the volume's data",
        Data::Claims => ", and under `whenDeleted: Delete` its claims go with it",
        Data::Store => ", and its operator may delete the data that it holds",
        Data::CloudResource => ", and its controller may delete the resource that it stands for",
        Data::DeployedObjects => ", and its controller removes all that it deployed",
        Data::RequestedStorage => ", and with it maybe the storage that it asks for",
        Data::Declared => ", and `data_kinds` says that it holds data",
    }
}
