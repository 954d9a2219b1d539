//! Requests with time-outs and retries. Redirects are followed here, so that each hop gets only
//! the credentials of its own host.

use std::io::{self, Read};
use std::thread;
use std::time::{Duration, SystemTime};

use flate2::read::MultiGzDecoder;
use tierup_cache::Memo;
use tierup_lang::{Diagnostic, Result};
use ureq::http::{HeaderMap, StatusCode, header};
use ureq::{Agent, Proxy, ProxyProtocol};
use url::Url;

use super::tls::Tls;
use super::{is_loopback, proxy};
use crate::Environment;
use crate::secrecy::{Authorization, public};

const ATTEMPTS: u32 = 4;
/// Doubles after each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// For one response, however steadily it trickles in.
const DEADLINE: Duration = Duration::from_secs(30 * 60);
const REDIRECTS: usize = 10;
const USER_AGENT: &str = concat!("tierup/", env!("CARGO_PKG_VERSION"));

pub struct Http {
    pub environment: Environment,
    /// By TLS settings and proxy.
    agents: Memo<(Tls, Option<String>), Result<Agent>>,
}

/// An HTTP request, and the limits on it.
#[derive(Clone, Copy)]
pub struct Fetch<'a> {
    pub url: &'a Url,
    pub accept: &'a str,
    /// Makes it a POST, which follows no redirect.
    pub form: Option<&'a [(&'a str, &'a str)]>,
    /// Not for archives: some servers label a `.tgz` as compressed for the journey.
    pub compressed: bool,
    /// Refuses plain HTTP beyond this machine.
    pub secure: bool,
    pub limit_in_mib: u64,
    pub access: &'a dyn Fn(&Url) -> Credentials,
}

/// What one host gets.
#[derive(Default)]
pub struct Credentials {
    pub authorization: Option<Authorization>,
    pub tls: Tls,
}

/// A final answer, of any status.
pub struct Reply {
    /// After redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub was_authorized: bool,
}

enum Failure {
    /// Another attempt may go better.
    Passing {
        cause: String,
        retry_after: Option<Duration>,
    },
    Lasting(tierup_lang::Error),
}

impl<'a> Fetch<'a> {
    /// A GET without credentials.
    pub fn new(url: &'a Url, limit_in_mib: u64) -> Self {
        let (form, compressed, secure, access) =
            (None, false, false, &|_: &Url| Credentials::default());
        Self { url, accept: "*/*", form, compressed, secure, limit_in_mib, access }
    }
}

impl Http {
    pub fn new(environment: Environment) -> Self {
        Self { environment, agents: Memo::default() }
    }

    pub fn send(&self, request: Fetch) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let (cause, retry_after) = match self.follow(request) {
                Ok(reply) => return Ok(reply),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing { cause, retry_after }) => (cause, retry_after),
            };
            let error = cannot_fetch(request.url, &cause);
            let pause = retry_after.unwrap_or_default().max(FIRST_PAUSE * (1 << (attempt - 1)));
            if pause > LONGEST_PAUSE {
                let remedy = format!("it asks for a wait of {} s: try again then", pause.as_secs());
                return Err(error.help(remedy).into());
            }
            if attempt == ATTEMPTS {
                let remedy = "check the address, the network and any proxy, or try again later";
                return Err(error.note(format!("tried {ATTEMPTS} times")).help(remedy).into());
            }
            thread::sleep(pause);
            attempt += 1;
        }
    }

    /// Whether the server at `url` speaks plain HTTP. One that wants TLS hangs up or answers 400.
    pub fn answers_in_plain(&self, url: &Url) -> bool {
        let reply = self.exchange(Fetch::new(url, 1));
        reply.is_ok_and(|reply| reply.status != StatusCode::BAD_REQUEST)
    }

    fn follow(&self, request: Fetch) -> Result<Reply, Failure> {
        let mut url = request.url.clone();
        for _ in 0..=REDIRECTS {
            let reply = self.exchange(Fetch { url: &url, ..request })?;
            if [408, 429, 500, 502, 503, 504].contains(&reply.status.as_u16()) {
                let cause = format!("the server answered {}", reply.status);
                return Err(Failure::Passing { cause, retry_after: reply.retry_after() });
            }
            let is_redirect = reply.status.is_redirection() && request.form.is_none();
            match reply.header(header::LOCATION).and_then(|location| url.join(location).ok()) {
                Some(next) if is_redirect => url = next,
                _ => return Ok(reply),
            }
        }
        let cause = format!("it redirects more than {REDIRECTS} times");
        Err(lasting(request.url, &cause, "check the address"))
    }

    fn exchange(&self, request: Fetch) -> Result<Reply, Failure> {
        let url = request.url;
        let allows_plain = !request.secure || is_loopback(url);
        if !(url.scheme() == "https" || url.scheme() == "http" && allows_plain) {
            let cause = format!("`{}://` is not allowed here", url.scheme());
            return Err(lasting(url, &cause, "serve it over HTTPS"));
        }
        let Credentials { authorization, tls } = (request.access)(url);
        let agent = self.agent(tls, url).map_err(Failure::Lasting)?;
        let headers = [
            Some((header::ACCEPT, request.accept)),
            request.compressed.then_some((header::ACCEPT_ENCODING, "gzip")),
            authorization.as_ref().map(|login| (header::AUTHORIZATION, login.reveal())),
        ];
        let headers = headers.into_iter().flatten();
        let response = match request.form {
            None => headers.fold(agent.get(url.as_str()), |get, (k, v)| get.header(k, v)).call(),
            Some(form) => headers
                .fold(agent.post(url.as_str()), |post, (k, v)| post.header(k, v))
                .send_form(form.iter().copied()),
        };
        let (head, body) = response.map_err(|error| classify(url, error))?.into_parts();
        let mut reply = Reply {
            url: url.clone(),
            status: head.status,
            headers: head.headers,
            body: Vec::new(),
            was_authorized: authorization.is_some(),
        };
        let mut stream: Box<dyn Read> = Box::new(body.into_reader());
        if request.compressed && reply.header(header::CONTENT_ENCODING) == Some("gzip") {
            stream = Box::new(MultiGzDecoder::new(stream));
        }
        let limit = request.limit_in_mib << 20;
        let read = stream.take(limit + 1).read_to_end(&mut reply.body);
        let length = read.map_err(|error| classify(url, error.into()));
        if reply.status.is_success() && length? as u64 > limit {
            let cause = format!("it is over the limit of {} MiB", request.limit_in_mib);
            return Err(lasting(url, &cause, "check the address"));
        }
        Ok(reply)
    }

    fn agent(&self, tls: Tls, url: &Url) -> Result<Agent> {
        let proxy = proxy::for_url(&self.environment, url);
        self.agents.get_or((tls.clone(), proxy.map(Into::into)), || {
            let timeout = Some(self.environment.timeout()?);
            let config = Agent::config_builder()
                .user_agent(USER_AGENT)
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections(64)
                .max_idle_connections_per_host(16)
                .timeout_connect(timeout)
                .timeout_per_read(timeout)
                .timeout_per_write(timeout)
                .timeout_global(Some(DEADLINE))
                .proxy(proxy.map(parse_proxy).transpose()?)
                .tls_config(tls.config()?);
            Ok(config.build().new_agent())
        })
    }
}

impl Reply {
    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_denial(&self) -> bool {
        [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&self.status)
    }

    pub fn refusal(&self) -> Diagnostic {
        cannot_fetch(&self.url, &format!("the server answered {}", self.status))
    }

    fn retry_after(&self) -> Option<Duration> {
        let text = self.header(header::RETRY_AFTER)?.trim();
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        text.parse().map(Duration::from_secs).ok().or_else(until)
    }
}

fn parse_proxy(address: &str) -> Result<Proxy, Diagnostic> {
    Proxy::new(address)
        .ok()
        .filter(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))
        .ok_or_else(|| {
            Diagnostic::error("`HTTPS_PROXY` or `HTTP_PROXY` does not name an HTTP proxy")
                .help("write it as `http://HOST:PORT`")
        })
}

fn classify(url: &Url, error: ureq::Error) -> Failure {
    use ureq::Error::{BadUri, Http, Io, Rustls, Timeout};
    let tls_failure = |error: &rustls::Error| {
        let remedy = "trust the server's authority in the system's store, with `SSL_CERT_FILE` or with \
            `helm repo add --ca-file`; `--cert-file` and `--key-file` give a client certificate";
        lasting(url, &format!("TLS failed: {error}"), remedy)
    };
    let cause = match error {
        Rustls(error) => return tls_failure(&error),
        // Their messages may quote the query or a header.
        BadUri(_) | Http(_) => {
            return lasting(url, "the request is malformed", "check the address");
        }
        Timeout(_) => "the server stalled (`TIERUP_TIMEOUT` sets how many seconds to wait)".into(),
        Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(error) => return tls_failure(error),
            None if error.kind() == io::ErrorKind::UnexpectedEof => "it was cut short".into(),
            None => error.to_string(),
        },
        other => other.to_string(),
    };
    Failure::Passing { cause, retry_after: None }
}

fn cannot_fetch(url: &Url, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("cannot fetch {}: {cause}", public(url)))
}

fn lasting(url: &Url, cause: &str, remedy: &str) -> Failure {
    Failure::Lasting(cannot_fetch(url, cause).help(remedy).into())
}
