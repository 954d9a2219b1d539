//! Other places to fetch charts from.

use crate::{Mirrors, RemoteChart};

impl Mirrors {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The address on its mirror. The longest prefix counts.
    pub fn address(&self, original: &str) -> Option<String> {
        self.0.iter().rev().find_map(|(from, to)| replace_start(original, from, to))
    }

    /// What an address on a mirror stands for, among those that start as `like` does.
    pub fn original(&self, mirrored: &str, like: &str) -> Option<String> {
        let (from, to) =
            self.0.iter().rfind(|(from, to)| replace_start(like, from, to).is_some())?;
        replace_start(mirrored, to, from)
    }

    /// The same request, to its mirror. A repository may stand in for a registry, and the other way round.
    pub fn chart(&self, chart: &RemoteChart) -> Option<RemoteChart> {
        let (address, version) = match chart {
            RemoteChart::Git { url, rev, path } => {
                let (rev, path) = (rev.clone(), path.clone());
                return Some(RemoteChart::Git { url: self.address(url)?, rev, path });
            }
            RemoteChart::Repository { url, name, version } => {
                (self.address(&format!("{}/{name}", url.trim_end_matches('/')))?, version.clone())
            }
            RemoteChart::Oci { reference, version } => (self.address(reference)?, version.clone()),
        };
        if address.starts_with("oci://") {
            return Some(RemoteChart::Oci { reference: address, version });
        }
        let (url, name) = address.rsplit_once('/')?;
        let name = name.split('@').next()?;
        Some(RemoteChart::Repository { url: url.into(), name: name.into(), version })
    }
}

/// A prefix matches whole parts of a path, so `example.com` does not match `example.com.evil`.
fn replace_start(address: &str, from: &str, to: &str) -> Option<String> {
    let rest = address.strip_prefix(from)?;
    if rest.is_empty() || rest.starts_with('@') {
        return Some(format!("{to}{rest}"));
    }
    // A scheme has lost its slashes, and git's `host:` takes none.
    let joint = match to.strip_suffix(':') {
        Some("http" | "https" | "oci" | "ssh") => "//",
        Some(_) => "",
        None => "/",
    };
    (rest.starts_with('/') || from.ends_with(':'))
        .then(|| format!("{to}{joint}{}", rest.trim_start_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_of_whole_parts_counts() {
        let pairs = [
            ("oci:", "oci://proxy"),
            ("oci://a.io", "oci://m/a"),
            ("oci://a.io/web", "oci://m/site"),
            ("git@a.io:", "https://m"),
        ];
        let mirrors = Mirrors(pairs.map(|(from, to)| (from.into(), to.into())).into());
        for (original, mirrored) in [
            ("oci://a.io/db", "oci://m/a/db"),
            ("oci://a.io/web", "oci://m/site"),
            ("oci://a.io/web@sha256:1", "oci://m/site@sha256:1"),
            ("oci://a.io/webs", "oci://m/a/webs"),
            ("oci://a.io.net/db", "oci://proxy/a.io.net/db"),
            ("git@a.io:team/x.git", "https://m/team/x.git"),
        ] {
            assert_eq!(mirrors.address(original).as_deref(), Some(mirrored));
            assert_eq!(mirrors.original(mirrored, original).as_deref(), Some(original));
        }
        assert_eq!(mirrors.address("https://a.io/db"), None);
    }
}
