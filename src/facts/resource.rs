//! What objects need in order to become ready, and how sure that is.

use serde::{Deserialize, Serialize};
use tierup_lang::{ObjectName, Role};

/// Something that one object supplies and another waits for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Resource {
    /// Without a namespace, it is in that of the object that names it, or in none.
    Object(ObjectName),
    /// A pod that mounts the claim of this name.
    Consumer(String),
    /// The controller that serves this API group.
    Operator(String),
    /// The provisioner or CSI driver of this name.
    Driver(String),
    /// The labels of nodes under this domain, such as `feature.node.kubernetes.io`.
    NodeLabels(String),
    Role(Role),
    /// The PersistentVolumes that are made beforehand for claims of this class, which may be `""`.
    Volumes(String),
}

/// How sure it is that Helm waits for an object, or that an object waits for a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Certainty {
    #[default]
    Never,
    Possible,
    /// It depends on the cluster, on the version of Helm or on a race.
    Likely,
    Certain,
}

/// Why a release is taken to supply a resource. The best evidence in a bundle decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Evidence {
    /// The recipe says so.
    Declared,
    /// A manifest or the table of operators says so.
    Known,
    /// It has the shape of a supplier, such as the RBAC of a controller.
    Inferred,
    /// An object of an unknown kind names it, or has a name that its own begins with.
    Guessed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Requirement {
    pub resource: Resource,
    pub certainty: Certainty,
    /// It is an issuer or the like, so that it is a mistake if nothing supplies it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_expected: bool,
}

impl Resource {
    /// `None` for a name that no object can have.
    pub(super) fn object(kind: &str, namespace: Option<&str>, name: &str) -> Option<Self> {
        let namespace = namespace.filter(|namespace| !namespace.is_empty());
        let is_plain = |text: &str| !text.is_empty() && !text.contains('/');
        (is_plain(name) && namespace.is_none_or(is_plain)).then(|| {
            let namespace = namespace.map(Into::into);
            Self::Object(ObjectName { kind: kind.into(), namespace, name: name.into() })
        })
    }

    pub fn is_a(&self, kind: &str) -> bool {
        matches!(self, Self::Object(name) if name.kind == kind)
    }

    /// Whether it is a StorageClass, by name or as the default.
    pub fn is_class(&self) -> bool {
        self.is_a("StorageClass") || *self == Self::Role(Role::DefaultStorage)
    }

    pub(super) fn expected(self) -> Requirement {
        Requirement { is_expected: true, ..self.required(Certainty::Certain) }
    }

    pub(super) fn required(self, certainty: Certainty) -> Requirement {
        Requirement { resource: self, certainty, is_expected: false }
    }
}

impl Evidence {
    /// The most that an edge to such a supplier can claim.
    pub fn certainty(self) -> Certainty {
        match self {
            Self::Declared | Self::Known => Certainty::Certain,
            Self::Inferred => Certainty::Likely,
            Self::Guessed => Certainty::Possible,
        }
    }
}
