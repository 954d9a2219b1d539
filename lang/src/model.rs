//! An evaluated target: every block merged, every field checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Api, FieldSources, HelmfileKeys, Ignored, KindPattern, KubeVersion, ObjectName, Origins,
    Output, Role, SourceFile, Span, Spanned, Value, ValuesSecret,
};

#[derive(Clone, Debug)]
pub struct Target {
    /// Its name, which is safe as a folder name. `default` in a recipe without targets.
    pub name: String,
    /// False for the one target of a recipe that declares none.
    pub declared: bool,
    pub bundle: BundleSettings,
    /// By key. Each `namespace` block has one.
    pub releases: BTreeMap<String, Arc<Release>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BundleSettings {
    /// What tells its releases from those of other bundles on a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub kubernetes: KubeVersion,
    /// Sorted, without repeats.
    pub cluster_apis: Vec<Api>,
    /// Files with the CRDs of those, against which objects are checked.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "paths")]
    pub cluster_crds: Vec<Arc<SourceFile>>,
    /// Issuers and the like that the cluster has. Sorted, without repeats.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_objects: Vec<ObjectName>,
    /// Kinds that hold data, besides those that tierup knows. Sorted, without repeats.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data_kinds: Vec<KindPattern>,
    pub charts: ChartMode,
    #[serde(skip_serializing_if = "Mirrors::is_empty")]
    pub mirrors: Mirrors,
    #[serde(flatten)]
    pub output: Output,
    pub layout: Layout,
    pub serial: bool,
    pub kube_context: Option<String>,
}

/// By the start of an address, what takes its place. Neither ends in `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mirrors(pub(crate) BTreeMap<String, String>);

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
    /// Set if it stands for a `namespace` block, whose fields its `origins` then hold.
    pub declared_namespace: Option<String>,
    pub chart: Spanned<ChartSource>,
    /// They follow its manifests. A release with a chart has none.
    pub objects: Vec<Spanned<Value>>,
    /// Always a map.
    pub values: Value,
    /// They win over `values`, the last one most.
    pub values_from: Vec<ValuesSecret>,
    /// Keys of releases in this target, sorted, without repeats.
    pub needs: Vec<Spanned<String>>,
    /// As `needs`; names absent from this target are already left out.
    pub after: Vec<Spanned<String>>,
    /// As `after`, for the releases that follow this one.
    pub before: Vec<Spanned<String>>,
    /// As `after`, for the releases to which no edge is inferred.
    pub not_after: Vec<Spanned<String>>,
    /// Sorted, without repeats.
    pub roles: Vec<Role>,
    /// The objects that its operator makes. Sorted, without repeats.
    pub makes: Vec<ObjectName>,
    /// Sorted, without repeats.
    pub provides: Vec<Api>,
    /// In the order that they apply.
    pub patches: Vec<Spanned<Patch>>,
    /// The findings that it accepts. Sorted, without repeats.
    pub ignore: Vec<Ignored>,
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

    /// With patches of tierup's own, which go by the release's line.
    pub fn with_patches(&self, patches: impl IntoIterator<Item = Patch>) -> Self {
        let mut release = self.clone();
        release
            .patches
            .extend(patches.into_iter().map(|value| Spanned { value, span: self.span.clone() }));
        release
    }

    /// The line that sets a field, or else the release's head.
    pub fn line_of(&self, path: &[&str]) -> Span {
        self.origins.of(&[path.to_vec()]).remove(0).unwrap_or_else(|| self.span.clone())
    }

    pub fn key_of_namespace(name: &str) -> String {
        format!("namespace-{name}")
    }
}

#[derive(Clone, Debug)]
pub enum ChartSource {
    /// A folder or `.tgz`, already joined to the folder of the file that names it.
    Local(PathBuf),
    Remote(RemoteChart),
    Manifests(Vec<Arc<SourceFile>>),
}

/// A chart to download. `version` is exact or a Helm range; `None` asks for the newest stable one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CrdMode {
    #[default]
    Chart,
    Managed,
    Skip,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub selector: Selector,
    pub action: PatchAction,
}

/// The objects that a patch changes. Every part that is set must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Selector {
    /// The core group is the empty string.
    pub group: Option<String>,
    pub kind: Option<String>,
    /// It may hold `*` and `?`.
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

fn paths<S: serde::Serializer>(
    files: &[Arc<SourceFile>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|file| file.path.to_string_lossy()))
}
