use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Helm, Run, isolated, repository};

/// A temporary folder for a recipe, with a cache of its own and a helm that records its calls.
pub struct Workspace {
    root: tempfile::TempDir,
    pub helm: Helm,
}

impl Workspace {
    pub fn new() -> Self {
        Self::with(Helm::V4)
    }

    pub fn with(helm: Helm) -> Self {
        let workspace = Self { root: tempfile::tempdir().unwrap(), helm };
        fs::create_dir(workspace.path("")).unwrap();
        workspace.replace_helm("");
        workspace
    }

    /// Has the shell lines in `prelude` run before each start of the real helm.
    pub fn replace_helm(&self, prelude: &str) {
        let (log, helm) = (self.outside("helm.log"), self.helm.path());
        let script =
            format!("#!/bin/sh\necho \"$1 $2\" >>{log:?}\n{prelude}\nexec {helm:?} \"$@\"\n");
        fs::write(self.outside("helm"), script).unwrap();
        fs::set_permissions(self.outside("helm"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Within the project's folder, whose name has a space and an accent.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join("my café").join(path)
    }

    pub fn outside(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(from), "no `{from}` in {path}");
        self.write(path, text.replacen(from, to, 1))
    }

    /// Keeps the file's modification time.
    pub fn rewrite_unnoticed(&self, path: &str, content: impl AsRef<[u8]>) {
        let modified = self.path(path).metadata().unwrap().modified().unwrap();
        self.write(path, content);
        fs::File::open(self.path(path)).unwrap().set_modified(modified).unwrap();
    }

    /// Copies a file or folder of `tests/scenarios` to the same path here.
    pub fn copy_scenario(&self, path: &str) {
        let source = repository().join("tests/scenarios").join(path);
        if !source.is_dir() {
            self.write(path, fs::read(&source).unwrap());
        }
        for entry in fs::read_dir(source).into_iter().flatten() {
            self.copy_scenario(&format!(
                "{path}/{}",
                entry.as_ref().unwrap().file_name().display()
            ));
        }
    }

    pub fn recipe(&self, text: &str) -> &Self {
        self.write("recipe.tier", text)
    }

    /// Writes the chart `charts/NAME`. A name such as `app/charts/sub` makes a subchart.
    pub fn chart(&self, name: &str, files: &[(&str, &str)]) -> &Self {
        let own_name = name.rsplit('/').next().unwrap();
        let metadata = format!("apiVersion: v2\nname: {own_name}\nversion: 1.0.0\n");
        for (path, text) in [("Chart.yaml", metadata.as_str())].iter().chain(files) {
            self.write(&format!("charts/{name}/{path}"), text);
        }
        self
    }

    /// Writes a chart and appends a release of it, with further `fields`, to the recipe.
    pub fn release(&self, name: &str, fields: &str, files: &[(&str, &str)]) -> &Self {
        let recipe = fs::read_to_string(self.path("recipe.tier")).unwrap_or_default();
        let release = format!("release {name} {{\n  chart = \"./charts/{name}\"\n  {fields}\n}}\n");
        self.chart(name, files).recipe(&(recipe + &release))
    }

    /// Any program, run in the project's folder and kept from this machine's settings.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = isolated(program, self.helm, self.root.path());
        command.current_dir(self.path(""));
        command.env("TIERUP_CACHE", self.outside("cache")).env("TIERUP_HELM", self.outside("helm"));
        command
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_tierup"));
        command.args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn build(&self) -> Run {
        self.run("build").ok()
    }

    /// helmfile, with no cluster.
    #[track_caller]
    pub fn helmfile(&self, arguments: &str) -> Run {
        Run::of(self.program("helmfile").args(arguments.split_whitespace()))
    }

    /// Helm's calls since the last look, sorted, such as `template keda`. This helm is a shim, so
    /// every run asks for its version; those calls are left out.
    pub fn helm_calls(&self) -> Vec<String> {
        let log = fs::read_to_string(self.outside("helm.log")).unwrap_or_default();
        fs::write(self.outside("helm.log"), "").unwrap();
        let calls = log.lines().filter(|call| !call.starts_with("version"));
        let mut calls: Vec<_> = calls.map(String::from).collect();
        calls.sort();
        calls
    }

    /// Every file under a folder of the project.
    pub fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let (mut files, mut pending) = (BTreeMap::new(), vec![root.clone()]);
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else if let Ok(bytes) = fs::read(&path) {
                files.insert(path.strip_prefix(&root).unwrap().display().to_string(), bytes);
            }
        }
        files
    }

    /// The default target's levels, as `a b | c`.
    #[track_caller]
    pub fn levels(&self) -> String {
        let plan = self.run("plan --json").ok().json();
        let items = |list: &serde_json::Value| list.as_array().unwrap().clone();
        let names = |level: serde_json::Value| {
            let names = items(&level["releases"])
                .into_iter()
                .map(|it| it["name"].as_str().unwrap().to_string());
            names.collect::<Vec<_>>().join(" ")
        };
        items(&plan["targets"]["default"]["levels"])
            .into_iter()
            .map(names)
            .collect::<Vec<_>>()
            .join(" | ")
    }
}
