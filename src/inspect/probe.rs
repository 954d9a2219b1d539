//! Further renders of a release, after that of its install.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use tierup_cache::Digest;
use tierup_lang::Result;

use super::pinned::PinnedRelease;
use super::renderer::Renderer;
use super::resolve_capabilities::Install;

/// The renders that answer one question about a release.
pub(super) trait Probe: Sync {
    fn install(&self) -> &Install<'_>;
    /// Where the cache has the answer.
    fn key(&self) -> Digest;
    /// Renders, and puts the answer in the cache.
    fn run(&self, renderer: &Renderer) -> Result<()>;
}

/// Runs those that the cache cannot answer, each once.
pub(super) fn run_probes<'a>(
    renderer: &Renderer,
    probes: impl Iterator<Item = &'a dyn Probe>,
) -> Result<()> {
    let mut open: BTreeMap<_, _> = probes.map(|probe| (probe.key(), probe)).collect();
    open.retain(|key, _| renderer.cache().get::<IgnoredAny>(key).is_none());
    let open: Vec<_> = open.into_values().collect();
    let results = renderer.in_parallel(
        &open,
        |probe| (&probe.install().request.release.key, probe.install().weight),
        |probe| {
            let release = &probe.install().request.release;
            probe.run(renderer).map_err(|error| PinnedRelease::blame(release, error))
        },
    );
    results.into_iter().collect()
}
