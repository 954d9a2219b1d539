//! The parts of a recipe that apply to one target.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use glob::Pattern;

use super::condition::Arguments;
use super::index::ByCondition;
use super::program::{Head, Owner, Program, Section};
use crate::syntax::ast::Name;

pub(super) struct TargetView<'a> {
    programs: Vec<&'a Program>,
    arguments: &'a Arguments,
    matching: Vec<&'a (Pattern, Arc<Section>)>,
    /// The names that a `with` finds: of the releases, and of the components that they start from.
    pub companions: HashSet<Name>,
}

impl<'a> TargetView<'a> {
    pub fn new(programs: Vec<&'a Program>, arguments: &'a Arguments) -> Self {
        let matching = programs.iter().flat_map(|it| it.matching.active(arguments)).collect();
        Self { programs, arguments, matching, companions: HashSet::new() }
    }

    /// The statements in one index of each program, by the name that they declare.
    pub fn heads(
        &self,
        index: fn(&Program) -> &ByCondition<Head>,
    ) -> BTreeMap<&'a Name, Vec<&'a Head>> {
        let mut heads = BTreeMap::<_, Vec<_>>::new();
        for head in self.programs.iter().flat_map(|program| index(program).active(self.arguments)) {
            heads.entry(&head.name).or_default().push(head);
        }
        heads
    }

    pub fn drops(&self, key: &Name) -> Vec<&'a Head> {
        let drops = self.programs.iter().filter_map(|program| program.drops.get(key));
        drops.flat_map(|index| index.active(self.arguments)).collect()
    }

    pub fn sections(&self, owners: &[Owner]) -> Vec<Arc<Section>> {
        let mut sections = Vec::new();
        for owner in owners {
            let indexes = self.programs.iter().filter_map(|program| program.sections.get(owner));
            sections.extend(indexes.flat_map(|index| index.active(self.arguments)));
            if let Owner::Release(key) = owner {
                sections
                    .extend(self.matching.iter().filter(|it| it.0.matches(key)).map(|it| &it.1));
            }
        }
        let applies = |section: &&Arc<Section>| {
            section.rank.condition.companions.iter().all(|name| self.companions.contains(name))
        };
        sections.into_iter().filter(applies).cloned().collect()
    }
}
