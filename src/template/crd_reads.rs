//! Whether templates may read the files of `crds/`, through `.Files` or through a context that holds them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::actions::{Kind, actions, mentions};
use super::pipeline::Expression;
use super::syntax::{Head, Statement, Template};

/// What some templates do with their contexts. One may put a context into a map, and another print it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CrdReads {
    /// What is printed or hashed whole.
    printed: Sources,
    /// What is put into any map, by its key.
    stored: BTreeMap<String, Sources>,
}

/// What a value may hold.
type Sources = BTreeSet<Source>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Source {
    /// A chart's top-level object, which holds its files.
    Context,
    /// Whatever is stored under that key.
    Key(String),
}

impl CrdReads {
    /// With what those templates do too.
    pub fn and<'a>(mut self, texts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        texts.into_iter().for_each(|text| self.read(text));
        self
    }

    pub fn are_possible(&self) -> bool {
        let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(&self.printed));
        while let Some(source) = open.pop() {
            let Source::Key(key) = source else { return true };
            if seen.insert(key) {
                open.extend(self.stored.get(key).into_iter().flatten());
            }
        }
        false
    }

    fn read(&mut self, text: &[u8]) {
        let words = ["Files", "sum", "Yaml", "Json", "Toml", "dict", "set"];
        if !mentions(text, "{{") || !words.iter().any(|word| mentions(text, word)) {
            return;
        }
        for action in actions(text) {
            let words = Vec::from_iter(action.words());
            let reads_at =
                |at: usize| mentions(words[at], "Files") && !reads_elsewhere(&words[at..]);
            if (0..words.len()).any(reads_at) {
                self.printed.insert(Source::Context);
            }
            // A string may be a template for `tpl`.
            let strings = action.tokens.iter().filter(|token| token.kind == Kind::Quoted);
            strings.for_each(|string| self.read(string.text));
        }
        let template = Template::parse(text);
        for body in template.definitions.iter().map(|it| &it.body).chain([&template.body]) {
            let context = Sources::from([Source::Context]);
            let variables = HashMap::from([("$".into(), context.clone())]);
            Scope { reads: self, variables }.run(body, &context);
        }
    }
}

/// The body of one file or named template. Each is taken to be given a context.
struct Scope<'a> {
    reads: &'a mut CrdReads,
    /// All that a variable of that name has held so far.
    variables: HashMap<Rc<str>, Sources>,
}

impl Scope<'_> {
    fn run(&mut self, body: &[Statement], dot: &Sources) {
        for statement in body {
            match statement {
                Statement::Pipeline(pipeline) => _ = self.value(pipeline, dot),
                Statement::Block(branches) => {
                    for branch in branches {
                        let inner = match &branch.head {
                            Head::With(value) | Head::Range(value) => self.value(value, dot),
                            Head::If(condition) => {
                                self.value(condition, dot);
                                dot.clone()
                            }
                            Head::Else => dot.clone(),
                        };
                        self.run(&branch.body, &inner);
                    }
                }
                Statement::Text | Statement::Jump => {}
            }
        }
    }

    fn value(&mut self, expression: &Expression, dot: &Sources) -> Sources {
        match expression {
            Expression::Dot => dot.clone(),
            Expression::Variable(name) => self.variables.get(name).cloned().unwrap_or_default(),
            Expression::Literal(_) => Sources::new(),
            Expression::Fields(base, names) => fields(&self.value(base, dot), names),
            Expression::Call(function, arguments) => self.call(function, arguments, dot),
            Expression::Binding { variables, value, .. } => {
                let value = self.value(value, dot);
                variables.iter().for_each(|name| self.assign(name, &value));
                value
            }
            Expression::TooDeep => {
                self.reads.printed.insert(Source::Context);
                Sources::new()
            }
        }
    }

    fn call(&mut self, function: &str, arguments: &[Expression], dot: &Sources) -> Sources {
        let values = Vec::from_iter(arguments.iter().map(|it| self.value(it, dot)));
        let mut result = Sources::from_iter(values.iter().flatten().cloned());
        match function {
            // These give text. The template that they run is read on its own.
            "include" | "template" | "tpl" => result.clear(),
            _ if is_printer(function) => self.reads.printed.append(&mut result),
            "dict" | "set" => {
                let pairs = arguments.iter().zip(values.iter().skip(1));
                for (key, value) in pairs.skip(usize::from(function == "set")).step_by(2) {
                    if let Expression::Literal(key) = key {
                        let stored = self.reads.stored.entry(key.to_string()).or_default();
                        stored.extend(value.iter().cloned());
                    }
                }
            }
            _ => {}
        }
        let changes_map = function == "set" || function.to_lowercase().contains("merge");
        if let (true, [Expression::Variable(name), ..]) = (changes_map, arguments) {
            self.assign(name, &result);
        }
        result
    }

    fn assign(&mut self, variable: &Rc<str>, value: &Sources) {
        self.variables.entry(variable.clone()).or_default().extend(value.iter().cloned());
    }
}

/// What a chain of fields leads to. A context under `.Values` would hold itself, and never be printed.
fn fields(base: &Sources, names: &[Rc<str>]) -> Sources {
    let has = |wanted: &str| names.iter().any(|name| &**name == wanted);
    match names.last() {
        _ if base.is_empty() || has("Values") => Sources::new(),
        _ if has("Subcharts") => [Source::Context].into(),
        last => last.map(|name| Source::Key(name.to_string())).into_iter().collect(),
    }
}

/// `sha256sum`, `toYaml`, `mustToJson` and the like.
fn is_printer(function: &str) -> bool {
    let is_encoder = (function.starts_with("to") || function.starts_with("mustTo"))
        && ["Yaml", "Json", "Toml"].iter().any(|format| function.contains(format));
    is_encoder || function.ends_with("sum")
}

/// Whether the words start as `.Files.Get "scripts/a.sh"` does: with a path in a folder other than `crds/`.
/// It must not be one of Markdown either, which could go to `tpl` and is never scanned.
fn reads_elsewhere(words: &[&[u8]]) -> bool {
    let [method, [b'"', path @ .., b'"'], ..] = words else { return false };
    let is_literal =
        |part: &[u8]| part.iter().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it));
    let folder = path.split(|byte| *byte == b'/').next().unwrap_or_default();
    let extension = path.rsplit(|byte| matches!(byte, b'.' | b'/')).next().unwrap_or_default();
    let is_reader = |name: &&str| method.ends_with(format!(".Files.{name}").as_bytes());
    ["Get", "GetBytes", "Glob", "Lines"].iter().any(is_reader)
        && is_literal(folder)
        && folder != b"crds"
        && is_literal(extension)
        && extension != b"md"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_possible(templates: &[&str]) -> bool {
        CrdReads::default().and(templates.iter().map(|it| it.as_bytes())).are_possible()
    }

    #[test]
    fn a_way_to_the_crds_is_told_from_what_only_looks_like_one() {
        for (template, reads) in [
            (r#"{{ .Files.Get "crds/a.yaml" }}"#, true),
            (r#"{{ .Files.Glob "*/a.yaml" }}"#, true),
            (r#"{{ tpl (.Files.Get "files/a.md") . }}"#, true),
            (r#"{{ .Files.Glob "files/*" }}"#, true),
            ("{{ toJson . | len }}", true),
            (r#"{{ define "a" }}{{ . | toYaml }}{{ end }}"#, true),
            ("{{ $top := . }}{{ with .Values.a }}{{ toYaml $top }}{{ end }}", true),
            ("{{ with .Values.a }}{{ else }}{{ $text := . | mustToJson }}{{ end }}", true),
            ("{{ with $ }}{{ toYaml . }}{{ end }}", true),
            (r#"{{ omit $ "Values" | toYaml }}"#, true),
            (r#"{{ tpl "{{ toJson . }}" . }}"#, true),
            (r#"{{ define "a" }}{{ $top := index . 0 }}{{ toYaml $top }}{{ end }}"#, true),
            (r#"{{ $all := dict }}{{ $_ := set $all "top" $ }}{{ toYaml $all }}"#, true),
            (r#"{{ include "a" (dict "top" $) }}{{ define "a" }}{{ toYaml .top }}{{ end }}"#, true),
            (r#"{{ $a := dict "top" $ "b" .Values.b }}{{ toYaml $a.b }}"#, false),
            (r#"{{ $a := dict "top" $ }}{{ with .Values.a }}{{ toYaml .top }}{{ end }}"#, false),
            (r#"{{ tpl (toYaml .Values.a) . | sha256sum }}"#, false),
            (r#"{{ .Files.Get "files/a.sh" }}{{ .Files.Glob "files/*.json" }}"#, false),
            ("{{ with .Values.a }}{{ if . }}{{ end }}{{ toYaml . }}{{ end }}", false),
            (r#"{{ include "a" . | toYaml }}{{ toYaml .Values.a }}"#, false),
        ] {
            assert_eq!(are_possible(&[template]), reads, "{template}");
        }
    }

    #[test]
    fn a_context_is_followed_through_maps_in_any_order_of_files() {
        let prints = r#"{{ define "b" }}{{ with .inner }}{{ toJson . }}{{ end }}{{ end }}"#;
        let passes = r#"{{ define "a" }}{{ include "b" (dict "inner" .outer) }}{{ end }}"#;
        let gives = r#"{{ include "a" (dict "outer" .) }}"#;
        assert!(are_possible(&[prints, passes, gives]) && are_possible(&[gives, passes, prints]));
        assert!(!are_possible(&[prints, passes]) && !are_possible(&[prints, gives]));
    }
}
