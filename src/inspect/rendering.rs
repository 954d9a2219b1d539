//! The documents behind a release's facts. They are never cached, so an earlier run's are rendered anew.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use tierup_cache::Digest;
use tierup_lang::{Patch, Release, Result, Value, is_unresolved};
use tierup_registry::ResolvedChart;

use super::call_graph::CallGraph;
use super::pinned::PinnedRelease;
use super::renderer::{RenderRecord, RenderRequest, Renderer};
use super::variation::{self, Variation};
use crate::helm::{Cut, Detail, Invocation};
use crate::kube::Document;
use crate::reads::ValueReads;

pub struct Rendering {
    /// Covers all that the render depends on.
    pub key: Digest,
    /// As its author made it.
    pub source: Arc<ResolvedChart>,
    renderer: Renderer,
    /// With the patches that tierup has added.
    release: Arc<Release>,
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
            release: request.release.clone(),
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

    /// What the chart renders as its author made it.
    pub fn unpatched(&self) -> Result<Vec<Document>> {
        self.renderer.render(&self.source, &self.invocation, Detail::WithoutSchemas)
    }

    /// What it renders once `edit` has changed its values. `None` if Helm refuses those.
    pub fn with_values(&self, edit: impl Fn(&Value) -> Value) -> Result<Option<Vec<Document>>> {
        let invocation = self.invocation.with_values(edit);
        Ok(self.renderer.attempt(&self.patched, &invocation)?.ok())
    }

    /// Its chart with further patches.
    pub fn with_patches(&self, patches: Vec<Patch>) -> Result<Arc<ResolvedChart>> {
        let release = Arc::new(self.release.with_patches(patches));
        let digest = PinnedRelease::digest_patches(&release);
        let request =
            self.renderer.request(release, digest, &self.source, self.invocation.clone())?;
        Ok(self.renderer.chart_of(&request, &self.renderer.learn(&request)?))
    }

    pub fn value_reads(&self) -> Result<Arc<ValueReads>> {
        self.renderer.value_reads(&self.source)
    }

    pub fn variations(&self) -> Result<Vec<Variation>> {
        variation::find(&self.renderer, &*self.patched.load()?, &self.invocation)
    }

    /// Whether a value is known only when helmfile deploys.
    pub fn has_unresolved_values(&self) -> bool {
        self.invocation.texts().any(|text| is_unresolved(&String::from_utf8_lossy(text)))
    }

    /// Tells which templates can call `lookup`, and so may render otherwise on a cluster.
    pub fn lookup_test(&self) -> Result<impl Fn(&str) -> bool + use<>> {
        let graph = self.lookup_graph()?;
        Ok(move |source: &str| graph.as_ref().is_some_and(|it| it.depends_on_lookup(source)))
    }

    /// Those of `sources` that are seen to call `lookup`.
    pub fn calling_lookup(&self, mut sources: BTreeSet<Arc<str>>) -> Result<BTreeSet<Arc<str>>> {
        let graph = self.lookup_graph()?;
        sources.retain(|source| graph.as_ref().is_some_and(|it| it.calls_lookup(source)));
        Ok(sources)
    }

    /// `None` for a chart without `lookup`.
    fn lookup_graph(&self) -> Result<Option<CallGraph>> {
        Ok(match self.renderer.profile(&self.source)?.features.lookup {
            true => Some(CallGraph::of(&*self.source.load()?, &self.invocation)),
            false => None,
        })
    }
}
