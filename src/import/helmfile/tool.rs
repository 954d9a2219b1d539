//! Starts helmfile, and asks Helm about its settings.

use std::os::unix::fs::PermissionsExt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::Duration;

use tierup_base::process;
use tierup_lang::{Diagnostic, Result, Value};

use crate::helm::Helm;

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Helmfile(pub PathBuf);

impl Helmfile {
    pub fn find() -> Result<Self> {
        which::which("helmfile").map(Self).map_err(|_| {
            let error = Diagnostic::error("cannot find `helmfile` to evaluate the file");
            error.help("install helmfile 1.5 or later on PATH").into()
        })
    }

    pub fn command(&self, helm: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command.args(["--no-color", "--log-level=error", "--sequential-helmfiles"]);
        command.arg("--helm-binary").arg(helm);
        command.env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1").env_remove("HELMFILE_DEBUG");
        command
    }
}

pub fn run(command: &mut Command) -> Result<Output> {
    process::run(command, b"", TIME_LIMIT).map_err(|error| {
        Diagnostic::error(format!("cannot run {}: {error}", command.get_program().display())).into()
    })
}

/// What Helm prints from its own settings. It reaches no cluster.
pub fn ask_helm(arguments: &[&str]) -> Result<String> {
    let output = run(Command::new(Helm::name()).args(arguments))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The entry that `helm repo add` has recorded under a name. Helm is asked for its list once.
pub fn helm_repository(name: &str) -> Option<&'static Value> {
    static LISTED: LazyLock<Vec<Value>> = LazyLock::new(|| {
        let listed = ask_helm(&["repo", "list", "--output=json"]).unwrap_or_default();
        serde_json::from_str(&listed).unwrap_or_default()
    });
    LISTED.iter().find(|entry| entry["name"].as_str() == Some(name))
}

pub fn write_script(path: &Path, script: &str) -> Result<()> {
    fs_err::write(path, script)?;
    Ok(fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o700))?)
}

/// helmfile's message, without the dumps of whole files and environments that may follow it.
pub fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.split("Offending YAML").next().and_then(|it| it.split("offending yaml").next());
    let said = said.unwrap_or_default();
    // Of a failed command, it prints the arguments first and the cause last.
    let cause = said
        .split_once("STDERR:")
        .map(|(_, rest)| rest.split("COMBINED OUTPUT:").next().unwrap_or(rest));
    let lines = cause.unwrap_or(said).lines().map(str::trim).filter(|line| !line.is_empty());
    lines.take(12).collect::<Vec<_>>().join("\n")
}

/// Does `work` on each item, each on a new thread.
pub fn side_by_side<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let runs: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        runs.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
