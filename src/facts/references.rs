//! Finds the Secrets, ConfigMaps, accounts and storage that a pod or a custom object names.

use tierup_lang::{Role, Value};

use super::operators::TABLE;
use super::resource::{Certainty, Requirement, Resource};

/// What every namespace has.
const AUTOMATIC: [(&str, &str); 2] =
    [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")];
/// The older way to name a claim's class, which wins over the field.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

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

/// The storage that a PersistentVolumeClaim, or a template for one, needs.
pub fn of_claim(claim: &Value) -> Vec<Requirement> {
    let spec = &claim["spec"];
    let object = |kind: &str, name: &Value| Resource::object(kind, None, name.as_str()?);
    if let Some(volume) = object("PersistentVolume", &spec["volumeName"]) {
        return vec![volume.required(Certainty::Certain)];
    }
    let class = claim["metadata"]["annotations"].get(CLASS_ANNOTATION);
    let class = class.unwrap_or(&spec["storageClassName"]);
    let storage = match class.as_str() {
        // The cluster may have a default class of its own.
        None => Resource::Role(Role::DefaultStorage).required(Certainty::Likely),
        Some(name) => Resource::Volumes(name.into()).required(Certainty::Possible),
    };
    let sources = [&spec["dataSource"], &spec["dataSourceRef"]].into_iter();
    let sources = sources.filter_map(|source| object(source["kind"].as_str()?, &source["name"]));
    let objects = object("StorageClass", class).into_iter().chain(sources);
    objects.map(|it| it.required(Certainty::Certain)).chain([storage]).collect()
}

/// The Secrets that a StorageClass has its CSI driver log in with.
pub fn of_class(parameters: &Value) -> Vec<Requirement> {
    let secrets = ["provisioner", "controller-publish", "node-stage", "node-publish"].map(|step| {
        let field =
            |part| parameters[&*format!("csi.storage.k8s.io/{step}-secret-{part}")].as_str();
        Resource::object("Secret", field("namespace"), field("name")?)
    });
    secrets.into_iter().flatten().map(|secret| secret.required(Certainty::Likely)).collect()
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
    match field {
        "volumeClaimTemplate" | "volumeClaimTemplates" if map.get("spec").is_some() => {
            found.extend(of_claim(map));
        }
        "csi" => found.extend(TABLE.needs_of_volume(map)),
        _ => {}
    }
    let issuer_or_store =
        map["kind"].as_str().filter(|kind| kind.ends_with("Issuer") || kind.ends_with("Store"));
    found.extend(match field {
        // The image may be public.
        "imagePullSecrets" => named("Secret", &map["name"], Certainty::Likely),
        "persistentVolumeClaim" => {
            named("PersistentVolumeClaim", &map["claimName"], Certainty::Certain)
        }
        "csi" => map["driver"]
            .as_str()
            .map(|it| Resource::Driver(it.into()).required(Certainty::Certain)),
        _ if map.get("name").is_none() => None,
        "serviceAccountRef" => named("ServiceAccount", &map["name"], Certainty::Certain),
        _ if is_reference_to("secret") => named("Secret", &map["name"], Certainty::Certain),
        _ if is_reference_to("configmap") => named("ConfigMap", &map["name"], Certainty::Certain),
        _ => issuer_or_store.and_then(|kind| named(kind, &map["name"], Certainty::Certain)),
    });
    for (key, name) in map.entries() {
        found.extend(match &**key {
            "serviceAccount" | "serviceAccountName" => {
                named("ServiceAccount", name, Certainty::Certain)
            }
            "storageClass" | "storageClassName" => named("StorageClass", name, Certainty::Certain),
            // Such as for an issuer's challenges, which nothing answers without that controller.
            "ingressClassName" => named("IngressClass", name, Certainty::Possible),
            key if key == "secretName" || key.ends_with("SecretName") => {
                named("Secret", name, Certainty::Certain)
            }
            _ => None,
        });
    }
}
