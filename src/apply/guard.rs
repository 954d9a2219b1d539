//! The guard of `apply` and `destroy`: what the tasks would do to what the cluster really has.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use tierup_lang::{Diagnostic, Error, Result, Value};
use tierup_registry::Resolver;

use super::losses;
use super::secrets;
use super::standing::Standing;
use super::survey::Survey;
use super::task::{Action, Goal, Task};
use crate::bundle::Entry;
use crate::cluster::{Cluster, OperatedKinds, Record, Status, StoredRelease};
use crate::compile::Compiler;
use crate::deployment::{HelmRelease, RenderedObjects};
use crate::diff::{BuiltFacts, Charts, Manifest, ReleaseSide};
use crate::hazard::{
    Allow, Change, Coverage, Inventory, ObjectContent, Observations, OnCluster, Operation,
    ReleaseVersion,
};
use crate::helm::Detail;
use crate::kube::{Document, Helms};
use crate::secrets::Given;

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
    /// For each release to uninstall, what Helm has stored.
    pub(super) stored: HashMap<usize, StoredRelease>,
    pub(super) operated_kinds: HashMap<usize, OperatedKinds>,
    /// Releases whose install failed in a hook, before it created anything else.
    pub(super) never_started: BTreeSet<usize>,
    /// Pairs that must run in this order for the hazards to hold.
    pub(super) assumed_order: Vec<(usize, usize)>,
}

/// One version of a release: its objects, and the fields of those that change.
struct Contents {
    inventory: Inventory,
    fields: Vec<ObjectContent>,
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
}

impl<'a> Guard<'a> {
    pub fn check(&self, tasks: &[Task]) -> Result<Findings> {
        let mut findings = Findings::default();
        for cluster in 0..self.survey.clusters.len() {
            let is_here = |task: &&Task| {
                self.survey.releases[task.release].cluster == cluster
                    && task.action != Action::Refuse
            };
            self.check_cluster(
                cluster,
                &Vec::from_iter(tasks.iter().filter(is_here).copied()),
                &mut findings,
            )?;
        }
        Ok(findings)
    }

    fn check_cluster(
        &self,
        position: usize,
        tasks: &[Task],
        findings: &mut Findings,
    ) -> Result<()> {
        let (survey, cluster) = (self.survey, &*self.survey.clusters[position]);
        let mut subjects = self.subjects_of_tasks(cluster, tasks, findings)?;
        let touched = BTreeSet::from_iter(tasks.iter().map(|task| task.release));
        let here = || survey.releases.iter().enumerate().filter(|(_, it)| it.cluster == position);
        for (_, release) in here().filter(|(at, it)| !touched.contains(at) && it.record.is_some()) {
            let planned = |entry| Inventory::of_entry(survey.target.plan(), entry);
            subjects.extend(release.entry.map(|entry| {
                Subject::untouched(&release.id, &release.key, Some(entry), planned(entry))
            }));
        }

        let helms = self.helms();
        let ids = self.change(cluster, &subjects, &Observations::new(), helms).objects_to_observe();
        let observations = Observations::from_iter(ids.iter().cloned().zip(cluster.observe(&ids)?));
        self.add_owners(position, &observations, &mut subjects)?;

        let change = self.change(cluster, &subjects, &observations, helms);
        let positions = HashMap::<_, _>::from_iter(here().map(|(at, release)| (&release.id, at)));
        let pairs = change.assumed_order().into_iter();
        findings
            .assumed_order
            .extend(pairs.filter_map(|(a, b)| Some((*positions.get(&a)?, *positions.get(&b)?))));
        let sides = losses::Sides {
            stored: subjects
                .iter()
                .flat_map(|it| it.stored.iter().flat_map(|it| it.inventory.objects.iter()))
                .collect(),
            wanted: subjects
                .iter()
                .flat_map(|it| it.wanted.iter().flat_map(|it| it.inventory.objects.iter()))
                .collect(),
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

    fn subjects_of_tasks(
        &self,
        cluster: &Cluster,
        tasks: &[Task],
        findings: &mut Findings,
    ) -> Result<Vec<Subject<'a>>> {
        let release = |task: &Task| &self.survey.releases[task.release];
        let installed = Vec::from_iter(tasks.iter().filter_map(|task| {
            let record = release(task).record.as_ref()?;
            let revision =
                if task.action == Action::Uninstall { record.revision } else { baseline(record) };
            Some((task.release, (&release(task).id, revision)))
        }));
        let (positions, revisions): (Vec<_>, Vec<_>) = installed.into_iter().unzip();
        let mut stored = HashMap::<_, _>::from_iter(
            positions
                .into_iter()
                .zip(cluster.stored(&revisions)?)
                .filter_map(|(at, it)| Some((at, it?))),
        );
        stored.retain(|position, stored| {
            let is_first_failure = self.survey.releases[*position]
                .record
                .as_ref()
                .is_some_and(|it| (it.revision, it.status) == (1, Status::Failed));
            let never_started = is_first_failure
                && stored.has_unfinished_pre_install
                && self.goal != Goal::Destroy
                && self.survey.releases[*position].entry.is_some_and(|it| it.inputs.installed());
            findings.never_started.extend(never_started.then_some(*position));
            !never_started
        });
        // Where nothing is installed, no object can move, and the data that the plan lists is enough.
        let (charts, needs_all) = (Charts::new(self.resolver), !stored.is_empty());
        let subject = |task: &Task| {
            self.subject(
                release(task),
                task.action,
                stored.get(&task.release),
                needs_all.then_some(&charts),
            )
        };
        let subjects = Error::gather(tasks.par_iter().map(subject).collect::<Vec<_>>())?;
        for task in tasks.iter().filter(|task| task.action == Action::Uninstall) {
            let Some(stored) = stored.remove(&task.release) else { continue };
            let planned = release(task).entry.map_or(&[][..], |entry| &entry.holds);
            findings.operated_kinds.insert(task.release, OperatedKinds::of(&stored.facts, planned));
            findings.stored.insert(task.release, stored);
        }
        Ok(subjects)
    }

    /// `charts` is `None` where nothing need be rendered.
    fn subject(
        &self,
        release: &Standing<'a>,
        action: Action,
        stored: Option<&StoredRelease>,
        charts: Option<&Charts>,
    ) -> Result<Subject<'a>> {
        let plan = self.survey.target.plan();
        let mut before =
            stored.map(|stored| Contents::without_fields(self.inventory(&release.id, stored)));
        let entry = release.entry.filter(|_| self.goal != Goal::Destroy);
        let is_same =
            entry.zip(release.stamp()).is_some_and(|(entry, stamp)| entry.hash == stamp.hash);
        let wanted = match (entry, &mut before, charts) {
            (None, ..) => None,
            (Some(entry), Some(before), _) if is_same && entry.inputs.crd_release.is_none() => {
                Some(Contents::without_fields(before.inventory.clone()))
            }
            (Some(entry), before, Some(charts)) if plan.renders(entry) => {
                let (inventory, [old_fields, fields]) = self.render(entry, stored, charts)?;
                before
                    .iter_mut()
                    .zip([old_fields])
                    .for_each(|(before, fields)| before.fields = fields);
                Some(Contents { inventory, fields })
            }
            (Some(entry), ..) => Some(Contents::without_fields(Inventory::of_entry(plan, entry))),
        };
        let operation = match action {
            Action::Uninstall => Operation::Uninstall,
            _ if before.is_some() => Operation::Upgrade,
            _ => Operation::Install,
        };
        Ok(Subject {
            id: release.id.clone(),
            block: release.key.clone(),
            entry,
            operation: Some(operation),
            stored: before,
            wanted,
        })
    }

    /// Its objects, and the stored and the new fields of those that change.
    fn render(
        &self,
        entry: &Entry,
        stored: Option<&StoredRelease>,
        charts: &Charts,
    ) -> Result<(Inventory, [Vec<ObjectContent>; 2])> {
        let target = self.survey.target;
        let (plan, side) =
            (target.plan(), ReleaseSide { snapshot: &target.snapshot, entry, level: 0 });
        let kinds = &plan.data_rules.kinds;
        let compiled =
            target.compiled().and_then(|bundle| Inventory::of_compiled(bundle, entry, kinds));
        // With secrets or a chart that can tell an upgrade, a render differs from the cluster's.
        let is_exact = !entry.differs_on_upgrade && !secrets::are_used(target, entry);
        let stored = stored.filter(|_| is_exact || entry.inputs.helmfile.may_reinstall);
        if let (Some(inventory), None) = (&compiled, stored) {
            return Ok((inventory.clone(), Default::default()));
        }
        let (chart, invocation) = (charts.of(side, None)?, side.invocation()?);
        if compiled.is_none() {
            let inputs = Value::map([("values", side.values()?)]);
            self.compiler.ledger.record(Given::Inputs(inputs), Some(chart.clone()));
        }
        let render = |invocation: &_| {
            self.compiler.renderer.render(&chart, invocation, Detail::WithoutSchemas)
        };
        let documents = render(&invocation)?;
        let inventory = match compiled {
            Some(inventory) => Some(inventory),
            None => {
                let upgrade =
                    entry.differs_on_upgrade.then(|| render(&invocation.as_upgrade()).ok());
                BuiltFacts::read(&documents, upgrade.flatten())?.inventory(plan, entry, kinds)
            }
        };
        let inventory = inventory.unwrap_or_else(|| Inventory::of_entry(plan, entry));
        let Some(stored) = stored else { return Ok((inventory, Default::default())) };
        let [old, mut new] =
            changed_fields(&entry.namespace, stored.documents.clone(), documents.clone())?;
        if new.iter().any(|new| old.iter().any(|old| new.is_refused_after(old))) {
            // A field that differs between two renders is random, and on a cluster `lookup` may hold it.
            let [first, second] =
                changed_fields(&entry.namespace, documents, render(&invocation)?)?;
            let random = Vec::from_iter(
                second.iter().filter(|it| first.iter().any(|first| it.is_refused_after(first))),
            );
            new.retain(|new| !random.iter().any(|random| random.is_refused_after(new)));
        }
        Ok((inventory, [old, new]))
    }

    /// Reads the releases that own an observed object, unless their objects are known already.
    fn add_owners(
        &self,
        position: usize,
        observations: &Observations,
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
            owners.into_iter().filter_map(|id| Some((id, baseline(records.get(id)?)))),
        );
        for ((id, _), stored) in
            revisions.iter().zip(self.survey.clusters[position].stored(&revisions)?)
        {
            let Some(stored) = stored else { continue };
            let known = subjects.extract_if(.., |subject| subject.id == **id).next();
            let (block, entry) = known.map_or((id.name.clone(), None), |it| (it.block, it.entry));
            subjects.push(Subject::untouched(id, &block, entry, self.inventory(id, &stored)));
        }
        Ok(())
    }

    fn inventory(&self, release: &HelmRelease, stored: &StoredRelease) -> Inventory {
        let objects = RenderedObjects {
            namespace: &release.namespace,
            install: &stored.facts,
            upgrade: None,
        };
        let objects = objects.list(&self.survey.target.plan().data_rules.kinds, |_| true).into();
        Inventory { objects, coverage: Coverage::All }
    }

    fn change<'b>(
        &'b self,
        cluster: &'b Cluster,
        subjects: &'b [Subject],
        observations: &'b Observations,
        helms: Helms,
    ) -> Change<'b> {
        let release = |subject: &'b Subject| {
            let version = |contents: &'b Contents, entry| {
                ReleaseVersion::new(
                    &subject.block,
                    entry,
                    contents.inventory.clone(),
                    &contents.fields,
                )
            };
            OnCluster {
                id: subject.id.clone(),
                stored: subject.stored.as_ref().map(|it| version(it, None)),
                wanted: subject.wanted.as_ref().map(|it| version(it, subject.entry)),
                operation: subject.operation,
            }
        };
        let releases = subjects.iter().map(release).collect();
        Change::on_cluster(
            self.survey.target.plan(),
            releases,
            cluster.context.as_deref(),
            (observations, helms),
        )
    }

    fn helms(&self) -> Helms {
        match self.compiler.renderer.helm().ok().filter(|_| self.has_same_helm) {
            Some(helm) if helm.is_version_3 => Helms::Helm3,
            Some(_) => Helms::Helm4,
            None => Helms::Both,
        }
    }
}

impl<'a> Subject<'a> {
    fn untouched(
        id: &HelmRelease,
        block: &str,
        entry: Option<&'a Entry>,
        inventory: Inventory,
    ) -> Self {
        let contents = || Some(Contents::without_fields(inventory.clone()));
        Self {
            id: id.clone(),
            block: block.into(),
            entry,
            operation: None,
            stored: contents(),
            wanted: contents(),
        }
    }
}

impl Contents {
    fn without_fields(inventory: Inventory) -> Self {
        Self { inventory, fields: Vec::new() }
    }
}

/// The revision that Helm upgrades from.
fn baseline(record: &Record) -> u32 {
    record.deployed.unwrap_or(record.revision)
}

/// For each of two renders, the fields of the objects whose text the other lacks. CRDs are left
/// out, since a render has them without their schemas.
fn changed_fields(
    namespace: &str,
    old: Vec<Document>,
    new: Vec<Document>,
) -> Result<[Vec<ObjectContent>; 2]> {
    let [old, new] = [old, new].map(|documents| Manifest::new(namespace, documents));
    let fields = |ours: &Manifest, theirs: &Manifest| -> Result<_> {
        let objects =
            ours.objects(ours.parts_unlike(theirs))?.into_iter().filter(|it| !it.id.is_crd());
        Ok(objects.map(|it| ObjectContent::of(&it.id, it.place, &it.value, None)).collect())
    };
    Ok([fields(&old, &new)?, fields(&new, &old)?])
}
