//! A bundle in memory, as an emitter makes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use tierup_lang::{BundleSettings, Diagnostic};
use tierup_registry::ResolvedChart;

use super::PlanFile;
use crate::deployment::DeployedRelease;
use crate::text::slug;

pub const README: &str = "README.md";

/// Gives the text of an entry point that applies the bundle in another folder.
pub type Redirect = fn(&str) -> String;

pub struct Bundle {
    /// Its `files` are filled in when the bundle is written.
    pub plan: PlanFile,
    /// By key, each with the chart that the bundle holds or links.
    pub releases: BTreeMap<String, DeployedRelease>,
    pub settings: BundleSettings,
    pub warnings: Vec<Diagnostic>,
    /// By path.
    pub files: BTreeMap<String, Content>,
    /// `None` for a tool that never reads the folder while it changes.
    pub redirect: Option<Redirect>,
}

pub enum Content {
    Bytes(Arc<[u8]>),
    /// Packed only if the bundle on disk lacks it.
    Archive(Arc<ResolvedChart>),
}

impl Content {
    /// A chart's archive, and a path that tells its content.
    pub fn archive(chart: &Arc<ResolvedChart>) -> (String, Self) {
        let (name, version, id) = (slug(&chart.name), slug(&chart.version), chart.archive_id());
        (format!("charts/{name}-{version}-{}.tgz", id.short()), Self::Archive(chart.clone()))
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Bytes(text.as_bytes().into())
    }
}
