//! Which APIs a chart can observe through `.Capabilities.APIVersions`.

use std::collections::BTreeSet;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use tierup_lang::Api;

use super::actions::{actions, mentions};

const FIELD: &str = ".APIVersions";
/// How far from the field a guard's argument is looked for.
const REACH: usize = 400;

/// The APIs that a chart asks about. A guard is one such question in a template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    /// The arguments of guards that spell them out.
    named: BTreeSet<String>,
    /// Some guard computes its argument, so any API may matter.
    pub anything: bool,
    /// A YAML comment mentions the field. No render depends on it, but the bundle shows such a
    /// chart every API, and that list is part of its release's hash.
    pub in_comment: bool,
}

/// `group/version` and `group/version/Kind`. A guard can ask for either, and neither implies the other.
pub fn both_forms(api: &Api) -> [String; 2] {
    [api.api_version(), api.to_string()]
}

impl Observed {
    pub fn scan(&mut self, text: &[u8]) {
        for at in memmem::find_iter(text, FIELD) {
            let end = at + FIELD.len();
            let before = String::from_utf8_lossy(&text[at.saturating_sub(REACH)..at]);
            let after = String::from_utf8_lossy(&text[end..text.len().min(end + REACH)]);
            match method_argument(&after).or_else(|| function_argument(&before, &after)) {
                Some(api) => drop(self.named.insert(api.into())),
                None if is_comment(&text[..at]) => self.in_comment = true,
                None => self.anything = true,
            }
        }
        self.anything |= prints_capabilities(text);
    }

    pub fn add(&mut self, other: &Self) {
        self.named.extend(other.named.iter().cloned());
        self.anything |= other.anything;
        self.in_comment |= other.in_comment;
    }

    /// False only if neither form of the API is ever shown to the chart.
    pub fn may_be_shown(&self, Api { group, version, .. }: &Api) -> bool {
        let start = if group.is_empty() { version } else { group };
        let mut later = self.named.range::<String, _>(start..);
        self.anything || self.in_comment || later.next().is_some_and(|it| it.starts_with(start))
    }

    /// Those of `apis` that the chart can see.
    pub fn among<'a>(&'a self, apis: &'a BTreeSet<String>) -> Vec<&'a String> {
        if self.anything { apis.iter().collect() } else { self.named.intersection(apis).collect() }
    }
}

/// Whether the line that `text` ends in is a comment, with no action in it.
fn is_comment(text: &[u8]) -> bool {
    let line = text.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    line.trim_ascii_start().starts_with(b"#") && !mentions(line, "{{")
}

/// `toYaml .Capabilities`, and `.Capabilities | toJson`. Not `toString`, by which Bitnami's charts
/// merely test Helm's version.
fn prints_capabilities(text: &[u8]) -> bool {
    const OBJECT: &[u8] = b".Capabilities";
    if memmem::find_iter(text, OBJECT).all(|at| text.get(at + OBJECT.len()) == Some(&b'.')) {
        return false;
    }
    let prints = |word: &[u8]| word.ends_with(b"Yaml") || word.ends_with(b"Json");
    actions(text).any(|action| {
        let words: Vec<_> = action.words().filter(|word| *word != b"|").collect();
        let is_printed = |object: &[u8], function| object.ends_with(OBJECT) && prints(function);
        words.windows(2).any(|pair| is_printed(pair[0], pair[1]) || is_printed(pair[1], pair[0]))
    })
}

/// `.APIVersions.Has "g/v"`
fn method_argument(after: &str) -> Option<&str> {
    let rest = after.strip_prefix(".Has")?.trim_start();
    // The backslash is there when the guard stands in a quoted YAML string, for `tpl`.
    let quote = ["\"", "`", "\\\""].into_iter().find(|quote| rest.starts_with(quote))?;
    rest[quote.len()..].split_once(quote).map(|(api, _)| api).filter(|api| !api.contains('\\'))
}

/// `has "g/v" .Capabilities.APIVersions`
fn function_argument<'a>(before: &'a str, after: &str) -> Option<&'a str> {
    let receiver = |c: char| c.is_alphanumeric() || "$._".contains(c);
    let (call, api) =
        before.trim_end_matches(receiver).trim_end().strip_suffix('"')?.rsplit_once('"')?;
    let function = call.trim_end().rsplit(|c: char| !receiver(c)).next()?;
    (function == "has" && !after.starts_with('.') && !api.contains('\\')).then_some(api)
}

#[cfg(test)]
mod tests {
    use super::*;

    const APIS: [&str; 3] = ["a.io/v1", "a.io/v1/Kind", "other.io/v9"];

    fn seen_by(guard: &str) -> Vec<String> {
        let mut observed = Observed::default();
        observed.scan(guard.as_bytes());
        observed.among(&APIS.map(String::from).into()).into_iter().cloned().collect()
    }

    #[test]
    fn a_spelt_out_guard_sees_that_api_alone() {
        for guard in [
            r#"{{ if .Capabilities.APIVersions.Has "a.io/v1" }}"#,
            "{{ if $.Capabilities.APIVersions.Has\n `a.io/v1` }}",
            r#"x: "{{ .Capabilities.APIVersions.Has \"a.io/v1\" }}""#,
            r#"{{ if (has "a.io/v1" $root.Capabilities.APIVersions) }}"#,
        ] {
            assert_eq!(seen_by(guard), ["a.io/v1"], "{guard}");
        }
    }

    #[test]
    fn any_other_use_sees_everything() {
        for guard in [
            "{{ if .Capabilities.APIVersions.Has $api }}",
            r#"{{ if .Capabilities.APIVersions.Has (printf "%s/v1" .Values.group) }}"#,
            r#"{{ "a.io/v1" | .Capabilities.APIVersions.Has }}"#,
            r#"{{ include "helper" .Capabilities.APIVersions }}"#,
            "{{ range .Capabilities.APIVersions }}",
            "# {{ .Capabilities.APIVersions }}",
            "{{ $.Capabilities | toJson }}",
        ] {
            assert_eq!(seen_by(guard), APIS, "{guard}");
        }
    }
}
