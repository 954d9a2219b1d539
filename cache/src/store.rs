//! Records by key and blobs by content, shared between threads and processes.

use std::collections::HashMap;
use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::{Database, Record, today};
use crate::{Digest, locked};

/// This layout's folder. Each layout has its own, so that a change is a miss and never a migration.
const LAYOUT: &str = "v1";
const DAY: Duration = Duration::from_secs(86_400);
/// Records for each write: few transactions, and little work lost to a kill.
const BATCH: usize = 32;

pub struct Cache {
    folder: PathBuf,
    state: Mutex<State>,
    trouble: OnceLock<String>,
}

struct State {
    database: Database,
    /// Every record of this run, so that an unwritable cache still shares work within it.
    seen: HashMap<Digest, Record>,
    unwritten: Vec<(Digest, Record)>,
}

/// How much the cache holds, or how much `collect` has removed.
#[derive(Debug, Serialize)]
pub struct Stats {
    pub records: u64,
    pub blobs: u64,
    pub bytes: u64,
}

impl Cache {
    pub fn open(root: &Path) -> Self {
        let folder = root.join(LAYOUT);
        let database = Database::new(folder.join("index.sqlite"));
        let state = State { database, seen: HashMap::new(), unwritten: Vec::new() };
        let cache = Self { folder, state: Mutex::new(state), trouble: OnceLock::new() };
        let created = DirBuilder::new().recursive(true).mode(0o700).create(cache.blobs());
        cache.tolerate(created);
        cache
    }

    /// Does now what the first request would otherwise wait for.
    pub fn connect(&self) {
        self.tolerate(locked(&self.state).database.open());
    }

    /// The first failure to use the cache, for a warning. The work went on without it.
    pub fn trouble(&self) -> Option<&str> {
        self.trouble.get().map(String::as_str)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        let mut state = locked(&self.state);
        let json = match state.seen.get(key) {
            Some(json) => json.clone(),
            None => {
                let (json, used) = self.tolerate(state.database.get(key))??;
                state.seen.insert(*key, json.clone());
                if used < today() {
                    state.unwritten.push((*key, json.clone()));
                }
                json
            }
        };
        drop(state);
        serde_json::from_str(&json).ok()
    }

    /// The record, if an earlier run has put it today. Asking does not count as a use.
    pub fn get_of_today<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        let (json, used) = self.tolerate(locked(&self.state).database.get(key))??;
        serde_json::from_str(&json).ok().filter(|_| used == today())
    }

    pub fn put(&self, key: &Digest, record: &impl Serialize) {
        let Ok(json) = serde_json::to_string(record).map(Record::from) else { return };
        let mut state = locked(&self.state);
        state.seen.insert(*key, json.clone());
        state.unwritten.push((*key, json));
        if state.unwritten.len() >= BATCH {
            drop(state);
            self.flush();
        }
    }

    /// The record under `key`, which `compute` supplies on a miss.
    pub fn remember<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &Digest,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        match self.get(key) {
            Some(record) => Ok(record),
            None => compute().inspect(|record| self.put(key, record)),
        }
    }

    /// Writes out pending records. Dropping the cache does so too.
    pub fn flush(&self) {
        let mut state = locked(&self.state);
        let records = std::mem::take(&mut state.unwritten);
        if !records.is_empty() {
            self.tolerate(state.database.put(&records));
        }
    }

    /// The blob, if it is there and whole.
    pub fn blob(&self, digest: &Digest) -> Option<Vec<u8>> {
        let path = self.blobs().join(digest.to_string());
        let bytes = fs_err::read(&path).ok().filter(|bytes| Digest::of(bytes) == *digest)?;
        self.keep_blob(digest);
        Some(bytes)
    }

    /// Counts as a use of the blob, without reading it. Returns whether it is there.
    pub fn keep_blob(&self, digest: &Digest) -> bool {
        let path = self.blobs().join(digest.to_string());
        let age = age(&path);
        if age.as_ref().is_ok_and(|age| *age > DAY) {
            // Only `collect` reads this time, and a read-only cache is never collected.
            let _ = fs_err::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        age.is_ok()
    }

    /// Stores a blob. An unwritable cache drops it, so keep the bytes while the run needs them.
    pub fn put_blob(&self, bytes: &[u8]) -> Digest {
        let digest = Digest::of(bytes);
        self.tolerate(tempfile::NamedTempFile::new_in(self.blobs()).and_then(|mut file| {
            file.write_all(bytes)?;
            Ok(file.persist(self.blobs().join(digest.to_string()))?)
        }));
        digest
    }

    pub fn stats(&self) -> io::Result<Stats> {
        self.flush();
        let mut state = locked(&self.state);
        let records = state.database.count()?;
        let mut stats = Stats { records, blobs: 0, bytes: size(&state.database.path) };
        for entry in fs_err::read_dir(self.blobs())? {
            stats.blobs += 1;
            stats.bytes += size(&entry?.path());
        }
        Ok(stats)
    }

    /// Removes what has not been used for `days`; everything, for 0.
    pub fn collect(&self, days: u32) -> io::Result<Stats> {
        let before = self.stats()?;
        let mut state = locked(&self.state);
        state.seen.clear();
        let records = state.database.remove_unused_since(today() - i64::from(days))?;
        drop(state);
        let mut blobs = 0;
        for entry in fs_err::read_dir(self.blobs())? {
            let path = entry?.path();
            // Another process may collect the same blob first.
            if age(&path).is_ok_and(|age| age >= DAY * days) && fs_err::remove_file(path).is_ok() {
                blobs += 1;
            }
        }
        Ok(Stats { records, blobs, bytes: before.bytes.saturating_sub(self.stats()?.bytes) })
    }

    fn blobs(&self) -> PathBuf {
        self.folder.join("blobs")
    }

    fn tolerate<T>(&self, result: io::Result<T>) -> Option<T> {
        result.inspect_err(|error| drop(self.trouble.set(error.to_string()))).ok()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.flush();
    }
}

fn age(path: &Path) -> io::Result<Duration> {
    Ok(path.metadata()?.modified()?.elapsed().unwrap_or_default())
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
