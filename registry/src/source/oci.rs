//! Charts in OCI registries.

mod manifest;

use std::sync::Arc;

use tierup_lang::version::is_exact_version;
use tierup_lang::{Diagnostic, RemoteChart, Result};

use super::remote::{Remote, check_promise, unwanted_version, wrong_pin, wrong_version};
use crate::ResolvedChart;
use crate::chart::ARCHIVE_LIMIT_IN_MIB;
use crate::checksum::Checksum;
use crate::lock::Pin;
use crate::net::distribution::Repository;
use crate::net::http::Reply;
use crate::version::{self, NEWEST_STABLE};
use manifest::{Artifact, Digests};

/// `oci://host/path/name`, with `:tag`, `@sha256:...`, both or neither.
#[derive(Clone)]
pub struct Reference {
    repository: Repository,
    tag: Option<String>,
    digest: Option<Checksum>,
}

impl Reference {
    pub fn parse(text: &str) -> Result<Self> {
        Self::split(text).ok_or_else(|| {
            Diagnostic::error(format!("`{text}` is not a chart in a registry"))
                .help("write `oci://host/path/name` in lower case; `@sha256:` and 64 hex digits may follow")
                .into()
        })
    }

    fn split(text: &str) -> Option<Self> {
        let (host, path) = text.strip_prefix("oci://")?.split_once('/')?;
        let (path, digest) = match path.split_once('@') {
            Some((path, digest)) => (path, Some(Checksum::parse(digest)?)),
            None => (path, None),
        };
        let (name, tag) =
            path.split_once(':').map_or((path, None), |(name, tag)| (name, Some(tag)));
        let is_part = |part: &str| is_tag(part) && !part.contains(char::is_uppercase);
        let is_host = !host.is_empty()
            && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c));
        let tag = tag.map(tag_of);
        let is_valid = is_host && name.split('/').all(is_part) && tag.as_deref().is_none_or(is_tag);
        let repository = Repository { host: host.into(), name: name.into() };
        is_valid.then_some(Self { repository, tag, digest })
    }

    pub fn resolve(
        &self,
        remote: &Arc<Remote>,
        wanted: &str,
        pinned: &Option<Pin>,
    ) -> Result<(Pin, ResolvedChart)> {
        let (Digests { manifest, archive }, tag) = match pinned.clone() {
            Some(Pin::Oci { manifest, digest, version }) => {
                (Digests { manifest, archive: digest }, Some(version))
            }
            _ => self.look_up(remote, wanted)?,
        };
        let (source, digest, label) = (self.clone(), archive.clone(), tag.clone());
        let mut chart = remote.published(&archive, move |remote| {
            Ok(source.archive(remote, label.as_deref().unwrap_or(""), &digest)?.body.clone())
        })?;
        let version = tag.filter(|tag| is_exact_version(tag)).unwrap_or(chart.version.clone());
        let is_fixed = self.tag.is_some() || self.digest.is_some();
        if is_fixed && wanted != NEWEST_STABLE && !version::satisfies(&version, wanted) {
            let cause = format!("the reference leads to version {version}, not to `{wanted}`");
            return Err(Diagnostic::error(cause).help("correct or remove `version`").into());
        }
        // No version goes with a digest: Helm would check the tag against it, and fail once it moved.
        let reference = format!("{}@{manifest}", self.repository);
        chart.link = Some(RemoteChart::Oci { reference, version: None });
        Ok((Pin::Oci { version, manifest, digest: archive }, chart))
    }

    /// Checks that the locked manifest holds the locked archive, and that is the locked version.
    pub fn verify(
        &self,
        remote: &Remote,
        wanted: &str,
        pin: &Pin,
        chart: &ResolvedChart,
    ) -> Result<()> {
        let Pin::Oci { version, manifest, digest } = pin else { return Ok(()) };
        if self.digest.is_none() && !self.may_lead_to(remote, wanted, version)? {
            return Err(unwanted_version(version, wanted).into());
        }
        let named = self.digest.as_ref().unwrap_or(manifest);
        let locked = Digests { manifest: manifest.clone(), archive: digest.clone() };
        if self.repository.chart_at(remote, &named.to_string())? != locked {
            let cause = format!("{named} does not lead to its `manifest` and `digest`");
            return Err(wrong_pin(&cause).into());
        }
        if version::is_same(&chart.version, version) {
            return Ok(());
        }
        // A chart may be copied to a tag that is not its own version.
        match self.repository.artifact(remote, &tag_of(version))? {
            Artifact::Chart(tagged) if tagged.archive == *digest => Ok(()),
            _ => Err(wrong_version(&chart.name, version, chart).into()),
        }
    }

    /// Only a tag that spells no version takes a download.
    pub fn newest(&self, remote: &Arc<Remote>, wanted: &str) -> Result<String> {
        match self.look_up(remote, wanted)? {
            (_, Some(tag)) if is_exact_version(&tag) => Ok(tag),
            _ => Ok(self.resolve(remote, wanted, &None)?.0.version().into()),
        }
    }

    pub fn bare(self) -> Self {
        Self { tag: None, digest: None, ..self }
    }

    /// Whether a request can give `version`. A tag such as `latest` or `42` can give any.
    fn may_lead_to(&self, remote: &Remote, wanted: &str, version: &str) -> Result<bool> {
        let wanted = self.wanted(wanted);
        let is_label = is_tag(&tag_of(&wanted)) && !is_exact_version(&wanted);
        Ok(version::satisfies(version, &wanted)
            || is_label && !version::is_range(&wanted)
            || is_label && self.repository.artifact(remote, &tag_of(&wanted))? != Artifact::Absent)
    }

    /// The version, range or tag that the reference and the recipe's `version` ask for.
    fn wanted(&self, version: &str) -> String {
        self.tag.as_deref().unwrap_or(version).replace('_', "+")
    }

    /// Finds the chart for `wanted`, and the version that its tag spells if a tag was used.
    fn look_up(&self, remote: &Remote, wanted: &str) -> Result<(Digests, Option<String>)> {
        let repository = &self.repository;
        if let Some(digest) = &self.digest {
            return Ok((repository.chart_at(remote, &digest.to_string())?, None));
        }
        let wanted = self.wanted(wanted);
        let (tag, mut skipped) = (tag_of(&wanted), None);
        if is_tag(&tag) {
            match repository.artifact(remote, &tag)? {
                Artifact::Chart(found) => return Ok((found, Some(wanted))),
                Artifact::Other if self.tag.is_some() => {
                    return Err(repository.not_a_chart(&tag).into());
                }
                Artifact::Other => skipped = Some(tag),
                Artifact::Absent => {}
            }
        }
        let versions = self.versions(remote)?;
        let mut versions: Vec<_> = versions.iter().map(String::as_str).collect();
        loop {
            let version =
                match (version::choose(&repository.to_string(), &wanted, &versions), &skipped) {
                    (Err(_), Some(tag)) => return Err(repository.not_a_chart(tag).into()),
                    (position, _) => versions.remove(position?),
                };
            match repository.artifact(remote, &tag_of(version))? {
                Artifact::Chart(found) => return Ok((found, Some(version.into()))),
                Artifact::Other => _ = skipped.get_or_insert(tag_of(version)),
                Artifact::Absent => return Err(repository.lacks(version).into()),
            }
            // Where images are tagged `v1.2.3` and charts `1.2.3`, Helm sees the charts alone.
            let is_plain = |tag: &&str| !tag.starts_with('v');
            if !is_plain(&version)
                && versions.iter().any(|tag| is_plain(tag) && version::satisfies(tag, &wanted))
            {
                versions.retain(is_plain);
            }
        }
    }

    /// The versions that the repository's tags spell.
    fn versions(&self, remote: &Remote) -> Result<Arc<[String]>> {
        remote.tags.get_or(self.repository.clone(), || {
            let what = format!("the tags of {}", self.repository);
            let tags = remote.download(&what, || remote.client(&self.repository).tags())?;
            let spelt = tags.iter().filter(|tag| is_tag(tag)).map(|tag| tag.replace('_', "+"));
            Ok(spelt.filter(|version| is_exact_version(version)).collect())
        })
    }

    fn archive(&self, remote: &Remote, version: &str, digest: &Checksum) -> Result<Arc<Reply>> {
        let what = format!("{} {version}", self.repository);
        let what = what.trim_end();
        remote.archives.get_or(format!("{}@{digest}", self.repository), || {
            let get = || remote.client(&self.repository).blob(digest, ARCHIVE_LIMIT_IN_MIB);
            let reply = remote.download(what, get)?;
            check_promise(what, digest, &reply.body)?;
            Ok(Arc::new(reply))
        })
    }
}

/// The archive that an entry of a repository's index points at.
pub fn archive_at(remote: &Remote, reference: &str, version: &str) -> Result<Arc<Reply>> {
    let reference = Reference::parse(reference)?;
    let (digests, _) = reference.look_up(remote, version)?;
    reference.archive(remote, version, &digests.archive)
}

/// A version's tag, which cannot hold `+`.
fn tag_of(version: &str) -> String {
    version.replace('+', "_")
}

fn is_tag(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
