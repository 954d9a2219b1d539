//! A change of one cluster: the releases that it has, and what the new plan does to each.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tierup_lang::{ChartMode, KindPattern};

use super::fields::ObjectContent;
use crate::bundle::{Bundle, Entry, LeftBehind, LeftObject, PlanFile};
use crate::deployment::{HelmRelease, Listed, Observed};
use crate::emit::helmfile::RunOrder;
use crate::emit::{self, Installer};
use crate::kube::{self, Helms, ObjectId, Scopes};

/// What is known of the objects of one version of a release.
#[derive(Clone)]
pub struct Inventory {
    pub objects: Arc<[Listed]>,
    pub coverage: Coverage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// Objects that hold data may be missing, as where the chart is unread.
    Incomplete,
    /// All that hold data.
    Data,
    All,
}

/// A bundle, with the objects of its releases.
pub struct PlanObjects<'a> {
    pub plan: &'a PlanFile,
    /// By block name. For a release that is not here, its list in the plan counts.
    pub inventories: HashMap<&'a str, Inventory>,
    /// By block name, the fields of the objects that the change touches, where they were rendered.
    pub fields: HashMap<&'a str, &'a [ObjectContent]>,
}

/// What the tool has Helm do to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Install,
    Upgrade,
    Uninstall,
    /// `updateStrategy: reinstallIfForbidden`, after an upgrade that the API server refuses; or a
    /// controller's way to a chart of another name.
    Reinstall,
}

/// One Helm release, before and after.
pub struct Release<'a> {
    pub id: HelmRelease,
    /// `None` where it is not installed.
    pub before: Option<ReleaseVersion<'a>>,
    /// `None` where the new plan does not mention it.
    pub after: Option<ReleaseVersion<'a>>,
    /// `None` where it is left as it is.
    pub operation: Option<Operation>,
    /// Objects that it dropped in an earlier change, and that outlived that.
    pub dropped: Vec<&'a LeftObject>,
    pub kube_context: Option<&'a str>,
}

/// A release as one bundle has it.
pub struct ReleaseVersion<'a> {
    pub block: &'a str,
    /// `None` where only `left-behind.json` remembers it.
    pub entry: Option<&'a Entry>,
    pub inventory: Inventory,
    /// Its objects come from `left-behind.json`.
    is_remembered: bool,
    pub fields: &'a [ObjectContent],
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

impl Inventory {
    /// Every object of a release that this run has compiled. `None` where it is not rendered.
    pub fn of_compiled(bundle: &Bundle, entry: &Entry, kinds: &[KindPattern]) -> Option<Self> {
        let objects = bundle
            .plan
            .renders(entry)
            .then(|| bundle.releases[&entry.name].objects(kinds, |_| true))?;
        Some(Self { objects: objects.into(), coverage: Coverage::All })
    }

    /// What the plan itself lists.
    pub fn of_entry(plan: &PlanFile, entry: &Entry) -> Self {
        let coverage = match entry.inputs.crd_release {
            _ if !entry.inputs.installed() => Coverage::All,
            _ if plan.charts == ChartMode::Unread => Coverage::Incomplete,
            // Besides its CRDs it has only a marker, which no other release can name.
            Some(_) => Coverage::All,
            None if plan.data_rules.cover(&[]) => Coverage::Data,
            None => Coverage::Incomplete,
        };
        Self { objects: entry.holds.clone(), coverage }
    }
}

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
            match controller?.0.reinstalls_for_other_chart
                && old.inputs.chart.name != new.inputs.chart.name
            {
                _ if new.helm_release() != *id => Some(Operation::Uninstall),
                is_other_chart => is_other_chart.then_some(Operation::Reinstall),
            }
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

fn operation(before: Option<&ReleaseVersion>, after: Option<&ReleaseVersion>) -> Option<Operation> {
    let (after, entry) = after.and_then(|after| Some((after, after.entry?)))?;
    let Some(before) = before else {
        return entry.inputs.installed().then_some(Operation::Install);
    };
    // The objects are those from before it became unread, and they were never checked since.
    let is_read_again = before.is_remembered && after.inventory.coverage != Coverage::Incomplete;
    if !entry.inputs.installed() {
        Some(Operation::Uninstall)
    } else if before.entry.is_some_and(|old| old.hash == entry.hash) && !is_read_again {
        // `helmfile apply` skips it, and `sync` does no more than it did with the old bundle.
        None
    } else if after.reinstalls(before) {
        Some(Operation::Reinstall)
    } else {
        Some(Operation::Upgrade)
    }
}

impl<'a> Release<'a> {
    /// The name of its block: the newest.
    pub fn block(&self) -> &'a str {
        let block = self.after.as_ref().or(self.before.as_ref()).map(|version| version.block);
        block.or_else(|| Some(&self.dropped.first()?.block)).unwrap_or_default()
    }

    /// Its entry in the new plan.
    pub fn entry(&self) -> Option<&'a Entry> {
        self.after.as_ref()?.entry
    }

    /// The start of a kubectl command for its cluster.
    pub fn kubectl(&self) -> String {
        kube::kubectl(self.kube_context)
    }

    /// What names it to a Helm command.
    pub fn helm_arguments(&self) -> String {
        format!("{} {}", self.id.name, kube::helm_flags(&self.id.namespace, self.kube_context))
    }

    pub(super) fn is_reinstalled(&self) -> bool {
        self.before
            .as_ref()
            .zip(self.after.as_ref())
            .is_some_and(|(before, after)| after.reinstalls(before))
    }

    /// Whether it is a `NAME-crds` release.
    pub fn is_crd_release(&self) -> bool {
        let entry = self.entry().or_else(|| self.before.as_ref()?.entry);
        entry.is_some_and(|entry| entry.inputs.crd_release.is_some())
    }

    /// Whether Helm installs or upgrades it from a chart whose objects are unknown.
    pub fn becomes_unknown(&self) -> bool {
        let is_unknown = |after: &ReleaseVersion| after.inventory.coverage == Coverage::Incomplete;
        self.operation.is_some() && self.after.as_ref().is_some_and(is_unknown)
    }
}

impl<'a> ReleaseVersion<'a> {
    pub fn new(
        block: &'a str,
        entry: Option<&'a Entry>,
        inventory: Inventory,
        fields: &'a [ObjectContent],
    ) -> Self {
        Self { block, entry, inventory, is_remembered: false, fields }
    }

    /// Whether helmfile uninstalls `before` to get to this version.
    fn reinstalls(&self, before: &Self) -> bool {
        self.entry.is_some_and(|entry| entry.inputs.helmfile.may_reinstall)
            && ObjectContent::forbid_update(before.fields, self.fields)
    }

    pub fn creates_namespace(&self) -> bool {
        let inputs = self.entry.map(|entry| &entry.inputs).filter(|inputs| inputs.installed());
        inputs.is_some_and(|it| it.creates_namespace())
    }

    /// The context that the release itself names.
    pub fn kube_context(&self) -> Option<&'a str> {
        self.entry?.inputs.helmfile.kube_context.as_deref()
    }
}
