//! The Argo CD output: an Application for each release, and one that applies those.

mod advice;
mod applications;
mod charts;
mod limits;
mod survey;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use tierup_lang::{ArgoCdSettings, BundleSettings, Diagnostic, Error, Result};

use super::assemble::{Files, assemble};
use super::{gitops, shared};
use crate::bundle::{Bundle, ChartFolder, Entry, README};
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
    let Deployment { levels, settings, .. } = &mut deployment;
    let copies = charts::spare_crd_copies(levels);
    let prepare = |release: &mut DeployedRelease| {
        let prepared = Prepared::of(release, copies.get(&release.id), settings, deriver);
        prepared.map(|it| (release.key.clone(), it)).map_err(|error| {
            release.declared.iter().fold(error, |error, it| PinnedRelease::blame(it, error))
        })
    };
    let prepared = levels.par_iter_mut().flatten().map(prepare).collect::<Vec<_>>();
    let mut prepared = BTreeMap::from_iter(Error::gather(prepared)?);

    let (mut surveys, mut warnings) = (BTreeMap::new(), Vec::new());
    let mut bundle = assemble(deployment, ENTRY_POINT, Vec::new(), |release, _, order| {
        let Prepared { survey, warnings: own_warnings, marker, folder, mut files } =
            prepared.remove(&release.key).unwrap_or_default();
        warnings.extend(own_warnings);
        surveys.insert(release.key.clone(), survey);
        files.push(gitops::values_file(release));
        let entry = Entry::new(release, &application_path(&release.key), order);
        Ok((Entry { folder, marker, ..entry }, files))
    })?;
    bundle.warnings.extend(warnings);
    let Bundle { plan, files, .. } = &mut bundle;
    files.extend(Writer { plan, surveys: &surveys, argocd }.files());
    files.insert(README.into(), advice::readme(plan, argocd).into());
    Ok(bundle)
}

/// A release whose chart is adapted and unpacked.
#[derive(Default)]
struct Prepared {
    survey: Survey,
    warnings: Vec<Diagnostic>,
    marker: bool,
    folder: Option<ChartFolder>,
    files: Files,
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
