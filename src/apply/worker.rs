//! Has helmfile install, upgrade or uninstall one release, and says what that waits for.

use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tierup_base::process::Detached;
use tierup_cache::Digest;
use tierup_lang::{Diagnostic, Error, Map, Result, Value};

use super::guard::Findings;
use super::helmfile::{Helmfile, complaint, hook_logs, of_release};
use super::history::Recovery;
use super::relay::Relay;
use super::secrets;
use super::standing::{Standing, digests};
use super::survey::Survey;
use super::task::{Action, Task};
use crate::bundle::Entry;
use crate::cluster::{Cluster, Labels, Record, Stamp, Status, Watch};
use crate::diff::ReleaseSide;
use crate::kube::{HookEvent, helm_flags};
use crate::secrets::{Given, Ledger};

const POLL: Duration = Duration::from_millis(100);
/// Between two looks at what a release waits for.
const LOOK: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(500);

pub struct Shared<'a> {
    pub survey: &'a Survey<'a>,
    pub findings: &'a Findings,
    pub helmfile: &'a Helmfile,
    pub relay: Option<Relay>,
    pub ledger: &'a Ledger,
    /// By block name.
    pub excerpts: HashMap<String, String>,
    /// Variables for Go's runtime in helmfile and Helm.
    pub go_settings: &'static [(&'static str, &'static str)],
    /// Set once Helm is to be interrupted.
    pub must_stop: AtomicBool,
}

pub enum News {
    Waiting(String),
    Log(String),
    Ended(Result<()>),
}

pub struct Worker<'a> {
    shared: &'a Shared<'a>,
    /// Its position in the survey.
    position: usize,
    release: &'a Standing<'a>,
    cluster: &'a Cluster,
    tell: &'a dyn Fn(News),
    /// What it was last seen to wait for.
    reasons: Vec<String>,
    /// Of the present wait.
    start: Instant,
    has_noted_secrets: bool,
}

impl<'a> Worker<'a> {
    pub fn run(shared: &'a Shared<'a>, task: Task, tell: &'a dyn Fn(News)) {
        let release = &shared.survey.releases[task.release];
        let cluster = &*shared.survey.clusters[release.cluster];
        let mut worker = Self {
            shared,
            position: task.release,
            release,
            cluster,
            tell,
            reasons: Vec::new(),
            start: Instant::now(),
            has_noted_secrets: false,
        };
        tell(News::Ended(match (task.action, release.entry) {
            (Action::Refuse, _) => {
                let error = Diagnostic::error(format!(
                    "cannot upgrade `{}`: {}",
                    release.key, release.reason
                ));
                let error = error.note("another Helm is at work on it, or one was killed");
                Err(error
                    .help(release.remedy(cluster.context.as_deref()).unwrap_or_default())
                    .into())
            }
            (Action::Install | Action::Upgrade, Some(entry)) => worker.sync(entry),
            _ => worker.uninstall(),
        }));
    }

    fn sync(&mut self, entry: &Entry) -> Result<()> {
        let (Shared { survey, findings, helmfile, .. }, release, cluster) =
            (self.shared, self.release, self.cluster);
        let before = self.recover()?;
        let before = before.as_ref();
        // Before helmfile resolves them, so that a change in between is seen by the next apply.
        let resolve =
            || secrets::digest(survey.target, entry, helmfile, cluster.context.as_deref());
        let secrets =
            release.secrets.or_else(|| secrets::are_used(survey.target, entry).then(resolve)?);
        let owes_hooks = before.map_or(Ok(false), |record| self.owes_hooks(record))?;
        let labels = Labels {
            owner: release.owner.clone(),
            inputs: entry.hash.short(),
            is_installing: before.is_none() || owes_hooks,
        };
        let pairs =
            Vec::from_iter(labels.pairs().into_iter().map(|(key, value)| format!("{key}={value}")));
        let mut for_helm = format!("--sync-args=--labels={}", pairs.join(","));
        if findings.validated_by_server.contains(&self.position) {
            for_helm += " --disable-openapi-validation";
        }
        let mut command = self.command(&["sync", "--skip-deps", &for_helm]);
        if let Some(relay) = &self.shared.relay {
            relay.insert(&mut command, entry);
        }

        let revision = before.map_or(1, |record| record.revision + 1);
        let mut watch = Watch::new(cluster, &release.id, revision);
        self.helmfile(command, &self.shared.excerpts[&entry.name], || watch.unready())?;

        // A revision that someone made meanwhile gets no stamp. After a reinstall, ours is the first.
        let is_ours = |it: &Record| {
            it.status == Status::Deployed
                && (before.is_none() || [1, revision].contains(&it.revision))
        };
        let Some(record) = cluster.record(&release.id)?.filter(is_ours) else {
            let error = format!(
                "helmfile succeeded, but the last revision of `{}` is not the one that it made",
                release.key
            );
            let flags = helm_flags(&release.id.namespace, cluster.context.as_deref());
            let help = format!("see `helm history {} {flags}`, and apply again", release.id.name);
            return Err(Diagnostic::error(error).help(help).into());
        };
        if owes_hooks && let Some(stored) = cluster.stored_revision(&release.id, record.revision)? {
            self.start = Instant::now();
            cluster
                .run_post_install_hooks(&stored, &release.id.namespace, &mut |it| self.pause(it))?;
        }
        let labels = Labels { is_installing: false, ..labels };
        cluster.mark(&release.id, record.revision, &labels, Some(&self.stamp(entry, secrets)))
    }

    /// Whether tierup began to install the release, and Helm never came to the end of its
    /// post-install hooks. The label alone also outlives an install that only lacks its stamp.
    fn owes_hooks(&self, record: &Record) -> Result<bool> {
        if !record.labels.as_ref().is_some_and(|labels| labels.is_installing) {
            return Ok(false);
        }
        let install = self.cluster.stored_revision(&self.release.id, 1)?;
        Ok(install.is_none_or(|it| it.has_unfinished(HookEvent::PostInstall)))
    }

    /// Returns the record that the sync then starts from.
    fn recover(&self) -> Result<Option<Record>> {
        let (Shared { findings, helmfile, .. }, release, cluster) =
            (self.shared, self.release, self.cluster);
        let recovery = findings.histories.get(&self.position).and_then(|history| history.recovery);
        match recovery.zip(release.record.as_ref()) {
            None => return Ok(release.record.clone()),
            Some((Recovery::Forget, record)) => cluster.forget(&release.id, record.revision)?,
            Some((Recovery::Adopt, record)) => {
                let mut rollback =
                    helmfile.rollback(&release.id, record.revision, cluster.context.as_deref());
                // It fails where the API server refused that revision, which then changed less.
                Detached::start(&mut rollback, &[])?
                    .wait(Duration::from_secs(release.timeout().max(60).into()))?;
            }
        }
        cluster.record(&release.id)
    }

    fn uninstall(&mut self) -> Result<()> {
        let (Shared { survey, findings, excerpts, .. }, release, cluster) =
            (self.shared, self.release, self.cluster);
        let keys = release.entry.map(|entry| &entry.inputs.helmfile.written);
        let may_wait = keys.and_then(|it| it.get("deleteWait")) != Some(&false.into());
        if let Some((facts, kinds)) = findings.operator(self.position, release).filter(|_| may_wait)
        {
            let bundle = survey.releases.iter().map(|it| &it.id).collect();
            let own = (!keys.is_some_and(directs_uninstall)).then_some((&release.id, facts));
            cluster.finalize(own, &kinds, &bundle, &mut |it| self.pause(it))?;
        }
        let left_behind = || {
            let (id, timeout) = (&release.id, release.timeout());
            let entry = json!({"name": id.name, "namespace": id.namespace, "chart": "none", "installed": false, "deleteWait": true, "deleteTimeout": timeout});
            of_release(entry)
        };
        let state = release.entry.map_or_else(left_behind, |entry| excerpts[&entry.name].clone());
        let arguments: &[&str] = match release.entry.is_some_and(|entry| entry.inputs.installed()) {
            true => &["destroy", "--skip-deps", "--skip-charts"],
            false => &["sync", "--skip-deps"],
        };
        let mut watch =
            Watch::new(cluster, &release.id, release.record.as_ref().map_or(1, |it| it.revision));
        self.helmfile(self.command(arguments), &state, || watch.undeleted())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let Shared { survey, helmfile, go_settings, .. } = self.shared;
        let mut command = helmfile.command(&survey.target.folder, self.cluster.context.as_deref());
        command.args(arguments).envs(go_settings.iter().copied());
        command
    }

    /// Runs helmfile to its end. `look` tells what the release waits for.
    fn helmfile(
        &mut self,
        mut command: Command,
        state: &str,
        mut look: impl FnMut() -> Result<Vec<String>>,
    ) -> Result<()> {
        let Shared { relay, must_stop, .. } = self.shared;
        let cannot_run = |error| {
            Diagnostic::error(format!("cannot run helmfile for `{}`: {error}", self.release.key))
        };
        let mut child = Detached::start(&mut command, state.as_bytes()).map_err(cannot_run)?;
        self.start = Instant::now();
        let (mut last_look, mut is_interrupted) = (self.start, false);
        let (status, output) = loop {
            if let Some(end) = child.wait(POLL)? {
                break end;
            } else if !is_interrupted
                && (must_stop.load(Ordering::Relaxed) || self.cluster.is_gone())
            {
                is_interrupted = true;
                child.interrupt();
            } else if last_look.elapsed() > LOOK {
                // One look that fails is no reason to stop Helm.
                self.show(look().unwrap_or_else(unseen));
                last_look = Instant::now();
            }
        };
        hook_logs(&output).for_each(|line| (self.tell)(News::Log(line.into())));
        if child.has_wanted_terminal() {
            let error = format!(
                "a program that helmfile ran for `{}` wants to prompt on the terminal",
                self.release.key
            );
            let help = "log in or unlock the key first, and give hooks their input another way";
            return Err(Diagnostic::error(error).help(help).into());
        } else if status.success() {
            return Ok(());
        }
        self.show(look().unwrap_or_default());
        self.note_secrets();
        let failure = self
            .end_of_wait()
            .unwrap_or_else(|| Diagnostic::error(format!("`{}` failed", self.release.key)));
        let output = relay.iter().fold(output, |output, relay| relay.naming_helm(&output));
        Err(failure.note(complaint(&output)).into())
    }

    fn pause(&mut self, reasons: Vec<String>) -> Result<()> {
        self.show(reasons);
        if let Some(failure) = self.end_of_wait() {
            return Err(failure.into());
        }
        thread::sleep(PAUSE);
        Ok(())
    }

    /// The last reasons stand until there are others, since `atomic` takes the objects away.
    fn show(&mut self, reasons: Vec<String>) {
        if !reasons.is_empty() && reasons != self.reasons {
            let text = self.masked(reasons.join("; "));
            self.reasons = reasons;
            (self.tell)(News::Waiting(text));
        }
    }

    /// The cluster's words may quote what a reference resolved to.
    fn masked(&mut self, text: String) -> String {
        let Shared { survey, ledger, .. } = self.shared;
        if !self.release.entry.is_some_and(|entry| secrets::are_used(survey.target, entry)) {
            return text;
        }
        self.note_secrets();
        ledger.mask(&[Diagnostic::error(text)]).into_iter().map(|it| it.message).collect()
    }

    /// The error, if the present wait has run out of time, is interrupted or has lost its cluster.
    fn end_of_wait(&self) -> Option<Diagnostic> {
        let (key, timeout) = (&self.release.key, self.release.timeout());
        if self.cluster.is_gone() {
            let error =
                format!("`{key}` was stopped, since {} stays out of reach", self.cluster.title());
            return Some(
                Diagnostic::error(error).help("once it is back, `tierup status` says how to go on"),
            );
        }
        let what = match self.shared.must_stop.load(Ordering::Relaxed) {
            true => format!("`{key}` was interrupted"),
            false if self.start.elapsed().as_secs() >= timeout.into() => {
                format!("`{key}` timed out after {timeout}s")
            }
            false => return None,
        };
        Some(Diagnostic::error(match self.reasons.is_empty() {
            true => what,
            false => format!("{what}: {}", self.reasons.join("; ")),
        }))
    }

    /// Has the release's values masked in errors, since Helm may quote any.
    fn note_secrets(&mut self) {
        let Shared { survey, helmfile, ledger, .. } = self.shared;
        let Some(entry) = self.release.entry.filter(|_| !self.has_noted_secrets) else { return };
        self.has_noted_secrets = true;
        let side = ReleaseSide { snapshot: &survey.target.snapshot, entry, level: 0 };
        let resolved =
            secrets::texts(survey.target, entry, helmfile, self.cluster.context.as_deref());
        let resolved = resolved.into_iter().map(|text| Value::map([("password", text.into())]));
        let given = [
            ("values", side.values().unwrap_or_default()),
            ("helmfile", entry.inputs.helmfile.written.clone().into()),
            ("resolved", Value::list(resolved)),
            ("key", entry.name.as_str().into()),
        ];
        ledger.record(Given::Inputs(Value::map(given)), None);
    }

    fn stamp(&self, entry: &Entry, secrets: Option<Digest>) -> Stamp {
        let survey = self.shared.survey;
        let needs = HashSet::<_>::from_iter(entry.needs.iter().map(|need| &need.release));
        let is_needed = |it: &&Standing| needs.contains(&it.key);
        Stamp {
            block: entry.name.clone(),
            hash: entry.hash,
            plan: survey.target.plan().hash,
            time: format!("{:.0}", Timestamp::now()),
            chart_version: entry.inputs.chart.version.clone(),
            inputs: digests(&entry.inputs),
            secrets,
            needs: survey.releases.iter().filter(is_needed).map(|it| it.id.clone()).collect(),
            timeout: entry.inputs.timeout,
        }
    }
}

/// Whether its helmfile keys have a say in what an uninstall deletes: a `preuninstall` hook may
/// need the objects or refuse, and `cascade: orphan` spares what they own.
fn directs_uninstall(keys: &Map) -> bool {
    let keys = Value::from(keys.clone());
    let mut events = keys["hooks"].items().iter().flat_map(|hook| hook["events"].items());
    keys["cascade"].as_str() == Some("orphan")
        || events.any(|event| event.as_str() == Some("preuninstall"))
}

/// In place of the reasons that a failed look would have given.
fn unseen(error: Error) -> Vec<String> {
    Vec::from_iter(error.0.iter().map(|it| format!("something unknown ({})", it.message)))
}
