//! The one place that has `helm` render a chart.

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use tierup_base::process;
use tierup_cache::{Cache, Digest, Key, Stamp};
use tierup_lang::{Diagnostic, Error, Result};

use super::invocation::Invocation;
use super::shim::{Build, read_build};
use super::shortcuts::READS_RELEASE_STATE;

const OLDEST: (u32, u32) = (3, 17);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LARGEST_SCRIPT: u64 = 1 << 20;

/// The variables that every run of Helm gets.
const ENVIRONMENT: [(&str, &str); 10] = [
    // A render is short and small, so collecting garbage, profiling and more threads only slow it.
    ("GODEBUG", "memprofilerate=0"),
    ("GOMAXPROCS", "1"),
    ("GOGC", "off"),
    ("GOMEMLIMIT", "512MiB"),
    ("HELM_NO_PLUGINS", "1"),
    // A render must not depend on, or reach, any cluster or registry.
    ("KUBECONFIG", "/nonexistent"),
    ("HELM_CONFIG_HOME", "/nonexistent"),
    ("DOCKER_CONFIG", "/nonexistent"),
    ("HELM_REGISTRY_CONFIG", "/nonexistent/config.json"),
    // Templates format dates in the local zone.
    ("TZ", "UTC"),
];

/// At each start, the kubectl in Helm unpacks its help texts for the locale. That is a third of a small
/// chart's render, and this locale has next to none. No message of Helm itself is translated.
const LEAN_LOCALE: (&str, &str) = ("LC_ALL", "fr_FR.UTF-8");

/// The inner error is Helm's refusal of the chart, which the same input gets every time. The outer
/// one says nothing about the chart: Helm crashed, hung or did not start.
pub type Attempt<T, E = Error> = Result<Result<T, E>>;

/// Helm's refusal of a chart.
pub(super) struct Refusal {
    pub error: Error,
    /// The chart reached a `fail` that stands for a reading of its release's state.
    pub reads_release_state: bool,
}

#[derive(Clone)]
pub struct Helm {
    program: PathBuf,
    timeout: Duration,
    /// Differs between any two programs that may render differently.
    pub identity: Digest,
    pub is_version_3: bool,
    /// It is Helm's own binary, and no shim.
    pub(super) is_binary: bool,
}

impl Helm {
    /// The program that the user has chosen, not yet looked up on `PATH`.
    pub fn name() -> PathBuf {
        env::var_os("TIERUP_HELM").filter(|name| !name.is_empty()).map_or("helm".into(), Into::into)
    }

    /// Finds helm. Its own binary is read only if the cache has not seen this very file. A shim
    /// may lead to another Helm at any time, so it is asked for its version on every run.
    pub fn find(cache: &Cache) -> Result<Self> {
        let name = Self::name();
        let program = which::which(&name).map_err(|_| {
            Diagnostic::error(format!("cannot find `{}` to render charts", name.display()))
                .help("install Helm 3.17 or later on PATH, or name it in TIERUP_HELM")
        })?;
        let mut stamp = Stamp::new("helm binary");
        stamp.add(&program, &fs_err::metadata(&program)?);
        let file = stamp.finish_at_once();
        let mut helm = Self {
            program,
            timeout: timeout()?,
            identity: file,
            is_version_3: false,
            is_binary: false,
        };
        let binary_version = cache.remember(&file, || {
            let build = read_build(&helm.program).ok().flatten();
            // Only a Helm 3 can be too old.
            let version = |build: Build| match build.is_version_3 {
                true => helm.ask_version(),
                false => Ok(format!("build {}", build.digest)),
            };
            build.map(version).transpose()
        })?;
        helm.is_binary = binary_version.is_some();
        let shim = binary_version.is_none().then(|| script(&helm.program));
        let version = binary_version.map_or_else(|| helm.ask_version(), Ok)?;
        helm.is_version_3 = version.trim_start_matches('v').starts_with("3.");
        helm.identity = shim.into_iter().fold(Key::new("helm").with(version), Key::with).finish();
        Ok(helm)
    }

    /// What `helm version --short` prints. `None` for a shim, which may choose its Helm by the folder.
    pub fn fixed_version(&self, cache: &Cache) -> Option<String> {
        let key = Key::new("helm version").with(self.identity).finish();
        self.is_binary.then(|| cache.remember(&key, || self.ask_version()).ok())?
    }

    fn ask_version(&self) -> Result<String> {
        let mut command = Command::new(&self.program);
        let printed = self.run(command.args(["version", "--short"]), "", || {}, str::to_string)?;
        let version = printed.map_err(|refusal| refusal.error)?.trim().to_string();
        let mut numbers = version.trim_start_matches('v').split('.').map(str::parse);
        if let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next())
            && (major, minor) >= OLDEST
        {
            return Ok(version);
        }
        let found = format!("{} reports version `{version}`", self.program.display());
        let error = Diagnostic::error(format!("{found}, but Helm 3.17 or later is needed"));
        Err(error.help("install a newer Helm, or name one in TIERUP_HELM").into())
    }

    /// Runs `helm template`.
    /// `scratch` takes the files that flags refer to. Values go through a pipe, never the disk.
    /// `prelude` runs while Helm starts, and may still fill `archive`: Helm reads its values first.
    /// `read` is given the output while Helm exits, and so may see one that is then refused or goes on.
    pub(super) fn template<T>(
        &self,
        archive: &Path,
        invocation: &Invocation,
        scratch: &Path,
        prelude: impl FnOnce(),
        read: impl Fn(&str) -> T,
    ) -> Attempt<T, Refusal> {
        let Invocation { name, namespace, kubernetes, apis, values, .. } = invocation;
        let mut command = Command::new(&self.program);
        command.args(["template", name]).arg(archive);
        command.args(["--include-crds", "--skip-tests", "--values=-"]);
        command.args([format!("--namespace={namespace}"), format!("--kube-version={kubernetes}")]);
        command.args(apis.iter().map(|api| format!("--api-versions={api}")));
        self.run(command.args(invocation.flags(scratch)?), values, prelude, read)
    }

    fn run<T>(
        &self,
        command: &mut Command,
        input: &str,
        prelude: impl FnOnce(),
        read: impl Fn(&str) -> T,
    ) -> Attempt<T, Refusal> {
        for (name, _) in env::vars_os().filter(|(name, _)| is_setting(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.envs(ENVIRONMENT).envs(self.is_binary.then_some(LEAN_LOCALE));
        let read = |printed: &[u8]| read(&String::from_utf8_lossy(printed));
        let outcome =
            process::run_overlapped(command, input.as_bytes(), self.timeout, prelude, read);
        let (output, result) = outcome.map_err(|error| {
            if error.kind() == io::ErrorKind::TimedOut {
                Diagnostic::error(format!("helm did not finish in {:?}", self.timeout))
                    .help("set TIERUP_HELM_TIMEOUT to more seconds if the chart is that slow")
            } else {
                Diagnostic::error(format!("cannot run {}: {error}", self.program.display()))
            }
        })?;
        if output.status.success() { Ok(Ok(result)) } else { read_failure(&output) }
    }
}

fn read_failure<T>(output: &Output) -> Attempt<T, Refusal> {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let refusal = stderr.split_once("Error: ").map(|(_, message)| message);
    let said =
        refusal.unwrap_or(&stderr).replace("Use --debug flag to render out invalid YAML", "");
    let failure = Diagnostic::error(format!("helm failed ({})", output.status));
    let failure = if said.trim().is_empty() { failure } else { failure.note(said.trim()) }.into();
    if refusal.is_some() && output.status.code() == Some(1) {
        Ok(Err(Refusal { error: failure, reads_release_state: said.contains(READS_RELEASE_STATE) }))
    } else {
        Err(failure)
    }
}

/// Whether Helm, its Kubernetes client or the Go runtime takes a setting from this variable.
/// A shim keeps what it needs to choose a Helm, such as `HELM_VERSION`.
fn is_setting(name: &str) -> bool {
    let chooses_helm = ["_VERSION", "_BIN", "_BINARY"].iter().any(|end| name.ends_with(end));
    (name.starts_with("HELM_") && !chooses_helm)
        || ["KUBERNETES_", "KUBE_FEATURE_"].iter().any(|start| name.starts_with(start))
        || ["POD_NAMESPACE", "SOURCE_DATE_EPOCH", "ZONEINFO"].contains(&name)
}

/// The text of a shim that is a script, which may add flags of its own. Empty for a binary.
fn script(program: &Path) -> String {
    let is_small = program.metadata().is_ok_and(|file| file.len() < LARGEST_SCRIPT);
    is_small.then(|| fs_err::read_to_string(program).ok()).flatten().unwrap_or_default()
}

fn timeout() -> Result<Duration> {
    let Ok(text) = env::var("TIERUP_HELM_TIMEOUT") else { return Ok(DEFAULT_TIMEOUT) };
    let message = format!("TIERUP_HELM_TIMEOUT is `{text}`, not a number of seconds");
    Ok(Duration::from_secs(text.parse().map_err(|_| Diagnostic::error(message))?))
}
