//! A chart that is published as an archive: in a repository, or in a registry.

use std::sync::Arc;

use tierup_lang::{Diagnostic, Result};

use super::oci::Reference;
use super::remote::Remote;
use super::repository::Listed;
use crate::ResolvedChart;
use crate::lock::{LockKey, Pin};

pub enum Published {
    Repository(Listed),
    Registry(Reference),
}

impl Published {
    pub fn of(request: &LockKey) -> Result<Self> {
        match request {
            LockKey::Repository { url, name, .. } => {
                Ok(Self::Repository(Listed { repository: url.clone(), name: name.clone() }))
            }
            LockKey::Oci { reference, .. } => Reference::parse(reference).map(Self::Registry),
            LockKey::Git { .. } => Err(Diagnostic::error("a chart in git has no archive").into()),
        }
    }

    /// `on_stale_index` decides on a new pin whose archive has another digest than its index says.
    pub fn resolve(
        &self,
        remote: &Arc<Remote>,
        wanted: &str,
        pinned: &Option<Pin>,
        on_stale_index: impl FnOnce(&Pin, Diagnostic) -> Result<()>,
    ) -> Result<(Pin, ResolvedChart)> {
        match self {
            Self::Repository(source) => source.resolve(remote, wanted, pinned, on_stale_index),
            Self::Registry(source) => source.resolve(remote, wanted, pinned),
        }
    }

    /// Checks a pin of the lock, which holds `chart`, against what is published.
    pub fn verify(
        &self,
        remote: &Remote,
        wanted: &str,
        pin: &Pin,
        chart: &ResolvedChart,
    ) -> Result<()> {
        match self {
            Self::Repository(source) => source.verify(remote, wanted, pin, chart),
            Self::Registry(source) => source.verify(remote, wanted, pin, chart),
        }
    }

    /// The version that a new pin would have.
    pub fn newest(&self, remote: &Arc<Remote>, wanted: &str) -> Result<String> {
        match self {
            Self::Repository(source) => source.newest(remote, wanted),
            Self::Registry(source) => source.newest(remote, wanted),
        }
    }

    /// The same chart, without the tag or digest that fixes its version.
    pub fn at_any_version(self) -> Self {
        match self {
            Self::Registry(source) => Self::Registry(source.bare()),
            listed => listed,
        }
    }
}
