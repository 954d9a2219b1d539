//! The dependencies that a chart declares and has not vendored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_cache::{Cache, Key};
use tierup_lang::{Diagnostic, Result};

use super::request;
use crate::chart::Subchart;
use crate::lock::LockKey;
use crate::secrecy::refuse_login;
use crate::{Access, Chart, Dependency, ResolvedChart, version};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub name: String,
    pub(super) version: String,
    repository: String,
}

/// Every dependency of `chart`, at the version that its `Chart.lock` gives.
pub(super) fn declared(chart: &Chart) -> Result<Vec<Need>> {
    let dependencies = chart.metadata()?.dependencies;
    let locked = if dependencies.is_empty() { Vec::new() } else { chart.locked_dependencies()? };
    // Two aliases of one chart are told apart by their position.
    let need =
        |(position, entry)| Need::new(entry, locked.iter().skip(position).take(1).chain(&locked));
    Ok(dependencies.iter().enumerate().map(need).collect())
}

/// The dependencies that have no subchart. As in Helm, a subchart whose version fits no
/// dependency still counts for those of its name.
pub(super) fn unvendored(chart: &Chart) -> Result<Vec<Need>> {
    let (declared, subcharts) = (declared(chart)?, chart.subcharts()?);
    let is_spare = |subchart| !declared.iter().any(|need| need.is_met_by(subchart));
    let mut needs = Vec::new();
    for need in &declared {
        let serves = |chart| need.is_met_by(chart) || chart.name == need.name && is_spare(chart);
        if !subcharts.iter().any(serves) && !needs.contains(need) {
            // It is about to be cached.
            refuse_login(&need.repository).map_err(|error| error.map(|each| need.explain(each)))?;
            needs.push(need.clone());
        }
    }
    Ok(needs)
}

impl Need {
    /// Takes the version from `Chart.lock`, unless that no longer fits `Chart.yaml`.
    fn new<'a>(declared: &Dependency, locked: impl Iterator<Item = &'a Dependency>) -> Self {
        let of = |dependency: &Dependency| Self {
            name: dependency.name.clone(),
            version: request::or_newest(dependency.version.as_deref()),
            repository: dependency.repository.as_deref().unwrap_or("").trim_end_matches('/').into(),
        };
        let need = of(declared);
        let fits = |locked: &Self| {
            locked.name == need.name
                && (locked.repository == need.repository || need.alias().is_some())
                && version::satisfies(&locked.version, &need.version)
        };
        locked.map(of).find(fits).filter(|_| need.folder().is_none()).unwrap_or(need)
    }

    fn alias(&self) -> Option<&str> {
        self.repository.strip_prefix('@').or_else(|| self.repository.strip_prefix("alias:"))
    }

    pub(super) fn has_repository(&self) -> bool {
        !self.repository.is_empty()
    }

    /// Whether a subchart serves. Without a repository no other version can be had, so any will do.
    pub(super) fn is_met_by(&self, subchart: &Subchart) -> bool {
        subchart.name == self.name && (!self.has_repository() || self.allows(&subchart.version))
    }

    fn allows(&self, version: &str) -> bool {
        self.version == version::NEWEST_STABLE || version::satisfies(version, &self.version)
    }

    /// The path of a `file://` dependency, relative to the chart that needs it.
    pub fn folder(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    /// What the lock is asked for a dependency that is not in a folder.
    pub fn request(&self) -> Result<LockKey> {
        let Self { name, version, repository } = self;
        if let Some(alias) = self.alias() {
            let (url, name, version) = (format!("@{alias}"), name.clone(), version.clone());
            Ok(LockKey::Repository { url, name, version })
        } else if !self.has_repository() {
            Err(Diagnostic::error(format!("`{name}` is not in `charts/`, and has no `repository`"))
                .help("put it there, or say in `Chart.yaml` where it comes from")
                .into())
        } else {
            request::in_repository(repository, name, Some(version))
        }
    }

    /// Checks what was found. Helm fails on another name, and applies no alias to another version.
    pub fn check(&self, chart: &ResolvedChart) -> Result<()> {
        if chart.name == self.name && (self.folder().is_none() || self.allows(&chart.version)) {
            return Ok(());
        }
        let Self { name, version, repository } = self;
        let found = format!("{} {}", chart.name, chart.version);
        Err(Diagnostic::error(format!("{repository} gives {found}, not {name} `{version}`"))
            .help("correct the dependency in `Chart.yaml`")
            .into())
    }

    pub fn explain(&self, error: Diagnostic) -> Diagnostic {
        error.note(format!("in the dependency `{}`", self.name))
    }
}

/// The chart with its dependencies under `charts/`.
pub fn join(
    cache: &Cache,
    parent: ResolvedChart,
    mut dependencies: Vec<Arc<ResolvedChart>>,
) -> Result<ResolvedChart> {
    if dependencies.is_empty() {
        return Ok(parent);
    }
    let local = dependencies.iter().filter_map(|chart| chart.access.as_ref());
    let access = parent.access.clone().map(|own| local.fold(own, Access::with_dependency));
    dependencies
        .sort_by_cached_key(|chart| (chart.name.clone(), chart.version.clone(), chart.digest));
    dependencies.dedup_by_key(|chart| chart.digest);
    let key = Key::new("chart with dependencies 1").with(parent.digest);
    let key = dependencies.iter().fold(key, |key, chart| key.with(chart.digest)).finish();
    let (name, version) = (parent.name.clone(), parent.version.clone());
    let read = move || -> Result<Chart> {
        let mut chart = Chart::clone(&*parent.load()?);
        for dependency in &dependencies {
            chart.adopt(&*dependency.load()?)?;
        }
        Ok(chart)
    };
    let mut content = None;
    let digest = cache.remember(&key, || read().map(|chart| content.insert(chart).digest()))?;
    let mut chart = ResolvedChart::lazy(name, version, digest, read).holding(content);
    chart.access = access;
    Ok(chart)
}
