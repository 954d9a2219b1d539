//! A change of one cluster: the releases that it has, and what the new plan does to each.

use std::collections::{BTreeMap, HashMap};

use super::fields::ObjectContent;
use super::release::{Coverage, Inventory, Operation, Release, ReleaseVersion, operation};
use crate::bundle::{Entry, LeftBehind, PlanFile};
use crate::deployment::{HelmRelease, Observed};
use crate::emit::helmfile::RunOrder;
use crate::emit::{self, Installer};
use crate::kube::{Helms, ObjectId, Scopes};

/// A bundle, with the objects of its releases.
pub struct PlanObjects<'a> {
    pub plan: &'a PlanFile,
    /// By block name. For a release that is not here, its list in the plan counts.
    pub inventories: HashMap<&'a str, Inventory>,
    /// By block name, the fields of the objects that the change touches, where they were rendered.
    pub fields: HashMap<&'a str, &'a [ObjectContent]>,
}

pub struct Change<'a> {
    pub old: &'a PlanFile,
    pub new: Option<&'a PlanFile>,
    pub releases: Vec<Release<'a>>,
    pub installer: &'static Installer,
    pub run_order: RunOrder<'a>,
    /// For a report of every hazard, the new plans of all targets. `None` for the guard.
    pub new_plans: Option<&'a [&'a PlanFile]>,
    /// `None` where an earlier bundle stands for the cluster.
    pub observations: Option<&'a Observations>,
    /// Those that may apply it.
    pub helms: Helms,
}

/// The objects that were looked up on the cluster. `None` for one that is not there.
pub type Observations = HashMap<ObjectId, Option<Observed>>;

impl<'a> PlanObjects<'a> {
    /// With no more than the plan lists.
    pub fn new(plan: &'a PlanFile) -> Self {
        Self { plan, inventories: HashMap::new(), fields: HashMap::new() }
    }

    fn version(&self, entry: &'a Entry) -> ReleaseVersion<'a> {
        let block = entry.name.as_str();
        let inventory = self.inventories.get(block).cloned();
        let inventory = inventory.unwrap_or_else(|| Inventory::of_entry(self.plan, entry));
        ReleaseVersion::new(
            block,
            Some(entry),
            inventory,
            self.fields.get(block).copied().unwrap_or_default(),
        )
    }
}

impl<'a> Change<'a> {
    /// `new` is `None` where the target is removed.
    pub fn new(
        old: &PlanObjects<'a>,
        left_behind: &'a LeftBehind,
        new: Option<&PlanObjects<'a>>,
    ) -> Self {
        let mut sides = BTreeMap::<HelmRelease, [Option<ReleaseVersion>; 2]>::new();
        for left in &left_behind.releases {
            let inventory = Inventory { objects: left.holds[..].into(), coverage: Coverage::Data };
            let version = ReleaseVersion {
                block: &left.block,
                entry: None,
                is_remembered: true,
                inventory,
                fields: &[],
            };
            sides.entry(left.release.clone()).or_default()[0] = Some(version);
        }
        for entry in old.plan.entries().filter(|entry| entry.inputs.installed()) {
            let (mut version, before) =
                (old.version(entry), &mut sides.entry(entry.helm_release()).or_default()[0]);
            // An unread release holds at least what it held when it was last read.
            if let Some(remembered) = before.take() {
                version.inventory.objects = remembered.inventory.objects;
                version.is_remembered = true;
            }
            *before = Some(version);
        }
        for (side, entry) in new.iter().flat_map(|it| it.plan.entries().map(move |e| (it, e))) {
            sides.entry(entry.helm_release()).or_default()[1] = Some(side.version(entry));
        }
        let mut dropped = HashMap::<_, Vec<_>>::new();
        for left in &left_behind.objects {
            sides.entry(left.release.clone()).or_default();
            dropped.entry(&left.release).or_default().push(left);
        }
        // A controller that has run the old bundle too takes down what a block no longer names.
        let installer = emit::installer(new.map_or(old.plan, |it| it.plan).output);
        let same_tool = new.filter(|it| it.plan.output == old.plan.output);
        let controller = installer.controller.as_ref().zip(same_tool);
        let blocks = controller.map(|(_, new)| new.plan.index()).unwrap_or_default();
        let controllers_way = |before: &ReleaseVersion, id: &HelmRelease| {
            let (old, (_, new)) = before.entry.zip(blocks.get(before.block))?;
            if new.helm_release() != *id {
                return Some(Operation::Uninstall);
            }
            let is_other_chart = old.inputs.chart.name != new.inputs.chart.name;
            (is_other_chart && controller?.0.reinstalls_for_other_chart)
                .then_some(Operation::Reinstall)
        };
        let uninstalled_in = |before: &ReleaseVersion, id: &HelmRelease| {
            let (_, (_, new)) = before.entry.zip(blocks.get(before.block))?;
            let has_moved = new.namespace != id.namespace;
            (has_moved && controller?.0.uninstalls_in_new_namespace).then_some(&*new.namespace)
        };
        let releases = sides.into_iter().map(|(id, [before, after])| {
            let (plan, version) = new
                .zip(after.as_ref())
                .map_or((old.plan, before.as_ref()), |it| (it.0.plan, Some(it.1)));
            let context = version.and_then(|it| it.kube_context());
            Release {
                operation: match before.as_ref().and_then(|it| controllers_way(it, &id)) {
                    // Another block has taken the name.
                    Some(Operation::Uninstall) if after.is_some() => Some(Operation::Reinstall),
                    way => way.or_else(|| operation(before.as_ref(), after.as_ref())),
                },
                uninstalled_in: before.as_ref().and_then(|it| uninstalled_in(it, &id)),
                dropped: dropped.remove(&id).unwrap_or_default(),
                kube_context: context.or(plan.kube_context.as_deref()),
                id,
                before,
                after,
            }
        });
        Self {
            old: old.plan,
            new: new.map(|side| side.plan),
            releases: releases.collect(),
            installer,
            run_order: RunOrder::of(new.map(|side| side.plan)),
            new_plans: None,
            observations: None,
            helms: Helms::Both,
        }
    }

    /// By the CRDs of both plans.
    pub(super) fn scopes(&self) -> Scopes<'_> {
        let versions = self.releases.iter().flat_map(|it| it.before.iter().chain(&it.after));
        let objects = versions.flat_map(|version| version.inventory.objects.iter());
        let defined = objects.filter_map(|object| object.defines.as_ref());
        Scopes(defined.map(|it| ((&*it.group, &*it.kind), it.namespaced)).collect())
    }

    /// For a report of every hazard. `new_plans` are those of all targets.
    pub fn in_report(self, new_plans: &'a [&'a PlanFile]) -> Self {
        Self { new_plans: Some(new_plans), ..self }
    }
}
