//! Which kinds are built in, and which Kubernetes versions serve them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::str::SplitAsciiWhitespace;
use std::sync::LazyLock;

use tierup_lang::{Api, KubeVersion};

#[derive(Debug)]
pub struct BuiltinKind {
    pub group: &'static str,
    pub kind: &'static str,
    /// The plural name, as in a webhook's rules.
    pub resource: &'static str,
    pub namespaced: bool,
    /// Each version that clusters serve by default, with the minor versions that do.
    versions: Vec<(&'static str, Range<u32>)>,
}

/// Sorted by group and kind.
static KINDS: LazyLock<Vec<BuiltinKind>> = LazyLock::new(|| {
    let kinds: Option<_> = super::rows(include_str!("apis.txt")).map(read_row).collect();
    kinds.expect("apis.txt is well formed")
});

fn read_row(mut words: SplitAsciiWhitespace<'static>) -> Option<BuiltinKind> {
    let (group, kind) = words.next()?.split_once('/')?;
    let resource = words.next()?;
    let namespaced = words.next()? == "namespaced";
    let versions = words.map(|word| {
        let (version, minors) = word.split_once(':')?;
        let (first, removed) = minors.split_once('-')?;
        Some((version, first.parse().unwrap_or(0)..removed.parse().unwrap_or(u32::MAX)))
    });
    Some(BuiltinKind {
        group,
        kind,
        resource,
        namespaced,
        versions: versions.collect::<Option<_>>()?,
    })
}

/// The newest Kubernetes release that the tables know.
pub const NEWEST_KNOWN: KubeVersion = KubeVersion { minor: 37, patch: 0 };

/// Every kind that a cluster serves by default, sorted. The table is exact from 1.18 to
/// [`NEWEST_KNOWN`]; a newer cluster gets the kinds of that one.
pub fn served(cluster: KubeVersion) -> Vec<Api> {
    let minor = cluster.minor.min(NEWEST_KNOWN.minor);
    let mut found = Vec::new();
    for builtin in KINDS.iter() {
        let versions = builtin.versions.iter().filter(|(_, minors)| minors.contains(&minor));
        found.extend(versions.map(|(version, _)| (builtin.group, *version, builtin.kind)));
    }
    found.sort_unstable();
    found
        .into_iter()
        .map(|(group, version, kind)| Api {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
        })
        .collect()
}

/// Whether the API server itself has this group. Many `*.k8s.io` groups come from CRDs instead.
pub fn is_builtin_group(group: &str) -> bool {
    KINDS.binary_search_by_key(&group, |builtin| builtin.group).is_ok()
}

/// Also knows removed kinds, and those that a cluster has to switch on.
pub fn lookup(group: &str, kind: &str) -> Option<&'static BuiltinKind> {
    KINDS.iter().find(|builtin| builtin.kind == kind && builtin.group == group)
}

/// The plural by which webhooks and roles know a kind: a guess, unless it is built in.
pub fn likely_resource(api: &Api) -> String {
    let guess = || match api.kind.to_lowercase() {
        kind if kind.ends_with('s') => format!("{kind}es"),
        kind if kind.ends_with("ay") || kind.ends_with("ey") => format!("{kind}s"),
        kind => kind.strip_suffix('y').map_or(format!("{kind}s"), |stem| format!("{stem}ies")),
    };
    lookup(&api.group, &api.kind).map_or_else(guess, |kind| kind.resource.into())
}

/// The groups that have a built-in kind of this name.
pub fn groups_of(kind: &str) -> impl Iterator<Item = &str> {
    KINDS.iter().filter(move |builtin| builtin.kind == kind).map(|builtin| builtin.group)
}

/// Sorted, without repeats.
pub fn kinds() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|builtin| builtin.kind).collect::<BTreeSet<_>>().into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apis_come_and_go_with_the_cluster_version() {
        let serves = |minor, api: &str| {
            served(KubeVersion { minor, patch: 0 }).contains(&api.parse().unwrap())
        };
        for (api, first, last) in [
            ("policy/v1beta1/PodSecurityPolicy", None, Some(24)),
            ("extensions/v1beta1/Deployment", None, Some(15)),
            ("autoscaling/v2/HorizontalPodAutoscaler", Some(23), None),
            ("flowcontrol.apiserver.k8s.io/v1beta3/FlowSchema", Some(26), Some(31)),
            ("admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", Some(30), None),
            ("resource.k8s.io/v1/DeviceClass", Some(34), None),
            ("admissionregistration.k8s.io/v1/MutatingAdmissionPolicy", Some(36), None),
            ("certificates.k8s.io/v1/ClusterTrustBundle", Some(37), None),
            ("scheduling.k8s.io/v1beta1/PodGroup", Some(99), None),
            ("apiregistration.k8s.io/v1/APIService", None, None),
            ("apiextensions.k8s.io/v1/CustomResourceDefinition", None, None),
        ] {
            let lifetime = first.unwrap_or(0)..=last.unwrap_or(99);
            for minor in 15..40 {
                assert_eq!(serves(minor, api), lifetime.contains(&minor), "{api} in 1.{minor}");
            }
        }
    }

    #[test]
    fn the_tables_reach_the_newest_known_release() {
        let heading = format!("up to Kubernetes 1.{}.", NEWEST_KNOWN.minor);
        assert!(include_str!("apis.txt").contains(&heading));
        assert!(include_str!("lists.txt").contains(&heading));
    }

    #[test]
    fn kinds_are_found_by_their_exact_group() {
        assert!(KINDS.iter().all(|builtin| lookup(builtin.group, builtin.kind).is_some()));
        let policy = lookup("admissionregistration.k8s.io", "MutatingAdmissionPolicy").unwrap();
        assert_eq!((policy.resource, policy.namespaced), ("mutatingadmissionpolicies", false));
        assert!(lookup("", "Endpoints").unwrap().namespaced);
        assert!(lookup("serving.knative.dev", "Service").is_none());
        assert!(["", "apps", "networking.k8s.io"].into_iter().all(is_builtin_group));
        let from_addons =
            ["gateway.networking.k8s.io", "snapshot.storage.k8s.io", "metrics.k8s.io"];
        assert!(!from_addons.into_iter().any(is_builtin_group));
    }
}
