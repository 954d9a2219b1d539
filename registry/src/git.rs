//! The one place that starts `git`.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tierup_base::process;

use crate::Environment;

/// These would run hooks, write to the user's repository or leave files out.
const SETTINGS: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
];

/// git, as it is run in one folder.
#[derive(Clone)]
pub struct Git {
    pub(crate) folder: PathBuf,
    pub(crate) environment: Environment,
    /// Configuration besides `SETTINGS`, each as `name=value`.
    pub(crate) settings: Vec<String>,
    /// Whether `ssh` may ask for a passphrase on the terminal.
    pub(crate) may_prompt: bool,
}

pub enum GitError {
    /// git did not start, or passed its time limit.
    Io(io::Error),
    /// git failed, and printed this.
    Failed(String),
}

impl Git {
    pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

    /// For the user's repository that holds `folder`.
    pub fn at(folder: &Path) -> Self {
        // A git hook sets these for its own repository and folder.
        let environment = Environment::of_this_process().without(&["GIT_DIR", "GIT_WORK_TREE"]);
        Self { folder: folder.into(), environment, settings: Vec::new(), may_prompt: false }
    }

    /// Runs a subcommand, and gives what it printed.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, GitError> {
        let settings = SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str));
        let mut command = self.environment.command("git");
        command.current_dir(&self.folder).env("GIT_TERMINAL_PROMPT", "0");
        command.args(settings.flat_map(|setting| ["-c", setting])).args(arguments);
        let run = if self.may_prompt { process::run_in_foreground } else { process::run };
        let output = run(&mut command, b"", Self::TIME_LIMIT).map_err(GitError::Io)?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(GitError::Failed(String::from_utf8_lossy(&output.stderr).trim().into())),
        }
    }

    /// Writes the files of a commit or tree into the folder `to`, with submodules empty. It goes
    /// through a new `index` file: `git archive` would drop the files marked `export-ignore`.
    pub fn write_tree(&self, tree: &str, to: &Path, index: &Path) -> Result<(), GitError> {
        let environment = self.environment.clone().with("GIT_INDEX_FILE", index);
        let (git, prefix) = (Self { environment, ..self.clone() }, to.join(""));
        git.run(&["read-tree", "--no-recurse-submodules", tree])?;
        git.run(&["checkout-index".as_ref(), "--all".as_ref(), "--prefix".as_ref(), &*prefix])?;
        Ok(())
    }
}
