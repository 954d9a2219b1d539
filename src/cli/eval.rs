use std::collections::BTreeMap;

use clap::Args;
use tierup_lang::{
    ChartSource, Map, PatchAction, Release, RemoteChart, Result, Spanned, Target, Value, yaml,
};

use super::Session;
use super::options::RecipeOptions;

#[derive(Args)]
#[command(
    after_help = "Example:\n  tierup eval -t prod --json | jq '.targets.prod.releases.keda.values'"
)]
pub struct Eval {
    #[command(flatten)]
    recipe: RecipeOptions,
    /// Print JSON rather than YAML
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub fn run(self, session: &Session) -> Result<()> {
        let targets = self.recipe.open()?.recipe.evaluate(&self.recipe.selection.request())?;
        let targets = targets.iter().map(|target| (target.name.as_str(), target_fields(target)));
        let all = Value::map([("targets", Value::map(targets))]);
        if self.json { session.print_json(&all) } else { session.print(&yaml::write(&all)) }
    }
}

fn data(fields: impl serde::Serialize) -> Value {
    serde_json::from_value(serde_json::json!(fields)).unwrap_or_default()
}

fn target_fields(target: &Target) -> Value {
    let (mut releases, mut namespaces) = (Map::new(), Map::new());
    for (key, release) in &target.releases {
        match &release.declared_namespace {
            Some(name) => namespaces.insert(name.as_str().into(), release.origins.value().clone()),
            None => releases.insert(key.as_str().into(), release_fields(release)),
        };
    }
    let namespaces = (!namespaces.is_empty()).then(|| ("namespaces", namespaces.into()));
    Value::map(
        [("bundle", data(&target.bundle)), ("releases", releases.into())]
            .into_iter()
            .chain(namespaces),
    )
}

fn release_fields(release: &Release) -> Value {
    let text = |text: &Option<String>| text.as_deref().map_or(Value::Null, Into::into);
    let mut fields = BTreeMap::from(["chart", "repo", "version"].map(|key| (key, Value::Null)));
    fields.extend(match &release.chart.value {
        ChartSource::Local(path) => vec![("chart", path.display().to_string().into())],
        ChartSource::Manifests(files) => {
            vec![
                ("manifests", Value::list(files.iter().map(|it| it.path.display().to_string()))),
                ("objects", Value::list(release.objects.iter().map(|it| it.value.clone()))),
            ]
        }
        ChartSource::Remote(RemoteChart::Repository { url, name, version }) => {
            vec![("repo", data(url)), ("chart", data(name)), ("version", text(version))]
        }
        ChartSource::Remote(RemoteChart::Oci { reference, version }) => {
            vec![("chart", data(reference)), ("version", text(version))]
        }
        ChartSource::Remote(RemoteChart::Git { url, rev, path }) => {
            vec![("git", data(url)), ("rev", text(rev)), ("chart", data(path))]
        }
    });
    let names = |list: &[Spanned<String>]| Value::list(list.iter().map(|name| name.as_str()));
    let patches = release.patches.iter().map(|patch| {
        let action = match &patch.action {
            PatchAction::Merge(fields) => ("merge", fields.clone()),
            PatchAction::Json(steps) => ("json", Value::list(steps.iter().cloned())),
        };
        Value::map([("selector", data(&patch.selector)), action])
    });
    fields.extend([
        ("name", release.name.as_str().into()),
        ("namespace", release.namespace.as_str().into()),
        ("values", release.values.clone()),
        ("values_from", data(&release.values_from)),
        ("needs", names(&release.needs)),
        ("after", names(&release.after)),
        ("before", names(&release.before)),
        ("not_after", names(&release.not_after)),
        ("roles", data(&release.roles)),
        ("makes", data(&release.makes)),
        ("ignore", Value::list(release.ignore.iter().map(ToString::to_string))),
        ("provides", data(&release.provides)),
        ("patches", Value::list(patches)),
        ("crds", data(release.crds)),
        ("self_ref_crds", release.self_ref_crds.into()),
        ("wait", release.wait.into()),
        ("timeout", Value::Int(release.timeout.into())),
        ("helmfile", release.helmfile.written.clone().into()),
    ]);
    Value::map(fields)
}
