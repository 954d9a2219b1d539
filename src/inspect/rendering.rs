//! The documents behind a release's facts. They are never cached, so an earlier run's are rendered anew.

use std::sync::{Arc, OnceLock};

use tierup_cache::Digest;
use tierup_lang::Result;
use tierup_registry::ResolvedChart;

use super::renderer::{RenderRecord, RenderRequest, Renderer};
use crate::helm::{Cut, Detail, Invocation};
use crate::kube::Document;

pub struct Rendering {
    /// Covers all that the render depends on.
    pub key: Digest,
    /// As its author made it.
    pub source: Arc<ResolvedChart>,
    renderer: Renderer,
    patched: Arc<ResolvedChart>,
    invocation: Invocation,
    documents: OnceLock<Result<Arc<[Document]>>>,
}

impl Rendering {
    pub(super) fn new(
        renderer: &Renderer,
        request: &RenderRequest,
        record: &RenderRecord,
        patched: Arc<ResolvedChart>,
    ) -> Arc<Self> {
        Arc::new(Self {
            key: request.key,
            source: request.chart.clone(),
            renderer: renderer.clone(),
            patched,
            invocation: request.invocation.clone(),
            documents: record.documents.clone().map_or_else(OnceLock::new, |it| Ok(it).into()),
        })
    }

    /// Without the schemas of CRDs.
    pub fn documents(&self) -> Result<Arc<[Document]>> {
        self.documents.get_or_init(|| self.render(Detail::WithoutSchemas).map(Into::into)).clone()
    }

    pub fn render(&self, detail: Detail) -> Result<Vec<Document>> {
        self.renderer.render(&self.patched, &self.invocation, detail)
    }

    /// What [`Self::documents`] lack, unless a patch has changed it.
    pub fn cut(&self) -> Result<Arc<Cut>> {
        self.renderer.cut(&self.source)
    }

    /// Whether its chart calls `lookup`, and so may render more on a cluster.
    pub fn looks_up(&self) -> Result<bool> {
        Ok(self.renderer.profile(&self.source)?.features.lookup)
    }
}
