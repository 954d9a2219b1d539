//! The start of every output's bundle: its plan, and the files of each release.

use std::collections::BTreeMap;

use tierup_lang::{Error, Result};

use crate::bundle::{Bundle, Content, Entry, PlanFile};
use crate::deployment::{DeployedRelease, Deployment};
use crate::plan::Order;

/// Each with its path in the bundle.
pub type Files = Vec<(String, Content)>;

/// `add` gets each release in the order of the plan, with the number of its level. `run_order` names
/// the files or folders that the tool works through.
pub fn assemble(
    deployment: Deployment,
    entry_point: &str,
    run_order: Vec<String>,
    mut add: impl FnMut(&mut DeployedRelease, usize, &Order) -> Result<(Entry, Files)>,
) -> Result<Bundle> {
    let Deployment { target, is_partial, settings, levels, order, warnings } = deployment;
    let (mut files, mut releases) = (BTreeMap::new(), BTreeMap::new());
    let levels = levels.into_iter().enumerate().map(|(number, level)| {
        Error::gather(level.into_iter().map(|mut release| {
            let (entry, own_files) = add(&mut release, number, &order)?;
            files.extend(own_files);
            releases.insert(release.key.clone(), release);
            Ok(entry)
        }))
    });
    let mut plan = PlanFile::new(target, &settings, entry_point, run_order, Error::gather(levels)?);
    plan.partial = is_partial;
    Ok(Bundle { plan, releases, settings, warnings, files, redirect: None, folder_check: None })
}
