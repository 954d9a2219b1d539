//! The guard of `apply` and `destroy`: what the tasks would do to what the cluster really has.

use std::collections::{BTreeSet, HashMap, HashSet};

use rayon::prelude::*;
use tierup_lang::{Diagnostic, Error, Result};
use tierup_registry::Resolver;

use super::contents::{Contents, Reader};
use super::history::{self, History};
use super::openapi::{self, DefinedKinds};
use super::standing::Standing;
use super::survey::Survey;
use super::task::{Action, Goal, Task};
use super::{losses, replicas};
use crate::bundle::Entry;
use crate::cluster::{Cluster, OperatedKinds};
use crate::compile::Compiler;
use crate::deployment::{HelmRelease, Listed};
use crate::diff::Charts;
use crate::facts::Facts;
use crate::hazard::{Allow, Change, Inventory, Observations, OnCluster, Operation, ReleaseVersion};
use crate::kube::Helms;

pub struct Guard<'a> {
    pub survey: &'a Survey<'a>,
    pub goal: Goal,
    pub allow: &'a [Allow],
    pub compiler: &'a Compiler,
    pub resolver: &'a Resolver,
    /// Whether helmfile runs the Helm that tierup renders with.
    pub has_same_helm: bool,
}

/// Releases go by their position in the survey.
#[derive(Default)]
pub struct Findings {
    /// An error for each destructive change that is not allowed, and a warning for the other hazards.
    pub hazards: Vec<Diagnostic>,
    pub(super) histories: HashMap<usize, History>,
    /// Pairs that must run in this order for the hazards to hold.
    pub(super) assumed_order: Vec<(usize, usize)>,
    /// Those in which Helm's OpenAPI validation would check nothing.
    pub(super) validated_by_server: HashSet<usize>,
}

/// A release as the model is to see it.
struct Subject<'a> {
    id: HelmRelease,
    block: String,
    entry: Option<&'a Entry>,
    operation: Option<Operation>,
    stored: Option<Contents>,
    wanted: Option<Contents>,
}

impl Findings {
    pub fn is_destructive(&self) -> bool {
        self.hazards.iter().any(|hazard| !hazard.is_warning)
    }

    /// For the release at a position: what it has, and the kinds that it may operate.
    pub(super) fn operator(
        &self,
        position: usize,
        release: &Standing,
    ) -> Option<(&Facts, OperatedKinds)> {
        let facts = &self.histories.get(&position)?.baseline.as_ref()?.facts;
        Some((facts, OperatedKinds::of(facts, release.entry.map_or(&[], |entry| &entry.holds))))
    }
}

impl<'a> Guard<'a> {
    pub fn check(&self, tasks: &[Task]) -> Result<Findings> {
        let reader = Reader {
            target: self.survey.target,
            compiler: self.compiler,
            charts: Charts::new(self.resolver),
            defined_kinds: DefinedKinds::of(self.survey.target.plan()),
        };
        let mut findings = Findings::default();
        for position in 0..self.survey.clusters.len() {
            let is_here = |task: &&Task| {
                self.survey.releases[task.release].cluster == position
                    && task.action != Action::Refuse
            };
            let tasks = Vec::from_iter(tasks.iter().filter(is_here).copied());
            if !tasks.is_empty() {
                self.check_cluster(position, &tasks, &reader, &mut findings)?;
            }
        }
        Ok(findings)
    }

    fn check_cluster(
        &self,
        position: usize,
        tasks: &[Task],
        reader: &Reader,
        findings: &mut Findings,
    ) -> Result<()> {
        let (survey, cluster) = (self.survey, &*self.survey.clusters[position]);
        let histories = history::read(cluster, &survey.releases, tasks)?;
        // Where nothing installed changes, no object can move, and the data that the plan lists is enough.
        let needs_all = histories.values().any(|history| history.baseline.is_some());
        let subject =
            |task: &Task| self.subject(task, &histories[&task.release], reader, needs_all);
        let mut subjects = Error::gather(tasks.par_iter().map(subject).collect::<Vec<_>>())?;
        if needs_all && openapi::validates_fields(cluster) {
            let is_left = |it: &Subject| it.wanted.as_ref().is_some_and(|it| it.is_left_to_server);
            let left = tasks.iter().zip(&subjects).filter(|(_, subject)| is_left(subject));
            findings.validated_by_server.extend(left.map(|(task, _)| task.release));
        }
        let here = || survey.releases.iter().enumerate().filter(|(_, it)| it.cluster == position);
        for (_, release) in
            here().filter(|(at, it)| !histories.contains_key(at) && it.record.is_some())
        {
            let planned =
                release.entry.map(|entry| Inventory::of_entry(survey.target.plan(), entry));
            subjects.extend(
                planned.map(|it| Subject::untouched(&release.id, &release.key, release.entry, it)),
            );
        }
        findings.histories.extend(histories);

        let ids = self.change(cluster, &subjects, &Observations::new()).objects_to_observe();
        let observations = Observations::from_iter(ids.iter().cloned().zip(cluster.observe(&ids)?));
        self.add_owners(position, &observations, reader, &mut subjects)?;

        let change = self.change(cluster, &subjects, &observations);
        let positions = HashMap::<_, _>::from_iter(here().map(|(at, release)| (&release.id, at)));
        let pairs = change.assumed_order().into_iter();
        findings
            .assumed_order
            .extend(pairs.filter_map(|(a, b)| Some((*positions.get(&a)?, *positions.get(&b)?))));
        let sides = losses::Sides {
            stored: subjects.iter().flat_map(|it| objects(&it.stored)).collect(),
            wanted: subjects.iter().flat_map(|it| objects(&it.wanted)).collect(),
        };
        let command = if self.goal == Goal::Destroy { "destroy" } else { "apply" };
        findings.hazards.extend(losses::report(
            cluster,
            change.hazards(self.allow),
            &sides,
            command,
        )?);
        Ok(())
    }

    fn subject(
        &self,
        task: &Task,
        history: &History,
        reader: &Reader,
        needs_all: bool,
    ) -> Result<Subject<'a>> {
        let (release, plan) = (&self.survey.releases[task.release], self.survey.target.plan());
        let revisions = history.baseline.iter().chain(&history.failed);
        let mut stored = history
            .baseline
            .is_some()
            .then(|| Contents::from(reader.stored(&release.id, revisions)));
        let entry = release.entry.filter(|_| self.goal != Goal::Destroy);
        let is_same =
            entry.zip(release.stamp()).is_some_and(|(entry, stamp)| entry.hash == stamp.hash);
        let wanted = match (entry, &mut stored) {
            (None, _) => None,
            (Some(entry), Some(stored)) if is_same && entry.inputs.crd_release.is_none() => {
                Some(stored.inventory.clone().into())
            }
            (Some(entry), stored) if needs_all && plan.renders(entry) => {
                let (wanted, old_fields) = reader.wanted(entry, history.baseline.as_ref())?;
                if let Some(stored) = stored {
                    stored.fields = old_fields;
                }
                Some(wanted)
            }
            (Some(entry), _) => Some(Inventory::of_entry(plan, entry).into()),
        };
        if let (Some(baseline), Some(stored), Some(wanted)) =
            (&history.baseline, &mut stored, &wanted)
        {
            replicas::correct(&self.survey.clusters[release.cluster], baseline, stored, wanted)?;
        }
        let operation = Some(match task.action {
            Action::Uninstall => Operation::Uninstall,
            _ if stored.is_some() => Operation::Upgrade,
            _ => Operation::Install,
        });
        Ok(Subject {
            id: release.id.clone(),
            block: release.key.clone(),
            entry,
            operation,
            stored,
            wanted,
        })
    }

    /// Reads the releases that own an observed object, unless a task has read them already.
    fn add_owners(
        &self,
        position: usize,
        observations: &Observations,
        reader: &Reader,
        subjects: &mut Vec<Subject<'a>>,
    ) -> Result<()> {
        let records = &self.survey.records[position];
        let mut owners =
            BTreeSet::from_iter(observations.values().filter_map(|it| it.as_ref()?.owner.as_ref()));
        subjects
            .iter()
            .filter(|it| it.operation.is_some())
            .for_each(|it| _ = owners.remove(&it.id));
        let revisions = Vec::from_iter(
            owners.into_iter().filter_map(|id| Some((id, records.get(id)?.baseline()))),
        );
        for ((id, _), stored) in
            revisions.iter().zip(self.survey.clusters[position].stored(&revisions)?)
        {
            let known = subjects.extract_if(.., |subject| subject.id == **id).next();
            let (block, entry) = known.map_or((id.name.clone(), None), |it| (it.block, it.entry));
            subjects.push(Subject::untouched(id, &block, entry, reader.stored(id, &stored)));
        }
        Ok(())
    }

    fn change<'b>(
        &'b self,
        cluster: &'b Cluster,
        subjects: &'b [Subject],
        observations: &'b Observations,
    ) -> Change<'b> {
        let release = |subject: &'b Subject| {
            let version = |it: &'b Contents, entry| {
                ReleaseVersion::new(&subject.block, entry, it.inventory.clone(), &it.fields)
            };
            OnCluster {
                id: subject.id.clone(),
                stored: subject.stored.as_ref().map(|it| version(it, None)),
                wanted: subject.wanted.as_ref().map(|it| version(it, subject.entry)),
                operation: subject.operation,
            }
        };
        let helms = match self.compiler.renderer.helm().ok().filter(|_| self.has_same_helm) {
            Some(helm) if helm.is_version_3 => Helms::Helm3,
            Some(_) => Helms::Helm4,
            None => Helms::Both,
        };
        let (plan, context) = (self.survey.target.plan(), cluster.context.as_deref());
        Change::on_cluster(
            plan,
            subjects.iter().map(release).collect(),
            context,
            observations,
            helms,
        )
    }
}

impl<'a> Subject<'a> {
    fn untouched(
        id: &HelmRelease,
        block: &str,
        entry: Option<&'a Entry>,
        inventory: Inventory,
    ) -> Self {
        let (stored, wanted) = (Some(inventory.clone().into()), Some(inventory.into()));
        Self { id: id.clone(), block: block.into(), entry, operation: None, stored, wanted }
    }
}

fn objects(contents: &Option<Contents>) -> impl Iterator<Item = &Listed> {
    contents.iter().flat_map(|it| it.inventory.objects.iter())
}
