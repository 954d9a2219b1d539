//! Compares new bundles with those on disk, checks what they would delete, and writes them all or none.

use std::path::{Path, PathBuf};

use tierup_base::parallel::first_then_rest;
use tierup_lang::{Diagnostic, Error, Result};
use tierup_registry::Resolver;

use crate::bundle::{Bundle, OutputFolder, PlanFile, SourceReaders, Update};
use crate::compile::Compiler;
use crate::diff::guard::Guard;
use crate::hazard::Allow;
use crate::project::Project;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Write nothing.
    Check,
    Write,
    /// Also write over files that were edited by hand, or that tierup did not write.
    Overwrite,
}

pub struct BuildOptions<'a> {
    pub project: &'a Project,
    /// The folder of the bundle, or of the targets' bundles.
    pub root: &'a Path,
    pub mode: Mode,
    /// Whether every target is built in full. Only then are the bundles of former targets removed.
    pub is_complete: bool,
    pub allow: &'a [Allow],
    pub sources: &'a SourceReaders,
}

/// All that a build would change. It holds the lock on the output folder.
pub struct Transaction {
    output: OutputFolder,
    /// One for each new bundle, in their order.
    pub updates: Vec<Update>,
    /// One for each bundle that is to be removed.
    pub removals: Vec<Update>,
    /// In a check, a warning for each file that a build would refuse to write over.
    pub conflicts: Vec<Diagnostic>,
    /// An error for each deletion that is not allowed, and a warning where nothing is known.
    pub hazards: Vec<Diagnostic>,
    /// The folders of the targets that had no earlier bundle to be checked against.
    pub without_baseline: Vec<PathBuf>,
}

impl Transaction {
    pub fn prepare(
        bundles: &[Bundle],
        options: &BuildOptions,
        compiler: &Compiler,
        resolver: &Resolver,
    ) -> Result<Self> {
        let output = match options.mode {
            Mode::Check => OutputFolder::for_reading(options.root),
            Mode::Write | Mode::Overwrite => OutputFolder::for_writing(options.root),
        }?;
        let compare = |bundle: &Bundle| output.compare(bundle, options.sources, &compiler.cache);
        let mut updates = Error::gather(first_then_rest(bundles, compare))?;

        // Only a target that changes can take over from another.
        let is_same = |(new, update): (&Bundle, &Update)| {
            update.old.as_ref().is_some_and(|old| old.is_same_as(&new.plan))
        };
        let needs_others = options.is_complete || !bundles.iter().zip(&updates).all(is_same);
        let built = bundles.iter().map(|bundle| bundle.plan.target.as_deref());
        let others = if needs_others { output.others(built)? } else { Vec::new() };
        let names = options.project.recipe.target_names();
        let has_names = bundles.iter().any(|bundle| bundle.plan.target.is_some());
        let is_gone = |old: &PlanFile| {
            !(has_names && old.target.as_ref().is_some_and(|name| names.contains(name)))
        };
        let guard = Guard::new(&compiler.renderer, resolver, options.allow);
        let findings = guard.check(bundles, &mut updates, &others, is_gone)?;

        let mut removals = if options.is_complete { others } else { Vec::new() };
        removals.iter_mut().try_for_each(Update::remove)?;
        let conflicts = removals.iter().chain(&updates).flat_map(|update| update.conflicts.clone());
        let conflicts = match options.mode {
            Mode::Check => conflicts.map(|it| Diagnostic { is_warning: true, ..it }).collect(),
            Mode::Write => Error::unless_empty(conflicts.collect()).map(|()| Vec::new())?,
            Mode::Overwrite => Vec::new(),
        };
        let (hazards, without_baseline) = (findings.diagnostics, findings.without_baseline);
        Ok(Self { output, updates, removals, conflicts, hazards, without_baseline })
    }

    /// Whether it would delete data that the user has not agreed to lose.
    pub fn is_destructive(&self) -> bool {
        self.hazards.iter().any(|hazard| !hazard.is_warning)
    }

    pub fn files_written(&self) -> usize {
        self.all().map(Update::written).sum()
    }

    pub fn files_removed(&self) -> usize {
        self.all().map(Update::removed).sum()
    }

    /// `write_lock` runs once every file is staged, and before any takes its place.
    pub fn commit(&self, write_lock: impl FnOnce() -> Result<()>) -> Result<()> {
        self.output.apply(&Vec::from_iter(self.all()), write_lock)
    }

    fn all(&self) -> impl Iterator<Item = &Update> {
        self.removals.iter().chain(&self.updates)
    }
}
