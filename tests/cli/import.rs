//! `import helmfile`, and what its tests share.

mod charts;
mod check;
mod layout;
mod releases;
mod untrusted;
mod values;

use serde_json::Value;

use crate::support::yaml::config_map;
use crate::support::{Run, Workspace};

pub const IMPORT: &str = "import helmfile old -o new";

/// A helmfile in old/, beside the chart `echo`, which renders its values.
pub fn with_helmfile(text: &str) -> Workspace {
    let workspace = Workspace::new();
    let echo = config_map("{{ .Release.Name }}", "values: {{ toJson .Values | quote }}");
    workspace.chart("echo", &[("templates/values.yaml", &echo)]);
    workspace.write("old/helmfile.yaml.gotmpl", text);
    workspace
}

#[track_caller]
pub fn import(workspace: &Workspace, flags: &str) -> Run {
    workspace.run(&format!("{IMPORT} {flags}"))
}

#[track_caller]
pub fn releases(workspace: &Workspace, target: &str) -> Value {
    workspace.run("eval new --json").ok().json()["targets"][target]["releases"].clone()
}
