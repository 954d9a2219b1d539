//! Turns a plan into the entries and files of a bundle.

use std::collections::BTreeMap;
use std::sync::Arc;

use tierup_cache::{Digest, Key};
use tierup_lang::{
    ChartMode, Error, Map, Release, RemoteChart, Result, Spanned, Target, Value, yaml,
};
use tierup_registry::ResolvedChart;

use super::values::{references_path, split_references, values_path};
use super::{
    Bundle, ChartId, Content, Entry, HelmRelease, Inputs, Level, Link, Listed, Member, Place,
    PlanFile, README, Renders, Validation, helmfile, readme,
};
use crate::derive::Deriver;
use crate::facts::{Facts, Object};
use crate::helm::Invocation;
use crate::inspect::{Job, Reading, Source};
use crate::passthrough::Passthrough;
use crate::plan::{Cause, Companion, Plan, Step};
use crate::text::slug;

/// What a companion takes over from its release, so that it reaches the same cluster and selectors.
const INHERITED_KEYS: [&str; 2] = ["kubeContext", "labels"];

struct Assembler<'a> {
    target: &'a Target,
    deriver: &'a Deriver,
    files: BTreeMap<String, Content>,
    releases: BTreeMap<String, Member>,
}

impl Bundle {
    /// `jobs` and `readings` go by the positions of the plan's subjects.
    pub fn assemble(
        target: &Target,
        plan: Plan,
        jobs: &[Job],
        readings: &[Reading],
        deriver: &Deriver,
    ) -> Result<Self> {
        let mut assembler =
            Assembler { target, deriver, files: BTreeMap::new(), releases: BTreeMap::new() };
        let stage_of: BTreeMap<_, _> =
            plan.levels.iter().flatten().map(|it| (&it.key, it.stage)).collect();
        let mut levels = Vec::new();
        for steps in &plan.levels {
            let mut order =
                Key::new("order").with(target.bundle.kube_context.as_deref().unwrap_or(""));
            let entries = Error::gather(steps.iter().map(|step| {
                let siblings = step.needs.iter().filter(|it| stage_of[&it.release] == step.stage);
                siblings.clone().for_each(|it| order.add(format!("{} {}", step.key, it.release)));
                let follows_sibling =
                    siblings.clone().any(|it| it.causes.contains(&Cause::Declared));
                let (job, reading) = (&jobs[step.subject], &readings[step.subject]);
                match &step.companion {
                    Some(crds) => assembler.companion(step, crds, job, reading),
                    None => assembler.release(step, job, reading, follows_sibling),
                }
                .map_err(|error| Job::blame(&job.release, error))
            }))?;
            levels.push(Level::new(entries, order.finish()));
        }
        let Assembler { mut files, releases, .. } = assembler;
        let names = plan.stages.into_iter().map(helmfile::file_name).collect();
        let plan_file = PlanFile::new(target, names, levels);
        let helmfiles = helmfile::write_all(&plan_file, |path| files.contains_key(path));
        files.extend(helmfiles.into_iter().map(|(name, text)| (name, text.into())));
        files.insert(README.into(), readme::write(&plan_file).into());
        Ok(Self { plan: plan_file, releases, warnings: plan.warnings, files })
    }
}

impl Assembler<'_> {
    fn release(
        &mut self,
        step: &Step,
        job: &Job,
        reading: &Reading,
        follows_sibling: bool,
    ) -> Result<Entry> {
        let (release, mode) = (&job.release, self.target.bundle.charts);
        let adjust = |chart| self.deriver.adjusted(chart, &step.adjustments);
        let chart = reading.chart.as_ref().map(adjust).transpose()?;
        let (id, link) = match &job.source {
            Source::Render(source) | Source::Known(source, _) => {
                let published = chart.as_ref().and_then(|chart| chart.link.as_ref());
                (chart_id(source), published.filter(|_| mode == ChartMode::Linked).map(pinned_link))
            }
            Source::Unfetched(remote) => unread_link(remote),
        };
        let names = |list: &[Spanned<String>]| list.iter().map(|name| name.value.clone()).collect();
        let copies = job.helmfile.files.iter();
        let inputs = Inputs {
            link,
            patches: reading.patches,
            adjustments: step.adjustments.clone(),
            needs: names(&release.needs),
            after: names(&release.after),
            provides: release.provides.clone(),
            helmfile_files: copies
                .clone()
                .map(|(path, it)| (path.clone(), Digest::of(it)))
                .collect(),
            validation: if release.self_ref_crds {
                Validation::Never
            } else if step.uses_bundle_kinds || (mode == ChartMode::Unread && follows_sibling) {
                Validation::OnceInstalled
            } else {
                Validation::Always
            },
            ..inputs(step, release, id, &reading.invocation, &job.helmfile)
        };
        self.files
            .extend(copies.map(|(path, bytes)| (path.clone(), Content::Bytes(bytes.clone()))));
        self.add_values(release, &reading.invocation, &job.helmfile)?;
        let member = Member {
            release: Some(release.clone()),
            chart,
            access: match &job.source {
                Source::Render(source) | Source::Known(source, _) => source.access.clone(),
                Source::Unfetched(_) => None,
            },
            invocation: reading.invocation.clone(),
            facts: reading.facts.clone(),
            upgrade_facts: reading.upgrade.clone(),
        };
        let settings = &self.target.bundle;
        let is_held = |it: &Object| it.is_guarded(settings) && step.adjustments.retains(it);
        let holds = member.renders(&release.namespace).list(&settings.data_kinds, is_held);
        Ok(Entry { doubt: reading.doubt, ..self.entry(step, inputs, holds, member) })
    }

    fn companion(
        &mut self,
        step: &Step,
        crds: &Companion,
        job: &Job,
        owner: &Reading,
    ) -> Result<Entry> {
        let release = &job.release;
        let chart = self.deriver.companion(&step.name, owner, crds)?;
        let mut keys = job.helmfile.keys.written.clone();
        keys.retain(|key, _| INHERITED_KEYS.contains(&&**key));
        let helmfile = Passthrough { keys: keys.into(), files: BTreeMap::new() };
        let (kubernetes, values) = (self.target.bundle.kubernetes, Value::from(Map::new()));
        let invocation =
            Invocation::new(&step.name, &release.namespace, kubernetes, &values, &helmfile)?;
        let inputs = Inputs {
            wait: true,
            companion: Some(crds.clone()),
            ..inputs(step, release, chart_id(&chart), &invocation, &helmfile)
        };
        let (chart, facts) = (Some(chart), Arc::default());
        let member =
            Member { release: None, chart, access: None, invocation, facts, upgrade_facts: None };
        Ok(self.entry(step, inputs, companion_crds(crds, release, &owner.facts), member))
    }

    fn add_values(
        &mut self,
        release: &Release,
        rendered: &Invocation,
        helmfile: &Passthrough,
    ) -> Result<()> {
        let text = if release.values.contains_secret_ref() {
            let (plain, references) = split_references(release)?;
            self.files.insert(references_path(&release.key), yaml::write(&references).into());
            yaml::write(&plain).into()
        } else if helmfile.keys.secrets.is_empty() {
            Content::Bytes(rendered.values.clone().into())
        } else {
            yaml::write(&release.values).into()
        };
        self.files.insert(values_path(&release.key), text);
        Ok(())
    }

    fn entry(&mut self, step: &Step, inputs: Inputs, holds: Vec<Listed>, member: Member) -> Entry {
        let archive = member.chart.as_ref().filter(|_| inputs.link.is_none()).map(|chart| {
            let (name, version) = (slug(&chart.name), slug(&chart.version));
            let path = format!("charts/{name}-{version}-{}.tgz", chart.archive_id().short());
            self.files.insert(path.clone(), Content::Archive(chart.clone()));
            path
        });
        let differs_on_upgrade = member.upgrade_facts.is_some();
        self.releases.insert(step.key.clone(), member);
        Entry {
            name: step.key.clone(),
            namespace: inputs.namespace.clone(),
            hash: inputs.hash(),
            file: helmfile::file_name(step.stage),
            needs: step.needs.clone(),
            archive,
            inputs,
            holds: holds.into(),
            differs_on_upgrade,
            doubt: None,
        }
    }
}

/// What releases and companions have in common.
fn inputs(
    step: &Step,
    release: &Release,
    chart: ChartId,
    invocation: &Invocation,
    helmfile: &Passthrough,
) -> Inputs {
    Inputs {
        name: step.name.clone(),
        namespace: release.namespace.clone(),
        chart,
        values: Digest::of(&*invocation.values),
        kubernetes: invocation.kubernetes.clone(),
        apis: invocation.apis.clone(),
        wait: release.wait,
        timeout: release.timeout,
        create_namespace: step.creates_namespace,
        validation: Validation::Always,
        link: None,
        patches: None,
        adjustments: Default::default(),
        companion: None,
        needs: Vec::new(),
        after: Vec::new(),
        provides: Vec::new(),
        helmfile: helmfile.keys.clone(),
        helmfile_files: BTreeMap::new(),
    }
}

fn chart_id(chart: &ResolvedChart) -> ChartId {
    ChartId { name: chart.name.clone(), version: chart.version.clone(), digest: Some(chart.digest) }
}

/// No version goes with a digest: Helm would check the tag against it, and fail once the tag moved.
fn pinned_link(link: &tierup_registry::Link) -> Link {
    match link.clone() {
        tierup_registry::Link::Repository { url, name, version } => {
            Link::Repository { url, name, version }
        }
        tierup_registry::Link::Oci { reference, manifest_digest, .. } => {
            Link::Oci { reference: format!("{reference}@{manifest_digest}"), version: None }
        }
    }
}

fn unread_link(remote: &RemoteChart) -> (ChartId, Option<Link>) {
    let id = |name: &str, version: &Option<String>| ChartId {
        name: name.into(),
        version: version.clone().unwrap_or_default(),
        digest: None,
    };
    match remote {
        RemoteChart::Repository { url, name, version } => {
            let id = id(name, version);
            let link = Link::Repository {
                url: url.clone(),
                name: name.clone(),
                version: id.version.clone(),
            };
            (id, Some(link))
        }
        RemoteChart::Oci { reference, version } => {
            let name = reference.split('@').next().and_then(|it| it.rsplit('/').next());
            let link = Link::Oci { reference: reference.clone(), version: version.clone() };
            (id(name.unwrap_or(reference), version), Some(link))
        }
        RemoteChart::Git { .. } => unreachable!("charts in git are always fetched"),
    }
}

/// The CRDs of a `NAME-crds` release, as it renders them.
fn companion_crds(crds: &Companion, owner: &Release, facts: &Facts) -> Vec<Listed> {
    let is_its = |it: &Object| crds.managed.contains(&it.name) || crds.primed.contains(&it.name);
    let renders = Renders { namespace: &owner.namespace, install: facts, upgrade: None };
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
