//! Works out what must change in the output folder, and changes it.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use tierup_base::parallel::heaviest_first;
use tierup_cache::{Cache, Digest, Memo};
use tierup_lang::{Diagnostic, Error, Result};

use super::commit::{self, Edit, NewFile};
use super::modes::{Readers, SourceReaders, USUAL_MODE};
use super::verify::{FileOnDisk, bundles_under, strays};
use super::{Bundle, Content, Footprint, LEFT_BEHIND_FILE, LeftBehind, PLAN_FILE, PlanFile};

/// The output folder, which this process has to itself for as long as it holds this.
#[derive(Default)]
pub struct OutputFolder {
    root: PathBuf,
    _lock: Option<fs_err::File>,
    archives: Memo<Digest, Result<Hashed>>,
}

type Hashed = (Arc<[u8]>, Digest);

/// What one bundle's folder needs.
pub struct Update {
    pub folder: PathBuf,
    /// The plan of the bundle that is there now.
    pub old: Option<PlanFile>,
    /// That plan, where it was edited by hand. `--force` replaces it, but the cluster has its objects.
    pub edited_plan: Option<PlanFile>,
    /// Files that would be lost: edited by hand, or not tierup's.
    pub conflicts: Vec<Diagnostic>,
    edit: Edit,
    /// What the folder holds once it is done. Empty for a bundle that is not built.
    pub footprint: Footprint,
}

impl OutputFolder {
    /// Waits for any other build into `root`, and finishes one that was cut short.
    pub fn for_writing(root: &Path) -> Result<Self> {
        fs_err::create_dir_all(root)?;
        let lock = fs_err::File::open(root)?;
        lock.file().lock()?;
        let output = Self { root: root.into(), _lock: Some(lock), ..Self::default() };
        output.folders()?.iter().try_for_each(|folder| commit::recover(folder))?;
        Ok(output)
    }

    /// Whether [`Self::for_writing`] would have to wait.
    pub fn is_in_use(root: &Path) -> bool {
        std::fs::File::open(root).is_ok_and(|folder| folder.try_lock().is_err())
    }

    pub fn for_reading(root: &Path) -> Result<Self> {
        let lock = root.exists().then(|| fs_err::File::open(root)).transpose()?;
        lock.iter().try_for_each(|lock| lock.file().lock_shared())?;
        Ok(Self { root: root.into(), _lock: lock, ..Self::default() })
    }

    /// Whether it has these bundles whole, and nothing of a build that was cut short. With `alone`,
    /// it must have no other bundle either.
    pub fn holds(&self, bundles: &[Footprint], alone: bool, cache: &Cache) -> Result<bool> {
        let is_whole = |it: &Footprint| it.is_in(&self.folder_of(it.target.as_deref()), cache);
        let targets = bundles.iter().map(|it| it.target.as_deref());
        Ok(!self.folders()?.iter().any(|folder| folder.join(commit::STAGING).exists())
            && bundles.par_iter().all(is_whole)
            && (!alone || self.others(targets)?.is_empty()))
    }

    pub fn compare(
        &self,
        bundle: &Bundle,
        sources: &SourceReaders,
        cache: &Cache,
    ) -> Result<Update> {
        let folder = self.folder_of(bundle.plan.target.as_deref());
        let (mut update, private) =
            rayon::join(|| Update::of(folder), || sources.private_files(bundle));
        (update.edit.entry_point, update.edit.redirect) =
            (bundle.plan.entry_point.clone(), bundle.redirect);
        update.footprint.private = private;
        let weight = |(_, content): &(_, &Content)| match content {
            Content::Archive(chart) => chart.loaded_bytes(),
            Content::Bytes(_) | Content::ChartFile { .. } => 0,
        };
        let files = heaviest_first(&Vec::from_iter(&bundle.files), weight, |&(path, content)| {
            let found = match content {
                Content::Archive(_) => FileOnDisk::archive_at(&update.folder.join(path), cache)?,
                Content::Bytes(_) | Content::ChartFile { .. } => {
                    FileOnDisk::at(&update.folder.join(path))?
                }
            };
            let intact = update.recorded(path).filter(|it| found.iter().any(|found| found.is(*it)));
            let (bytes, digest) = match (content, intact) {
                (Content::Archive(_), Some(digest)) => (Arc::default(), digest),
                (Content::Archive(chart), None) => {
                    self.archives.get_or(chart.archive_id(), || {
                        chart.archive().map(|bytes| (bytes.as_slice().into(), Digest::of(bytes)))
                    })?
                }
                (Content::ChartFile { chart, path, digest }, _) => {
                    let is_there = found.iter().any(|found| found.is(*digest));
                    (
                        if is_there { Arc::default() } else { chart.load()?.files[path].clone() },
                        *digest,
                    )
                }
                (Content::Bytes(bytes), _) => (bytes.clone(), Digest::of(bytes)),
            };
            Ok::<_, Error>((path, found, bytes, digest))
        });
        let mut plan = bundle.plan.clone();
        for (path, found, bytes, digest) in files.into_iter().collect::<Result<Vec<_>>>()? {
            plan.files.insert(path.clone(), digest);
            if found.as_ref().is_some_and(|found| found.is(digest)) {
                update.edit.kept.push(path.clone());
            } else {
                update.protect(path, found);
                update.write(path, bytes);
            }
        }
        update.remove_all_but(|path| bundle.files.contains_key(path))?;
        for path in strays(&update.folder, plan.chart_folders(), &plan.files)? {
            if update.recorded(&path).is_none() {
                update.protect(&path, FileOnDisk::at(&update.folder.join(&path))?);
                update.edit.removals.push(path);
            }
        }
        let text = plan.to_text();
        let digest = Digest::of(&text);
        if !FileOnDisk::at(&update.folder.join(PLAN_FILE))?.is_some_and(|it| it.is(digest)) {
            update.write(PLAN_FILE, text.as_bytes().into());
        }
        update.carry_archive_modes(&plan);
        if let Some(check) = bundle.folder_check.filter(|_| !update.is_empty()) {
            check(bundle, &update.folder, update.old.as_ref().or(update.edited_plan.as_ref()))?;
        }
        update.footprint.add(bundle, plan.files, digest);
        Ok(update)
    }

    /// The bundles of all but these targets, with no change to them yet.
    pub fn others<'a>(
        &self,
        targets: impl Iterator<Item = Option<&'a str>>,
    ) -> Result<Vec<Update>> {
        if !self.root.exists() {
            return Ok(Vec::new());
        }
        let current = BTreeSet::from_iter(targets);
        let mut updates = Vec::new();
        for folder in self.folders()? {
            let name = folder.file_name().filter(|_| folder != self.root);
            let name = name.map(|name| name.to_string_lossy().into_owned());
            if current.contains(&name.as_deref()) {
                continue;
            }
            // A bundle that names another target was put there by someone else.
            let update = Update::of(folder);
            updates.extend(
                update.old.as_ref().is_some_and(|old| old.target == name).then_some(update),
            );
        }
        Ok(updates)
    }

    /// Stages every update before it commits any. `before_commit` may still call it all off.
    pub fn apply(
        &self,
        updates: &[&Update],
        before_commit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        updates.iter().try_for_each(|update| update.narrow_kept_files())?;
        let updates: Vec<_> = updates.iter().filter(|update| !update.is_empty()).collect();
        let stage = |update: &&&Update| commit::stage(&update.folder, &update.edit);
        let staged = updates.par_iter().try_for_each(stage).map_err(Error::from);
        let outcome = staged.and_then(|()| before_commit());
        for update in updates {
            if outcome.is_ok() {
                commit::commit(&update.folder)?;
            } else {
                // The first failure is the one to report, and the next build clears what is left.
                let _ = commit::recover(&update.folder);
            }
            if update.folder != self.root {
                // Only a folder that this left empty goes.
                let _ = fs_err::remove_dir(&update.folder);
            }
        }
        outcome
    }

    fn folder_of(&self, target: Option<&str>) -> PathBuf {
        target.map_or_else(|| self.root.clone(), |name| self.root.join(name))
    }

    /// Each that may hold a bundle.
    fn folders(&self) -> Result<Vec<PathBuf>> {
        Ok([bundles_under(&self.root)?, vec![self.root.clone()]].concat())
    }
}

impl Update {
    fn of(folder: PathBuf) -> Self {
        let (old, conflicts) = match PlanFile::read(&folder) {
            Ok(old) => (old, Vec::new()),
            Err(error) => (None, error.0),
        };
        let edited_plan = conflicts.first().and_then(|_| PlanFile::read_unsealed(&folder));
        let (edit, footprint) = Default::default();
        Self { folder, old, edited_plan, conflicts, edit, footprint }
    }

    pub fn is_empty(&self) -> bool {
        self.written() + self.removed() == 0
    }

    pub fn written(&self) -> usize {
        self.edit.writes.len()
    }

    pub fn removed(&self) -> usize {
        self.edit.removals.len()
    }

    /// Has the bundle remember this, and nothing else.
    pub fn remember(&mut self, left_behind: &LeftBehind) -> Result<()> {
        let text = left_behind.to_text();
        self.footprint
            .files
            .extend(text.iter().map(|it| (LEFT_BEHIND_FILE.into(), Digest::of(it))));
        match (text, FileOnDisk::at(&self.folder.join(LEFT_BEHIND_FILE))?) {
            (None, found) => self.edit.removals.extend(found.map(|_| LEFT_BEHIND_FILE.into())),
            (Some(text), Some(found)) if found.is(Digest::of(&text)) => {}
            (Some(text), _) => self.write(LEFT_BEHIND_FILE, text.as_bytes().into()),
        }
        Ok(())
    }

    /// Has the whole bundle removed.
    pub fn remove(&mut self) -> Result<()> {
        self.remove_all_but(|_| false)?;
        self.remember(&LeftBehind::default())?;
        self.edit.removals.push(PLAN_FILE.into());
        Ok(())
    }

    fn write(&mut self, path: &str, bytes: Arc<[u8]>) {
        let readers = self.footprint.private.get(path).copied().unwrap_or_default();
        self.edit.writes.insert(path.into(), NewFile { bytes, mode: USUAL_MODE, readers });
        self.carry_mode(path, path);
    }

    /// Lets nobody read the new file at `to` who cannot read the present one at `from`.
    fn carry_mode(&mut self, from: &str, to: &str) {
        if let Some(file) = self.edit.writes.get_mut(to).filter(|_| self.old.is_some()) {
            let present = self.folder.join(from);
            file.mode &= present.metadata().map_or(USUAL_MODE, |present| present.mode());
            file.readers = file.readers.and(Readers::of(&present, &self.folder));
        }
    }

    /// An archive's name changes with its content, so it follows the one that its release had.
    fn carry_archive_modes(&mut self, plan: &PlanFile) {
        let Some(old) = self.old.as_ref().filter(|_| self.written() > 0) else { return };
        let old = old.index();
        let successions: Vec<_> = plan
            .entries()
            .filter_map(|new| old.get(&*new.name)?.1.archive.clone().zip(new.archive.as_ref()))
            .collect();
        successions.iter().for_each(|(from, to)| self.carry_mode(from, to));
    }

    /// For a file whose content stays, while its source has become private.
    fn narrow_kept_files(&self) -> Result<()> {
        let kept =
            self.footprint.private.iter().filter(|(path, _)| !self.edit.writes.contains_key(*path));
        for (path, readers) in kept {
            let place = self.folder.join(path);
            let file = fs_err::metadata(&place)?;
            let mode = readers.limit(file.mode(), file.gid());
            if mode != file.mode() {
                fs_err::set_permissions(place, Permissions::from_mode(mode))?;
            }
        }
        Ok(())
    }

    fn recorded(&self, path: &str) -> Option<Digest> {
        self.old.as_ref()?.files.get(path).copied()
    }

    /// Notes a conflict unless the file that is about to go is as tierup left it.
    fn protect(&mut self, path: &str, found: Option<FileOnDisk>) {
        let place = self.folder.join(path);
        let cause = match (found, self.recorded(path)) {
            (Some(found), Some(digest)) if !found.is(digest) => "was edited by hand",
            // Without a readable plan nothing can be told, and that is a conflict already.
            (Some(_), None) if self.old.is_some() || !self.folder.join(PLAN_FILE).exists() => {
                "is in the way, and tierup did not write it"
            }
            _ => return,
        };
        let remedy = "move it or its changes elsewhere, or overwrite it with `--force`";
        self.conflicts.push(Diagnostic::error(format!("{} {cause}", place.display())).help(remedy));
    }

    /// The entry point goes first, so that what is left of a bundle cannot be applied.
    fn remove_all_but(&mut self, is_needed: impl Fn(&str) -> bool) -> Result<()> {
        let recorded = self.old.iter().flat_map(|old| old.files.keys());
        let mut unneeded: Vec<_> = recorded.filter(|path| !is_needed(path)).cloned().collect();
        unneeded.sort_by_key(|path| self.old.as_ref().is_some_and(|old| *path != old.entry_point));
        for path in unneeded {
            self.protect(&path, FileOnDisk::at(&self.folder.join(&path))?);
            self.edit.removals.push(path);
        }
        Ok(())
    }
}
