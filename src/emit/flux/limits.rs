//! What Flux cannot do with a release, or does otherwise than Helm.

use std::collections::HashMap;

use tierup_lang::{Diagnostic, FindingCode};

use super::advice::INSTALLER;
use crate::deployment::DeployedRelease;
use crate::emit::gitops;
use crate::kube::Origin;

/// What a ConfigMap holds.
const MOST_VALUES_BYTES: usize = 1 << 20;

/// Errors and warnings.
pub fn find(release: &DeployedRelease) -> Vec<Diagnostic> {
    let Some(declared) = &release.declared else { return Vec::new() };
    let for_secrets =
        "put such values into a Secret in Flux's namespace, and name it in `values_from`";
    let mut errors = gitops::refusals(declared, &INSTALLER, for_secrets);
    let error = |message: String| Diagnostic::error(message).at(&declared.span);
    if release.invocation.values.len() > MOST_VALUES_BYTES {
        let error = error(format!(
            "the values of `{}` are over the 1 MiB that a ConfigMap holds",
            release.key
        ));
        errors
            .push(error.help("move large files into the chart, or into a release of `manifests`"));
    }
    let dropped = release
        .facts
        .objects
        .iter()
        .filter(|it| it.origin == Origin::CrdsFolder && it.crd.is_none());
    errors.extend(dropped.map(|object| {
        let (kind, name) = (&object.api.kind, &object.name);
        error(format!("Flux would drop {kind} `{name}` of `{}`, since it is in `crds/` and is no CRD", release.key))
            .note(format!("it is in {}", object.source))
            .help(format!(r#"leave it out with the patch `{{ kind = "{kind}", name = "{name}", merge."$patch" = "delete" }}`, and put it in a release of `manifests`"#))
    }));
    let mut seen = HashMap::new();
    let mut twins = Vec::new();
    for object in release.facts.objects.iter().filter(|it| it.origin == Origin::Template) {
        let Some(first) = seen.insert(object.id(), object) else { continue };
        let title = format!("{} `{}`", object.api.kind, object.name);
        if first.hook.is_none() && object.hook.is_none() {
            let error =
                error(format!("Flux refuses `{}`, which renders {title} twice", release.key));
            errors.push(error.help("switch one off through the chart's values"));
        } else {
            twins.push(title);
        }
    }
    let what = "2.9 refuses a hook that has the name of another object";
    errors.extend(gitops::warning(declared, &INSTALLER, FindingCode::DuplicateObject, what, twins));
    errors
}
