//! Which subcharts in a folder's `charts/` are the ones that `Chart.yaml` and `Chart.lock` name.
//! helmfile runs `helm dependency build` on a folder, which replaces the others.

use tierup_base::paths;
use tierup_lang::Result;

use super::dependencies::{self, Need};
use crate::Chart;
use crate::chart::{Listing, Subchart};
use crate::version;

/// Reads a chart's folder without its outdated subcharts. `has_source` tells whether there is a
/// chart at the path of a `file://` dependency.
pub fn read_current(listing: Listing, mut has_source: impl FnMut(&str) -> bool) -> Result<Chart> {
    let unpacked = listing.unpacked_subcharts();
    let mut chart = listing.read()?;
    let needs = dependencies::declared(&chart)?;
    // Without dependencies, Helm replaces nothing.
    let subcharts = if needs.is_empty() { Vec::new() } else { chart.subcharts()? };
    let wanted: Vec<_> =
        needs.iter().flat_map(|need| serving(need, &subcharts, &mut has_source)).collect();
    for Subchart { folder, name, .. } in &subcharts {
        // `helm dependency build` deletes an archive that no dependency names, but never a folder.
        let is_extra = unpacked.contains(folder) && needs.iter().all(|need| need.name != *name);
        if !is_extra && !wanted.iter().any(|kept| kept.folder == *folder) {
            chart.files.retain(|path, _| !path.starts_with(folder));
        }
    }
    chart.refuse_logins().map(|()| chart)
}

/// The subcharts that make it needless to get `need` from its repository.
fn serving<'a>(
    need: &Need,
    subcharts: &'a [Subchart],
    has_source: &mut impl FnMut(&str) -> bool,
) -> Vec<&'a Subchart> {
    let mut serving: Vec<_> = subcharts.iter().filter(|chart| need.is_met_by(chart)).collect();
    if !need.has_repository() || serving.is_empty() {
        return serving;
    }
    // A folder's content changes without its version, so a copy of it cannot be trusted.
    if let Some(source) = need.folder().filter(|source| has_source(source)) {
        let source = paths::inside(source).map(|source| source + "/");
        serving.retain(|chart| Some(&chart.folder) == source.as_ref());
    }
    let versions: Vec<_> = serving.iter().map(|chart| chart.version.as_str()).collect();
    if let Ok(highest) = version::choose(&need.name, &need.version, &versions) {
        serving.retain(|chart| chart.version == versions[highest]);
    }
    serving
}
