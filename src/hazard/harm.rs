//! What goes wrong for one object, read off the runs of the model.

use std::collections::BTreeMap;

use super::helm::{Action, Deletion, Event, Helm, Live, Run};
use super::object::{Copy, Object, Role};
use super::release::Operation;
use super::runs;
use crate::deployment::Listed;
use crate::emit::Engine;
use crate::emit::helmfile::RunOrder;
use crate::kube::{Data, Helms, Phase};

/// A `usize` is the position of one of the object's parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// `stripped_by` first took its `keep` away.
    DataDeleted {
        cause: Deletion,
        stripped_by: Option<usize>,
        data: Data,
    },
    ClaimsScaledAway,
    /// It holds no data, but a release renders it and in the end it is gone.
    Vanishes {
        cause: Deletion,
    },
    /// `owner` is `None` for an object that has none.
    NotAdopted {
        owner: Option<usize>,
    },
    HookFindsIt,
    FindsItsHook,
    /// A CRD no longer lists them. `storage` is the version to move stored objects to, and
    /// `is_storage_new` says that the old CRD does not store it yet.
    VersionsDropped {
        versions: Vec<String>,
        storage: String,
        is_storage_new: bool,
    },
    /// A CRD still lists them, but no longer serves them.
    VersionsUnserved {
        versions: Vec<String>,
    },
    /// Each is a field with how it may not change, such as "`spec.selector` change".
    FieldsRefused(Vec<String>),
    /// The API server refuses to change `field`, unless something holds that only the cluster knows.
    FieldUncertain {
        field: String,
        unless: &'static str,
    },
    /// It becomes a hook, for which Helm deletes it. It holds no data.
    DeletedToBecomeHook,
    /// A hook that holds data, and that each later upgrade deletes.
    DeletedAtEachUpgrade,
    CrdNotCreated,
    CrdNotUpdated,
}

/// Each harm with the part that does it, and the Helms under which it may happen.
pub type Harms = BTreeMap<(Harm, usize), Helms>;

impl Harm {
    /// Whether a change to the recipe's annotations, ownership or order could prevent it.
    pub fn is_about_lifecycle(&self) -> bool {
        use Harm::*;
        matches!(
            self,
            DataDeleted { .. }
                | Vanishes { .. }
                | NotAdopted { .. }
                | HookFindsIt
                | FindsItsHook
                | DeletedToBecomeHook
                | DeletedAtEachUpgrade
        )
    }
}

pub fn find(object: &Object, run_order: &RunOrder) -> Harms {
    let mut harms = Harms::new();
    for run in runs::all(object, run_order) {
        let helms = match run.helm {
            _ if object.installer.engine == Engine::Apply => Helms::Both,
            Helm::V3 => Helms::Helm3,
            Helm::V4 => Helms::Helm4,
        };
        let of_events = run.events.iter().flat_map(|event| {
            of_event(object, &run, event).into_iter().map(|harm| (harm, event.part))
        });
        for harm in of_events.chain(of_end(object, &run)) {
            let known = harms.entry(harm).or_insert(helms);
            *known = if *known == helms { helms } else { Helms::Both };
        }
    }
    harms
}

fn of_event(object: &Object, run: &Run, event: &Event) -> Vec<Harm> {
    match event.action {
        Action::Create => Vec::new(),
        Action::Update { from, to } if from.is_original => of_update(run.helm, &from.copy, &to),
        Action::Update { .. } => Vec::new(),
        Action::Delete { live, cause } => Vec::from_iter(of_deletion(object, event, &live, cause)),
        Action::RefuseToAdopt { live } => {
            let owner = object.parts.iter().position(|it| Some(&it.release.id) == live.owner);
            vec![Harm::NotAdopted { owner }]
        }
        Action::HookFindsIt => vec![Harm::HookFindsIt],
        Action::FindsItsHook => vec![Harm::FindsItsHook],
    }
}

fn of_deletion(object: &Object, event: &Event, live: &Live, cause: Deletion) -> Option<Harm> {
    if !live.is_original {
        return None;
    }
    // What it held counts, even where the last write has made it look as if it held nothing.
    let held = object.parts.iter().flat_map(|part| &part.old).chain([&live.copy]);
    let part = &object.parts[event.part];
    let becomes_hook = part.old.iter().all(|copy| copy.role == Role::Manifest)
        && !part.old.is_empty()
        && part.new.iter().any(|copy| matches!(copy.role, Role::Hook(_)));
    match held.filter_map(|copy| copy.listed?.data).next() {
        Some(data) => Some(Harm::DataDeleted { cause, stripped_by: live.stripped_by, data }),
        None => becomes_hook.then_some(Harm::DeletedToBecomeHook),
    }
}

fn of_update(helm: Helm, from: &Copy, to: &Copy) -> Vec<Harm> {
    let mut harms = Vec::new();
    let Some((old, new)) = from.listed.zip(to.listed) else { return harms };
    if old.claim_scale.zip(new.claim_scale).is_some_and(|(old, new)| new.deletes_claims_of(old)) {
        harms.push(Harm::ClaimsScaledAway);
    }
    harms.extend(of_versions(old, new));
    if let Some((old, new)) = from.fields.zip(to.fields) {
        let other = if helm == Helm::V3 { Helms::Helm4 } else { Helms::Helm3 };
        let refused = old.fixed.refused_changes(&new.fixed).into_iter();
        let refused = refused.filter(|change| change.helms != other);
        let refused = Vec::from_iter(refused.map(|it| format!("`{}` {}", it.field, it.limit)));
        harms.extend((!refused.is_empty()).then_some(Harm::FieldsRefused(refused)));
        let uncertain = old.fixed.uncertain_changes(&new.fixed).into_iter();
        harms.extend(
            uncertain.map(|it| Harm::FieldUncertain { field: it.field, unless: it.unless }),
        );
    }
    harms
}

fn of_versions(old: &Listed, new: &Listed) -> Vec<Harm> {
    let is_listed = |it: &&String| new.versions.contains(it) || new.unserved_versions.contains(it);
    let listed = old.versions.iter().chain(&old.unserved_versions);
    let dropped = Vec::from_iter(listed.filter(|it| !is_listed(it)).cloned());
    let unserved = old.versions.iter().filter(|it| new.unserved_versions.contains(it));
    let unserved = Vec::from_iter(unserved.cloned());
    let lasting = old.storage_version.as_ref().filter(is_listed);
    let storage = lasting.or(new.storage_version.as_ref()).cloned().unwrap_or_default();
    let is_storage_new = lasting.is_none();
    let harms = [
        (!dropped.is_empty()).then_some(Harm::VersionsDropped {
            versions: dropped,
            storage,
            is_storage_new,
        }),
        (!unserved.is_empty()).then_some(Harm::VersionsUnserved { versions: unserved }),
    ];
    harms.into_iter().flatten().collect()
}

/// Where the cluster ends up unlike one on which the new bundle was installed afresh.
fn of_end(object: &Object, run: &Run) -> Vec<(Harm, usize)> {
    let mut harms = Vec::new();
    let mut deletions = run.events.iter().filter_map(|event| match event.action {
        Action::Delete { cause, .. } => Some((Harm::Vanishes { cause }, event.part)),
        _ => None,
    });
    let outlasts_install = |copy: &Copy| match copy.role {
        Role::Manifest => copy.is_rendered_on(Phase::Upgrade),
        Role::Prerequisite | Role::Dropped { .. } => true,
        Role::Hook(role) => role.hook.runs_on_apply() && !role.is_deleted_after,
    };
    let mut new_copies = object.parts.iter().flat_map(|part| &part.new);
    if run.live.is_none() && new_copies.any(outlasts_install) {
        harms.extend(deletions.next_back());
    }
    for (position, part) in object.parts.iter().enumerate() {
        for copy in part.new.iter().filter(|_| part.operation.is_some()) {
            let is_upgraded = part.operation == Some(Operation::Upgrade);
            let harm = match copy.role {
                Role::Hook(role) => (copy.listed.is_some_and(|listed| listed.data.is_some())
                    && copy.is_rendered_on(Phase::Upgrade)
                    && role.hook.runs_during(Phase::Upgrade)
                    && role.is_deleted_before
                    && outlasts_install(copy))
                .then_some(Harm::DeletedAtEachUpgrade),
                Role::Prerequisite if is_upgraded && object.id.is_crd() => {
                    of_crds_folder(run, copy)
                }
                _ => None,
            };
            harms.extend(harm.map(|harm| (harm, position)));
        }
    }
    harms
}

/// Helm reads `crds/` only when it installs a release.
fn of_crds_folder(run: &Run, copy: &Copy) -> Option<Harm> {
    let Some(live) = run.live else { return run.events.is_empty().then_some(Harm::CrdNotCreated) };
    let (old, new) = live.copy.fields.zip(copy.fields)?;
    (run.events.is_empty() && old.crd_spec != new.crd_spec).then_some(Harm::CrdNotUpdated)
}
