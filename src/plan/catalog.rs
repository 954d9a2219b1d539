//! Who in the bundle supplies each kind, namespace and class.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use tierup_lang::{Api, BundleSettings, CrdMode};

use super::input::ReleaseFacts;
use super::output::NodeId;
use crate::facts::{Class, Crd, Object};
use crate::kube::{self, ObjectId, Origin, Scopes};

const NAMESPACES_OF_EVERY_CLUSTER: [&str; 4] =
    ["default", "kube-node-lease", "kube-public", "kube-system"];

pub struct Catalog<'a> {
    pub releases: &'a [ReleaseFacts<'a>],
    pub settings: &'a BundleSettings,
    scopes: Scopes<'a>,
    /// The group and kind of each of `cluster_apis`.
    cluster_kinds: HashSet<(&'a str, &'a str)>,
    /// By group and kind, the provider first.
    pub kinds: BTreeMap<(&'a str, &'a str), Vec<KindSupplier<'a>>>,
    managers: HashMap<&'a str, NodeId>,
    namespaces: HashMap<&'a str, (NodeId, &'a Object)>,
    /// By namespace, the releases for which Helm creates it.
    namespace_creators: HashMap<&'a str, Vec<NodeId>>,
    classes: HashMap<(Class, &'a str), NodeId>,
    keys: HashSet<String>,
    names: HashSet<(&'a str, &'a str)>,
}

#[derive(Clone, Copy)]
pub struct KindSupplier<'a> {
    pub release: NodeId,
    pub supply: Supply<'a>,
}

#[derive(Clone, Copy)]
pub enum Supply<'a> {
    Crd(&'a Object, &'a Crd),
    RunTime(&'a Api),
}

impl<'a> KindSupplier<'a> {
    pub fn crd(&self) -> Option<(&'a Object, &'a Crd)> {
        match self.supply {
            Supply::Crd(object, crd) => Some((object, crd)),
            Supply::RunTime(_) => None,
        }
    }

    /// The kind, at any one of its versions.
    pub fn api(&self) -> Api {
        match self.supply {
            Supply::Crd(_, crd) => {
                let version = crd.served.first().cloned().unwrap_or_default();
                Api { group: crd.group.clone(), version, kind: crd.kind.clone() }
            }
            Supply::RunTime(api) => api.clone(),
        }
    }

    pub fn versions(&self) -> &'a [String] {
        match self.supply {
            Supply::Crd(_, crd) => &crd.served,
            Supply::RunTime(api) => std::slice::from_ref(&api.version),
        }
    }
}

impl<'a> Catalog<'a> {
    pub fn new(releases: &'a [ReleaseFacts<'a>], settings: &'a BundleSettings) -> Self {
        let declared = releases.iter().map(|release| release.declared);
        let mut catalog = Self {
            releases,
            settings,
            scopes: Scopes::default(),
            cluster_kinds: settings.cluster_apis.iter().map(|it| (&*it.group, &*it.kind)).collect(),
            kinds: BTreeMap::new(),
            managers: HashMap::default(),
            namespaces: HashMap::default(),
            namespace_creators: HashMap::default(),
            classes: HashMap::default(),
            keys: declared.clone().map(|release| release.key.to_lowercase()).collect(),
            names: declared.map(|release| (&*release.namespace, &*release.name)).collect(),
        };
        for (position, release) in catalog.installed() {
            catalog.add(position, release);
        }
        for (kind, suppliers) in &mut catalog.kinds {
            let is_managed =
                |it: &KindSupplier| releases[it.release].declared.crds == CrdMode::Managed;
            // A chart's own copy is likelier to be the original than a subchart's.
            suppliers.sort_by_key(|it| {
                let depth = it.crd().map(|(crd, _)| crd.source.matches("/charts/").count());
                (depth.is_none(), !is_managed(it), depth, it.release)
            });
            catalog.scopes.0.extend(suppliers[0].crd().map(|(_, crd)| (*kind, crd.namespaced)));
            if let Some((crd, _)) = suppliers[0].crd()
                && crd.origin == Origin::CrdsFolder
                && is_managed(&suppliers[0])
            {
                catalog.managers.insert(&crd.name, suppliers[0].release);
            }
        }
        catalog
    }

    fn add(&mut self, position: NodeId, release: &ReleaseFacts<'a>) {
        if release.declared.helmfile.create_namespace != Some(false) {
            self.namespace_creators.entry(&release.declared.namespace).or_default().push(position);
        }
        let objects = release.facts.objects.iter();
        let objects: Vec<_> = objects.filter(|it| !self.yields_to_cluster(release, it)).collect();
        let mut supply = |kind, supply| {
            self.kinds.entry(kind).or_default().push(KindSupplier { release: position, supply });
        };
        for api in &release.declared.provides {
            supply((&api.group, &api.kind), Supply::RunTime(api));
        }
        for object in objects {
            let is_class = |class: &Class| object.is(class.names().0, class.names().1);
            if let Some(crd) = &object.crd {
                supply((&crd.group, &crd.kind), Supply::Crd(object, crd));
            } else if object.is("", "Namespace") {
                self.namespaces.insert(&object.name, (position, object));
            } else if let Some(class) = Class::ALL.into_iter().find(is_class) {
                self.classes.insert((class, &object.name), position);
            }
        }
    }

    /// Whether `cluster_apis` says that the cluster has this CRD already.
    pub fn cluster_has(&self, crd: &Crd) -> bool {
        self.cluster_kinds.contains(&(&*crd.group, &*crd.kind))
    }

    /// Whether the object is a copy, in `crds/`, of a CRD that the cluster has. Helm 4 would apply
    /// it over the cluster's, so it is left out unless the recipe manages it.
    pub fn yields_to_cluster(&self, release: &ReleaseFacts, object: &Object) -> bool {
        object.origin == Origin::CrdsFolder
            && release.declared.crds != CrdMode::Managed
            && object.crd.as_ref().is_some_and(|crd| self.cluster_has(crd))
    }

    pub fn position(&self, key: &str) -> Option<NodeId> {
        self.releases.binary_search_by_key(&key, |release| &release.declared.key).ok()
    }

    pub fn is_taken(&self, key: &str, namespace: &str, name: &str) -> bool {
        self.keys.contains(&key.to_lowercase()) || self.names.contains(&(namespace, name))
    }

    pub fn suppliers<'b>(&'b self, api: &'b Api) -> &'b [KindSupplier<'b>] {
        let kinds: &BTreeMap<(&str, &str), Vec<KindSupplier>> = &self.kinds;
        kinds.get(&(api.group.as_str(), api.kind.as_str())).map_or(&[], Vec::as_slice)
    }

    /// The releases that are not to be uninstalled.
    pub fn installed(&self) -> impl Iterator<Item = (NodeId, &'a ReleaseFacts<'a>)> + use<'a> {
        self.releases.iter().enumerate().filter(|(_, release)| release.installed)
    }

    /// The release whose `NAME-crds` release manages the CRD of this name.
    pub fn manager_of(&self, crd: &str) -> Option<NodeId> {
        self.managers.get(crd).copied()
    }

    pub fn namespace(&self, name: &str) -> Option<(NodeId, &'a Object)> {
        self.namespaces.get(name).copied()
    }

    /// Whether no chart renders the namespace and no cluster has it, so that Helm must create it.
    pub fn is_created_by_helm(&self, namespace: &str) -> bool {
        !self.namespaces.contains_key(namespace)
            && !NAMESPACES_OF_EVERY_CLUSTER.contains(&namespace)
    }

    /// The releases that are installed in this namespace, and have Helm create it.
    pub fn namespace_creators(&self, namespace: &str) -> &[NodeId] {
        self.namespace_creators.get(namespace).map_or(&[], Vec::as_slice)
    }

    pub fn class(&self, class: Class, name: &str) -> Option<NodeId> {
        self.classes.get(&(class, name)).copied()
    }

    fn crd_of<'b>(&'b self, api: &'b Api) -> Option<&'b Crd> {
        self.suppliers(api).first()?.crd().map(|(_, crd)| crd)
    }

    /// The plural by which webhooks know the kind; a guess where no CRD is at hand.
    pub fn resource(&self, api: &Api) -> String {
        self.crd_of(api).map_or_else(|| kube::likely_resource(api), |crd| crd.plural.clone())
    }

    /// With the namespace that the object lands in.
    pub fn id_of(&self, release: NodeId, object: &'a Object) -> ObjectId<&'a str> {
        self.scopes.resolve(object.id(), &self.releases[release].declared.namespace)
    }
}
