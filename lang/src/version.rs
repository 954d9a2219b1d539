//! One version of a chart, as Helm reads it.

use semver::{BuildMetadata, Prerelease};

/// A version to compare. Build metadata is left out: it plays no part in the order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub numbers: [u64; 3],
    pub pre: Prerelease,
}

impl Version {
    /// Helm allows a leading `v`, leading zeros, and fewer than three numbers.
    pub fn parse(text: &str) -> Option<Self> {
        let (parts, pre) = split(text)?;
        Some(Self { numbers: numbers(&parts)?, pre })
    }
}

/// Whether `text` is one whole version, such as `v1.2.3-rc.1`, and not a range such as `1.2`.
pub fn is_exact_version(text: &str) -> bool {
    split(text).is_some_and(|(parts, _)| parts.len() == 3 && numbers(&parts).is_some())
}

/// The one to three parts before `-` and `+`, and the pre-release.
pub fn split(text: &str) -> Option<(Vec<&str>, Prerelease)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (text, build) = text.split_once('+').unwrap_or((text, "0"));
    BuildMetadata::new(build).ok().filter(|build| !build.is_empty())?;
    let (core, pre) = match text.split_once('-') {
        Some((core, pre)) => (core, Prerelease::new(pre).ok().filter(|pre| !pre.is_empty())?),
        None => (text, Prerelease::EMPTY),
    };
    let parts: Vec<_> = core.split('.').collect();
    (parts.len() <= 3).then_some((parts, pre))
}

/// Major, minor and patch, with zero for each that is not given.
pub fn numbers(parts: &[&str]) -> Option<[u64; 3]> {
    let mut numbers = [0; 3];
    for (number, part) in numbers.iter_mut().zip(parts) {
        *number = part.parse().ok()?;
    }
    Some(numbers)
}
