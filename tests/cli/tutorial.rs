//! Follows `docs/tutorial.md` as a reader would. A block with a `title` is a file to write, or as
//! a `diff` an edit to one. A `console` block holds commands and their output. An `sh` block starts
//! or stops the clusters and the chart repository, for which this test has its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use regex::Regex;

use crate::support::sources::server::{Response, Server};
use crate::support::{Cluster, Helm, Run, Workspace, repository};

const CONTEXTS: [&str; 3] = ["kind-dev", "kind-staging", "kind-prod"];
const REPOSITORY_URL: &str = "http://127.0.0.1:8879";

/// The reader's folder, and the clusters that its commands reach.
struct Terminal {
    workspace: Workspace,
    kubeconfigs: OsString,
}

impl Terminal {
    fn new(clusters: &[Cluster]) -> Self {
        let workspace = Workspace::new();
        let paths = clusters.iter().zip(CONTEXTS).map(|(it, name)| renamed(it, name, &workspace));
        let kubeconfigs = env::join_paths(paths).unwrap();
        Self { workspace, kubeconfigs }
    }

    fn edit(&self, path: &str, diff: &str) {
        let without = |sign| {
            let lines = diff.lines().filter(|line| !line.starts_with(sign));
            String::from_iter(lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())))
        };
        self.workspace.edit(path, &without('+'), &without('-'));
    }

    /// A command must fail if, and only if, the page shows an error.
    fn replay(&self, transcript: &str) {
        for step in format!("\n{transcript}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let run = self.run(line);
            let (shown, printed) = (comparable(shown), comparable(&run.stdout));
            assert!(
                shown == printed,
                "`{line}` printed:\n{}\nThe page shows:\n{shown}",
                run.stdout
            );
            let shows_error = shown.lines().any(|line| line.starts_with("error: "));
            assert_eq!(run.code != Some(0), shows_error, "`{line}` exited with {:?}", run.code);
        }
    }

    /// Both streams come on stdout, in the order that a terminal shows them.
    fn run(&self, line: &str) -> Run {
        let programs = Path::new(env!("CARGO_BIN_EXE_tierup")).parent().unwrap();
        let mut shell = self.workspace.program("sh");
        shell.arg("-c").arg(format!("exec 2>&1; PATH=$PROGRAMS:$PATH; {line}"));
        shell.env("PROGRAMS", programs).env("KUBECONFIG", &self.kubeconfigs);
        shell.env("HELM_PLUGINS", self.workspace.outside("no-plugins"));
        shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "test");
            shell.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        Run::of(&mut shell)
    }
}

/// A copy of the cluster's kubeconfig, in which the context, cluster and user are called `name`.
fn renamed(cluster: &Cluster, name: &str, workspace: &Workspace) -> PathBuf {
    let (path, value) = (workspace.outside(name), format!(": {name}"));
    let text = fs::read_to_string(cluster.kubeconfig()).unwrap();
    fs::write(&path, text.replace(": test", &value).replace(": admin", &value)).unwrap();
    path
}

/// Without what the page says will differ: progress lines, hashes, ports and durations.
fn comparable(output: &str) -> String {
    let progress = r"(?m)^(rendered|fetched|\S+ +waits for) .*\n";
    let varying = format!(r"{progress}|\b[0-9a-f]{{12}}\b|\(127\.0\.0\.1:\d+\)| in [\d.]+s$");
    Regex::new(&varying).unwrap().replace_all(output, "").trim_end().into()
}

#[test]
fn every_step_prints_what_the_page_shows() {
    let starting = CONTEXTS.map(|_| thread::spawn(|| Cluster::start(Helm::V4)));
    let clusters = starting.map(thread::JoinHandle::join).map(Result::unwrap);
    let terminal = Terminal::new(&clusters);
    let charts = terminal.workspace.outside("repo");
    fs::create_dir(&charts).unwrap();
    let server = Server::start(move |request| Response::file(&charts, request.path()));

    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let page = page.replace(REPOSITORY_URL, &server.url());
    assert!(page.matches("```console").count() > 10);
    for block in page.split("```").skip(1).step_by(2) {
        let (info, text) = block.split_once('\n').unwrap();
        match (info.split(' ').next().unwrap(), info.split('"').nth(1)) {
            ("diff", Some(path)) => terminal.edit(path, text),
            (_, Some(path)) => _ = terminal.workspace.write(path, text),
            ("console", None) => terminal.replay(text),
            ("sh", None) => assert!(!text.contains("tierup "), "this is not run:\n{text}"),
            _ => panic!("a `{info}` block is not run"),
        }
    }
    terminal.workspace.run("fmt --check").ok();
}
