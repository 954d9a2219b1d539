use clap::Args;
use console::style;
use tierup_lang::{Citations, Contribution, Explanation, How, Result, Setting, syntax};

use super::Session;
use super::options::{Pinning, RecipeOptions};
use crate::bundle::Bundle;
use crate::plan::name_of;
use crate::text::{first_few, grouped, printable};

#[derive(Args)]
#[command(after_help = "Examples:
  tierup explain keda.values.replicas -t prod
  tierup explain keda")]
pub struct Explain {
    /// RELEASE, or RELEASE.path
    query: String,
    #[command(flatten)]
    recipe: RecipeOptions,
    #[command(flatten)]
    pinning: Pinning,
}

impl Explain {
    pub fn run(self, session: &Session) -> Result<()> {
        let project = self.recipe.open()?;
        let mut request = self.recipe.selection.request();
        let explanations = project.recipe.explain(&request, &self.query)?;
        let Some(release) = explanations.first().map(|first| &first.release) else { return Ok(()) };
        let is_fleet = project.recipe.target_names().len() > 1;
        let mut citations = Citations::default();
        let lines =
            explanations.iter().map(|it| (it.target.as_str(), settings(it, &mut citations)));
        session.print(&by_target(lines, is_fleet))?;
        if self.query.trim_matches('"') != release {
            return Ok(());
        }
        request.targets = explanations.iter().map(|it| it.target.clone()).collect();
        let resolver = self.pinning.resolver(session, &project)?;
        let bundles =
            session.compiler().bundles(&project.recipe.evaluate(&request)?, &resolver, &[])?;
        let places = bundles.iter().map(|it| (it.plan.target_name(), place(it, release)));
        session.print(&format!("\n{}", by_target(places, is_fleet)))
    }
}

/// Targets with the same answer share it.
fn by_target<'a>(answers: impl Iterator<Item = (&'a str, String)>, is_fleet: bool) -> String {
    let groups = grouped(answers.map(|(target, answer)| (answer, target)));
    let section = |(answer, targets): (String, Vec<&str>)| match is_fleet {
        true => format!("{}\n{answer}", style(format!("in {}", first_few(targets, 40))).cyan()),
        false => answer,
    };
    groups.into_iter().map(section).collect::<Vec<_>>().join("\n")
}

fn settings(explanation: &Explanation, citations: &mut Citations) -> String {
    let setting = |Setting { path, value, sources }: &Setting| {
        let value =
            value.as_ref().map_or(" is not set".into(), |it| format!(" = {}", syntax::inline(it)));
        let sources: String = sources.iter().map(|it| source(it, citations)).collect();
        format!("{}{value}\n{sources}", style(path).bold())
    };
    explanation.settings.iter().map(setting).collect()
}

fn source(source: &Contribution, citations: &mut Citations) -> String {
    let value =
        source.value.as_ref().map(|it| format!(" {}", syntax::inline(it))).unwrap_or_default();
    let mut line = match source.how {
        How::Default => "  the default".into(),
        how => format!("  {}  {how}{value}", printable(&citations.cite(&source.span))),
    };
    if let Some(written) = &source.written {
        line += &format!("  from {}", printable(&citations.cite(written)));
    }
    if source.applies { line + "\n" } else { format!("{}\n", style(line + "  (overridden)").dim()) }
}

fn place(bundle: &Bundle, release: &str) -> String {
    let index = bundle.plan.index();
    let (level, entry) = index[release];
    let why = if entry.needs.is_empty() && entry.beside.is_empty() {
        ", since it needs no other release"
    } else {
        ""
    };
    let mut text = format!("{} is in level-{level}{why}\n", style(release).bold());
    for need in &entry.needs {
        let level = index[need.release.as_str()].0;
        text += &format!("  after {} (level-{level}): {}\n", need.release, printable(&need.reason));
    }
    text.extend(
        entry
            .beside
            .iter()
            .map(|it| format!("  beside {}: {}\n", it.release, printable(&it.reason))),
    );
    let deployed = &bundle.releases[release];
    if !deployed.awaited.is_empty() {
        text += "It waits for\n";
    }
    for awaited in &deployed.awaited {
        let supplier = match awaited.supplier.as_deref() {
            None => "nothing in the bundle",
            Some(key) if key == release => "itself",
            Some(key) => key,
        };
        let waiter = &deployed.facts.objects[awaited.waiter];
        let line = format!(
            "{}, from {supplier} (for {} {})",
            name_of(&awaited.resource),
            waiter.api.kind,
            waiter.name
        );
        text += &format!("  {}\n", printable(&line));
    }
    text
}
