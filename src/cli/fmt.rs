use std::path::PathBuf;

use clap::Args;
use tierup_lang::{Error, Result, format};
use tierup_registry::replace_file;

use super::{Outcome, Session};
use crate::project::{Project, RECIPE_FILE};

#[derive(Args)]
#[command(after_help = "Example:\n  tierup fmt --check")]
pub struct Fmt {
    /// Recipes, or their folders
    #[arg(value_name = "RECIPE", default_value = RECIPE_FILE)]
    recipes: Vec<PathBuf>,
    /// Write nothing; list the files that would change, and exit 2 if any would
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let projects = Error::gather(self.recipes.iter().map(|path| Project::open(path)))?;
        let files = projects.iter().flat_map(|project| project.recipe.files());
        let mut changed = Error::gather(files.map(|file| Ok((file, format(file)?))))?;
        changed.retain(|(file, formatted)| file.text != *formatted);
        changed.sort_by_key(|(file, _)| &file.path);
        changed.dedup_by_key(|(file, _)| &file.path);
        for (file, formatted) in &changed {
            if !self.check {
                replace_file(&file.path, formatted)?;
            }
            session.print(&format!("{}\n", file.path.display()))?;
        }
        Ok(if self.check && !changed.is_empty() { Outcome::Differences } else { Outcome::Done })
    }
}
