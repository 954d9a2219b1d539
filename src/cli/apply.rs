//! `apply` and `destroy`, which differ only in their goal.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;

use clap::Args;
use console::style;
use tierup_lang::{Diagnostic, Result};

use super::options::{Checks, ClusterOptions};
use super::status::heading;
use super::{Outcome, Session};
use crate::apply::{
    Action, Goal, Guard, Helmfile, Reason, Run, Selected, Source, Survey, Tally, Task,
};
use crate::cluster::Lease;
use crate::hazard::Allow;
use crate::text::{count, first_few, printable};

#[derive(Args)]
#[command(after_help = "Example:\n  tierup apply -t prod --prune")]
pub struct Apply {
    #[command(flatten)]
    change: ChangeOptions,
    #[command(flatten)]
    checks: Checks,
    /// Upgrade current releases too, which undoes edits to their objects
    #[arg(long)]
    all: bool,
    /// Uninstall the releases that this bundle installed and no longer has
    #[arg(long)]
    prune: bool,
    /// Take releases over from another bundle or target, as after a change of its name
    #[arg(long)]
    take_over: bool,
}

#[derive(Args)]
#[command(after_help = "Example:\n  tierup destroy -t dev --allow crd-deleted")]
pub struct Destroy {
    #[command(flatten)]
    change: ChangeOptions,
}

#[derive(Args)]
struct ChangeOptions {
    #[command(flatten)]
    cluster: ClusterOptions,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Accept a destructive change; repeatable
    #[arg(long, value_name = "HAZARD[:OBJECT]")]
    allow: Vec<Allow>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// How many releases to work on at once
    #[arg(long, value_name = "N", default_value = "32")]
    concurrency: NonZeroUsize,
}

/// One command, for each of its targets in turn.
struct Workflow<'a> {
    options: &'a ChangeOptions,
    session: &'a Session,
    goal: Goal,
    takes_over: bool,
    source: Source,
    helmfile: Helmfile,
}

impl Apply {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let source = self.change.cluster.open(session)?;
        session.report(
            &self.checks.run(session, source.targets.iter().filter_map(Selected::compiled))?.all,
        );
        self.change.run(
            session,
            source,
            Goal::Apply { all: self.all, prune: self.prune },
            self.take_over,
        )
    }
}

impl Destroy {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        if !self.change.yes && !self.change.dry_run && !can_ask() {
            return Err(Diagnostic::error(
                "`destroy` asks before it acts, and there is no terminal",
            )
            .help("pass `--yes`")
            .into());
        }
        self.change.run(session, self.change.cluster.open(session)?, Goal::Destroy, false)
    }
}

impl ChangeOptions {
    fn run(
        &self,
        session: &Session,
        source: Source,
        goal: Goal,
        takes_over: bool,
    ) -> Result<Outcome> {
        let helmfile = Helmfile::find()?;
        let workflow = Workflow { options: self, session, goal, takes_over, source, helmfile };
        for target in &workflow.source.targets {
            match workflow.run(target)? {
                Outcome::Done => {}
                stopped => return Ok(stopped),
            }
        }
        Ok(Outcome::Done)
    }
}

impl Workflow<'_> {
    fn run(&self, target: &Selected) -> Result<Outcome> {
        let Self { options, session, goal, source, helmfile, .. } = self;
        let (compiler, goal) = (session.compiler(), *goal);
        let mut survey = options.cluster.survey(session, target, self.takes_over)?;
        session.print(&(heading(&survey) + "\n"))?;
        let mut tasks = self.tasks(&mut survey)?;
        let mut lease = None;
        let has_work = !tasks.is_empty() || !survey.to_relabel(&tasks).is_empty();
        if has_work && !options.dry_run {
            survey.require_rights(&tasks)?;
            let waiting = |holder: &str| {
                session.say(&format!("waiting for another run, {}", printable(holder)))
            };
            lease = Some(Lease::take(&survey.clusters[0], target.plan().name.as_deref(), waiting)?);
            if survey.refresh()? {
                tasks = self.tasks(&mut survey)?;
            }
        }
        session.print(&describe(&survey, &tasks, goal))?;
        self.mention_the_rest(&survey);

        let (resolver, has_same_helm) = (&source.resolver, helmfile.has_same_helm);
        let findings = Guard {
            survey: &survey,
            goal,
            allow: &options.allow,
            compiler,
            resolver,
            has_same_helm,
        }
        .check(&tasks)?;
        session.report_unmasked(findings.hazards.clone());
        if findings.is_destructive() {
            session.say("nothing was changed");
            return Ok(Outcome::Destructive);
        } else if options.dry_run {
            return Ok(Outcome::Done);
        } else if !tasks.is_empty() && !options.yes && can_ask() {
            self.ask(&survey)?;
        }

        if goal != Goal::Destroy || !tasks.is_empty() {
            source.write(target, compiler)?;
        }
        let Some(lease) = &lease else { return Ok(Outcome::Done) };
        let _no_build_meanwhile = target.hold()?;
        survey.relabel(&tasks)?;
        let run = Run {
            survey: &survey,
            tasks: &tasks,
            goal,
            findings: &findings,
            helmfile,
            lease,
            compiler,
            concurrency: options.concurrency.get(),
            report: &|diagnostics| session.report(diagnostics),
        };
        self.conclude(&run.execute()?)
    }

    fn tasks(&self, survey: &mut Survey) -> Result<Vec<Task>> {
        if self.goal != Goal::Destroy {
            survey.check_secrets(|| Ok(self.helmfile.clone()))?;
        }
        survey.tasks(self.goal)
    }

    /// Names the releases that are left as they are, though they are not current.
    fn mention_the_rest(&self, survey: &Survey) {
        let (is_meant, note): (fn(&Reason) -> bool, _) = match self.goal {
            Goal::Apply { prune: true, .. } => return,
            Goal::Apply { .. } => (|it| *it == Reason::LeftBehind, "left behind, until `--prune`"),
            Goal::Destroy => (|it| matches!(it, Reason::Foreign(_)), "left to another bundle"),
        };
        let keys = first_few(
            survey.releases.iter().filter(|it| is_meant(&it.reason)).map(|it| &it.key),
            12,
        );
        if !keys.is_empty() {
            self.session.say(&format!("note: {note}: {keys}"));
        }
    }

    fn ask(&self, survey: &Survey) -> Result<()> {
        let verb =
            if self.goal == Goal::Destroy { "Uninstall these from" } else { "Apply this to" };
        self.session.say(&format!("{verb} {}? [y/N]", survey.clusters[0].title()));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Diagnostic::error("declined; nothing was changed").into()),
        }
    }

    fn conclude(
        &self,
        &Tally { done, failed, not_started, was_interrupted }: &Tally,
    ) -> Result<Outcome> {
        if failed + not_started == 0 && !was_interrupted {
            if done > 0 {
                self.session.say(&format!("done: {}", count(done, "release")));
            }
            return Ok(Outcome::Done);
        }
        let error = Diagnostic::error(format!(
            "{} done, {failed} failed, {not_started} not started",
            count(done, "release")
        ));
        Err(error.help("run this again to go on from there").into())
    }
}

fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

fn describe(survey: &Survey, tasks: &[Task], goal: Goal) -> String {
    let width = tasks.iter().map(|task| survey.releases[task.release].key.len()).max().unwrap_or(0);
    let line = |task: &Task| {
        let (release, action) =
            (&survey.releases[task.release], style(format!("{:9}", task.action.to_string())));
        let (action, why) = match (task.action, &release.reason) {
            (Action::Install, _) => (action.green(), String::new()),
            (Action::Uninstall, _) if goal == Goal::Destroy => {
                let is_ours = release.record.as_ref().is_some_and(|it| it.labels.is_some());
                (
                    action.red(),
                    if is_ours { String::new() } else { Reason::NeverApplied.to_string() },
                )
            }
            (_, Reason::AsApplied) => (action.yellow(), "--all".into()),
            (Action::Upgrade, reason) => (action.yellow(), reason.to_string()),
            (_, reason) => (action.red(), reason.to_string()),
        };
        format!("  {action}  {:width$}  {}", printable(&release.key), printable(&why))
            .trim_end()
            .to_string()
            + "\n"
    };
    match (tasks, goal) {
        ([], Goal::Destroy) => "  nothing is installed\n".into(),
        ([], _) => format!(
            "  nothing to do: {} current\n",
            count(survey.target.plan().entries().count(), "release")
        ),
        (_, Goal::Destroy) => tasks.iter().rev().map(line).collect(),
        _ => tasks.iter().map(line).collect(),
    }
}
