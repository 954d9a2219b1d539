//! The container images that an object names, wherever it names them.

use std::collections::BTreeSet;

use tierup_lang::Value;

use super::words::Alphabet;
use crate::text::regex;

/// What the way to a text says about it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Hint {
    None,
    /// A key, a variable or a flag has the word `image` in its name.
    Named,
    /// It is a container's `image`, which needs no tag.
    Certain,
}

pub fn find(object: &Value, images: &mut BTreeSet<String>) {
    visit(object, "", Hint::None, images);
}

/// `key` is the last one on the way to `value`.
fn visit(value: &Value, key: &str, hint: Hint, images: &mut BTreeSet<String>) {
    match value.as_str() {
        Some(text) if hint == Hint::Certain => {
            images.extend((!text.is_empty()).then(|| text.into()))
        }
        Some(text) if text.contains(':') => scan(text, hint, images),
        _ => {}
    }
    // An argument may follow its flag.
    let mut previous = Hint::None;
    for item in value.items() {
        visit(item, key, if hint > previous { hint } else { previous }, images);
        previous = hint_of(
            item.as_str().filter(|it| it.starts_with('-') && !it.contains('=')).unwrap_or_default(),
        );
    }
    let is_container = matches!(key, "containers" | "initContainers");
    for (inner_key, inner) in value.entries() {
        let hint = match &**inner_key {
            "image" if is_container && inner.as_str().is_some() => Hint::Certain,
            "value" => hint_of(value["name"].as_str().unwrap_or_default()),
            // As in `images: {agent: ...}` and an image volume's `image: {reference: ...}`.
            _ if hint == Hint::Named && inner.as_str().is_some() => hint,
            name => hint_of(name),
        };
        visit(inner, inner_key, hint, images);
    }
}

fn hint_of(name: &str) -> Hint {
    let is_named = name.as_bytes().windows(5).any(|part| part.eq_ignore_ascii_case(b"image"));
    if is_named { Hint::Named } else { Hint::None }
}

/// Goes through a flag, a script or an embedded file word by word.
fn scan(text: &str, mut hint: Hint, images: &mut BTreeSet<String>) {
    static ALPHABET: Alphabet = Alphabet::with(b"._-/:@$%{");
    // The word before, unless that was an image. Few words are worth asking it for its hint.
    let mut before = None;
    for word in
        ALPHABET.words(text).filter(|word| word.bytes().any(|it| it.is_ascii_alphanumeric()))
    {
        let reference = word.strip_prefix("docker://").unwrap_or(word).trim_end_matches('.');
        let has_colon = reference.trim_end_matches(':').bytes().any(|byte| byte == b':');
        if has_colon && is_image(reference, before.map_or(hint, hint_of)) {
            images.insert(reference.into());
            (before, hint) = (None, Hint::None);
        } else {
            before = Some(word);
        }
    }
}

/// Without a hint it must also name a registry, and not look like a label, a taint or an address.
fn is_image(word: &str, hint: Hint) -> bool {
    let reference = regex!(
        r"^([a-z0-9][a-z0-9.-]*(?::\d+)?/)?([a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]*))?(@sha256:[0-9a-f]{64})?$"
    );
    let may_be = hint == Hint::Named || word.contains(['/', '@']);
    let Some(parts) = may_be.then(|| reference.captures(word)).flatten() else { return false };
    let [first, path, tag, digest] =
        [1, 2, 3, 4].map(|at| parts.get(at).map_or("", |it| it.as_str()));
    let is_number = tag.bytes().all(|byte| byte.is_ascii_digit());
    if !digest.is_empty() || tag.is_empty() {
        return !digest.is_empty();
    }
    if hint == Hint::Named {
        // `registry.example.com:5000` is a host.
        return !(first.is_empty() && is_number && (path.contains('.') || tag.len() > 3));
    }
    let is_version = tag == "latest" || !is_number && tag.contains(|c: char| c.is_ascii_digit());
    let is_registry = regex!(
        r"^((.+\.)?(docker|quay|ghcr|gcr|nvcr|azurecr)\.io|(registry|harbor|mcr|public\.ecr)\..+|.+\.(pkg\.dev|amazonaws\.com))/$"
    );
    is_registry.is_match(first) || first.contains(['.', ':']) && (is_version || path.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(yaml: &str) -> Vec<String> {
        let mut images = BTreeSet::new();
        find(&tierup_lang::yaml::read_documents(yaml).unwrap()[0], &mut images);
        images.into_iter().collect()
    }

    #[test]
    fn a_complete_reference_is_found_wherever_it_stands() {
        let digest = format!("a/b@sha256:{}", "0".repeat(64));
        for (yaml, image) in [
            ("containers: [{image: nginx}]", "nginx"),
            ("spec: {imageName: 'postgres:17'}", "postgres:17"),
            ("args: ['--reloader=quay.io/p/reloader:v0.9']", "quay.io/p/reloader:v0.9"),
            ("args: ['--solver-image=busybox:1.36']", "busybox:1.36"),
            ("args: [--image, 'org/app:stable']", "org/app:stable"),
            ("env: [{name: RELATED_IMAGE_A, value: 'org/a:1'}]", "org/a:1"),
            ("env: [{name: AGENT, value: 'host.test:5000/a:v1'}]", "host.test:5000/a:v1"),
            ("data: {config: \"pod:\\n  image: 'busybox:1.37'\\n\"}", "busybox:1.37"),
            (r#"data: {config: '{"image":"busybox:1.37"}'}"#, "busybox:1.37"),
            ("images: {agent: 'org/agent:2'}", "org/agent:2"),
            (&format!("a: {digest}"), &digest),
        ] {
            assert_eq!(found(yaml), [image], "{yaml}");
        }
    }

    #[test]
    fn what_only_looks_like_one_is_not() {
        for yaml in [
            "args: ['--taint=nvidia.com/gpu:NoSchedule', '--listen=0.0.0.0:8080', 'redis:6379']",
            "url: 'https://example.com/a/b:v1'",
            "url: 'postgres://me:word@db.example.com/app:v1'",
            "imageRegistry: 'registry.example.com:5000'",
            "expr: 'sum(node_image:rate5m) by (cluster:cpu:sum)'",
            "image: 'quay.io/a/b:${VERSION}'",
            "spec: {image: driver, repository: nvcr.io/nvidia, version: '570'}",
            "limits: 'nvidia.com/gpu:1'",
        ] {
            assert_eq!(found(yaml), [""; 0], "{yaml}");
        }
    }
}
