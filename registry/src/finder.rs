//! Finds charts under one set of pins and mirrors. Each source is looked at once.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use tierup_base::paths;
use tierup_cache::{Key, Memo, locked};
use tierup_lang::{ChartSource, Diagnostic, Error, Mirrors, Result, Spanned};

use crate::ResolvedChart;
use crate::chart::SUBCHART_DEPTH;
use crate::lock::{Ledger, LockKey, Pin, print_entry};
use crate::parallel::{self, DOWNLOADS};
use crate::source::dependencies::{self, Need};
use crate::source::git::{self, Snapshot};
use crate::source::mirror::Mirror;
use crate::source::published::Published;
use crate::source::remote::{Remote, wrong_version};
use crate::source::{local, request};

pub struct Finder {
    remote: Arc<Remote>,
    lock_folder: PathBuf,
    mirrors: Mirrors,
    pub ledger: Mutex<Ledger>,
    charts: Memo<ChartId, Result<Assembled>>,
}

/// A chart with its dependencies in it.
#[derive(Clone)]
pub struct Assembled {
    pub chart: Arc<ResolvedChart>,
    /// What the lock was asked for it and for them.
    pub requests: Arc<BTreeSet<LockKey>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ChartId {
    Local(PathBuf),
    Remote(LockKey),
}

/// Where a chart lies whose dependencies may be beside it.
#[derive(Clone, PartialEq)]
enum ChartPath {
    Disk(PathBuf),
    Git(Snapshot, String),
}

impl ChartId {
    pub fn of(source: &Spanned<ChartSource>, lock_folder: &Path) -> Result<Self> {
        match &source.value {
            ChartSource::Local(path) => Ok(Self::Local(path.clone())),
            ChartSource::Remote(chart) => {
                request::of_source(chart, source.span.folder(), &Path::new(".").join(lock_folder))
                    .map(Self::Remote)
            }
            ChartSource::Manifests(_) => Err(Diagnostic::error("manifests are not a chart").into()),
        }
    }
}

impl Finder {
    pub fn new(
        remote: &Arc<Remote>,
        lock_folder: &Path,
        mirrors: &Mirrors,
        ledger: Ledger,
    ) -> Self {
        Self {
            remote: remote.clone(),
            lock_folder: Path::new(".").join(lock_folder),
            mirrors: mirrors.clone(),
            ledger: Mutex::new(ledger),
            charts: Memo::default(),
        }
    }

    /// One chart for each source, in order. Equal sources share theirs.
    pub fn find(&self, sources: &[&Spanned<ChartSource>]) -> Result<Vec<Assembled>> {
        let named: Vec<_> = sources.iter().map(|it| ChartId::of(it, &self.lock_folder)).collect();
        let mut seen = HashSet::new();
        let distinct: Vec<_> = named.iter().flatten().filter(|name| seen.insert(*name)).collect();
        let fetch = |source: &&ChartId| drop(self.chart(source));
        if distinct.iter().all(|source| matches!(source, ChartId::Local(_))) {
            distinct.par_iter().with_max_len(1).for_each(fetch);
        } else {
            parallel::map(&distinct, DOWNLOADS, fetch);
        }
        self.remote.checkouts.trees.clear();
        let finish = |source: ChartId| {
            let chart = self.chart(&source)?;
            if let ChartId::Remote(request) = &source {
                locked(&self.ledger).check_mirror(request)?;
            }
            Ok(chart)
        };
        let mut failed = HashSet::new();
        Error::gather(named.into_iter().zip(sources).filter_map(|(name, source)| {
            let place = (name.as_ref().ok().cloned(), &source.span.file.path, &source.span.range);
            let result = name.and_then(finish);
            // Releases of one component, in any number of targets, fail at one place.
            (result.is_ok() || failed.insert(place)).then(|| {
                result.map_err(|error| error.map(|each| each.at(&source.span).without_logins()))
            })
        }))
    }

    fn chart(&self, source: &ChartId) -> Result<Assembled> {
        self.charts.get_or(source.clone(), || match source {
            ChartId::Local(path) => self.assemble(ChartPath::Disk(path.clone()), &[]),
            ChartId::Remote(request) => self.pin(request),
        })
    }

    fn pin(&self, request: &LockKey) -> Result<Assembled> {
        let remote = &self.remote;
        let pinned = locked(&self.ledger).pinned(request);
        if pinned.is_none() && remote.options.locked {
            return Err(Diagnostic::error(format!("the lock has no entry for {request}"))
                .help("`--locked` forbids adding one: run `tierup lock` and commit the result")
                .into());
        }
        // The cache gives content by digest or commit alone, whatever else the entry says. So an
        // entry that this cache has not seen whole is checked against its source, once.
        let accept = |source: &LockKey,
                      pin: &Pin,
                      chart: &ResolvedChart,
                      verify: &dyn Fn() -> Result<()>| {
            let entry = Key::new("verified pin 2").with(print_entry(None, source, pin)).finish();
            match &pinned {
                Some(locked) if locked != pin => {
                    return Err(wrong_version(request.name(), locked.version(), chart).into());
                }
                Some(_) => remote.cache.remember(&entry, verify)?,
                None => remote.cache.put(&entry, &()),
            }
            locked(&self.ledger).record(request, pin.clone())
        };
        let mirror = Mirror::of(request, &self.mirrors)?;
        let fetched = mirror.as_ref().map_or(request, |mirror| &mirror.request);
        let (chart, mut requests) = if let LockKey::Git { url, path, rev } = fetched {
            let source = Snapshot::new(remote, url, &self.lock_folder, rev, &pinned)?;
            let found = self.assemble(ChartPath::Git(source.clone(), path.clone()), &[])?;
            let pin =
                Pin::Git { version: found.chart.version.clone(), commit: source.commit.clone() };
            accept(fetched, &pin, &found.chart, &|| source.verify(remote, rev))?;
            (found.chart, Arc::unwrap_or_clone(found.requests))
        } else {
            let on_stale_index =
                |pin: &Pin, error| locked(&self.ledger).accept_stale_index(request, pin, error);
            let chart = if let Some(mirror) = &mirror {
                let (pin, chart) = mirror.resolve(remote, &pinned, on_stale_index)?;
                locked(&self.ledger).record(request, pin).map(|()| chart)?
            } else {
                let (source, wanted) = (Published::of(request)?, request.wanted());
                let (pin, chart) = source.resolve(remote, wanted, &pinned, on_stale_index)?;
                accept(request, &pin, &chart, &|| source.verify(remote, wanted, &pin, &chart))?;
                chart
            };
            (Arc::new(chart), BTreeSet::new())
        };
        requests.insert(request.clone());
        Ok(Assembled { chart, requests: Arc::new(requests) })
    }

    /// The chart at `place` with its dependencies. `parents` are the charts that led to it.
    fn assemble(&self, place: ChartPath, parents: &[ChartPath]) -> Result<Assembled> {
        if parents.contains(&place) || parents.len() > SUBCHART_DEPTH {
            let cause =
                format!("dependencies form a cycle, or nest more than {SUBCHART_DEPTH} deep");
            return Err(Diagnostic::error(cause).help("remove one from its `Chart.yaml`").into());
        }
        let found = match &place {
            ChartPath::Disk(path) => local::resolve(&self.remote.cache, path),
            ChartPath::Git(snapshot, path) => snapshot.chart(&self.remote, path),
        };
        let found = found.map_err(|error| error.map(|each| place.explain(each)))?;
        let chain = [parents, std::slice::from_ref(&place)].concat();
        let supply = |need: &Need| {
            let found = match need.folder() {
                Some(path) => self.assemble(place.join(path)?, &chain)?,
                None => self.chart(&ChartId::Remote(need.request()?))?,
            };
            need.check(&found.chart).map(|()| found)
        };
        let supplied = Error::gather(parallel::map(&found.needs, DOWNLOADS, |need| {
            supply(need).map_err(|error: Error| error.map(|each| need.explain(each)))
        }))?;
        let requests = supplied.iter().flat_map(|it| it.requests.iter().cloned()).collect();
        let charts = supplied.into_iter().map(|it| it.chart).collect();
        let chart = dependencies::join(&self.remote.cache, found.chart, charts)?;
        Ok(Assembled { chart: Arc::new(chart), requests: Arc::new(requests) })
    }
}

impl ChartPath {
    /// Follows a relative path. Like Helm, this takes `..` by its text.
    fn join(&self, relative: &str) -> Result<Self> {
        Ok(match self {
            Self::Disk(path) => Self::Disk(paths::absolute(&path.join(relative))?),
            Self::Git(snapshot, path) => {
                let joined = Path::new(path).join(relative);
                Self::Git(snapshot.clone(), git::path_inside(&joined.to_string_lossy())?)
            }
        })
    }

    fn explain(&self, error: Diagnostic) -> Diagnostic {
        error.note(match self {
            Self::Disk(path) => format!("at `{}`", path.display()),
            Self::Git(snapshot, path) => {
                format!("at `{path}` of commit {}", snapshot.commit.as_str())
            }
        })
    }
}
