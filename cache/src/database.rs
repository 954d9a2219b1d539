//! The SQLite file that maps keys to records.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fs_err::os::unix::fs::OpenOptionsExt;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior};

use crate::{Digest, Key};

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS records (
        key BLOB PRIMARY KEY, value BLOB NOT NULL, checksum BLOB NOT NULL, used INTEGER NOT NULL
    )";

/// JSON.
pub type Record = Arc<str>;

/// Today's number. Use is recorded by the day, so that a run that only reads writes nothing.
pub fn today() -> i64 {
    (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400) as i64
}

pub struct Database {
    pub path: PathBuf,
    connection: Option<Connection>,
}

impl Database {
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: None }
    }

    pub fn open(&mut self) -> io::Result<()> {
        self.run(|_| Ok(()))
    }

    /// The record under `key`, if it is whole, and the day on which it was last used.
    pub fn get(&mut self, key: &Digest) -> io::Result<Option<(Record, i64)>> {
        let select = "SELECT value, used, checksum FROM records WHERE key = ?1";
        let read = |row: &Row| {
            let value = row.get_ref(0)?.as_bytes()?;
            let is_whole = checksum(key, value).as_ref() == row.get_ref(2)?.as_bytes()?;
            let record = str::from_utf8(value).ok().filter(|_| is_whole);
            Ok(record.map(Record::from).zip(Some(row.get(1)?)))
        };
        self.run(|connection| {
            let mut statement = connection.prepare_cached(select)?;
            Ok(statement.query_row([key.as_ref()], read).optional()?.flatten())
        })
    }

    pub fn put(&mut self, records: &[(Digest, Record)]) -> io::Result<()> {
        self.run(|connection| {
            let batch = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (key, record) in records {
                let value = record.as_bytes();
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

/// A record's checksum. SQLite notices damage to its structure, but not to the bytes of a value.
fn checksum(key: &Digest, value: &[u8]) -> Digest {
    Key::new("record").with(key).with(value).finish()
}

fn is_damage(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
    matches!(error.sqlite_error_code(), None | Some(DatabaseCorrupt | NotADatabase | Unknown))
}
