//! A user's folder, with its lock, cache and home.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;
use tierup_cache::Cache;
use tierup_lang::{ChartSource, RemoteChart, Result, SourceFile, Span, Spanned};
use tierup_registry::{
    Environment, Lock, Options, Progress, ResolvedChart, Resolver, TargetCharts,
};

use crate::support::tools::{helm, run};

pub type Source = Spanned<ChartSource>;

pub struct Project {
    folder: TempDir,
    pub options: Options,
    pub environment: Environment,
    pub downloads: Arc<Downloads>,
}

#[derive(Default)]
pub struct Downloads(pub Mutex<Vec<String>>);

impl Progress for Downloads {
    fn started(&self, what: &str) {
        self.0.lock().unwrap().push(format!("started {what}"));
    }

    fn finished(&self, what: &str) {
        self.0.lock().unwrap().push(format!("finished {what}"));
    }
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let environment = Environment::default()
            .with("HOME", folder.path().join("home"))
            .with("PATH", std::env::var_os("PATH").unwrap());
        let downloads = Arc::<Downloads>::default();
        let options = Options { progress: downloads.clone(), ..Options::default() };
        Self { folder, options, environment, downloads }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn set(&mut self, variable: &str, value: impl AsRef<Path>) {
        self.environment = self.environment.clone().with(variable, value.as_ref());
    }

    pub fn helm(&self, arguments: &[&str]) -> String {
        run(helm(&self.path("home")).current_dir(self.folder.path()).args(arguments))
    }

    pub fn resolver(&self) -> Resolver {
        let cache = Arc::new(Cache::open(&self.path("cache")));
        let lock = Lock::read(&self.path("tierup.lock")).unwrap();
        Resolver::in_environment(cache, lock, self.options.clone(), self.environment.clone())
    }

    /// One whole run, as `build` makes it: every chart is read, and the lock is saved.
    pub fn build(&self, sources: &[&Source]) -> Result<Vec<Built>> {
        let resolver = self.resolver();
        let built = resolver
            .resolve(sources)?
            .iter()
            .map(|chart| Built::of(chart))
            .collect::<Result<_>>()?;
        self.save(&resolver.lock());
        Ok(built)
    }

    pub fn one(&self, source: &Source) -> Built {
        self.build(&[source]).unwrap_or_else(|error| panic!("{error}")).remove(0)
    }

    pub fn error(&self, source: &Source) -> String {
        self.build(&[source]).unwrap_err().to_string()
    }

    /// What `update` would print.
    pub fn update(&self, sources: &[&Source]) -> Vec<String> {
        let resolver = self.resolver();
        let moves = resolver.update(&[TargetCharts::plain(sources)], &[]).unwrap().moves;
        self.save(&resolver.lock());
        moves.iter().map(ToString::to_string).collect()
    }

    pub fn save(&self, lock: &Lock) {
        lock.write(&self.path("tierup.lock")).unwrap();
    }

    /// Empty where there is no lock.
    pub fn lock_text(&self) -> String {
        fs::read_to_string(self.path("tierup.lock")).unwrap_or_default()
    }

    pub fn empty_cache(&self) {
        fs::remove_dir_all(self.path("cache")).unwrap();
    }

    pub fn blobs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("cache/v1/blobs")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// The lock and every file of the cache.
    pub fn everything_stored(&self) -> String {
        let files = self.blobs().into_iter().chain([self.path("cache/v1/index.sqlite")]);
        let bytes: Vec<u8> = files.flat_map(|file| fs::read(file).unwrap_or_default()).collect();
        self.lock_text() + &String::from_utf8_lossy(&bytes)
    }

    pub fn local(&self, path: &str) -> Source {
        self.written(path, ChartSource::Local(self.path(path)))
    }

    /// An empty `version` is one that is left out.
    pub fn repo(&self, url: &str, name: &str, version: &str) -> Source {
        let chart =
            RemoteChart::Repository { url: url.into(), name: name.into(), version: given(version) };
        self.written(url, ChartSource::Remote(chart))
    }

    pub fn oci(&self, reference: &str, version: &str) -> Source {
        let chart = RemoteChart::Oci { reference: reference.into(), version: given(version) };
        self.written(reference, ChartSource::Remote(chart))
    }

    pub fn git(&self, url: &str, path: &str, rev: &str) -> Source {
        let chart = RemoteChart::Git { url: url.into(), path: path.into(), rev: given(rev) };
        self.written(url, ChartSource::Remote(chart))
    }

    /// As if on line 2 of a recipe.
    fn written(&self, place: &str, value: ChartSource) -> Source {
        let text = format!("release app {{\n  chart = {place:?}\n}}\n");
        let range = text.find('"').unwrap()..text.rfind('"').unwrap() + 1;
        let file = Arc::new(SourceFile { path: self.path("recipe.tier"), text });
        Spanned { value, span: Span { file, range } }
    }
}

fn given(text: &str) -> Option<String> {
    Some(text.to_owned()).filter(|text| !text.is_empty())
}

/// All that a bundle takes from a chart.
#[derive(Debug, PartialEq)]
pub struct Built {
    pub version: String,
    pub link: Option<tierup_lang::RemoteChart>,
    pub chart: Arc<tierup_registry::Chart>,
    pub archive: Vec<u8>,
}

impl Built {
    fn of(resolved: &ResolvedChart) -> Result<Self> {
        let (chart, archive) = (resolved.load()?, resolved.archive()?);
        assert_eq!(chart.digest(), resolved.digest);
        Ok(Self { version: resolved.version.clone(), link: resolved.link.clone(), chart, archive })
    }

    pub fn file(&self, path: &str) -> &str {
        str::from_utf8(&self.chart.files[path]).unwrap()
    }

    /// What `write_chart` was given.
    pub fn text(&self) -> &str {
        self.file("templates/map.yaml").split('"').nth(1).unwrap()
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes)
        .iter()
        .fold("sha256:".into(), |hex, byte| format!("{hex}{byte:02x}"))
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
