//! Keeps credentials out of whatever is shown or stored.

use base64::prelude::{BASE64_STANDARD, Engine};
use tierup_lang::{RemoteChart, Result};
use url::Url;

/// The value of an `Authorization` header. It has no `Debug` or `Display`.
#[derive(Clone, PartialEq, Eq)]
pub struct Authorization(String);

impl Authorization {
    pub fn basic(username: &str, password: &str) -> Self {
        Self(format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))))
    }

    pub fn bearer(token: &str) -> Self {
        Self(format!("Bearer {token}"))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// A URL without the login and the query, where signed links carry their token.
pub fn public(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// Refuses a URL that could not be written into the lock or a bundle.
pub fn refuse_login(url: &str) -> Result<()> {
    RemoteChart::refuse_login(url, "the chart's URL")
}
