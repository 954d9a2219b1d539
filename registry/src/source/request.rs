//! Checks a remote source and gives it the one spelling under which it is locked.

use std::path::Path;

use tierup_base::paths;
use tierup_lang::{Diagnostic, RemoteChart, Result};
use url::Url;

use super::git;
use super::oci::Reference;
use crate::lock::LockKey;
use crate::secrecy::{public, refuse_login};
use crate::version::NEWEST_STABLE;

/// The request for a chart. `written_in` is the folder of the file that names the chart.
pub fn of_source(chart: &RemoteChart, written_in: &Path, lock_folder: &Path) -> Result<LockKey> {
    match chart {
        RemoteChart::Repository { url, name, version } => {
            in_repository(url, name, version.as_deref())
        }
        RemoteChart::Oci { reference, version } => in_registry(reference, version.as_deref()),
        RemoteChart::Git { url, rev, path } => {
            refuse_login(url)?;
            let rev = rev.as_deref().unwrap_or("HEAD");
            git::check_arguments(url, rev)?;
            let url = match git::is_path(url) && Path::new(url).is_relative() {
                true => paths::relative(
                    &paths::absolute(lock_folder)?,
                    &paths::absolute(&written_in.join(url))?,
                ),
                false => url.trim_end_matches('/').into(),
            };
            Ok(LockKey::Git { url, path: git::path_inside(path)?, rev: rev.into() })
        }
    }
}

/// The request for `name` at `url`, which a chart's dependency may set to a folder of a registry.
pub fn in_repository(url: &str, name: &str, version: Option<&str>) -> Result<LockKey> {
    refuse_login(url)?;
    if url.starts_with("oci://") {
        return in_registry(&format!("{}/{name}", url.trim_end_matches('/')), version);
    }
    let parsed = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let parsed = parsed.ok_or_else(|| {
        Diagnostic::error(format!("`{url}` is not the URL of a chart repository"))
            .help("it starts with `https://`, `http://` or `oci://`; Helm's plugins are not used")
    })?;
    let url = public(&parsed).trim_end_matches('/').into();
    Ok(LockKey::Repository { url, name: name.into(), version: or_newest(version) })
}

fn in_registry(reference: &str, version: Option<&str>) -> Result<LockKey> {
    refuse_login(reference)?;
    Reference::parse(reference)?;
    Ok(LockKey::Oci { reference: reference.into(), version: or_newest(version) })
}

pub fn or_newest(version: Option<&str>) -> String {
    version.map(str::trim).filter(|text| !text.is_empty()).unwrap_or(NEWEST_STABLE).into()
}
