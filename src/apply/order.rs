//! Puts tasks in order: each after what it needs, and an uninstall before what it needed.

use std::collections::HashMap;

use super::guard::Findings;
use super::schedule::{Schedule, Tie};
use super::standing::Standing;
use super::task::{Action, Goal, Task};
use crate::bundle::PlanFile;
use crate::plan::{Cause, Need};

struct Builder<'a> {
    releases: &'a [Standing<'a>],
    /// Those of the releases, by block name.
    positions: HashMap<&'a str, usize>,
    schedule: Schedule,
    /// By release. One without a task has a step too, through which order passes.
    step_of: Vec<usize>,
    /// By release, whether it is to be uninstalled, or has been.
    is_going: Vec<bool>,
}

/// An edge gives way to those before it, where it would close a cycle.
pub fn schedule(
    plan: &PlanFile,
    releases: &[Standing],
    tasks: &[Task],
    goal: Goal,
    findings: &Findings,
) -> Schedule {
    let is_going =
        |it: &Standing| goal == Goal::Destroy || it.entry.is_none_or(|it| !it.inputs.installed());
    let mut builder = Builder {
        releases,
        positions: releases.iter().enumerate().map(|(at, it)| (&*it.key, at)).collect(),
        schedule: Schedule::default(),
        step_of: vec![0; releases.len()],
        is_going: releases.iter().map(is_going).collect(),
    };
    builder.add_steps(plan, tasks);
    builder.follow_plan(plan);
    builder.follow_stamps();
    builder.remove_users_before_operators(tasks, findings);
    for &(first, second) in &findings.assumed_order {
        builder.order(first, second, Tie::Needs);
    }
    if goal != Goal::Destroy {
        builder.place_uninstalls(tasks);
    }
    builder.schedule
}

impl Builder<'_> {
    /// Releases that wait for each other share a step.
    fn add_steps(&mut self, plan: &PlanFile, tasks: &[Task]) {
        let task_of =
            HashMap::<_, _>::from_iter(tasks.iter().enumerate().map(|(at, it)| (it.release, at)));
        let mut is_placed = vec![false; self.releases.len()];
        for first in 0..self.releases.len() {
            let (mut pending, mut members) = (vec![first], Vec::new());
            while let Some(release) = pending.pop() {
                if !std::mem::replace(&mut is_placed[release], true) {
                    members.push(release);
                    let beside =
                        self.releases[release].entry.iter().flat_map(|entry| &entry.beside);
                    pending.extend(beside.filter_map(|peer| self.positions.get(&*peer.release)));
                }
            }
            if !members.is_empty() {
                let tasks = members.iter().filter_map(|it| task_of.get(it).copied());
                let step = self.schedule.add_step(tasks.collect());
                members.into_iter().for_each(|member| self.step_of[member] = step);
            }
        }
        if !plan.knows_turns() {
            self.follow_files(plan);
        }
    }

    fn follow_plan(&mut self, plan: &PlanFile) {
        for (user, entry) in plan.entries().enumerate() {
            let needs = entry.needs.iter().map(|need| (&need.release, tie_of(need)));
            for (provider, tie) in needs.chain(entry.turns.iter().map(|other| (other, Tie::Turn))) {
                if let Some(&provider) = self.positions.get(&**provider) {
                    self.depend(user, provider, tie);
                }
            }
        }
    }

    /// Has the releases of each file wait for all of the file before, as helmfile does.
    fn follow_files(&mut self, plan: &PlanFile) {
        let gates =
            Vec::from_iter((0..=plan.helmfiles.len()).map(|_| self.schedule.add_step(Vec::new())));
        for (release, entry) in plan.entries().enumerate().filter(|(_, it)| it.inputs.installed()) {
            let file = plan.helmfiles.iter().position(|file| *file == entry.file).unwrap_or(0);
            let (before, after) =
                if self.is_going[release] { (file + 1, file) } else { (file, file + 1) };
            self.schedule.order(gates[before], self.step_of[release], Tie::Turn);
            self.schedule.order(self.step_of[release], gates[after], Tie::Turn);
        }
    }

    /// The plan no longer tells what a release that is left behind needs, or is needed by.
    fn follow_stamps(&mut self) {
        let releases = self.releases;
        let positions =
            HashMap::<_, _>::from_iter(releases.iter().enumerate().map(|(at, it)| (&it.id, at)));
        for (user, release) in releases.iter().enumerate() {
            let needs = release.stamp().into_iter().flat_map(|stamp| &stamp.needs);
            for &provider in needs.filter_map(|id| positions.get(id)) {
                if self.is_going[user] && self.is_going[provider] {
                    self.depend(user, provider, Tie::Needs);
                }
            }
        }
    }

    /// An install may need no edge to the operator of a kind, but the finalizers of its objects do.
    fn remove_users_before_operators(&mut self, tasks: &[Task], findings: &Findings) {
        let going =
            tasks.iter().filter(|task| task.action == Action::Uninstall).map(|it| it.release);
        let going = Vec::from_iter(
            going.filter_map(|at| Some((at, findings.operator(at, &self.releases[at])?))),
        );
        let mut operators = HashMap::<&str, Vec<usize>>::new();
        for (release, (_, kinds)) in &going {
            kinds
                .groups()
                .into_iter()
                .for_each(|group| operators.entry(group).or_default().push(*release));
        }
        for &(user, (facts, _)) in &going {
            let mut groups = Vec::from_iter(facts.manifest().map(|object| &*object.api.group));
            groups.sort_unstable();
            groups.dedup();
            for &operator in groups.into_iter().filter_map(|group| operators.get(group)).flatten() {
                self.order(user, operator, Tie::Needs);
            }
        }
    }

    /// What has `installed = false` goes first, as in the bundle. What is pruned goes last and only
    /// if all else went well, unless another release waits for it.
    fn place_uninstalls(&mut self, tasks: &[Task]) {
        if tasks.iter().all(|task| task.action != Action::Uninstall) {
            return;
        }
        let [start, end] = [(); 2].map(|()| self.schedule.add_step(Vec::new()));
        for task in tasks.iter().filter(|task| task.action != Action::Uninstall) {
            self.schedule.order(start, self.step_of[task.release], Tie::Turn);
            self.schedule.order(self.step_of[task.release], end, Tie::Needs);
        }
        for task in tasks.iter().filter(|task| task.action == Action::Uninstall) {
            match self.releases[task.release].entry {
                Some(_) => self.schedule.order(self.step_of[task.release], start, Tie::Turn),
                None => self.schedule.order(end, self.step_of[task.release], Tie::Needs),
            }
        }
    }

    /// A user is installed after its provider, and uninstalled before it.
    fn depend(&mut self, user: usize, provider: usize, tie: Tie) {
        match (self.is_going[user], self.is_going[provider]) {
            (false, false) => self.order(provider, user, tie),
            (true, true) => self.order(user, provider, tie),
            _ => {}
        }
    }

    fn order(&mut self, first: usize, second: usize, tie: Tie) {
        self.schedule.order(self.step_of[first], self.step_of[second], tie);
    }
}

fn tie_of(need: &Need) -> Tie {
    let only_takes_turns =
        |cause: &Cause| matches!(cause, Cause::Webhook | Cause::Hook | Cause::Serial);
    if need.causes.iter().all(only_takes_turns) { Tie::Turn } else { Tie::Needs }
}
