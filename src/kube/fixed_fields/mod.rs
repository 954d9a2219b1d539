//! Which changes to an object the API server refuses when Helm upgrades it.
//!
//! The live object is taken to be what Helm created from the old manifest. The rules are those of
//! Kubernetes 1.34.

mod builtin;
mod custom;
mod defaults;
mod json;
mod quantity;
mod refusal;
mod update;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};
use tierup_cache::Digest;
use tierup_lang::Value;

use super::BuiltinKind;
pub use refusal::{Helms, Limit, RefusedChange, UncertainChange};
use update::{Method, Update};

/// What is needed of one manifest to tell whether another may replace it.
/// The data of a Secret or a ConfigMap is held only as digests.
#[derive(Clone, Default)]
pub struct FixedFields(Option<Manifest>);

#[derive(Clone)]
enum Manifest {
    Builtin { kind: &'static BuiltinKind, rules: builtin::Rules, manifest: Json },
    Custom { schema: Value, manifest: Value },
}

#[derive(Default)]
struct Verdict {
    refused: Vec<RefusedChange>,
    uncertain: Vec<UncertainChange>,
}

impl FixedFields {
    /// For an object of a built-in kind. Any other has no fixed fields here.
    pub fn of(group: &str, kind: &str, object: &Value) -> Self {
        let with_rules =
            |(kind, rules)| Manifest::Builtin { kind, rules, manifest: held(kind, object) };
        Self(super::lookup(group, kind).zip(builtin::rules(group, kind)).map(with_rules))
    }

    /// For an object of the kind that `crd` defines, by the transition rules in its schema.
    /// Of two objects that are compared, the new one's CRD decides.
    pub fn of_custom(crd: &Value, object: &Value) -> Self {
        Self(
            custom::schema_for(crd, object).map(|schema| Manifest::Custom {
                manifest: custom::stored(&schema, object),
                schema,
            }),
        )
    }

    /// The changes from this manifest to `new` that the API server refuses.
    pub fn refused_changes(&self, new: &Self) -> Vec<RefusedChange> {
        self.verdict(new).refused
    }

    /// The changes from this manifest to `new` that only the live object could decide.
    pub fn uncertain_changes(&self, new: &Self) -> Vec<UncertainChange> {
        self.verdict(new).uncertain
    }

    fn verdict(&self, new: &Self) -> Verdict {
        use Manifest::{Builtin, Custom};
        match (&self.0, &new.0) {
            (Some(Builtin { manifest: old, .. }), Some(Builtin { kind, rules, manifest })) => {
                let [patch, apply] =
                    [Method::ThreeWayPatch, Method::ServerSideApply].map(|method| {
                        let mut update = Update::new(method, kind, old, manifest);
                        rules(&mut update);
                        update
                    });
                Verdict {
                    refused: by_helm(patch.refused, apply.refused),
                    uncertain: apply.uncertain,
                }
            }
            (Some(Custom { manifest: old, .. }), Some(Custom { schema, manifest })) => {
                Verdict { refused: custom::check(schema, old, manifest), uncertain: Vec::new() }
            }
            _ => Verdict::default(),
        }
    }
}

fn by_helm(helm3: Vec<(String, Limit)>, mut helm4: Vec<(String, Limit)>) -> Vec<RefusedChange> {
    let change = |(field, limit), helms| RefusedChange { field, limit, helms };
    let mut changes = Vec::new();
    for refusal in helm3 {
        let is_shared = helm4.extract_if(.., |other| *other == refusal).count() > 0;
        changes.push(change(refusal, if is_shared { Helms::Both } else { Helms::Helm3 }));
    }
    changes.extend(helm4.into_iter().map(|refusal| change(refusal, Helms::Helm4)));
    changes
}

/// The part of a manifest that the rules of its kind read.
fn held(kind: &BuiltinKind, object: &Value) -> Json {
    let digests = |field: &str, is_encoded: bool| {
        let digest = |value: &Value| {
            let text = value.as_str().unwrap_or_default();
            let decoded = is_encoded.then(|| STANDARD.decode(text.replace(['\r', '\n'], "")).ok());
            Value::from(Digest::of(decoded.flatten().unwrap_or(text.into())).to_string())
        };
        let entries = object.get(field)?.entries();
        Some(Value::map(entries.map(|(key, value)| (key.clone(), digest(value)))))
    };
    match kind.kind {
        "ConfigMap" | "Secret" => {
            let mut held = json!({"type": object["type"], "immutable": object["immutable"]});
            let fields =
                [("data", kind.kind == "Secret"), ("binaryData", true), ("stringData", false)];
            for (field, is_encoded) in fields {
                if let Some(digests) = digests(field, is_encoded) {
                    json::set(&mut held, field, json!(digests));
                }
            }
            held
        }
        "CustomResourceDefinition" => {
            let spec = &object["spec"];
            json!({"spec": {"scope": spec["scope"], "names": spec["names"]}})
        }
        _ => json!(object),
    }
}
