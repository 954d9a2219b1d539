//! One Helm release before and after a change, and what is known of its objects.

use std::sync::Arc;

use tierup_lang::{ChartMode, KindPattern};

use super::fields::ObjectContent;
use crate::bundle::{Bundle, Entry, LeftObject, PlanFile};
use crate::deployment::{HelmRelease, Listed};
use crate::kube;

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
    /// The namespace that its block moves to, where the controller's uninstall looks there for each
    /// object that names none.
    pub uninstalled_in: Option<&'a str>,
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
    pub(super) is_remembered: bool,
    pub fields: &'a [ObjectContent],
}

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

/// What a tool that knows only the new plan does to get from one version to the other.
pub fn operation(
    before: Option<&ReleaseVersion>,
    after: Option<&ReleaseVersion>,
) -> Option<Operation> {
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
