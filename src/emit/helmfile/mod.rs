//! The helmfile output: a sub-helmfile for each level, values files, charts and a README.

mod entries;
mod excerpt;
mod layout;
mod readme;
mod run_order;
#[cfg(test)]
mod tests;
pub mod tool_versions;
mod values;

use std::collections::BTreeMap;

use tierup_lang::{Error, Result};

use super::installer::{Engine, Installer};
use super::shared;
use crate::bundle::{Bundle, Content, Entry, PlanFile, README};
use crate::deployment::{DeployedRelease, Deployment};
use crate::derive::Deriver;
pub use excerpt::Excerpts;
pub use layout::ENTRY_POINT;
pub use run_order::{Rank, RunOrder};

pub(super) const INSTALLER: Installer =
    Installer { name: "helmfile", engine: Engine::Helm, field_manager: "helm", controller: None };

pub(super) fn emit(mut deployment: Deployment, deriver: &Deriver) -> Result<Bundle> {
    let declared = deployment.levels.iter().flatten().flat_map(|it| &it.declared);
    let remedy = "use a `ref+k8s://` reference in `values`, or `helmfile.secrets`";
    Error::unless_empty(
        declared.filter_map(|it| shared::refuse_values_from(it, &INSTALLER, remedy)).collect(),
    )?;
    let layout = layout::assign(&mut deployment);
    let Deployment { target, is_partial, settings, levels, order, warnings } = deployment;
    let (mut files, mut releases) = (BTreeMap::new(), BTreeMap::new());
    let mut add = |mut release: DeployedRelease| {
        let marker = shared::mark(&mut release, deriver)?;
        let is_copied = marker || release.inputs.link.is_none();
        let archive = release.chart.as_ref().filter(|_| is_copied).map(Content::archive);
        let entry = Entry {
            archive: archive.as_ref().map(|(path, _)| path.clone()),
            marker,
            ..Entry::new(&release, &layout.file_of[&release.id], &order)
        };
        files.extend(values::files(&release)?.into_iter().chain(archive));
        releases.insert(release.key.clone(), release);
        Ok(entry)
    };
    let levels = levels.into_iter().map(|level| Error::gather(level.into_iter().map(&mut add)));
    let mut plan =
        PlanFile::new(target, &settings, ENTRY_POINT, layout.files, Error::gather(levels)?);
    plan.partial = is_partial;
    let helmfiles = entries::write_all(&plan, &releases, |path| files.contains_key(path));
    files.extend(helmfiles.into_iter().map(|(name, text)| (name, text.into())));
    files.insert(README.into(), readme::write(&plan).into());
    Ok(Bundle {
        plan,
        releases,
        settings,
        warnings,
        files,
        redirect: Some(redirect),
        folder_check: None,
    })
}

fn redirect(view: &str) -> String {
    let note =
        "# A build was cut short here. This applies the new bundle; `tierup build` tidies up.";
    format!("{note}\nhelmfiles:\n  - {view}/{ENTRY_POINT}\n")
}
