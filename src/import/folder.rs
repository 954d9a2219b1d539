//! The folder that an import writes: all of it or nothing, and never over a file.

use std::collections::HashSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tierup_base::paths::tidy;
use tierup_base::process::Scratch;
use tierup_lang::{Diagnostic, Error, Request, Result, Value};

use super::draft::{Draft, Files};
use super::print;
use crate::bundle::Readers;
use crate::diff::compare_inputs;
use crate::project::{LOCK_FILE, Project, RECIPE_FILE};

pub struct Folder {
    /// As the user named it.
    pub path: PathBuf,
    /// Without links, so that a way up from it leads where its text says.
    pub(super) absolute: PathBuf,
}

impl Folder {
    /// Fails at once if the folder holds a recipe.
    pub fn new(path: &Path) -> Result<Self> {
        let whole = std::path::absolute(path)?;
        let existing = nearest_existing(&whole);
        if !existing.is_dir() {
            let message = format!("{} is a file, so it cannot hold a recipe", existing.display());
            return Err(Diagnostic::error(message).help("name a folder with `-o`").into());
        }
        let rest = whole.strip_prefix(existing).unwrap_or(&whole);
        let absolute = tidy(&fs_err::canonicalize(existing)?.join(rest));
        let folder = Self { path: path.into(), absolute };
        folder.require_absent([RECIPE_FILE, LOCK_FILE]).map(|()| folder)
    }

    pub fn write(&self, draft: &Draft) -> Result<()> {
        let files = print::files(draft)?;
        self.require_absent(files.keys().map(String::as_str))?;
        let scratch = Scratch::within(nearest_existing(&self.absolute))?;
        let staged = stage(&scratch, &files, draft, &self.absolute)?;
        if !self.absolute.exists() {
            create_parent(&self.absolute)?;
            return Ok(fs_err::rename(staged, &self.absolute)?);
        }
        // The recipe last: until it is there, no one takes the folder for finished.
        for path in
            files.keys().filter(|file| *file != RECIPE_FILE).map(|it| &**it).chain([RECIPE_FILE])
        {
            create_parent(&self.absolute.join(path))?;
            fs_err::rename(staged.join(path), self.absolute.join(path))?;
        }
        Ok(())
    }

    /// Replaces the recipe that `write` wrote. The draft must name the same files.
    pub fn rewrite(&self, draft: &Draft) -> Result<()> {
        let scratch = Scratch::within(&self.absolute)?;
        let staged = stage(&scratch, &print::files(draft)?, draft, &self.absolute)?;
        Ok(fs_err::rename(staged.join(RECIPE_FILE), self.absolute.join(RECIPE_FILE))?)
    }

    fn require_absent<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let in_the_way = |path: &str| {
            let is_taken = |part: &&Path| {
                let whole = self.absolute.join(part);
                whole.symlink_metadata().is_ok() && (*part == Path::new(path) || !whole.is_dir())
            };
            let taken = self.path.join(Path::new(path).ancestors().find(is_taken)?);
            let error = Diagnostic::error(format!("{} already exists", taken.display()));
            Some(error.help("an import overwrites nothing: name another folder with `-o`"))
        };
        Error::unless_empty(paths.into_iter().filter_map(in_the_way).take(1).collect())
    }
}

/// Writes the files aside, and makes sure that they say what the draft does.
fn stage(scratch: &Scratch, files: &Files, draft: &Draft, folder: &Path) -> Result<PathBuf> {
    let staged = scratch.path().join("recipe");
    let sources = draft.sources.iter().filter(|path| path.is_file());
    let (private, public): (Vec<_>, Vec<_>) =
        sources.partition(|path| Readers::of(path, nearest_existing(folder)) != Readers::Everyone);
    let is_sensitive = draft.holds_secrets || !private.is_empty();
    let public: HashSet<_> =
        public.into_iter().filter(|_| is_sensitive).flat_map(fs_err::read).collect();
    for (path, bytes) in files {
        create_parent(&staged.join(path))?;
        fs_err::write(staged.join(path), bytes)?;
        // A template may take from any source, so only a copy of a public file is surely public.
        if is_sensitive && !public.contains(&**bytes) {
            fs_err::set_permissions(staged.join(path), Permissions::from_mode(0o600))?;
        }
    }
    let targets = Project::open(&staged)?.recipe.evaluate(&Request::default());
    let unfit = |error: Diagnostic| error.note("this is the recipe that the import would write");
    for target in targets.map_err(|error| error.map(unfit))? {
        let wanted =
            draft.targets.iter().filter(|it| it.name.as_ref().is_none_or(|it| *it == target.name));
        for block in wanted.flat_map(|it| &it.releases).filter(|block| block.is_applied()) {
            let values = target.releases.get(&block.key).map_or(&Value::Null, |it| &it.values);
            let changed = compare_inputs(values, &block.fields["values"]);
            if let Some(first) = changed.first().filter(|it| !it.path.is_empty()) {
                let (path, key) = (Vec::from_iter(first.keys()).join("."), &block.key);
                let message = format!("the recipe would change `{path}` in the values of `{key}`");
                return Err(Diagnostic::error(message).note("this is a fault in tierup").into());
            }
        }
    }
    Ok(staged)
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|folder| folder.exists()).unwrap_or(path)
}

fn create_parent(path: &Path) -> Result<()> {
    Ok(path.parent().map_or(Ok(()), fs_err::create_dir_all)?)
}
