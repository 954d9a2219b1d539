//! Arguments that several commands take.

use std::path::PathBuf;

use clap::Args;
use tierup_lang::{Request, Result};
use tierup_registry::Resolver;

use super::Session;
use crate::bundle::Bundle;
use crate::project::Project;

#[derive(Args)]
pub struct RecipeOptions {
    /// The recipe, or its folder
    #[arg(default_value = crate::project::RECIPE_FILE)]
    pub recipe: PathBuf,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Selection {
    /// Only this target; repeatable, and may be a glob
    #[arg(short, long = "target", value_name = "TARGET")]
    targets: Vec<String>,
    /// Give a param a value; repeatable
    #[arg(long = "set", value_name = "PARAM=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Pinning {
    /// Fail if the lock lacks a chart
    #[arg(long)]
    pub locked: bool,
    /// Fail rather than use the network
    #[arg(long)]
    pub offline: bool,
}

impl Selection {
    pub fn request(&self) -> Request {
        Request { targets: self.targets.clone(), params: self.params.clone() }
    }

    pub fn has_all_targets(&self) -> bool {
        self.targets.is_empty()
    }

    pub fn is_whole_recipe(&self) -> bool {
        self.has_all_targets() && self.params.is_empty()
    }
}

impl Pinning {
    pub fn resolver(&self, session: &Session, project: &Project) -> Result<Resolver> {
        Ok(session.compiler().resolver(project.lock()?, self.locked, self.offline))
    }
}

impl RecipeOptions {
    pub fn open(&self) -> Result<Project> {
        Project::open(&self.recipe)
    }

    /// For commands that only look: pins that the lock lacks hold for this run alone.
    pub fn compile(&self, session: &Session, pinning: &Pinning) -> Result<Vec<Bundle>> {
        let project = self.open()?;
        let targets = project.recipe.evaluate(&self.selection.request())?;
        let bundles =
            session.compiler().bundles(&targets, &pinning.resolver(session, &project)?, &[])?;
        session.warn_about(&bundles);
        Ok(bundles)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected PARAM=VALUE")?;
    Ok((name.into(), value.into()))
}
