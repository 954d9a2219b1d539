//! The environment variables that bear on downloads.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tierup_lang::{Diagnostic, Result};

const TIMEOUT: &str = "TIERUP_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn of_this_process() -> Self {
        Self(std::env::vars_os().collect())
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.insert(name.into(), value.as_ref().into());
        self
    }

    pub(crate) fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| names.iter().all(|removed| name != removed));
        self
    }

    /// A variable's value. An empty one counts as unset.
    fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// Proxy variables may be written in either case.
    pub(crate) fn in_either_case(&self, name: &str) -> Option<&str> {
        self.get(name).or_else(|| self.get(&name.to_lowercase()))?.to_str()
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.0);
        command
    }

    /// How long a server may stay silent.
    pub fn timeout(&self) -> Result<Duration> {
        let Some(text) = self.get(TIMEOUT) else { return Ok(DEFAULT_TIMEOUT) };
        match text.to_string_lossy().parse::<u16>() {
            Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
            _ => Err(Diagnostic::error(format!("`{TIMEOUT}` is {text:?}"))
                .help("set it to a whole number of seconds, such as 60")
                .into()),
        }
    }

    pub(crate) fn helm_repositories(&self) -> Option<PathBuf> {
        self.path("HELM_REPOSITORY_CONFIG", "").or_else(|| self.helm_config("repositories.yaml"))
    }

    /// Helm's, then Docker's.
    pub(crate) fn registry_configs(&self) -> impl Iterator<Item = PathBuf> {
        let helm = self.path("HELM_REGISTRY_CONFIG", "");
        let docker = self.path("DOCKER_CONFIG", "config.json");
        (helm.or_else(|| self.helm_config("registry/config.json")).into_iter())
            .chain(docker.or_else(|| self.path("HOME", ".docker/config.json")))
    }

    fn helm_config(&self, file: &str) -> Option<PathBuf> {
        let in_home =
            if cfg!(target_os = "macos") { "Library/Preferences/helm" } else { ".config/helm" };
        [("HELM_CONFIG_HOME", ""), ("XDG_CONFIG_HOME", "helm"), ("HOME", in_home)]
            .into_iter()
            .find_map(|(variable, folder)| Some(self.path(variable, folder)?.join(file)))
    }

    fn path(&self, variable: &str, below: &str) -> Option<PathBuf> {
        let base = Path::new(self.get(variable)?);
        Some(base.components().chain(Path::new(below).components()).collect())
    }
}

/// Reads a file of logins, which need not exist. `parse` fails with a line number alone, since a
/// parser's message could quote a password.
pub fn read_logins<T: Default>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, usize>,
) -> Result<T> {
    let text = match fs_err::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    match text.trim_start_matches('\u{feff}') {
        blank if blank.trim().is_empty() => Ok(T::default()),
        text => parse(text).map_err(|line| {
            Diagnostic::error(format!("cannot read the logins at {}:{line}", path.display()))
                .help("mend the file, or remove it and log in again")
                .into()
        }),
    }
}
