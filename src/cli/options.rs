//! Arguments that several commands take. A doc comment on a group would become their summary.

use std::path::PathBuf;

use clap::Args;
use tierup_lang::{Diagnostic, Error, Request, Result, Target, merge_across_targets};
use tierup_registry::{Resolver, TargetCharts};

use super::Session;
use crate::apply::{Selected, Source, SourceOptions, Survey};
use crate::bundle::Bundle;
use crate::check;
use crate::project::{Project, require_releases};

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

// For the commands about the pins of some releases.
#[derive(Args)]
pub struct ReleaseSelection {
    /// Only these releases [default: all]
    #[arg(value_name = "RELEASE")]
    releases: Vec<String>,
    /// The recipe, or its folder
    #[arg(short = 'f', long, default_value = crate::project::RECIPE_FILE)]
    pub recipe: PathBuf,
    #[command(flatten)]
    pub selection: Selection,
}

impl ReleaseSelection {
    pub fn evaluate(&self, project: &Project) -> Result<Vec<Target>> {
        let targets = project.recipe.evaluate(&self.selection.request())?;
        require_releases(&targets, &self.releases).map(|()| targets)
    }

    /// Sets the releases that are not named apart.
    pub fn narrow<'a>(&self, mut charts: TargetCharts<'a>) -> TargetCharts<'a> {
        let is_named = |(key, _): &(&str, _)| {
            self.releases.is_empty() || self.releases.iter().any(|it| it == key)
        };
        (charts.sources, charts.unnamed) = charts.sources.into_iter().partition(is_named);
        charts
    }

    pub fn is_everything(&self) -> bool {
        self.releases.is_empty()
            && self.selection.targets.is_empty()
            && self.selection.params.is_empty()
    }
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

#[derive(Args)]
pub struct Checks {
    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,
}

/// What the checks say of bundles that pass them.
pub struct Warnings {
    pub all: Vec<Diagnostic>,
    /// The next run would give the same ones.
    pub are_lasting: bool,
}

impl Checks {
    /// The bundles' warnings and findings, each once for all targets. If any is an error, all are
    /// returned as one.
    pub fn run<'a>(
        &self,
        session: &Session,
        bundles: impl IntoIterator<Item = &'a Bundle>,
    ) -> Result<Warnings> {
        let bundles = Vec::from_iter(bundles);
        let check::Report { diagnostics: mut found, has_news } =
            check::check(&bundles, &session.compiler().renderer, self.strict)?;
        for (bundle, findings) in bundles.iter().zip(&mut found) {
            findings.splice(..0, bundle.warnings.iter().cloned());
        }
        let mut all = merge_across_targets(
            bundles.iter().zip(&found).map(|(it, found)| (it.plan.target.as_deref(), &found[..])),
        );
        all.iter_mut().for_each(|diagnostic| diagnostic.is_warning &= !self.strict);
        if all.iter().all(|diagnostic| diagnostic.is_warning) {
            Ok(Warnings { all, are_lasting: !has_news })
        } else {
            Err(Error(all))
        }
    }
}

// For the commands that reach a cluster.
#[derive(Args)]
pub struct ClusterOptions {
    /// A recipe, its folder, or a built bundle
    #[arg(value_name = "RECIPE|BUNDLE", default_value = ".")]
    path: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// The kube context, for a target without a `kube_context` [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Where a recipe's bundle goes [default: bundle/ beside the recipe]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pinning: Pinning,
}

impl ClusterOptions {
    pub fn open(&self, session: &Session) -> Result<Source> {
        let Pinning { locked, offline } = self.pinning;
        let (path, output) = (&self.path, self.output.as_deref());
        let options =
            SourceOptions { path, request: self.selection.request(), output, locked, offline };
        Source::open(options, session.compiler())
    }

    pub fn survey<'a>(
        &self,
        session: &Session,
        target: &'a Selected,
        takes_over: bool,
    ) -> Result<Survey<'a>> {
        let contexts = target.plan().kube_context.as_ref().zip(self.context.as_ref());
        if let Some((own, _)) = contexts.filter(|(own, given)| own != given) {
            let name = target.plan().target_name();
            session.say(&format!(
                "note: `--context` does not count for `{name}`, whose `kube_context` is `{own}`"
            ));
        }
        Survey::take(target, self.context.as_deref(), takes_over)
    }
}

impl Selection {
    pub fn request(&self) -> Request {
        Request { targets: self.targets.clone(), params: self.params.clone() }
    }

    pub fn has_all_targets(&self) -> bool {
        self.targets.is_empty()
    }
}

impl Pinning {
    pub fn resolver(&self, session: &Session, project: &Project) -> Result<Resolver> {
        Ok(session.compiler().resolver(project.lock_to_build()?, self.locked, self.offline))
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
        session.compiler().bundles(&targets, &pinning.resolver(session, &project)?, &[])
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected PARAM=VALUE")?;
    Ok((name.into(), value.into()))
}
