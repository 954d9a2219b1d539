//! Helm repositories: an index and archives, over HTTP.

use std::sync::Arc;

use tierup_lang::{Diagnostic, Error, RemoteChart, Result};
use url::Url;

use super::index::RepoIndex;
use super::oci;
use super::remote::{Remote, broken_promise, other_bytes, unwanted_version, wrong_version};
use crate::chart::ARCHIVE_LIMIT_IN_MIB;
use crate::checksum::Checksum;
use crate::lock::Pin;
use crate::net::http::{Fetch, Reply};
use crate::secrecy::{public, refuse_login};
use crate::{ResolvedChart, version};

const INDEX_LIMIT_IN_MIB: u64 = 512;
/// What Helm asks for. Some APIs describe a file in JSON unless its bytes are asked for.
const ARCHIVE_TYPES: &str = "application/gzip,application/octet-stream";

/// A chart in a repository, which is a URL or `@NAME`.
#[derive(Clone)]
pub struct Listed {
    pub repository: String,
    pub name: String,
}

/// One version, as the index has it.
struct Download {
    version: String,
    url: Url,
    digest: Option<Checksum>,
}

impl Listed {
    /// `on_stale_index` decides on a new pin whose archive has another digest than the index says.
    pub fn resolve(
        &self,
        remote: &Arc<Remote>,
        wanted: &str,
        pinned: &Option<Pin>,
        on_stale_index: impl FnOnce(&Pin, Diagnostic) -> Result<()>,
    ) -> Result<(Pin, ResolvedChart)> {
        let (version, url, digest, download) = match pinned.clone() {
            Some(Pin::Repository { version, url, digest }) => (version, url, digest, None),
            _ => {
                let download = self.look_up(remote, wanted)?;
                let url = match download.url.as_str() {
                    oci if download.url.scheme() == "oci" => {
                        refuse_login(oci).map(|()| oci.into())?
                    }
                    _ => public(&download.url),
                };
                // Never from the cache, since the index may be wrong about the digest.
                let digest = Checksum::of(&self.listed_archive(remote, &download)?);
                (download.version.clone(), url, digest, Some(download))
            }
        };
        let pin =
            Pin::Repository { version: version.clone(), url: url.clone(), digest: digest.clone() };
        let promised = download.as_ref().and_then(|download| download.digest.as_ref());
        if let Some(promised) = promised.filter(|promised| **promised != digest) {
            on_stale_index(&pin, broken_promise(&self.describe(&version), promised, &digest))?;
        }
        let (repository, name) = (self.repository.clone(), self.name.clone());
        let link =
            RemoteChart::Repository { url: repository, name, version: Some(version.clone()) };
        let source = self.clone();
        let mut chart = remote.published(&digest.clone(), move |remote| match &download {
            Some(download) => source.listed_archive(remote, download),
            None => source.locked_archive(remote, &version, &url, &digest),
        })?;
        chart.link = Some(link);
        Ok((pin, chart))
    }

    /// Checks that the locked archive, which holds `chart`, is served and is the locked version.
    pub fn verify(
        &self,
        remote: &Remote,
        wanted: &str,
        pin: &Pin,
        chart: &ResolvedChart,
    ) -> Result<()> {
        let Pin::Repository { version, url, digest } = pin else { return Ok(()) };
        if !version::satisfies(version, wanted) {
            return Err(unwanted_version(version, wanted).into());
        }
        let archive = self.locked_archive(remote, version, url, digest)?;
        if chart.name == self.name && version::is_same(&chart.version, version) {
            return Ok(());
        }
        // An index may list an archive under a name or version that its `Chart.yaml` lacks.
        let download = self.look_up(remote, version).ok().filter(|found| found.version == *version);
        match download {
            Some(download) if self.listed_archive(remote, &download)? == archive => Ok(()),
            _ => Err(wrong_version(&self.name, version, chart).into()),
        }
    }

    pub fn newest(&self, remote: &Remote, wanted: &str) -> Result<String> {
        Ok(self.look_up(remote, wanted)?.version)
    }

    fn listed_archive(&self, remote: &Remote, download: &Download) -> Result<Vec<u8>> {
        Ok(self.body(&*self.archive(remote, &download.version, &download.url)?)?.to_vec())
    }

    /// Fetches a pinned archive. Archives move and links expire, so a failing URL is looked up.
    fn locked_archive(
        &self,
        remote: &Remote,
        version: &str,
        url: &str,
        digest: &Checksum,
    ) -> Result<Vec<u8>> {
        let verify = |reply: Arc<Reply>| {
            let bytes = self.body(&reply)?.to_vec();
            match Checksum::of(&bytes) {
                found if found == *digest => Ok(bytes),
                found => Err(Error::from(other_bytes(&self.describe(version), digest, &found))),
            }
        };
        let url = parse_url(url)?;
        let failure = match self.archive(remote, version, &url).map(verify) {
            Ok(Ok(bytes)) => return Ok(bytes),
            // The index is on the server that has just failed to answer.
            Err(failure) if self.base(remote).is_ok_and(|base| base.origin() == url.origin()) => {
                return Err(failure);
            }
            Ok(Err(failure)) | Err(failure) => failure,
        };
        match self.look_up(remote, version) {
            Ok(download) => verify(self.archive(remote, version, &download.url)?),
            Err(_) => Err(failure),
        }
    }

    fn look_up(&self, remote: &Remote, wanted: &str) -> Result<Download> {
        let (base, name) = (self.base(remote)?, &self.name);
        let index =
            remote.indexes.get_or(public(&base), || self.index(remote, &base).map(Arc::new))?;
        let offers = index.offers(name).ok_or_else(|| {
            Diagnostic::error(format!("{} has no chart named `{name}`", public(&base)))
                .suggest(name, index.names())
        })?;
        let versions: Vec<_> = offers.iter().map(|(version, ..)| *version).collect();
        let (version, url, digest) = offers[version::choose(name, wanted, &versions)?];
        let (url, digest) = (join(&base, url)?, digest.and_then(Checksum::parse));
        Ok(Download { version: version.into(), url, digest })
    }

    fn index(&self, remote: &Remote, base: &Url) -> Result<RepoIndex> {
        let url = join(base, "index.yaml")?;
        let request = Fetch { compressed: true, ..Fetch::new(&url, INDEX_LIMIT_IN_MIB) };
        let reply = remote.download(&public(&url), || self.send(remote, request))?;
        RepoIndex::parse(self.body(&reply)?).map_err(|cause| {
            Diagnostic::error(format!("{} is not a chart index: {cause}", public(&url)))
                .help("check the address: it is the one that `helm repo add` takes")
                .into()
        })
    }

    fn archive(&self, remote: &Remote, version: &str, url: &Url) -> Result<Arc<Reply>> {
        // Some indexes only point into a registry.
        if url.scheme() == "oci" {
            return oci::archive_at(remote, url.as_str(), version);
        }
        let request = Fetch { accept: ARCHIVE_TYPES, ..Fetch::new(url, ARCHIVE_LIMIT_IN_MIB) };
        let get = || self.send(remote, request).map(Arc::new);
        remote.archives.get_or(url.to_string(), || remote.download(&self.describe(version), get))
    }

    /// Sends a request with the logins that Helm has for this repository.
    fn send(&self, remote: &Remote, request: Fetch) -> Result<Reply> {
        let logins = remote.helm_repositories()?;
        // A locked archive can be fetched where Helm has not been told what `@NAME` stands for.
        let base = self.base(remote).unwrap_or_else(|_| request.url.clone());
        remote.http.send(Fetch { access: &|target| logins.access(&base, target), ..request })
    }

    /// The body of a reply, unless its status is a refusal.
    fn body<'a>(&self, reply: &'a Reply) -> Result<&'a [u8]> {
        if reply.status.is_success() {
            return Ok(&reply.body);
        }
        let log_in =
            format!("`helm repo add --force-update --username USER NAME {}`", self.repository);
        let remedy = match (reply.is_denial(), reply.was_authorized) {
            (true, true) => format!("it refused Helm's stored login: correct it with {log_in}"),
            (true, false) => {
                format!("it got no login, which goes only to its own host: see {log_in}")
            }
            (false, _) => "check the address, and that the chart is still published".into(),
        };
        Err(reply.refusal().help(remedy).into())
    }

    /// The repository's URL, ending in `/` and with no login.
    fn base(&self, remote: &Remote) -> Result<Url> {
        let given = parse_url(match self.repository.strip_prefix('@') {
            Some(name) => remote.helm_repositories()?.url_of(name)?,
            None => &self.repository,
        })?;
        let mut base = parse_url(&format!("{}/", public(&given).trim_end_matches('/')))?;
        base.set_query(given.query());
        Ok(base)
    }

    fn describe(&self, version: &str) -> String {
        format!("{} {version} from {}", self.name, self.repository)
    }
}

/// Resolves a URL of an index. As in Helm, a relative one takes the repository's query.
fn join(base: &Url, reference: &str) -> Result<Url> {
    let mut url = base.join(reference).map_err(bad_url)?;
    if base.query().is_some() && url.origin() == base.origin() && url.query().is_none() {
        url.set_query(base.query());
    }
    Ok(url)
}

fn parse_url(text: &str) -> Result<Url> {
    Ok(Url::parse(text).map_err(bad_url)?)
}

fn bad_url(error: url::ParseError) -> Diagnostic {
    Diagnostic::error(format!("the repository gives an address that is no URL: {error}"))
        .help("only HTTP and HTTPS repositories are supported, not those of Helm's plugins")
}
