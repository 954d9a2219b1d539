//! The chart of a release on either side: compiled, in a bundle's folder, or linked.

use std::path::Path;
use std::sync::Arc;

use tierup_cache::{Digest, Memo};
use tierup_lang::{ChartSource, Diagnostic, RemoteChart, Result, SourceFile, Span, Spanned};
use tierup_registry::{Chart, ResolvedChart, Resolver};

use super::release_side::ReleaseSide;
use super::side::Snapshot;
use crate::bundle::{ChartFolder, Entry, PLAN_FILE, PlanFile};

/// The charts of built bundles. Each is read once.
pub struct Charts<'a> {
    resolver: &'a Resolver,
    archives: Memo<Digest, Result<Arc<ResolvedChart>>>,
}

impl<'a> Charts<'a> {
    pub fn new(resolver: &'a Resolver) -> Self {
        Self { resolver, archives: Memo::default() }
    }

    /// Where both sides have one chart, it comes from the side that has it most cheaply.
    pub fn of(
        &self,
        version: ReleaseSide,
        other: Option<ReleaseSide>,
    ) -> Result<Arc<ResolvedChart>> {
        let is_cheap =
            |it: &ReleaseSide| it.is_plain() == matches!(it.snapshot, Snapshot::Compiled(_));
        let version =
            other.filter(|it| it.has_chart_of(version)).filter(is_cheap).unwrap_or(version);
        let entry = version.entry;
        let chart = match (version.snapshot, &entry.archive, &entry.inputs.link) {
            (Snapshot::Compiled(bundle), ..) => bundle.releases[&entry.name].chart.clone(),
            (Snapshot::Built { folder, .. }, Some(path), _) => Some(self.archive(folder, path)?),
            (Snapshot::Built { folder, plan }, ..) if entry.folder.is_some() => {
                entry.folder.as_ref().map(|chart| self.unpacked(folder, plan, chart)).transpose()?
            }
            (Snapshot::Built { folder, .. }, _, Some(link)) => self.fetch(folder, entry, link)?,
            _ => None,
        };
        chart.ok_or_else(|| Diagnostic::error("the bundle names no chart for it").into())
    }

    fn archive(&self, folder: &Path, path: &str) -> Result<Arc<ResolvedChart>> {
        // An archive's name tells its content.
        self.archives.get_or(Digest::of(path), || {
            let chart = Chart::from_archive(&fs_err::read(folder.join(path))?)?;
            ResolvedChart::generated(chart).map(Arc::new)
        })
    }

    fn unpacked(
        &self,
        folder: &Path,
        plan: &PlanFile,
        chart: &ChartFolder,
    ) -> Result<Arc<ResolvedChart>> {
        self.archives.get_or(chart.digest, || {
            let mut unpacked = Chart::default();
            for (path, _) in plan.files.range(chart.path.clone()..) {
                let Some(inside) = path.strip_prefix(&chart.path) else { break };
                unpacked.files.insert(inside.into(), fs_err::read(folder.join(path))?.into());
            }
            ResolvedChart::generated(unpacked).map(Arc::new)
        })
    }

    fn fetch(
        &self,
        folder: &Path,
        entry: &Entry,
        link: &RemoteChart,
    ) -> Result<Option<Arc<ResolvedChart>>> {
        let span = Span { file: SourceFile::new(folder.join(PLAN_FILE), ""), range: 0..0 };
        let source = Spanned { value: ChartSource::Remote(link.clone()), span };
        match (self.resolver.resolve(&[&source])?.pop(), entry.inputs.chart.digest) {
            (Some(chart), Some(built)) if chart.digest != built => Err(Diagnostic::error(format!(
                "{} {} was published again since the bundle was built",
                chart.name, chart.version
            ))
            .note(format!("its content was {built}, and is {}", chart.digest))
            .help("find out why before you apply the bundle, which would install the new content")
            .into()),
            (chart, _) => Ok(chart),
        }
    }
}
