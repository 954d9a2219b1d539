//! Which of a chart's templates can call `lookup` or a random function: directly, or through `include` and `tpl`.

use std::collections::{BTreeMap, BTreeSet};

use tierup_registry::Chart;

use crate::helm::Invocation;
use crate::template::{is_inert, is_random, is_template, visit_tokens};

/// Template code that runs as a whole.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    /// By the end of its path, which its chart's alias does not change.
    File(String),
    Named(Vec<u8>),
    /// All the values and files, any of which `tpl` may be given.
    Values,
}

#[derive(Default)]
struct Calls {
    units: BTreeSet<Unit>,
    /// It includes a template by a computed name.
    anything: bool,
    lookup: bool,
    random: bool,
    /// It can pass what it finds to other templates, through a map that they share.
    set: bool,
}

#[derive(Default)]
pub struct CallGraph(BTreeMap<Unit, Calls>);

impl CallGraph {
    pub fn of(chart: &Chart, invocation: &Invocation) -> Self {
        let mut graph = Self::default();
        for (path, text) in chart.files.iter().filter(|(path, _)| !is_inert(path)) {
            graph.add(if is_template(path) { Unit::file(path) } else { Unit::Values }, text);
        }
        invocation.texts().for_each(|text| graph.add(Unit::Values, text));
        graph
    }

    /// Whether what the template at `source` renders can depend on a `lookup`.
    pub fn depends_on_lookup(&self, source: &str) -> bool {
        let is_shared =
            |(unit, calls): (&Unit, &Calls)| calls.lookup && calls.set && !unit.is_partial();
        self.reaches(source, |calls| calls.lookup) || self.0.iter().any(is_shared)
    }

    /// Whether the template at `source` calls `lookup` itself, through `tpl`, or through a template
    /// that it names.
    pub fn calls_lookup(&self, source: &str) -> bool {
        self.search(source, |_, calls| calls.is_some_and(|it| it.lookup))
    }

    pub fn can_be_random(&self, source: &str) -> bool {
        self.reaches(source, |calls| calls.random)
    }

    /// True also where the template includes one that the graph cannot name.
    fn reaches(&self, source: &str, is_wanted: impl Fn(&Calls) -> bool) -> bool {
        self.search(source, |unit, calls| match calls {
            Some(calls) => is_wanted(calls) || calls.anything,
            // A file that is included by its path, or a `block`.
            None => matches!(unit, Unit::Named(_)),
        })
    }

    fn search(&self, source: &str, is_found: impl Fn(&Unit, Option<&Calls>) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![Unit::file(source)], BTreeSet::new());
        while let Some(unit) = pending.pop() {
            let calls = self.0.get(&unit);
            if is_found(&unit, calls) {
                return true;
            } else if seen.insert(unit) {
                pending.extend(calls.into_iter().flat_map(|it| it.units.iter().cloned()));
            }
        }
        false
    }

    /// A named template is taken to last until the next one, and to be part of its file too.
    fn add(&mut self, file: Unit, text: &[u8]) {
        let (mut named, mut previous) = (None, Vec::new());
        visit_tokens(text, &mut |token| {
            let name = token.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\""));
            let name = name.map(|name| Unit::Named(name.into()));
            if previous == b"define" {
                named = name.clone();
            }
            for unit in named.iter().chain([&file]) {
                let calls = self.0.entry(unit.clone()).or_default();
                if matches!(&previous[..], b"include" | b"template") {
                    calls.anything |= name.is_none();
                    calls.units.extend(name.clone());
                }
                calls.units.extend((token == b"tpl").then_some(Unit::Values));
                calls.lookup |= token == b"lookup";
                calls.random |= is_random(token);
                calls.set |= token == b"set";
            }
            previous = token.into();
        });
    }
}

impl Unit {
    fn file(path: &str) -> Self {
        Self::File(path.rsplit_once("templates/").map_or(path, |(_, end)| end).into())
    }

    fn is_partial(&self) -> bool {
        matches!(self, Self::File(path) if path.starts_with('_') || path.contains("/_"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_is_followed_through_named_templates_and_values_and_no_further() {
        let helpers = br#"{{ define "near" }}{{ include "far" . }}{{ end }}
            {{ define "far" }}{{ lookup "v1" "Secret" "" "" }}{{ end }}{{ define "name" }}{{ set . 1 2 }}{{ end }}"#;
        for (template, depends) in [
            (r#"{{ include "near" . }}"#, true),
            ("{{ include $name . }}", true),
            ("{{ tpl .Values.a . }}", true),
            (r#"{{ template "name" . }}"#, false),
        ] {
            let mut graph = CallGraph::default();
            graph.add(Unit::file("templates/_helpers.tpl"), helpers);
            graph.add(Unit::Values, br#"a: '{{ include "far" . }}'"#);
            graph.add(Unit::file("templates/a.yaml"), template.as_bytes());
            assert_eq!(graph.depends_on_lookup("app/templates/a.yaml"), depends, "{template}");
            let is_sure = depends && !template.contains("$name");
            assert_eq!(graph.calls_lookup("app/templates/a.yaml"), is_sure, "{template}");
        }
    }
}
