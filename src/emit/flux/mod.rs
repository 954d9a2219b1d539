//! The Flux output: a Kustomization for each level, and a HelmRelease for each release.

mod advice;
mod limits;
mod neighbours;
mod objects;
mod stamp;

use rayon::prelude::*;
use tierup_lang::{Error, FluxSettings, Result};

use super::assemble::assemble;
use super::{gitops, shared};
use crate::bundle::{Bundle, Content, Entry, README};
use crate::deployment::Deployment;
use crate::derive::Deriver;
pub(super) use advice::INSTALLER;
use objects::{ENTRY_POINT, Writer};

pub(super) fn emit(
    mut deployment: Deployment,
    flux: &FluxSettings,
    deriver: &Deriver,
) -> Result<Bundle> {
    let found = deployment.levels.iter().flatten().flat_map(limits::find);
    let (warnings, errors): (Vec<_>, _) = found.partition(|it| it.is_warning);
    Error::unless_empty(errors)?;
    deployment.warnings.extend(warnings);
    gitops::take_turns(&mut deployment);
    let folder = |level: usize| format!("level-{level}");
    let folders = (0..deployment.levels.len()).map(folder).collect();
    let mut bundle = assemble(deployment, ENTRY_POINT, folders, |release, level, order| {
        let marker = shared::mark(release, deriver)?;
        let archive = release.chart.as_ref().map(Content::archive);
        // Its level has a `kustomization.yaml` already.
        let suffix = if release.key.eq_ignore_ascii_case("kustomization") { "_" } else { "" };
        let entry = Entry {
            archive: archive.as_ref().map(|(path, _)| path.clone()),
            manifest: Some(format!("{}/{}{suffix}.yaml", folder(level), release.key)),
            marker,
            ..Entry::new(release, &folder(level), order)
        };
        Ok((entry, archive.into_iter().chain([gitops::values_file(release)]).collect()))
    })?;
    let Bundle { plan, releases, files, .. } = &mut bundle;
    let stamped = releases
        .par_iter()
        .map(|(key, it)| Ok(stamp::takes_stamp(it, deriver.cache())?.then_some(&**key)));
    let stamped = stamped.filter_map(Result::transpose).collect::<Result<_>>()?;
    files.extend(Writer::new(plan, releases, stamped, flux).files());
    files.insert(README.into(), advice::readme(plan, flux).into());
    Ok(Bundle { folder_check: Some(neighbours::check), ..bundle })
}
