//! From the sources that a recipe names to pinned charts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tierup_base::paths;
use tierup_cache::{Cache, Key, Memo, locked};
use tierup_lang::{ChartSource, Diagnostic, Error, Result, Spanned};

use crate::chart::SUBCHART_DEPTH;
use crate::lock::{Ledger, LockKey, Pin, print_entry};
use crate::parallel::{self, DOWNLOADS};
use crate::source::dependencies::{self, Need};
use crate::source::git::{self, Snapshot};
use crate::source::oci::Reference;
use crate::source::remote::{Remote, wrong_version};
use crate::source::repository::Listed;
use crate::source::{local, request};
use crate::{Environment, Lock, Options, ResolvedChart};

/// Resolves the charts of one run: each source is looked at once, however often it is asked for.
pub struct Resolver {
    remote: Arc<Remote>,
    lock_folder: PathBuf,
    ledger: Mutex<Ledger>,
    charts: Memo<ChartId, Result<Arc<ResolvedChart>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum ChartId {
    Local(PathBuf),
    Remote(LockKey),
}

/// Where a chart lies whose dependencies may be beside it.
#[derive(Clone, PartialEq)]
enum ChartPath {
    Disk(PathBuf),
    Git(Snapshot, String),
}

impl Resolver {
    pub fn new(cache: Arc<Cache>, lock: Lock, options: Options) -> Self {
        Self::in_environment(cache, lock, options, Environment::of_this_process())
    }

    pub fn in_environment(
        cache: Arc<Cache>,
        lock: Lock,
        options: Options,
        environment: Environment,
    ) -> Self {
        Self {
            remote: Arc::new(Remote::new(cache, options, environment)),
            lock_folder: Path::new(".").join(&lock.folder),
            ledger: Mutex::new(Ledger::new(lock)),
            charts: Memo::default(),
        }
    }

    /// One chart for each source, in order. Equal sources share theirs.
    pub fn resolve(&self, sources: &[&Spanned<ChartSource>]) -> Result<Vec<Arc<ResolvedChart>>> {
        let named: Vec<_> = sources.iter().map(|source| self.name(source)).collect();
        let mut seen = HashSet::new();
        let distinct: Vec<_> = named.iter().flatten().filter(|name| seen.insert(*name)).collect();
        let is_local = distinct.iter().all(|source| matches!(source, ChartId::Local(_)));
        let cores = std::thread::available_parallelism().ok().filter(|_| is_local);
        parallel::map(&distinct, cores.map_or(DOWNLOADS, usize::from), |source| {
            drop(self.chart(source))
        });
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

    /// Pins these sources and their dependencies afresh, and tells which pins that moved.
    pub fn update(&mut self, sources: &[&Spanned<ChartSource>]) -> Result<Vec<String>> {
        self.charts.clear();
        locked(&self.ledger).is_updating = true;
        let resolved = self.resolve(sources);
        locked(&self.ledger).is_updating = false;
        resolved.map(|_| locked(&self.ledger).changes())
    }

    /// What `update` has to say besides its changes.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = locked(&self.ledger).warnings.clone();
        warnings.sort_by(|a, b| a.message.cmp(&b.message));
        warnings.dedup_by(|a, b| a.message == b.message);
        warnings
    }

    /// The lock as it was read, with what has been added or moved.
    pub fn lock(&self) -> Lock {
        locked(&self.ledger).whole()
    }

    /// Only the entries that this resolver was asked for. Resolve every target first.
    pub fn pruned_lock(&self) -> Lock {
        locked(&self.ledger).pruned()
    }

    fn name(&self, source: &Spanned<ChartSource>) -> Result<ChartId> {
        match &source.value {
            ChartSource::Local(path) => Ok(ChartId::Local(path.clone())),
            ChartSource::Remote(chart) => {
                request::of_source(chart, source.span.folder(), &self.lock_folder)
                    .map(ChartId::Remote)
            }
            ChartSource::Manifests(_) => Err(Diagnostic::error("manifests are not a chart").into()),
        }
    }

    fn chart(&self, source: &ChartId) -> Result<Arc<ResolvedChart>> {
        let find = || match source {
            ChartId::Local(path) => self.assemble(ChartPath::Disk(path.clone()), &[]),
            ChartId::Remote(request) => self.pin(request),
        };
        self.charts.get_or(source.clone(), || find().map(Arc::new))
    }

    fn pin(&self, request: &LockKey) -> Result<ResolvedChart> {
        let remote = &self.remote;
        let pinned = locked(&self.ledger).pinned(request);
        if pinned.is_none() && remote.options.locked {
            return Err(Diagnostic::error(format!("the lock has no entry for {request}"))
                .help("`--locked` forbids adding one: run `tierup lock` and commit the result")
                .into());
        }
        // The cache gives content by digest or commit alone, whatever else the entry says. So an
        // entry that this cache has not seen whole is checked against its source, once.
        let accept = |pin: &Pin, chart: &ResolvedChart, verify: &dyn Fn() -> Result<()>| {
            let entry = Key::new("verified pin 2").with(print_entry(request, pin)).finish();
            match &pinned {
                Some(locked) if locked != pin => {
                    return Err(wrong_version(request.name(), locked.version(), chart).into());
                }
                Some(_) => remote.cache.remember(&entry, verify)?,
                None => remote.cache.put(&entry, &()),
            }
            locked(&self.ledger).record(request, pin.clone())
        };
        match request {
            LockKey::Repository { url, name, version } => {
                let source = Listed { repository: url.clone(), name: name.clone() };
                let on_stale_index =
                    |pin: &Pin, error| locked(&self.ledger).accept_stale_index(request, pin, error);
                let (pin, chart) = source.resolve(remote, version, &pinned, on_stale_index)?;
                accept(&pin, &chart, &|| source.verify(remote, version, &pin, &chart))?;
                Ok(chart)
            }
            LockKey::Oci { reference, version } => {
                let source = Reference::parse(reference)?;
                let (pin, chart) = source.resolve(remote, version, &pinned)?;
                accept(&pin, &chart, &|| source.verify(remote, version, &pin, &chart))?;
                Ok(chart)
            }
            LockKey::Git { url, path, rev } => {
                let source = Snapshot::new(remote, url, &self.lock_folder, rev, &pinned)?;
                let chart = self.assemble(ChartPath::Git(source.clone(), path.clone()), &[])?;
                let pin =
                    Pin::Git { version: chart.version.clone(), commit: source.commit.clone() };
                accept(&pin, &chart, &|| source.verify(remote, rev))?;
                Ok(chart)
            }
        }
    }

    /// The chart at `place` with its dependencies. `parents` are the charts that led to it.
    fn assemble(&self, place: ChartPath, parents: &[ChartPath]) -> Result<ResolvedChart> {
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
            let chart = match need.folder() {
                Some(path) => Arc::new(self.assemble(place.join(path)?, &chain)?),
                None => self.chart(&ChartId::Remote(need.request()?))?,
            };
            need.check(&chart).map(|()| chart)
        };
        let supplied = Error::gather(parallel::map(&found.needs, DOWNLOADS, |need| {
            supply(need).map_err(|error: Error| error.map(|each| need.explain(each)))
        }))?;
        dependencies::join(&self.remote.cache, found.chart, supplied)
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
