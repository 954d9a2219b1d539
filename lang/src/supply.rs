//! What a recipe can say that a release or the cluster supplies, where no manifest shows it.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::kube::stored_as_text;

/// A service of the whole cluster, which objects use without naming it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Network,
    LoadBalancer,
    DefaultStorage,
}

/// An object as others refer to it, written `Kind/name` or `Kind/namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(into = "String", try_from = "String")]
#[display("{kind}/{}{name}", namespace.as_ref().map_or(String::new(), |it| format!("{it}/")))]
pub struct ObjectName {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl FromStr for ObjectName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_kind = |kind: &str| {
            kind.starts_with(|c: char| c.is_ascii_uppercase())
                && kind.chars().all(char::is_alphanumeric)
        };
        let parts = Vec::from_iter(text.split('/'));
        match parts[..] {
            [kind, name] | [kind, _, name] if is_kind(kind) && !parts.contains(&"") => Ok(Self {
                kind: kind.into(),
                namespace: (parts.len() == 3).then(|| parts[1].into()),
                name: name.into(),
            }),
            _ => Err(format!(
                "`{text}` is not of the form `Kind/name` or `Kind/namespace/name`, such as \"Secret/db\""
            )),
        }
    }
}

stored_as_text!(ObjectName);
