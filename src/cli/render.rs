use std::collections::HashMap;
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
use crate::object_folder::{ObjectFolder, object_files};
use crate::project::require_among;
use crate::text::count;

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
        let renders = SharedRenders::new(&session.compiler().renderer, &wanted);
        let Some(path) = &self.output else {
            let text = |bundle, entry, documents: &[_]| Ok(manifests(documents, bundle, entry));
            return renders.each(text, |text| session.print(&text));
        };
        let mut folder = ObjectFolder::open(path)?;
        let scopes: HashMap<_, _> =
            bundles.iter().map(|it| (it.plan.target_name(), scopes_of(it))).collect();
        renders.each(
            |Bundle { plan, .. }, entry, documents| {
                object_files(plan, entry, &scopes[plan.target_name()], documents, self.with_secrets)
            },
            |files| folder.write(files),
        )?;
        let is_covered = |target: &str, release: &str| {
            (self.recipe.selection.has_all_targets() || scopes.contains_key(target))
                && (self.releases.is_empty() || self.releases.iter().any(|it| it == release))
        };
        let objects = count(folder.finish(is_covered)?, "object");
        session.say(&format!("{objects} in {}", path.display()));
        Ok(())
    }
}

fn scopes_of(bundle: &Bundle) -> Scopes<'_> {
    let crds = bundle.releases.values().flat_map(|release| release.facts.crds());
    Scopes(crds.map(|(_, it)| it.scope()).collect())
}

/// Targets share a render, unless that would give them the same generated password.
struct SharedRenders<'a> {
    renderer: &'a Renderer,
    wanted: &'a [(&'a Bundle, &'a Entry)],
    uses: HashMap<RenderKey, usize>,
    shared: Memo<RenderKey, Result<Option<Vec<Document>>>>,
}

type RenderKey = (Option<Digest>, Digest);

fn render_key(deployed: &DeployedRelease) -> RenderKey {
    (deployed.chart.as_ref().map(|chart| chart.digest), deployed.invocation.digest())
}

impl<'a> SharedRenders<'a> {
    fn new(renderer: &'a Renderer, wanted: &'a [(&'a Bundle, &'a Entry)]) -> Self {
        let mut uses = HashMap::new();
        for (bundle, entry) in wanted {
            *uses.entry(render_key(&bundle.releases[&entry.name])).or_insert(0) += 1;
        }
        Self { renderer, wanted, uses, shared: Memo::default() }
    }

    /// Renders and converts releases side by side, and hands the results to `take` in their order.
    fn each<T: Send>(
        &self,
        convert: impl Fn(&'a Bundle, &'a Entry, &[Document]) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        for batch in self.wanted.chunks(BATCH) {
            let converted = self.renderer.in_parallel(
                batch,
                |(bundle, entry)| (&entry.name, bundle.releases[&entry.name].facts.crds().count()),
                |(bundle, entry)| {
                    convert(bundle, entry, &self.blamed(&bundle.releases[&entry.name])?)
                },
            );
            converted.into_iter().try_for_each(|it| take(it?))?;
        }
        Ok(())
    }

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
