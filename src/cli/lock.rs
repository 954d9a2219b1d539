use clap::Args;
use tierup_lang::Result;

use super::Session;
use super::options::RecipeOptions;
use crate::compile::charts_needed;
use crate::text::count;

#[derive(Args)]
#[command(after_help = "Example:\n  tierup lock && git add tierup.lock")]
pub struct Lock {
    #[command(flatten)]
    recipe: RecipeOptions,
    /// Also drop the pins that no target asks for
    #[arg(long, conflicts_with_all = ["targets", "params"])]
    prune: bool,
    /// Fail rather than use the network
    #[arg(long)]
    offline: bool,
}

impl Lock {
    pub fn run(self, session: &Session) -> Result<()> {
        let project = self.recipe.open()?;
        let targets = project.recipe.evaluate(&self.recipe.selection.request())?;
        let _turn = project.take_turn()?;
        let resolver = session.compiler().resolver(project.lock()?, false, self.offline);
        let before = resolver.lock().len();
        resolver.resolve_targets(&Vec::from_iter(targets.iter().map(charts_needed)))?;
        let whole = resolver.lock();
        let lock = if self.prune { resolver.pruned_lock() } else { whole.clone() };
        lock.write(&project.lock_path())?;
        session.say(&format!(
            "{} pins {}: {} new, {} dropped",
            project.lock_path().display(),
            count(lock.len(), "chart"),
            whole.len() - before,
            whole.len().saturating_sub(lock.len()),
        ));
        Ok(())
    }
}
