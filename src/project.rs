//! A recipe on disk, with the lock beside it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tierup_lang::{ChartSource, Diagnostic, Error, Recipe, Result, Target};
use tierup_registry::{BUILTINS, Lock, would_load};

pub const RECIPE_FILE: &str = "recipe.tier";
pub const LOCK_FILE: &str = "tierup.lock";

pub struct Project {
    pub recipe: Recipe,
    /// The recipe's own file.
    pub path: PathBuf,
}

impl Project {
    /// `path` is a recipe or its folder.
    pub fn open(path: &Path) -> Result<Self> {
        let path = Self::file(path);
        if !path.exists() {
            return Err(Diagnostic::error(format!("there is no recipe at {}", path.display()))
                .help("name a .tier file or its folder, or start one with `tierup init`")
                .into());
        }
        Ok(Self { recipe: Recipe::load(&path, BUILTINS)?, path })
    }

    /// The recipe's own file, given that or its folder.
    pub fn file(path: &Path) -> PathBuf {
        let path = if path.is_dir() { path.join(RECIPE_FILE) } else { path.into() };
        path.strip_prefix(".").map_or(path.clone(), Path::to_path_buf)
    }

    pub fn lock_path(&self) -> PathBuf {
        self.path.with_file_name(LOCK_FILE)
    }

    pub fn lock(&self) -> Result<Lock> {
        Lock::read(&self.lock_path())
    }

    /// Waits for any other command that moves pins. The turn lasts for as long as the file is open.
    pub fn take_turn(&self) -> Result<fs_err::File> {
        // Not the lock itself, which is replaced by a rename.
        let recipe = fs_err::File::open(&self.path)?;
        recipe.file().lock()?;
        Ok(recipe)
    }

    /// Refuses a lock with pins of a target that is gone: if that was renamed, it would fall back to older charts.
    pub fn lock_to_build(&self) -> Result<Lock> {
        let (lock, names) = (self.lock()?, self.recipe.target_names());
        let gone =
            lock.targets().filter(|it| names.binary_search_by(|name| (**name).cmp(it)).is_err());
        let error = |name| {
            Diagnostic::error(format!(
                "{} has pins for the target `{name}`, which the recipe lacks",
                self.lock_path().display()
            ))
            .help(format!(
                "if you renamed it, rename it in the lock's `[target.\"{name}\"...]` lines too"
            ))
            .help("if you removed it, run `tierup lock --prune`")
        };
        Error::unless_empty(gone.map(error).collect()).map(|()| lock)
    }

    /// Where the bundle goes unless told otherwise.
    pub fn bundle_folder(&self) -> PathBuf {
        Self::bundle_beside(&self.path)
    }

    pub fn bundle_beside(recipe_file: &Path) -> PathBuf {
        recipe_file.with_file_name("bundle")
    }
}

/// A chart that held its own bundle would change with every build.
pub fn require_outside_charts(targets: &[Target], output: &Path) -> Result<()> {
    let mut seen = HashSet::new();
    for release in targets.iter().flat_map(|target| target.releases.values()) {
        if let ChartSource::Local(folder) = &release.chart.value
            && seen.insert(folder)
            && would_load(folder, output)?
        {
            let cause = format!("{} lies inside the chart of `{}`", output.display(), release.key);
            let remedy = "list it in the chart's `.helmignore`, or build elsewhere with `-o`";
            return Err(Diagnostic::error(cause).at(&release.chart.span).help(remedy).into());
        }
    }
    Ok(())
}

/// Fails unless each key names a release of some target.
pub fn require_releases(targets: &[Target], keys: &[String]) -> Result<()> {
    let known = || targets.iter().flat_map(|target| target.releases.keys()).map(String::as_str);
    require_among(known, keys)
}

pub fn require_among<'a, I: Iterator<Item = &'a str>>(
    known: impl Fn() -> I,
    keys: &[String],
) -> Result<()> {
    let unknown = keys.iter().filter(|key| !known().any(|known| known == *key));
    let diagnostic = |key: &String| {
        Diagnostic::error(format!("there is no release `{key}`")).suggest(key, known())
    };
    Error::unless_empty(unknown.map(diagnostic).collect())
}
