use std::collections::BTreeMap;

use clap::Args;
use console::style;
use serde_json::json;
use tierup_lang::Result;

use super::options::ClusterOptions;
use super::{Outcome, Session};
use crate::apply::{Helmfile, Reason, Standing, State, Survey};
use crate::text::printable;

#[derive(Args)]
#[command(after_help = "Example:\n  tierup status -t prod --exit-code")]
pub struct Status {
    #[command(flatten)]
    cluster: ClusterOptions,
    /// Exit 2 unless every release is current
    #[arg(long)]
    exit_code: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let source = self.cluster.open(session)?;
        let (mut targets, mut is_current) = (BTreeMap::new(), true);
        for target in &source.targets {
            let mut survey = self.cluster.survey(session, target, false)?;
            survey.check_secrets(Helmfile::find)?;
            is_current &= survey.releases.iter().all(|it| it.reason.state() == State::Current);
            match self.json {
                true => _ = targets.insert(target.plan().target_name(), as_json(&survey)),
                false => session.print(&as_text(&survey))?,
            }
        }
        if self.json {
            session.print_json(&json!({ "targets": targets }))?;
        }
        Ok(if self.exit_code && !is_current { Outcome::Differences } else { Outcome::Done })
    }
}

/// The line that names a target and its cluster.
pub fn heading(survey: &Survey) -> String {
    let clusters =
        Vec::from_iter(survey.clusters.iter().map(|cluster| printable(&cluster.title())));
    let plan = survey.target.plan();
    format!(
        "{}  {}  on {}",
        style(plan.target_name()).bold(),
        style(plan.hash.short()).dim(),
        clusters.join(" and ")
    )
}

fn as_text(survey: &Survey) -> String {
    let width = survey.releases.iter().map(|release| release.key.len()).max().unwrap_or(0);
    let mut text = heading(survey) + "\n";
    for release in &survey.releases {
        let state = style(format!("{:11}", release.reason.state().to_string()));
        let state = match release.reason.state() {
            State::Current => state.green(),
            State::Failed => state.red(),
            _ => state.yellow(),
        };
        let why = match (&release.reason, release.stamp()) {
            (Reason::AsApplied, Some(stamp)) => {
                format!("since {}, plan {}", stamp.time, stamp.plan.short())
            }
            (reason, _) => reason.to_string(),
        };
        text += &format!("  {:width$}  {state}  {}\n", printable(&release.key), printable(&why));
        text.extend(remedy(survey, release).map(|remedy| format!("    {remedy}\n")));
    }
    text
}

fn as_json(survey: &Survey) -> serde_json::Value {
    let release = |release: &Standing| {
        let (record, stamp) = (release.record.as_ref(), release.stamp());
        json!({
            "state": release.reason.state(),
            "reason": release.reason.to_string(),
            "remedy": remedy(survey, release),
            "name": release.id.name,
            "namespace": release.id.namespace,
            "revision": record.map(|it| it.revision),
            "helm_status": record.map(|it| it.status),
            "applied": stamp.map(|it| json!({"hash": it.hash, "plan": it.plan, "time": it.time})),
        })
    };
    let releases = BTreeMap::from_iter(survey.releases.iter().map(|it| (&it.key, release(it))));
    json!({"hash": survey.target.plan().hash, "context": survey.clusters[0].context, "releases": releases})
}

fn remedy(survey: &Survey, release: &Standing) -> Option<String> {
    release.remedy(survey.clusters[release.cluster].context.as_deref())
}
