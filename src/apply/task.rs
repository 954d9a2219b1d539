//! What a command is to do to each release.

use std::collections::BTreeSet;

use tierup_lang::{Diagnostic, Error, Result};

use super::standing::{Reason, Standing, State};
use super::survey::Survey;
use crate::cluster::Labels;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Apply { all: bool, prune: bool },
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Install,
    Upgrade,
    Uninstall,
    /// Helm has the release as pending, and would refuse.
    #[strum(serialize = "stuck")]
    Refuse,
}

#[derive(Clone, Copy)]
pub struct Task {
    /// Its position in the survey.
    pub release: usize,
    pub action: Action,
}

impl Survey<'_> {
    pub fn tasks(&self, goal: Goal) -> Result<Vec<Task>> {
        if let Goal::Apply { prune, .. } = goal {
            self.require_own_releases()?;
            let plan = self.target.plan();
            if prune && plan.name.is_none() {
                return Err(Diagnostic::error("`--prune` cannot tell this bundle's releases from others: it has no name")
                    .help("add `bundle { name = \"...\" }` to the recipe, and apply it; from then on its releases are known")
                    .into());
            } else if prune && plan.partial {
                return Err(Diagnostic::error(
                    "`--prune` needs the whole bundle, and this one was built with `--only`",
                )
                .into());
            }
        }
        let task = |(release, standing)| Some(Task { release, action: action(standing, goal)? });
        Ok(self.releases.iter().enumerate().filter_map(task).collect())
    }

    /// The releases that no task touches, but whose labels are to change.
    pub fn to_relabel(&self, tasks: &[Task]) -> Vec<&Standing<'_>> {
        let touched = BTreeSet::from_iter(tasks.iter().map(|task| task.release));
        let untouched = self.releases.iter().enumerate().filter(|(at, _)| !touched.contains(at));
        let is_mislabelled = |it: &&Standing| {
            matches!(it.reason, Reason::AsApplied | Reason::LeftBehind)
                && it.record.as_ref().is_some_and(|record| record.owner() != Some(&it.owner))
        };
        untouched.map(|(_, it)| it).filter(is_mislabelled).collect()
    }

    pub fn relabel(&self, tasks: &[Task]) -> Result<()> {
        for release in self.to_relabel(tasks) {
            let Some(record) = &release.record else { continue };
            let Some(labels) = record.labels.clone() else { continue };
            let labels = Labels { owner: release.owner.clone(), ..labels };
            self.clusters[release.cluster].mark(&release.id, record.revision, &labels, None)?;
        }
        Ok(())
    }

    pub fn require_rights(&self, tasks: &[Task]) -> Result<()> {
        self.clusters.iter().enumerate().try_for_each(|(position, cluster)| {
            let releases = tasks.iter().map(|task| &self.releases[task.release]);
            let namespaces =
                releases.filter(|it| it.cluster == position).map(|it| &*it.id.namespace);
            cluster.require_rights(&namespaces.collect())
        })
    }

    fn require_own_releases(&self) -> Result<()> {
        let refusal = |release: &Standing| {
            let Reason::Foreign(bundle) = &release.reason else { return None };
            let error = format!("the Helm release {} belongs to bundle `{bundle}`", release.id);
            let rename = format!("give `{}` another `name` or `namespace`", release.key);
            let take_over = "or, if it moves to this bundle or the bundle was renamed, apply with `--take-over`";
            Some(Diagnostic::error(error).help(rename).help(take_over))
        };
        Error::unless_empty(self.releases.iter().filter_map(refusal).collect())
    }
}

fn action(release: &Standing, goal: Goal) -> Option<Action> {
    let Goal::Apply { all, prune } = goal else {
        let is_absent = matches!(
            release.reason,
            Reason::NotInstalled | Reason::AsUninstalled | Reason::Foreign(_)
        );
        return (!is_absent).then_some(Action::Uninstall);
    };
    match (&release.reason, release.reason.state()) {
        (Reason::ToUninstall, _) => Some(Action::Uninstall),
        (Reason::AsUninstalled, _) => None,
        (_, State::Current) => all.then_some(Action::Upgrade),
        (_, State::LeftBehind) => prune.then_some(Action::Uninstall),
        (_, State::Missing) => Some(Action::Install),
        (_, State::Failed) if release.remedy(None).is_some() => Some(Action::Refuse),
        (_, State::Failed | State::Changed) => Some(Action::Upgrade),
    }
}
