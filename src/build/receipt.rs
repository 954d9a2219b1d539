//! Tells that a build has nothing to do, without planning again.
//!
//! A build leaves a receipt in the cache: a digest of all that went into it, its files and its warnings.
//! Whatever differs from that takes the usual way, which also says what is wrong.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_base::paths;
use tierup_cache::{Digest, Key};
use tierup_lang::{ChartSource, Diagnostic, Release, Request, Result, SourceFile, Span};
use tierup_registry::ResolvedChart;

use super::transaction::{BuildOptions, Transaction};
use crate::bundle::{Footprint, OutputFolder, SourceReaders};
use crate::check;
use crate::compile::{Compiler, ResolvedTargets};
use crate::inspect::cache_key;
use crate::passthrough::NamedFiles;

/// All that decides the files and the warnings of a build.
pub struct BuildInputs<'a> {
    options: &'a BuildOptions<'a>,
    compiler: &'a Compiler,
    /// Every file that the recipe has read.
    files: Vec<Arc<SourceFile>>,
    /// Where the cache has the last receipt for these targets in this folder.
    slot: Digest,
    /// Of everything but Helm.
    digest: Digest,
}

/// A build whose result is already on disk.
pub struct UpToDate {
    pub bundles: Vec<Footprint>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    inputs: Digest,
    /// False where only manifests were read, and nothing depended on which Helm there is.
    involves_helm: bool,
    bundles: Vec<Footprint>,
    warnings: Vec<Warning>,
}

/// It points at lines without holding them, since they may hold a secret.
#[derive(Serialize, Deserialize)]
struct Warning {
    message: String,
    /// Each with the position of its file among those of the recipe.
    labels: Vec<(usize, Range<usize>, String)>,
    notes: Vec<String>,
    help: Vec<String>,
}

impl<'a> BuildInputs<'a> {
    pub fn of(
        resolved: &ResolvedTargets,
        request: &Request,
        only: &[String],
        is_strict: bool,
        options: &'a BuildOptions,
        compiler: &'a Compiler,
    ) -> Result<Self> {
        let slot = cache_key("receipt")
            .with(paths::absolute(options.root)?.as_os_str().as_encoded_bytes())
            .with(serde_json::json!([&request.targets, only]).to_string());
        let mut key =
            slot.clone().with(serde_json::json!((&request.params, is_strict)).to_string());
        let files = options.project.recipe.files_read();
        for file in &files {
            key = key.with(file.path.as_os_str().as_encoded_bytes()).with(&file.text);
        }
        // Targets share most of their releases and charts.
        let (mut seen, mut chart_digests) = (HashSet::new(), HashMap::new());
        for (target, charts) in resolved.iter() {
            key.add(serde_json::json!(target.bundle).to_string());
            for release in target.releases.values() {
                let chart = charts.get(&*release.key);
                if let Some(chart) = chart {
                    let digest = chart_digests.entry(Arc::as_ptr(chart));
                    key.add(digest.or_insert_with(|| digest_chart(chart)));
                }
                if seen.insert(Arc::as_ptr(release)) {
                    add_surroundings(
                        &mut key,
                        release,
                        chart,
                        &resolved.named_files,
                        options.sources,
                    )?;
                }
            }
        }
        Ok(Self { options, compiler, files, slot: slot.finish(), digest: key.finish() })
    }

    /// `None` unless the last build had these inputs, and its files are as it left them.
    pub fn up_to_date(&self) -> Option<UpToDate> {
        let (cache, BuildOptions { root, is_complete, .. }) = (&self.compiler.cache, self.options);
        // One whole build a day counts as a use of its records, which `cache gc` then keeps.
        let Receipt { inputs, involves_helm, bundles, warnings } =
            cache.get_of_today(&self.slot)?;
        let is_there = || OutputFolder::for_reading(root)?.holds(&bundles, *is_complete, cache);
        if inputs != self.digest_with(involves_helm) || !is_there().ok()? {
            return None;
        }
        let warnings = warnings.into_iter().map(|warning| warning.restore(&self.files));
        Some(UpToDate { bundles, warnings: warnings.collect() })
    }

    /// For a transaction whose files are all on disk. `warnings` are those that every build would give.
    pub fn leave_receipt(&self, transaction: &Transaction, warnings: &[Diagnostic]) {
        let positions = self.files.iter().zip(0..).map(|(file, at)| (&*file.path, at)).collect();
        let warnings = warnings.iter().map(|it| Warning::of(it, &self.files, &positions));
        let Some(warnings) = warnings.collect() else { return };
        let involves_helm = self.compiler.renderer.has_sought_helm();
        let bundles = transaction.updates.iter().map(|it| it.footprint.clone()).collect();
        let inputs = self.digest_with(involves_helm);
        self.compiler.cache.put(&self.slot, &Receipt { inputs, involves_helm, bundles, warnings });
    }

    fn digest_with(&self, involves_helm: bool) -> Digest {
        let helm = involves_helm.then(|| self.compiler.renderer.helm().ok()).flatten();
        let identities = helm.into_iter().map(|helm| helm.identity);
        identities.fold(Key::new("inputs").with(self.digest), Key::with).finish()
    }
}

fn digest_chart(chart: &ResolvedChart) -> Digest {
    let link = serde_json::json!(chart.link).to_string();
    Key::new("chart").with(chart.digest).with(chart.archive_id()).with(link).finish()
}

/// What a release takes from the file system, besides its chart and the text of the recipe's files.
fn add_surroundings(
    key: &mut Key,
    release: &Release,
    chart: Option<&Arc<ResolvedChart>>,
    named_files: &NamedFiles,
    sources: &SourceReaders,
) -> Result<()> {
    if let ChartSource::Manifests(files) = &*release.chart {
        files.iter().for_each(|file| key.add(file.path.as_os_str().as_encoded_bytes()));
    }
    for path in &release.helmfile_files {
        key.add(named_files.read(path)?);
    }
    let readers = sources.of_release(release, chart.and_then(|it| it.access.as_ref()));
    key.add(serde_json::json!((readers, check::has_own_source(release))).to_string());
    Ok(())
}

impl Warning {
    /// `None` for one that quotes a value, or a line from elsewhere, such as that of `--set`.
    fn of(
        diagnostic: &Diagnostic,
        files: &[Arc<SourceFile>],
        positions: &HashMap<&Path, usize>,
    ) -> Option<Self> {
        let Diagnostic { is_warning: true, quoted: None, message, labels, notes, help } =
            diagnostic.clone()
        else {
            return None;
        };
        let label = |(Span { file, range }, text): (Span, String)| {
            let position = *positions.get(&*file.path).filter(|at| files[**at] == file)?;
            Some((position, range, text))
        };
        Some(Self {
            message,
            labels: labels.into_iter().map(label).collect::<Option<_>>()?,
            notes,
            help,
        })
    }

    fn restore(self, files: &[Arc<SourceFile>]) -> Diagnostic {
        let Self { message, labels, notes, help } = self;
        let label =
            |(at, range, text): (usize, _, _)| (Span { file: files[at].clone(), range }, text);
        let labels = labels.into_iter().map(label).collect();
        Diagnostic { labels, notes, help, ..Diagnostic::warning(message) }
    }
}
