//! Finds the chart that a tag or digest leads to, directly or through image indexes.

use serde::Deserialize;
use tierup_lang::{Diagnostic, Result};

use crate::checksum::Checksum;
use crate::net::distribution::{Repository, json};
use crate::source::remote::{Remote, check_promise};

/// The second was written before Helm 3.7.
const CHART_LAYERS: [&str; 2] =
    ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
const MANIFESTS_BEHIND_A_TAG: usize = 100;

/// An image manifest, which has layers, or an image index, which has manifests.
#[derive(Deserialize)]
struct Manifest {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    #[serde(default)]
    media_type: String,
    digest: Checksum,
}

/// The digests of a chart's own manifest and of its layer. Helm 3 cannot pull by that of an index.
#[derive(PartialEq)]
pub struct Digests {
    pub manifest: Checksum,
    pub archive: Checksum,
}

/// What a registry holds under a tag or digest.
#[derive(PartialEq)]
pub enum Artifact {
    Chart(Digests),
    /// Such as a container image.
    Other,
    Absent,
}

impl Repository {
    /// What lies under `name`, which is a tag or a digest.
    pub fn artifact(&self, remote: &Remote, name: &str) -> Result<Artifact> {
        let Some(top) = self.manifest(remote, name)? else { return Ok(Artifact::Absent) };
        let refusal = |cause: &str| {
            let remedy =
                "end the reference with `@sha256:` and the digest of the chart's own manifest";
            Diagnostic::error(format!("{self} {name} is an index of {cause}")).help(remedy)
        };
        let (mut unread, mut charts, mut count) = (vec![top], Vec::new(), 0);
        while let Some((manifest, Manifest { layers, manifests })) = unread.pop() {
            let layer = (layers.into_iter().flatten())
                .find(|layer| CHART_LAYERS.contains(&layer.media_type.as_str()));
            charts.extend(layer.map(|layer| Digests { manifest, archive: layer.digest }));
            for entry in manifests.into_iter().flatten() {
                count += 1;
                if count > MANIFESTS_BEHIND_A_TAG {
                    return Err(refusal(&format!("over {MANIFESTS_BEHIND_A_TAG} manifests")).into());
                }
                unread.extend(self.manifest(remote, &entry.digest.to_string())?);
            }
        }
        charts.dedup_by(|a, b| a.archive == b.archive);
        if charts.len() > 1 {
            let note = |error: Diagnostic, chart: &Digests| {
                error.note(format!("it has {}", chart.manifest))
            };
            return Err(charts.iter().fold(refusal("several charts"), note).into());
        }
        Ok(charts.pop().map_or(Artifact::Other, Artifact::Chart))
    }

    /// The chart under a tag or digest that must hold one.
    pub fn chart_at(&self, remote: &Remote, name: &str) -> Result<Digests> {
        match self.artifact(remote, name)? {
            Artifact::Chart(digests) => Ok(digests),
            Artifact::Other => Err(self.not_a_chart(name).into()),
            Artifact::Absent => Err(self.lacks(name).into()),
        }
    }

    pub fn not_a_chart(&self, name: &str) -> Diagnostic {
        Diagnostic::error(format!("{self} {name} is not a Helm chart"))
            .help("it may be a container image: name what `helm push` published")
    }

    pub fn lacks(&self, name: &str) -> Diagnostic {
        Diagnostic::error(format!("{self} has no manifest for {name}"))
            .help("check it against what `helm push` printed: that is not the archive's digest")
    }

    fn manifest(&self, remote: &Remote, name: &str) -> Result<Option<(Checksum, Manifest)>> {
        let what = format!("the manifest of {self} {name}");
        let reply = remote.download(&what, || remote.client(self).manifest(name))?;
        let Some(reply) = reply else { return Ok(None) };
        if let Some(promised) = Checksum::parse(name).filter(|_| name.contains(':')) {
            check_promise(&what, &promised, &reply.body)?;
        }
        Ok(Some((Checksum::of(&reply.body), json(&reply)?)))
    }
}
