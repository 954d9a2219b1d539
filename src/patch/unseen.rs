//! Rules for targets that no render without a cluster shows: those behind `lookup`, or behind an
//! API that only the cluster has.

use std::collections::{BTreeMap, BTreeSet};

use tierup_lang::Api;
use tierup_registry::Chart;

use super::matches::{Rule, Rules};
use super::patcher::{PatchTarget, Patcher};
use super::select::{allows, may_select_many};
use super::sources;
use crate::kube::{self, Document};
use crate::template::{Kind, Token, actions, is_parsed, mentions};
use crate::text::regex;

/// What a template file, or a named template, is seen to do without running it.
#[derive(Default)]
struct Outline {
    looks_up: bool,
    asks_for_apis: bool,
    /// Its string literals, among which are the names that it includes.
    strings: BTreeSet<String>,
    kinds: BTreeSet<String>,
    groups: BTreeSet<String>,
}

/// Gives each patch to the templates that ask the cluster something and write a kind that it selects.
pub fn add_rules(rules: &mut Rules, chart: &Chart, documents: &[Document], patcher: Patcher) {
    // A target with a name has been found. Another API would hardly move it to another template.
    let selects_many = patcher.written().iter().any(|patch| may_select_many(&patch.selector));
    let asks = |text| mentions(text, "lookup") || (selects_many && mentions(text, "APIVersions"));
    let templates = chart.files.iter().filter(|(path, _)| is_parsed(path));
    if !templates.clone().any(|(_, bytes)| asks(bytes)) {
        return;
    }
    let mut outlines = BTreeMap::new();
    templates.for_each(|(path, bytes)| read(path, &String::from_utf8_lossy(bytes), &mut outlines));
    let targets = rules.values().flat_map(BTreeMap::keys);
    let seen_groups: BTreeSet<_> = targets.map(|target| target.group.clone()).collect();

    for (source, path) in sources::templates(chart, documents) {
        let parts = with_includes(&path, &outlines);
        let looks_up = parts.iter().any(|part| part.looks_up);
        let asks_for_apis = parts.iter().any(|part| part.asks_for_apis);
        let kinds: BTreeSet<_> = parts.iter().flat_map(|part| &part.kinds).collect();
        let groups: BTreeSet<_> = parts.iter().flat_map(|part| &part.groups).collect();
        for (position, patch) in patcher.written().iter().enumerate() {
            let selector = &patch.selector;
            if !(looks_up || (asks_for_apis && may_select_many(selector))) {
                continue;
            }
            for &kind in kinds.iter().filter(|kind| allows(&selector.kind, kind)) {
                // `apiVersion` is often computed, so the groups that have the kind count too.
                let custom = groups.iter().copied().chain(&seen_groups).map(String::as_str);
                let custom = custom.filter(|group| !kube::is_builtin_group(group));
                for group in kube::groups_of(kind).chain(custom) {
                    let target =
                        PatchTarget { patch: position, group: group.into(), kind: kind.clone() };
                    if allows(&selector.group, group)
                        && let Ok(steps) = patcher.steps(&target)
                    {
                        let rule = rules.entry(source.as_str().into()).or_default().entry(target);
                        rule.or_insert(Rule { steps, unmatched_count: None });
                    }
                }
            }
        }
    }
}

/// Adds the outlines of a file, under its path, and of what it defines, under their names.
fn read(path: &str, text: &str, outlines: &mut BTreeMap<String, Outline>) {
    let header = regex!(r#"^[\s-]*(kind|apiVersion):\s*["']?([\w./-]+)"#);
    let asks_for_apis =
        |token: &Token| token.kind == Kind::Word && mentions(token.text, ".APIVersions");
    // Where each definition starts and ends. The rest is the file's own.
    let (mut owners, mut depth) = (vec![(0, path)], 0);
    for action in actions(text.as_bytes()) {
        let mut strings = action.strings();
        depth += action.nesting();
        if action.words().next() == Some(b"define") {
            owners.extend(strings.next().map(|name| (action.range.start, name)));
            depth = 1;
        }
        let owner = owners[owners.len() - 1].1;
        let outline = outlines.entry(owner.into()).or_default();
        outline.looks_up |= action.words().any(|word| word == b"lookup");
        outline.asks_for_apis |= action.tokens.iter().any(asks_for_apis);
        outline.strings.extend(strings.map(String::from));
        if depth == 0 && owner != path {
            owners.push((action.range.start, path));
        }
    }
    let ends = owners.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    for (&(start, owner), end) in owners.iter().zip(ends) {
        let outline = outlines.entry(owner.into()).or_default();
        let is_header = |line: &&str| line.contains("kind:") || line.contains("apiVersion:");
        for found in
            text[start..end].lines().filter(is_header).flat_map(|line| header.captures(line))
        {
            match &found[1] {
                "kind" => outline.kinds.insert(found[2].into()),
                _ => outline.groups.insert(Api::new(&found[2], "").group),
            };
        }
    }
}

/// The outline of a file, and those of all the templates that it may include.
fn with_includes<'a>(path: &'a str, outlines: &'a BTreeMap<String, Outline>) -> Vec<&'a Outline> {
    let (mut pending, mut found) = (vec![path], BTreeMap::new());
    while let Some(name) = pending.pop() {
        if let Some(outline) = outlines.get(name)
            && found.insert(name, outline).is_none()
        {
            pending.extend(outline.strings.iter().map(String::as_str));
        }
    }
    found.into_values().collect()
}
