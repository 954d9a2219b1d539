//! Adapts a chart so that Argo CD treats its objects as Helm would, and unpacks it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tierup_cache::{Cache, Digest};
use tierup_lang::{ChartSource, Error, Patch, PatchAction, Result, Selector, Value};

use super::survey::{OPTIONS, Survey};
use crate::bundle::{ChartFolder, Content};
use crate::deployment::DeployedRelease;
use crate::derive::Deriver;
use crate::emit::assemble::Files;
use crate::facts::Object;
use crate::inspect::cache_key;
use crate::kube::{Hook, HookEvent};
use crate::plan::NodeId;

/// Helm, git or Argo CD would obey these in a folder, though they mean nothing in an archive.
const ACTIVE_FILES: [&str; 4] = [".helmignore", ".gitignore", ".gitattributes", ".argocd-source"];

/// By release, the CRDs in its `crds/` that another brings too. Argo CD applies that folder at every
/// sync, so two copies would overwrite each other for ever. The earliest stays, unless one is in a template.
pub fn spare_crd_copies(levels: &[Vec<DeployedRelease>]) -> HashMap<NodeId, BTreeSet<String>> {
    let mut copies = HashMap::<_, Vec<_>>::new();
    for (number, level) in levels.iter().enumerate() {
        for release in level {
            let crds = release.facts.crds().map(|(object, _)| object);
            for crd in crds.filter(|it| !release.inputs.removed_crds.contains(&it.name)) {
                let rank =
                    (crd.is_in_crds_folder(), number, crd.source.matches("/charts/").count());
                copies.entry(&crd.name).or_default().push((rank, release.id));
            }
        }
    }
    let mut spare = HashMap::<_, BTreeSet<_>>::new();
    for (name, mut holders) in copies {
        holders.sort();
        for (_, holder) in holders.iter().filter(|(_, holder)| *holder != holders[0].1) {
            spare.entry(*holder).or_default().insert(name.clone());
        }
    }
    spare
}

pub fn adapt(
    release: &mut DeployedRelease,
    survey: &Survey,
    spare: Option<&BTreeSet<String>>,
    deriver: &Deriver,
) -> Result<()> {
    let Some((declared, chart)) = release.declared.as_ref().zip(release.chart.clone()) else {
        return Ok(());
    };
    let (objects, mut counts) = (&release.facts.objects, HashMap::<_, usize>::new());
    objects.iter().for_each(|object| *counts.entry(object.id()).or_default() += 1);
    let mut patches = Vec::new();
    for patch in objects.iter().filter_map(|it| patch(it, counts[&it.id()] > 1, survey)) {
        patches.extend((!patches.contains(&patch)).then_some(patch));
    }
    let mut removed = spare.cloned().unwrap_or_default();
    let explain = |error: Error| {
        error.map(|it| {
            it.note("tierup patches the chart, so that Argo CD deletes no more than Helm would")
        })
    };
    let patched = match (&release.rendering, &*declared.chart) {
        _ if patches.is_empty() => chart,
        (Some(rendering), _) => {
            removed.extend(release.inputs.removed_crds.iter().cloned());
            rendering.with_patches(patches).map_err(explain)?
        }
        (None, ChartSource::Manifests(files)) => {
            deriver.manifests(&Arc::new(declared.with_patches(patches)), files).map_err(explain)?.0
        }
        (None, _) => chart,
    };
    release.chart = Some(deriver.without_crds(&patched, &removed)?);
    Ok(())
}

/// Argo CD syncs only where an object differs, and compares no hook. Says whether it added a marker.
pub fn mark_hooks(release: &mut DeployedRelease, deriver: &Deriver) -> Result<bool> {
    let hooks = release.facts.objects.iter().flat_map(|object| &object.hook);
    let has_only_hooks =
        release.facts.manifest().next().is_none() && hooks.into_iter().any(Hook::runs_on_apply);
    if let Some(chart) = release.chart.as_mut().filter(|_| has_only_hooks) {
        let purpose = format!("Has Argo CD run the hooks of {}.", release.inputs.hash().short());
        *chart = deriver.with_marker(chart, &purpose)?;
    }
    Ok(has_only_hooks)
}

/// `has_twin` says that another object has its name, so that a patch would select both.
fn patch(object: &Object, has_twin: bool, survey: &Survey) -> Option<Patch> {
    let annotate = |annotations| {
        PatchAction::Merge(Value::map([("metadata", Value::map([("annotations", annotations)]))]))
    };
    let action = if let Some(hook) = &object.hook {
        // It would run these when a release leaves the bundle, which must remove nothing.
        let is_for_deletion =
            |event: &&HookEvent| matches!(event, HookEvent::PreDelete | HookEvent::PostDelete);
        hook.events.iter().find(is_for_deletion).filter(|_| !has_twin)?;
        let events = Vec::from_iter(
            hook.events.iter().filter(|it| !is_for_deletion(it)).map(ToString::to_string),
        );
        match events.is_empty() {
            true => PatchAction::Merge(Value::map([("$patch", "delete".into())])),
            false => annotate(Value::map([("helm.sh/hook", events.join(",").into())])),
        }
    } else if object.crd.is_some() {
        // It spares every CRD, unless that names a namespace.
        object.namespace.as_ref()?;
        PatchAction::Json(vec![Value::map([
            ("op", "remove".into()),
            ("path", "/metadata/namespace".into()),
        ])])
    } else if object.resource_policy.at_upgrade {
        // It prunes in spite of `keep`, and is out of sync for as long as it may not.
        let with_own = |(name, option): (&str, &str)| {
            let own =
                survey.options.iter().filter(|it| it.0.borrowed() == object.id() && it.1 == name);
            let is_other = |it: &&str| it.split('=').next() != option.split('=').next();
            let own = own.flat_map(|it| it.2.split(',')).map(str::trim).filter(is_other);
            (format!("{OPTIONS}{name}"), Vec::from_iter(own.chain([option])).join(",").into())
        };
        annotate(Value::map(
            [("sync-options", "Prune=false"), ("compare-options", "IgnoreExtraneous")]
                .map(with_own),
        ))
    } else {
        return None;
    };
    let selector = Selector {
        group: Some(object.api.group.clone()),
        kind: Some(object.api.kind.clone()),
        name: (!survey.names_at_random(&object.source, &object.api.kind))
            .then(|| object.name.clone()),
        namespace: object.namespace.clone().filter(|_| object.crd.is_none()),
        ..Selector::default()
    };
    Some(Patch { selector, action })
}

/// At a path that never changes, since a retry of a sync would keep the old one.
pub fn unpacked(release: &DeployedRelease, cache: &Cache) -> Result<(Option<ChartFolder>, Files)> {
    let Some(chart) = &release.chart else { return Ok((None, Files::new())) };
    let listing =
        cache.remember(&cache_key("unpacked files").with(chart.digest).finish(), || {
            let is_active = |path: &str| {
                ACTIVE_FILES
                    .iter()
                    .any(|it| path.rsplit('/').next().is_some_and(|name| name.starts_with(it)))
            };
            let loaded = chart.load()?;
            let files = loaded.files.iter().filter(|(path, _)| !is_active(path));
            Ok::<_, Error>(BTreeMap::from_iter(
                files.map(|(path, bytes)| (path.clone(), Digest::of(bytes))),
            ))
        })?;
    let folder =
        ChartFolder { path: format!("releases/{}/chart/", release.key), digest: chart.digest };
    let file = |(path, digest)| {
        (
            format!("{}{path}", folder.path),
            Content::ChartFile { chart: chart.clone(), path, digest },
        )
    };
    let files = listing.into_iter().map(file).collect();
    Ok((Some(folder), files))
}
