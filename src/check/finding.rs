//! One thing that is wrong with a release. It is cached, and so holds no value.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, FindingCode};

use crate::facts::Labels;
use crate::reads::UnreadKey;
use crate::schema::{Fault, FieldPath, Problem};
use crate::secrets::values::in_key;

#[derive(Debug, Serialize, Deserialize)]
pub enum Finding {
    Field {
        object: Subject,
        fault: Fault,
        cause: Cause,
        /// There is text under an unknown key, so no mask could tell a password there.
        hides_text: bool,
    },
    /// With the template or file of the first.
    Twice {
        object: Subject,
        first: Arc<str>,
    },
    /// The bytes of its record, and the file of the chart that adds most to that.
    ReleaseSize {
        bytes: usize,
        largest: Option<String>,
    },
    /// The path of a file that Helm would not load.
    FileSize(String),
    Unread(UnreadKey),
}

/// The object that a finding is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub api: Api,
    pub name: String,
    pub namespace: Option<String>,
    /// Its template, or its file of manifests.
    pub source: Arc<str>,
    pub labels: Labels,
    /// It is no hook, or one that an install runs.
    pub is_installed: bool,
}

/// What put a fault into an object.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// The patch at this position.
    Patch(usize),
    /// The value at this path.
    Value(FieldPath),
    /// The template or the manifest itself, as far as tierup can tell. With the field's path before any patch.
    Source(FieldPath),
    /// Its template calls `lookup`, and so may render the field otherwise on a cluster.
    MaybeLookup,
}

impl Finding {
    pub fn code(&self) -> FindingCode {
        match self {
            Self::Field { fault, .. } => match &fault.problem {
                Problem::Unknown(_) => FindingCode::UnknownField,
                Problem::Type { .. } => FindingCode::WrongType,
                Problem::Missing | Problem::MissingAll(_) => FindingCode::MissingField,
                Problem::Repeats(..) => FindingCode::DuplicateKey,
                Problem::TooLarge(_) => FindingCode::TooLarge,
                problem if problem.is_about_label() => FindingCode::InvalidLabel,
                _ if fault.path.keys().eq(["metadata", "name"]) => FindingCode::InvalidName,
                _ => FindingCode::InvalidValue,
            },
            Self::Twice { .. } => FindingCode::DuplicateObject,
            Self::ReleaseSize { .. } | Self::FileSize(_) => FindingCode::TooLarge,
            Self::Unread(_) => FindingCode::UnreadValue,
        }
    }

    pub fn object(&self) -> Option<&Subject> {
        match self {
            Self::Field { object, .. } | Self::Twice { object, .. } => Some(object),
            _ => None,
        }
    }

    /// The keys in its paths that hold a credential.
    pub fn secret_keys(&self) -> Vec<&str> {
        let mut keys = match self {
            Self::Field { fault, cause: Cause::Value(path) | Cause::Source(path), .. } => {
                fault.path.keys().chain(path.keys()).collect()
            }
            Self::Field { fault, .. } => fault.path.keys().collect(),
            Self::Unread(key) => key.path.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        };
        keys.retain(|key| in_key(key).next().is_some());
        keys
    }

    /// The path of the field or the value that it is about.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::Field { fault, .. } => Some(fault.path.to_string()),
            Self::Unread(key) => Some(values_path(&key.path)),
            _ => None,
        }
    }
}

/// Such as `values.image.tag`.
pub fn values_path(keys: &[String]) -> String {
    keys.iter().fold("values".to_string(), |path, key| path + "." + &tierup_lang::syntax::key(key))
}
