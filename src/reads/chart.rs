//! Loads a chart with its subcharts as Helm does, and runs all that Helm may run.

use std::collections::BTreeSet;

use tierup_lang::{Value, yaml};
use tierup_registry::Chart;

use super::data::Data;
use super::dependencies::Dependency;
use super::interpreter::Interpreter;
use super::keys::{KeyTree, Mark};
use super::named::TemplateId;
use super::scope::Scope;
use super::{copies, declared, tpl};
use crate::template::{is_inert, is_partial, mentions};

/// The most subcharts, counting each alias, of a chart that is not taken to read everything.
const MAX_SUBCHARTS: usize = 500;

/// How often the templates run, while they write what others may read.
const ROUNDS: usize = 3;

/// The keys of a chart. If it calls `tpl` on unknown texts, also the path of each subchart.
pub fn read(chart: &Chart) -> (KeyTree, Option<Vec<Vec<String>>>) {
    let mut loader = Loader {
        chart,
        interpreter: Interpreter::default(),
        subcharts: Vec::new(),
        files: Vec::new(),
        helpers: Vec::new(),
        texts: BTreeSet::new(),
    };
    let root = Scope::root(&mut loader.interpreter.memory);
    loader.load("", &[root]);
    loader.run();
    let Loader { mut interpreter, subcharts, .. } = loader;
    interpreter.memory.mark(&interpreter.tpl_contexts, Mark::InTplContext);
    (
        copies::finish(interpreter.memory),
        (!interpreter.tpl_contexts.is_empty()).then_some(subcharts),
    )
}

struct Loader<'a> {
    chart: &'a Chart,
    interpreter: Interpreter,
    subcharts: Vec<Vec<String>>,
    /// The files that Helm renders, each with its top-level object.
    files: Vec<(TemplateId, Data)>,
    /// Likewise, the definitions that a user's text may include.
    helpers: Vec<(TemplateId, Data)>,
    /// What the chart may give to `tpl`.
    texts: BTreeSet<Vec<u8>>,
}

impl Loader<'_> {
    fn run(&mut self) {
        let interpreter = &mut self.interpreter;
        for _ in 0..ROUNDS {
            let changes = interpreter.memory.shared_changes;
            for (file, top) in &self.files {
                interpreter.call_template(*file, top);
            }
            let context = interpreter.tpl_contexts.clone();
            if !context.is_empty() {
                self.texts
                    .extend(interpreter.quoted_templates.iter().map(|text| text.as_bytes().into()));
                tpl::run_all(interpreter, self.texts.iter().map(Vec::as_slice), &context);
                let called = interpreter.called.clone();
                for (helper, top) in self.helpers.iter().filter(|(id, _)| !called.contains(id)) {
                    interpreter.call_template(*helper, top);
                }
            }
            if interpreter.memory.shared_changes == changes && interpreter.tpl_contexts == context {
                break;
            }
        }
    }

    /// An absent file is empty. After one that cannot be read, nothing is known.
    fn yaml(&mut self, folder: &str, name: &str) -> Value {
        let text = self.chart.files.get(&format!("{folder}{name}")).map_or(&[][..], |text| text);
        let mut merged = Value::Null;
        match yaml::read_documents(&String::from_utf8_lossy(text)) {
            Ok(documents) => documents.iter().for_each(|document| merged.merge(document)),
            Err(_) => self.interpreter.memory.give_up(),
        }
        merged
    }

    /// Loads the chart in `folder`. Its scope is the last, after those of the charts above it.
    fn load(&mut self, folder: &str, scopes: &[Scope]) {
        let [.., scope] = scopes else { return };
        let metadata = self.yaml(folder, "Chart.yaml");
        let is_library = metadata.get("type").and_then(Value::as_str) == Some("library");
        let user = scopes.iter().rev().nth(usize::from(is_library)).unwrap_or(scope);
        for (path, text) in self.chart.files_in(folder) {
            if let Some(file) = path.strip_prefix("templates/") {
                let (body, helpers) = self.interpreter.load(text);
                let id = self.interpreter.templates.add(scope.template_name(file).into(), body);
                self.files.extend((!is_partial(path)).then(|| (id, scope.top.clone())));
                self.helpers.extend(helpers.into_iter().map(|helper| (helper, user.top.clone())));
            } else if may_be_given_to_tpl(path, text) {
                self.texts.insert(text.into());
            }
        }
        self.declare(folder, scopes);
        let requirements = self.yaml(folder, "requirements.yaml");
        let lists =
            [&metadata, &requirements].into_iter().filter_map(|file| file.get("dependencies"));
        self.load_subcharts(
            folder,
            scopes,
            &Vec::from_iter(lists.flat_map(Value::items).map(Dependency)),
        );
    }

    fn declare(&mut self, folder: &str, scopes: &[Scope]) {
        let [above @ .., scope] = scopes else { return };
        let values = self.yaml(folder, "values.yaml");
        tpl::find_templates(&values, &mut self.texts);
        let memory = &mut self.interpreter.memory;
        declared::defaults(memory, scope.values, &values);
        let globals = Value::map(values.get("global").map(|global| ("global", global.clone())));
        above.iter().for_each(|parent| declared::defaults(memory, parent.values, &globals));
        let schema = self.chart.files.get(&format!("{folder}values.schema.json"));
        if let Some(schema) = schema.and_then(|text| serde_json::from_slice(text).ok()) {
            declared::schema(memory, scope.values, &schema);
        }
    }

    fn load_subcharts(&mut self, folder: &str, scopes: &[Scope], listed: &[Dependency]) {
        let [.., parent] = scopes else { return };
        let (chart, mut present) = (self.chart, BTreeSet::new());
        for folder in chart.subchart_folders(folder) {
            let metadata = self.yaml(folder, "Chart.yaml");
            let inner = folder.rsplit('/').nth(1).unwrap_or_default();
            let name = metadata.get("name").and_then(Value::as_str).unwrap_or(inner);
            let uses = listed.iter().filter(|dependency| dependency.name() == name);
            let mut keys: Vec<_> = uses.map(Dependency::key).collect();
            keys.extend(keys.is_empty().then_some(name));
            for key in keys {
                if self.subcharts.len() == MAX_SUBCHARTS {
                    return self.interpreter.memory.give_up();
                }
                let scope = parent.subchart(&mut self.interpreter.memory, key);
                self.subcharts.push(scope.path.clone());
                self.load(folder, &[scopes, &[scope]].concat());
            }
            present.insert(name.to_string());
        }
        let memory = &mut self.interpreter.memory;
        for dependency in listed {
            dependency.read(memory, parent);
            if !present.contains(dependency.name()) {
                let missing = parent.subchart(memory, dependency.key());
                memory.keys.mark(missing.values, Mark::Whole);
            }
        }
    }
}

/// Whether a file outside `templates/` may be a template all the same.
fn may_be_given_to_tpl(path: &str, text: &[u8]) -> bool {
    let is_manual = path.ends_with(".md") || path.ends_with(".md.gotmpl");
    !path.starts_with("charts/")
        && !is_manual
        && !["values.yaml", "values.schema.json", "Chart.yaml"].contains(&path)
        && mentions(text, "{{")
        && str::from_utf8(text).is_ok()
        && (!is_inert(path) || mentions(text, ".Values"))
}
