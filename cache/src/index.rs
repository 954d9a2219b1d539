//! The SQLite file that maps keys to records.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fs_err::os::unix::fs::OpenOptionsExt;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use crate::{Digest, Key};

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS records (
        key BLOB PRIMARY KEY, value BLOB NOT NULL, checksum BLOB NOT NULL, used INTEGER NOT NULL
    )";

/// Use is recorded by the day, so that a run that only reads writes nothing.
pub fn today() -> i64 {
    (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400) as i64
}

pub struct Index {
    pub path: PathBuf,
    connection: Option<Connection>,
}

pub struct Row {
    pub value: Vec<u8>,
    pub used: i64,
}

impl Index {
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: None }
    }

    pub fn get(&mut self, key: &Digest) -> io::Result<Option<Row>> {
        self.run(|connection| {
            let found = connection
                .prepare_cached("SELECT value, used, checksum FROM records WHERE key = ?1")?
                .query_row([key.as_ref()], |row| {
                    let checksum: Vec<u8> = row.get(2)?;
                    Ok((Row { value: row.get(0)?, used: row.get(1)? }, checksum))
                })
                .optional()?;
            Ok(found
                .filter(|(row, stored)| checksum(key, &row.value).as_ref() == stored.as_slice())
                .map(|(row, _)| row))
        })
    }

    pub fn put(&mut self, records: &[(Digest, Vec<u8>)]) -> io::Result<()> {
        self.run(|connection| {
            let batch = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (key, value) in records {
                batch
                    .prepare_cached("INSERT OR REPLACE INTO records VALUES (?1, ?2, ?3, ?4)")?
                    .execute((key.as_ref(), value, checksum(key, value).as_ref(), today()))?;
            }
            batch.commit()
        })
    }

    pub fn count(&mut self) -> io::Result<u64> {
        let count = "SELECT count(*) FROM records";
        self.run(|connection| connection.query_row(count, [], |row| row.get(0)))
            .map(i64::unsigned_abs)
    }

    pub fn remove_unused_since(&mut self, day: i64) -> io::Result<u64> {
        self.run(|connection| {
            let removed = connection.execute("DELETE FROM records WHERE used <= ?1", [day])?;
            connection.execute_batch("VACUUM")?;
            Ok(removed as u64)
        })
    }

    /// Runs `work`, on a new and empty file if this one turns out to be damaged.
    fn run<T>(&mut self, work: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        match self.connect()?.and_then(&work) {
            Err(error) if is_damage(&error) => {
                self.connection = None;
                fs_err::remove_file(&self.path)?;
                self.connect()?.and_then(&work)
            }
            result => result,
        }
        .map_err(|error| io::Error::other(format!("{}: {error}", self.path.display())))
    }

    fn connect(&mut self) -> io::Result<rusqlite::Result<&mut Connection>> {
        if let Some(connection) = self.connection.take() {
            return Ok(Ok(self.connection.insert(connection)));
        }
        if !self.path.exists() {
            // SQLite would create it readable by all; its journal takes this file's mode.
            fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(&self.path)?;
        }
        let opened = Connection::open(&self.path).and_then(|connection| {
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.execute_batch(SCHEMA)?;
            Ok(connection)
        });
        Ok(opened.map(|connection| self.connection.insert(connection)))
    }
}

/// SQLite notices damage to its structure, but not to the bytes of a value.
fn checksum(key: &Digest, value: &[u8]) -> Digest {
    Key::new("record").with(key).with(value).finish()
}

fn is_damage(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
    matches!(error.sqlite_error_code(), None | Some(DatabaseCorrupt | NotADatabase | Unknown))
}
