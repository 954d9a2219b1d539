//! Checks a render of the patched chart against what the patches mean.
//!
//! Each rewritten document brings the text that it was made from, so the check is exact even where
//! no two renders are alike.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tierup_lang::{Diagnostic, Error, Result};

use super::matches::{Matches, Yield, parse};
use super::patcher::{Patcher, Trace};
use super::wrapper::{MARK, Wrapped};
use crate::kube::{Document, Origin};

/// Checks a render of the traced chart, and gives its documents as the patched chart renders them.
pub fn check(
    mut documents: Vec<Document>,
    plain: &Matches,
    wrapped: &Wrapped,
    patcher: Patcher,
) -> Result<Vec<Document>> {
    let blame =
        |source: Option<&str>, error: Error| match source.and_then(|it| wrapped.rules.get(it)) {
            Some(rules) => patcher.blame(rules.keys().map(|target| target.patch), error),
            None => patcher.blame(0..patcher.patches.len(), error),
        };
    let mut yields = BTreeMap::<Arc<str>, Yield>::new();
    let mut originals = Vec::new();
    for document in &mut documents {
        let count = yields.entry(document.source.clone()).or_default();
        count.documents += 1;
        let Some(original) = take_original(document) else { continue };
        count.rewritten += 1;
        check_document(document, &original, patcher)
            .map_err(|error| blame(Some(&document.source), error))?;
        originals.push(original);
    }

    let mut sources = plain.yields.keys().chain(yields.keys());
    if let Some(source) = sources.find(|source| plain.yields.get(*source) != yields.get(*source)) {
        let message = format!("with the patches in place, `{source}` yields other objects");
        let error = Diagnostic::error(message)
            .note("a target that is selected by a random name or label cannot be found again")
            .help("select it by what every render has in common");
        return Err(blame(Some(source), error.into()));
    }

    if let Some(name) = &wrapped.contested {
        let texts = documents.iter().map(|document| &document.text).chain(&originals);
        let texts: HashSet<_> = texts.map(|text| text.trim()).collect();
        let mut templated = plain.documents.iter().filter(|each| each.origin == Origin::Template);
        if !templated.all(|document| texts.contains(document.text.trim())) {
            let cause = format!("the target's template defines `{name}`, as does another file");
            let error = Diagnostic::error(cause + ", and a patch would change which one wins")
                .help("remove one of the two definitions from the chart");
            return Err(blame(None, error.into()));
        }
    }
    Ok(documents)
}

fn check_document(
    Document { source, text, .. }: &Document,
    original: &str,
    patcher: Patcher,
) -> Result<()> {
    let meant = patcher.documents(parse(original, source)?, &mut Trace::default())?;
    if parse(text, source)? == meant {
        return Ok(());
    }
    let message =
        format!("an object of `{source}` does not survive Helm's `fromYaml` and `toYaml`");
    let note = "the known cause is an integer above 2^53 in a `[...]` list or in JSON";
    Err(Diagnostic::error(message).note(note).into())
}

/// Takes out of a traced document the text that its wrapper started from.
fn take_original(document: &mut Document) -> Option<String> {
    let (above, last_line) = document.text.trim_end().rsplit_once('\n')?;
    let original = serde_json::from_str(last_line.strip_prefix(MARK)?).ok()?;
    document.text = format!("{above}\n{MARK}\n");
    Some(original)
}
