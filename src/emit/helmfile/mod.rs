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

use tierup_lang::{Error, Result};

use super::assemble::assemble;
use super::installer::{Engine, Installer};
use super::shared;
use crate::bundle::{Bundle, Content, Entry, README};
use crate::deployment::Deployment;
use crate::derive::Deriver;
pub use excerpt::Excerpts;
use layout::Assignment;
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
    let Assignment { files, file_of } = layout::assign(&mut deployment);
    let mut bundle = assemble(deployment, ENTRY_POINT, files, |release, _, order| {
        let marker = shared::mark(release, deriver)?;
        let is_copied = marker || release.inputs.link.is_none();
        let archive = release.chart.as_ref().filter(|_| is_copied).map(Content::archive);
        let entry = Entry {
            archive: archive.as_ref().map(|(path, _)| path.clone()),
            marker,
            ..Entry::new(release, &file_of[&release.id], order)
        };
        Ok((entry, values::files(release)?.into_iter().chain(archive).collect()))
    })?;
    let Bundle { plan, releases, files, .. } = &mut bundle;
    let helmfiles = entries::write_all(plan, releases, |path| files.contains_key(path));
    files.extend(helmfiles.into_iter().map(|(name, text)| (name, text.into())));
    files.insert(README.into(), readme::write(plan).into());
    Ok(Bundle { redirect: Some(redirect), ..bundle })
}

fn redirect(view: &str) -> String {
    let note =
        "# A build was cut short here. This applies the new bundle; `tierup build` tidies up.";
    format!("{note}\nhelmfiles:\n  - {view}/{ENTRY_POINT}\n")
}
