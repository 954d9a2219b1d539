//! The reading half of the OCI distribution protocol.

use std::collections::HashMap;
use std::sync::Mutex;

use derive_more::Display;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tierup_cache::{Memo, locked};
use tierup_lang::{Diagnostic, Result};
use ureq::http::{StatusCode, header};
use url::Url;

use super::challenge::Challenge;
use super::http::{Credentials, Fetch, Http, Reply};
use super::is_loopback;
use super::registry_logins::{self, Login};
use crate::checksum::Checksum;
use crate::secrecy::{Authorization, public};

/// A chart is the first, or lies behind an index. The rest tell an image from a missing tag.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";
const JSON_LIMIT_IN_MIB: u64 = 16;
const TAG_PAGES: usize = 1000;

/// A repository in a registry. `name` is the whole path below the host.
#[derive(Clone, PartialEq, Eq, Hash, Display)]
#[display("oci://{host}/{name}")]
pub struct Repository {
    pub host: String,
    pub name: String,
}

/// What this run has learnt about registries.
#[derive(Default)]
pub struct Sessions {
    roots: Memo<String, Result<Url>>,
    logins: Memo<String, Result<Option<Login>>>,
    grants: Mutex<HashMap<Repository, Authorization>>,
}

pub struct Client<'a> {
    pub http: &'a Http,
    pub sessions: &'a Sessions,
    pub repository: &'a Repository,
}

#[derive(Deserialize)]
struct TagPage {
    name: Option<String>,
    tags: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

impl Client<'_> {
    pub fn tags(&self) -> Result<Vec<String>> {
        let mut tags = Vec::new();
        let mut url = self.url("tags/list")?;
        for page in 0..TAG_PAGES {
            let reply = self.expect(self.get(&url, "application/json", JSON_LIMIT_IN_MIB)?)?;
            match json(&reply)? {
                TagPage { name: None, tags: None } if page == 0 => {
                    let cause = format!("{} does not list the repository's tags", public(&url));
                    let remedy = "set `version` to a tag that exists; a range needs the list";
                    return Err(Diagnostic::error(cause).help(remedy).into());
                }
                TagPage { tags: listed, .. } => tags.extend(listed.unwrap_or_default()),
            }
            match next_page(&reply) {
                Some(next) => url = next,
                None => return Ok(tags),
            }
        }
        let cause = format!("{} goes on for more than {TAG_PAGES} pages", public(&url));
        Err(Diagnostic::error(cause).help("give an exact version").into())
    }

    /// Fetches a manifest. `None` when there is no such tag or digest.
    pub fn manifest(&self, reference: &str) -> Result<Option<Reply>> {
        let url = self.url(&format!("manifests/{reference}"))?;
        let reply = self.get(&url, MANIFEST_TYPES, JSON_LIMIT_IN_MIB)?;
        (reply.status != StatusCode::NOT_FOUND).then(|| self.expect(reply)).transpose()
    }

    pub fn blob(&self, digest: &Checksum, limit_in_mib: u64) -> Result<Reply> {
        self.expect(self.get(&self.url(&format!("blobs/{digest}"))?, "*/*", limit_in_mib)?)
    }

    fn url(&self, path: &str) -> Result<Url> {
        let mut url = self.root()?;
        url.set_path(&format!("/v2/{}/{path}", self.repository.name));
        Ok(url)
    }

    fn root(&self) -> Result<Url> {
        let host = match self.repository.host.as_str() {
            "docker.io" => "registry-1.docker.io",
            host => host,
        };
        self.sessions.roots.get_or(host.into(), || {
            let at = |scheme| {
                Url::parse(&format!("{scheme}://{host}/v2/")).map_err(|error| {
                    Diagnostic::error(format!("`{host}` is no registry's address: {error}"))
                })
            };
            let plain = at("http")?;
            let is_plain = is_loopback(&plain) && self.http.answers_in_plain(&plain);
            Ok(if is_plain { plain } else { at("https")? })
        })
    }

    /// Answers a challenge once. Only the registry itself may issue one, or see the grant.
    fn get(&self, url: &Url, accept: &str, limit_in_mib: u64) -> Result<Reply> {
        let home = self.root()?.origin();
        let send = |grant: Option<Authorization>| {
            let access = |target: &Url| Credentials {
                authorization: grant.clone().filter(|_| target.origin() == home),
                ..Credentials::default()
            };
            let request = Fetch::new(url, limit_in_mib);
            self.http.send(Fetch { accept, access: &access, secure: true, ..request })
        };
        let earlier = locked(&self.sessions.grants).get(self.repository).cloned();
        let reply = send(earlier.clone())?;
        let challenge = reply.header(header::WWW_AUTHENTICATE).and_then(Challenge::parse);
        let is_asked = reply.status == StatusCode::UNAUTHORIZED && reply.url.origin() == home;
        let Some(challenge) = challenge.filter(|_| is_asked) else { return Ok(reply) };
        match self.answer(challenge)? {
            Some(grant) if Some(&grant) != earlier.as_ref() => {
                locked(&self.sessions.grants).insert(self.repository.clone(), grant.clone());
                send(Some(grant))
            }
            _ => Ok(reply),
        }
    }

    /// The grant that meets a challenge. A login that cannot be read does not bar a public chart.
    fn answer(&self, challenge: Challenge) -> Result<Option<Authorization>> {
        match (challenge, self.login().unwrap_or_default()) {
            (_, Some(Login::AccessToken(grant)))
            | (Challenge::Basic, Some(Login::Password(grant))) => Ok(Some(grant)),
            (Challenge::Basic, _) => Ok(None),
            (Challenge::Bearer { realm, service, scope }, login) => {
                let Ok(realm) = Url::parse(&realm) else { return Ok(None) };
                let pull = || format!("repository:{}:pull", self.repository.name);
                let scope = scope.unwrap_or_else(pull);
                let mut fields = vec![("scope", scope.as_str())];
                fields.extend(service.as_deref().map(|service| ("service", service)));
                self.token(realm, &fields, login)
            }
        }
    }

    fn token(
        &self,
        mut realm: Url,
        fields: &[(&str, &str)],
        login: Option<Login>,
    ) -> Result<Option<Authorization>> {
        let form = if let Some(Login::RefreshToken(token)) = &login {
            let exchange = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "tierup"),
            ];
            Some([fields, &exchange].concat())
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            None
        };
        let access = |target: &Url| match &login {
            Some(Login::Password(password)) if target.origin() == realm.origin() => {
                Credentials { authorization: Some(password.clone()), ..Credentials::default() }
            }
            _ => Credentials::default(),
        };
        let request = Fetch { access: &access, ..Fetch::new(&realm, JSON_LIMIT_IN_MIB) };
        let reply = self.http.send(Fetch { form: form.as_deref(), secure: true, ..request })?;
        let Token { token, access_token } = json(&self.expect(reply)?)?;
        let token = [token, access_token].into_iter().flatten().find(|token| !token.is_empty());
        Ok(token.map(|token| Authorization::bearer(&token)))
    }

    fn login(&self) -> Result<Option<Login>> {
        let host = &self.repository.host;
        let find = || registry_logins::find(&self.http.environment, host);
        self.sessions.logins.get_or(host.clone(), find)
    }

    fn expect(&self, reply: Reply) -> Result<Reply> {
        let Repository { host, name } = self.repository;
        if reply.status.is_success() {
            return Ok(reply);
        }
        if !reply.is_denial() {
            let remedy = format!("check that `{name}` is published on {host}");
            return Err(reply.refusal().help(remedy).into());
        }
        let refused =
            |cause: &str| Diagnostic::error(format!("the registry {host} {cause} `{name}`"));
        let error = match self.login() {
            Ok(Some(_)) => refused("refused the stored login for"),
            Ok(None) => refused("wants a login for"),
            Err(error) => (error.0.into_iter())
                .fold(refused("wants a login for"), |error, why| error.note(why.message)),
        };
        Err(error
            .note(format!("{} answered {}", public(&reply.url), reply.status))
            .help(format!("check the chart's name, and run `helm registry login {host}`"))
            .into())
    }
}

/// Parses a reply. The parser's message is left out, since the reply may hold a token.
pub fn json<T: DeserializeOwned>(reply: &Reply) -> Result<T> {
    serde_json::from_slice(&reply.body).map_err(|_| {
        Diagnostic::error(format!("{} did not answer as an OCI registry does", public(&reply.url)))
            .help("check the address; a Helm repository goes in `repo`, as an `https://` URL")
            .into()
    })
}

fn next_page(reply: &Reply) -> Option<Url> {
    let links = reply.headers.get_all(header::LINK).iter().filter_map(|line| line.to_str().ok());
    let (target, _) = links
        .flat_map(|line| line.split('<'))
        .filter_map(|link| link.split_once('>'))
        .find(|(_, attributes)| attributes.replace('"', "").contains("rel=next"))?;
    reply.url.join(target).ok()
}
