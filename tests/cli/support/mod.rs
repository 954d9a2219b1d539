mod cluster;
mod run;
#[path = "../../../registry/tests/sources/support/mod.rs"]
pub mod sources;
mod workspace;
pub mod yaml;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use cluster::Cluster;
pub use run::Run;
pub use workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Helm {
    V3,
    V4,
}

impl Helm {
    pub const BOTH: [Self; 2] = [Self::V3, Self::V4];

    pub fn path(self) -> PathBuf {
        match self {
            Self::V3 => std::env::var_os("TIERUP_TEST_HELM3")
                .expect("TIERUP_TEST_HELM3 must name Helm 3; scripts/test sets it")
                .into(),
            Self::V4 => {
                which::which("helm").expect("Helm 4 must be on PATH; scripts/test brings it")
            }
        }
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A command that finds this Helm first, and no settings or cluster but those under `home`.
pub fn isolated(program: impl AsRef<Path>, helm: Helm, home: &Path) -> Command {
    let path =
        format!("{}:{}", helm.path().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(program.as_ref());
    command
        .env("PATH", path)
        .env("KUBECONFIG", home.join("kubeconfig"))
        .env("KUBECACHEDIR", home.join("kube-cache"))
        .env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1")
        .env("HELM_PLUGINS", repository().join("tests/helm-plugins"));
    for name in [
        "HELM_CACHE_HOME",
        "HELM_CONFIG_HOME",
        "HELM_DATA_HOME",
        "HELMFILE_CACHE_HOME",
        "DOCKER_CONFIG",
    ] {
        command.env(name, home.join(name.to_lowercase()));
    }
    command
}

/// The same `count` values on every run.
pub fn seeded<S: proptest::strategy::Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    use proptest::strategy::ValueTree;
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Those that `TIERUP_TEST_SEEDS=FIRST..END` names, or else the usual ones.
pub fn seeds(usual: Range<usize>) -> Range<usize> {
    let Ok(text) = std::env::var("TIERUP_TEST_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("TIERUP_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
