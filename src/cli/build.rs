use std::path::{Path, PathBuf};

use clap::Args;
use console::style;
use rayon::prelude::*;
use tierup_lang::Result;

use super::options::{Checks, Pinning, RecipeOptions};
use super::{Outcome, Session};
use crate::build::{
    self, BuildInputs, BuildOptions, LevelState, Mode, Transaction, UpToDate, describe_changes,
};
use crate::bundle::{Bundle, Footprint, SourceReaders, Update};
use crate::hazard::Allow;
use crate::project::require_outside_charts;
use crate::text::{count, first_few};

#[derive(Args)]
#[command(after_help = "Examples:
  tierup build
  tierup build platform/ -t 'prod-*' --locked
  tierup build --only keda -o /tmp/keda
  tierup build --allow crd-deleted:widgets.example.com")]
pub struct Build {
    #[command(flatten)]
    recipe: RecipeOptions,
    /// Where to write [default: bundle/ beside the recipe]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write nothing, and exit 2 if anything would change
    #[arg(long)]
    check: bool,
    /// Overwrite files that were edited by hand, or that tierup did not write
    #[arg(long)]
    force: bool,
    /// Only this release and what it needs; repeatable
    #[arg(long, value_name = "RELEASE", requires = "output")]
    only: Vec<String>,
    /// Write a change though it deletes a CRD or data; repeatable
    #[arg(long, value_name = "HAZARD[:OBJECT]")]
    allow: Vec<Allow>,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    pinning: Pinning,
}

impl Build {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let request = self.recipe.selection.request();
        let evaluate = || -> Result<_> {
            let project = self.recipe.open()?;
            let targets = build::targets(&project, &request, &self.only)?;
            Ok((project, targets))
        };
        let (project, targets) = rayon::join(evaluate, || session.compiler().cache.connect()).0?;
        let root = self.output.clone().unwrap_or_else(|| project.bundle_folder());
        require_outside_charts(&targets, &root)?;
        let resolver = self.pinning.resolver(session, &project)?;
        let pinned_before = resolver.lock().len();
        let compiler = session.compiler();
        let resolved = compiler.resolve(&targets, &resolver)?;
        let lock = resolver.lock();
        let new_pins = lock.len() - pinned_before;

        let options = BuildOptions {
            project: &project,
            root: &root,
            mode: self.mode(),
            is_complete: self.recipe.selection.has_all_targets() && self.only.is_empty(),
            allow: &self.allow,
            sources: &SourceReaders::default(),
        };
        let is_strict = self.checks.strict;
        let inputs =
            BuildInputs::of(&resolved, &request, &self.only, is_strict, &options, compiler);
        // Compiling reports what keeps the inputs from being read, along with any other error.
        let inputs = inputs.ok();
        if let Some(build) =
            inputs.as_ref().filter(|_| new_pins == 0).and_then(BuildInputs::up_to_date)
        {
            return report_up_to_date(build, &root, session);
        }

        let bundles = compiler.compile(&resolved, &self.only)?;
        let warnings = self.checks.run(session, &bundles)?;
        session.report(&warnings.all);
        let transaction = Transaction::prepare(&bundles, &options, compiler, &resolver)?;
        session.report(&transaction.conflicts);
        session.report_unmasked(transaction.hazards.clone());
        if !self.check && transaction.is_destructive() {
            session.say("nothing was written");
            return Ok(Outcome::Destructive);
        }
        // Before the old files go, since it reads them.
        let Transaction { updates, removals, without_baseline, .. } = &transaction;
        let mut report: String = (&bundles, updates).into_par_iter().map(describe).collect();
        report.extend(removals.iter().map(|it| format!("{}  removed\n", it.folder.display())));
        if !self.check {
            transaction
                .commit(|| if new_pins > 0 { lock.write(&project.lock_path()) } else { Ok(()) })?;
        }
        session.print(&report)?;
        let written = bundles.iter().zip(updates).filter(|(_, it)| !self.check && !it.is_empty());
        let written = Vec::from_iter(written.map(|(bundle, it)| (bundle, &*it.folder)));
        session.report(&build::checkout_warnings(&written, &root));

        if !without_baseline.is_empty() {
            let folders = first_few(without_baseline.iter().map(|it| it.display()), 3);
            session.say(&format!(
                "note: no earlier bundle in {folders}, so nothing was checked for deletion; if a cluster runs one, see `tierup diff REVISION`"
            ));
        }

        let (written, removed) = (transaction.files_written(), transaction.files_removed());
        let (pin, write, remove) = if self.check {
            ("would pin", "would write", "remove")
        } else {
            ("pinned", "wrote", "removed")
        };
        if new_pins > 0 {
            session.say(&format!(
                "{pin} {} in {}",
                count(new_pins, "chart"),
                project.lock_path().display()
            ));
        }
        session.say(&match (count(written, "file"), removed) {
            _ if written + removed == 0 => up_to_date(&root),
            (files, 0) => format!("{write} {files} in {}", root.display()),
            (files, _) => format!("{write} {files} and {remove} {removed} in {}", root.display()),
        });
        let differs = self.check && written + removed + new_pins > 0;
        if let Some(inputs) = inputs.filter(|_| !differs && warnings.are_lasting) {
            inputs.leave_receipt(&transaction, &warnings.all);
        }
        Ok(if differs { Outcome::Differences } else { Outcome::Done })
    }

    fn mode(&self) -> Mode {
        match (self.check, self.force) {
            (true, _) => Mode::Check,
            (false, true) => Mode::Overwrite,
            (false, false) => Mode::Write,
        }
    }
}

fn report_up_to_date(build: UpToDate, root: &Path, session: &Session) -> Result<Outcome> {
    session.report(&build.warnings);
    session.print(&String::from_iter(build.bundles.iter().map(describe_unchanged)))?;
    session.say(&up_to_date(root));
    Ok(Outcome::Done)
}

fn up_to_date(root: &Path) -> String {
    format!("{} is up to date", root.display())
}

fn describe_unchanged(bundle: &Footprint) -> String {
    let line = |name: &str| format!("{name}  {}\n", style("unchanged").dim());
    let levels = || (0..bundle.levels).map(|number| line(&format!("level-{number}"))).collect();
    bundle.target.as_deref().map_or_else(levels, line)
}

fn describe((bundle, update): (&Bundle, &Update)) -> String {
    if update.is_empty() {
        return describe_unchanged(&update.footprint);
    }
    let (mut text, mut indent) = (String::new(), "");
    if let Some(target) = &bundle.plan.target {
        (text, indent) = (format!("{}\n", style(target).bold()), "  ");
    }
    let changes = describe_changes(&update.folder, update.old.as_ref(), bundle);
    for (number, change) in changes.into_iter().enumerate() {
        let state = match change.state {
            LevelState::Added => style("added  ").green(),
            LevelState::Changed => style("changed").yellow(),
            LevelState::Removed => style("removed").red(),
            LevelState::Unchanged => style("unchanged").dim(),
        };
        text += &format!("{indent}level-{number}  {state}");
        let line_break = format!("\n{indent}{:1$}", "", format!("level-{number}  changed").len());
        let reasons: Vec<_> = change.reasons.iter().map(|reason| format!("  {reason}")).collect();
        text.extend([&reasons.join(&line_break), "\n"]);
    }
    text
}
