//! Recognises unchanged files without reading them.

use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::{Digest, Key};

/// A file this young could be written again within one tick of the file system's clock.
const MIN_AGE: Duration = Duration::from_millis(100);
/// The same, where times are kept in whole seconds or pairs of them.
const MIN_AGE_COARSE: Duration = Duration::from_secs(3);

/// What the file system says about some files. It includes the inode's change time, which no
/// program can set, so an edit that restores the size and modification time is still seen.
pub struct Stamp {
    key: Key,
    started: Duration,
    old_enough: bool,
}

impl Stamp {
    /// Start a stamp before looking at any of its files.
    pub fn new(purpose: &str) -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { key: Key::new(purpose), started, old_enough: true }
    }

    pub fn add(&mut self, path: &Path, file: &Metadata) {
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        self.key.add(path.as_os_str().as_bytes());
        self.key.add([file.dev(), file.ino(), file.size()].map(u64::to_le_bytes).as_flattened());
        self.key.add(times.map(i64::to_le_bytes).as_flattened());
        let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        let min_age = if file.ctime_nsec() == 0 { MIN_AGE_COARSE } else { MIN_AGE };
        self.old_enough &= changed + min_age < self.started;
    }

    /// The key, however young the files: for one that is replaced whole and seldom, such as a program.
    pub fn finish_at_once(&self) -> Digest {
        self.key.finish()
    }

    /// The key under which to remember what the files hold. `None` while any is too young to trust.
    pub fn finish(&self) -> Option<Digest> {
        self.old_enough.then(|| self.key.finish())
    }
}
