//! Where a release's chart comes from.

use std::path::Path;

use tierup_base::paths::{self, tidy};
use tierup_lang::version::is_exact_version;
use tierup_lang::{Value, leading_login};

use super::release::Converter;
use super::tool;
use crate::import::copies::matching;
use crate::import::draft::text;

/// Settings of a repository that Helm keeps, and tierup takes from there.
const LOGIN: [&str; 7] =
    ["username", "password", "caFile", "certFile", "keyFile", "skipTLSVerify", "registryConfig"];

impl Converter<'_> {
    /// Sets the chart, or fails with the reason that no recipe can name this chart.
    pub(super) fn chart(&mut self) -> Result<(), String> {
        let chart = text(&self.spec["chart"]);
        let local = tidy(&self.state.folder().join(chart));
        if let Some(source) = chart.strip_prefix("git::") {
            self.git(source);
        } else if chart.starts_with("oci://") {
            self.oci(chart);
        } else if chart.contains("://") || chart.contains("::") {
            let why = "its chart is a plain URL: download it, and name the file in `chart`";
            return Err(why.into());
        } else if local.exists() || chart.starts_with(['.', '/']) || !chart.contains('/') {
            return self.local(&local);
        } else {
            return self.in_repository(chart);
        }
        Ok(())
    }

    fn local(&mut self, path: &Path) -> Result<(), String> {
        if self.evaluator.is_fetched(path) {
            return Err("its chart lies in a remote helmfile: name that repository in `git`".into());
        }
        let way = paths::relative(self.evaluator.output, path);
        if !path.exists() {
            self.hold_back("its chart's folder does not exist");
        } else if path.is_dir() && !path.join("Chart.yaml").exists() {
            return self.manifests(path);
        }
        self.notes.remark("local charts stay where they are, and the recipe refers to them", &way);
        self.block.set("chart", way);
        Ok(())
    }

    /// helmfile makes a chart of a folder of plain files.
    fn manifests(&mut self, folder: &Path) -> Result<(), String> {
        let paths = matching(folder, "**/*.y*ml*");
        let is_plain = |path: &Path| {
            !path.to_string_lossy().ends_with("gotmpl")
                && path.file_stem().is_some_and(|stem| stem != "kustomization")
        };
        if paths.is_empty() || !matching(folder, "**/*").iter().all(|path| is_plain(path)) {
            return Err("its chart is a kustomization or a folder of templates: add their output as `manifests`".into());
        }
        let copies: Result<Vec<_>, _> = paths.iter().map(|it| self.copy("manifests", it)).collect();
        let copies = copies.map_err(|error| error.0[0].message.clone())?;
        self.block.set_list("manifests", copies);
        Ok(())
    }

    /// go-getter's `URL@path?ref=rev`, or `URL//path?ref=rev`.
    fn git(&mut self, source: &str) {
        let (place, query) = source.split_once('?').unwrap_or((source, ""));
        let host = place.find("://").map_or(0, |at| at + 3);
        let path = host + place[host..].find('/').unwrap_or_default();
        let split = place[path..].split_once('@').or_else(|| place[path..].split_once("//"));
        let (repository, chart) = split.unwrap_or((&place[path..], "."));
        let url = format!("{}{repository}", &place[..path]);
        let url = if url.starts_with("http") { self.without_login(&url) } else { url };
        self.block.set("git", url);
        self.block.set("chart", chart.trim_start_matches('/'));
        if let Some(rev) = query.split('&').find_map(|pair| pair.strip_prefix("ref=")) {
            self.block.set("rev", rev);
        }
    }

    fn oci(&mut self, reference: &str) {
        let reference = self.without_login(reference);
        let (version, in_version) = split_digest(text(&self.spec["version"]));
        let (reference, in_chart) = split_digest(&reference);
        let tagged = reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (reference, tag) = tagged.unwrap_or((reference, ""));
        let digest = if in_chart.is_empty() { in_version } else { in_chart };
        self.block.set("chart", format!("{reference}{digest}"));
        if digest.is_empty() {
            self.version(if version.is_empty() { tag } else { version });
        }
    }

    fn in_repository(&mut self, chart: &str) -> Result<(), String> {
        let (alias, name) = chart.split_once('/').unwrap_or_default();
        let is_it = |entry: &&Value| text(&entry["name"]) == alias;
        // A repository that one file adds is there for the next, and so is one from `helm repo add`.
        let added = || tool::helm_repository(alias).cloned();
        let own = self.state.document["repositories"].items().iter();
        let declared = own.chain(self.evaluation.repositories.iter().rev()).find(is_it).cloned();
        let unknown = format!("neither the helmfile nor Helm knows the repository `{alias}`");
        let repository = declared.or_else(added).ok_or(unknown)?;
        if LOGIN.iter().any(|key| repository.get(key).is_some()) {
            self.note_login(alias);
        }
        if repository.get("verify").is_some() {
            self.notes
                .lost("`verify`: tierup pins a chart's digest, and checks no signature", alias);
        }
        let url = text(&repository["url"]).trim_end_matches('/');
        if repository["oci"] == Value::Bool(true) || url.starts_with("oci://") {
            self.oci(&format!("oci://{}/{name}", url.trim_start_matches("oci://")));
        } else if url.starts_with("https://") || url.starts_with("http://") {
            let url = self.without_login(url);
            self.repository = Some(alias.into());
            self.block.set("repo", url);
            self.block.set("chart", name);
            self.version(text(&self.spec["version"]));
        } else {
            let remedy = "download the chart, and name the file in `chart`";
            return Err(format!("the repository `{alias}` needs a Helm plugin: {remedy}"));
        }
        Ok(())
    }

    fn version(&mut self, version: &str) {
        if !is_exact_version(version) {
            let remark = "no exact version, so the lock takes the newest that fits: compare it with `helm list`";
            self.notes.remark(remark, self.name);
        }
        if !version.is_empty() {
            self.block.set("version", version);
        } else if self.state.setting(self.spec, "devel") == &Value::Bool(true) {
            self.block.set("version", ">0.0.0-0");
        }
    }

    fn without_login(&mut self, url: &str) -> String {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let login = leading_login(rest).map(str::len);
        let public = format!("{scheme}://{}", &rest[login.map_or(0, |at| at + 1)..]);
        if login.is_some() || !query.is_empty() {
            self.note_login(&public);
        }
        public
    }

    fn note_login(&mut self, repository: &str) {
        let why = "logins and certificates, which tierup takes from `helm repo add`, `helm registry login` or git";
        self.notes.lost(why, repository);
    }
}

fn split_digest(text: &str) -> (&str, &str) {
    text.split_at(text.find("@sha256:").unwrap_or(text.len()))
}
