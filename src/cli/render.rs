use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use clap::Args;
use tierup_cache::{Digest, Memo};
use tierup_lang::{Diagnostic, Result};

use super::Session;
use super::options::{Pinning, RecipeOptions};
use crate::bundle::{Bundle, Entry};
use crate::deployment::DeployedRelease;
use crate::helm::Detail;
use crate::inspect::{PinnedRelease, Renderer, can_vary};
use crate::kube::{Document, Scopes};
use crate::object_folder::{ObjectFile, ObjectFolder, object_files};
use crate::project::require_among;
use crate::text::count;

/// Print the manifests, in install order
#[derive(Args)]
#[command(after_help = "Examples:
  tierup render -t prod -r keda
  tierup render -o rendered && conftest test rendered")]
pub struct Render {
    #[command(flatten)]
    recipe: RecipeOptions,
    /// Only this release; repeatable
    #[arg(short, long = "release", value_name = "RELEASE")]
    releases: Vec<String>,
    /// Write a file for each object, in DIR/TARGET/RELEASE, without the data of Secrets
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the data of Secrets too
    #[arg(long, requires = "output")]
    with_secrets: bool,
    #[command(flatten)]
    pinning: Pinning,
}

/// How many releases' manifests are in memory at once.
const BATCH: usize = 32;

impl Render {
    pub fn run(self, session: &Session) -> Result<()> {
        let bundles = self.recipe.compile(session, &self.pinning)?;
        session.warn_about(&bundles);
        let known = || bundles.iter().flat_map(|bundle| bundle.releases.keys()).map(String::as_str);
        require_among(known, &self.releases)?;
        let entries =
            bundles.iter().flat_map(|bundle| bundle.plan.entries().map(move |it| (bundle, it)));
        let is_wanted =
            |entry: &Entry| self.releases.is_empty() || self.releases.contains(&entry.name);
        let wanted: Vec<_> =
            entries.filter(|(_, it)| it.inputs.installed() && is_wanted(it)).collect();
        let mut uses = HashMap::new();
        for (bundle, entry) in &wanted {
            *uses.entry(render_key(&bundle.releases[&entry.name])).or_insert(0) += 1;
        }
        let renders =
            SharedRenders { renderer: &session.compiler().renderer, uses, shared: Memo::default() };
        let mut folder = self.output.as_deref().map(ObjectFolder::open).transpose()?;
        let scopes: HashMap<_, _> =
            bundles.iter().map(|it| (it.plan.target_name(), scopes_of(it))).collect();
        for batch in wanted.chunks(BATCH) {
            let rendered = renders.renderer.in_parallel(
                batch,
                |(bundle, entry)| (&entry.name, bundle.releases[&entry.name].facts.crds().count()),
                |(bundle, entry)| {
                    let documents = renders.blamed(&bundle.releases[&entry.name])?;
                    match self.output {
                        Some(_) => {
                            let (plan, scopes) = (&bundle.plan, &scopes[bundle.plan.target_name()]);
                            object_files(plan, entry, scopes, &documents, self.with_secrets)
                                .map(Output::Files)
                        }
                        None => Ok(Output::Text(manifests(&documents, bundle, entry))),
                    }
                },
            );
            for output in rendered {
                match (output?, &mut folder) {
                    (Output::Files(files), Some(folder)) => folder.write(files)?,
                    (Output::Text(text), _) => session.print(&text)?,
                    _ => {}
                }
            }
        }
        if let Some((folder, path)) = folder.zip(self.output.as_ref()) {
            let targets = HashSet::<_>::from_iter(bundles.iter().map(|it| it.plan.target_name()));
            let is_covered = |target: &str, release: &str| {
                (self.recipe.selection.has_all_targets() || targets.contains(target))
                    && (self.releases.is_empty() || self.releases.iter().any(|it| it == release))
            };
            session.say(&format!(
                "{} in {}",
                count(folder.finish(is_covered)?, "object"),
                path.display()
            ));
        }
        Ok(())
    }
}

fn scopes_of(bundle: &Bundle) -> Scopes<'_> {
    let crds = bundle.releases.values().flat_map(|release| release.facts.crds());
    Scopes(crds.map(|(_, it)| it.scope()).collect())
}

enum Output {
    Text(String),
    Files(Vec<ObjectFile>),
}

/// Targets share a render, unless that would give them the same generated password.
struct SharedRenders<'a> {
    renderer: &'a Renderer,
    uses: HashMap<RenderKey, usize>,
    shared: Memo<RenderKey, Result<Option<Vec<Document>>>>,
}

type RenderKey = (Option<Digest>, Digest);

fn render_key(deployed: &DeployedRelease) -> RenderKey {
    (deployed.chart.as_ref().map(|chart| chart.digest), deployed.invocation.digest())
}

impl SharedRenders<'_> {
    fn blamed(&self, deployed: &DeployedRelease) -> Result<Vec<Document>> {
        self.of(deployed).map_err(|error| match &deployed.declared {
            Some(release) => PinnedRelease::blame(release, error),
            None => error,
        })
    }

    fn of(&self, deployed: &DeployedRelease) -> Result<Vec<Document>> {
        let chart = deployed.chart.as_ref().ok_or_else(|| {
            Diagnostic::error("its chart is never fetched")
                .help("set `charts` to \"linked\" or \"vendored\" in the `bundle` block")
        })?;
        let key = render_key(deployed);
        let render = || self.renderer.render(chart, &deployed.invocation, Detail::Full);
        let shared = self.shared.get_or(key, || {
            let is_shared = self.uses[&key] > 1 && !can_vary(&*chart.load()?, &deployed.invocation);
            is_shared.then(render).transpose()
        });
        shared?.map_or_else(render, Ok)
    }
}

fn manifests(documents: &[Document], bundle: &Bundle, entry: &Entry) -> String {
    let target = bundle.plan.target.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    let release = format!("# Release: {}/{}{target}", entry.namespace, entry.inputs.name);
    let mut text = String::new();
    for document in documents {
        let end = if document.text.ends_with('\n') { "" } else { "\n" };
        text.extend([
            "---\n# Source: ",
            &document.source,
            "\n",
            &release,
            "\n",
            &document.text,
            end,
        ]);
    }
    text
}
