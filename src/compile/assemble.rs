//! Joins the plan and the renders of a target into its deployment.

use std::collections::BTreeMap;
use std::sync::Arc;

use tierup_cache::Digest;
use tierup_lang::{BundleSettings, ChartMode, CrdMode, Map, Release, RemoteChart, Result, Spanned};
use tierup_registry::ResolvedChart;

use crate::deployment::{
    ChartId, DeployedRelease, HelmRelease, Inputs, Listed, Place, RenderedObjects,
};
use crate::derive::Deriver;
use crate::facts::{Facts, Object};
use crate::helm::Invocation;
use crate::inspect::{PinnedChart, PinnedRelease, RenderedRelease};
use crate::passthrough::Passthrough;
use crate::plan::{CrdRelease, PlannedRelease};

/// What a `NAME-crds` release takes from its owner, so that it reaches the same cluster and selectors.
const INHERITED_KEYS: [&str; 2] = ["kubeContext", "labels"];

/// All that is known of one release of the plan. For a `NAME-crds` release, `pinned` and `rendered`
/// are its owner's.
pub struct Parts<'a> {
    pub planned: &'a PlannedRelease,
    pub pinned: &'a PinnedRelease,
    pub rendered: &'a RenderedRelease,
    pub settings: &'a BundleSettings,
}

impl Parts<'_> {
    pub fn assemble(&self, deriver: &Deriver) -> Result<DeployedRelease> {
        match &self.planned.crd_release {
            Some(crds) => self.crd_release(crds, deriver),
            None => self.declared_release(deriver),
        }
        .map_err(|error| PinnedRelease::blame(&self.pinned.release, error))
    }

    fn declared_release(&self, deriver: &Deriver) -> Result<DeployedRelease> {
        let Self { planned, pinned, rendered, settings } = *self;
        let adjust = |chart| deriver.without_crds(chart, &planned.removed_crds);
        let chart = rendered.chart.as_ref().map(adjust).transpose()?;
        let (id, link, access) = match &pinned.chart {
            PinnedChart::Render(source) | PinnedChart::Known(source, _) => {
                let source = pinned.with_crds.as_ref().unwrap_or(source);
                let published = chart.as_ref().and_then(|chart| chart.link.as_ref());
                let link = published.filter(|_| settings.charts == ChartMode::Linked);
                (chart_id(source), link.cloned(), source.access.clone())
            }
            PinnedChart::Unfetched(remote) => (unread_id(remote), Some(remote.clone()), None),
        };
        let keys = |list: &[Spanned<String>]| list.iter().map(|key| key.value.clone()).collect();
        let (declared, plain) =
            (&pinned.release, self.plain(id, &rendered.invocation, &pinned.helmfile));
        let inputs = Inputs {
            link,
            patches: rendered.patches,
            removed_crds: planned.removed_crds.clone(),
            skip_crds: declared.crds == CrdMode::Skip,
            is_namespace: declared.declared_namespace.is_some(),
            values_from: declared.values_from.clone(),
            wait: declared.wait,
            self_ref_crds: declared.self_ref_crds,
            needs: keys(&declared.needs),
            after: keys(&declared.after),
            provides: declared.provides.clone(),
            ..plain.inputs
        };
        let mut release = DeployedRelease {
            inputs,
            declared: Some(declared.clone()),
            chart,
            access,
            facts: rendered.facts.clone(),
            rendering: rendered.rendering.clone(),
            upgrade_facts: rendered.upgrade.clone(),
            doubt: rendered.doubt,
            ..plain
        };
        release.holds = release.objects(&settings.data_kinds, |it| it.is_guarded(settings)).into();
        Ok(release)
    }

    fn crd_release(&self, crds: &CrdRelease, deriver: &Deriver) -> Result<DeployedRelease> {
        let (name, owner) = (&self.planned.name, &self.pinned.release);
        let chart = deriver.crd_release(name, self.rendered, crds)?;
        let mut keys = owner.helmfile.written.clone();
        // Where the owner adopts its objects, this one must adopt its marker.
        let adopts = |key: &str| key == "takeOwnership" && owner.helmfile.take_ownership;
        keys.retain(|key, _| INHERITED_KEYS.contains(&&**key) || adopts(key));
        let helmfile = Passthrough { keys: keys.into(), files: BTreeMap::new() };
        let (kubernetes, values) = (self.settings.kubernetes, Map::new().into());
        let invocation = Invocation::new(name, &owner.namespace, kubernetes, &values, &helmfile)?;
        let mut release = self.plain(chart_id(&chart), &invocation, &helmfile);
        release.inputs.crd_release = Some(crds.clone());
        let holds = listed_crds(crds, owner, &self.rendered.facts).into();
        Ok(DeployedRelease { chart: Some(chart), holds, ..release })
    }

    /// What both sorts of release have in common.
    fn plain(
        &self,
        chart: ChartId,
        invocation: &Invocation,
        helmfile: &Passthrough,
    ) -> DeployedRelease {
        let digests = helmfile.files.iter().map(|(path, file)| (path.clone(), Digest::of(file)));
        let inputs = Inputs {
            name: invocation.name.clone(),
            namespace: invocation.namespace.clone(),
            chart,
            values: Digest::of(&*invocation.values),
            values_from: Vec::new(),
            kubernetes: invocation.kubernetes.clone(),
            apis: invocation.apis.clone(),
            wait: true,
            timeout: self.pinned.release.timeout,
            create_namespace: self.planned.creates_namespace,
            self_ref_crds: false,
            link: None,
            patches: None,
            removed_crds: Default::default(),
            skip_crds: false,
            is_namespace: false,
            crd_release: None,
            needs: Vec::new(),
            after: Vec::new(),
            provides: Vec::new(),
            helmfile: helmfile.keys.clone(),
            helmfile_files: digests.collect(),
        };
        DeployedRelease {
            id: self.planned.id,
            key: self.planned.key.clone(),
            inputs,
            declared: None,
            chart: None,
            access: None,
            invocation: invocation.clone(),
            files: helmfile.files.clone(),
            facts: Arc::default(),
            rendering: None,
            upgrade_facts: None,
            holds: Arc::default(),
            doubt: None,
            uses_bundle_kinds: self.planned.uses_bundle_kinds,
            can_await_jobs: self.planned.can_await_jobs,
            awaited: self.planned.awaited.clone(),
        }
    }
}

fn chart_id(chart: &ResolvedChart) -> ChartId {
    ChartId { name: chart.name.clone(), version: chart.version.clone(), digest: Some(chart.digest) }
}

fn unread_id(remote: &RemoteChart) -> ChartId {
    let (name, version) = match remote {
        RemoteChart::Repository { name, version, .. } => (Some(name.as_str()), version),
        RemoteChart::Oci { reference, version } => {
            (reference.split('@').next().and_then(|path| path.rsplit('/').next()), version)
        }
        RemoteChart::Git { .. } => unreachable!("charts in git are always fetched"),
    };
    ChartId {
        name: name.unwrap_or_default().into(),
        version: version.clone().unwrap_or_default(),
        digest: None,
    }
}

/// The CRDs of a `NAME-crds` release, as it renders them.
fn listed_crds(crds: &CrdRelease, owner: &Release, facts: &Facts) -> Vec<Listed> {
    let is_its = |it: &Object| crds.managed.contains(&it.name) || crds.primed.contains(&it.name);
    let renders = RenderedObjects { namespace: &owner.namespace, install: facts, upgrade: None };
    let mut listed = renders.list(&[], |object| object.crd.is_some() && is_its(object));
    listed.dedup_by(|one, other| one.name == other.name);
    let owner = HelmRelease { namespace: owner.namespace.clone(), name: owner.name.clone() };
    let as_rendered = |crd: Listed| match crds.managed.contains(&crd.name) {
        true => Listed {
            place: Place::Manifest,
            hook: None,
            keep: true,
            keep_at_uninstall: true,
            ..crd
        },
        false => {
            let primed_for = (crd.place != Place::CrdsFolder).then(|| owner.clone());
            Listed { place: Place::CrdsFolder, hook: None, primed_for, ..crd }
        }
    };
    listed.into_iter().map(as_rendered).collect()
}
