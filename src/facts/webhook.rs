//! Admission webhooks, and which objects they intercept.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, ObjectName, Value};

use super::labels::{Labels, NAME_LABEL};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Webhook {
    /// Requests fail while nothing answers for it.
    pub fail_closed: bool,
    pub is_mutating: bool,
    /// The Service that answers for it.
    pub service: Option<ObjectName>,
    name: String,
    rules: Vec<Rule>,
    namespaces: Vec<LabelTest>,
    objects: Vec<LabelTest>,
}

/// An object on its way into the API server.
pub struct Admission<'a> {
    pub api: &'a Api,
    pub resource: &'a str,
    pub labels: &'a Labels,
    /// Those of its namespace, or its own if it is one. `None` for other cluster-scoped objects.
    pub namespace_labels: Option<&'a Labels>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rule {
    groups: Vec<String>,
    resources: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct LabelTest {
    key: String,
    /// `None` asks only that the label exists.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Webhook {
    /// `kind` is that of its configuration.
    pub fn read(webhook: &Value, kind: &str) -> Self {
        let service = &webhook["clientConfig"]["service"];
        let on_write = |rule: &&Value| {
            strings(&rule["operations"])
                .iter()
                .any(|verb| ["*", "CREATE", "UPDATE"].contains(&&**verb))
        };
        let rules = webhook["rules"].items().iter().filter(on_write).map(|rule| Rule {
            groups: strings(&rule["apiGroups"]),
            resources: strings(&rule["resources"]),
        });
        Self {
            fail_closed: webhook["failurePolicy"].as_str() != Some("Ignore"),
            is_mutating: kind.starts_with("Mutating"),
            service: service["name"].as_str().and_then(|name| {
                format!("Service/{}/{name}", service["namespace"].as_str()?).parse().ok()
            }),
            name: webhook["name"].as_str().unwrap_or_default().into(),
            rules: rules.collect(),
            namespaces: label_tests(&webhook["namespaceSelector"]),
            objects: label_tests(&webhook["objectSelector"]),
        }
    }

    /// The API groups that it watches, `*` among them perhaps.
    pub fn groups(&self) -> BTreeSet<&str> {
        self.rules.iter().flat_map(|rule| &rule.groups).map(String::as_str).collect()
    }

    /// Whether a rule has this resource by name, and not only through `*`.
    pub fn names_resource(&self, resource: &str) -> bool {
        self.rules.iter().flat_map(|rule| &rule.resources).any(|name| name == resource)
    }

    /// Whether it selects only what has some label, so that a match is a request.
    pub fn is_opt_in(&self) -> bool {
        self.namespaces.iter().chain(&self.objects).any(|it| !it.negated && it.key != NAME_LABEL)
    }

    /// Whether its name or that of its Service holds this word, such as `linkerd`.
    pub fn is_of_project(&self, project: &str) -> bool {
        let names = self.service.iter().map(|service| &service.name).chain([&self.name]);
        names.flat_map(|name| name.split(['.', '-'])).any(|word| word == project)
    }

    /// Whether its rules name the object's resource. Versions, scopes and match conditions are taken to
    /// match: a needless wait is the cheaper mistake.
    pub fn covers(&self, &Admission { api, resource, .. }: &Admission) -> bool {
        let listed = |names: &[String], wanted: &str| {
            names
                .iter()
                .any(|name| [wanted, "*"].contains(&name.strip_suffix("/*").unwrap_or(name)))
        };
        let covers =
            |rule: &Rule| listed(&rule.groups, &api.group) && listed(&rule.resources, resource);
        api.group != "admissionregistration.k8s.io" && self.rules.iter().any(covers)
    }

    /// Whether its selectors match the object and its namespace.
    pub fn selects(&self, &Admission { labels, namespace_labels, .. }: &Admission) -> bool {
        let selects = |selector: &[LabelTest], labels| selector.iter().all(|it| it.holds(labels));
        selects(&self.objects, labels)
            && namespace_labels.is_none_or(|labels| selects(&self.namespaces, labels))
    }
}

impl LabelTest {
    fn holds(&self, labels: &Labels) -> bool {
        let allowed = |label: &str| {
            self.values.as_ref().is_none_or(|values| values.iter().any(|it| it == label))
        };
        labels.get(&self.key).is_some_and(allowed) != self.negated
    }
}

fn label_tests(selector: &Value) -> Vec<LabelTest> {
    let labels = selector["matchLabels"].entries().map(|(key, value)| LabelTest {
        key: key.to_string(),
        values: Some(vec![value.as_str().unwrap_or_default().into()]),
        negated: false,
    });
    let expressions = selector["matchExpressions"].items().iter().map(|expression| {
        let operator = expression["operator"].as_str().unwrap_or_default();
        LabelTest {
            key: expression["key"].as_str().unwrap_or_default().into(),
            values: matches!(operator, "In" | "NotIn").then(|| strings(&expression["values"])),
            negated: matches!(operator, "NotIn" | "DoesNotExist"),
        }
    });
    labels.chain(expressions).collect()
}

pub(super) fn strings(list: &Value) -> Vec<String> {
    list.items().iter().filter_map(Value::as_str).map(Into::into).collect()
}
