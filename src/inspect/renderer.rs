//! Renders charts, and remembers what it learnt from them.

use std::collections::BTreeMap;
use std::convert::identity;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tierup_base::parallel::heaviest_first;
use tierup_cache::{Cache, Digest, Key, Memo};
use tierup_lang::{Error, Release, Result};
use tierup_registry::{Chart, ResolvedChart};

use super::fingerprint::fingerprint;
use super::profile::Profile;
use crate::facts::Facts;
use crate::helm::{Attempt, Cut, Detail, Helm, Invocation, ScratchCopies, cut_schemas};
use crate::kube::{Document, Origin};
use crate::patch;
use crate::progress::Progress;
use crate::reads::ValueReads;

/// So much of a run's renders stays parsed for the checks. The rest is parsed again, to bound the memory.
const MOST_BYTES_KEPT_PARSED: usize = 4 << 20;

/// Clones share everything.
#[derive(Clone)]
pub struct Renderer(Arc<Shared>);

struct Shared {
    cache: Arc<Cache>,
    progress: Arc<Progress>,
    helm: OnceLock<Result<Helm>>,
    copies: ScratchCopies,
    profiles: Memo<Digest, Result<Arc<Profile>>>,
    reads: Memo<Digest, Result<Arc<ValueReads>>>,
    records: Memo<Digest, Result<RenderRecord>>,
    rendered_bytes: AtomicUsize,
    breakdown: OnceLock<Error>,
}

/// What is remembered of a render.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RenderRecord {
    pub facts: Arc<Facts>,
    /// A template read `.Release.IsUpgrade` or the like.
    pub reads_release_state: bool,
    /// Of the render's text, where this run made it and the chart was shown any API.
    #[serde(skip)]
    pub fingerprint: Option<Digest>,
    /// Where this run made the render.
    #[serde(skip)]
    pub documents: Option<Arc<[Document]>>,
    /// The digest of the chart with the release's patches in it.
    patched: Option<Digest>,
    /// That chart itself, where this run made it. A patch may hold a Secret's data.
    #[serde(skip)]
    made: Option<Arc<ResolvedChart>>,
}

/// One render of one release.
#[derive(Clone)]
pub(super) struct RenderRequest<'a> {
    pub release: Arc<Release>,
    /// The digest of the release's patches.
    pub patches: Option<Digest>,
    pub chart: &'a Arc<ResolvedChart>,
    pub invocation: Invocation,
    pub key: Digest,
    /// What the chart renders without patches, where this run has that already.
    pub unpatched: Option<Arc<[Document]>>,
}

impl Renderer {
    pub fn new(cache: Arc<Cache>, progress: Arc<Progress>) -> Self {
        Self(Arc::new(Shared {
            copies: ScratchCopies::new(cache.clone(), cache_key("places of schemas")),
            cache,
            progress,
            helm: OnceLock::new(),
            profiles: Memo::default(),
            reads: Memo::default(),
            records: Memo::default(),
            rendered_bytes: AtomicUsize::default(),
            breakdown: OnceLock::new(),
        }))
    }

    pub fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub fn helm(&self) -> Result<&Helm> {
        self.0.helm.get_or_init(|| Helm::find(self.cache())).as_ref().map_err(Clone::clone)
    }

    /// Whether anything in this run has depended on which Helm there is, if any.
    pub fn has_sought_helm(&self) -> bool {
        self.0.helm.get().is_some()
    }

    /// The first failure of this run that says nothing about a chart, such as a crash of Helm.
    pub fn breakdown(&self) -> Option<&Error> {
        self.0.breakdown.get()
    }

    fn note_breakdown(&self, error: &Error) {
        self.0.breakdown.get_or_init(|| error.clone());
    }

    fn run<T>(
        &self,
        chart: &ResolvedChart,
        invocation: &Invocation,
        detail: Detail,
        reads_release_state: Option<&AtomicBool>,
        read: impl Fn(Vec<Document>) -> T,
    ) -> Attempt<T> {
        let attempt = self.0.copies.render(
            self.helm()?,
            chart,
            invocation,
            detail,
            reads_release_state,
            read,
        );
        attempt.inspect_err(|error| self.note_breakdown(error))
    }

    /// Always runs Helm: a render may hold Secrets, so none is kept.
    pub fn render(
        &self,
        chart: &ResolvedChart,
        invocation: &Invocation,
        detail: Detail,
    ) -> Result<Vec<Document>> {
        self.run(chart, invocation, detail, None, identity)?
    }

    /// A render without schemas: the one that this run has made for the facts, or else a new one.
    pub fn documents(
        &self,
        chart: &ResolvedChart,
        invocation: &Invocation,
    ) -> Result<Vec<Document>> {
        let record = self.0.records.get(&self.key(chart, None, invocation)?);
        match record.and_then(|record| record.ok()?.documents) {
            Some(documents) => Ok(documents.to_vec()),
            None => self.render(chart, invocation, Detail::WithoutSchemas),
        }
    }

    /// Renders without schemas a chart that Helm may well refuse.
    pub(super) fn attempt(
        &self,
        chart: &ResolvedChart,
        invocation: &Invocation,
    ) -> Attempt<Vec<Document>> {
        self.run(chart, invocation, Detail::WithoutSchemas, None, identity)
    }

    /// Runs `work` on every item, and shows the progress. `describe` gives an item's name and weight.
    pub fn in_parallel<T: Sync, R: Send>(
        &self,
        items: &[T],
        describe: impl Fn(&T) -> (&str, usize) + Sync,
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        if !items.is_empty() {
            self.0.progress.expect(items.len());
        }
        let run = |item: &T| {
            self.0.progress.begin(describe(item).0);
            let result = work(item);
            self.0.progress.end("rendered", describe(item).0);
            result
        };
        heaviest_first(items, |item| describe(item).1, run)
    }

    pub(super) fn cut(&self, chart: &ResolvedChart) -> Result<Arc<Cut>> {
        self.0.copies.cut(chart)
    }

    pub(super) fn profile(&self, chart: &ResolvedChart) -> Result<Arc<Profile>> {
        self.0.profiles.get_or(chart.digest, || {
            self.cache().remember(&cache_key("profile").with(chart.digest).finish(), || {
                let files = chart.load().inspect_err(|error| self.note_breakdown(error))?;
                Ok(Arc::new(Profile::of(&files, &self.cut(chart)?.files)))
            })
        })
    }

    pub(super) fn value_reads(&self, chart: &ResolvedChart) -> Result<Arc<ValueReads>> {
        let key = cache_key("value reads").with(chart.digest).finish();
        let read = || Ok(Arc::new(ValueReads::of(&*chart.load()?)));
        self.0.reads.get_or(chart.digest, || self.cache().remember(&key, read))
    }

    pub(super) fn request<'a>(
        &self,
        release: Arc<Release>,
        patches: Option<Digest>,
        chart: &'a Arc<ResolvedChart>,
        invocation: Invocation,
    ) -> Result<RenderRequest<'a>> {
        let key = self.key(chart, patches, &invocation)?;
        Ok(RenderRequest { release, patches, chart, invocation, key, unpatched: None })
    }

    fn key(
        &self,
        chart: &ResolvedChart,
        patches: Option<Digest>,
        invocation: &Invocation,
    ) -> Result<Digest> {
        Ok(cache_key("facts")
            .with(self.helm()?.identity)
            .with(chart.digest)
            .with(patches.as_ref().map_or(&[][..], Digest::as_ref))
            .with(invocation.digest())
            .finish())
    }

    /// The record, if it takes no render.
    pub(super) fn recall(&self, request: &RenderRequest) -> Option<Result<RenderRecord>> {
        self.0.records.get(&request.key).or_else(|| {
            let cached = self.cache().get(&request.key)?;
            Some(self.0.records.get_or(request.key, || Ok(cached)))
        })
    }

    /// Runs the renders that the cache lacks, each once. A request comes with its chart's weight.
    pub(super) fn learn_all<'a>(
        &self,
        requests: impl Iterator<Item = (&'a RenderRequest<'a>, usize)>,
    ) {
        let open = requests.filter(|(request, _)| self.recall(request).is_none());
        let unique: BTreeMap<_, _> = open.map(|wanted| (wanted.0.key, wanted)).collect();
        if !unique.is_empty() {
            rayon::spawn(Facts::prepare);
        }
        self.in_parallel(
            &Vec::from_iter(unique.into_values()),
            |(request, weight)| (&request.release.key, *weight),
            |(request, _)| drop(self.learn(request)),
        );
    }

    /// Renders unless the record is known. A failure is remembered for this run alone.
    pub(super) fn learn(&self, request: &RenderRequest) -> Result<RenderRecord> {
        let RenderRequest { release, chart, invocation, key, unpatched, .. } = request;
        let render = || {
            let reads_release_state = AtomicBool::new(self.profile(chart)?.features.release_state);
            let watch = Some(&reads_release_state);
            let read = |mut documents: Vec<Document>| -> Result<_> {
                if self.0.rendered_bytes.load(Ordering::Relaxed) < MOST_BYTES_KEPT_PARSED {
                    documents.iter_mut().try_for_each(Document::keep_parsed)?;
                }
                Ok((Facts::read(&documents)?, documents))
            };
            let (outcome, made) = if release.patches.is_empty() {
                (self.run(chart, invocation, Detail::WithoutSchemas, watch, read)??, None)
            } else {
                let patched = self.patch(chart, release, invocation, watch, unpatched.clone())?;
                (read(patched.documents), Some(Arc::new(ResolvedChart::generated(patched.chart)?)))
            };
            let (facts, documents) = outcome?;
            let bytes = documents.iter().map(|document| document.text.len()).sum();
            self.0.rendered_bytes.fetch_add(bytes, Ordering::Relaxed);
            Ok(RenderRecord {
                facts: Arc::new(facts),
                reads_release_state: reads_release_state.into_inner(),
                fingerprint: (!invocation.apis.is_empty()).then(|| fingerprint(&documents)),
                patched: made.as_ref().map(|chart| chart.digest),
                made,
                documents: Some(documents.into()),
            })
        };
        self.0.records.get_or(*key, || self.cache().remember(key, render))
    }

    /// The chart that the record is a render of. A patched one is made again only if it is loaded.
    pub(super) fn chart_of(
        &self,
        request: &RenderRequest,
        record: &RenderRecord,
    ) -> Arc<ResolvedChart> {
        let (Some(digest), None) = (record.patched, &record.made) else {
            return record.made.as_ref().unwrap_or(request.chart).clone();
        };
        let (renderer, plain) = (self.clone(), request.chart.clone());
        let (release, invocation) = (request.release.clone(), request.invocation.clone());
        let patch = move || Ok(renderer.patch(&plain, &release, &invocation, None, None)?.chart);
        Arc::new(ResolvedChart::lazy(&request.chart.name, &request.chart.version, digest, patch))
    }

    fn patch(
        &self,
        chart: &ResolvedChart,
        release: &Release,
        invocation: &Invocation,
        watch: Option<&AtomicBool>,
        unpatched: Option<Arc<[Document]>>,
    ) -> Result<patch::Patched> {
        let needs_schemas = patch::may_select_crds(&release.patches);
        let detail = if needs_schemas { Detail::Full } else { Detail::WithoutSchemas };
        let render_chart = |chart: &_| self.run(chart, invocation, detail, watch, identity)?;
        let render = |files: &Chart| render_chart(&ResolvedChart::generated(files.clone())?);
        let documents = match unpatched.filter(|_| !needs_schemas) {
            Some(documents) => documents.to_vec(),
            None => render_chart(chart)?,
        };
        let (namespace, patches) = (&release.namespace, &release.patches);
        let mut patched = patch::apply(&*chart.load()?, documents, namespace, patches, &render)?;
        if needs_schemas {
            // As in every other release's facts, so that equal copies of a CRD have equal digests.
            for document in
                patched.documents.iter_mut().filter(|it| it.origin == Origin::CrdsFolder)
            {
                let cut = cut_schemas(document.text.as_bytes(), document.origin);
                document.text = String::from_utf8_lossy(&cut).into_owned();
            }
        }
        Ok(patched)
    }
}

/// Starts a key for what this program derives from charts. It covers the program's own source, so
/// a record is never read by code that gives it another shape or meaning.
pub fn cache_key(purpose: &str) -> Key {
    Key::new(purpose).with(env!("CARGO_PKG_VERSION")).with(env!("TIERUP_SOURCE_HASH"))
}
