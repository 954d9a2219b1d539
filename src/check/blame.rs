//! Finds the patch or the value that put a fault into an object.
//!
//! Patches are replayed one by one. Helm does not say where a value went, so the values that look like
//! the field are marked, and one more render shows which mark arrives there.

use std::cmp::Reverse;
use std::collections::HashMap;

use tierup_lang::{ChartSource, Release, Result, Value};

use super::contents::{self, Rendered, Variant};
use super::finding::Cause;
use crate::inspect::Rendering;
use crate::kube::ObjectId;
use crate::patch;
use crate::schema::{Fault, FieldPath, Problem, Step};
use crate::text::text_of;

/// A shorter value stands inside too many others.
const SHORTEST_PART: usize = 3;

/// A fault, in the object at this position among its release's.
pub struct Located {
    pub object: usize,
    pub fault: Fault,
}

pub struct Blamer<'a> {
    pub release: &'a Release,
    pub rendering: Option<&'a Rendering>,
    pub objects: &'a [Rendered],
    pub faults_of: &'a dyn Fn(&Value) -> Result<Vec<Fault>>,
}

/// An object before any patch, and then after each that selects it.
struct History {
    unpatched: Value,
    patched: Vec<(usize, Value)>,
}

/// A value that looks like a faulty field.
struct Suspect {
    path: FieldPath,
    /// How many of its last keys are those of the field.
    shared_keys: usize,
}

impl Blamer<'_> {
    pub fn causes(&self, faults: &[Located]) -> Result<Vec<Cause>> {
        if faults.is_empty() {
            return Ok(Vec::new());
        }
        let histories = self.histories()?;
        let before_patches = |Located { object, fault }: &Located| {
            let object = &self.objects[*object].value;
            match histories.get(&ObjectId::of(object)) {
                Some(history) => self.replay(history, fault, object),
                None => Ok(Cause::Source(fault.path.clone())),
            }
        };
        let causes = faults.iter().map(before_patches).collect::<Result<Vec<_>>>()?;
        let Some(rendering) = self.rendering else { return Ok(causes) };

        let (values, looks_up) = (self.values(rendering, faults)?, rendering.lookup_test()?);
        let refine =
            |((cause, value), at): ((Cause, Option<FieldPath>), &Located)| match (cause, value) {
                (cause @ Cause::Patch(_), _) => cause,
                (_, Some(path)) => Cause::Value(path),
                _ if looks_up(&self.objects[at.object].source) => Cause::MaybeLookup,
                (cause, None) => cause,
            };
        Ok(causes.into_iter().zip(values).zip(faults).map(refine).collect())
    }

    /// By the identity that each patched object ends with.
    fn histories(&self) -> Result<HashMap<ObjectId, History>> {
        let Release { patches, namespace, chart, .. } = self.release;
        let unpatched = match (self.rendering, &**chart) {
            _ if patches.is_empty() => Vec::new(),
            (Some(rendering), _) => contents::of_documents(rendering.unpatched()?.iter())?,
            (None, ChartSource::Manifests(files)) => {
                contents::unpatched_manifests(self.release, files)?
            }
            (None, _) => Vec::new(),
        };
        let history = |Rendered { value, .. }| {
            let patched = patch::history(&value, namespace, patches);
            Some((ObjectId::of(&patched.last()?.1), History { unpatched: value, patched }))
        };
        Ok(unpatched.into_iter().filter_map(history).collect())
    }

    /// The last patch before which the object lacks the fault. Patches may move an item of a list.
    fn replay(&self, history: &History, fault: &Fault, object: &Value) -> Result<Cause> {
        let states = history.patched.iter().rev().map(|(_, state)| state).skip(1);
        let mut path = fault.path.clone();
        for (before, (patch, _)) in
            states.chain([&history.unpatched]).zip(history.patched.iter().rev())
        {
            let is_same = |other: &Fault| {
                other.problem == fault.problem
                    && other.path.keys().eq(fault.path.keys())
                    && other.path.get(before).and_then(text_of)
                        == fault.path.get(object).and_then(text_of)
            };
            let same = (self.faults_of)(before)?.into_iter().filter(is_same);
            match same.min_by_key(|other| other.path != path) {
                Some(earlier) => path = earlier.path,
                None => return Ok(Cause::Patch(*patch)),
            }
        }
        Ok(Cause::Source(path))
    }

    /// For each fault, the value that reaches its field.
    fn values(&self, rendering: &Rendering, faults: &[Located]) -> Result<Vec<Option<FieldPath>>> {
        let field = |at: &Located| at.fault.path.follow(&self.objects[at.object].value);
        let suspects = Vec::from_iter(faults.iter().map(|at| {
            let mut found = Vec::new();
            search(&self.release.values, &mut Vec::new(), &at.fault, field(at), &mut found);
            found.sort_by_key(|it| Reverse(it.shared_keys));
            found
        }));
        let mut marks = HashMap::new();
        for Suspect { path, .. } in suspects.iter().flatten() {
            let mark = format!("tierup{}mark", marks.len());
            marks.entry(path).or_insert(mark);
        }
        let marked = match marks.is_empty() {
            true => None,
            false => {
                rendering.with_values(|values| mark(values, &mut FieldPath::default(), &marks))?
            }
        };
        let marked = marked.map(|it| Variant::new(self.objects, &it)).transpose()?;

        let culprit = |(at, suspects): (&Located, &Vec<Suspect>)| {
            let twin = marked.as_ref().and_then(|variant| variant.twin(at.object));
            let reached =
                twin.map(|twin| at.fault.path.follow(twin)).filter(|it| it.1 == field(at).1);
            let text = reached.map(|it| serde_json::json!(it.0).to_string()).unwrap_or_default();
            let arrived = suspects.iter().find(|it| text.contains(&marks[&it.path]));
            // A mark is lost in a number, and may break the render. Then only a clear lead counts.
            let next = suspects.get(1).map_or(0, |it| it.shared_keys);
            let leader =
                suspects.first().filter(|it| it.shared_keys > next && reached != Some(field(at)));
            arrived.or(leader).map(|it| it.path.clone())
        };
        Ok(faults.iter().zip(&suspects).map(culprit).collect())
    }
}

/// `field` is the deepest value on the fault's path, with the number of steps to it.
fn search(
    value: &Value,
    path: &mut Vec<Step>,
    fault: &Fault,
    field: (&Value, usize),
    found: &mut Vec<Suspect>,
) {
    let is_part = |(text, whole): (String, String)| {
        text == whole || (text.len() >= SHORTEST_PART && whole.contains(&text))
    };
    if !path.is_empty()
        && (value == field.0 || text_of(value).zip(text_of(field.0)).is_some_and(is_part))
    {
        let (path, field_path) =
            (FieldPath(path.clone()), FieldPath(fault.path.0[..field.1].to_vec()));
        let pairs = path.keys().rev().zip(field_path.keys().rev());
        let shared_keys = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        let is_about_key = matches!(fault.problem, Problem::Unknown(_) | Problem::KeyFormat(_));
        return found
            .extend((shared_keys > 0 || !is_about_key).then_some(Suspect { path, shared_keys }));
    }
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, inner) in
        items.chain(value.entries().map(|(key, inner)| (Step::from(&**key), inner)))
    {
        path.push(step);
        search(inner, path, fault, field, found);
        path.pop();
    }
}

/// A marked map or list stays one, so that the templates still take it.
fn mark(value: &Value, path: &mut FieldPath, marks: &HashMap<&FieldPath, String>) -> Value {
    let own = marks.get(path).map(String::as_str);
    let mut inner = |step: Step, value| {
        path.0.push(step);
        let marked = mark(value, path, marks);
        path.0.pop();
        marked
    };
    match value {
        Value::List(items) => {
            let items = items.iter().enumerate().map(|(index, item)| inner(index.into(), item));
            Value::list(items.chain(own.map(Value::from)))
        }
        Value::Map(map) => {
            let entries = map.iter().map(|(key, item)| (key.clone(), inner((&**key).into(), item)));
            Value::map(entries.chain(own.map(|mark| (mark.into(), mark.into()))))
        }
        _ => own.map_or_else(|| value.clone(), Value::from),
    }
}
