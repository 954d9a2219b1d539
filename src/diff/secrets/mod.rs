//! Finds the text that a report must not show: Secrets' data, and the values that feed it.

mod fields;

use std::collections::BTreeSet;

use tierup_lang::{Result, Value};

use super::fields::{Difference, leaves, text_of};
use super::manifest::{Manifest, Part};
use super::objects::{Delta, Deltas};
pub use crate::secrets::{DATA_FIELDS, MASKED, Mask, Secrets, decoded};
use crate::secrets::{Needles, SHORTEST, SecretTemplates, is_distinctive, looks_random, values};
use crate::text::descendants;
pub use fields::{CHECKSUM, masked, names_of};

/// What shows which values of a release go into Secrets. Empty if its charts were not rendered.
#[derive(Default)]
pub struct Evidence<'a> {
    pub renders: Vec<&'a Manifest>,
    pub templates: &'a [SecretTemplates],
}

/// The secrets of one release.
/// `inputs` are what each side hands to Helm, and `edits` the differences between the sides.
pub fn trace(
    inputs: &[Value; 2],
    edits: &[Difference],
    evidence: &Evidence,
    deltas: &Deltas,
) -> Result<Secrets> {
    let mut secrets = Secrets::default();
    inputs.iter().for_each(|side| secrets.harvest(side));
    let objects = deltas.values().flat_map(|delta| delta.sides.iter().flatten());
    objects.filter(|object| !object.id.is_crd()).for_each(|object| secrets.harvest(&object.value));

    note_replaced(&mut secrets, inputs.each_ref());
    for delta in deltas.values().filter(|delta| !delta.object().id.is_crd()) {
        if let [Some(old), Some(new)] = &delta.sides {
            note_replaced(&mut secrets, [&old.value, &new.value]);
        }
    }

    let mut data = Vec::new();
    for manifest in &evidence.renders {
        let objects = manifest.objects(manifest.parts().filter(|part| may_hold_secret(part)))?;
        for secret in objects.into_iter().filter(|object| object.id.is_secret()) {
            secrets.harvest(&secret.value);
            data.extend(DATA_FIELDS.iter().flat_map(|field| leaves(&secret.value[field])));
        }
    }
    let given = inputs.iter().flat_map(|side| [&side["values"], &side["helmfile"]]);
    let given = given.flat_map(|side| leaves(side).into_iter().chain(fields::random_keys(side)));
    let given: Vec<_> = given.filter(|text| text.len() >= SHORTEST).collect();
    let fed_to =
        |templates: &SecretTemplates| inputs.each_ref().map(|it| templates.fed(&it["values"]));
    let fed: BTreeSet<_> = evidence.templates.iter().flat_map(fed_to).flatten().collect();
    let public: Vec<_> = inputs.iter().flat_map(|it| [&it["name"], &it["namespace"]]).collect();
    for text in found_among(&given, &data)?.iter().chain(fed.iter().filter(|it| looks_random(it))) {
        if !public.iter().any(|name| name.as_str() == Some(text)) {
            secrets.add(text, false);
        }
    }
    // The templates may lead a value to a Secret in ways that reading them does not follow.
    let has_secret = evidence.templates.iter().any(|template| template.has_secret);
    let may_feed =
        |text: &str| fed.contains(text) || (has_secret && is_distinctive(text.as_bytes()));
    trace_edits(&mut secrets, edits, deltas, may_feed)?;
    evidence.templates.iter().for_each(|template| secrets.spare_words_of(&template.text));
    let names = deltas.values().flat_map(|delta| [&delta.object().id.name, "\n"]);
    secrets.spare_words_of(&String::from_iter(names));
    Ok(secrets)
}

/// Notes the credentials that only one side has. What marks one, such as the flag before it in a
/// list, may lie outside the field that changes.
fn note_replaced(secrets: &mut Secrets, sides: [&Value; 2]) {
    let [old, new] = sides.map(|side| {
        let mut found = BTreeSet::new();
        values::find(side, &mut |text| found.extend([text.to_string()]));
        found
    });
    let counts = |text: &&String| text.len() >= SHORTEST || sides.iter().any(|it| lists(it, text));
    let replaced = old.symmetric_difference(&new).filter(counts);
    replaced.for_each(|text| add_changed(secrets, text, true));
}

/// Whether `text` is an item of some list within `value`.
fn lists(value: &Value, text: &str) -> bool {
    descendants(value).into_iter().flat_map(Value::items).any(|item| item.as_str() == Some(text))
}

/// Adds a secret that is masked as a whole value, however common it is.
fn add_changed(secrets: &mut Secrets, text: &str, is_certain: bool) {
    secrets.add(text, is_certain);
    secrets.changed.extend([text.trim().into()].into_iter().chain(decoded(text)));
}

/// Adds the edited values that show in no other object. They may reach a Secret in any form, such as a
/// hash: one that changes, or one that is not rendered and that it `may_feed`.
fn trace_edits(
    secrets: &mut Secrets,
    edits: &[Difference],
    deltas: &Deltas,
    may_feed: impl Fn(&str) -> bool,
) -> Result<()> {
    let (changed_data, elsewhere) = changed_text(deltas);
    changed_data.iter().for_each(|text| add_changed(secrets, text, true));
    let edits = edits.iter().filter(|it| matches!(it.keys().next(), Some("values" | "helmfile")));
    let edited: Vec<_> = edits.clone().flat_map(Difference::leaves).collect();
    // Many charts make a certificate at each render. One that is given is found by its text.
    let is_pem = |text: &String| decoded(text).as_ref().unwrap_or(text).starts_with("-----BEGIN");
    let changed_data: Vec<_> = changed_data.into_iter().filter(|text| !is_pem(text)).collect();
    found_among(&edited, &changed_data)?.iter().for_each(|text| add_changed(secrets, text, true));
    let visible = found_among(&edited, &elsewhere)?;
    for edit in edits {
        let mut hide = |text: &str| {
            if !visible.contains(text.trim()) {
                add_changed(secrets, text, false);
            }
        };
        if may_reach_chart(edit) {
            let fed =
                edit.leaves().into_iter().filter(|it| !changed_data.is_empty() || may_feed(it));
            fed.for_each(|text| hide(&text));
        }
        fields::suspects(edit).iter().for_each(|text| hide(text));
    }
    Ok(())
}

/// Whether the input is one that a chart sees.
fn may_reach_chart(edit: &Difference) -> bool {
    matches!(
        edit.keys().take(2).collect::<Vec<_>>()[..],
        ["values", ..] | ["helmfile", "set" | "setString"]
    )
}

fn may_hold_secret(part: &Part) -> bool {
    let text = &part.document.text;
    let is_word = |at: usize| !text[at..].starts_with(char::is_alphanumeric);
    !text.contains("\nkind: CustomResourceDefinition\n")
        && text.match_indices("Secret").any(|(at, word)| is_word(at + word.len()))
}

/// The Secrets' data that changes, and all other text that does.
fn changed_text(deltas: &Deltas) -> (Vec<String>, Vec<String>) {
    let (mut data, mut other) = (Vec::new(), Vec::new());
    for delta in deltas.values() {
        let content = Delta::content(delta);
        if !delta.object().id.is_secret() {
            other.extend(content.iter().flat_map(Difference::leaves));
            continue;
        }
        for difference in content {
            match difference.keys().next() {
                Some(field) if DATA_FIELDS.contains(&field) => data.extend(difference.leaves()),
                Some(_) => other.extend(difference.leaves()),
                None => {
                    let fields = difference.sides().flat_map(|it| DATA_FIELDS.map(|key| &it[key]));
                    data.extend(fields.flat_map(Value::entries).filter_map(|it| text_of(it.1)));
                }
            }
        }
    }
    (data, other)
}

/// Those of `wanted`, trimmed, that occur in some of `texts`, as they are or in base64.
fn found_among(wanted: &[String], texts: &[String]) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    if !wanted.is_empty() && !texts.is_empty() {
        let needles = Needles::new(wanted.iter().map(|text| text.trim()))?;
        texts.iter().for_each(|text| needles.search(text, &mut |_, it| found.extend([it.into()])));
    }
    Ok(found)
}
