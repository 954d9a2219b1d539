//! The example of three clusters, with stand-ins for the published charts on a mirror.

use snapbox::str;

use super::copy;
use crate::remote::log_in;
use crate::support::sources::registry::{ENCODED_LOGIN, Registry};
use crate::support::sources::tools::package;
use crate::support::yaml::crd;
use crate::support::{Cluster, Helm, Run, Workspace};

/// Where each chart is published, and the values of the scenarios' chart that stands in for it.
const CHARTS: [(&str, &str); 8] = [
    ("helm.cilium.io/cilium", "{image: cilium, kind: DaemonSet, pod: {hostNetwork: true, tolerations: [{operator: Exists}]}}"),
    (
        "charts.longhorn.io/longhorn",
        "{image: longhorn, container: {args: [driver.longhorn.io]}, objects: [{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: driver.longhorn.io,
          metadata: {name: longhorn, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}]}",
    ),
    (
        "metallb.github.io/metallb/metallb",
        "{image: metallb/controller, crds: [metallb.io/v1beta1/IPAddressPool/Namespaced, metallb.io/v1beta1/L2Advertisement/Namespaced]}",
    ),
    (
        "kubernetes-sigs.github.io/aws-ebs-csi-driver/aws-ebs-csi-driver",
        "{image: ebs, container: {args: [ebs.csi.aws.com]}, objects: [
          {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: ebs.csi.aws.com}, spec: {attachRequired: false}},
          {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: ebs.csi.aws.com,
           metadata: {name: ebs, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}]}",
    ),
    ("aws.github.io/eks-charts/aws-load-balancer-controller", "{image: aws-load-balancer-controller, webhook: {mutating: true, apiGroups: [''], resources: [services]}}"),
    ("charts.christianhuth.de/gateway-api-crds", "{crds: [gateway.networking.k8s.io/v1/HTTPRoute/Namespaced]}"),
    ("traefik.github.io/charts/traefik", "{image: traefik, serviceType: LoadBalancer}"),
    (
        "quay.io/jetstack/charts/cert-manager",
        "{image: cert-manager-controller, crds: [cert-manager.io/v1/Certificate/Namespaced, cert-manager.io/v1/ClusterIssuer/Cluster],
          webhook: {apiGroups: [cert-manager.io], resources: ['*']}}",
    ),
];

fn publish_stand_ins(registry: &Registry) {
    let workshop = Workspace::new();
    workshop.copy_scenario("common");
    for (place, values) in CHARTS {
        let (prefix, name) = place.rsplit_once('/').unwrap();
        let mut render = workshop.write("values.yaml", values).program("helm");
        render.args(["template", name, "common/part", "--namespace=home", "--values=values.yaml"]);
        let text = Run::of(&mut render).ok().stdout.replace("home", "{{ .Release.Namespace }}");
        let text = text.replace(
            "k8s.io }",
            "k8s.io, annotations: { api-approved.kubernetes.io: unapproved } }",
        );
        let files = [
            ("templates/all.yaml", format!("{{{{ $_ := toJson .Values }}}}\n{text}")),
            ("crds/own.yaml", crd("Middleware")),
        ];
        let files = files
            .iter()
            .take(if name == "traefik" { 2 } else { 1 })
            .map(|(path, text)| (*path, &**text));
        workshop.chart(name, &Vec::from_iter(files));
        registry
            .push(prefix, &package(&workshop.path(&format!("charts/{name}")), &workshop.path("")));
    }
}

#[test]
fn it_needs_no_edge_by_hand_and_installs_on_bare_metal_and_on_a_cloud() {
    let (workspace, registry) = (copy("three-clusters"), Registry::start());
    publish_stand_ins(&registry);
    log_in(&workspace, &registry, ENCODED_LOGIN);
    let mirror = format!("--set mirror=oci://{}", registry.host);
    workspace.run(&format!("build --strict {mirror}")).ok();
    workspace.run(&format!("plan -t dev -t prod {mirror}")).ok().outputs(str![[r#"
dev  12 releases in 4 levels  [HASH]
level-0  [HASH]
  cilium                     kube-system      [HASH]
  gateway-api                kube-system      [HASH]
  namespace-longhorn-system  default          [HASH]
  namespace-metallb-system   default          [HASH]
  namespace-shop             default          [HASH]
level-1  [HASH]
  cert-manager               cert-manager     [HASH]
    after cilium: waits for the pod network
  longhorn                   longhorn-system  [HASH]
    after cilium: waits for the pod network
    after namespace-longhorn-system: uses Namespace longhorn-system
  metallb                    metallb-system   [HASH]
    after cilium: waits for the pod network
    after namespace-metallb-system: uses Namespace metallb-system
level-2  [HASH]
  address-pool               metallb-system   [HASH]
    after metallb: uses IPAddressPool, L2Advertisement (metallb.io)
    after namespace-metallb-system: uses Namespace metallb-system
  issuer                     cert-manager     [HASH]
    after cert-manager: uses ClusterIssuer (cert-manager.io)
level-3  [HASH]
  shop                       shop             [HASH]
    after cert-manager: uses Certificate (cert-manager.io); waits for the operator of cert-manager.io
    after cilium: waits for the pod network
    after gateway-api: uses HTTPRoute (gateway.networking.k8s.io)
    after issuer: waits for ClusterIssuer main
    after longhorn: waits for the default StorageClass
    after namespace-shop: uses Namespace shop
  traefik                    traefik          [HASH]
    after address-pool: waits for a load balancer
    after cilium: waits for the pod network
    after gateway-api: declared in after
    after metallb: waits for a load balancer, the operator of metallb.io

prod  8 releases in 3 levels  [HASH]
level-0  [HASH]
  aws-ebs-csi-driver            kube-system   [HASH]
  cert-manager                  cert-manager  [HASH]
  gateway-api                   kube-system   [HASH]
  namespace-shop                default       [HASH]
level-1  [HASH]
  aws-load-balancer-controller  kube-system   [HASH]
    after gateway-api: declared in after
  issuer                        cert-manager  [HASH]
    after cert-manager: uses ClusterIssuer (cert-manager.io)
level-2  [HASH]
  shop                          shop          [HASH]
    after aws-ebs-csi-driver: waits for storage driver ebs.csi.aws.com, the default StorageClass
    after cert-manager: uses Certificate (cert-manager.io); waits for the operator of cert-manager.io
    after gateway-api: uses HTTPRoute (gateway.networking.k8s.io)
    after issuer: waits for ClusterIssuer main
    after namespace-shop: uses Namespace shop
  traefik                       traefik       [HASH]
    after aws-load-balancer-controller: waits for a load balancer
    after gateway-api: declared in after

"#]], "");
    workspace.run(&format!("outdated --exit-code {mirror}")).ok();
    workspace.run(&format!("plan --images {mirror}")).ok().prints(&["nginx:1.29\tshop\n"]);
    workspace.run(&format!("render -o rendered {mirror}")).ok();
    assert!(workspace.read("rendered/prod/issuer/clusterissuer-main.yaml").contains("acme:"));

    for (target, context, lacks) in
        [("dev", "lab", "--no-cni --no-storage --no-balancer"), ("prod", "prod", "--no-storage")]
    {
        let cluster = Cluster::with_nodes(Helm::V4, lacks);
        let current = cluster.kubectl("config current-context").ok().stdout;
        cluster.kubectl(&format!("config rename-context {current} {context}")).ok();
        Run::of(&mut cluster.tierup(&workspace, &format!("apply bundle -t {target}"))).ok();
        assert_eq!(
            cluster.get("namespace shop")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
            "baseline"
        );
        assert_eq!(
            cluster.get("deployment cert-manager -n cert-manager")["spec"]["revisionHistoryLimit"],
            3
        );
        cluster.kubectl("get crd middlewares.middleware.test").exits(1);
    }
}
