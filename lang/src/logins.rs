//! Logins and tokens in the URL of a chart: refused in a source, and masked in a message.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use crate::{Diagnostic, RemoteChart, Result, SourceFile};

/// The query parameters of the helm-git plugin, which say what to check out and are no secrets.
const PUBLIC_PARAMETERS: [&str; 4] = ["ref", "sparse", "depupdate", "package"];

impl RemoteChart {
    /// Refuses a URL that holds a login or a possible token, without showing it. `what` names the URL.
    pub fn refuse_login(url: &str, what: impl Display) -> Result<()> {
        let held = match (login(url), query(url)) {
            (Some(_), _) => "a login",
            (_, Some(_)) => "a query, which may be a token",
            _ => return Ok(()),
        };
        Err(Diagnostic::error(format!("{what} holds {held}, and the bundle or the lock would record it"))
            .help("take it out, and log in with `helm repo add --username`, `helm registry login` or a git credential helper")
            .into())
    }
}

impl Diagnostic {
    /// Masks the login and the query of each URL, in the text and in the lines that are quoted.
    pub fn without_logins(mut self) -> Self {
        for text in [&mut self.message].into_iter().chain(&mut self.notes).chain(&mut self.help) {
            *text = masked(text);
        }
        for (span, _) in &mut self.labels {
            let text = masked(&span.file.text);
            if text != span.file.text {
                span.file = Arc::new(SourceFile { path: span.file.path.clone(), text });
            }
        }
        self
    }
}

/// Masks the URLs in a text. Each byte of a secret becomes `*`, so spans stay valid.
fn masked(text: &str) -> String {
    let is_boundary = |c: char| c.is_whitespace() || "\"'`".contains(c);
    let mask = |piece: &str| {
        let (word, mut piece) = (piece.trim_end_matches(is_boundary), piece.to_owned());
        for secret in login(word).filter(|_| word.contains("://")).into_iter().chain(query(word)) {
            piece.replace_range(secret.clone(), &"*".repeat(secret.len()));
        }
        piece
    };
    text.split_inclusive(is_boundary).map(mask).collect()
}

/// The login at the start of what follows a URL's `://`, without its `@`.
pub fn leading_login(address: &str) -> Option<&str> {
    let authority = address.split('/').next()?;
    // People paste passwords that hold a `/`. What follows the colon is then no port.
    let is_cut = !authority.contains('@')
        && !authority.starts_with('[')
        && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    Some(&address[..if is_cut { address } else { authority }.rfind('@')?])
}

/// The part before `@`. An SSH user name alone, as in `git@host:path`, is no secret.
fn login(url: &str) -> Option<Range<usize>> {
    let (scheme, login, start) = match url.split_once("://") {
        Some((scheme, address)) => (scheme, leading_login(address)?, url.len() - address.len()),
        None => ("ssh", url.split('/').next()?.rsplit_once('@')?.0, 0),
    };
    (login.contains(':') || !scheme.contains("ssh")).then(|| start..start + login.len())
}

/// The part after `?`, unless the URL is helm-git's and has only public parameters.
fn query(url: &str) -> Option<Range<usize>> {
    let (scheme, rest) = url.split_once("://")?;
    let (_, query) = rest.split_once('?')?;
    let is_public = |parameter: &str| {
        let pair = parameter.split_once('=');
        pair.is_some_and(|(name, value)| PUBLIC_PARAMETERS.contains(&name) && !value.contains('='))
    };
    let is_harmless = scheme.starts_with("git+") && query.split('&').all(is_public);
    (!is_harmless).then(|| url.len() - query.len()..url.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_ends_at_its_last_at_sign_even_past_a_slash() {
        for (address, login) in [
            ("me:a@b@example.test/a@b", Some("me:a@b")),
            ("me:a/b@example.test/charts", Some("me:a/b")),
            ("me:a[/b@example.test/charts", Some("me:a[/b")),
            ("example.test:5000/web@sha256:1", None),
            ("[::1]:5000/web@sha256:1", None),
        ] {
            assert_eq!(leading_login(address), login, "{address}");
        }
    }
}
