//! Reads a `plan.json` of format 1 as one of format 2.

use serde_json::{Value, json};

use crate::kube::{CRD, Data};

/// Format 1 had helmfile's validation flag and marker among a release's inputs. The caller must
/// compute the hashes again.
pub fn from_format_1(plan: &mut Value) {
    let is_without_rules = plan["data_rules"]["version"].as_str().is_none_or(str::is_empty);
    let levels = items(plan, "levels");
    for entry in levels.flat_map(|level| items(level, "releases")) {
        items(entry, "holds").filter(|_| is_without_rules).for_each(complete);
        let Some(inputs) = entry.get_mut("inputs").and_then(Value::as_object_mut) else { continue };
        let [validation, adjustments, companion] = ["validation", "adjustments", "companion"]
            .map(|key| inputs.remove(key).unwrap_or_default());
        inputs.insert("self_ref_crds".into(), json!(validation == "never"));
        inputs.insert("crd_release".into(), companion);
        inputs.extend(
            adjustments.get("removed_crds").map(|crds| ("removed_crds".into(), crds.clone())),
        );
        entry["marker"] = json!(adjustments["marker"] == true);
    }
    plan["entry_point"] = json!("helmfile.yaml");
}

/// Fills in what a plan without `data_rules` left to be told from an object's kind.
fn complete(object: &mut Value) {
    let Some(kind) = object["kind"].as_str().map(String::from) else { return };
    let group = if kind == CRD { "apiextensions.k8s.io" } else { "" };
    object["data"] = json!(Data::of(group, &kind, &tierup_lang::Value::Null));
    object["keep_at_uninstall"] = json!(object["keep"] == true);
    (object["group"], object["version"]) = (json!(group), json!("v1"));
}

fn items<'a>(map: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    map.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}
