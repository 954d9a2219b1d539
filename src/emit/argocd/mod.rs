//! The Argo CD output: an Application for each release, and one that applies those.

mod advice;
mod applications;
mod charts;
mod limits;
mod survey;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use tierup_lang::{ArgoCdSettings, BundleSettings, Diagnostic, Error, Result};

use super::{gitops, shared};
use crate::bundle::{Bundle, ChartFolder, Entry, PlanFile, README};
use crate::deployment::{DeployedRelease, Deployment};
use crate::derive::Deriver;
use crate::inspect::PinnedRelease;
pub(super) use advice::INSTALLER;
use applications::{ENTRY_POINT, Writer, application_path};
use survey::Survey;

pub(super) fn emit(
    mut deployment: Deployment,
    argocd: &ArgoCdSettings,
    deriver: &Deriver,
) -> Result<Bundle> {
    gitops::take_turns(&mut deployment);
    let Deployment { target, is_partial, settings, mut levels, order, mut warnings } = deployment;
    let copies = charts::spare_crd_copies(&levels);
    let prepare = |release: &mut DeployedRelease| {
        Prepared::of(release, copies.get(&release.id), &settings, deriver).map_err(|error| {
            release.declared.iter().fold(error, |error, it| PinnedRelease::blame(it, error))
        })
    };
    let prepared = levels
        .par_iter_mut()
        .map(|level| Error::gather(level.par_iter_mut().map(prepare).collect::<Vec<_>>()));
    let prepared = Error::gather(prepared.collect::<Vec<_>>())?;

    let (mut files, mut surveys) = (BTreeMap::new(), BTreeMap::new());
    let mut add = |(release, prepared): (&DeployedRelease, Prepared)| {
        files.extend(prepared.files);
        warnings.extend(prepared.warnings);
        surveys.insert(release.key.clone(), prepared.survey);
        let entry = Entry::new(release, &application_path(&release.key), &order);
        Entry { folder: prepared.folder, marker: prepared.marker, ..entry }
    };
    let entries = levels
        .iter()
        .zip(prepared)
        .map(|(level, prepared)| level.iter().zip(prepared).map(&mut add).collect())
        .collect();
    let mut plan = PlanFile::new(target, &settings, ENTRY_POINT, Vec::new(), entries);
    plan.partial = is_partial;
    let releases = BTreeMap::from_iter(levels.into_iter().flatten().map(|it| (it.key.clone(), it)));
    files.extend(releases.values().map(gitops::values_file));
    files.extend(Writer { plan: &plan, surveys: &surveys, argocd }.files());
    files.insert(README.into(), advice::readme(&plan, argocd).into());
    Ok(Bundle { plan, releases, settings, warnings, files, redirect: None, folder_check: None })
}

/// A release whose chart is adapted and unpacked.
struct Prepared {
    survey: Survey,
    warnings: Vec<Diagnostic>,
    marker: bool,
    folder: Option<ChartFolder>,
    files: charts::Files,
}

impl Prepared {
    fn of(
        release: &mut DeployedRelease,
        spare_crds: Option<&BTreeSet<String>>,
        settings: &BundleSettings,
        deriver: &Deriver,
    ) -> Result<Self> {
        let survey = Survey::of(release, deriver.cache())?;
        let (warnings, errors) =
            limits::find(release, &survey, settings).into_iter().partition(|it| it.is_warning);
        Error::unless_empty(errors)?;
        charts::adapt(release, &survey, spare_crds, deriver)?;
        let marker = shared::mark(release, deriver)? || charts::mark_hooks(release, deriver)?;
        let (folder, files) = charts::unpacked(release, deriver.cache())?;
        Ok(Self { survey, warnings, marker, folder, files })
    }
}
