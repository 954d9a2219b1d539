//! Reads every release of every target: first as an install, then with the probes that it needs.

use tierup_lang::{BundleSettings, Result};

use super::capability_deps::CapabilityProbe;
use super::own_patches;
use super::pinned::PinnedRelease;
use super::probe::{Probe, run_probes};
use super::rendered::RenderedRelease;
use super::renderer::Renderer;
use super::rendering::Rendering;
use super::resolve_capabilities::{Install, resolve_capabilities};
use super::upgrade::UpgradeProbe;
use crate::facts::Doubt;

/// For each target, what is known of each of its releases. Renders that targets share run once.
pub fn read_targets(
    renderer: &Renderer,
    targets: &[(&BundleSettings, &[PinnedRelease])],
) -> Result<Vec<Result<Vec<RenderedRelease>>>> {
    let resolved = resolve_capabilities(renderer, targets)?;
    let installs: Vec<_> = resolved.iter().flatten().flatten().flatten().collect();
    let mut renders = complete(renderer, &installs)?.into_iter();
    let mut read = |(pinned, install): (&PinnedRelease, &Option<Install>)| {
        install
            .as_ref()
            .and_then(|_| renders.next())
            .unwrap_or_else(|| RenderedRelease::unrendered(pinned))
    };
    let renders = targets.iter().zip(&resolved).map(|((_, pinned_releases), installs)| {
        Ok(pinned_releases
            .iter()
            .zip(installs.as_ref().map_err(Clone::clone)?)
            .map(&mut read)
            .collect())
    });
    Ok(renders.collect())
}

/// Runs the probes, and adds tierup's own patches. Those wait for an upgrade's render, so the releases
/// that need none go ahead side by side with the others.
fn complete(renderer: &Renderer, installs: &[&Install]) -> Result<Vec<RenderedRelease>> {
    let waits = Vec::from_iter(installs.iter().map(|it| UpgradeProbe::new(it).is_some()));
    let of_group = |group: bool| -> Result<_> {
        let members = installs.iter().zip(&waits).filter(|(_, waits)| **waits == group);
        let members = Vec::from_iter(members.map(|(install, _)| *install));
        let mut renders = probe(renderer, &members)?;
        own_patches::add(renderer, &members, &mut renders)?;
        Ok(renders.into_iter())
    };
    let (ahead, waiting) = rayon::join(|| of_group(false), || of_group(true));
    let mut groups = [ahead?, waiting?];
    Ok(waits.iter().flat_map(|waits| groups[usize::from(*waits)].next()).collect())
}

fn probe(renderer: &Renderer, installs: &[&Install]) -> Result<Vec<RenderedRelease>> {
    let upgrades: Vec<_> = installs.iter().map(|install| UpgradeProbe::new(install)).collect();
    let guards: Vec<_> = installs.iter().map(|install| CapabilityProbe::new(install)).collect();
    let upgrade_probes = upgrades.iter().flatten().map(|probe| probe as &dyn Probe);
    run_probes(renderer, upgrade_probes.chain(guards.iter().flatten().map(|probe| probe as _)))?;

    let read = |((install, upgrade), guards): (
        (&&Install, &Option<UpgradeProbe>),
        &Option<CapabilityProbe>,
    )| {
        let facts = &install.record.facts;
        let upgrade_facts = upgrade.as_ref().and_then(|probe| probe.answer(renderer));
        let is_refused =
            upgrade_facts.is_none() && upgrade.as_ref().is_some_and(UpgradeProbe::is_certain);
        let yields_data = |template: &String| {
            facts.objects.iter().any(|it| it.data.is_some() && it.source.ends_with(template))
        };
        let hides_data =
            !renderer.profile(install.request.chart)?.lookup_decides.iter().all(yields_data);
        Ok(RenderedRelease {
            facts: facts.clone(),
            upgrade: upgrade_facts,
            doubt: is_refused
                .then_some(Doubt::RefusesUpgrade)
                .or(hides_data.then_some(Doubt::HidesData)),
            chart: Some(install.chart.clone()),
            rendering: Some(Rendering::new(
                renderer,
                &install.request,
                &install.record,
                install.chart.clone(),
            )),
            patches: install.request.patches,
            invocation: install.request.invocation.with_apis(install.also_shown.clone()),
            capability_deps: guards.iter().flat_map(|probe| probe.answer(renderer)).collect(),
        })
    };
    installs.iter().zip(&upgrades).zip(&guards).map(read).collect()
}
