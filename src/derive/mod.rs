//! Charts that tierup makes: from plain manifests, for CRDs, and as adjusted copies.

mod adjust;
mod crd_release;
mod files;
mod manifests;

use std::sync::Arc;

use tierup_cache::{Cache, Digest, Memo};
use tierup_lang::Result;
use tierup_registry::{Chart, ResolvedChart};

use crate::facts::Facts;
use crate::inspect::Renderer;
pub use files::verbatim_files;
pub use manifests::{manifest_objects, read_objects};

type ChartWithFacts = (Arc<ResolvedChart>, Arc<Facts>);

/// The cache holds only each chart's digest, since its files may hold Secrets. A chart is made
/// again when a bundle lacks its archive.
pub struct Deriver {
    renderer: Renderer,
    charts: Memo<Digest, Result<Arc<ResolvedChart>>>,
    manifests: Memo<Digest, Result<ChartWithFacts>>,
}

impl Deriver {
    pub fn new(renderer: Renderer) -> Self {
        Self { renderer, charts: Memo::default(), manifests: Memo::default() }
    }

    pub fn cache(&self) -> &Cache {
        self.renderer.cache()
    }

    fn chart(
        &self,
        key: Digest,
        (name, version): (&str, &str),
        make: impl Fn() -> Result<Chart> + Send + Sync + 'static,
    ) -> Result<Arc<ResolvedChart>> {
        let cache = self.renderer.cache();
        self.charts.get_or(key, || {
            Ok(Arc::new(match cache.get(&key) {
                Some(digest) => ResolvedChart::lazy(name, version, digest, make),
                None => {
                    ResolvedChart::generated(make()?).inspect(|it| cache.put(&key, &it.digest))?
                }
            }))
        })
    }
}
