use std::collections::{BTreeMap, BTreeSet};

use clap::{Args, ValueEnum};
use console::style;
use serde_json::{Value, json};
use tierup_lang::{ChartMode, Diagnostic, Result};

use super::Session;
use super::options::{Checks, Pinning, RecipeOptions};
use crate::bundle::{Bundle, Entry, Level, PlanFile};
use crate::text::{count, printable};

#[derive(Args)]
#[command(after_help = "Examples:
  tierup plan
  tierup plan -t prod --graph dot | dot -Tsvg > plan.svg")]
pub struct Plan {
    #[command(flatten)]
    recipe: RecipeOptions,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print a graph
    #[arg(long, value_name = "FORMAT", conflicts_with_all = ["json", "images"])]
    graph: Option<GraphFormat>,
    /// List the container images, each with the releases that name it
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    pinning: Pinning,
}

#[derive(Clone, Copy, ValueEnum)]
enum GraphFormat {
    Mermaid,
    Dot,
}

impl Plan {
    pub fn run(self, session: &Session) -> Result<()> {
        let bundles = self.recipe.compile(session, &self.pinning)?;
        session.report(&self.checks.run(session, &bundles)?.all);
        if self.images && bundles.iter().any(|it| it.plan.charts == ChartMode::Unread) {
            let remedy = "set `charts` to \"linked\" or \"vendored\" in the `bundle` block";
            return Err(Diagnostic::error("unread charts name no images").help(remedy).into());
        }
        if self.json {
            let targets = bundles.iter().map(|it| (it.plan.target_name(), self.to_json(it)));
            return session.print_json(&json!({ "targets": targets.collect::<BTreeMap<_, _>>() }));
        }
        let plans = bundles.iter().map(|bundle| &bundle.plan);
        session.print(&match self.graph {
            Some(GraphFormat::Mermaid) => mermaid(plans),
            Some(GraphFormat::Dot) => plans.map(dot).collect(),
            None if self.images => images(&bundles).into_iter().map(image_line).collect(),
            None => plans.map(text).collect::<Vec<_>>().join("\n"),
        })
    }

    fn to_json(&self, bundle: &Bundle) -> Value {
        let release = |entry: &Entry| {
            let Entry { name, namespace, hash, needs, beside, file, inputs, .. } = entry;
            let mut release = json!({ "name": name, "namespace": namespace, "hash": hash, "needs": needs, "beside": beside,
                "file": file, "release_name": inputs.name, "chart": inputs.chart });
            if self.images {
                release["images"] = json!(bundle.releases[name].facts.images);
            }
            release
        };
        let level = |level: &Level| json!({ "hash": level.hash, "releases": Vec::from_iter(level.releases.iter().map(release)) });
        let levels: Vec<_> = bundle.plan.levels.iter().map(level).collect();
        let mut target = json!({ "hash": bundle.plan.hash, "levels": levels });
        if self.images {
            target["images"] =
                json!(Vec::from_iter(images(std::slice::from_ref(bundle)).into_keys()));
        }
        target
    }
}

/// Each with the releases that name it.
fn images(bundles: &[Bundle]) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut images = BTreeMap::<_, BTreeSet<_>>::new();
    for release in bundles.iter().flat_map(|bundle| bundle.releases.values()) {
        for image in &release.facts.images {
            images.entry(image.as_str()).or_default().insert(release.key.as_str());
        }
    }
    images
}

fn image_line((image, releases): (&str, BTreeSet<&str>)) -> String {
    format!("{}\t{}\n", printable(image), Vec::from_iter(releases).join(","))
}

fn text(plan: &PlanFile) -> String {
    let mut text = format!(
        "{}  {} in {}  {}\n",
        style(plan.target_name()).bold(),
        count(plan.entries().count(), "release"),
        count(plan.levels.len(), "level"),
        style(plan.hash.short()).dim(),
    );
    let widest = |width: fn(&Entry) -> usize| plan.entries().map(width).max().unwrap_or(0);
    let (names, namespaces) = (widest(|it| it.name.len()), widest(|it| it.namespace.len()));
    for (number, level) in plan.levels.iter().enumerate() {
        let title = style(format!("level-{number}")).cyan();
        text += &format!("{title}  {}\n", style(level.hash.short()).dim());
        for Entry { name, namespace, hash, needs, beside, .. } in &level.releases {
            text += &format!(
                "  {name:names$}  {namespace:namespaces$}  {}\n",
                style(hash.short()).dim()
            );
            for (word, needs) in [("after", needs), ("beside", beside)] {
                text.extend(
                    needs.iter().map(|it| {
                        format!("    {word} {}: {}\n", it.release, printable(&it.reason))
                    }),
                );
            }
        }
    }
    text
}

fn dot(plan: &PlanFile) -> String {
    let quote =
        |text: &str| format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\""));
    let mut text =
        format!("digraph {} {{\n  rankdir=LR\n  node [shape=box]\n", quote(plan.target_name()));
    for (number, level) in plan.levels.iter().enumerate() {
        text += &format!("  subgraph cluster_{number} {{\n    label=\"level-{number}\"\n");
        text.extend(level.releases.iter().map(|entry| format!("    {}\n", quote(&entry.name))));
        text += "  }\n";
    }
    for entry in plan.entries() {
        for need in &entry.needs {
            let [from, to, why] = [&need.release, &entry.name, &need.reason].map(|it| quote(it));
            text += &format!("  {from} -> {to} [label={why}]\n");
        }
    }
    text + "}\n"
}

/// Nodes are numbered, since a release may be named like one of Mermaid's keywords.
fn mermaid<'a>(plans: impl Iterator<Item = &'a PlanFile>) -> String {
    let escape = |c: char| match c {
        '"' | '#' | '<' | '>' | '&' | '`' | '|' => format!("#{};", u32::from(c)),
        _ => c.into(),
    };
    let quote =
        |text: &str| format!("\"{}\"", printable(text).chars().map(escape).collect::<String>());
    let mut text = String::from("flowchart LR\n");
    for (target, plan) in plans.enumerate() {
        let id =
            |(position, entry): (usize, &'a Entry)| (&entry.name, format!("r{target}_{position}"));
        let ids: BTreeMap<_, _> = plan.entries().enumerate().map(id).collect();
        let prefix = plan.target.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        for (number, level) in plan.levels.iter().enumerate() {
            text += &format!(
                "  subgraph l{target}_{number} [{}]\n",
                quote(&format!("{prefix}level-{number}"))
            );
            text.extend(
                level
                    .releases
                    .iter()
                    .map(|it| format!("    {}[{}]\n", ids[&it.name], quote(&it.name))),
            );
            text += "  end\n";
        }
        for entry in plan.entries() {
            for need in &entry.needs {
                text += &format!(
                    "  {} -->|{}| {}\n",
                    ids[&need.release],
                    quote(&need.reason),
                    ids[&entry.name]
                );
            }
        }
    }
    text
}
