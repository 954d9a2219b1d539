//! Where a side of a diff is: a recipe or a built bundle, on disk or in a git revision.

use std::path::{Path, PathBuf};

use tierup_lang::{Diagnostic, Result};

use super::git::Checkout;
use crate::bundle::{self, PLAN_FILE, PlanFile};
use crate::project::RECIPE_FILE;

pub struct Location {
    pub(super) label: String,
    pub(super) kind: Kind,
    pub(super) checkout: Option<Checkout>,
}

#[derive(Clone)]
pub enum Kind {
    Recipe(PathBuf),
    /// A bundle, or a folder with one for each target. It may hold none yet.
    Bundles(PathBuf),
}

impl Location {
    /// A recipe or a bundle if the path names one, or else `REV` or `REV:path`.
    pub fn named(argument: &Path, recipe: &Path) -> Result<Self> {
        let label = argument.display().to_string();
        if let Some(kind) = Kind::at(argument)? {
            return Ok(Self { label, kind, checkout: None });
        }
        // The colons of `main@{2025-01-01 12:00}` belong to the revision.
        let start = label.find("@{").and_then(|_| label.find('}')).unwrap_or(0);
        let (revision, path) = match label[start..].find(':').map(|at| start + at) {
            Some(at) => (&label[..at], Some(Path::new(&label[at + 1..]))),
            None => (label.as_str(), None),
        };
        let checkout = Checkout::of(revision, recipe)?;
        let place = path.map_or_else(|| checkout.counterpart(recipe), |it| checkout.find(it))?;
        let kind = Kind::at(&place)?.ok_or_else(|| {
            let place = checkout.rename(&place.display().to_string());
            Diagnostic::error(format!("there is no recipe or bundle at {place}"))
                .help(format!("if it was elsewhere then, name it as `{revision}:PATH`"))
        })?;
        Ok(Self { label, kind, checkout: Some(checkout) })
    }

    pub fn recipe(path: &Path) -> Self {
        Self { label: path.display().to_string(), kind: Kind::Recipe(path.into()), checkout: None }
    }

    pub fn bundles(root: &Path) -> Self {
        Self { label: root.display().to_string(), kind: Kind::Bundles(root.into()), checkout: None }
    }

    /// The target whose own bundle this is, such as `prod` for `bundle/prod`.
    pub(super) fn single_target(&self) -> Option<String> {
        let Kind::Bundles(root) = &self.kind else { return None };
        PlanFile::read(root).ok()??.target
    }
}

impl Kind {
    /// `None` where the path names neither.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        Ok(if path.ends_with(PLAN_FILE) && path.is_file() {
            Some(Self::Bundles(path.with_file_name(".")))
        } else if path.is_file() || path.join(RECIPE_FILE).is_file() {
            Some(Self::Recipe(path.into()))
        } else if path.is_dir() && !bundle::bundles_in(path)?.is_empty() {
            Some(Self::Bundles(path.into()))
        } else {
            None
        })
    }
}
