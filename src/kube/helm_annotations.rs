//! The annotations that tell Helm when to create and delete an object.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tierup_lang::Value;

const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// `helm.sh/hook` and `helm.sh/hook-delete-policy`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hook {
    pub events: BTreeSet<HookEvent>,
    pub delete_policies: BTreeSet<DeletePolicy>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum HookEvent {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
    PreRollback,
    PostRollback,
    #[strum(to_string = "test", serialize = "test-success")]
    Test,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DeletePolicy {
    BeforeHookCreation,
    HookSucceeded,
    HookFailed,
}

/// The two operations for which Helm renders a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Install,
    Upgrade,
}

/// When `helm.sh/resource-policy` spares an object. Helm reads it in two ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourcePolicy {
    /// An upgrade reads the live object, and wants exactly `keep`.
    pub at_upgrade: bool,
    /// An uninstall reads the top of the stored document, and takes any value.
    pub at_uninstall: bool,
}

impl Hook {
    /// `root` is the top of a document: on the items of a `List` the annotation means nothing.
    pub fn of(root: &Value) -> Option<Self> {
        let events = words(annotation(root, "helm.sh/hook")?);
        // Any value replaces the default, even one that Helm does not know.
        let delete_policies = annotation(root, "helm.sh/hook-delete-policy")
            .map_or([DeletePolicy::BeforeHookCreation].into(), words);
        Some(Self { events, delete_policies })
    }

    pub fn runs_on(&self, event: HookEvent) -> bool {
        self.events.contains(&event)
    }

    pub fn runs_during(&self, phase: Phase) -> bool {
        let events = match phase {
            Phase::Install => [HookEvent::PreInstall, HookEvent::PostInstall],
            Phase::Upgrade => [HookEvent::PreUpgrade, HookEvent::PostUpgrade],
        };
        events.into_iter().any(|event| self.runs_on(event))
    }

    pub fn runs_on_apply(&self) -> bool {
        self.runs_during(Phase::Install) || self.runs_during(Phase::Upgrade)
    }

    pub fn is_test(&self) -> bool {
        self.events.iter().all(|event| *event == HookEvent::Test)
    }
}

impl ResourcePolicy {
    /// `root` is the top of the object's document.
    pub fn of(root: &Value, object: &Value) -> Self {
        Self {
            at_upgrade: annotation(object, RESOURCE_POLICY) == Some("keep"),
            at_uninstall: annotation(root, RESOURCE_POLICY).is_some(),
        }
    }
}

/// `helm.sh/hook-weight`. Helm runs the hooks of one event by weight, and then by name.
pub fn hook_weight(root: &Value) -> i64 {
    annotation(root, "helm.sh/hook-weight").and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Whether both Helms create objects of this kind before any webhook configuration. These are the
/// kinds of `InstallOrder` in Helm's `kind_sorter.go`.
pub fn precedes_webhooks(kind: &str) -> bool {
    const KINDS: &str = "APIService ClusterRole ClusterRoleBinding ConfigMap CronJob CustomResourceDefinition \
        DaemonSet Deployment HorizontalPodAutoscaler Ingress IngressClass Job LimitRange Namespace NetworkPolicy \
        PersistentVolume PersistentVolumeClaim Pod PodDisruptionBudget PodSecurityPolicy PriorityClass ReplicaSet \
        ReplicationController ResourceQuota Role RoleBinding Secret Service ServiceAccount StatefulSet StorageClass";
    KINDS.split_whitespace().any(|known| known == kind)
}

/// Helm reads an annotation that is `null` as empty text.
fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"].get(key).map(|value| value.as_str().unwrap_or_default())
}

/// The known words of a list such as `pre-install, Post-Upgrade`.
fn words<T: FromStr + Ord>(list: &str) -> BTreeSet<T> {
    list.split(',').filter_map(|word| word.trim().to_lowercase().parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn annotated(annotations: &str) -> Value {
        let text = format!("metadata: {{annotations: {{{annotations}}}}}");
        tierup_lang::yaml::read_documents(&text).unwrap().remove(0)
    }

    #[test]
    fn a_hook_is_deleted_before_it_is_created_unless_it_names_a_policy() {
        use DeletePolicy::*;
        for (policy, expected) in [
            ("", vec![BeforeHookCreation]),
            (
                "helm.sh/hook-delete-policy: 'hook-failed, Hook-Succeeded'",
                vec![HookSucceeded, HookFailed],
            ),
            ("helm.sh/hook-delete-policy: never", vec![]),
        ] {
            let hook = Hook::of(&annotated(&format!("helm.sh/hook: ' Pre-Upgrade', {policy}")));
            let events = [HookEvent::PreUpgrade].into();
            assert_eq!(
                hook,
                Some(Hook { events, delete_policies: expected.into_iter().collect() })
            );
        }
    }

    #[test]
    fn only_an_exact_keep_survives_an_upgrade() {
        for (value, at_upgrade) in [("keep", true), ("\"keep\\n\"", false), ("Keep", false)] {
            let object = annotated(&format!("helm.sh/resource-policy: {value}"));
            let policy = ResourcePolicy::of(&object, &object);
            assert_eq!(policy, ResourcePolicy { at_upgrade, at_uninstall: true }, "{value}");
            assert!(!ResourcePolicy::of(&annotated(""), &object).at_uninstall);
        }
    }
}
