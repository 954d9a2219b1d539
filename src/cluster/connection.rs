//! Requests to one API server, and what their failures mean to the user.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use kube_client::client::{AuthError, ConfigExt};
use kube_client::core::ApiResource;
use kube_client::discovery::ApiCapabilities;
use kube_client::{Client, Config, Error};
use tierup_cache::locked;
use tierup_lang::{Diagnostic, Result};
use tierup_registry::Environment;
use tokio::runtime::Runtime;
use tower::{BoxError, ServiceBuilder};

use super::kubeconfig;
use crate::kube::kubectl;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUESTS_AT_ONCE: usize = 16;

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
});

/// The kinds that one API group serves, the preferred version of each first.
pub(super) type ServedKinds = Arc<[(ApiResource, ApiCapabilities)]>;

pub struct Cluster {
    /// `None` in a pod that uses its service account.
    pub context: Option<String>,
    server: String,
    pub(super) client: Client,
    /// By API group.
    pub(super) served: Mutex<HashMap<String, ServedKinds>>,
    runtime: &'static Runtime,
    /// How long it may be out of reach, as for a restart, before it counts as gone.
    patience: Duration,
    /// Since when no request has reached it.
    unreachable_since: Mutex<Option<Instant>>,
}

impl Cluster {
    /// Sends no request yet, but runs the context's credential plugin.
    pub fn connect(context: Option<&str>) -> Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(|error| Diagnostic::error(error.to_string()))?;
        let (context, mut config) = runtime.block_on(kubeconfig::load(context))?;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let timeout = Environment::of_this_process().timeout()?;
        config.read_timeout = Some(timeout);
        // Its retries would take minutes to report a server that is down.
        config.default_retry = false;
        let url = &config.cluster_url;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let server = format!("{}{port}", url.host().unwrap_or_default());
        let _in_runtime = runtime.enter();
        let client = client(config).map_err(|it| explain(context.as_deref(), &server, &it))?;
        let (served, unreachable_since) = Default::default();
        Ok(Self {
            context,
            server,
            client,
            served,
            runtime,
            patience: 2 * timeout,
            unreachable_since,
        })
    }

    /// Such as ``context `prod` (10.0.0.1:6443)``.
    pub fn title(&self) -> String {
        title(self.context.as_deref(), &self.server)
    }

    /// That of Kubernetes, such as 34. Some servers write it as `34+`.
    pub fn minor_version(&self) -> Option<u32> {
        self.send(self.client.apiserver_version()).ok()?.minor.trim_end_matches('+').parse().ok()
    }

    /// Whether every request has failed to reach it, for longer than a restart takes.
    pub fn is_gone(&self) -> bool {
        locked(&self.unreachable_since).is_some_and(|since| since.elapsed() > self.patience)
    }

    pub(super) fn send<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let answer = self.runtime.block_on(request);
        let mut since = locked(&self.unreachable_since);
        *since =
            answer.as_ref().is_err_and(is_unreachable).then(|| since.unwrap_or_else(Instant::now));
        answer.map_err(|error| explain(self.context.as_deref(), &self.server, &error).into())
    }

    /// `None` where the server answers with this HTTP status.
    pub(super) fn send_unless<T>(
        &self,
        status: u16,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<Option<T>> {
        self.send(unless(status, request))
    }

    /// Sends several at once. The answers keep their order.
    pub(super) fn send_all<T>(
        &self,
        requests: impl IntoIterator<Item = impl Future<Output = Result<T, Error>>>,
    ) -> Result<Vec<T>> {
        self.send(stream::iter(requests).buffered(REQUESTS_AT_ONCE).try_collect())
    }
}

pub(super) const NOT_FOUND: u16 = 404;
pub(super) const CONFLICT: u16 = 409;

/// `None` where the server answers with this HTTP status.
pub(super) async fn unless<T>(
    status: u16,
    request: impl Future<Output = Result<T, Error>>,
) -> Result<Option<T>, Error> {
    match request.await {
        Err(Error::Api(answer)) if answer.code == status => Ok(None),
        result => result.map(Some),
    }
}

/// The library's own stack leaves Nagle's algorithm on, which holds the first request of each
/// connection back for 40 ms. It is still the one that speaks to proxies.
fn client(mut config: Config) -> Result<Client, Error> {
    if config.proxy_url.is_some() {
        return Client::try_from(config);
    }
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let login = config.auth_layer()?;
    if login.is_some() {
        // It gave a token, and would be run again to see whether it gives a certificate.
        config.auth_info.exec = None;
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(login)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Client::builder(TokioExecutor::new()).build(connector));
    Ok(Client::new(service, config.default_namespace))
}

fn title(context: Option<&str>, server: &str) -> String {
    match context {
        Some(name) => format!("context `{name}` ({server})"),
        None => format!("this pod's cluster ({server})"),
    }
}

fn causes(error: &Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source())
}

fn login_failure(error: &Error) -> Option<&AuthError> {
    match error {
        Error::Auth(error) => Some(error),
        _ => causes(error).find_map(|cause| cause.downcast_ref()),
    }
}

fn is_unreachable(error: &Error) -> bool {
    matches!(error, Error::Service(_) | Error::HyperError(_)) && login_failure(error).is_none()
}

fn explain(context: Option<&str>, server: &str, error: &Error) -> Diagnostic {
    let (cluster, kubectl) = (title(context, server), kubectl(context));
    let log_in = format!("log in again; `{kubectl} auth whoami` shows whether that worked");
    match (error, login_failure(error)) {
        // The client's own words would show the plugin's environment and output.
        (_, Some(AuthError::AuthExecRun { out, .. })) => {
            let error = format!(
                "cannot log in to {cluster}: its credential plugin failed ({})",
                out.status
            );
            let said = String::from_utf8_lossy(&out.stderr);
            said.lines().take(5).fold(Diagnostic::error(error), Diagnostic::note).help(log_in)
        }
        (_, Some(AuthError::AuthExecParse(_))) => Diagnostic::error(format!(
            "cannot log in to {cluster}: its credential plugin printed no valid ExecCredential"
        ))
        .help(log_in),
        (_, Some(AuthError::AuthExecStart(cause))) => Diagnostic::error(format!(
            "cannot log in to {cluster}: its credential plugin does not start: {cause}"
        ))
        .help(format!("install the `command` that `{kubectl} config view --minify` shows")),
        (_, Some(cause)) => {
            Diagnostic::error(format!("cannot log in to {cluster}: {cause}")).help(log_in)
        }
        (Error::Api(answer), _) if answer.code == 401 => Diagnostic::error(format!(
            "{cluster} does not accept your credentials: the login may have expired"
        ))
        .help(log_in),
        (Error::Api(answer), _) if answer.code == 403 => {
            Diagnostic::error(format!("you lack a right on {cluster}"))
                .note(&answer.message)
                .help("ask for that right, or use another context")
        }
        (Error::Api(answer), _) => {
            Diagnostic::error(format!("{cluster} answered {}: {}", answer.code, answer.message))
        }
        _ => {
            let cause = causes(error).last().map_or(error.to_string(), ToString::to_string);
            Diagnostic::error(format!("cannot reach {cluster}: {cause}"))
                .help(format!("see that the cluster runs, as with `{kubectl} cluster-info`"))
        }
    }
}
