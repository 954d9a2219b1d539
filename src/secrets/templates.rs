//! Reads from a chart's templates which values may go into a Secret.
//!
//! A render shows only some of a chart's Secrets: others wait for an upgrade, a `lookup` or a
//! switch, and a render that fails shows none. This follows names and evaluates nothing, so it may
//! take in too much.

use std::collections::{BTreeSet, HashMap, HashSet};

use regex_lite::Regex;
use tierup_lang::Value;
use tierup_registry::Chart;

use super::assignments::holds_secret;
use super::text::range_in;
use crate::template::{Action, nested_actions};
use crate::text::{leaves, regex};

#[derive(Default)]
pub struct SecretTemplates {
    pub has_secret: bool,
    /// Some file with a Secret tells an install from an upgrade.
    pub asks_for_upgrade: bool,
    /// The chart's paths and templates, whose words are no secret.
    pub text: String,
    /// Keys under `.Values`, with the number of subcharts that lie above the template.
    paths: BTreeSet<(usize, Vec<String>)>,
}

impl SecretTemplates {
    /// `values` count as templates too, since a chart may run them through `tpl`.
    pub fn of(chart: &Chart, values: &Value) -> Self {
        let given = leaves(values);
        let is_read = |path: &str| !path.contains("crds/") && !path.ends_with(".md");
        let files = chart.files.iter().filter(|(path, _)| is_read(path));
        let files = files.filter_map(|(path, bytes)| Some((&**path, str::from_utf8(bytes).ok()?)));
        let files = files.chain(given.iter().map(|text| ("", text.as_str())));
        let files: Vec<_> = files.filter(|(_, text)| text.contains("{{")).collect();
        let (mut templates, mut partials) = (Self::default(), None);
        templates.text.extend(chart.files.keys().flat_map(|path| [path, "\n"]));
        for (path, text) in &files {
            if path.contains("templates/") {
                templates.text += text;
            }
            let data = data_actions(text);
            if data.is_empty() && !holds_secret(text) {
                continue;
            }
            templates.has_secret = true;
            templates.asks_for_upgrade |=
                regex!(r"Release\.(IsUpgrade|IsInstall|Revision)").is_match(text);
            let reached = reach(text, data, partials.get_or_insert_with(|| partials_of(&files)));
            let depth = path.matches("charts/").count();
            templates.paths.extend(value_paths(&reached).into_iter().map(|keys| (depth, keys)));
        }
        templates
    }

    /// The strings and numbers among `values` that these templates may put into a Secret.
    pub fn fed(&self, values: &Value) -> BTreeSet<String> {
        let mut fed = BTreeSet::new();
        for (depth, keys) in &self.paths {
            // A subchart's values are under its name or alias, and `global` is above it.
            let mut roots = vec![values];
            for _ in 0..=*depth {
                let at_keys = |root| keys.iter().try_fold(root, |map: &Value, key| map.get(key));
                fed.extend(roots.iter().copied().filter_map(at_keys).flat_map(leaves));
                roots = roots.into_iter().flat_map(Value::entries).map(|it| it.1).collect();
            }
        }
        fed
    }
}

/// Each action, with its code: what stands between the braces.
fn actions(text: &str) -> impl Iterator<Item = (Action<'_>, &str)> {
    let is_padding = |c: char| "{}-".contains(c) || c.is_whitespace();
    nested_actions(text.as_bytes()).map(move |action| {
        let code = text[action.range.clone()].trim_matches(is_padding);
        (action, code)
    })
}

/// The actions in the data of the file's Secrets, with the `with`s and `range`s around them.
fn data_actions(text: &str) -> Vec<&str> {
    let mut sections = Vec::new();
    for document in text.split("\n---").filter(|it| holds_secret(it) || it.contains("\nkind: {{")) {
        let start = regex!(r#"\b(data|stringData)"?:"#).find(document);
        let data = match start {
            Some(start) => document[start.start()..].split("\nmetadata:").next(),
            // An action writes its `data:`. A Secret that is indented is one that something refers to.
            None => {
                Some(document).filter(|it| it.lines().any(|line| line.starts_with("kind: Secret")))
            }
        };
        sections.extend(data.map(|data| range_in(text, data)));
    }
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for (action, code) in actions(text).take_while(|_| !sections.is_empty()) {
        if sections.iter().any(|section| section.contains(&action.range.start)) {
            found.extend(open.iter().chain([&code]));
        }
        match action.nesting() {
            1 => open.push(code),
            -1 => drop(open.pop()),
            _ => {}
        }
    }
    found
}

/// The text of each named template, and of each file by its name.
fn partials_of<'a>(files: &[(&'a str, &'a str)]) -> HashMap<&'a str, Vec<&'a str>> {
    let mut partials = HashMap::<_, Vec<_>>::new();
    for (path, text) in files {
        let bodies = text.split("define \"").skip(1).filter_map(|rest| rest.split_once('"'));
        let file =
            path.rsplit('/').next().filter(|name| !name.is_empty()).map(|name| (name, *text));
        bodies.chain(file).for_each(|(name, body)| partials.entry(name).or_default().push(body));
    }
    partials
}

/// `start`, the actions of `file` that set their variables, and those of the templates that they name.
fn reach<'a>(
    file: &'a str,
    start: Vec<&'a str>,
    partials: &HashMap<&str, Vec<&'a str>>,
) -> HashSet<&'a str> {
    let variables = |text: &'a str| regex!(r"\$\w+").find_iter(text).map(|found| found.as_str());
    let mut setters = HashMap::<_, Vec<_>>::new();
    for (_, action) in actions(file) {
        // `$_ := set $data "key" .Values.a` changes `$data`.
        let Some((names, _)) = action.split_once('=') else { continue };
        for name in variables(if names.contains("$_") { action } else { names }) {
            setters.entry(name).or_default().push(action);
        }
    }
    let (mut reached, mut named, mut pending) = (HashSet::new(), HashSet::new(), start);
    while let Some(action) = pending.pop() {
        let is_condition =
            ["if ", "else if "].iter().any(|it| action.starts_with(it)) && !action.contains(":=");
        if is_condition || !reached.insert(action) {
            continue;
        }
        pending.extend(variables(action).filter_map(|name| setters.remove(name)).flatten());
        let strings = action.split('"').skip(1).step_by(2);
        let names = strings.flat_map(|text| [text, text.rsplit('/').next().unwrap_or(text)]);
        let bodies = names.filter(|name| named.insert(*name)).filter_map(|name| partials.get(name));
        pending.extend(bodies.flatten().flat_map(|body| actions(body)).map(|(_, action)| action));
    }
    reached
}

/// The keys after each `.Values`. Where that stands alone, any field or string may be a path.
fn value_paths(actions: &HashSet<&str>) -> Vec<Vec<String>> {
    let keys = |text: &str| -> Vec<String> {
        text.split(['.', '"', ' ']).filter(|key| !key.is_empty()).map(Into::into).collect()
    };
    let matches = |pattern: &'static Regex| {
        actions.iter().flat_map(|action| pattern.captures_iter(action)).map(|it| keys(&it[1]))
    };
    let mut paths: Vec<_> = matches(regex!(r#"\.Values\b((?:\.\w+)+|(?: "[^" ]+")*)"#)).collect();
    if paths.iter().any(Vec::is_empty) {
        let prints_all = |action: &&str| {
            regex!(r"to(Yaml|Json) \$?\.Values($|[^.])|\.Values *\| *to").is_match(action)
        };
        paths.retain(|keys| !keys.is_empty() || actions.iter().any(prints_all));
        paths.extend(matches(regex!(r#"((?:\.\w+)+|"[\w.-]+")"#)).filter(|keys| !keys.is_empty()));
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_followed_into_a_secret() {
        const HEAD: &str =
            "kind: Secret\nmetadata: {name: {{ .Values.plain }}}\nstringData:\n  a: ";
        let helper = r#"{{ define "it" }}{{ .Values.db.root }}{{ end }}{{ define "other" }}{{ .Values.plain }}{{ end }}"#;
        let values =
            tierup_lang::yaml::read_documents("{plain: p, db: {root: fed}}").unwrap().remove(0);
        for (path, template) in [
            ("", "@{{ .Values.db.root | quote }}"),
            ("", "{{ if .Values.plain }}\n@{{ $.Values.db.root }}{{ end }}"),
            ("", "{{ with .Values.plain }}{{ end }}{{ with .Values.db }}\n@{{ .root }}{{ end }}"),
            ("", "{{ $a := .Values.db.root }}{{ $b := $a }}{{ $c := .Values.plain }}\n@{{ $b }}"),
            ("", "{{ $all := .Values }}\n@{{ $all.db.root }}"),
            ("", "@{{ include \"it\" . }}"),
            ("", "@{{ index .Values \"db\" \"root\" }}"),
            ("", "@{{ .Values.db.root }}\n---\nkind: ConfigMap\ndata: {a: {{ .Values.plain }}}"),
            ("", "kind: Secret\n{{ include \"it\" . }}"),
            ("charts/db/", "@{{ .Values.root }}"),
        ] {
            let files = [
                (format!("{path}templates/a.yaml"), template.replace('@', HEAD)),
                ("templates/_h.tpl".into(), helper.into()),
            ];
            let chart =
                Chart { files: files.map(|(path, text)| (path, text.as_bytes().into())).into() };
            assert_eq!(
                Vec::from_iter(SecretTemplates::of(&chart, &values).fed(&values)),
                ["fed"],
                "{template}"
            );
        }
    }
}
