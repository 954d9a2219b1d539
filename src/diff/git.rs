//! The files of a git revision, in a scratch folder. The work tree and the index are left alone.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use tierup_base::process::Scratch;
use tierup_lang::{Diagnostic, Result};
use tierup_registry::{Git, GitError};

pub struct Checkout {
    revision: String,
    /// The top of the work tree.
    top: PathBuf,
    /// What stands for `top`. It lies as deep, so no relative path leads out of the scratch folder.
    root: PathBuf,
    _scratch: Scratch,
}

impl Checkout {
    /// `revision` of the repository that holds `path`, which need not exist any more.
    pub fn of(revision: &str, path: &Path) -> Result<Self> {
        let unknown = |cause: &str| {
            Diagnostic::error(format!("`{revision}` is no recipe, no bundle and no git revision"))
                .note(cause.trim())
        };
        let whole = located(path)?;
        let folder = whole.ancestors().find(|above| above.is_dir()).unwrap_or(&whole);
        let top = Git::at(folder).run(&["rev-parse", "--show-toplevel"]);
        let top = top.map_err(|error| unknown(&describe(error)))?;
        let top = PathBuf::from(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)));
        let wanted = format!("{revision}^{{tree}}");
        let tree = Git::at(&top).run(&["rev-parse", "--verify", "--end-of-options", &wanted]);
        let tree = tree.map_err(|_| {
            unknown(&format!("the repository at {} does not know it", top.display()))
                .help("check its spelling; a shallow clone may need `git fetch` first")
        })?;
        let scratch = Scratch::new()?;
        let root = scratch.path().join("tree").join(top.strip_prefix("/").unwrap_or(&top));
        write_tree(&top, String::from_utf8_lossy(&tree).trim(), &root, scratch.path())?;
        Ok(Self { revision: revision.into(), top, root, _scratch: scratch })
    }

    /// Where the revision has this path of the work tree.
    pub fn counterpart(&self, path: &Path) -> Result<PathBuf> {
        let whole = located(path)?;
        let inner = whole.strip_prefix(&self.top).map_err(|_| {
            Diagnostic::error(format!("{} is outside {}", path.display(), self.top.display()))
        })?;
        Ok(self.root.join(inner))
    }

    /// As in git's `REV:path`: from the top, unless it starts with `./` or `../`.
    pub fn find(&self, path: &Path) -> Result<PathBuf> {
        match path.components().next() {
            None | Some(Component::Normal(_)) => Ok(self.root.join(path)),
            Some(_) => self.counterpart(path),
        }
    }

    /// Spells the scratch paths in a message as `REV:path`.
    pub fn rename(&self, text: &str) -> String {
        let (root, name) = (self.root.display().to_string(), format!("{}:", self.revision));
        text.replace(&format!("{root}/"), &name).replace(&root, &name)
    }
}

/// Absolute, with the links and `..` of its existing folders resolved, as git reports paths.
fn located(path: &Path) -> Result<PathBuf> {
    let whole = std::path::absolute(path)?;
    let folder = whole.ancestors().find(|above| above.is_dir()).unwrap_or(&whole);
    let mut located = fs_err::canonicalize(folder)?;
    located.extend(whole.strip_prefix(folder).into_iter().flatten());
    Ok(located)
}

/// Writes out a tree with its submodules.
fn write_tree(repository: &Path, tree: &str, destination: &Path, scratch: &Path) -> Result<()> {
    let (git, failed) = (Git::at(repository), |error| Diagnostic::error(describe(error)));
    fs_err::create_dir_all(destination)?;
    git.write_tree(tree, destination, &scratch.join("index")).map_err(failed)?;
    let listing = git.run(&["ls-tree", "-r", "-z", tree]).map_err(failed)?;
    for entry in String::from_utf8_lossy(&listing).split('\0') {
        let link = entry.strip_prefix("160000 commit ").and_then(|link| link.split_once('\t'));
        let Some((commit, path)) = link else { continue };
        let submodule = repository.join(path);
        // One that is not at hand stays empty, which matters only if the recipe uses it.
        if submodule.join(".git").exists()
            && Git::at(&submodule).run(&["cat-file", "-e", commit]).is_ok()
        {
            write_tree(&submodule, commit, &destination.join(path), scratch)?;
        }
    }
    Ok(())
}

fn describe(error: GitError) -> String {
    match error {
        GitError::Io(error) => format!("cannot run git: {error}"),
        GitError::Failed(printed) => format!("git: {}", printed.trim_start_matches("fatal: ")),
    }
}
