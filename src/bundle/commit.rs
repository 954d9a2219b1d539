//! Changes a bundle on disk so that, killed at any moment, it applies as wholly old or wholly new.
//!
//! New files are first written to a staging folder. A journal then commits to them, and whoever finds
//! it finishes the work, with renames alone. Where more than one live file must change,
//! the entry point points meanwhile at a complete view of the new bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err::os::unix::fs::OpenOptionsExt;
use serde::{Deserialize, Serialize};

use tierup_base::paths::stays_inside;

use super::contents::Redirect;
use super::modes::Readers;
use super::{LEFT_BEHIND_FILE, PLAN_FILE, README};

pub const STAGING: &str = ".tierup-next";
const JOURNAL: &str = "journal.json";
const DRAFT: &str = "journal.draft";
const REDIRECT: &str = "redirect";

/// All paths are relative to the bundle.
#[derive(Default)]
pub struct Edit {
    pub writes: BTreeMap<String, NewFile>,
    pub kept: Vec<String>,
    pub removals: Vec<String>,
    pub entry_point: String,
    pub redirect: Option<Redirect>,
}

pub struct NewFile {
    pub bytes: Arc<[u8]>,
    /// The most that its mode may allow. The umask and `readers` narrow it.
    pub mode: u32,
    pub readers: Readers,
}

impl NewFile {
    /// It has its final mode from the start. `group` is the one that new files there get.
    fn write(&self, path: &Path, group: u32) -> io::Result<()> {
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true).mode(self.readers.limit(self.mode, group));
        options.open(path)?.write_all(&self.bytes)
    }
}

#[derive(Serialize, Deserialize)]
struct Journal {
    #[serde(default)]
    entry_point: PathBuf,
    moves: Vec<PathBuf>,
    removals: Vec<PathBuf>,
}

/// Writes all that can fail for want of space, and changes nothing that the tool reads.
pub fn stage(folder: &Path, edit: &Edit) -> io::Result<()> {
    let staging = folder.join(STAGING);
    let mut tree = Tree::default();
    tree.make_folder(&staging)?;
    let group = fs_err::metadata(&staging)?.gid();
    for (path, file) in &edit.writes {
        file.write(&tree.place(&staging.join("files"), path)?, group)?;
    }
    let exists = |path: &Path| folder.join(path).symlink_metadata().is_ok();
    // A new folder moves as one.
    let outermost = |path: &String| {
        let ancestors: Vec<_> = Path::new(path).ancestors().collect();
        let new = ancestors.into_iter().rev().skip(1).find(|ancestor| !exists(ancestor));
        PathBuf::from(new.unwrap_or(Path::new(path)))
    };
    let mut moves: BTreeSet<_> = edit.writes.keys().map(outermost).collect();
    let is_live = |path: &&PathBuf| {
        exists(path)
            && ![PLAN_FILE, README, LEFT_BEHIND_FILE].map(Path::new).contains(&path.as_path())
    };
    let entry_point = Path::new(&edit.entry_point);
    if let Some(redirect) = edit.redirect
        && exists(entry_point)
        && moves.iter().filter(is_live).count() > 1
    {
        stage_view(&staging, edit, group, &mut tree)?;
        fs_err::write(staging.join(REDIRECT), redirect(&format!("{STAGING}/view")))?;
        if moves.insert(entry_point.into()) {
            fs_err::hard_link(folder.join(entry_point), staging.join("files").join(entry_point))?;
        }
    }
    let mut moves = Vec::from_iter(moves);
    moves.sort_by_cached_key(|path| (path == entry_point, exists(path)));
    let journal = Journal {
        entry_point: entry_point.into(),
        moves,
        removals: edit.removals.iter().map(Into::into).collect(),
    };
    fs_err::write(staging.join(DRAFT), serde_json::to_vec(&journal)?)
}

fn stage_view(staging: &Path, edit: &Edit, group: u32, tree: &mut Tree) -> io::Result<()> {
    let view = staging.join("view");
    for (path, file) in &edit.writes {
        file.write(&tree.place(&view, path)?, group)?;
    }
    for path in &edit.kept {
        let place = tree.place(&view, path)?;
        if *path == edit.entry_point {
            fs_err::copy(staging.with_file_name(path), place)?;
        } else {
            let up = "../".repeat(path.split('/').count() + 1);
            fs_err::os::unix::fs::symlink(format!("{up}{path}"), place)?;
        }
    }
    Ok(())
}

/// The point of no return.
pub fn commit(folder: &Path) -> io::Result<()> {
    let staging = folder.join(STAGING);
    fs_err::rename(staging.join(DRAFT), staging.join(JOURNAL))?;
    recover(folder)
}

pub fn is_unfinished(folder: &Path) -> bool {
    folder.join(STAGING).join(JOURNAL).exists()
}

/// Finishes a committed change, or throws away one that was only staged. Safe to repeat.
pub fn recover(folder: &Path) -> io::Result<()> {
    let staging = folder.join(STAGING);
    if is_unfinished(folder) {
        let journal: Journal = serde_json::from_slice(&fs_err::read(staging.join(JOURNAL))?)?;
        if stays_inside(&journal.entry_point) {
            unless_done(fs_err::rename(staging.join(REDIRECT), folder.join(&journal.entry_point)))?;
        }
        for path in journal.moves.iter().filter(|path| stays_inside(path)) {
            unless_done(fs_err::rename(staging.join("files").join(path), folder.join(path)))?;
        }
        for path in journal.removals.iter().filter(|path| stays_inside(path)) {
            unless_done(fs_err::remove_file(folder.join(path)))?;
            for parent in path.ancestors().skip(1).filter(|parent| *parent != Path::new("")) {
                // It stays if anything else is in it.
                let _ = fs_err::remove_dir(folder.join(parent));
            }
        }
        fs_err::remove_file(staging.join(JOURNAL))?;
    }
    unless_done(fs_err::remove_dir_all(staging))
}

fn unless_done(step: io::Result<()>) -> io::Result<()> {
    step.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Makes each folder once.
#[derive(Default)]
struct Tree(BTreeSet<PathBuf>);

impl Tree {
    fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        if self.0.insert(folder.into()) { fs_err::create_dir_all(folder) } else { Ok(()) }
    }

    fn place(&mut self, root: &Path, path: &str) -> io::Result<PathBuf> {
        let place = root.join(path);
        self.make_folder(place.parent().unwrap_or(root))?;
        Ok(place)
    }
}
