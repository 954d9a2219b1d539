//! How advice names an object to kubectl.

use crate::kube::ObjectId;
use crate::text::shell_word;

/// Such as `deployment.apps/web`.
pub fn name(id: ObjectId<&str>) -> String {
    let resource = [id.kind, id.group].join(".").trim_end_matches('.').to_lowercase();
    shell_word(&format!("{resource}/{}", id.name))
}

/// Its name, with its namespace.
pub fn arguments(id: ObjectId<&str>) -> String {
    let namespace = id.namespace.map(|name| format!(" --namespace {}", shell_word(name)));
    name(id) + &namespace.unwrap_or_default()
}
