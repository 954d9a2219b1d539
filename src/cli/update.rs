use clap::Args;
use tierup_lang::{Diagnostic, Request, Result, Target};
use tierup_registry::Upgrade;

use super::Session;
use super::options::ReleaseSelection;
use crate::compile::charts_needed;
use crate::project::Project;

#[derive(Args)]
#[command(after_help = "Examples:
  tierup update -t dev
  tierup update -t prod --from dev
  tierup update keda cert-manager --recipe platform/ --dry-run")]
pub struct Update {
    #[command(flatten)]
    chosen: ReleaseSelection,
    /// Take exactly the pins that this target has
    #[arg(long, value_name = "TARGET")]
    from: Option<String>,
    /// Say what would move, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Update {
    pub fn run(self, session: &Session) -> Result<()> {
        let project = Project::open(&self.chosen.recipe)?;
        let (targets, _turn) = (self.chosen.evaluate(&project)?, project.take_turn()?);
        let is_everything = self.chosen.is_everything() && self.from.is_none();
        let (charts, all) = (
            Vec::from_iter(targets.iter().map(|it| self.chosen.narrow(charts_needed(it)))),
            project.recipe.target_names(),
        );
        let stored = if is_everything { project.lock() } else { project.lock_to_build() }?;
        let resolver = session.compiler().resolver(stored, false, false);
        let origin =
            self.from.as_ref().map(|name| self.origin(&project, name, &targets)).transpose()?;
        let Upgrade { moves, warnings } = match &origin {
            Some(origin) => resolver.promote(&charts_needed(origin), &charts, &all)?,
            None => resolver.update(&charts, &all)?,
        };
        let lock = if is_everything { resolver.pruned_lock() } else { resolver.lock() };
        if !self.dry_run {
            lock.write(&project.lock_path())?;
        }
        session.report(&warnings);
        session.print(&moves.iter().map(|it| format!("{it}\n")).collect::<String>())?;
        match &self.from {
            _ if !moves.is_empty() && self.dry_run => session.say("nothing was written"),
            _ if !moves.is_empty() => {}
            Some(origin) => session.say(&format!("every pin is already that of {origin}")),
            None => session.say("every pin is already the newest that the recipe allows"),
        }
        Ok(())
    }

    fn origin(&self, project: &Project, name: &str, targets: &[Target]) -> Result<Target> {
        let request = Request { targets: vec![name.into()], ..self.chosen.selection.request() };
        match <[_; 1]>::try_from(project.recipe.evaluate(&request)?) {
            Ok([origin]) if targets.iter().any(|it| it.name != origin.name) => Ok(origin),
            Ok(_) => Err(Diagnostic::error(format!("`{name}` would only be promoted to itself"))
                .help("name the targets that are to get its pins with `-t`")
                .into()),
            Err(_) => Err(Diagnostic::error(format!(
                "`--from` takes one target, and `{name}` matches several"
            ))
            .into()),
        }
    }
}
