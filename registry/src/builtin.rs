//! The components that `import "registry"` brings in, compiled into the binary.

use tierup_lang::BuiltinFile;

macro_rules! components {
    ($($name:literal,)*) => {
        &[$(BuiltinFile {
            name: concat!($name, ".tier"),
            text: include_str!(concat!("../components/", $name, ".tier")),
        },)*]
    };
}

/// One file a component, sorted by the file's name.
///
/// A file's first line is a comment that describes the component. Its second is a comment with
/// the address of the page on which the chart's project gives the chart's location.
pub const BUILTINS: &[BuiltinFile] = components![
    "argo-cd",
    "argo-rollouts",
    "aws-ebs-csi-driver",
    "aws-load-balancer-controller",
    "calico-crds",
    "calico",
    "ceph-csi-drivers",
    "cert-manager",
    "cilium",
    "cloudnative-pg",
    "csi-driver-nfs",
    "envoy-gateway",
    "external-dns",
    "external-secrets",
    "flannel",
    "gateway-api",
    "gpu-operator",
    "istio-base",
    "istio-gateway",
    "istiod",
    "jobset",
    "kai-scheduler",
    "karpenter",
    "keda",
    "kube-prometheus-stack",
    "kubeflow-trainer",
    "kuberay-operator",
    "kueue",
    "kyverno",
    "longhorn",
    "lws",
    "metallb",
    "metrics-server",
    "network-operator",
    "node-feature-discovery",
    "nvidia-dra-driver-gpu",
    "opentelemetry-operator",
    "prometheus-adapter",
    "prometheus-operator-crds",
    "reloader",
    "rook-ceph-cluster",
    "rook-ceph",
    "sealed-secrets",
    "traefik",
    "trust-manager",
    "velero",
];

#[cfg(test)]
mod tests;
