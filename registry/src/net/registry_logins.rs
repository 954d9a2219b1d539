//! What `helm registry login` and `docker login` have recorded.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use tierup_base::process;
use tierup_lang::{Diagnostic, Result};

use crate::environment::{Environment, read_logins};
use crate::secrecy::Authorization;

#[derive(Clone)]
pub enum Login {
    Password(Authorization),
    /// Exchanged for an access token by OAuth 2.
    RefreshToken(String),
    AccessToken(Authorization),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Stored>>,
    creds_store: Option<String>,
    cred_helpers: Option<BTreeMap<String, String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
    registrytoken: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperAnswer {
    username: String,
    secret: String,
}

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];
/// The name under which Docker Hub's login is kept.
const DOCKER_HUB_SERVER: &str = "https://index.docker.io/v1/";

pub fn find(environment: &Environment, host: &str) -> Result<Option<Login>> {
    let server = server_name(host);
    for path in environment.registry_configs() {
        let config: Config =
            read_logins(&path, |text| serde_json::from_str(text).map_err(|error| error.line()))?;
        let helper = entry_for(&config.cred_helpers, server).or(config.creds_store.as_ref());
        let login = match helper.filter(|name| !name.is_empty()) {
            Some(helper) => ask_helper(environment, helper, server)?,
            None => entry_for(&config.auths, server).and_then(Stored::login),
        };
        if login.is_some() {
            return Ok(login);
        }
    }
    Ok(None)
}

/// The host that a key of `auths` names. Older tools wrote a URL where newer ones write the host.
fn server_name(key: &str) -> &str {
    let without_scheme = key.split_once("://").map_or(key, |(_, rest)| rest);
    let host = without_scheme.split('/').next().unwrap_or_default();
    if DOCKER_HUB.contains(&host) { DOCKER_HUB_SERVER } else { host }
}

fn entry_for<'a, T>(entries: &'a Option<BTreeMap<String, T>>, server: &str) -> Option<&'a T> {
    let entries = entries.as_ref()?;
    let by_url = || entries.iter().find(|(key, _)| server_name(key) == server);
    entries.get(server).or_else(|| by_url().map(|(_, entry)| entry))
}

impl Stored {
    fn login(&self) -> Option<Login> {
        if !self.registrytoken.is_empty() {
            return Some(Login::AccessToken(Authorization::bearer(&self.registrytoken)));
        }
        if !self.identitytoken.is_empty() {
            return Some(Login::RefreshToken(self.identitytoken.clone()));
        }
        let pair = String::from_utf8(BASE64_STANDARD.decode(&self.auth).ok()?).ok()?;
        let (username, password) = pair.split_once(':').unwrap_or((&self.username, &self.password));
        (!password.is_empty()).then(|| Login::Password(Authorization::basic(username, password)))
    }
}

/// Runs a Docker credential helper. Nothing that it prints is shown, since it may be the secret.
fn ask_helper(environment: &Environment, helper: &str, server: &str) -> Result<Option<Login>> {
    let program = format!("docker-credential-{helper}");
    let failed = |cause: &str| Diagnostic::error(format!("`{program} get` failed: {cause}"));
    let (mut command, limit) = (environment.command(&program), environment.timeout()?);
    let output = process::run_in_foreground(command.arg("get"), server.as_bytes(), limit);
    let output = output.map_err(|error| match error.kind() {
        ErrorKind::TimedOut => {
            failed("it did not answer (`TIERUP_TIMEOUT` sets how many seconds to wait)")
        }
        _ => failed(&error.to_string()),
    })?;
    if !output.status.success() {
        let has_none = String::from_utf8_lossy(&output.stdout).contains("credentials not found");
        return if has_none { Ok(None) } else { Err(failed(&output.status.to_string()).into()) };
    }
    let HelperAnswer { username, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| failed("its answer is no login"))?;
    Ok(match username.as_str() {
        _ if secret.is_empty() => None,
        "<token>" => Some(Login::RefreshToken(secret)),
        _ => Some(Login::Password(Authorization::basic(&username, &secret))),
    })
}
