//! `status`, `apply` and `destroy`, on a cluster with nodes and with no helm-diff.

mod bad_input;
mod failures;
mod guard;
mod helm_runs;
mod interruptions;
mod ownership;
mod removal;
mod sequences;
mod states;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::yaml::object;
use crate::support::{Cluster, Helm, Run, Workspace};

/// A recipe made of the scenarios' parts, and its cluster.
struct Platform {
    workspace: Workspace,
    cluster: Cluster,
}

/// Objects, as a recipe writes them.
const PRELUDE: &str = r#"import "common/parts.tier"
let widgets = ["example.test/v1/Widget/Namespaced"]
let widget = { apiVersion = "example.test/v1", kind = "Widget", metadata.name = "one" }
let claim = { apiVersion = "v1", kind = "PersistentVolumeClaim", metadata.name = "data", spec = { storageClassName = "", accessModes = ["ReadWriteOnce"], resources.requests.storage = "3Gi" } }
let needs_db = [{ secretRef.name = "db" }]
let settings = { apiVersion = "v1", kind = "ConfigMap", metadata.name = "settings" }
"#;

impl Platform {
    fn new(helm: Helm) -> Self {
        let workspace = Workspace::with(helm);
        workspace.copy_scenario("common");
        Self { workspace, cluster: Cluster::with_nodes(helm, "") }
    }

    /// Of the bundle `shop`.
    fn recipe(&self, releases: &str) -> &Self {
        self.workspace.recipe(&format!("{PRELUDE}bundle {{ name = \"shop\" }}\n{releases}\n"));
        self
    }

    /// Gives the cluster a volume for `claim`.
    fn with_volume(&self) -> &Self {
        let spec =
            "{capacity: {storage: 3Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /disk}}";
        self.cluster
            .send("create", &object("v1", "PersistentVolume", "disk", &format!("spec: {spec}")))
            .ok();
        self
    }

    fn edit(&self, from: &str, to: &str) -> &Self {
        self.workspace.edit("recipe.tier", from, to);
        self
    }

    fn command(&self, arguments: &str) -> Command {
        self.cluster.tierup(&self.workspace, arguments)
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// All that it prints comes on stdout.
    fn on_terminal(&self, arguments: &str) -> Command {
        let (mut terminal, line) =
            (self.workspace_program("script"), format!("\"$TIERUP\" {arguments}"));
        terminal.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
        terminal
            .env("TIERUP", env!("CARGO_BIN_EXE_tierup"))
            .env("TIERUP_CACHE", self.workspace.outside("cache"));
        terminal
    }

    fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    fn helm(&self, arguments: &str) -> Run {
        Run::of(self.workspace_program("helm").args(arguments.split_whitespace()))
    }

    fn workspace_program(&self, program: &str) -> Command {
        let mut command = self.cluster.program(program);
        command.current_dir(self.workspace.path(""));
        command
    }

    /// Such as `db:current web:missing`.
    #[track_caller]
    fn states(&self, arguments: &str) -> String {
        let status = self.run(&format!("status --json {arguments}")).ok().json();
        let targets = status["targets"].as_object().unwrap().values();
        let releases = targets.flat_map(|target| target["releases"].as_object().unwrap());
        let states = releases.map(|(key, it)| format!("{key}:{}", it["state"].as_str().unwrap()));
        Vec::from_iter(states).join(" ")
    }

    /// As Helm lists them, such as `db:1 web:2:failed`.
    #[track_caller]
    fn revisions(&self) -> String {
        let filters = "--deployed --failed --pending --uninstalling";
        let listed = self.helm(&format!("list --all-namespaces {filters} -o json")).ok().json();
        let describe = |it: &serde_json::Value| {
            let [name, revision, status] =
                ["name", "revision", "status"].map(|key| it[key].as_str().unwrap());
            format!("{name}:{revision}:{status}").replace(":deployed", "")
        };
        Vec::from_iter(listed.as_array().unwrap().iter().map(describe)).join(" ")
    }

    fn has(&self, object: &str) -> bool {
        !self
            .cluster
            .kubectl(&format!("get {object} --ignore-not-found -o name"))
            .ok()
            .stdout
            .is_empty()
    }
}

#[track_caller]
fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

/// A test for each Helm, in a module of the function's name.
macro_rules! on_both_helms {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::apply::{Helm, Platform};

            #[test]
            fn helm_3() {
                super::$test(&Platform::new(Helm::V3));
            }

            #[test]
            fn helm_4() {
                super::$test(&Platform::new(Helm::V4));
            }
        }
    )*};
}
use on_both_helms;
