//! Finds the Secrets, ConfigMaps, accounts and storage that a pod or a custom object names.

use tierup_lang::{Role, Value};

use super::resource::{Certainty, Requirement, Resource};

/// What every namespace has.
const AUTOMATIC: [(&str, &str); 2] =
    [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")];

/// The references at any depth that are not optional. Custom kinds spell them much as a pod does.
pub fn within(spec: &Value) -> Vec<Requirement> {
    let mut found = Vec::new();
    visit_maps("", spec, &mut |field, map| {
        if map["optional"] != true.into() && map["enabled"] != false.into() {
            read_map(field, map, &mut found);
        }
    });
    found
}

/// The storage that the spec of a PersistentVolumeClaim needs.
pub fn of_claim(spec: &Value) -> Option<Requirement> {
    let volume = spec["volumeName"]
        .as_str()
        .and_then(|name| Resource::object("PersistentVolume", None, name));
    match (volume, spec["storageClassName"].as_str()) {
        (Some(volume), _) => Some(volume.required(Certainty::Certain)),
        (_, Some(class)) => {
            Some(Resource::object("StorageClass", None, class)?.required(Certainty::Certain))
        }
        // The cluster may have a default class of its own.
        (_, None) => Some(Resource::Role(Role::DefaultStorage).required(Certainty::Likely)),
    }
}

/// The Secrets that an object of an unknown kind may make, by fields such as `spec.secretName`.
pub fn possible_products(spec: &Value) -> Vec<Resource> {
    let mut found = Vec::new();
    visit_maps("", spec, &mut |field, map| {
        let named = map.entries().filter(|(key, _)| field != "secret" && is_secret_name(key));
        found
            .extend(named.filter_map(|(_, name)| Resource::object("Secret", None, name.as_str()?)));
    });
    found
}

/// Calls `visit` with each map within `value`, and the name of the field that holds it or its list.
pub fn visit_maps<'a>(
    field: &'a str,
    value: &'a Value,
    visit: &mut impl FnMut(&'a str, &'a Value),
) {
    if value.as_map().is_some() {
        visit(field, value);
    }
    value.items().iter().for_each(|item| visit_maps(field, item, visit));
    value.entries().for_each(|(key, inner)| visit_maps(key, inner, visit));
}

fn read_map(field: &str, map: &Value, found: &mut Vec<Requirement>) {
    let named = |kind: &str, name: &Value, certainty| {
        let name = name.as_str().filter(|name| !AUTOMATIC.contains(&(kind, name)))?;
        Some(Resource::object(kind, map["namespace"].as_str(), name)?.required(certainty))
    };
    let is_reference_to = |word: &str| {
        let field = field.to_ascii_lowercase();
        let has_other_kind = map["kind"].as_str().is_some_and(|it| !it.eq_ignore_ascii_case(word));
        field.contains(word) && !field.contains("store") && !has_other_kind
    };
    found.extend(match field {
        // The image may be public.
        "imagePullSecrets" => named("Secret", &map["name"], Certainty::Likely),
        "persistentVolumeClaim" => {
            named("PersistentVolumeClaim", &map["claimName"], Certainty::Certain)
        }
        "csi" => map["driver"]
            .as_str()
            .map(|it| Resource::Driver(it.into()).required(Certainty::Certain)),
        "volumeClaimTemplate" | "volumeClaimTemplates" => map.get("spec").and_then(of_claim),
        _ if map.get("name").is_none() => None,
        _ if is_reference_to("secret") => named("Secret", &map["name"], Certainty::Certain),
        _ if is_reference_to("configmap") => named("ConfigMap", &map["name"], Certainty::Certain),
        _ => None,
    });
    for (key, name) in map.entries() {
        let kind = match &**key {
            "serviceAccount" | "serviceAccountName" => "ServiceAccount",
            "storageClass" | "storageClassName" => "StorageClass",
            key if is_secret_name(key) => "Secret",
            _ => continue,
        };
        found.extend(named(kind, name, Certainty::Certain));
    }
}

fn is_secret_name(key: &str) -> bool {
    key == "secretName" || key.ends_with("SecretName")
}
