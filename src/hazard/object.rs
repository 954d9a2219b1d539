//! One object of the cluster, with the part that each release has in it.

use std::collections::{BTreeMap, HashMap};

use super::change::Change;
use super::fields::ObjectContent;
use super::release::{Operation, Release, ReleaseVersion};
use crate::bundle::LeftObject;
use crate::deployment::{HelmRelease, Listed, Place};
use crate::emit::Installer;
use crate::emit::helmfile::Rank;
use crate::kube::{DeletePolicy, Hook, ObjectId, Phase, Scopes};

#[derive(Clone)]
pub struct Object<'a> {
    pub id: ObjectId<&'a str>,
    pub parts: Vec<Part<'a>>,
    pub baseline: Baseline<'a>,
    pub installer: &'static Installer,
}

/// What is known of the object before the change.
#[derive(Clone, Copy, PartialEq)]
pub enum Baseline<'a> {
    /// It is as the old copies left it.
    Inferred,
    Absent,
    Live {
        owner: Option<&'a HelmRelease>,
        keep: bool,
    },
}

/// What one release has of an object, and does with it.
#[derive(Clone)]
pub struct Part<'a> {
    pub release: &'a Release<'a>,
    pub operation: Option<Operation>,
    pub rank: Rank,
    /// The positions of parts that run before this one, beyond the plan's own order.
    pub after: Vec<usize>,
    pub takes_ownership: bool,
    pub old: Vec<Copy<'a>>,
    pub new: Vec<Copy<'a>>,
}

/// One rendering of the object.
#[derive(Clone, Copy)]
pub struct Copy<'a> {
    pub role: Role<'a>,
    pub keep: bool,
    pub keep_at_uninstall: bool,
    /// `None` for the namespace that Helm creates for a release.
    pub listed: Option<&'a Listed>,
    pub fields: Option<&'a ObjectContent>,
    /// An earlier change dropped it, and `left-behind.json` remembers it.
    pub is_remembered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role<'a> {
    Manifest,
    Hook(HookRole<'a>),
    /// Sent once, before the install: a file in `crds/`, or `--create-namespace`.
    Prerequisite,
    /// On the cluster, and no longer in anything that Helm stores.
    Dropped {
        is_owned: bool,
    },
}

/// A hook, and when Helm deletes it. It never deletes a CRD that is a hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HookRole<'a> {
    pub hook: &'a Hook,
    pub is_deleted_before: bool,
    pub is_deleted_after: bool,
}

impl<'a> Object<'a> {
    /// Every object that some release renders, before or after the change.
    pub fn all(change: &'a Change<'a>, scopes: &Scopes<'a>) -> Vec<Self> {
        let mut parts = BTreeMap::<ObjectId<&str>, BTreeMap<usize, Part>>::new();
        let versions = || {
            let releases = change.releases.iter().enumerate();
            releases.flat_map(|(position, release)| {
                let sides = [(false, &release.before), (true, &release.after)].into_iter();
                sides.filter_map(move |(is_new, it)| Some((position, is_new, it.as_ref()?)))
            })
        };
        let add = |parts: &mut BTreeMap<usize, Part<'a>>, position: usize, is_new, copy| {
            let start = || Part::new(change, &change.releases[position]);
            let part = parts.entry(position).or_insert_with(start);
            if is_new { part.new.push(copy) } else { part.old.push(copy) }
        };
        for (position, is_new, version) in versions() {
            for (id, copy) in copies(version, &change.releases[position].id, scopes) {
                add(parts.entry(id).or_default(), position, is_new, copy);
            }
        }
        for (position, release) in change.releases.iter().enumerate() {
            for left in &release.dropped {
                let parts = parts
                    .entry(scopes.resolve(left.object.id(), &release.id.namespace))
                    .or_default();
                add(parts, position, false, Copy::remembered(left));
                // The upgrade that drops it may be yet to come.
                let is_pending = left.may_be_in_manifest && release.after.is_some();
                let part =
                    parts.get_mut(&position).filter(|part| is_pending && part.operation.is_none());
                part.into_iter().for_each(|part| part.operation = Some(Operation::Upgrade));
            }
        }
        for (position, is_new, _) in versions().filter(|it| it.2.creates_namespace()) {
            let name = &change.releases[position].id.namespace;
            let id = ObjectId { group: "", kind: "Namespace", name, namespace: None };
            if let Some(parts) = parts.get_mut(&id) {
                add(parts, position, is_new, Copy::CREATED_NAMESPACE);
            }
        }
        let baseline =
            |id: ObjectId<&str>| match change.observations.and_then(|it| it.get(&id.owned())) {
                None => Baseline::Inferred,
                Some(None) => Baseline::Absent,
                Some(Some(live)) => Baseline::Live { owner: live.owner.as_ref(), keep: live.keep },
            };
        let object = |(id, parts): (_, BTreeMap<_, _>)| Self {
            id,
            parts: parts.into_values().collect(),
            baseline: baseline(id),
            installer: change.installer,
        };
        parts.into_iter().map(object).collect()
    }

    /// The name of the block behind the part at this position.
    pub fn block(&self, part: usize) -> &'a str {
        self.parts[part].release.block()
    }
}

fn copies<'a>(
    version: &'a ReleaseVersion<'a>,
    release: &'a HelmRelease,
    scopes: &Scopes<'a>,
) -> Vec<(ObjectId<&'a str>, Copy<'a>)> {
    let id = |object| scopes.resolve(object, &release.namespace);
    let fields: HashMap<_, _> =
        version.fields.iter().map(|it| ((id(it.id.borrowed()), it.place), it)).collect();
    let copy = |listed: &'a Listed| {
        let id = id(listed.id());
        let role = match (&listed.hook, listed.place) {
            (_, Place::Manifest) => Role::Manifest,
            (Some(hook), _) => {
                let has = |policy| !id.is_crd() && hook.delete_policies.contains(&policy);
                Role::Hook(HookRole {
                    hook,
                    is_deleted_before: has(DeletePolicy::BeforeHookCreation),
                    is_deleted_after: has(DeletePolicy::HookSucceeded),
                })
            }
            (None, _) => Role::Prerequisite,
        };
        let Listed { keep, keep_at_uninstall, .. } = *listed;
        let fields = fields.get(&(id, listed.place)).copied();
        (
            id,
            Copy {
                role,
                keep,
                keep_at_uninstall,
                listed: Some(listed),
                fields,
                is_remembered: false,
            },
        )
    };
    version.inventory.objects.iter().map(copy).collect()
}

impl<'a> Part<'a> {
    fn new(change: &Change, release: &'a Release<'a>) -> Self {
        let entry = release.entry();
        Self {
            release,
            operation: release.operation.filter(|_| !release.becomes_unknown()),
            rank: entry.map(|entry| change.run_order.rank(entry)).unwrap_or_default(),
            after: Vec::new(),
            takes_ownership: entry.is_some_and(|entry| entry.inputs.takes_ownership()),
            old: Vec::new(),
            new: Vec::new(),
        }
    }

    /// The new copies that its operation renders. One that is left as it is keeps the upgrade's.
    pub fn wanted(&self) -> impl Iterator<Item = &Copy<'a>> {
        let is_install = matches!(self.operation, Some(Operation::Install | Operation::Reinstall));
        let phase = if is_install { Phase::Install } else { Phase::Upgrade };
        self.new.iter().filter(move |copy| copy.is_rendered_on(phase))
    }

    pub fn wanted_in_manifest(&self) -> Option<&Copy<'a>> {
        self.wanted().find(|copy| copy.role == Role::Manifest)
    }

    /// The copy in the manifest that Helm stored, if the old bundle came by this operation.
    pub fn stored(&self, last: Phase) -> Option<&Copy<'a>> {
        self.old.iter().find(|copy| copy.role == Role::Manifest && copy.is_rendered_on(last))
    }
}

impl<'a> Copy<'a> {
    const CREATED_NAMESPACE: Self = Self {
        role: Role::Prerequisite,
        keep: false,
        keep_at_uninstall: false,
        listed: None,
        fields: None,
        is_remembered: false,
    };

    fn remembered(LeftObject { object, may_be_in_manifest, .. }: &'a LeftObject) -> Self {
        let dropped = Role::Dropped { is_owned: object.place == Place::Manifest };
        Self {
            role: if *may_be_in_manifest { Role::Manifest } else { dropped },
            keep: object.keep,
            keep_at_uninstall: object.keep_at_uninstall,
            listed: Some(object),
            fields: None,
            is_remembered: true,
        }
    }

    pub fn holds_data(&self) -> bool {
        self.listed.is_some_and(|listed| listed.data.is_some())
    }

    pub fn is_rendered_on(&self, phase: Phase) -> bool {
        self.listed.is_none_or(|listed| listed.is_rendered_on(phase))
    }
}
