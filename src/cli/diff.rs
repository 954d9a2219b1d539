use std::path::PathBuf;

use clap::Args;
use tierup_lang::{Error, Result};
use tierup_registry::Lock;

use super::options::{Checks, Pinning, Selection};
use super::{Outcome, Session};
use crate::diff::{self, Location, Options, output};
use crate::hazard::Allow;
use crate::project::{Project, RECIPE_FILE};

#[derive(Args)]
#[command(after_help = "Examples:
  tierup diff                      the built bundle against the recipe
  tierup diff origin/main --markdown --exit-code
  tierup diff v1.4:platform v1.5:platform -t 'prod-*'")]
pub struct Diff {
    /// A recipe, a bundle, or a git revision as REV or REV:PATH [default: the recipe's bundle]
    old: Option<PathBuf>,
    /// The same [default: the recipe]
    new: Option<PathBuf>,
    /// The recipe, or its folder: in the work tree, and in a revision that names no path
    #[arg(long, value_name = "RECIPE", default_value = RECIPE_FILE)]
    recipe: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Markdown that fits in a comment on a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Summarise nothing: show CRD schemas, and added and removed objects in full
    #[arg(long)]
    full: bool,
    /// Exit 2 if anything changes, and 3 if a change is destructive
    #[arg(long)]
    exit_code: bool,
    /// Accept a destructive change; repeatable
    #[arg(long, value_name = "HAZARD[:OBJECT]")]
    allow: Vec<Allow>,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    pinning: Pinning,
}

impl Diff {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let recipe = Project::file(&self.recipe);
        let source = |argument: &Option<PathBuf>, default| {
            argument.as_ref().map_or(Ok(default), |argument| Location::named(argument, &recipe))
        };
        let old = source(&self.old, Location::bundles(&Project::bundle_beside(&recipe)))?;
        let new = source(&self.new, Location::recipe(&recipe))?;
        let compiler = session.compiler();
        let sides =
            diff::load_sides([old, new], &self.selection.request(), &|project, targets| {
                compiler.bundles(targets, &self.pinning.resolver(session, project)?, &[])
            })?;

        // A bundle pins its linked charts itself. A lock only spares asking where they are.
        let lock = sides.iter().find_map(|side| side.project.as_ref()).map(Project::lock);
        let lock = lock.unwrap_or_else(|| Ok(Lock::default()))?;
        let resolver = &compiler.resolver(lock, false, self.pinning.offline);
        let options = Options { full: self.full, allow: &self.allow, resolver };
        let report = diff::compare(compiler, &sides, &options)?;
        match (self.json, self.markdown) {
            (true, _) => session.print_json(&report),
            (_, true) => session.print(&output::markdown(&report, self.full)),
            _ => session.print(&output::text(&report, self.full)),
        }?;
        let new = &sides[1];
        let warnings =
            self.checks.run(session, new.compiled()).map_err(|error| new.blame(error))?;
        session.report(&new.blame(Error(warnings.all)).0);
        Ok(match self.exit_code {
            true if report.is_blocked() => Outcome::Destructive,
            true if report.has_changes() => Outcome::Differences,
            _ => Outcome::Done,
        })
    }
}
