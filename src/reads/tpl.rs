//! The texts that a chart may give to `tpl`: its files, its default values, and the user's.
//!
//! Which text reaches which call is not followed. Each is run on every context.

use std::collections::BTreeSet;

use tierup_lang::Value;

use super::copies;
use super::data::Data;
use super::interpreter::Interpreter;
use super::keys::KeyTree;
use super::scope::Scope;

/// Adds each string and key of `values` that holds an action.
pub fn find_templates(values: &Value, found: &mut BTreeSet<Vec<u8>>) {
    let texts = values.entries().map(|(name, _)| &**name).chain(values.as_str());
    found.extend(texts.filter(|text| text.contains("{{")).map(Vec::from));
    for inner in values.entries().map(|(_, value)| value).chain(values.items()) {
        find_templates(inner, found);
    }
}

/// Runs each text, and each definition in one, on `context`.
pub fn run_all<'a>(
    interpreter: &mut Interpreter,
    texts: impl Iterator<Item = &'a [u8]>,
    context: &Data,
) {
    let loaded: Vec<_> = texts.map(|text| interpreter.load(text)).collect();
    for (body, helpers) in loaded {
        interpreter.run(&body, context);
        for helper in helpers {
            interpreter.call_template(helper, context);
        }
    }
}

/// What the templates in a user's values read, given the path of each subchart, parents first.
/// `None` if there are no such templates.
pub fn reads_of_values(values: &Value, subcharts: &[Vec<String>]) -> Option<KeyTree> {
    let mut texts = BTreeSet::new();
    find_templates(values, &mut texts);
    texts.first()?;
    let mut interpreter = Interpreter::default();
    let mut scopes = vec![Scope::root(&mut interpreter.memory)];
    for (name, above) in subcharts.iter().filter_map(|path| path.split_last()) {
        let parent = scopes.iter().find(|scope| scope.path == above);
        scopes.extend(parent.map(|parent| parent.subchart(&mut interpreter.memory, name)));
    }
    let mut context = Data::any_of(scopes.iter().map(|scope| &scope.top));
    // A text may give another to `tpl`, with a context of its own.
    for _ in 0..2 {
        run_all(&mut interpreter, texts.iter().map(Vec::as_slice), &context);
        if !context.add(&interpreter.tpl_contexts) {
            break;
        }
    }
    Some(copies::finish(interpreter.memory))
}
