//! Replaces each CRD schema in a chart's file by its hash.
//!
//! Schemas are nine tenths of a platform's bytes and most of Helm's time, and planning never reads them.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use tierup_cache::Digest;

use super::block_yaml::{is_block_map, line_at, spaces};
use crate::kube::{CRD, Origin};
use crate::template::{actions, document_ranges, edited, mentions};

const SCHEMA: &[u8] = b"openAPIV3Schema:";
/// The key of the hash that replaces a schema.
pub const SCHEMA_STUB: &str = "tierup-cut:";

/// Each schema gives way to its hash, so that a changed schema still changes the document.
/// Only stretches that are surely valid YAML go, and in a template only those with no action.
pub fn cut_schemas(text: &[u8], origin: Origin) -> Cow<'_, [u8]> {
    without(text, &find_schemas(text, origin)).map_or(Cow::Borrowed(text), Cow::Owned)
}

/// The stretches that can go, each with the word that stands for it.
pub(super) fn find_schemas(text: &[u8], origin: Origin) -> Vec<(String, Range<usize>)> {
    if memmem::find(text, SCHEMA).is_none() {
        return Vec::new();
    }
    let actions: Vec<_> = match origin {
        Origin::Template => actions(text).map(|action| action.range).collect(),
        Origin::CrdsFolder => Vec::new(),
    };
    let has_action = |block: &Range<usize>| {
        let next = actions.partition_point(|action| action.end <= block.start);
        actions.get(next).is_some_and(|action| action.start < block.end)
    };
    let can_go = |block: &Range<usize>| !has_action(block) && is_block_map(&text[block.clone()]);
    let crds = document_ranges(text).filter(|document| is_crd(&text[document.clone()]));
    let blocks = crds.flat_map(|crd| schema_blocks(text, crd, &can_go));
    blocks.map(|block| (format!("x{}", Digest::of(&text[block.clone()])), block)).collect()
}

/// `None` where there are no blocks.
pub(super) fn without(text: &[u8], blocks: &[(String, Range<usize>)]) -> Option<Vec<u8>> {
    let edit = |(word, block): &(String, Range<usize>)| {
        (block.clone(), stub(word, &text[block.clone()]).into())
    };
    edited(text, blocks.iter().map(edit).collect())
}

/// The line that replaces a block, as deep as the block's own keys.
/// Its value is a list, which no deeper line can continue.
fn stub(word: &str, block: &[u8]) -> String {
    let is_key = |line: &&[u8]| !matches!(line.trim_ascii_start(), [] | [b'#', ..]);
    let depth = block.split(|byte| *byte == b'\n').find(is_key).map_or(0, spaces);
    format!("{:depth$}{SCHEMA_STUB} [{word}]\n", "")
}

/// Whether every `kind` line names a CRD.
/// Other kinds embed schemas too, and a template may choose among several `kind` lines.
fn is_crd(document: &[u8]) -> bool {
    let first = document.starts_with(b"kind:").then_some(0);
    let lines = first.into_iter().chain(memmem::find_iter(document, "\nkind:").map(|at| at + 1));
    let mut kinds = lines.map(|at| line_at(document, at)).peekable();
    kinds.peek().is_some() && kinds.all(|line| mentions(line, CRD))
}

/// Each schema that can go, and of any other the largest `properties` that can.
fn schema_blocks(
    text: &[u8],
    crd: Range<usize>,
    can_go: &impl Fn(&Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    let (mut blocks, mut at, mut schema_end) = (Vec::new(), crd.start, 0);
    while at < crd.end {
        let line = line_at(text, at);
        at += line.len();
        let key = line.trim_ascii();
        if key != SCHEMA && (key != b"properties:" || at > schema_end) {
            continue;
        }
        let block = at..at + block_under(&text[at..crd.end], spaces(line)).len();
        schema_end = schema_end.max(block.end);
        if can_go(&block) {
            at = block.end;
            blocks.push(block);
        }
    }
    blocks
}

/// The lines up to the last one deeper than `depth`. Comments and template actions may stand at any
/// depth among them.
fn block_under(text: &[u8], depth: usize) -> &[u8] {
    let (mut at, mut end) = (0, 0);
    while at < text.len() {
        let line = line_at(text, at);
        at += line.len();
        let content = line[spaces(line)..].trim_ascii_start();
        if content.is_empty() {
            continue;
        } else if line.len() - content.len() > depth {
            end = at;
        } else if !content.starts_with(b"#") && !content.starts_with(b"{{") {
            break;
        }
    }
    &text[..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(schema: &str, origin: Origin) -> String {
        let text = format!(
            "kind: CustomResourceDefinition\nv:\n  openAPIV3Schema:\n{schema}served: true\n"
        );
        String::from_utf8_lossy(&cut_schemas(text.as_bytes(), origin)).into_owned()
    }

    #[test]
    fn a_schema_gives_way_to_a_hash_of_it() {
        let one = cut("    type: object\n# note\n    title: one\n", Origin::Template);
        assert!(!one.contains("title") && one.ends_with("\nserved: true\n"), "{one}");
        assert_ne!(one, cut("    type: object\n# note\n    title: two\n", Origin::Template));
    }

    #[test]
    fn a_schema_stays_if_helm_might_refuse_it_or_the_rest_might_need_it() {
        for schema in
            ["    title: a: b\n", "    title: &shared a\n", "    title: \"a\n", "    title: .nan\n"]
        {
            assert!(cut(schema, Origin::CrdsFolder).contains(schema), "{schema}");
        }
    }

    #[test]
    fn template_actions_stay() {
        let schema = "    a:\n      properties:\n        big: 1\n    b: 1\n{{- if .x }}\n    c: 1\n{{- end }}\n";
        let template = cut(schema, Origin::Template);
        assert!(template.contains("    b: 1\n{{- if .x }}\n    c: 1\n{{- end }}\n"), "{template}");
        assert!(!template.contains("big"), "{template}");
    }
}
