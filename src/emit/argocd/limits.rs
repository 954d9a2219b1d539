//! What Argo CD cannot do with a release, or does otherwise than Helm.

use std::collections::BTreeSet;

use tierup_lang::{BundleSettings, Diagnostic, FindingCode};

use super::advice::INSTALLER;
use super::survey::{Survey, has_random_name};
use crate::deployment::DeployedRelease;
use crate::emit::{gitops, shared};
use crate::facts::{Object, Resource};
use crate::kube::{DeletePolicy, Hook, HookEvent, ObjectId, Phase};

const FOR_SECRETS: &str =
    "have the chart read a Secret that an ExternalSecret or a SealedSecret makes";

/// Those of `resource.exclusions` in a stock `argocd-cm` that a chart may well have.
const EXCLUDED_KINDS: [(&str, &str); 5] = [
    ("", "Endpoints"),
    ("discovery.k8s.io", "EndpointSlice"),
    ("coordination.k8s.io", "Lease"),
    ("certificates.k8s.io", "CertificateSigningRequest"),
    ("cert-manager.io", "CertificateRequest"),
];

/// Errors and warnings.
pub fn find(
    release: &DeployedRelease,
    survey: &Survey,
    settings: &BundleSettings,
) -> Vec<Diagnostic> {
    let Some(declared) = &release.declared else { return Vec::new() };
    let mut found = gitops::refusals(declared, &INSTALLER, FOR_SECRETS);
    found.extend(shared::refuse_values_from(declared, &INSTALLER, FOR_SECRETS));
    let refuse = |id: ObjectId<&str>, why: &str, merge: &str| {
        let ObjectId { kind, name, .. } = id;
        Diagnostic::error(format!("Argo CD cannot sync `{}`: {kind} `{name}` {why}", declared.key))
            .at(&declared.span)
            .help(format!(r#"change that through the chart's values, or with the patch `{{ kind = "{kind}", name = "{name}", merge.{merge} }}`"#))
    };
    let unhook = r#"metadata.annotations."helm.sh/hook" = null"#;
    let mut upgrade_hooks = Vec::new();
    for object in &release.facts.objects {
        let Some(hook) = object.hook.as_ref().filter(|hook| hook.runs_on_apply()) else { continue };
        if object.holds_data(settings) && is_recreated(hook) {
            found.push(refuse(
                object.id(),
                "holds data and is a hook, so every sync would delete it",
                unhook,
            ));
        } else if !hook.runs_during(Phase::Install) {
            match missing_need(object, release).filter(|_| hook.runs_on(HookEvent::PreUpgrade)) {
                Some(needed) => {
                    let why = format!(
                        "is an upgrade hook, which it also runs before the first install has made {needed}"
                    );
                    found.push(refuse(object.id(), &why, r#""$patch" = "delete""#));
                }
                None => upgrade_hooks.extend(
                    object.pods().map(|_| format!("{} `{}`", object.api.kind, object.name)),
                ),
            }
        }
    }
    let (mut random_names, mut frozen) = (Vec::new(), Vec::new());
    for variation in &survey.variations {
        match &variation.hook {
            Some(hook)
                if variation.id.is_secret()
                    && outlasts_sync(hook)
                    && !has_random_name(variation) =>
            {
                found.push(refuse(
                    variation.id.borrowed(),
                    "is generated and is a hook, so every sync would replace it",
                    unhook,
                ));
            }
            None if has_random_name(variation) => random_names.push(variation.source.to_string()),
            None if (variation.id.borrowed().is_custom() || variation.id.is_crd())
                && variation.fields.iter().any(is_in_list) =>
            {
                frozen.push(variation.source.to_string())
            }
            _ => {}
        }
    }
    // Where `lookup` only keeps a generated value, Argo CD is told to keep that.
    let generating = BTreeSet::from_iter(survey.variations.iter().map(|it| &it.source));
    let blind =
        survey.looking_up.iter().filter(|it| !generating.contains(it)).map(ToString::to_string);
    let excluded = release
        .facts
        .manifest()
        .filter(|it| EXCLUDED_KINDS.iter().any(|(group, kind)| it.is(group, kind)));
    let excluded = excluded.map(|it| format!("{} `{}`", it.api.kind, it.name));
    let warnings = [
        (
            FindingCode::ExcludedKind,
            "leaves out kinds that its stock `resource.exclusions` name",
            excluded.collect(),
        ),
        (FindingCode::FrozenList, "never updates a list that holds a generated value", frozen),
        (FindingCode::UpgradeHook, "runs upgrade hooks at the first sync too", upgrade_hooks),
        (
            FindingCode::RandomName,
            "replaces an object with a random name at every commit",
            random_names,
        ),
        (FindingCode::Lookup, "finds nothing through `lookup`", blind.collect()),
    ];
    let warning = |(code, what, places)| gitops::warning(declared, &INSTALLER, code, what, places);
    found.extend(warnings.into_iter().filter_map(warning));
    found
}

fn is_in_list(pointer: &impl AsRef<str>) -> bool {
    pointer.as_ref().split('/').any(|step| step.parse::<usize>().is_ok())
}

fn is_recreated(hook: &Hook) -> bool {
    hook.delete_policies.iter().any(|policy| *policy != DeletePolicy::HookFailed)
}

fn outlasts_sync(hook: &Hook) -> bool {
    hook.runs_on_apply() && !hook.delete_policies.contains(&DeletePolicy::HookSucceeded)
}

/// An object that the hook waits for, and that only the release's manifest has.
fn missing_need(hook: &Object, release: &DeployedRelease) -> Option<String> {
    let mut needed = hook.requirements().iter().filter_map(|it| match &it.resource {
        Resource::Object(name) => Some(name),
        _ => None,
    });
    let name = needed.find(|name| {
        let is_it = |it: &&Object| it.api.kind == name.kind && it.name == name.name;
        let mut copies = release.facts.objects.iter().filter(is_it).peekable();
        copies.peek().is_some() && copies.all(|it| it.hook.is_none())
    })?;
    Some(format!("{} `{}`", name.kind, name.name))
}
