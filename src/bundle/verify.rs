//! Checks the files of a bundle against its `plan.json`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use derive_more::Display;
use rayon::prelude::*;
use tierup_cache::{Cache, Digest, Stamp};
use tierup_lang::Result;

use super::commit::STAGING;
use super::{PLAN_FILE, PlanFile};

#[derive(Debug, PartialEq, Display)]
pub enum Mismatch {
    #[display("{} is missing", _0.display())]
    Missing(PathBuf),
    #[display("{} differs from what tierup wrote", _0.display())]
    Edited(PathBuf),
    #[display("{} is in a chart, and tierup did not write it", _0.display())]
    Stray(PathBuf),
    #[display("a build into {} was cut short; the next one finishes it", _0.display())]
    Interrupted(PathBuf),
}

/// A file of the bundle, as it is on disk.
pub(super) struct FileOnDisk {
    pub digest: Digest,
    /// Its digest with LF line ends, where git or an editor has given it others.
    unconverted: Option<Digest>,
}

impl FileOnDisk {
    pub fn at(path: &Path) -> Result<Option<Self>> {
        let bytes = match fs_err::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let text = str::from_utf8(&bytes).ok().filter(|text| text.contains("\r\n"));
        let unconverted = text.map(|text| Digest::of(text.replace("\r\n", "\n")));
        Ok(Some(Self { digest: Digest::of(bytes), unconverted }))
    }

    /// Archives are most of a bundle's bytes, so one that is known unchanged is not read again.
    pub fn archive_at(path: &Path, cache: &Cache) -> Result<Option<Self>> {
        let mut stamp = Stamp::new("bundled archive");
        let Ok(file) = path.metadata() else { return Self::at(path) };
        stamp.add(Path::new(""), &file);
        let read = || Digest::of_stream(fs_err::File::open(path)?);
        let digest = stamp.finish().map_or_else(read, |key| cache.remember(&key, read))?;
        Ok(Some(Self { digest, unconverted: None }))
    }

    pub fn is(&self, digest: Digest) -> bool {
        self.digest == digest || self.unconverted == Some(digest)
    }
}

/// The bundle in `root`, or else those of the targets under it.
pub fn bundles_in(root: &Path) -> Result<Vec<PathBuf>> {
    if root.join(PLAN_FILE).exists() { Ok(vec![root.into()]) } else { bundles_under(root) }
}

pub(super) fn bundles_under(root: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs_err::read_dir(root)?.map(|entry| Ok(entry?.path()));
    let mut folders = entries.collect::<Result<Vec<_>>>()?;
    folders.retain(|folder| folder.join(PLAN_FILE).exists() || folder.join(STAGING).exists());
    folders.sort();
    Ok(folders)
}

/// The files in the folders of unpacked charts that are not among `listed`. Helm would render them.
pub(super) fn strays(
    folder: &Path,
    chart_folders: Vec<String>,
    listed: &BTreeMap<String, Digest>,
) -> Result<Vec<String>> {
    let (mut pending, mut found) = (chart_folders, Vec::new());
    while let Some(inside) = pending.pop() {
        for entry in fs_err::read_dir(folder.join(&inside)).into_iter().flatten() {
            let entry = entry?;
            let path = format!("{inside}{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() {
                pending.push(path + "/");
            } else if !listed.contains_key(&path) {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Other files that tierup did not write are no concern of its.
pub fn verify(folder: &Path, plan: &PlanFile) -> Result<Vec<Mismatch>> {
    if super::commit::is_unfinished(folder) {
        return Ok(vec![Mismatch::Interrupted(folder.into())]);
    }
    let check = |(file, digest): (&String, &Digest)| {
        let path = folder.join(file);
        Ok(match FileOnDisk::at(&path)? {
            None => Some(Mismatch::Missing(path)),
            Some(found) => (!found.is(*digest)).then_some(Mismatch::Edited(path)),
        })
    };
    let strays = strays(folder, plan.chart_folders(), &plan.files)?.into_par_iter();
    let strays = strays.map(|path| Ok(Mismatch::Stray(folder.join(path))));
    plan.files.par_iter().map(check).filter_map(Result::transpose).chain(strays).collect()
}
