//! A scratch copy of a chart in which `lookup` finds what the release installed, as in an upgrade.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tierup_lang::{Map, Result, Value};
use tierup_registry::Chart;

use super::stand_ins::with_stand_ins;
use crate::helm::Invocation;
use crate::kube::{DeletePolicy, Document, Hook, ObjectId, Origin, Phase, Scopes};
use crate::template::StandIn;

const LOOKUP: StandIn = StandIn {
    names: "lookup",
    function: "list",
    then: " | include `tierup.lookup` | mustFromJson",
};

/// `installed` is the render of the install.
pub fn with_live_objects(
    chart: &Chart,
    invocation: &Invocation,
    installed: &[Document],
) -> Result<(Chart, Invocation)> {
    let mut by_kind = BTreeMap::<String, Vec<Value>>::new();
    for document in installed {
        for object in document.objects()? {
            let ObjectId { group, kind, .. } = ObjectId::of(&object);
            let live = as_stored(object, document.origin, invocation);
            by_kind.entry(format!("{group}/{kind}")).or_default().extend(live);
        }
    }
    // A branch for each kind, so that a call parses no other kind's objects.
    let branches = by_kind.iter().map(|(kind, objects)| {
        let objects = serde_json::json!(objects).to_string().replace('`', "\\u0060");
        format!("{{{{ if eq . {} }}}}{{{{ `{objects}` }}}}{{{{ end }}}}", serde_json::json!(kind))
    });
    let branches: String = branches.collect();
    let helpers = include_str!("lookup.tpl");
    let helpers = format!("{helpers}{{{{ define \"tierup.installed\" }}}}{branches}{{{{ end }}}}");
    Ok(with_stand_ins(chart, invocation, &[LOOKUP], &helpers))
}

/// The object as Helm and the API server leave it. `None` for a hook that an install leaves no trace of.
fn as_stored(mut object: Value, origin: Origin, release: &Invocation) -> Option<Value> {
    let mut metadata = Map::new();
    match Hook::of(&object) {
        _ if origin == Origin::CrdsFolder => {}
        Some(hook) => {
            if !hook.runs_during(Phase::Install)
                || hook.delete_policies.contains(&DeletePolicy::HookSucceeded)
            {
                return None;
            }
        }
        None => {
            let owner = [
                ("meta.helm.sh/release-name", release.name.as_str().into()),
                ("meta.helm.sh/release-namespace", release.namespace.as_str().into()),
            ];
            metadata.insert("annotations".into(), Value::map(owner));
            metadata.insert(
                "labels".into(),
                Value::map([("app.kubernetes.io/managed-by", "Helm".into())]),
            );
        }
    }
    let id = ObjectId::of(&object);
    let namespace = Scopes::default().resolve(id.borrowed(), &release.namespace).namespace;
    metadata.insert("namespace".into(), namespace.unwrap_or_default().into());

    let mut added = vec![("metadata", metadata.into()), ("status", Map::new().into())];
    if id.is_secret() {
        let encode = |text: &Value| BASE64_STANDARD.encode(text.as_str().unwrap_or_default());
        let data =
            object["stringData"].entries().map(|(key, text)| (key.clone(), encode(text).into()));
        added.push(("data", Value::map(data)));
    }
    object.merge(&Value::map(added));
    Some(object)
}
