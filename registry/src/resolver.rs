//! From the sources that targets name to pinned charts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use tierup_cache::{Cache, locked};
use tierup_lang::{ChartSource, Error, Mirrors, Result, Spanned, merge_across_targets};

use crate::finder::{Assembled, ChartId, Finder};
use crate::lock::{Ledger, LockKey, Pins};
use crate::source::remote::Remote;
use crate::{Environment, Lock, Options, ResolvedChart};

/// Resolves the charts of one run.
pub struct Resolver {
    pub(crate) remote: Arc<Remote>,
    /// As it was read, with what has been added or moved.
    pub(crate) lock: Mutex<Lock>,
    /// By target, all that it has asked the lock.
    pub(crate) requests: Mutex<BTreeMap<Option<String>, BTreeSet<LockKey>>>,
    finders: Mutex<BTreeMap<View, Arc<Finder>>>,
}

/// The charts that one target asks for.
#[derive(Clone, Default)]
pub struct TargetCharts<'a> {
    /// `None` in a recipe without targets.
    pub target: Option<&'a str>,
    pub mirrors: Mirrors,
    /// Each with the key of its release.
    pub sources: Vec<(&'a str, &'a Spanned<ChartSource>)>,
    /// The same for its releases that the user has not named.
    pub unnamed: Vec<(&'a str, &'a Spanned<ChartSource>)>,
}

/// A target's mirrors and its own pins. Targets that agree in these share their charts.
type View = (Mirrors, Option<Pins>);

impl<'a> TargetCharts<'a> {
    /// Of no target, so under the shared pins and with no mirror.
    pub fn plain(sources: &[&'a Spanned<ChartSource>]) -> Self {
        Self { sources: sources.iter().map(|it| ("", *it)).collect(), ..Self::default() }
    }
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
            lock: Mutex::new(lock),
            requests: Mutex::default(),
            finders: Mutex::default(),
        }
    }

    /// One chart for each source, in order. Equal sources share theirs.
    pub fn resolve(&self, sources: &[&Spanned<ChartSource>]) -> Result<Vec<Arc<ResolvedChart>>> {
        Ok(self.resolve_targets(&[TargetCharts::plain(sources)])?.concat())
    }

    /// The same for each target. A request that the lock lacks is pinned for all of them.
    pub fn resolve_targets(
        &self,
        targets: &[TargetCharts],
    ) -> Result<Vec<Vec<Arc<ResolvedChart>>>> {
        self.keep_versions(targets);
        let charts = |found: Vec<Assembled>| found.into_iter().map(|it| it.chart).collect();
        Ok(self.assemble(targets)?.into_iter().map(charts).collect())
    }

    fn keep_versions(&self, targets: &[TargetCharts]) {
        let mut lock = locked(&self.lock);
        if self.remote.options.locked || lock.own.is_empty() {
            return;
        }
        for (_, source) in targets.iter().flat_map(|it| &it.sources) {
            if let Ok(ChartId::Remote(request)) = ChartId::of(source, &lock.folder) {
                lock.keep_versions(&request);
            }
        }
    }

    pub fn lock(&self) -> Lock {
        locked(&self.lock).clone()
    }

    /// Only the entries that this resolver was asked for. Resolve every target first.
    pub fn pruned_lock(&self) -> Lock {
        locked(&self.lock).pruned(&locked(&self.requests))
    }

    pub(crate) fn assemble(&self, targets: &[TargetCharts]) -> Result<Vec<Vec<Assembled>>> {
        // Sorted, so that a target without mirrors is the first to make a pin.
        let mut views = BTreeMap::<View, Vec<usize>>::new();
        for (position, it) in targets.iter().enumerate() {
            let own = locked(&self.lock).own_pins(it.target).cloned();
            views.entry((it.mirrors.clone(), own)).or_default().push(position);
        }
        let (mut found, mut errors) = (vec![Vec::new(); targets.len()], Vec::new());
        for (view, positions) in views {
            let sources = positions.iter().flat_map(|it| &targets[*it].sources).map(|it| it.1);
            match self.find(view, &Vec::from_iter(sources)) {
                Ok(charts) => {
                    let mut charts = charts.into_iter();
                    for position in positions {
                        found[position] =
                            charts.by_ref().take(targets[position].sources.len()).collect();
                    }
                }
                Err(error) => errors.push(error.0),
            }
        }
        Error::unless_empty(merge_across_targets(errors.iter().map(|it| (None, &it[..]))))?;
        let mut requests = locked(&self.requests);
        for (charts, found) in targets.iter().zip(&found) {
            let own = requests.entry(charts.target.map(Into::into)).or_default();
            own.extend(found.iter().flat_map(|it| it.requests.iter().cloned()));
        }
        Ok(found)
    }

    fn find(&self, view: View, sources: &[&Spanned<ChartSource>]) -> Result<Vec<Assembled>> {
        let start = |(mirrors, own): &View| {
            let lock = locked(&self.lock);
            let pins =
                lock.pins.clone().into_iter().chain(own.clone().unwrap_or_default()).collect();
            Arc::new(Finder::new(&self.remote, &lock.folder, mirrors, Ledger::new(pins, false)))
        };
        let finder = locked(&self.finders).entry(view.clone()).or_insert_with_key(start).clone();
        let found = finder.find(sources)?;
        let (ledger, mut lock) = (locked(&finder.ledger), locked(&self.lock));
        for request in found.iter().flat_map(|it| it.requests.iter()) {
            let is_own = view.1.as_ref().is_some_and(|own| own.contains_key(request));
            if !is_own && !lock.pins.contains_key(request) {
                ledger.pinned(request).into_iter().for_each(|pin| lock.add(request, pin));
            }
        }
        Ok(found)
    }
}
