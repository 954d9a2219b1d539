//! What Helm stored for one revision of a release: its manifest and its hooks.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use kube_client::api::DynamicObject;
use rayon::prelude::*;
use serde::Deserialize;
use tierup_lang::{Diagnostic, Error, Result};

use super::connection::{Cluster, NOT_FOUND, unless};
use super::records::Record;
use crate::deployment::HelmRelease;
use crate::facts::Facts;
use crate::kube::{Document, HookEvent, helm_flags, split_documents};

/// A record holds 1 MiB compressed, and real ones unpack to a twentieth of this.
const MOST_BYTES: u64 = 512 << 20;

pub struct StoredRelease {
    pub documents: Vec<Document>,
    pub facts: Facts,
    /// For each hook that has not succeeded, its events.
    unfinished: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    manifest: String,
    #[serde(default)]
    hooks: Vec<StoredHook>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredHook {
    path: String,
    manifest: String,
    events: Vec<String>,
    last_run: LastRun,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LastRun {
    phase: String,
}

impl Cluster {
    /// For each release and revision, `None` where there is no such record.
    pub fn stored(&self, revisions: &[(&HelmRelease, u32)]) -> Result<Vec<Option<StoredRelease>>> {
        let requests = revisions.iter().map(|(release, revision)| {
            let (records, name) =
                (self.records_of(release)?, Record::object_name(release, *revision));
            Ok(async move { unless(NOT_FOUND, records.get(&name)).await })
        });
        let records = self.send_all(requests.collect::<Result<Vec<_>>>()?)?;
        let read =
            |(record, (release, revision)): (Option<DynamicObject>, &(&HelmRelease, u32))| {
                let unreadable = || {
                    Diagnostic::error(format!(
                        "cannot read Helm's record of revision {revision} of {release}"
                    ))
                    .help(format!(
                        "see whether `helm get manifest {} {}` can",
                        release.name,
                        helm_flags(&release.namespace, self.context.as_deref())
                    ))
                };
                record
                    .map(|it| StoredRelease::read(&it).ok_or_else(|| unreadable().into()))
                    .transpose()
            };
        Error::gather(records.into_par_iter().zip(revisions).map(read).collect::<Vec<_>>())
    }

    pub fn stored_revision(
        &self,
        release: &HelmRelease,
        revision: u32,
    ) -> Result<Option<StoredRelease>> {
        Ok(self.stored(&[(release, revision)])?.pop().flatten())
    }
}

impl StoredRelease {
    /// Helm writes JSON, gzip and base64, and a Secret adds a base64 of its own.
    fn read(record: &DynamicObject) -> Option<Self> {
        let mut bytes = BASE64_STANDARD.decode(record.data["data"]["release"].as_str()?).ok()?;
        if record.types.as_ref()?.kind == "Secret" {
            bytes = BASE64_STANDARD.decode(bytes).ok()?;
        }
        let mut json = Vec::new();
        GzDecoder::new(&*bytes).take(MOST_BYTES).read_to_end(&mut json).ok()?;
        let Body { mut manifest, hooks } = serde_json::from_slice(&json).ok()?;
        for hook in &hooks {
            manifest.extend(["\n---\n# Source: ", &hook.path, "\n", &hook.manifest]);
        }
        let documents = split_documents(&manifest);
        let unfinished = hooks.into_iter().filter(|hook| hook.last_run.phase != "Succeeded");
        let unfinished = unfinished.map(|hook| hook.events).collect();
        Some(Self { facts: Facts::read(&documents).ok()?, documents, unfinished })
    }

    /// Whether a hook of this event failed, or never ran.
    pub fn has_unfinished(&self, event: HookEvent) -> bool {
        self.unfinished.iter().any(|events| events.contains(&event.to_string()))
    }

    /// Whether an install surely stopped in a pre-install hook. One that runs after the install too
    /// may have failed then.
    pub fn stopped_before_install(&self) -> bool {
        let [pre, post] = [HookEvent::PreInstall, HookEvent::PostInstall].map(|it| it.to_string());
        self.unfinished.iter().any(|events| events.contains(&pre) && !events.contains(&post))
    }
}
