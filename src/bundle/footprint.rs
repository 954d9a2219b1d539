//! What a build has left in a bundle's folder, to tell later whether all of it is still there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tierup_cache::{Cache, Digest};

use super::modes::Readers;
use super::verify::{FileOnDisk, strays};
use super::{Bundle, Content, LEFT_BEHIND_FILE, PLAN_FILE};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Footprint {
    pub target: Option<String>,
    pub levels: usize,
    /// By path. `plan.json` and `left-behind.json` are among them.
    pub(super) files: BTreeMap<String, Digest>,
    /// Those of the files that are archives.
    archives: BTreeSet<String>,
    /// Those that hold text of a private file.
    pub(super) private: HashMap<String, Readers>,
    /// The folders of unpacked charts.
    chart_folders: Vec<String>,
}

impl Footprint {
    /// `files` are the digests of the bundle's files, and `plan_file` is that of its `plan.json`.
    pub(super) fn add(
        &mut self,
        bundle: &Bundle,
        files: BTreeMap<String, Digest>,
        plan_file: Digest,
    ) {
        let archives = bundle.files.iter().filter(|(_, it)| matches!(it, Content::Archive(_)));
        self.archives = archives.map(|(path, _)| path.clone()).collect();
        self.files = files;
        self.files.insert(PLAN_FILE.into(), plan_file);
        (self.target, self.levels) = (bundle.plan.target.clone(), bundle.plan.levels.len());
        self.chart_folders = bundle.plan.chart_folders();
    }

    /// Whether a build of the same bundle would find nothing to do in `folder`.
    pub(super) fn is_in(&self, folder: &Path, cache: &Cache) -> bool {
        let is_intact = |(path, digest): (&String, &Digest)| {
            let found = match self.archives.contains(path) {
                true => FileOnDisk::archive_at(&folder.join(path), cache),
                false => FileOnDisk::at(&folder.join(path)),
            };
            found.ok().flatten().is_some_and(|found| found.is(*digest))
        };
        let is_private = |(path, readers): (&String, &Readers)| {
            let file = folder.join(path).metadata();
            file.is_ok_and(|file| readers.limit(file.mode(), file.gid()) == file.mode())
        };
        self.files.par_iter().all(is_intact)
            && self.private.iter().all(is_private)
            && folder.join(LEFT_BEHIND_FILE).exists() == self.files.contains_key(LEFT_BEHIND_FILE)
            && strays(folder, self.chart_folders.clone(), &self.files).is_ok_and(|it| it.is_empty())
    }
}
