//! Whether a controller will find a bundle once it is committed.

use std::path::Path;

use tierup_lang::Diagnostic;
use tierup_registry::Git;

use crate::bundle::Bundle;
use crate::text::{count, first_few};

/// For a bundle that has just been written. None outside a git repository, or without git.
pub fn checkout_warnings(bundle: &Bundle, folder: &Path) -> Vec<Diagnostic> {
    let git = |arguments: &[&str]| {
        Some(String::from_utf8_lossy(&Git::at(folder).run(arguments).ok()?).into_owned())
    };
    let Some(wanted) = bundle.settings.output.path() else { return Vec::new() };
    let Some(prefix) = git(&["rev-parse", "--show-prefix"]) else { return Vec::new() };
    let (place, tool) = (
        Some(prefix.trim_end_matches(['/', '\n'])).filter(|it| !it.is_empty()).unwrap_or("."),
        bundle.plan.output,
    );
    let mut warnings = Vec::new();
    if place != wanted {
        let warning = Diagnostic::warning(format!(
            "the bundle is at `{place}` of its git repository, and `{tool}.path` says `{wanted}`"
        ));
        warnings.push(warning.help(
            "make the two agree, with `-o` or in the recipe, unless you copy the bundle there",
        ));
    }
    let ignored =
        git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).unwrap_or_default();
    let ignored =
        Vec::from_iter(ignored.split('\0').filter(|path| bundle.files.contains_key(*path)));
    if place == wanted && !ignored.is_empty() {
        let warning = Diagnostic::warning(format!(
            "git ignores {} of the bundle: {}",
            count(ignored.len(), "file"),
            first_few(&ignored, 3)
        ));
        warnings.push(warning.help(format!("add `!/{place}/**` to the end of `.gitignore`")));
    }
    warnings
}
