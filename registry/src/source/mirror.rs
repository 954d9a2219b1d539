//! Fetches a chart from a mirror. The lock goes on naming the chart's own place, which is never asked.

use std::path::Path;
use std::sync::Arc;

use tierup_cache::Key;
use tierup_lang::{Diagnostic, Error, Mirrors, RemoteChart, Result};

use super::published::Published;
use super::remote::{Remote, other_bytes, unwanted_version};
use super::request;
use crate::checksum::Checksum;
use crate::lock::{LockKey, Pin, print_entry};
use crate::{ResolvedChart, version};

pub struct Mirror<'a> {
    /// What the mirror is asked.
    pub request: LockKey,
    original: &'a LockKey,
    mirrors: &'a Mirrors,
}

impl<'a> Mirror<'a> {
    pub fn of(original: &'a LockKey, mirrors: &'a Mirrors) -> Result<Option<Self>> {
        let version = Some(original.wanted().to_string());
        let chart = match original.clone() {
            LockKey::Git { url, path, .. } => RemoteChart::Git { url, rev: version, path },
            LockKey::Oci { reference, .. } => RemoteChart::Oci { reference, version },
            LockKey::Repository { url, name, .. } => RemoteChart::Repository { url, name, version },
        };
        let Some(chart) = mirrors.chart(&chart) else { return Ok(None) };
        let request = request::of_source(&chart, Path::new("."), Path::new("."));
        let request = request.map_err(|error| explain(original, error))?;
        Ok(Some(Self { request, original, mirrors }))
    }

    /// For a chart that is published as an archive. The pin is that of its own place.
    pub fn resolve(
        &self,
        remote: &Arc<Remote>,
        pinned: &Option<Pin>,
        on_stale_index: impl FnOnce(&Pin, Diagnostic) -> Result<()>,
    ) -> Result<(Pin, ResolvedChart)> {
        let resolve = || {
            let (source, wanted) = (Published::of(&self.request)?, self.request.wanted());
            let pin = match pinned {
                Some(pin) => pin.clone(),
                None => {
                    let on_stale_index =
                        |found: &Pin, error| on_stale_index(&self.as_original(found)?, error);
                    self.as_original(&source.resolve(remote, wanted, &None, on_stale_index)?.0)?
                }
            };
            let (_, chart) =
                source
                    .resolve(remote, wanted, &self.locate(remote, &source, &pin)?, |_, _| Ok(()))?;
            Ok((pin, chart))
        };
        resolve().map_err(|error| explain(self.original, error))
    }

    /// Where the mirror has the pinned archive. It is asked once for each cache.
    fn locate(&self, remote: &Arc<Remote>, source: &Published, pin: &Pin) -> Result<Option<Pin>> {
        let (version, wanted) = (pin.version().to_string(), self.request.wanted());
        let Some(digest) = pin.digest().cloned() else { return Ok(None) };
        if version::is_range(wanted)
            && !version::satisfies(&version, wanted)
            && !matches!(pin, Pin::Oci { .. })
        {
            return Err(unwanted_version(&version, wanted).into());
        }
        let key = Key::new("mirrored pin 1").with(print_entry(None, &self.request, pin)).finish();
        let place: String = remote.cache.remember(&key, || {
            // Only the lock's digest counts, whatever the mirror's index says.
            let copy =
                format!("see that the mirror has a copy of {} {version}", self.request.name());
            let found = source.resolve(remote, &version, &None, |_, _| Ok(()));
            let (found, _) = found.map_err(|error| error.map(|it| it.help(&copy)))?;
            match found {
                Pin::Repository { url, digest: its, .. } if its == digest => Ok(url),
                Pin::Oci { manifest, digest: its, .. } if its == digest => Ok(manifest.to_string()),
                _ => {
                    let what = format!(
                        "{} {version} from {}",
                        self.request.name(),
                        self.request.location()
                    );
                    let error = other_bytes(&what, &digest, found.digest().unwrap_or(&digest));
                    let help = vec![
                        "copy the archive to the mirror as it is, without packing it again".into(),
                    ];
                    Err(Error::from(Diagnostic { help, ..error }))
                }
            }
        })?;
        Ok(Some(match Checksum::parse(&place) {
            Some(manifest) => Pin::Oci { version, manifest, digest },
            None => Pin::Repository { version, url: place, digest },
        }))
    }

    /// The entry that the chart's own place would have given.
    fn as_original(&self, found: &Pin) -> Result<Pin> {
        let version = found.version().to_string();
        match (self.original, found, found.digest().cloned()) {
            (LockKey::Oci { .. }, Pin::Oci { .. }, _) => Ok(found.clone()),
            (LockKey::Repository { url: home, name, .. }, _, Some(digest)) => {
                let own = match found {
                    Pin::Repository { url, .. } => self.mirrors.original(url, &format!("{home}/{name}")),
                    _ => None,
                };
                // Where this guess is wrong, the index is asked.
                let url = own.unwrap_or_else(|| format!("{home}/{name}-{version}.tgz"));
                Ok(Pin::Repository { version, url, digest })
            }
            _ => Err(Diagnostic::error("a repository cannot give the manifest digest that the lock needs")
                .help("pin the chart through a target that reaches its registry, or mirror it in a registry")
                .into()),
        }
    }
}

fn explain(original: &LockKey, error: Error) -> Error {
    error.map(|each| each.note(format!("that is the mirror of {}", original.location())))
}
