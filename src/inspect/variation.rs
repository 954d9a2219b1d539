//! Which fields a chart renders anew each time: generated passwords, certificates and dates.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_lang::{Result, Value};
use tierup_registry::{Chart, ResolvedChart};

use super::renderer::Renderer;
use super::stand_ins::{can_vary, other_steady_copy, steady_copy};
use crate::helm::Invocation;
use crate::kube::{Document, Hook, ObjectId};

/// An object that differs between two renders. It holds none of the object's data.
#[derive(Serialize, Deserialize)]
pub struct Variation {
    pub id: ObjectId,
    pub source: Arc<str>,
    pub hook: Option<Hook>,
    /// Each a JSON pointer.
    pub fields: Vec<String>,
}

pub(super) fn find(
    renderer: &Renderer,
    chart: &Chart,
    invocation: &Invocation,
) -> Result<Vec<Variation>> {
    if !can_vary(chart, invocation) {
        return Ok(Vec::new());
    }
    let render = |(chart, invocation): (Chart, Invocation)| {
        renderer.attempt(&ResolvedChart::generated(chart)?, &invocation)
    };
    // Stand-ins give the same answer on every run. A chart may refuse what they make.
    let renders = match (
        render(steady_copy(chart, invocation))?,
        render(other_steady_copy(chart, invocation))?,
    ) {
        (Ok(one), Ok(other)) => [one, other],
        _ => [
            render((chart.clone(), invocation.clone()))??,
            render((chart.clone(), invocation.clone()))??,
        ],
    };
    let [one, other] = renders.map(|mut documents: Vec<Document>| {
        documents.sort_by(|a, b| a.source.cmp(&b.source));
        documents
    });
    let mut variations = Vec::new();
    for (one, other) in one.iter().zip(&other).filter(|(one, other)| one.text != other.text) {
        for (object, twin) in one.objects()?.iter().zip(&other.objects()?) {
            let mut fields = Vec::new();
            differences(object, twin, "", &mut fields);
            let (id, source, hook) = (ObjectId::of(object), one.source.clone(), Hook::of(object));
            variations.extend((!fields.is_empty()).then_some(Variation {
                id,
                source,
                hook,
                fields,
            }));
        }
    }
    Ok(variations)
}

fn differences(one: &Value, other: &Value, pointer: &str, found: &mut Vec<String>) {
    match (one, other) {
        _ if one == other => {}
        (Value::Map(ours), Value::Map(theirs)) if ours.keys().eq(theirs.keys()) => {
            for (key, inner) in ours.iter() {
                let step = key.replace('~', "~0").replace('/', "~1");
                differences(inner, &theirs[key], &format!("{pointer}/{step}"), found);
            }
        }
        (Value::List(ours), Value::List(theirs)) if ours.len() == theirs.len() => {
            for (position, (ours, theirs)) in ours.iter().zip(theirs.iter()).enumerate() {
                differences(ours, theirs, &format!("{pointer}/{position}"), found);
            }
        }
        _ => found.push(pointer.into()),
    }
}
