//! The order in which helmfile works through the releases of a plan.

use std::collections::{HashMap, HashSet};

use crate::bundle::{Entry, PlanFile};

/// Releases that the plan does not order among themselves run side by side.
#[derive(Default)]
pub struct RunOrder<'a> {
    entries: HashMap<&'a str, &'a Entry>,
    ranks: HashMap<&'a str, Rank>,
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
        let entries = plan.entries().map(|entry| (entry.name.as_str(), entry)).collect();
        let mut run_order = Self { entries, ranks: HashMap::new() };
        let files: HashMap<_, _> = plan.helmfiles.iter().zip(0..).collect();
        let mut depths = HashMap::<&str, i64>::new();
        let mut pending: Vec<_> = plan.entries().map(|entry| (entry, false)).collect();
        while let Some((entry, are_needs_done)) = pending.pop() {
            if are_needs_done {
                let needs = run_order.sibling_needs(entry).filter_map(|it| depths.get(&*it.name));
                depths.insert(&entry.name, needs.max().map_or(1, |deepest| deepest + 1));
            } else if !depths.contains_key(&*entry.name) {
                depths.insert(&entry.name, 0);
                pending.push((entry, true));
                pending.extend(run_order.sibling_needs(entry).map(|needed| (needed, false)));
            }
        }
        for entry in plan.entries() {
            let (file, depth) =
                (files.get(&entry.file).copied().unwrap_or(0), depths[&*entry.name]);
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
        let in_file = |entry| self.sibling_needs(entry);
        match (first.inputs.installed(), second.inputs.installed()) {
            _ if early.file != late.file || early >= late => early < late,
            (true, true) => self.reaches(second, first, in_file),
            (false, false) => self.reaches(first, second, in_file),
            (is_installed, _) => !is_installed,
        }
    }

    /// Whether `user` needs `needed` in the plan, directly or not.
    pub fn depends_on(&self, user: &Entry, needed: &Entry) -> bool {
        self.reaches(user, needed, |entry| self.needs(entry))
    }

    fn needs(&self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        entry.needs.iter().filter_map(|need| self.entries.get(&*need.release).copied())
    }

    /// The needs that its file names.
    pub fn sibling_needs(&self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        self.needs(entry).filter(|needed| are_siblings(entry, needed))
    }

    fn reaches<I: Iterator<Item = &'a Entry>>(
        &self,
        from: &Entry,
        to: &Entry,
        next: impl Fn(&'a Entry) -> I,
    ) -> bool {
        let mut pending = Vec::from_iter(self.entries.get(&*from.name).copied());
        let mut reached = HashSet::new();
        while let Some(entry) = pending.pop() {
            pending.extend(next(entry).filter(|needed| reached.insert(&needed.name)));
        }
        reached.contains(&to.name)
    }
}

/// Whether helmfile's `needs` can order the two. It does a file's uninstalls before the rest.
pub fn are_siblings(one: &Entry, other: &Entry) -> bool {
    one.file == other.file && one.inputs.installed() == other.inputs.installed()
}
