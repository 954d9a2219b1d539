//! A change whose baseline is a running cluster, and not an earlier bundle.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::change::{Change, Observations};
use super::object::{Copy, Object, Part, Role};
use super::release::{Operation, Release, ReleaseVersion};
use super::{harm, removed_apis, runs};
use crate::bundle::PlanFile;
use crate::deployment::HelmRelease;
use crate::emit::helmfile::RunOrder;
use crate::kube::{Helms, ObjectId};

/// One release of the cluster or the plan.
pub struct OnCluster<'a> {
    pub id: HelmRelease,
    /// What Helm has stored. `None` where it is not installed.
    pub stored: Option<ReleaseVersion<'a>>,
    /// `None` where it is uninstalled and the plan has no entry for that.
    pub wanted: Option<ReleaseVersion<'a>>,
    pub operation: Option<Operation>,
}

impl<'a> Change<'a> {
    pub fn on_cluster(
        plan: &'a PlanFile,
        releases: Vec<OnCluster<'a>>,
        kube_context: Option<&'a str>,
        observations: &'a Observations,
        helms: Helms,
    ) -> Self {
        let release = |OnCluster { id, stored, wanted, operation }| {
            let mut release = Release {
                id,
                before: stored,
                after: wanted,
                operation,
                uninstalled_in: None,
                dropped: Vec::new(),
                kube_context,
            };
            if operation == Some(Operation::Upgrade) && release.is_reinstalled() {
                release.operation = Some(Operation::Reinstall);
            }
            release
        };
        Self {
            old: plan,
            new: Some(plan),
            releases: releases.into_iter().map(release).collect(),
            installer: crate::emit::installer(plan.output),
            run_order: RunOrder::of(Some(plan)),
            new_plans: None,
            observations: Some(observations),
            helms,
        }
    }

    /// The objects whose live state decides a hazard. Left out are those that one release goes on
    /// rendering with no harm, and new ones that hold no data.
    pub fn objects_to_observe(&self) -> Vec<ObjectId> {
        let matters = |object: &&Object| {
            let is_in_manifest =
                |copies: &[Copy]| copies.iter().any(|it| it.role == Role::Manifest);
            let mut active = object.parts.iter().filter(|part| part.operation.is_some());
            let moves = |part: &Part| match is_in_manifest(&part.old) {
                true => part.wanted_in_manifest().is_none(),
                false => part.new.iter().any(Copy::holds_data),
            };
            active.any(moves) || !harm::find(object, &self.run_order).is_empty()
        };
        Object::all(self, &self.scopes()).iter().filter(matters).map(|it| it.id.owned()).collect()
    }

    /// The pairs of releases that the hazards take to run in this order, though no edge may say so:
    /// they share an object, or the first has objects of an API that the second withdraws.
    pub fn assumed_order(&self) -> BTreeSet<(HelmRelease, HelmRelease)> {
        let objects = Object::all(self, &self.scopes());
        let (mut pairs, mut withdrawn) = (HashSet::new(), HashMap::<_, Vec<&Part>>::new());
        let mut add = |first: &Part, second: &Part| {
            if runs::is_planned_before(first, second, &self.run_order) {
                pairs.insert((first.release.id.clone(), second.release.id.clone()));
            }
        };
        let active = |part: &&Part| part.operation.is_some();
        for object in &objects {
            let parts = || object.parts.iter().filter(active);
            for holder in parts()
                .filter(|it| it.old.iter().chain(&it.new).any(|it| it.role == Role::Manifest))
            {
                parts().for_each(|other| _ = (add(holder, other), add(other, holder)));
            }
            let harms = object.id.is_crd().then(|| harm::find(object, &self.run_order));
            for withdrawal in removed_apis::withdrawals(object, &harms.unwrap_or_default()) {
                withdrawn
                    .entry((withdrawal.api.group, withdrawal.api.kind))
                    .or_default()
                    .extend(parts());
            }
        }
        for object in objects.iter().filter(|it| !withdrawn.is_empty() && it.id.is_custom()) {
            let providers = withdrawn.get(&(object.id.group.into(), object.id.kind.into()));
            for user in object.parts.iter().filter(active).filter(|part| !part.old.is_empty()) {
                providers.into_iter().flatten().for_each(|provider| add(user, provider));
            }
        }
        pairs.into_iter().collect()
    }
}
