//! An evaluated target: every block merged, every field checked.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{FieldSources, HelmfileKeys, KindPattern, Origins, SourceFile, Span, Spanned, Value};

#[derive(Clone, Debug)]
pub struct Target {
    /// Safe as a folder name. `default` in a recipe without targets.
    pub name: String,
    /// False for the one target of a recipe that declares none.
    pub declared: bool,
    pub bundle: BundleSettings,
    /// By block name.
    pub releases: BTreeMap<String, Arc<Release>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BundleSettings {
    pub kubernetes: KubeVersion,
    /// Sorted, without repeats.
    pub cluster_apis: Vec<Api>,
    /// Kinds that hold data, besides those that tierup knows. Sorted, without repeats.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data_kinds: Vec<KindPattern>,
    pub charts: ChartMode,
    pub layout: Layout,
    pub serial: bool,
    pub kube_context: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChartMode {
    #[default]
    Vendored,
    Linked,
    Unread,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    #[default]
    Levels,
    CrdSplit,
}

#[derive(Clone, Debug)]
pub struct Release {
    /// The block's name, by which other releases and the bundle's folders refer to it.
    /// Safe as a folder name.
    pub key: String,
    /// The head of the `release` statement.
    pub span: Span,
    /// A valid Helm release name; no two releases share it and their namespace.
    pub name: String,
    pub namespace: String,
    pub chart: Spanned<ChartSource>,
    /// Always a map.
    pub values: Value,
    /// Keys of releases in this target, sorted, without repeats.
    pub needs: Vec<Spanned<String>>,
    /// As `needs`; names absent from this target are already left out.
    pub after: Vec<Spanned<String>>,
    /// Sorted, without repeats.
    pub provides: Vec<Api>,
    /// In the order that they apply.
    pub patches: Vec<Spanned<Patch>>,
    pub crds: CrdMode,
    pub self_ref_crds: bool,
    pub wait: bool,
    /// Seconds.
    pub timeout: u32,
    pub helmfile: HelmfileKeys,
    /// The files that those keys name, each joined to the folder where it is named.
    pub helmfile_files: Vec<Spanned<PathBuf>>,
    pub sources: FieldSources,
    pub origins: Origins,
}

impl Release {
    pub const DEFAULT_TIMEOUT: u32 = 600;
    /// Helm refuses a longer release name.
    pub const LONGEST_NAME: usize = 53;
}

#[derive(Clone, Debug)]
pub enum ChartSource {
    /// A folder or `.tgz`, already joined to the folder of the file that names it.
    Local(PathBuf),
    Remote(RemoteChart),
    Manifests(Vec<Arc<SourceFile>>),
}

/// `version` is exact or a Helm range; `None` asks for the newest stable one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RemoteChart {
    Repository {
        url: String,
        name: String,
        version: Option<String>,
    },
    /// `reference` starts with `oci://` and may end in `@sha256:...`.
    Oci {
        reference: String,
        version: Option<String>,
    },
    /// A `url` that is a relative path is relative to the folder of the chart's span.
    Git {
        url: String,
        rev: Option<String>,
        path: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CrdMode {
    #[default]
    Chart,
    Managed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub selector: Selector,
    pub action: PatchAction,
}

/// Every part that is set must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Selector {
    /// The core group is the empty string.
    pub group: Option<String>,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PatchAction {
    /// A strategic-merge map. From a patch file: the document less what went into the selector.
    Merge(Value),
    /// RFC 6902 operations, each a map.
    Json(Vec<Value>),
}

/// A kind at one version, written `group/version/Kind`, or `version/Kind` in the core group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Api {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Api {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version(), self.kind)
    }
}

impl FromStr for Api {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        match text.rsplit_once('/') {
            Some((api_version, kind))
                if text.split('/').all(is_word)
                    && api_version.split('/').count() <= 2
                    && (api_version.contains('/') || api_version == "v1") =>
            {
                Ok(Self::new(api_version, kind))
            }
            _ => Err(format!("`{text}` is not of the form `group/version/Kind`")),
        }
    }
}

impl From<Api> for String {
    fn from(api: Api) -> Self {
        api.to_string()
    }
}

impl TryFrom<String> for Api {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Written `1.34`, `1.34.2` or `v1.34.2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct KubeVersion {
    pub minor: u32,
    pub patch: u32,
}

impl KubeVersion {
    /// Fixed, so that a new Helm changes no output.
    pub const DEFAULT: Self = Self { minor: 34, patch: 0 };
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}.{}", self.minor, self.patch)
    }
}

impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.strip_prefix('v').unwrap_or(text).split('.').map(str::parse);
        match numbers.collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[1, minor]) => Ok(Self { minor, patch: 0 }),
            Ok(&[1, minor, patch]) => Ok(Self { minor, patch }),
            _ => Err(format!("`{text}` is not a Kubernetes version such as \"1.34\"")),
        }
    }
}

impl From<KubeVersion> for String {
    fn from(version: KubeVersion) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for KubeVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
