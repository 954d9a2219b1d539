//! The order in which helmfile works through the releases of a plan.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::bundle::{Entry, PlanFile};
use crate::emit::chains::heaviest_chains;
use crate::plan::Reachability;

/// Releases that the plan does not order among themselves run side by side.
#[derive(Default)]
pub struct RunOrder<'a> {
    /// By key, each with its position in the plan.
    entries: HashMap<&'a str, (usize, &'a Entry)>,
    ranks: HashMap<&'a str, Rank>,
    /// By position, who needs whom. Most changes never ask.
    in_plan: OnceLock<Reachability>,
    /// The same, by the needs that a file names.
    in_file: OnceLock<Reachability>,
}

/// Sorting by rank gives one order that helmfile may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    file: usize,
    /// Negative for an uninstall: those come first in their file, in reverse.
    step: i64,
}

impl Rank {
    /// After the first file's uninstalls, and before any install or upgrade.
    pub const FIRST_INSTALL: Self = Self { file: 0, step: 0 };

    pub fn next(self) -> Self {
        Self { step: self.step + 1, ..self }
    }
}

impl<'a> RunOrder<'a> {
    pub fn of(plan: Option<&'a PlanFile>) -> Self {
        let Some(plan) = plan else { return Self::default() };
        let entries = plan.entries().enumerate().map(|it| (it.1.name.as_str(), it)).collect();
        let mut run_order = Self { entries, ..Self::default() };
        let files: HashMap<_, _> = plan.helmfiles.iter().zip(0..).collect();
        let depths = heaviest_chains(plan.entries(), |_| 1, |it| run_order.sibling_needs(it));
        for entry in plan.entries() {
            let (file, depth) =
                (files.get(&entry.file).copied().unwrap_or(0), depths[&*entry.name].cast_signed());
            let step = if entry.inputs.installed() { depth } else { -depth };
            run_order.ranks.insert(&entry.name, Rank { file, step });
        }
        run_order
    }

    pub fn rank(&self, entry: &Entry) -> Rank {
        self.ranks.get(&*entry.name).copied().unwrap_or_default()
    }

    /// Whether helmfile is done with `first` before it starts on `second`.
    pub fn precedes(&self, first: &Entry, second: &Entry) -> bool {
        let (early, late) = (self.rank(first), self.rank(second));
        let needs = |user, needed| self.reaches(&self.in_file, are_siblings, user, needed);
        match (first.inputs.installed(), second.inputs.installed()) {
            _ if early.file != late.file || early >= late => early < late,
            (true, true) => needs(second, first),
            (false, false) => needs(first, second),
            (is_installed, _) => !is_installed,
        }
    }

    /// Whether `user` needs `needed` in the plan, directly or not.
    pub fn depends_on(&self, user: &Entry, needed: &Entry) -> bool {
        self.reaches(&self.in_plan, |_, _| true, user, needed)
    }

    fn needs(&self, entry: &'a Entry) -> impl Iterator<Item = (usize, &'a Entry)> {
        entry.needs.iter().filter_map(|need| self.entries.get(&*need.release).copied())
    }

    /// The needs that its file names.
    pub fn sibling_needs(&self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        self.needs(entry).map(|(_, needed)| needed).filter(|needed| are_siblings(entry, needed))
    }

    /// Whether needs that `counts` takes lead from one release to another. `known` keeps the answers.
    fn reaches(
        &self,
        known: &OnceLock<Reachability>,
        counts: fn(&Entry, &Entry) -> bool,
        from: &Entry,
        to: &Entry,
    ) -> bool {
        let reachability = known.get_or_init(|| {
            let mut reachability = Reachability::default();
            for &(user, entry) in self.entries.values() {
                let counted = self.needs(entry).filter(|(_, needed)| counts(entry, needed));
                counted.for_each(|(provider, _)| reachability.add_edge(user, provider));
            }
            reachability
        });
        let position = |entry: &Entry| Some(self.entries.get(&*entry.name)?.0);
        let positions = position(from).zip(position(to));
        positions.is_some_and(|(from, to)| from != to && reachability.reaches(from, to))
    }
}

/// Whether helmfile's `needs` can order the two. It does a file's uninstalls before the rest.
pub fn are_siblings(one: &Entry, other: &Entry) -> bool {
    one.file == other.file && one.inputs.installed() == other.inputs.installed()
}
