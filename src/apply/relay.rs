//! Stands between helmfile and Helm, so that a sync starts Helm once rather than four times.
//!
//! helmfile asks for Helm's version first. After the upgrade it lists the release and reads its chart
//! again, for a summary that tierup does not show, and only logs it if that fails. So helmfile is
//! given tierup itself as its Helm, which spares Helm those calls and becomes Helm for any other.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use tempfile::{NamedTempFile, TempPath};

use super::helmfile::{HELM_BINARY, Helmfile};
use super::secrets;
use super::source::Selected;
use crate::bundle::Entry;
use crate::inspect::Renderer;

/// The real Helm. Where this is set, tierup is the relay.
const HELM: &str = "TIERUP_RELAY_HELM";
const VERSION: &str = "TIERUP_RELAY_VERSION";
/// A file that exists until the upgrade starts. Up to then, a listing may decide what helmfile does.
const PENDING: &str = "TIERUP_RELAY_PENDING";

/// What each relay of a run is told.
pub struct Relay {
    helm: PathBuf,
    /// `None` where Helm must be asked each time.
    version: Option<String>,
}

impl Relay {
    pub(super) fn new(helmfile: &Helmfile, renderer: &Renderer) -> Self {
        let helm = helmfile.has_same_helm.then(|| renderer.helm().ok()).flatten();
        let version = helm.and_then(|helm| helm.fixed_version(renderer.cache()));
        Self { helm: helmfile.helm.clone(), version }
    }

    /// Not where a reinstall needs the listing, or where a hook or a secret's provider may run
    /// tierup or helmfile, which would take the relay's variables for their own.
    pub(super) fn suits(target: &Selected, entry: &Entry) -> bool {
        let keys = &entry.inputs.helmfile;
        !(keys.may_reinstall || keys.has_hooks() || secrets::are_used(target, entry))
    }

    /// Puts it into one run of helmfile, which the returned file must outlive. Without this
    /// program's own file, as after an update of it, helmfile runs Helm directly.
    pub(super) fn insert(&self, helmfile: &mut Command) -> io::Result<Option<TempPath>> {
        let Some(tierup) = env::current_exe().ok().filter(|it| it.is_file()) else {
            return Ok(None);
        };
        let pending = NamedTempFile::with_prefix(".tierup-")?.into_temp_path();
        helmfile.env(HELM_BINARY, tierup).env(HELM, &self.helm).env(PENDING, &pending);
        helmfile.envs(self.version.iter().map(|version| (VERSION, version)));
        Ok(Some(pending))
    }

    /// Acts on this process's arguments as Helm. `None` unless helmfile has started it as that.
    pub fn serve() -> Option<ExitCode> {
        let (helm, pending) = (env::var_os(HELM)?, env::var_os(PENDING)?);
        let arguments = Vec::from_iter(env::args_os().skip(1));
        match (words(&arguments).as_slice(), env::var(VERSION)) {
            (["version", "--short"], Ok(version)) => {
                println!("{version}");
                return Some(ExitCode::SUCCESS);
            }
            (["upgrade", ..], _) => _ = fs_err::remove_file(&pending),
            (["list", ..], _) if !Path::new(&pending).exists() => return Some(ExitCode::FAILURE),
            _ => {}
        }
        let mut command = Command::new(&helm);
        command.args(arguments).env(HELM_BINARY, &helm);
        let error = command.env_remove(HELM).env_remove(VERSION).env_remove(PENDING).exec();
        eprintln!("Error: cannot run {}: {error}", helm.display());
        Some(ExitCode::FAILURE)
    }
}

/// Helm's command and what follows it. helmfile puts the context first.
fn words(arguments: &[OsString]) -> Vec<&str> {
    let rest = match arguments {
        [flag, _, rest @ ..] if flag == "--kube-context" => rest,
        all => all,
    };
    rest.iter().map_while(|it| it.to_str()).collect()
}
