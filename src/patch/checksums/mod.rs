//! Restarts pods for a patch where the chart would restart them for the same change by values.
//!
//! A chart does that with a checksum in a pod template, which a patch on the hashed object does not
//! reach. So tierup finds out what each checksum is taken of, and where a patch changes that, adds a
//! patch of its own that gives the checksum a suffix. The chart's `include`s stay as they are, and
//! so does every other object that is made from them.

mod coverage;
mod index;
mod object;
mod probe;

use std::collections::{BTreeMap, BTreeSet};

use tierup_cache::Digest;
use tierup_lang::{Patch, PatchAction, Result, Selector, Spanned, Value};
use tierup_registry::Chart;

use super::patcher::Patcher;
use super::select::Identity;
use super::step::printed;
use crate::kube::{Document, ObjectId, Origin, open_list};
use coverage::{Covered, Portion};
use index::ClueIndex;
use object::{ChartObject, scalars};

/// Stands in for a checksum that is not an annotation, and so may not be free to change.
const OWN_ANNOTATION: &str = "tierup/checksum";

/// Starts the suffix of a checksum. A digest of the patches follows.
pub const CHECKSUM_SUFFIX: &str = "+patched.";

struct Checksum<'a> {
    /// The path of the annotation that takes the suffix.
    annotation: Vec<String>,
    covered: Covered<'a>,
    /// Whether it is taken of something that cannot be read, or that matches no object.
    is_unexplained: bool,
}

/// The patches that tierup adds to the user's, sorted by their target's name.
/// `documents` is a render of the plain chart.
pub fn patches(
    chart: &Chart,
    documents: &[Document],
    patcher: Patcher,
    render: &dyn Fn(&Chart) -> Result<Vec<Document>>,
) -> Vec<Spanned<Patch>> {
    let candidates =
        documents.iter().filter(|it| may_be_hashed(it) && patcher.may_change(&it.text));
    let mut candidates = candidates.flat_map(|each| ChartObject::all_in(each, each, 0, patcher));
    // An object that is only put in a list stays as it is.
    let is_changed = |it: &ChartObject| open_list(it.patched.clone()) != [it.plain.clone()];
    if !candidates.any(|it| is_changed(&it) && pod_templates(&it.plain).is_empty()) {
        return Vec::new();
    }
    // The checksums stay unread where the values hold them, or the chart fails without them.
    // A second render then still tells which names are random.
    let again =
        || documents.iter().any(|it| mentions_checksum(&it.text)).then(|| render(chart).ok())?;
    let Some(probed) = probe::chart(chart).and_then(|probe| render(&probe).ok()).or_else(again)
    else {
        return Vec::new();
    };
    let mut twins = BTreeMap::<_, Vec<_>>::new();
    probed.iter().rev().for_each(|twin| twins.entry(&twin.source).or_default().push(twin));
    let mut objects = Vec::new();
    for document in documents {
        let twin = twins.get_mut(&document.source).and_then(Vec::pop).unwrap_or(document);
        if may_be_hashed(document) {
            objects.extend(ChartObject::all_in(document, twin, objects.len(), patcher));
        }
    }
    let index = ClueIndex::new(&objects);
    let mut patches: Vec<_> =
        objects.iter().filter_map(|object| restart(object, &index, patcher)).collect();
    patches.sort_by(|a, b| a.selector.name.cmp(&b.selector.name));
    patches
}

/// Whether a field goes from `old` to `new` by nothing but a patch from [`patches`].
pub fn is_restart(old: &Option<Value>, new: &Option<Value>) -> bool {
    fn is_suffixed(old: &Value, new: &Value) -> bool {
        match new.as_str().and_then(|text| text.rsplit_once(CHECKSUM_SUFFIX)) {
            Some((start, _)) => start == old.as_str().unwrap_or_default(),
            // The maps that lead to `OWN_ANNOTATION` may be new too.
            None => {
                old.is_null()
                    && new.entries().count() == 1
                    && new.entries().all(|(_, inner)| is_suffixed(old, inner))
            }
        }
    }
    new.as_ref().is_some_and(|new| is_suffixed(old.as_ref().unwrap_or(&Value::Null), new))
}

/// Whether a checksum may be taken of the document. CRDs are most of a render, and restart no pod.
fn may_be_hashed(document: &Document) -> bool {
    document.origin == Origin::Template
        && !document.text.contains("\nkind: CustomResourceDefinition")
}

fn pod_templates(object: &Value) -> BTreeSet<Vec<String>> {
    let template = |(path, _): (Vec<String>, _)| {
        let depth = path.windows(2).position(|keys| keys == ["spec", "containers"])?;
        (depth > 0).then(|| path[..depth].to_vec())
    };
    scalars(object).into_iter().filter_map(template).collect()
}

/// Whether the path leads to an annotation that is not the object's own, as in a pod template or
/// in the `podAnnotations` of a custom kind.
fn is_inner_annotation(path: &[String]) -> bool {
    matches!(path, [top, .., map, _] if top == "spec" && map.to_lowercase().ends_with("annotations"))
        && !path.iter().any(|key| key == "volumeClaimTemplates")
}

/// Tells a checksum by its looks where the probe did not show its text, as for one in the values.
fn looks_like_checksum(key: &str, value: &Value) -> bool {
    let is_hex = |text: &str| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    mentions_checksum(key) && value.as_str().is_some_and(is_hex)
}

fn mentions_checksum(text: &str) -> bool {
    ["checksum", "Checksum", "hash", "Hash"].iter().any(|word| text.contains(word))
}

/// The patch that changes each checksum in `holder` that covers a patched part of an object.
fn restart(holder: &ChartObject, index: &ClueIndex, patcher: Patcher) -> Option<Spanned<Patch>> {
    let ObjectId { group, kind, name, namespace } =
        Identity::of(&holder.patched, patcher.namespace).id;
    // A Job's pods never restart, and an object with a random name is new in any case.
    let has_lasting_name = holder.plain["metadata"]["name"] == holder.probed["metadata"]["name"];
    if name.is_empty() || !has_lasting_name || (group == "batch" && kind == "Job") {
        return None;
    }
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for Checksum { annotation, covered, .. } in checksums(holder, index) {
        for (object, part) in covered {
            if part.differs(&object.plain, &object.patched) {
                let steps = object.steps.iter().filter(|(_, step)| part.is_touched_by(step));
                causes.entry(annotation.clone()).or_default().extend(steps);
            }
        }
    }
    let (first, _) = causes.values().flatten().next()?;
    let span = patcher.patches[*first].span.clone();
    let operations = causes.iter().map(|(annotation, steps)| {
        // Of the steps and not of their result, which may be random or secret.
        let steps: Vec<_> = steps.iter().map(|(_, step)| step).collect();
        let digest = Digest::of(serde_json::json!(steps).to_string()).short();
        let escape = |key: &String| format!("/{}", key.replace('~', "~0").replace('/', "~1"));
        Value::map([
            ("op", "add".into()),
            ("path", annotation.iter().map(escape).collect::<String>().into()),
            ("value", format!("{CHECKSUM_SUFFIX}{digest}").into()),
        ])
    });
    let [group, kind, name] = [group, kind, name].map(Some);
    let selector = Selector { group, kind, name, namespace, ..Selector::default() };
    let action = PatchAction::Json(operations.collect());
    Some(Spanned { value: Patch { selector, action }, span })
}

/// The checksums in `holder`. An unexplained one covers the data that the pods use, unless one beside it does.
fn checksums<'a>(holder: &ChartObject, index: &ClueIndex<'a>) -> Vec<Checksum<'a>> {
    let used = index.used_by(holder);
    let mut checksums = read_checksums(holder, &used, index);
    let place = |annotation: &[String], object: &ChartObject| {
        (annotation.split_last().map(|(_, map)| map.to_vec()), object.position)
    };
    let mut watched = BTreeSet::new();
    for Checksum { annotation, covered, .. } in &checksums {
        let whole = covered.iter().filter(|it| matches!(it.1, Portion::Object | Portion::Data));
        watched.extend(whole.map(|(object, _)| place(annotation, object)));
    }
    for Checksum { annotation, covered, .. } in checksums.iter_mut().filter(|it| it.is_unexplained)
    {
        let unwatched = used.iter().filter(|object| !watched.contains(&place(annotation, object)));
        covered.extend(unwatched.map(|object| (*object, Portion::Data)));
    }
    checksums
}

/// The checksums in `holder`, each with what its text shows that it covers.
fn read_checksums<'a>(
    holder: &ChartObject,
    used: &[&'a ChartObject],
    index: &ClueIndex<'a>,
) -> Vec<Checksum<'a>> {
    let templates = pod_templates(&holder.patched);
    let [plain, patched] =
        [&holder.plain, &holder.patched].map(|object| BTreeMap::from_iter(scalars(object)));
    let checksum = |(path, value): (Vec<String>, &Value)| {
        let (field, written) = (value.as_str().unwrap_or_default(), plain.get(&path));
        let texts = probe::hashed_texts(field);
        let mut is_unexplained = texts.is_empty()
            && written.is_some_and(|written| {
                probe::holds_checksum(field, &printed(written))
                    || is_inner_annotation(&path)
                        && path.last().is_some_and(|key| looks_like_checksum(key, written))
            });
        if texts.is_empty() && !is_unexplained {
            return None;
        }
        let annotation = if is_inner_annotation(&path) {
            // A checksum that a patch sets or removes is the user's.
            written.filter(|value| patched.get(&path) == Some(value)).map(|_| path)?
        } else {
            let template = templates.iter().find(|template| path.starts_with(template))?;
            [&template[..], &["metadata", "annotations", OWN_ANNOTATION].map(String::from)].concat()
        };
        let mut covered = Vec::new();
        for text in &texts {
            let parts = coverage::covered(text, used, index);
            // A checksum of checksums is explained by theirs.
            is_unexplained |= parts.is_empty() && !text.contains(probe::MARK);
            covered.extend(parts);
        }
        Some(Checksum { annotation, covered, is_unexplained })
    };
    scalars(&holder.probed).into_iter().filter_map(checksum).collect()
}
