//! The Flux output: a Kustomization for each level, and a HelmRelease for each release.

mod advice;
mod neighbours;
mod objects;
mod stamp;

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use tierup_lang::{Diagnostic, Error, FindingCode, FluxSettings, Result};

use super::{gitops, shared};
use crate::bundle::{Bundle, Content, Entry, PlanFile, README};
use crate::deployment::{DeployedRelease, Deployment};
use crate::derive::Deriver;
use crate::kube::Origin;
pub(super) use advice::INSTALLER;
use objects::{ENTRY_POINT, Writer};

/// What a ConfigMap holds.
const MOST_VALUES_BYTES: usize = 1 << 20;

pub(super) fn emit(
    mut deployment: Deployment,
    flux: &FluxSettings,
    deriver: &Deriver,
) -> Result<Bundle> {
    let found = deployment.levels.iter().flatten().flat_map(limits);
    let (warnings, errors): (Vec<_>, _) = found.partition(|it| it.is_warning);
    Error::unless_empty(errors)?;
    deployment.warnings.extend(warnings);
    gitops::take_turns(&mut deployment);
    let Deployment { target, is_partial, settings, levels, order, warnings } = deployment;
    let folders = Vec::from_iter((0..levels.len()).map(|number| format!("level-{number}")));
    let (mut files, mut releases) = (BTreeMap::new(), BTreeMap::new());
    let mut add = |folder: &str, mut release: DeployedRelease| {
        let marker = shared::mark(&mut release, deriver)?;
        let archive = release.chart.as_ref().map(Content::archive);
        // Its level has a file of that name already.
        let is_reserved = release.key.eq_ignore_ascii_case("kustomization");
        let entry = Entry {
            archive: archive.as_ref().map(|(path, _)| path.clone()),
            manifest: Some(format!(
                "{folder}/{}{}.yaml",
                release.key,
                if is_reserved { "_" } else { "" }
            )),
            marker,
            ..Entry::new(&release, folder, &order)
        };
        files.extend(archive.into_iter().chain([gitops::values_file(&release)]));
        releases.insert(release.key.clone(), release);
        Ok(entry)
    };
    let levels = folders
        .iter()
        .zip(levels)
        .map(|(folder, level)| Error::gather(level.into_iter().map(|it| add(folder, it))));
    let levels = Error::gather(levels)?;
    let mut plan = PlanFile::new(target, &settings, ENTRY_POINT, folders, levels);
    plan.partial = is_partial;
    let stamped = releases
        .par_iter()
        .map(|(key, it)| Ok(stamp::takes_stamp(it, deriver.cache())?.then_some(&**key)));
    let stamped = stamped.filter_map(Result::transpose).collect::<Result<_>>()?;
    files.extend(Writer::new(&plan, &releases, stamped, flux).files());
    files.insert(README.into(), advice::readme(&plan, flux).into());
    Ok(Bundle {
        plan,
        releases,
        settings,
        warnings,
        files,
        redirect: None,
        folder_check: Some(neighbours::check),
    })
}

/// Errors and warnings.
fn limits(release: &DeployedRelease) -> Vec<Diagnostic> {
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
