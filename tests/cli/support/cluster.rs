use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Helm, Run, Workspace, isolated, repository};

/// An empty kube-apiserver on loopback, used through one Helm.
pub struct Cluster {
    home: tempfile::TempDir,
    pub helm: Helm,
}

impl Cluster {
    /// A cluster with no nodes, so no pod runs.
    pub fn start(helm: Helm) -> Self {
        Self::start_with(helm, &[])
    }

    /// A cluster with simulated nodes and operators, so that waits, hooks and webhooks work.
    /// `node_args` are options of `scripts/node/node.py`, such as `--no-cni --no-storage`.
    pub fn with_nodes(helm: Helm, node_args: &str) -> Self {
        Self::start_with(helm, &[("NODE", "1"), ("NODE_ARGS", node_args)])
    }

    /// What is not ready on a cluster with nodes and why, one object a line.
    #[track_caller]
    pub fn stuck(&self) -> String {
        let read = |name| std::fs::read_to_string(self.home.path().join(name)).unwrap();
        let log = read("node.py.log");
        assert!(!log.contains("Traceback"), "the simulated nodes broke:\n{log}");
        read("stuck.txt")
    }

    /// `settings` are variables of `scripts/cluster.sh`.
    pub fn start_with(helm: Helm, settings: &[(&str, &str)]) -> Self {
        let cluster = Self { home: tempfile::tempdir().unwrap(), helm };
        Run::of(cluster.script("up").envs(settings.iter().copied())).ok();
        cluster
    }

    fn script(&self, verb: &str) -> Command {
        let mut command = self.program(repository().join("scripts/cluster.sh"));
        command.arg(verb).arg(self.home.path());
        command
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        isolated(program, self.helm, self.home.path())
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.home.path().join("kubeconfig")
    }

    /// The workspace's tierup, with this cluster and no Helm plugin.
    pub fn tierup(&self, workspace: &Workspace, arguments: &str) -> Command {
        let mut command = workspace.command(arguments);
        command
            .env("KUBECONFIG", self.kubeconfig())
            .env("HELM_PLUGINS", workspace.outside("no-plugins"));
        command
    }

    /// Runs in the workspace's folder. `arguments` are split at spaces.
    #[track_caller]
    pub fn helmfile(&self, workspace: &Workspace, arguments: &str) -> Run {
        let mut command = self.program("helmfile");
        Run::of(command.current_dir(workspace.path("")).args(arguments.split_whitespace()))
    }

    #[track_caller]
    pub fn apply(&self, workspace: &Workspace) -> Run {
        self.helmfile(workspace, "-f bundle/helmfile.yaml apply")
    }

    /// One `apply` on a cluster with nodes, which must succeed. A failure says what was waiting.
    #[track_caller]
    pub fn install(&self, workspace: &Workspace) {
        let (run, stuck) = (self.apply(workspace), self.stuck());
        assert!(
            run.code == Some(0),
            "the install failed on Helm {:?}\n\nStill waiting:\n{stuck}\nhelmfile said:\n{}",
            self.helm,
            run.stderr
        );
    }

    /// Exits with 0 for no difference and 2 for some.
    #[track_caller]
    pub fn diff(&self, workspace: &Workspace) -> Run {
        self.helmfile(workspace, "-f bundle/helmfile.yaml diff --detailed-exitcode")
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> Run {
        Run::of(self.program("kubectl").args(arguments.split_whitespace()))
    }

    /// `kubectl VERB -f` on this text.
    #[track_caller]
    pub fn send(&self, verb: &str, manifests: &str) -> Run {
        let file = self.home.path().join("manifests.yaml");
        std::fs::write(&file, manifests).unwrap();
        Run::of(self.program("kubectl").args(verb.split_whitespace()).arg("-f").arg(file))
    }

    /// Such as `get("deployment web -n apps")`.
    #[track_caller]
    pub fn get(&self, object: &str) -> serde_json::Value {
        self.kubectl(&format!("get {object} -o json")).ok().json()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.script("down").output();
    }
}
