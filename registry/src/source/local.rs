//! Folders and archives on this machine. Their content may hold Secrets, so it is never cached.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tierup_base::paths;
use tierup_cache::{Cache, Stamp};
use tierup_lang::{Diagnostic, Result};

use super::{Found, Summary, vendored};
use crate::chart::{ARCHIVE_LIMIT_IN_MIB, Listing};
use crate::{Access, Chart};

#[derive(Serialize, Deserialize)]
struct LocalRecord {
    summary: Summary,
    /// Whether a chart was at each `file://` path that decided if a vendored copy is used.
    sources: BTreeMap<String, bool>,
}

pub fn resolve(cache: &Cache, path: &Path) -> Result<Found> {
    let mut stamp = Stamp::new("chart archive 4");
    let file = match fs_err::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(absent(path).into()),
        file => file?,
    };
    if !(file.is_dir() || file.is_file() && file.len() <= ARCHIVE_LIMIT_IN_MIB << 20) {
        let cause = format!("neither a folder nor a file of at most {ARCHIVE_LIMIT_IN_MIB} MiB");
        return Err(Diagnostic::error(cause).help("name a chart's folder or its `.tgz`").into());
    }
    stamp.add(Path::new(""), &file);
    let listing = file.is_dir().then(|| Listing::of(path, None)).transpose()?;
    let key = listing.as_ref().map_or(&stamp, |listing| &listing.stamp).finish();
    let access =
        listing.as_ref().map_or_else(|| Access::at(path), |listing| listing.access.clone());
    let owned = path.to_owned();
    let read = move || match file.is_dir() {
        true => vendored::read_current(Listing::of(&owned, None)?, |at| has_source(&owned, at)),
        false => read_archive(&fs_err::read(&owned)?),
    };
    let is_current =
        |record: &LocalRecord| record.sources.iter().all(|(at, was)| has_source(path, at) == *was);
    let mut found = if let Some(record) = key.and_then(|key| cache.get(&key)).filter(is_current) {
        record.summary.found(None, read)
    } else {
        let mut sources = BTreeMap::new();
        let probe = |at: &str| *sources.entry(at.into()).or_insert_with(|| has_source(path, at));
        let chart = listing.map_or_else(&read, |listing| vendored::read_current(listing, probe))?;
        let record = LocalRecord { summary: Summary::of(&chart)?, sources };
        key.inspect(|key| cache.put(key, &record));
        record.summary.found(Some(chart), read)
    };
    found.chart.access = Some(access);
    Ok(found)
}

/// Reads an archive that no repository publishes, and that the bundle therefore copies.
pub(super) fn read_archive(archive: &[u8]) -> Result<Chart> {
    let chart = Chart::from_archive(archive)?;
    chart.refuse_logins().map(|()| chart)
}

fn has_source(folder: &Path, relative: &str) -> bool {
    paths::absolute(&folder.join(relative)).is_ok_and(|path| is_chart(&path))
}

/// Whether `path` is an archive, or a folder with a `Chart.yaml`.
pub fn is_chart(path: &Path) -> bool {
    path.is_file() || path.join("Chart.yaml").exists()
}

pub fn absent(path: &Path) -> Diagnostic {
    let siblings = path.parent().and_then(|parent| fs_err::read_dir(parent).ok());
    let names: Vec<_> = (siblings.into_iter().flatten())
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Diagnostic::error(format!("there is no chart folder or archive named `{name}`"))
        .suggest(&name, names.iter().map(String::as_str))
}
