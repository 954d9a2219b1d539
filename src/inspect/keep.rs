//! Patches that save the data which a chart installs and then leaves out of its first upgrade.

use std::sync::Arc;

use tierup_lang::{
    BundleSettings, Diagnostic, Patch, PatchAction, Release, Result, Selector, Spanned, Value,
};

use super::pinned::PinnedRelease;
use super::rendered::RenderedRelease;
use super::renderer::Renderer;
use super::resolve_capabilities::Install;
use crate::facts::{Facts, Object};

/// Patches each chart that needs it, and puts the patched chart in its place.
pub(super) fn keep_dropped_data(
    renderer: &Renderer,
    installs: &[&Install],
    renders: &mut [RenderedRelease],
) -> Result<()> {
    let mut endangered = Vec::new();
    for (install, rendered) in installs.iter().zip(renders) {
        let Some(upgrade) = &rendered.upgrade else { continue };
        let patches = keep_patches(&rendered.facts, upgrade, install.settings);
        if patches.is_empty() {
            continue;
        }
        let mut release = Release::clone(&install.request.release);
        let span = release.span.clone();
        release
            .patches
            .extend(patches.into_iter().map(|value| Spanned { value, span: span.clone() }));
        let (digest, plain) = (PinnedRelease::digest_patches(&release), &install.request);
        let request =
            renderer.request(Arc::new(release), digest, plain.chart, plain.invocation.clone())?;
        endangered.push((request, install.weight, rendered));
    }
    renderer.learn_all(endangered.iter().map(|(request, weight, _)| (request, *weight)));
    for (request, _, rendered) in endangered {
        let record = renderer
            .learn(&request)
            .map_err(|error| PinnedRelease::blame(&request.release, error).map(explain))?;
        rendered.chart = Some(renderer.chart_of(&request, &record));
        (rendered.facts, rendered.patches) = (record.facts, request.patches);
    }
    Ok(())
}

fn explain(diagnostic: Diagnostic) -> Diagnostic {
    diagnostic
        .note("the chart leaves an object that holds data out of its first upgrade, so tierup patches it to be kept")
        .help("give the object the annotation `helm.sh/resource-policy: keep`, through the chart's values")
}

/// The objects that hold data, and that Helm deletes once the manifest lacks them.
fn deletable_data<'a>(
    facts: &'a Facts,
    settings: &'a BundleSettings,
) -> impl Iterator<Item = &'a Object> {
    facts.manifest().filter(|it| it.holds_data(settings) && !it.resource_policy.at_upgrade)
}

/// A patch that adds `helm.sh/resource-policy: keep` to each such object that `upgrade` lacks.
fn keep_patches(install: &Facts, upgrade: &Facts, settings: &BundleSettings) -> Vec<Patch> {
    let is_among =
        |object: &Object, facts: &Facts| facts.manifest().any(|other| object.id() == other.id());
    let added: Vec<_> = upgrade.manifest().filter(|object| !is_among(object, install)).collect();
    let mut selectors = Vec::new();
    for dropped in deletable_data(install, settings).filter(|object| !is_among(object, upgrade)) {
        // A name that is random, or holds the revision, would select nothing in the next render.
        let replaces = |it: &&Object| it.source == dropped.source && it.api == dropped.api;
        let has_steady_name = !added.iter().any(replaces);
        let selector = Selector {
            group: Some(dropped.api.group.clone()),
            kind: Some(dropped.api.kind.clone()),
            name: has_steady_name.then(|| dropped.name.clone()),
            ..Selector::default()
        };
        if !selectors.contains(&selector) {
            selectors.push(selector);
        }
    }
    let path = ["helm.sh/resource-policy", "annotations", "metadata"];
    let keep = path.into_iter().fold("keep".into(), |inner, key| Value::map([(key, inner)]));
    let patch = |selector| Patch { selector, action: PatchAction::Merge(keep.clone()) };
    selectors.into_iter().map(patch).collect()
}
