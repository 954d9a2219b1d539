//! The templates that `include` can call: definitions, and a chart's files.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::data::{GAP, may_be};
use crate::template::Statement;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TemplateId(usize);

#[derive(Default)]
pub struct NamedTemplates {
    bodies: Vec<Rc<[Statement]>>,
    /// Where a name is defined twice, either may win.
    by_name: BTreeMap<Rc<str>, Vec<TemplateId>>,
}

impl NamedTemplates {
    pub fn add(&mut self, name: Rc<str>, body: Rc<[Statement]>) -> TemplateId {
        let id = TemplateId(self.bodies.len());
        self.bodies.push(body);
        self.by_name.entry(name).or_default().push(id);
        id
    }

    pub fn count(&self) -> usize {
        self.bodies.len()
    }

    pub fn body(&self, id: TemplateId) -> Rc<[Statement]> {
        self.bodies[id.0].clone()
    }

    pub fn exactly(&self, name: &str) -> Option<Vec<TemplateId>> {
        self.by_name.get(name).cloned()
    }

    /// Those that a name with gaps may mean. A file may be that of any chart.
    pub fn like(&self, name: &str) -> Vec<TemplateId> {
        let file = name.find("/templates/").map(|at| [GAP, &name[at..]].concat());
        let pattern = file.as_deref().unwrap_or(name);
        let found = self.by_name.iter().filter(|(name, _)| may_be(pattern, name));
        found.flat_map(|(_, ids)| ids).copied().collect()
    }
}
