//! A request for a chart, and its answer.

use std::collections::BTreeMap;
use std::fmt;

use crate::checksum::{Checksum, is_hex};
use crate::version;

/// A request for a chart, as the lock spells it. An absent `version` is `*`, and `rev` is `HEAD`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LockKey {
    Git {
        url: String,
        path: String,
        rev: String,
    },
    Oci {
        reference: String,
        version: String,
    },
    /// `url` is `@NAME` for a dependency that names its repository so.
    Repository {
        url: String,
        name: String,
        version: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pin {
    Git { version: String, commit: Commit },
    Oci { version: String, manifest: Checksum, digest: Checksum },
    Repository { version: String, url: String, digest: Checksum },
}

/// A whole commit id, so never a branch and never an option.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Commit(String);

impl Commit {
    pub fn parse(text: &str) -> Option<Self> {
        ([40, 64].contains(&text.len()) && is_hex(text)).then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl LockKey {
    /// The chart's name, as far as the request shows it.
    pub fn name(&self) -> &str {
        match self {
            Self::Git { url, path, .. } => last_part(if path == "." { url } else { path }),
            Self::Oci { reference, .. } => last_part(reference),
            Self::Repository { name, .. } => name,
        }
    }

    /// The version, range or revision that it asks for.
    pub fn wanted(&self) -> &str {
        match self {
            Self::Git { rev, .. } => rev,
            Self::Oci { version, .. } | Self::Repository { version, .. } => version,
        }
    }

    /// Whether it may have the pin of another request for the same chart.
    pub fn allows(&self, pin: &Pin) -> bool {
        match (self, pin) {
            (Self::Git { rev, .. }, Pin::Git { commit, .. }) => commit.as_str().starts_with(rev),
            (Self::Oci { reference, .. }, Pin::Oci { manifest, .. }) if reference.contains('@') => {
                reference.ends_with(&manifest.to_string())
            }
            _ => version::satisfies(pin.version(), self.wanted()),
        }
    }

    /// Whether both ask one place for one chart, at whatever versions.
    pub fn is_same_chart(&self, other: &Self) -> bool {
        self.name() == other.name() && self.location() == other.location()
    }

    pub fn location(&self) -> &str {
        match self {
            Self::Git { url, .. } | Self::Repository { url, .. } => url,
            Self::Oci { reference, .. } => reference.rsplit_once('/').map_or("", |(at, _)| at),
        }
    }
}

/// The last part of a path, without a tag or a digest.
fn last_part(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.split([':', '@']).next()).unwrap_or(path)
}

impl Pin {
    pub fn version(&self) -> &str {
        let (Self::Git { version, .. }
        | Self::Oci { version, .. }
        | Self::Repository { version, .. }) = self;
        version
    }

    /// The archive's digest. A commit has none.
    pub fn digest(&self) -> Option<&Checksum> {
        match self {
            Self::Git { .. } => None,
            Self::Oci { digest, .. } | Self::Repository { digest, .. } => Some(digest),
        }
    }

    /// The version, and enough of the commit or digest to tell two pins of it apart.
    pub fn in_detail(&self) -> String {
        match self {
            Self::Git { version, commit } => format!("{version} ({:.12})", commit.0),
            Self::Oci { version, manifest: digest, .. }
            | Self::Repository { version, digest, .. } => {
                format!("{version} ({:.19})", digest.to_string())
            }
        }
    }
}

impl fmt::Display for LockKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { url, path, rev } => write!(f, "`{path}` at `{rev}` of {url}"),
            Self::Oci { reference, version } => write!(f, "{reference} `{version}`"),
            Self::Repository { url, name, version } => write!(f, "{name} `{version}` of {url}"),
        }
    }
}

pub(crate) type Pins = BTreeMap<LockKey, Pin>;
