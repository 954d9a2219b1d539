//! What the outputs for a controller have in common.

use std::collections::HashMap;

use tierup_cache::Digest;
use tierup_lang::{Diagnostic, FindingCode, Release, Value, yaml};

use super::chains::heaviest_chains;
use super::installer::Installer;
use super::shared::{HEADER, refusal};
use crate::bundle::{Content, Entry, Level, PlanFile, values_path};
use crate::deployment::{DeployedRelease, Deployment};
use crate::text::first_few;

/// Controllers copy an object's name into labels.
const LONGEST_NAME: usize = 63;

/// Keys of `helmfile` that tell only tierup, `helmfile diff` or `helmfile destroy` something.
const HARMLESS_KEYS: &str = "apiVersions cascade deleteTimeout deleteWait description disableAutoDetectedKubeVersionForDiff \
    disableOpenAPIValidation disableValidation disableValidationOnInstall forceConflicts kubeVersion labels \
    suppressDiff suppressOutputLineRegex";
/// Keys that both controllers have a counterpart of, or no need for.
const TRANSLATED_KEYS: &str =
    "createNamespace historyMax skipSchemaValidation takeOwnership waitForJobs";

/// Has the releases of each level take turns where they must.
pub fn take_turns(deployment: &mut Deployment) {
    let levels = deployment.levels.iter().map(|level| level.iter().map(|it| it.id).collect());
    deployment.order.take_turns(&Vec::from_iter(levels));
}

/// What the release asks for that only helmfile can do. `for_secrets` is the tool's way with those.
pub fn refusals(release: &Release, installer: &Installer, for_secrets: &str) -> Vec<Diagnostic> {
    let (tool, key, mut errors) = (installer.name, &release.key, Vec::new());
    let mut path = vec!["values"];
    let mut value = &release.values;
    while let Some((key, inner)) = value.entries().find(|(_, it)| it.contains_secret_ref()) {
        path.push(key);
        value = inner;
    }
    if value.contains_secret_ref() {
        let message =
            format!("{tool} does not resolve the secret reference in the values of `{key}`");
        errors.push(refusal(release, &path, message).help(for_secrets));
    }
    let known = || HARMLESS_KEYS.split_whitespace().chain(TRANSLATED_KEYS.split_whitespace());
    for (field, value) in &release.helmfile.written {
        let remedy = match &**field {
            "installed" if release.helmfile.installed => continue,
            _ if value.is_null() || known().any(|it| it == &**field) => continue,
            "installed" => {
                "take the release out of the recipe; `tierup diff` then says how to remove it"
                    .into()
            }
            "secrets" => for_secrets.into(),
            "hooks" => {
                "make it a Job with a Helm hook, in the chart or in a release of `objects`".into()
            }
            "set" | "setString" => "move these into `values`".into(),
            _ => format!("remove it, or write `unset helmfile.{field}` for this target"),
        };
        let message = format!("{tool} has nothing like `helmfile.{field}`, which `{key}` sets");
        errors.push(refusal(release, &["helmfile", field], message).help(remedy));
    }
    errors
}

/// That the tool does `what` at these places of the release, unless the release accepts that.
pub fn warning(
    release: &Release,
    installer: &Installer,
    code: FindingCode,
    what: &str,
    places: Vec<String>,
) -> Option<Diagnostic> {
    (!places.is_empty() && release.ignore.iter().all(|it| it.code != code)).then(|| {
        Diagnostic::warning(format!("{code}: in `{}`, {} {what}", release.key, installer.name))
            .at(&release.span)
            .note(format!("that concerns {}", first_few(places, 3)))
            .help(format!("to accept it, give `{}` `ignore = [\"{code}\"]`", release.key))
    })
}

/// What the controller's own objects are named after.
pub fn bundle_name(plan: &PlanFile) -> &str {
    plan.name.as_deref().unwrap_or("tierup")
}

/// A name for an object. Text that cannot be one gains a hash, so that two stay apart.
pub fn object_name(text: &str) -> String {
    let plain = text.to_ascii_lowercase().replace(['_', '.'], "-");
    if plain == text && text.len() <= LONGEST_NAME {
        return plain;
    }
    let hash = Digest::of(text).short();
    format!("{:.1$}-{hash}", plain, LONGEST_NAME - hash.len() - 1)
}

/// A path in the bundle, as seen from the top of its repository.
pub fn from_top(bundle: &str, path: &str) -> String {
    if bundle == "." { path.into() } else { format!("{bundle}/{path}") }
}

pub fn values_file(release: &DeployedRelease) -> (String, Content) {
    (values_path(&release.key), Content::Bytes(release.invocation.values.clone().into()))
}

/// One file of objects.
pub fn manifests(objects: impl IntoIterator<Item = serde_json::Value>) -> Content {
    let texts = objects.into_iter().map(|object| yaml::write(&without_nulls(&object.into())));
    format!("{HEADER}{}", Vec::from_iter(texts).join("---\n")).into()
}

/// So that a setting which does not apply can be written as `null`.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Map(map) => {
            let entries = map.iter().filter(|(_, inner)| !inner.is_null());
            Value::map(entries.map(|(key, inner)| (key.clone(), without_nulls(inner))))
        }
        Value::List(items) => Value::list(items.iter().map(without_nulls)),
        _ => value.clone(),
    }
}

/// By key, the sum of `weight` along the heaviest chain of a level's releases that ends at each.
pub fn chains(level: &Level, weight: impl Fn(&Entry) -> u64) -> HashMap<&str, u64> {
    let entries = HashMap::<_, _>::from_iter(level.releases.iter().map(|it| (&it.name, it)));
    let entries = &entries;
    heaviest_chains(&level.releases, weight, |entry| {
        entry.needs.iter().filter_map(move |need| entries.get(&need.release).copied())
    })
}
