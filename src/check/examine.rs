//! Finds all that is wrong with one release, or recalls it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tierup_cache::{Cache, Digest, Memo};
use tierup_lang::{Api, KubeVersion, Release, Result, Value, is_unresolved};

use super::blame::{Blamer, Located};
use super::contents::{self, Rendered, Variant};
use super::finding::{Finding, Subject};
use super::schemas::{Definitions, Schemas};
use super::size;
use crate::deployment::DeployedRelease;
use crate::facts::Labels;
use crate::inspect::{PinnedRelease, Rendering, cache_key};
use crate::kube::{DeletePolicy, Hook, HookEvent, ObjectId, Origin};
use crate::schema::{Fault, FieldPath, Outcome, Problem, check_object};
use crate::text::descendants;

pub struct Examiner<'a> {
    cache: &'a Cache,
    schemas: Schemas,
    findings: Memo<Digest, Result<Arc<[Finding]>>>,
}

impl<'a> Examiner<'a> {
    pub fn new(cache: &'a Cache) -> Self {
        Self { cache, schemas: Schemas::default(), findings: Memo::default() }
    }

    pub fn findings(
        &self,
        release: &DeployedRelease,
        declared: &Release,
        definitions: &Definitions,
        kubernetes: KubeVersion,
    ) -> Result<Arc<[Finding]>> {
        let mut key = cache_key("findings").with(kubernetes.to_string()).with(&declared.namespace);
        release.rendering.iter().for_each(|rendering| key.add(rendering.key));
        release.chart.iter().for_each(|chart| key.add(chart.digest));
        key.add(PinnedRelease::digest_patches(declared).as_ref().map_or(&[][..], Digest::as_ref));
        let sources =
            BTreeSet::from_iter(release.facts.objects.iter().map(|object| &object.source));
        sources
            .into_iter()
            .filter(|_| release.rendering.is_none())
            .for_each(|path| key.add(&**path));
        let apis = BTreeSet::from_iter(release.facts.objects.iter().map(|object| &object.api));
        apis.into_iter().flat_map(|api| definitions.of_kind(api)).for_each(|it| key.add(it.digest));
        let examine = || {
            let mut findings = self.of_objects(release, declared, definitions, kubernetes)?;
            findings.extend(size::check(release)?);
            let has_values = declared.values.entries().next().is_some();
            if let Some(rendering) = release.rendering.as_ref().filter(|_| has_values) {
                findings.extend(
                    rendering
                        .value_reads()?
                        .unread(&declared.values)
                        .into_iter()
                        .map(Finding::Unread),
                );
            }
            Ok(findings.into())
        };
        let key = key.finish();
        let keep = |findings: &Arc<[Finding]>| {
            if findings.iter().all(|finding| finding.secret_keys().is_empty()) {
                self.cache.put(&key, findings);
            }
        };
        self.findings
            .get_or(key, || self.cache.get(&key).map_or_else(|| examine().inspect(keep), Ok))
    }

    fn of_objects(
        &self,
        release: &DeployedRelease,
        declared: &Release,
        definitions: &Definitions,
        kubernetes: KubeVersion,
    ) -> Result<Vec<Finding>> {
        let (objects, rendering) =
            (contents::objects(release, |_| true)?, release.rendering.as_deref());
        let faults_of = &|object: &Value| self.faults(object, definitions, kubernetes);
        let mut faults = Vec::new();
        for (position, object) in objects.iter().enumerate() {
            if !object.hook.as_ref().is_some_and(Hook::is_test) {
                let found = as_helm_sends(object, faults_of(&object.value)?);
                faults.extend(found.into_iter().map(|fault| Located { object: position, fault }));
            }
        }
        if let Some(rendering) =
            rendering.filter(|it| !faults.is_empty() && it.has_unresolved_values())
        {
            keep_certain(&mut faults, &objects, rendering)?;
        }
        let causes = Blamer { release: declared, rendering, objects: &objects, faults_of }
            .causes(&faults)?;
        let finding = |(Located { object, fault }, cause)| {
            let object: &Rendered = &objects[object];
            let inside = fault.path.get(&object.value).map(descendants).unwrap_or_default();
            let hides_text = matches!(fault.problem, Problem::Unknown(_))
                && inside.iter().any(|it| it.as_str().is_some());
            Finding::Field { object: subject(object), fault, cause, hides_text }
        };
        let findings = faults.into_iter().zip(causes).map(finding);
        Ok(findings.chain(repeated(&objects, &declared.namespace)).collect())
    }

    /// Where copies of a CRD differ, those under the most lenient, since any may be the one installed.
    fn faults(
        &self,
        object: &Value,
        definitions: &Definitions,
        kubernetes: KubeVersion,
    ) -> Result<Vec<Fault>> {
        let api = api_of(object);
        let mut verdicts = Vec::new();
        for definition in definitions.of_kind(&api) {
            let versions = self.schemas.of(definition, self.cache)?;
            verdicts.push(check_object(object, &api, versions.get(&api.version), kubernetes));
        }
        let severity = |faults: &Vec<Fault>| {
            let worst = |outcome: fn(&Fault) -> Outcome| faults.iter().map(outcome).max();
            (worst(|it| it.plain), worst(|it| it.applied), faults.len())
        };
        let mildest = verdicts.into_iter().min_by_key(severity);
        Ok(mildest.unwrap_or_else(|| check_object(object, &api, None, kubernetes)))
    }
}

/// Helm writes over one label, and looks each object up by its name.
fn as_helm_sends(object: &Rendered, mut faults: Vec<Fault>) -> Vec<Fault> {
    if object.hook.is_none() && object.origin == Origin::Template {
        let label = ["metadata", "labels", "app.kubernetes.io/managed-by"];
        faults.retain(|it| !(it.problem.is_about_label() && it.path.keys().eq(label)));
    }
    if ObjectId::of(&object.value).name.is_empty() {
        let is_looked_up =
            |hook: &Hook| hook.delete_policies.contains(&DeletePolicy::BeforeHookCreation);
        let is_created = object.hook.as_ref().is_some_and(|hook| !is_looked_up(hook));
        faults.push(Fault {
            path: FieldPath(vec!["metadata".into(), "name".into()]),
            problem: Problem::Missing,
            plain: if is_created { Outcome::Accepted } else { Outcome::Undecodable },
            applied: Outcome::Undecodable,
        });
    }
    faults
}

/// Drops the faults in fields that a template makes from a secret, as `int` or `b64dec` would.
fn keep_certain(
    faults: &mut Vec<Located>,
    objects: &[Rendered],
    rendering: &Rendering,
) -> Result<()> {
    // It is both a number and base64.
    let stand_in = &|text: &str| Value::from(if is_unresolved(text) { "1234" } else { text });
    if let Some(documents) =
        rendering.with_values(|values| values.map_strings(&mut { stand_in }))?
    {
        let variant = Variant::new(objects, &documents)?;
        faults.retain(|Located { object, fault }| {
            let field = fault.path.get(&objects[*object].value);
            variant.twin(*object).is_some_and(|twin| fault.path.get(twin) == field)
        });
    }
    Ok(())
}

/// The objects of the manifest that have the identity of an earlier one.
fn repeated(objects: &[Rendered], home: &str) -> Vec<Finding> {
    let mut seen = HashMap::new();
    let manifest = objects.iter().filter(|it| it.hook.is_none() && it.origin == Origin::Template);
    let repeats = |object: &Rendered| {
        let mut id = ObjectId::of(&object.value).resolved_if_builtin(home);
        id.namespace = id.namespace.filter(|namespace| namespace != home);
        let first = (!id.name.is_empty()).then(|| seen.insert(id, object.source.clone()))??;
        Some(Finding::Twice { object: subject(object), first })
    };
    manifest.filter_map(repeats).collect()
}

fn api_of(object: &Value) -> Api {
    let [api_version, kind] =
        ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
    Api::new(api_version, kind)
}

fn subject(Rendered { value, source, hook, .. }: &Rendered) -> Subject {
    let ObjectId { name, namespace, .. } = ObjectId::of(value);
    let runs_at_install = |hook: &Hook| {
        [HookEvent::PreInstall, HookEvent::PostInstall].into_iter().any(|it| hook.runs_on(it))
    };
    Subject {
        api: api_of(value),
        name,
        namespace,
        source: source.clone(),
        labels: Labels::read(&value["metadata"]["labels"]),
        is_installed: hook.as_ref().is_none_or(runs_at_install),
    }
}
