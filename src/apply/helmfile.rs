//! The helmfile program, and what it says.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use tierup_lang::{Diagnostic, Result, Value, yaml};

use crate::cluster::kubeconfig_files;
use crate::deployment::HelmRelease;
use crate::helm::Helm;

pub(super) const HELM_BINARY: &str = "HELMFILE_HELM_BINARY";
/// Each would have helmfile do other than what was checked.
const IGNORED_SETTINGS: [&str; 5] = [
    "HELMFILE_ENVIRONMENT",
    "HELMFILE_INTERACTIVE",
    "HELMFILE_KUBE_CONTEXT",
    "HELMFILE_NAMESPACE",
    "HELM_KUBECONTEXT",
];
const MOST_LINES: usize = 20;

#[derive(Clone)]
pub struct Helmfile {
    program: PathBuf,
    pub(super) helm: PathBuf,
    /// Its Helm is the one that tierup renders with.
    pub has_same_helm: bool,
}

impl Helmfile {
    pub fn find() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let find = |name: PathBuf, remedy: &str| {
            let found = which::which(&name).ok().and_then(|it| path::absolute(it).ok());
            found.ok_or_else(|| {
                Diagnostic::error(format!("cannot find `{}`", name.display())).help(remedy)
            })
        };
        let name = variable("TIERUP_HELMFILE").unwrap_or("helmfile".into());
        Ok(Self {
            program: find(
                name,
                "install helmfile 1.5 or later on PATH, or name it in TIERUP_HELMFILE",
            )?,
            helm: find(
                variable(HELM_BINARY).unwrap_or_else(Helm::name),
                "install Helm 3.17 or later on PATH, or name it in TIERUP_HELM",
            )?,
            has_same_helm: variable(HELM_BINARY).is_none(),
        })
    }

    /// It reads its helmfile from stdin, with paths and hooks relative to `folder`. The context is
    /// always named, so that a change of the current one cannot send it elsewhere.
    pub(super) fn command(&self, folder: &Path, context: Option<&str>) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(folder).args(["--file=-", "--no-color"]);
        command.args(context.map(|name| format!("--kube-context={name}")));
        IGNORED_SETTINGS.iter().for_each(|name| _ = command.env_remove(name));
        if env::var_os("KUBECONFIG").is_some() {
            command.env("KUBECONFIG", env::join_paths(kubeconfig_files()).unwrap_or_default());
        }
        command.env(HELM_BINARY, &self.helm).env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1");
        command
    }

    /// Its Helm, to make a revision the deployed one, with no hook and no wait. helmfile cannot.
    pub(super) fn rollback(
        &self,
        release: &HelmRelease,
        revision: u32,
        context: Option<&str>,
    ) -> Command {
        let mut command = Command::new(&self.helm);
        command.args([
            "rollback",
            &release.name,
            &revision.to_string(),
            "--no-hooks",
            "--history-max=0",
        ]);
        command.arg(format!("--namespace={}", release.namespace));
        command.args(context.map(|name| format!("--kube-context={name}")));
        command
    }
}

/// Has Go collect garbage less often, unless the user has a setting of their own. That takes a few
/// times the memory, so it is only for a run of few releases.
pub(super) fn go_settings(releases: usize) -> &'static [(&'static str, &'static str)] {
    const FEW: usize = 2;
    if releases <= FEW && env::var_os("GOGC").is_none() { &[("GOGC", "400")] } else { &[] }
}

/// A helmfile of one release. helmfile does not read JSON.
pub(super) fn of_release(release: serde_json::Value) -> String {
    yaml::write(&Value::map([("releases", Value::list([release]))]))
}

/// The lines of a failed run's output that say why: those of the program that failed, if helmfile
/// quotes any, or else its own last.
pub(super) fn complaint(output: &str) -> String {
    let section = |title: &str| {
        let (_, rest) = output.rsplit_once(&format!("\n{title}:\n"))?;
        let lines = rest.lines().take_while(|line| line.is_empty() || line.starts_with(' '));
        Some(Vec::from_iter(lines.map(str::trim).filter(|line| !line.is_empty())))
            .filter(|it| !it.is_empty())
    };
    let own = || Vec::from_iter(output.lines().map(str::trim).filter(|line| !line.is_empty()));
    let mut lines = section("STDERR").or_else(|| section("COMBINED OUTPUT")).unwrap_or_else(own);
    let first_error =
        lines.iter().position(|line| line.starts_with("Error: ") || line.starts_with("in "));
    lines.drain(..first_error.unwrap_or(lines.len().saturating_sub(MOST_LINES)));
    lines.truncate(MOST_LINES);
    lines.join("\n")
}

/// What hooks with `showlogs` printed.
pub(super) fn hook_logs(output: &str) -> impl Iterator<Item = &str> {
    output.lines().map(str::trim).filter(|line| line.starts_with("hook["))
}
