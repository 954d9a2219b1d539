//! Kubernetes kinds, patterns for them, and versions of Kubernetes, as a recipe writes them.

use std::fmt;
use std::str::FromStr;

use derive_more::Display;
use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

/// A kind at one version, written `group/version/Kind`, or `version/Kind` in the core group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(into = "String", try_from = "String")]
#[display("{}/{kind}", self.api_version())]
pub struct Api {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Api {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        // Never without a buffer: on some processors, comparing such a string is many times slower.
        let group = String::with_capacity(group.len().max(1)) + group;
        Self { group, version: version.into(), kind: kind.into() }
    }

    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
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

/// A version of Kubernetes, written `1.34`, `1.34.2` or `v1.34.2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(into = "String", try_from = "String")]
#[display("1.{minor}.{patch}")]
pub struct KubeVersion {
    pub minor: u32,
    pub patch: u32,
}

impl KubeVersion {
    /// Fixed, so that a new Helm changes no output.
    pub const DEFAULT: Self = Self { minor: 34, patch: 0 };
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

/// A pattern for kinds at any version.
/// Written `group/Kind`, or `v1/Kind` in the core group. `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct KindPattern {
    group: Pattern,
    kind: Pattern,
}

impl KindPattern {
    pub fn matches(&self, api: &Api) -> bool {
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        self.kind.matches_with(&api.kind, any_case) && self.group.matches(&api.group)
    }
}

impl FromStr for KindPattern {
    type Err = String;

    /// A version between the two, as `cluster_apis` has it, is accepted and ignored.
    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || {
            format!("`{text}` is not of the form `group/Kind`, such as \"example.com/Database\"")
        };
        let (group, kind) = match text.split('/').collect::<Vec<_>>()[..] {
            ["v1", kind] => ("", kind),
            [group, kind] | [group, _, kind] if !group.is_empty() => (group, kind),
            _ => return Err(malformed()),
        };
        // A pattern that could match nothing would leave the data unguarded, with no word.
        let is_group = group.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '-' | '*'));
        let is_plural = kind.ends_with('s') && kind.chars().all(|c| c.is_ascii_lowercase());
        let is_kind = !kind.is_empty()
            && !is_plural
            && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '*');
        match (Pattern::new(group), Pattern::new(kind)) {
            (Ok(group), Ok(kind)) if is_group && is_kind => Ok(Self { group, kind }),
            _ => Err(malformed()),
        }
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = Some(self.group.as_str()).filter(|group| !group.is_empty());
        write!(f, "{}/{}", group.unwrap_or("v1"), self.kind)
    }
}

/// The conversions by which serde stores each of these types as its text.
macro_rules! stored_as_text {
    ($($name:ty),*) => {$(
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    )*};
}
pub(crate) use stored_as_text;

stored_as_text!(Api, KubeVersion, KindPattern);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_a_group_and_a_kind_at_any_version() {
        for (pattern, api, expected) in [
            ("a.io/Db", "a.io/v2/Db", true),
            ("a.io/postgresql", "a.io/v1/postgresql", true),
            ("a.io/db", "a.io/v1/Db", true),
            ("a.io/v1/Db", "a.io/v2/Db", true),
            ("a.io/Db", "b.a.io/v1/Db", false),
            ("*.a.io/*", "b.a.io/v1/Db", true),
            ("v1/Secret", "v1/Secret", true),
            ("v1/Secret", "a.io/v1/Secret", false),
        ] {
            let matches = pattern.parse::<KindPattern>().unwrap().matches(&api.parse().unwrap());
            assert_eq!(matches, expected, "{pattern} and {api}");
        }
    }

    #[test]
    fn what_could_match_nothing_is_refused() {
        for text in ["Db", "dbs.a.io", "a.io/dbs", "Db/a.io", "/Db", "a.io/", "a.io/v1/x/Db"] {
            assert!(text.parse::<KindPattern>().is_err(), "{text}");
        }
    }
}
