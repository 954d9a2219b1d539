use std::collections::BTreeMap;

use clap::Args;
use serde_json::json;
use tierup_lang::{Error, Result};
use tierup_registry::Freshness;

use super::options::ReleaseSelection;
use super::{Outcome, Session};
use crate::compile::charts_named;
use crate::project::Project;
use crate::text::{first_few, grouped, printable};

#[derive(Args)]
#[command(after_help = "Examples:
  tierup outdated
  tierup outdated cert-manager -t 'prod-*' --exit-code")]
pub struct Outdated {
    #[command(flatten)]
    chosen: ReleaseSelection,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit 2 if any chart has a newer version
    #[arg(long)]
    exit_code: bool,
}

type Charts<'a> = BTreeMap<(&'a str, Option<&'a str>), Vec<Freshness>>;

impl Outdated {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let project = Project::open(&self.chosen.recipe)?;
        let targets = self.chosen.evaluate(&project)?;
        let resolver = session.compiler().resolver(project.lock_to_build()?, false, false);
        let found = resolver.outdated(&Vec::from_iter(
            targets.iter().map(|it| self.chosen.narrow(charts_named(it))),
        ))?;
        if self.json {
            let mut all = json!({});
            for target in &targets {
                all[&target.name] = json!({ "releases": {} });
            }
            for ((release, target), charts) in &found.charts {
                all[target.unwrap_or(&targets[0].name)]["releases"][release] =
                    json!({ "charts": charts });
            }
            session.print_json(&json!({ "targets": all }))?;
        } else if !found.charts.is_empty() {
            session.print(&table(&found.charts))?;
        } else if found.errors.is_empty() {
            session.say("no chart comes from a repository, a registry or git");
        }
        Error::unless_empty(found.errors)?;
        let is_behind = found.charts.values().flatten().any(Freshness::is_behind);
        Ok(if self.exit_code && is_behind { Outcome::Differences } else { Outcome::Done })
    }
}

/// Targets in which a chart stands the same share a row.
fn table(charts: &Charts) -> String {
    let all = charts
        .iter()
        .flat_map(|((release, target), it)| it.iter().map(move |it| ((*release, it), *target)));
    let heading =
        ["RELEASE", "CHART", "RANGE", "PINNED", "ALLOWED", "NEWEST", "TARGETS"].map(String::from);
    let mut rows = vec![heading];
    for ((release, it), targets) in grouped(all) {
        let (pinned, targets) =
            (it.pinned.as_deref().unwrap_or("-"), first_few(targets.into_iter().flatten(), 40));
        rows.push(
            [release, &it.chart, &it.range, pinned, &it.allowed, &it.newest, &targets]
                .map(printable),
        );
    }
    if charts.keys().all(|(_, target)| target.is_none()) {
        rows[0][6].clear();
    }
    let widths = std::array::from_fn::<_, 7, _>(|at| {
        rows.iter().map(|row| row[at].len()).max().unwrap_or(0)
    });
    let line = |row: &[String; 7]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
