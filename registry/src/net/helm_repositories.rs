//! What `helm repo add` has recorded.

use std::path::PathBuf;

use serde::Deserialize;
use tierup_lang::{Diagnostic, Result};
use url::Url;

use super::http::Credentials;
use super::tls::Tls;
use crate::environment::{Environment, read_logins};
use crate::secrecy::Authorization;

#[derive(Default, Deserialize)]
pub struct HelmRepositories {
    repositories: Option<Vec<Entry>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    name: String,
    url: String,
    username: String,
    password: String,
    ca_file: String,
    cert_file: String,
    key_file: String,
    #[serde(rename = "insecure_skip_tls_verify")]
    unverified: bool,
}

impl HelmRepositories {
    pub fn read(environment: &Environment) -> Result<Self> {
        let Some(path) = environment.helm_repositories() else { return Ok(Self::default()) };
        read_logins(&path, |text| {
            serde_yaml::from_str(text).map_err(|error| error.location().map_or(1, |at| at.line()))
        })
    }

    pub fn url_of(&self, name: &str) -> Result<&str> {
        let found = self.entries().find(|entry| entry.name == name);
        found.map(|entry| entry.url.as_str()).ok_or_else(|| {
            Diagnostic::error(format!("Helm knows no repository named `{name}`"))
                .suggest(name, self.entries().map(|entry| entry.name.as_str()))
                .help(format!("run `helm repo add {name} URL`, or write the URL in `Chart.yaml`"))
                .into()
        })
    }

    /// For a request to `target` that is made on behalf of `repository`. A login or a client
    /// certificate goes only to the scheme, host and port that it was recorded for.
    pub fn access(&self, repository: &Url, target: &Url) -> Credentials {
        let home = self.covering(repository);
        let at_home = home.as_ref().filter(|(url, _)| url.origin() == target.origin()).cloned();
        let own = at_home.or_else(|| self.covering(target));
        let file = |path: &str| Some(PathBuf::from(path)).filter(|_| !path.is_empty());
        let mut access = Credentials::default();
        if let Some((_, entry)) = own.as_ref().or(home.as_ref()) {
            let (authorities, unverified) = (file(&entry.ca_file), entry.unverified);
            access.tls = Tls { authorities, unverified, certificate_and_key: None };
        }
        if let Some((url, entry)) = own {
            access.tls.certificate_and_key = file(&entry.cert_file).zip(file(&entry.key_file));
            access.authorization = entry.login(&url);
        }
        access
    }

    /// The entry with the longest URL under which `target` lies; of equals, one with a login.
    fn covering(&self, target: &Url) -> Option<(Url, &Entry)> {
        let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        self.entries()
            .filter_map(|entry| Some((Url::parse(&entry.url).ok()?, entry)))
            .filter(|(url, _)| url.origin() == target.origin())
            .filter(|(url, _)| folder(target).starts_with(&folder(url)))
            .max_by_key(|(url, entry)| (folder(url).len(), entry.login(url).is_some()))
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.repositories.iter().flatten()
    }
}

impl Entry {
    /// The recorded login, which `helm repo add` also takes inside the URL.
    fn login(&self, url: &Url) -> Option<Authorization> {
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let (username, password) = match self.username.as_str() {
            "" => (decode(url.username()), decode(url.password().unwrap_or_default())),
            username => (username.into(), self.password.as_str().into()),
        };
        (!username.is_empty()).then(|| Authorization::basic(&username, &password))
    }
}
