//! A script between helmfile and Helm, so that a sync starts Helm once rather than four times.
//!
//! helmfile asks for Helm's version first. After the upgrade it lists the release and reads its chart
//! again, for a summary that tierup does not show, and only logs it if that fails. The script answers
//! the first call, fails the listing, and becomes Helm for any other.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tierup_base::process::{self, Scratch};

use super::helmfile::{HELM_BINARY, Helmfile};
use crate::bundle::Entry;
use crate::inspect::Renderer;

const TRIAL_LIMIT: Duration = Duration::from_secs(10);

pub struct Relay {
    script: PathBuf,
    helm: PathBuf,
    /// `None` where Helm must be asked each time.
    version: Option<String>,
    _folder: Scratch,
}

impl Relay {
    /// `None` where the script cannot run, as from a temporary folder that is mounted `noexec`.
    pub fn write(helmfile: &Helmfile, renderer: &Renderer) -> Option<Self> {
        let folder = Scratch::new().ok()?;
        let script = folder.path().join("helm");
        fs_err::write(&script, include_str!("relay.sh")).ok()?;
        fs_err::set_permissions(&script, Permissions::from_mode(0o700)).ok()?;
        let trial = process::run(&mut Command::new(&script), &[], TRIAL_LIMIT);
        trial.ok().filter(|it| it.status.success())?;
        let helm = helmfile.has_same_helm.then(|| renderer.helm().ok()).flatten();
        let version = helm.and_then(|helm| helm.fixed_version(renderer.cache()));
        Some(Self { script, helm: helmfile.helm.clone(), version, _folder: folder })
    }

    /// Puts it into the sync of a release. Not where a reinstall needs the listing, or where a hook
    /// could go on to use the script as its own Helm.
    pub fn insert(&self, helmfile: &mut Command, entry: &Entry) {
        let keys = &entry.inputs.helmfile;
        if !keys.may_reinstall && !keys.has_hooks() {
            helmfile.env(HELM_BINARY, &self.script).env("TIERUP_RELAY_HELM", &self.helm);
            helmfile.env("TIERUP_RELAY_VERSION", self.version.as_deref().unwrap_or_default());
        }
    }

    /// helmfile's output, with Helm wherever it names the script.
    pub fn naming_helm(&self, output: &str) -> String {
        output.replace(&*self.script.to_string_lossy(), &self.helm.to_string_lossy())
    }
}
