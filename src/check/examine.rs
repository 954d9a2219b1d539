//! Finds all that is wrong with one release, or recalls it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tierup_cache::{Cache, Digest, Memo};
use tierup_lang::{Api, KubeVersion, Release, Result, Value};

use super::contents::{self, Rendered};
use super::finding::{Cause, Finding, Subject};
use super::schemas::{Definitions, Schemas};
use super::{blame, size};
use crate::deployment::DeployedRelease;
use crate::facts::read_labels;
use crate::inspect::{Rendering, cache_key};
use crate::kube::{Hook, HookEvent, ObjectId, Origin};
use crate::reads::ValueReads;
use crate::schema::{Fault, Problem, check_object};

pub struct Examiner<'a> {
    cache: &'a Cache,
    schemas: Schemas,
    findings: Memo<Digest, Result<Arc<[Finding]>>>,
    reads: Memo<Digest, Result<Arc<ValueReads>>>,
}

impl<'a> Examiner<'a> {
    pub fn new(cache: &'a Cache) -> Self {
        Self {
            cache,
            schemas: Schemas::default(),
            findings: Memo::default(),
            reads: Memo::default(),
        }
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
                    self.reads(rendering)?
                        .unread(&declared.values)
                        .into_iter()
                        .map(Finding::Unread),
                );
            }
            Ok(findings.into())
        };
        let key = key.finish();
        self.findings.get_or(key, || self.cache.remember(&key, examine))
    }

    fn of_objects(
        &self,
        release: &DeployedRelease,
        declared: &Release,
        definitions: &Definitions,
        kubernetes: KubeVersion,
    ) -> Result<Vec<Finding>> {
        let (objects, mut findings) = (contents::objects(release, |_| true)?, Vec::new());
        for object in objects.iter().filter(|it| !it.hook.as_ref().is_some_and(Hook::is_test)) {
            for fault in self.faults(&object.value, definitions, kubernetes)? {
                let cause = cause(&fault, &object.value, declared, release.rendering.as_deref())?;
                findings.push(Finding::Field { object: subject(object), fault, cause });
            }
        }
        findings.extend(repeated(&objects, &declared.namespace));
        Ok(findings)
    }

    /// Where copies of a CRD differ, those under every copy, since any may be the one installed.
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
        let mut faults =
            verdicts.pop().unwrap_or_else(|| check_object(object, &api, None, kubernetes));
        faults.retain(|fault| verdicts.iter().all(|others| others.contains(fault)));
        Ok(faults)
    }

    fn reads(&self, Rendering { source, .. }: &Rendering) -> Result<Arc<ValueReads>> {
        let key = cache_key("value reads").with(source.digest).finish();
        self.reads.get_or(source.digest, || {
            self.cache.remember(&key, || Ok(Arc::new(ValueReads::of(&*source.load()?))))
        })
    }
}

fn cause(
    fault: &Fault,
    object: &Value,
    release: &Release,
    rendering: Option<&Rendering>,
) -> Result<Cause> {
    let is_absent = matches!(
        fault.problem,
        Problem::Missing | Problem::MissingAll(_) | Problem::Type { found: None, .. }
    );
    Ok(match (blame::find(fault, object, release), rendering) {
        (Some(cause), _) => cause,
        (None, Some(rendering)) if is_absent && rendering.looks_up()? => Cause::MaybeLookup,
        (None, _) => Cause::Source,
    })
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
        labels: read_labels(&value["metadata"]["labels"]),
        is_installed: hook.as_ref().is_none_or(runs_at_install),
    }
}
