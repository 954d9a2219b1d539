//! A bundle in memory, as an emitter makes it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use tierup_cache::Digest;
use tierup_lang::{BundleSettings, Diagnostic, Result};
use tierup_registry::ResolvedChart;

use super::PlanFile;
use crate::deployment::DeployedRelease;
use crate::text::slug;

pub const README: &str = "README.md";

/// Gives the text of an entry point that applies the bundle in another folder.
pub type Redirect = fn(&str) -> String;

/// Finds fault with what else is in the folder that the bundle goes to. It is given the old plan there.
pub type FolderCheck = fn(&Bundle, &Path, Option<&PlanFile>) -> Result<()>;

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
    pub folder_check: Option<FolderCheck>,
}

pub enum Content {
    Bytes(Arc<[u8]>),
    /// Packed only if the bundle on disk lacks it.
    Archive(Arc<ResolvedChart>),
    /// Read only if the bundle on disk lacks it.
    ChartFile {
        chart: Arc<ResolvedChart>,
        path: String,
        digest: Digest,
    },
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
