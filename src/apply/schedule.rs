//! Which tasks may start, given those that have ended. It is pure.

use std::collections::{BTreeSet, VecDeque};

use crate::plan::Reachability;

/// Why a step waits for another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tie {
    /// It does not run unless the other has succeeded.
    Needs,
    /// They only must not overlap.
    Turn,
}

#[derive(Default)]
pub struct Schedule {
    steps: Vec<Step>,
    /// From a step to those that it waits for.
    waits_for: Reachability,
}

/// Tasks that start together. One with none only passes order on.
#[derive(Default)]
struct Step {
    tasks: Vec<usize>,
    followers: Vec<(usize, Tie)>,
    /// How many steps it still waits for, and once it runs, how many of its tasks.
    open: usize,
    /// A failed task of its own, or of a step that it needs.
    failure: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Start(usize),
    Skip { task: usize, failed: usize },
}

/// A schedule under way.
pub struct Execution {
    steps: Vec<Step>,
    /// Those that wait for nothing but room.
    ready: BTreeSet<usize>,
    next: VecDeque<Next>,
    running: usize,
    most_running: usize,
    /// By task.
    step_of: Vec<usize>,
}

impl Schedule {
    pub fn add_step(&mut self, tasks: Vec<usize>) -> usize {
        self.steps.push(Step { tasks, ..Step::default() });
        self.steps.len() - 1
    }

    /// Has `later` wait for `earlier`, unless that already waits for it.
    pub fn order(&mut self, earlier: usize, later: usize, tie: Tie) {
        if !self.waits_for.reaches(earlier, later) {
            self.waits_for.add_edge(later, earlier);
            self.steps[earlier].followers.push((later, tie));
            self.steps[later].open += 1;
        }
    }

    /// The tasks of one step start together, even if they are more than `most_running`.
    pub fn start(self, most_running: usize) -> Execution {
        let mut step_of = vec![0; self.steps.iter().map(|step| step.tasks.len()).sum()];
        for (position, step) in self.steps.iter().enumerate() {
            step.tasks.iter().for_each(|task| step_of[*task] = position);
        }
        let free = Vec::from_iter((0..self.steps.len()).filter(|step| self.steps[*step].open == 0));
        let (ready, next) = Default::default();
        let mut execution =
            Execution { steps: self.steps, ready, next, running: 0, most_running, step_of };
        execution.admit(free);
        execution
    }
}

impl Execution {
    /// `None` until another task ends.
    pub fn next(&mut self) -> Option<Next> {
        if self.next.is_empty() && self.running < self.most_running {
            let step = &mut self.steps[self.ready.pop_first()?];
            step.open = step.tasks.len();
            self.running += step.tasks.len();
            self.next.extend(step.tasks.iter().copied().map(Next::Start));
        }
        self.next.pop_front()
    }

    pub fn end(&mut self, task: usize, has_succeeded: bool) {
        let position = self.step_of[task];
        let step = &mut self.steps[position];
        step.failure = step.failure.or((!has_succeeded).then_some(task));
        step.open -= 1;
        self.running -= 1;
        if step.open == 0 {
            let free = self.release_followers(position);
            self.admit(free);
        }
    }

    /// Takes steps that wait for nothing more. Those with nothing to run end at once.
    fn admit(&mut self, mut free: Vec<usize>) {
        while let Some(position) = free.pop() {
            let step = &self.steps[position];
            match step.failure {
                None if !step.tasks.is_empty() => _ = self.ready.insert(position),
                failure => {
                    let skip = |&task| Some(Next::Skip { task, failed: failure? });
                    self.next.extend(step.tasks.iter().filter_map(skip));
                    free.extend(self.release_followers(position));
                }
            }
        }
    }

    /// Returns those that waited for nothing else.
    fn release_followers(&mut self, ended: usize) -> Vec<usize> {
        let (followers, failure) =
            (std::mem::take(&mut self.steps[ended].followers), self.steps[ended].failure);
        let release = |(position, tie): (usize, Tie)| {
            let follower = &mut self.steps[position];
            follower.failure = follower.failure.or(failure.filter(|_| tie == Tie::Needs));
            follower.open -= 1;
            (follower.open == 0).then_some(position)
        };
        followers.into_iter().filter_map(release).collect()
    }
}
