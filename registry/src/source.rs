//! The places that charts come from.

pub mod dependencies;
pub mod git;
mod index;
pub mod local;
pub mod mirror;
pub mod oci;
pub mod published;
pub mod remote;
pub mod repository;
pub mod request;
mod vendored;

use serde::{Deserialize, Serialize};
use tierup_cache::Digest;
use tierup_lang::Result;

use crate::{Chart, ResolvedChart};
use dependencies::Need;

/// What the cache remembers of a chart, so that a warm run need not read it.
#[derive(Serialize, Deserialize)]
struct Summary {
    name: String,
    version: String,
    digest: Digest,
    needs: Vec<Need>,
}

/// A chart as its source has it, and the dependencies that it has not vendored.
pub struct Found {
    pub chart: ResolvedChart,
    pub needs: Vec<Need>,
}

impl Summary {
    fn of(chart: &Chart) -> Result<Self> {
        let metadata = chart.metadata()?;
        let needs = dependencies::unvendored(chart)?;
        Ok(Self { name: metadata.name, version: metadata.version, digest: chart.digest(), needs })
    }

    /// `content` is the chart itself, where it was just read.
    fn found(
        self,
        content: Option<Chart>,
        read: impl Fn() -> Result<Chart> + Send + Sync + 'static,
    ) -> Found {
        let chart = ResolvedChart::lazy(self.name, self.version, self.digest, read);
        Found { chart: chart.holding(content), needs: self.needs }
    }
}
