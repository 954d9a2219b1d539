//! A repository's `index.yaml`. Real ones reach tens of megabytes, and three fields of each
//! entry matter: the others are cut out by line, and the rest is read as a stream of events.

use std::borrow::Cow;
use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde::Deserialize;

#[derive(Debug, PartialEq, Deserialize)]
pub struct RepoIndex {
    entries: Option<Charts>,
}

/// The entries of each chart. An index may hold `null` at any level.
type Charts = BTreeMap<String, Option<Vec<Option<Entry>>>>;

#[derive(Debug, Default, PartialEq, Deserialize)]
struct Entry {
    version: Option<String>,
    urls: Option<Vec<String>>,
    digest: Option<String>,
}

impl RepoIndex {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        // The general reader takes what the quick ones do not, such as aliases, and words errors.
        let quick = || serde_json::from_str(text).ok().or_else(|| from_events(&slim(text)));
        let index = quick().map_or_else(|| serde_yaml::from_str(text), Ok);
        match index {
            Ok(Self { entries: None }) => Err("it has no `entries`".into()),
            index => index.map_err(|error| error.to_string().chars().take(200).collect()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    /// The versions of a chart that can be downloaded, each with its URL and its digest.
    pub fn offers(&self, name: &str) -> Option<Vec<(&str, &String, Option<&str>)>> {
        let entries = self.entries.as_ref()?.get(name)?.iter().flatten().flatten();
        let offers = entries.filter_map(|Entry { version, urls, digest }| {
            Some((version.as_deref()?, urls.as_ref()?.first()?, digest.as_deref()))
        });
        Some(offers.collect())
    }
}

/// Drops unneeded fields from entries that are indented as Helm indents them. Other text stays.
fn slim(text: &str) -> String {
    let mut slim = String::new();
    let (mut in_entry, mut is_kept) = (false, true);
    for line in text.split_inclusive('\n') {
        let content = line.trim_ascii_start();
        let is_blank = content.is_empty() || content.starts_with('#');
        match line.len() - content.len() {
            _ if is_blank => {}
            0..4 => {
                let first = line.strip_prefix("  - ").and_then(plain_key);
                (in_entry, is_kept) = (first.is_some(), first.is_none_or(is_needed));
                if !is_kept {
                    slim += "  -\n";
                }
            }
            4 if in_entry && !content.starts_with('-') => {
                is_kept = plain_key(content).is_none_or(is_needed);
            }
            _ => {}
        }
        if is_kept {
            slim += line;
        }
    }
    slim
}

fn plain_key(text: &str) -> Option<&str> {
    let (key, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    rest.strip_prefix(':')?.starts_with(char::is_whitespace).then_some(key)
}

fn is_needed(key: &str) -> bool {
    ["version", "urls", "digest"].contains(&key)
}

/// Reads an index without holding its events. `None` for any shape but that of `helm repo index`.
fn from_events(text: &str) -> Option<RepoIndex> {
    // The way to the present node: for each open map its present key, and `None` for each list.
    let mut path: Vec<Option<Cow<str>>> = Vec::new();
    let (mut charts, mut is_key) = (Charts::new(), false);
    for event in Parser::new_from_str(text) {
        match event.ok()?.0 {
            Event::StreamStart | Event::DocumentStart(..) => continue,
            Event::DocumentEnd | Event::StreamEnd => break,
            Event::MappingEnd | Event::SequenceEnd => _ = path.pop(),
            Event::Scalar(key, ..) if is_key => {
                (*path.last_mut()?, is_key) = (Some(key), false);
                continue;
            }
            _ if is_key => return None,
            node => {
                add_node(&mut charts, &path, &node)?;
                match node {
                    Event::MappingStart(..) => path.push(Some("".into())),
                    Event::SequenceStart(..) => path.push(None),
                    _ => {}
                }
            }
        }
        is_key = matches!(path.last(), Some(Some(_)));
    }
    (!charts.is_empty()).then_some(RepoIndex { entries: Some(charts) })
}

/// Records a node at or above `entries.CHART[N].FIELD[N]`, if it is one that matters.
fn add_node(charts: &mut Charts, path: &[Option<Cow<str>>], node: &Event) -> Option<()> {
    let key = |depth: usize| path.get(depth)?.as_deref();
    if key(0).is_some_and(|top| top != "entries") || key(3).is_some_and(|field| !is_needed(field)) {
        return Some(());
    }
    let is_list = matches!(node, Event::SequenceStart(..)) || is_null(node);
    match (path.len(), node) {
        (0 | 1, Event::MappingStart(..)) => {}
        (2, _) if is_list => _ = charts.insert(key(1)?.into(), Some(Vec::new())),
        (3, Event::MappingStart(..)) => {
            charts.get_mut(key(1)?)?.as_mut()?.push(Some(Entry::default()))
        }
        (depth, _) => {
            let entry = charts.get_mut(key(1)?)?.as_mut()?.last_mut()?.as_mut()?;
            match (depth, key(3)?, node) {
                (4, "version", Event::Scalar(text, ..)) => entry.version = Some(text.to_string()),
                (4, "digest", Event::Scalar(text, ..)) => entry.digest = Some(text.to_string()),
                (4, "urls", _) if is_list => entry.urls = Some(Vec::with_capacity(1)),
                (5, "urls", Event::Scalar(url, ..)) => entry.urls.as_mut()?.push(url.to_string()),
                _ => return None,
            }
        }
    }
    Some(())
}

fn is_null(event: &Event) -> bool {
    matches!(event, Event::Scalar(text, ScalarStyle::Plain, ..) if ["", "~", "null"].contains(&&**text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_reader_is_not_misled_by_text_that_looks_like_a_field() {
        let text = "apiVersion: v1
entries:
  web:
  - annotations:
      changes: |
        version: 9.0.0

        - urls: [no]
    dependencies:
    - name: db
# between two items
    - version: 8.0.0
    description: 'folded
      digest: no'
    digest: abc
    urls:
    - one.tgz
    keywords:
    - two.tgz
    \"version\": 1.10
  - version: 2.0.0
    urls:
      - three.tgz
  deep:
    - name: deep
      version: 3.0.0
generated: now
";
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            assert!(!slim(&text).contains("9.0.0"));
            let general: RepoIndex = serde_yaml::from_str(&text).unwrap();
            assert_eq!(from_events(&slim(&text)), Some(general));
        }
    }

    #[test]
    fn the_quick_reader_leaves_other_shapes_to_the_general_one() {
        assert!(
            from_events("entries: {a: [{version: 1, urls: [u], x: {y: [z]}}], b: ~}").is_some()
        );
        for text in [
            "",
            "[entries]",
            "entries: [a]",
            "entries: {a: b}",
            "entries: {a: {version: 1}}",
            "entries: {a: [{version: 1}, b]}",
            "entries: {a: [{version: [1]}]}",
            "entries: {a: [{urls: u}]}",
            "entries: {a: [{urls: [[u]]}]}",
            "entries: {a: [{x: &v 1, version: *v}]}",
            "entries: {a: [{version: 1}",
        ] {
            assert_eq!(from_events(text), None, "{text}");
        }
    }
}
