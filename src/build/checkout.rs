//! Whether a controller will find a bundle once it is committed.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tierup_lang::Diagnostic;
use tierup_registry::Git;

use crate::bundle::Bundle;
use crate::text::{count, first_few};

/// For bundles that have just been written, each with its folder in `root`. None outside a git
/// repository, or without git.
pub fn checkout_warnings(written: &[(&Bundle, &Path)], root: &Path) -> Vec<Diagnostic> {
    // Each run of git reads the whole index, so the bundles share its answers.
    let shared = LazyCell::new(|| Checkout::at(root));
    let warning = |&(bundle, folder): &(&Bundle, &Path)| {
        let wanted = bundle.settings.output.path()?;
        let may_have_own_repository = folder.is_symlink() || folder.join(".git").exists();
        if may_have_own_repository || written.len() == 1 {
            Checkout::at(folder)?.warning(bundle, Path::new(""), wanted)
        } else {
            shared.as_ref()?.warning(bundle, folder.strip_prefix(root).ok()?, wanted)
        }
    };
    written.iter().filter_map(warning).collect()
}

/// What git says of a folder.
struct Checkout {
    /// The folder's path in its repository.
    prefix: PathBuf,
    /// The files in it that a commit would leave out, relative to it.
    ignored: HashSet<PathBuf>,
}

impl Checkout {
    fn at(folder: &Path) -> Option<Self> {
        let git = |arguments: &[&str]| {
            Some(String::from_utf8_lossy(&Git::at(folder).run(arguments).ok()?).into_owned())
        };
        let prefix = git(&["rev-parse", "--show-prefix"])?.trim_end_matches('\n').into();
        let ignored = git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]);
        let ignored = ignored.unwrap_or_default().split('\0').map(PathBuf::from).collect();
        Some(Self { prefix, ignored })
    }

    /// For a bundle at `below` in this folder, which the controller looks for at `wanted`.
    fn warning(&self, bundle: &Bundle, below: &Path, wanted: &str) -> Option<Diagnostic> {
        let place = self.prefix.join(below);
        let place = place.to_string_lossy();
        let place = Some(place.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(".");
        if place != wanted {
            let tool = bundle.plan.output;
            let warning = Diagnostic::warning(format!(
                "the bundle is at `{place}` of its git repository, and `{tool}.path` says `{wanted}`"
            ));
            return Some(warning.help(
                "make the two agree, with `-o` or in the recipe, unless you copy the bundle there",
            ));
        }
        let is_ignored = |path: &&String| self.ignored.contains(&below.join(path));
        let ignored = Vec::from_iter(bundle.files.keys().filter(is_ignored));
        (!ignored.is_empty()).then(|| {
            let (files, paths) = (count(ignored.len(), "file"), first_few(&ignored, 3));
            Diagnostic::warning(format!("git ignores {files} of the bundle: {paths}"))
                .help(format!("add `!/{place}/**` to the end of `.gitignore`"))
        })
    }
}
