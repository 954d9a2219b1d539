//! Has Helm render the fastest copy of a chart that gives the true result.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tierup_base::process::Scratch;
use tierup_cache::{Cache, Digest, Key, Memo};
use tierup_lang::{Error, Result};
use tierup_registry::ResolvedChart;

use super::invocation::Invocation;
use super::program::{Attempt, Helm};
use super::shortcuts::{Cut, ScratchCopy, SearchedFiles, Shortcuts, names_subcharts};
use super::switches::Switches;
use crate::kube::Document;
use crate::template::CrdReads;

/// How much of a chart a render must show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// Each CRD schema is replaced by its hash. Much faster, and enough for planning.
    WithoutSchemas,
}

/// The copies of this run. Each is made once, and lies in a private folder while Helm reads it.
pub struct ScratchCopies {
    cache: Arc<Cache>,
    /// Starts the key under which the cache has the places of a chart's schemas, and its ways to them.
    schemas_key: Key,
    folder: OnceLock<Result<Scratch>>,
    searched: SearchedFiles,
    cuts: Memo<Digest, Result<Arc<Cut>>>,
    crd_reads: Memo<Digest, Result<CrdReads>>,
    switches: Memo<Digest, Arc<Switches>>,
    copies: Memo<(Digest, Shortcuts), Arc<ScratchCopy>>,
}

/// What one run of Helm may try.
#[derive(Clone, Copy)]
struct Trial {
    detail: Detail,
    /// Whether it takes shortcuts that make the render fail where they do not hold.
    takes_risks: bool,
    watches_release_state: bool,
    /// Whether Helm starts while the copy is still being made.
    starts_early: bool,
}

impl ScratchCopies {
    pub fn new(cache: Arc<Cache>, schemas_key: Key) -> Self {
        let (folder, searched, cuts, crd_reads, switches, copies) = Default::default();
        Self { cache, schemas_key, folder, searched, cuts, crd_reads, switches, copies }
    }

    /// Renders the chart, giving up each shortcut that makes Helm fail.
    /// `reads_release_state`, if given, is set where the render could differ as an upgrade.
    /// `read` must be free of effects: it starts on the documents before Helm is known to have succeeded.
    pub fn render<T>(
        &self,
        helm: &Helm,
        chart: &ResolvedChart,
        invocation: &Invocation,
        detail: Detail,
        reads_release_state: Option<&AtomicBool>,
        read: impl Fn(Vec<Document>) -> T,
    ) -> Attempt<T> {
        let mut trial = Trial {
            detail,
            takes_risks: detail == Detail::WithoutSchemas,
            watches_release_state: reads_release_state
                .is_some_and(|it| !it.load(Ordering::Relaxed)),
            // A shim may look at the archive before Helm does.
            starts_early: helm.is_binary,
        };
        loop {
            let folder = self.folder()?;
            let archive = tempfile::Builder::new().suffix(".tgz").tempfile_in(folder)?;
            let written = OnceLock::<Result<_>>::new();
            let write = || {
                written.get_or_init(|| {
                    let copy = self.copy(chart, invocation, trial)?;
                    archive.as_file().write_all(&copy.chart.pack_uncompressed())?;
                    Ok(copy)
                })
            };
            if !trial.starts_early {
                write().clone()?;
            }
            let read = |output: &str| write().clone().map(|copy| read(copy.documents(output)));
            let outcome = helm.template(archive.path(), invocation, folder, || _ = write(), read);
            let copy = write().clone()?;
            let refusal = match outcome? {
                Ok(result) => return result.map(Ok),
                Err(refusal) => refusal,
            };
            if !copy.taken.can_fail() && !trial.starts_early {
                return Ok(Err(refusal.error));
            }
            let was_watched = copy.taken.watch_release_state;
            if let Some(flag) = reads_release_state.filter(|_| was_watched) {
                flag.store(true, Ordering::Relaxed);
            }
            // Any other failure may be due to a shortcut; and if not, it needs true line numbers.
            trial.takes_risks &= was_watched && refusal.reads_release_state;
            trial.watches_release_state &= !was_watched;
            trial.starts_early = false;
        }
    }

    pub fn cut(&self, chart: &ResolvedChart) -> Result<Arc<Cut>> {
        self.cuts.get_or(chart.digest, || {
            let (files, key) =
                (chart.load()?, self.schemas_key.clone().with(chart.digest).finish());
            let schemas =
                self.cache.remember(&key, || Ok::<_, Error>(Cut::find(&files, &self.searched)))?;
            Ok(Arc::new(Cut::of(&files, schemas)))
        })
    }

    fn crd_reads(&self, chart: &ResolvedChart, cut: &Cut) -> Result<CrdReads> {
        self.crd_reads.get_or(chart.digest, || {
            let key = self.schemas_key.clone().with(chart.digest).with("reads").finish();
            let read = || Ok(CrdReads::default().and(cut.active_texts(&*chart.load()?)));
            self.cache.remember(&key, read)
        })
    }

    fn copy(
        &self,
        chart: &ResolvedChart,
        invocation: &Invocation,
        trial: Trial,
    ) -> Result<Arc<ScratchCopy>> {
        let files = chart.load()?;
        let cut = match trial.detail {
            Detail::WithoutSchemas => self.cut(chart)?,
            Detail::Full => Arc::default(),
        };
        let off = || {
            let switches = self.switches.get_or(chart.digest, || Arc::new(Switches::of(&files)));
            switches.off(&files, &invocation.values)
        };
        let wanted = Shortcuts {
            cut_templates: trial.takes_risks,
            cut_crd_folders: cut.reaches_crd_folders()
                && !self.crd_reads(chart, &cut)?.and(invocation.texts()).are_possible(),
            cut_subcharts: !cut.names_subcharts && !invocation.texts().any(names_subcharts),
            watch_release_state: trial.watches_release_state,
            hollow: trial.takes_risks.then(off).unwrap_or_default(),
        };
        let make = || Arc::new(ScratchCopy::of(&files, cut, &wanted));
        Ok(self.copies.get_or((chart.digest, wanted.clone()), make))
    }

    fn folder(&self) -> Result<&Path> {
        let folder = self.folder.get_or_init(|| Ok(Scratch::new()?));
        folder.as_ref().map(Scratch::path).map_err(Clone::clone)
    }
}
