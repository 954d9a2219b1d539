//! Whether a template may read the files of `crds/`, through `.Files` or through a context that holds them.

use super::actions::{actions, mentions};

/// Whether an action uses `.Files` without naming another folder, or hashes or prints a context.
pub fn may_read_crds(text: &[u8]) -> bool {
    if !["Files", "sum", "Yaml", "Json"].iter().any(|word| mentions(text, word)) {
        return false;
    }
    // For each open block, whether it gives the dot another meaning; and the variables that hold a context.
    let (mut blocks, mut contexts) = (Vec::new(), vec![&b"$"[..]]);
    for action in actions(text) {
        let words = Vec::from_iter(action.words());
        let is_context = |word: &&[u8]| {
            contexts.contains(word)
                || word.starts_with(b".Subcharts")
                || (*word == b"." && !blocks.contains(&true))
        };
        let is_hash = |word: &&[u8]| word.ends_with(b"sum");
        let has_context = words.iter().any(is_context);
        let reads_at = |at: usize| mentions(words[at], "Files") && !reads_elsewhere(&words[at..]);
        let hashes_context = words.iter().any(is_hash)
            && (has_context || words.contains(&&b"."[..]))
            && !words.contains(&&b"include"[..]);
        let prints_context = words.windows(2).any(|pair| is_printer(pair[0]) && is_context(&pair[1]))
            || starts_of_pipelines(&words).any(|rest| {
                matches!(rest, [first, b"|", printer, ..] if is_context(first) && is_printer(printer))
            });
        if (0..words.len()).any(reads_at) || hashes_context || prints_context {
            return true;
        }
        match words[..] {
            [b"with" | b"range", _] if has_context => blocks.push(false),
            [b"with" | b"range", ..] => blocks.push(true),
            [b"else"] => blocks.last_mut().into_iter().for_each(|block| *block = false),
            [b"end"] => _ = blocks.pop(),
            [variable, b":", b"=", _] if has_context => contexts.push(variable),
            _ if action.nesting() > 0 => blocks.push(false),
            _ => {}
        }
    }
    false
}

/// `toYaml`, `mustToJson` and the like.
fn is_printer(word: &[u8]) -> bool {
    (word.starts_with(b"to") || word.starts_with(b"mustTo"))
        && (mentions(word, "Yaml") || mentions(word, "Json"))
}

/// The words from each place on at which a pipeline can start.
fn starts_of_pipelines<'a>(words: &'a [&'a [u8]]) -> impl Iterator<Item = &'a [&'a [u8]]> {
    let starts = (0..words.len()).filter(|at| *at == 0 || matches!(words[at - 1], b"(" | b"="));
    starts.map(|at| &words[at..])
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
            (r#"{{ .Files.Get "files/a.sh" }}{{ .Files.Glob "files/*.json" }}"#, false),
            ("{{ with .Values.a }}{{ if . }}{{ end }}{{ toYaml . }}{{ end }}", false),
            (r#"{{ include "a" . | toYaml }}{{ toYaml .Values.a }}"#, false),
        ] {
            assert_eq!(may_read_crds(template.as_bytes()), reads, "{template}");
        }
    }
}
