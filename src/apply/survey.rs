//! Compares a plan with the records on its cluster.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use tierup_lang::{Diagnostic, Result};

use super::helmfile::Helmfile;
use super::secrets;
use super::source::Selected;
use super::standing::{Reason, Standing};
use crate::bundle::{Entry, PlanFile};
use crate::cluster::{Cluster, Owner, Record};
use crate::deployment::HelmRelease;
use crate::text::first_few;

type Records = BTreeMap<HelmRelease, Record>;

pub struct Survey<'a> {
    pub target: &'a Selected,
    /// The target's own, and then those that a release's `helmfile.kubeContext` names.
    pub clusters: Vec<Arc<Cluster>>,
    /// Those of the plan in its order, and then those left behind.
    pub releases: Vec<Standing<'a>>,
    /// By cluster, of every release on it.
    pub(super) records: Vec<Records>,
    /// Releases of another bundle or target become this one's.
    takes_over: bool,
}

impl<'a> Survey<'a> {
    /// `context` counts only where the target has no `kube_context`.
    pub fn take(target: &'a Selected, context: Option<&str>, takes_over: bool) -> Result<Self> {
        let plan = target.plan();
        let mut clusters =
            vec![Arc::new(Cluster::connect(plan.kube_context.as_deref().or(context))?)];
        for context in plan.entries().filter_map(own_context) {
            if clusters.iter().all(|known| known.context.as_deref() != Some(context)) {
                clusters.push(Arc::new(Cluster::connect(Some(context))?));
            }
        }
        let mut survey =
            Self { target, clusters, releases: Vec::new(), records: Vec::new(), takes_over };
        survey.judge(survey.read_records()?)?;
        Ok(survey)
    }

    /// Reads the clusters again. Returns whether any record has changed.
    pub fn refresh(&mut self) -> Result<bool> {
        let records = self.read_records()?;
        let has_changed = records != self.records;
        if has_changed {
            self.judge(records)?;
        }
        Ok(has_changed)
    }

    fn read_records(&self) -> Result<Vec<Records>> {
        self.clusters.iter().map(|cluster| cluster.records()).collect()
    }

    fn judge(&mut self, records: Vec<Records>) -> Result<()> {
        let plan = self.target.plan();
        if !self.takes_over {
            require_same_target(plan, &records[0], &self.clusters[0].title())?;
        }
        let standing = |entry: &'a Entry| {
            let is_its = |cluster: &Arc<Cluster>| {
                own_context(entry).is_some_and(|it| cluster.context.as_deref() == Some(it))
            };
            let cluster = self.clusters.iter().position(is_its).unwrap_or(0);
            let (id, name) = (entry.helm_release(), plan.name.as_deref());
            let record = records[cluster].get(&id);
            let holder = record
                .and_then(Record::owner)
                .filter(|_| self.takes_over)
                .map(|it| it.bundle.as_deref());
            Standing {
                key: entry.name.clone(),
                reason: Reason::of(entry, record, holder.unwrap_or(name)),
                owner: Owner::new(name, plan.target.as_deref(), cluster > 0),
                entry: Some(entry),
                record: record.cloned(),
                secrets: None,
                id,
                cluster,
            }
        };
        self.releases =
            plan.entries().map(standing).chain(left_behind(plan, &records[0])).collect();
        self.records = records;
        Ok(())
    }

    /// Resolves the secrets of each release that is current by its hash, and compares them too.
    pub fn check_secrets(&mut self, helmfile: impl Fn() -> Result<Helmfile>) -> Result<()> {
        let target = self.target;
        let is_doubtful = |it: &&mut Standing| {
            it.reason == Reason::AsApplied
                && it.entry.is_some_and(|entry| secrets::are_used(target, entry))
        };
        let doubtful = Vec::from_iter(self.releases.iter_mut().filter(is_doubtful));
        if doubtful.is_empty() {
            return Ok(());
        }
        let helmfile = helmfile()?;
        doubtful.into_par_iter().for_each(|release| {
            let context = self.clusters[release.cluster].context.as_deref();
            release.secrets =
                release.entry.and_then(|entry| secrets::digest(target, entry, &helmfile, context));
            match release.secrets.zip(release.stamp().and_then(|stamp| stamp.secrets)) {
                Some((now, applied)) if now == applied => {}
                Some(_) => release.reason = Reason::Secrets,
                None => release.reason = Reason::UnknownSecrets,
            }
        });
        Ok(())
    }
}

fn own_context(entry: &Entry) -> Option<&str> {
    entry.inputs.helmfile.kube_context.as_deref().filter(|context| !context.is_empty())
}

/// The releases that this bundle installed, and no longer has.
fn left_behind<'a>(plan: &PlanFile, records: &Records) -> Vec<Standing<'a>> {
    if plan.name.is_none() || plan.partial {
        return Vec::new();
    }
    let planned = HashSet::<_>::from_iter(plan.entries().map(Entry::helm_release));
    let mut keys = HashSet::<_>::from_iter(plan.entries().map(|entry| entry.name.clone()));
    let is_ours =
        |record: &Record| record.owner().is_some_and(|it| it.bundle == plan.name && !it.is_guest);
    let left = records.iter().filter(|(id, record)| is_ours(record) && !planned.contains(id));
    let standing = |(id, record): (&HelmRelease, &Record)| {
        let block = record.stamp.as_ref().map_or(&id.name, |stamp| &stamp.block);
        Standing {
            key: if keys.insert(block.clone()) { block.clone() } else { id.to_string() },
            id: id.clone(),
            entry: None,
            cluster: 0,
            record: Some(record.clone()),
            reason: Reason::LeftBehind,
            owner: Owner::new(plan.name.as_deref(), plan.target.as_deref(), false),
            secrets: None,
        }
    };
    left.map(standing).collect()
}

/// A release that no named bundle has is taken to be of this bundle if the plan has it too.
fn require_same_target(plan: &PlanFile, records: &Records, cluster: &str) -> Result<()> {
    let ours = Owner::new(plan.name.as_deref(), plan.target.as_deref(), false);
    let planned = HashSet::<_>::from_iter(plan.entries().map(Entry::helm_release));
    let others = Vec::from_iter(records.iter().filter_map(|(id, record)| {
        let owner =
            record.owner().filter(|owner| !owner.is_guest && owner.target != ours.target)?;
        let is_same_bundle =
            if owner.bundle.is_some() { owner.bundle == ours.bundle } else { planned.contains(id) };
        Some((owner.target.as_ref().filter(|_| is_same_bundle)?, id))
    }));
    let Some((other, _)) = others.first() else { return Ok(()) };
    let target = plan.target_name();
    Err(Diagnostic::error(format!(
        "{cluster} holds target `{other}` of this bundle, not `{target}`"
    ))
    .note(format!("it has {}", first_few(others.iter().map(|(_, id)| id), 4)))
    .help(format!("name the right cluster with `--context`, or give `{target}` a `kube_context`"))
    .help("if the target was renamed, apply with `--take-over`")
    .into())
}
