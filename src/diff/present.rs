//! Turns what a comparison found into what a report may show. Nothing reaches a report but through here.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use similar::{Algorithm, DiffTag};
use tierup_lang::{Value, syntax};

use super::comparison::Comparison;
use super::fields::{Difference, Step};
use super::inputs::OPAQUE;
use super::objects::Delta;
use super::plan::Hashes;
use super::report::{Field, ObjectChange};
use super::schemas;
use super::secrets::{CHECKSUM, DATA_FIELDS, MASKED, Mask, masked, names_of};
use crate::kube::ObjectId;
use crate::patch::CHECKSUM_SUFFIX;

const CONTEXT_LINES: usize = 2;

/// Each distinct change of a release: what was found, and what may be shown of it.
pub type Compared = HashMap<Hashes, (Comparison, Shown)>;

pub struct Shown {
    /// One for each of the comparison's, in order.
    pub inputs: Vec<Field>,
    pub objects: Arc<[ObjectChange]>,
}

struct Presenter<'a> {
    mask: &'a Mask,
    full: bool,
    edited: HashSet<String>,
}

pub fn show(comparison: &Comparison, mask: &Mask, full: bool) -> Shown {
    let edited = comparison.inputs.iter().flat_map(Difference::leaves).collect();
    let presenter = Presenter { mask, full, edited };
    Shown {
        inputs: comparison.inputs.iter().map(|it| presenter.input(it)).collect(),
        objects: comparison.objects.iter().map(|it| presenter.object(it)).collect(),
    }
}

impl Presenter<'_> {
    fn input(&self, difference: &Difference) -> Field {
        match difference.keys().next() {
            Some(name) if OPAQUE.contains(&name) => Field { path: name.into(), ..Field::default() },
            _ => self.field(difference, false),
        }
    }

    fn object(&self, delta: &Delta) -> ObjectChange {
        let object = delta.object();
        let mut differences = if self.full { delta.content() } else { delta.differences.clone() };
        let mut schemas = Vec::new();
        if object.id.is_crd() && !self.full {
            (differences, schemas) = schemas::summarise(differences);
        }
        let field = |difference: &Difference| match difference.keys().next() {
            Some(name) if object.id.is_secret() && DATA_FIELDS.contains(&name) => {
                Field { masked: true, ..self.replaced(difference, hide) }
            }
            None if object.id.is_secret() => Field {
                masked: true,
                ..self.replaced(difference, |secret| {
                    masked(
                        self.mask,
                        Some(Vec::new()),
                        &self.without_checksums("", &without_data(secret)),
                    )
                })
            },
            _ => self.field(difference, object.id.is_crd()),
        };
        ObjectChange {
            change: delta.change(),
            id: ObjectId { name: self.mask.name(&object.id.name), ..object.id.clone() },
            place: object.place,
            keep: object.keep,
            fields: differences.iter().map(field).collect(),
            schemas,
        }
    }

    /// Their digits tell a reader nothing, and one of a Secret would let them test guesses.
    fn without_checksums(&self, name: &str, value: &Value) -> Value {
        let is_named = || ["checksum", "hash"].iter().any(|it| name.to_lowercase().contains(it));
        let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_checksum = |text: &str| {
            // tierup appends this to a checksum, of any form, whose object a patch changes.
            let is_patched = text.rsplit_once(CHECKSUM_SUFFIX).is_some_and(|(_, it)| is_hex(it));
            let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
            let has_digest = runs.any(|run| run.len() >= 8 && is_hex(run)) && is_named();
            let is_digest =
                (text.len() == 64 && is_hex(text)) || (has_digest && !text.contains('\n'));
            (is_patched || is_digest) && !self.edited.contains(text)
        };
        match value {
            Value::String(text) if is_checksum(text) => CHECKSUM.into(),
            Value::List(items) => {
                Value::list(items.iter().map(|it| self.without_checksums(name, it)))
            }
            Value::Map(map) => Value::map(
                map.iter().map(|(key, it)| (key.clone(), self.without_checksums(key, it))),
            ),
            _ => value.clone(),
        }
    }

    fn field(&self, difference: &Difference, is_schema: bool) -> Field {
        let name = difference.keys().last().unwrap_or_default();
        let mut field = self.replaced(difference, |value| self.without_checksums(name, value));
        for value in [&mut field.old, &mut field.new].into_iter().flatten() {
            let masked = masked(self.mask, (!is_schema).then(|| names_of(difference)), value);
            field.masked |= masked != *value;
            *value = masked;
        }
        let sides = [&difference.old, &difference.new, &field.old, &field.new];
        if let [Some(old), Some(new), Some(shown_old), Some(shown_new)] =
            sides.map(|side| side.as_ref()?.as_str())
            // A checksum's stand-in has one line, however many it stands for.
            && [(old, shown_old), (new, shown_new)].iter().all(|(text, shown)| line_count(text) == line_count(shown))
            && (old.trim_end().contains('\n') || new.trim_end().contains('\n'))
        {
            field.diff = line_diff([old, new], [shown_old, shown_new]);
        }
        field
    }

    fn replaced(&self, difference: &Difference, replace: impl Fn(&Value) -> Value) -> Field {
        let is_tag = |tail: &&[Step]| matches!(tail, [Step::Key(map), _] if ["labels", "annotations"].contains(&&**map));
        let tail = &difference.path[difference.path.len().saturating_sub(2)..];
        Field {
            path: self.path(&difference.path),
            old: difference.old.as_ref().map(&replace),
            new: difference.new.as_ref().map(&replace),
            tag: Some(tail).filter(is_tag).map(|tail| self.path(tail)),
            ..Field::default()
        }
    }

    fn path(&self, path: &[Step]) -> String {
        let step = |step: &Step| match step {
            Step::Key(key) => format!(".{}", syntax::key(&self.mask.name(key))),
            Step::Named(name) => format!("[{}]", self.mask.text(name)),
            Step::Position(position) => format!("[{position}]"),
            Step::Order => " (order)".into(),
        };
        path.iter().map(step).collect::<String>().trim_start_matches('.').into()
    }
}

fn hide(data: &Value) -> Value {
    match data {
        Value::Map(map) => Value::map(map.keys().map(|key| (key.clone(), MASKED.into()))),
        _ => MASKED.into(),
    }
}

fn without_data(secret: &Value) -> Value {
    let shown =
        |key: &str, it: &Value| if DATA_FIELDS.contains(&key) { hide(it) } else { it.clone() };
    Value::map(secret.entries().map(|(key, value)| (key.clone(), shown(key, value))))
}

fn line_count(text: &str) -> usize {
    text.split('\n').count()
}

/// Compares the true lines and prints the masked ones, so that a changed secret still shows.
fn line_diff(texts: [&str; 2], shown: [&str; 2]) -> Vec<String> {
    let [[old, new], [shown_old, shown_new]] =
        [texts, shown].map(|it| it.map(|text| text.split('\n').collect::<Vec<_>>()));
    let runs = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(runs, CONTEXT_LINES) {
        lines.extend(hunk.first().map(|run| format!("@@ line {}", run.new_range().start + 1)));
        for (tag, before, after) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                // What follows the last line break is no line.
                let after = after.filter(|at| at + 1 < new.len() || !new[*at].is_empty());
                lines.extend(after.map(|at| format!(" {}", shown_new[at])));
            } else {
                lines.extend(before.map(|at| format!("-{}", shown_old[at])));
                lines.extend(after.map(|at| format!("+{}", shown_new[at])));
            }
        }
    }
    lines
}
