//! Small Kubernetes objects. A custom kind `Widget` lives in the group `widget.test`.

pub fn crd(kind: &str) -> String {
    let lower = kind.to_lowercase();
    format!(
        "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {lower}s.{lower}.test
spec:
  group: {lower}.test
  names:
    kind: {kind}
    plural: {lower}s
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: first
          x-kubernetes-preserve-unknown-fields: true
"
    )
}

/// An object of the kind that `crd` defines.
pub fn custom(kind: &str, name: &str) -> String {
    object(&format!("{}.test/v1", kind.to_lowercase()), kind, name, "")
}

/// `rest` follows the name, so it may go on with the metadata.
pub fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}\n")
}

pub fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", name, &format!("data:\n  {data}"))
}

/// With no replicas, so that it is ready where no pod runs.
pub fn deployment(name: &str, pod_fields: &str) -> String {
    let spec = format!(
        "spec:
  replicas: 0
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
    spec:
      containers: [{{name: main, image: \"example.test/{name}:1\"}}]
      {pod_fields}"
    );
    object("apps/v1", "Deployment", name, &spec)
}

pub fn annotated(object: &str, annotation: &str) -> String {
    object.replacen("metadata:\n", &format!("metadata:\n  annotations:\n    {annotation}\n"), 1)
}

pub fn hook(object: &str, events: &str) -> String {
    annotated(object, &format!("helm.sh/hook: {events}"))
}

pub fn guarded(api: &str, text: &str) -> String {
    format!("{{{{- if .Capabilities.APIVersions.Has \"{api}\" }}}}\n{text}{{{{- end }}}}\n")
}

/// A fail-closed webhook that nothing answers. `rest` holds further fields, such as selectors.
pub fn webhook(name: &str, group: &str, resource: &str, rest: &str) -> String {
    let webhooks = format!(
        "webhooks:
  - name: {name}.webhook.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {{service: {{name: nothing, namespace: default}}}}
    rules: [{{apiGroups: [\"{group}\"], apiVersions: [\"*\"], operations: [CREATE], resources: [{resource}]}}]
    {rest}"
    );
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, &webhooks)
}

/// `rest` holds further fields of its spec.
pub fn claim(name: &str, rest: &str) -> String {
    let spec = format!(
        "spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {rest}}}"
    );
    object("v1", "PersistentVolumeClaim", name, &spec)
}
