//! Runs tasks side by side, each as soon as it may.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use console::style;
use tierup_base::process::{self, DeferredSignals};
use tierup_lang::{Diagnostic, Result};

use super::board::Board;
use super::guard::Findings;
use super::helmfile::{Helmfile, complaint, go_settings};
use super::order;
use super::relay::Relay;
use super::schedule::Next;
use super::survey::Survey;
use super::task::{Action, Goal, Task};
use super::worker::{News, Shared, Worker};
use crate::bundle::Entry;
use crate::cluster::Lease;
use crate::compile::Compiler;
use crate::emit::helmfile::Excerpts;
use crate::text::printable;

/// How long running releases may go on after Ctrl-C, before Helm is interrupted.
const GRACE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);
const REPOSITORY_LIMIT: Duration = Duration::from_secs(600);

pub struct Run<'a> {
    pub survey: &'a Survey<'a>,
    pub tasks: &'a [Task],
    pub goal: Goal,
    pub findings: &'a Findings,
    pub helmfile: &'a Helmfile,
    pub lease: &'a Lease,
    pub compiler: &'a Compiler,
    pub concurrency: usize,
    /// Prints errors, with their credentials masked.
    pub report: &'a dyn Fn(&[Diagnostic]),
}

/// How the tasks ended.
#[derive(Default)]
pub struct Tally {
    pub done: usize,
    pub failed: usize,
    /// For a failure or an interruption.
    pub not_started: usize,
    pub was_interrupted: bool,
}

impl Run<'_> {
    pub fn execute(&self) -> Result<Tally> {
        let (survey, plan) = (self.survey, self.survey.target.plan());
        let excerpts = self.excerpts()?;
        self.add_repositories(&excerpts)?;
        let schedule =
            order::schedule(plan, &survey.releases, self.tasks, self.goal, self.findings);
        let mut execution = schedule.start(if plan.serial { 1 } else { self.concurrency });

        let key = |task: usize| survey.releases[self.tasks[task].release].key.as_str();
        let mut board =
            Board::new((0..self.tasks.len()).map(|task| key(task).len()).max().unwrap_or(0));
        let (signals, must_stop) = (DeferredSignals::start(), AtomicBool::new(false));
        let (findings, helmfile, ledger) = (self.findings, self.helmfile, &self.compiler.ledger);
        // Before any worker: a child that is forked while the script is open would keep it from running.
        let relay = match self.goal {
            Goal::Apply { .. } => Relay::write(helmfile, &self.compiler.renderer),
            Goal::Destroy => None,
        };
        let go_settings = go_settings(self.tasks.len());
        let shared =
            &Shared { survey, findings, helmfile, relay, ledger, excerpts, go_settings, must_stop };
        let ((sender, news), mut started) = (mpsc::channel(), HashMap::new());
        let mut tally = Tally::default();
        thread::scope(|scope| {
            loop {
                let received = signals.received();
                if !tally.was_interrupted && (!received.is_empty() || self.lease.is_lost()) {
                    tally.was_interrupted = true;
                    board.aside(|| (self.report)(&[interruption(received.is_empty())]));
                }
                let is_over =
                    received.len() > 1 || received.first().is_some_and(|it| it.elapsed() > GRACE);
                shared.must_stop.store(is_over, Ordering::Relaxed);
                while let Some(next) = (!tally.was_interrupted).then(|| execution.next()).flatten()
                {
                    match next {
                        Next::Skip { task, failed } => {
                            board.line(
                                key(task),
                                &format!(
                                    "{}, since {} failed",
                                    style("skipped").for_stderr().yellow(),
                                    key(failed)
                                ),
                            );
                        }
                        Next::Start(task) => {
                            board.start(task, key(task), words(self.tasks[task].action).0);
                            started.insert(task, Instant::now());
                            let (sender, job) = (sender.clone(), self.tasks[task]);
                            scope.spawn(move || {
                                Worker::run(shared, job, &|it| _ = sender.send((task, it)))
                            });
                        }
                    }
                }
                if started.is_empty() {
                    break;
                }
                match news.recv_timeout(POLL) {
                    Ok((task, News::Waiting(reasons))) => {
                        board.update(task, &format!("waits for {reasons}"))
                    }
                    Ok((task, News::Log(line))) => board.line(key(task), &printable(&line)),
                    Ok((task, News::Ended(result))) => {
                        let seconds =
                            started.remove(&task).map_or(0.0, |it| it.elapsed().as_secs_f32());
                        board.end(task);
                        execution.end(task, result.is_ok());
                        *(if result.is_ok() { &mut tally.done } else { &mut tally.failed }) += 1;
                        let word = match &result {
                            Ok(()) => style(words(self.tasks[task].action).1).green(),
                            Err(_) => style("failed").red(),
                        };
                        board.line(key(task), &format!("{} in {seconds:.1}s", word.for_stderr()));
                        result
                            .err()
                            .into_iter()
                            .for_each(|error| board.aside(|| (self.report)(&error.0)));
                    }
                    Err(_) => {}
                }
            }
        });
        Ok(Tally { not_started: self.tasks.len() - tally.done - tally.failed, ..tally })
    }

    /// By block name, the helmfile of each release.
    fn excerpts(&self) -> Result<HashMap<String, String>> {
        let target = self.survey.target;
        let mut members = BTreeMap::<&str, Vec<&Entry>>::new();
        target
            .plan()
            .entries()
            .for_each(|entry| members.entry(&entry.file).or_default().push(entry));
        let mut excerpts = HashMap::new();
        for (file, entries) in members {
            let text = target.file(file)?.unwrap_or_default();
            let all = Excerpts::of(&String::from_utf8_lossy(&text));
            for (position, entry) in entries.into_iter().enumerate() {
                let lacks =
                    || Diagnostic::error(format!("{file} lacks the release `{}`", entry.name));
                excerpts.insert(entry.name.clone(), all.get(position).ok_or_else(lacks)?);
            }
        }
        Ok(excerpts)
    }

    /// Has helmfile add the chart repositories of each file once, since runs side by side would
    /// write one index at the same time.
    fn add_repositories(&self, excerpts: &HashMap<String, String>) -> Result<()> {
        let syncs = self
            .tasks
            .iter()
            .filter(|task| matches!(task.action, Action::Install | Action::Upgrade));
        let linked = syncs
            .filter_map(|task| self.survey.releases[task.release].entry)
            .filter(|it| it.link().is_some());
        for entry in BTreeMap::from_iter(linked.map(|entry| (&entry.file, entry))).into_values() {
            let mut command = self.helmfile.command(&self.survey.target.folder, None);
            let output = process::run(
                command.arg("repos"),
                excerpts[&entry.name].as_bytes(),
                REPOSITORY_LIMIT,
            )?;
            if !output.status.success() {
                let error = Diagnostic::error(format!(
                    "helmfile cannot add the chart repositories of {}",
                    entry.file
                ));
                return Err(error.note(complaint(&String::from_utf8_lossy(&output.stderr))).into());
            }
        }
        Ok(())
    }
}

/// While it runs, and once it is done.
fn words(action: Action) -> (&'static str, &'static str) {
    match action {
        Action::Install => ("installing", "installed"),
        Action::Upgrade | Action::Refuse => ("upgrading", "upgraded"),
        Action::Uninstall => ("uninstalling", "uninstalled"),
    }
}

fn interruption(has_lost_lease: bool) -> Diagnostic {
    match has_lost_lease {
        true => Diagnostic::warning(
            "this run has lost its lease on the cluster, and starts nothing more",
        ),
        false => Diagnostic::warning("interrupted: nothing more will start").note(format!(
            "what runs has {} seconds to finish; then, or at a second Ctrl-C, Helm is told to stop",
            GRACE.as_secs()
        )),
    }
}
