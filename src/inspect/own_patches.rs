//! Adds tierup's own patches to the charts that need them.

use std::sync::Arc;

use tierup_lang::{Diagnostic, Result};

use super::pinned::PinnedRelease;
use super::rendered::RenderedRelease;
use super::renderer::Renderer;
use super::rendering::Rendering;
use super::resolve_capabilities::Install;
use super::{enclose, keep};

/// Puts each patched chart in the place of the plain one.
pub(super) fn add(
    renderer: &Renderer,
    installs: &[&Install],
    renders: &mut [RenderedRelease],
) -> Result<()> {
    let mut patched = Vec::new();
    for (install, rendered) in installs.iter().zip(renders) {
        let (plain, facts) = (&install.request, &rendered.facts);
        let upgrade = rendered.upgrade.as_ref();
        let kept = upgrade
            .map(|upgrade| keep::patches(facts, upgrade, install.settings))
            .unwrap_or_default();
        let enclosed = enclose::patches(facts, &plain.release.namespace);
        if kept.is_empty() && enclosed.is_empty() {
            continue;
        }
        let explain = if kept.is_empty() { explain_enclosure } else { explain_keep };
        let release = plain.release.with_patches(kept.into_iter().chain(enclosed));
        let digest = PinnedRelease::digest_patches(&release);
        let mut request =
            renderer.request(Arc::new(release), digest, plain.chart, plain.invocation.clone())?;
        request.unpatched = install.record.documents.clone().filter(|_| plain.patches.is_none());
        patched.push((request, install.weight, rendered, explain));
    }
    renderer.learn_all(patched.iter().map(|(request, weight, ..)| (request, *weight)));
    for (request, _, rendered, explain) in patched {
        let record = renderer.learn(&request);
        let record =
            record.map_err(|error| PinnedRelease::blame(&request.release, error).map(explain))?;
        let chart = renderer.chart_of(&request, &record);
        rendered.rendering = Some(Rendering::new(renderer, &request, &record, chart.clone()));
        rendered.chart = Some(chart);
        (rendered.facts, rendered.patches) = (record.facts, request.patches);
    }
    Ok(())
}

fn explain_keep(error: Diagnostic) -> Diagnostic {
    error
        .note("the chart leaves an object that holds data out of its first upgrade, so tierup patches it to be kept")
        .help("give the object the annotation `helm.sh/resource-policy: keep`, through the chart's values")
}

fn explain_enclosure(error: Diagnostic) -> Diagnostic {
    error
        .note("the chart's own webhook would refuse one of its objects, so tierup patches that to come first")
        .help("switch the object off through the chart's values, and put it in a release of its own")
}
