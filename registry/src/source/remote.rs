//! What all remote sources share in one run. Nothing here is set up before it is needed.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tierup_cache::{Cache, Digest, Key, Memo};
use tierup_lang::{Diagnostic, Result};

use super::git::Checkouts;
use super::index::RepoIndex;
use super::{Found, Summary};
use crate::checksum::Checksum;
use crate::net::distribution::{Client, Repository, Sessions};
use crate::net::helm_repositories::HelmRepositories;
use crate::net::http::{Http, Reply};
use crate::resolved::Supplier;
use crate::{Chart, Environment, Options, ResolvedChart};

pub struct Remote {
    pub cache: Arc<Cache>,
    pub options: Options,
    pub http: Http,
    sessions: Sessions,
    pub(super) indexes: Memo<String, Result<Arc<RepoIndex>>>,
    pub(super) tags: Memo<Repository, Result<Arc<[String]>>>,
    /// By URL.
    pub(super) archives: Memo<String, Result<Arc<Reply>>>,
    pub checkouts: Checkouts,
    helm_repositories: OnceLock<Result<HelmRepositories>>,
}

#[derive(Serialize, Deserialize)]
struct BlobRecord {
    summary: Summary,
    blob: Digest,
}

impl Remote {
    pub fn new(cache: Arc<Cache>, options: Options, environment: Environment) -> Self {
        Self {
            cache,
            options,
            http: Http::new(environment),
            sessions: Sessions::default(),
            indexes: Memo::default(),
            tags: Memo::default(),
            archives: Memo::default(),
            checkouts: Checkouts::default(),
            helm_repositories: OnceLock::new(),
        }
    }

    pub(super) fn helm_repositories(&self) -> Result<&HelmRepositories> {
        let read = || HelmRepositories::read(&self.http.environment);
        self.helm_repositories.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub(super) fn client<'a>(&'a self, repository: &'a Repository) -> Client<'a> {
        Client { http: &self.http, sessions: &self.sessions, repository }
    }

    /// Runs a download, unless the run is offline. Every use of the network goes through here.
    pub(super) fn download<T>(&self, what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.options.offline {
            return Err(Diagnostic::error(format!("`--offline` forbids downloading {what}"))
                .help("run once without `--offline`, to fill the lock and the cache")
                .into());
        }
        self.options.progress.started(what);
        let result = work();
        self.options.progress.finished(what);
        result
    }

    /// A published archive. `fetch` must have checked its bytes against `digest`.
    pub(super) fn published(
        self: &Arc<Self>,
        digest: &Checksum,
        fetch: impl Fn(&Self) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<ResolvedChart> {
        let key = Key::new("published chart 1").with(digest.to_string()).finish();
        let (Found { mut chart, .. }, archive) = self.stored(&key, fetch)?;
        chart.published = Some((key, archive));
        Ok(chart)
    }

    /// The chart in the archive that `key` stands for. The cache's copy is read only on demand,
    /// and fetched again if it has gone.
    pub(super) fn stored(
        self: &Arc<Self>,
        key: &Digest,
        fetch: impl Fn(&Self) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<(Found, Supplier<Vec<u8>>)> {
        let mut content = None;
        // Whatever resolves once leaves the cache fit for an offline build.
        let is_usable =
            |record: &BlobRecord| self.cache.keep_blob(&record.blob) || self.options.offline;
        let BlobRecord { summary, blob } = match self.cache.get(key).filter(is_usable) {
            Some(record) => record,
            None => {
                let bytes = fetch(self)?;
                let summary = Summary::of(content.insert(Chart::from_archive(&bytes)?))?;
                let record = BlobRecord { summary, blob: self.cache.put_blob(&bytes) };
                self.cache.put(key, &record);
                record
            }
        };
        let remote = self.clone();
        let archive: Supplier<_> = Arc::new(move || match remote.cache.blob(&blob) {
            Some(bytes) => Ok(bytes),
            None => fetch(&remote).inspect(|bytes| _ = remote.cache.put_blob(bytes)),
        });
        let bytes = archive.clone();
        Ok((summary.found(content, move || Chart::from_archive(&bytes()?)), archive))
    }
}

pub fn other_bytes(what: &str, locked: &Checksum, found: &Checksum) -> Diagnostic {
    Diagnostic::error(format!("{what} is not the archive that was locked"))
        .note(format!("locked: {locked}"))
        .note(format!("found:  {found}"))
        .help("if you trust the new one, `tierup update RELEASE` pins it")
}

/// The error for an entry of the lock whose fields disagree, as after an edit by hand or by a bot.
pub fn wrong_pin(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("an entry of the lock is wrong: {cause}"))
        .help("restore the lock from version control, or run `tierup update RELEASE`")
}

/// The error for a locked version that is not the one of the locked archive or commit.
pub fn wrong_version(name: &str, version: &str, chart: &ResolvedChart) -> Diagnostic {
    wrong_pin(&format!("it says {name} {version}, but pins {} {}", chart.name, chart.version))
}

/// The error for a locked version that the request does not allow.
pub fn unwanted_version(version: &str, wanted: &str) -> Diagnostic {
    wrong_pin(&format!("version {version} does not match `{wanted}`"))
}

/// Checks a download against the digest that its own server gave for it.
pub fn check_promise(what: &str, promised: &Checksum, bytes: &[u8]) -> Result<()> {
    let found = Checksum::of(bytes);
    if found == *promised {
        return Ok(());
    }
    let remedy = "it was damaged or replaced: try again later, or tell its publisher";
    Err(broken_promise(what, promised, &found).help(remedy).into())
}

pub fn broken_promise(what: &str, promised: &Checksum, found: &Checksum) -> Diagnostic {
    Diagnostic::error(format!("{what} does not have the digest that is published for it"))
        .note(format!("published: {promised}"))
        .note(format!("found:     {found}"))
}
