//! The small platforms in `tests/scenarios`, which declare no order. Each must install at the first
//! `helmfile apply` and the first `tierup apply` on a cluster with nodes, with Helm's waits, hooks and webhooks on.
//! Under Flux and under Argo CD it must end with the same objects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::gitops::ends_the_same_under_each_controller;
use crate::support::{Cluster, Helm, Run, Workspace, repository};

fn scenarios() -> PathBuf {
    repository().join("tests/scenarios")
}

/// The names in a folder.
fn entries(folder: &Path) -> BTreeSet<String> {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect()
}

/// Builds and installs a scenario with each Helm. A line `# node.py: ARGS` in its recipe says what
/// its cluster lacks.
fn installs(folder: &str) {
    for helm in Helm::BOTH {
        let workspace = Workspace::with(helm);
        workspace.copy_scenario("common");
        workspace.copy_scenario(folder);
        let path = format!("{folder}/recipe.tier");
        let built = workspace.run(&format!("build {path} -o bundle")).ok();
        println!("{}{}", built.stdout, built.stderr);
        let recipe = workspace.read(&path);
        let node_args = recipe.lines().find_map(|line| line.strip_prefix("# node.py: "));
        let cluster = || Cluster::with_nodes(helm, node_args.unwrap_or_default());
        let by_helmfile = cluster();
        by_helmfile.install(&workspace);
        match helm {
            Helm::V3 => drop(by_helmfile),
            Helm::V4 => ends_the_same_under_each_controller(
                &workspace,
                &path,
                by_helmfile,
                node_args.unwrap_or_default(),
            ),
        }
        Run::of(&mut cluster().tierup(&workspace, "apply bundle")).ok();
    }
}

/// A test for each scenario, named as its folder with `_` for `-`.
macro_rules! scenarios {
    ($($name:ident,)*) => {
        const TESTED: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                installs(&stringify!($name).replace('_', "-"));
            }
        )*
    };
}

scenarios! {
    a_certificate,
    a_configmap,
    a_mutual,
    a_secret,
    a_serial,
    a_sibling,
    b_issuer_sibling,
    b_issuer_unmounted,
    c_default_class,
    c_first_consumer,
    d_balancer_webhook,
    d_metallb,
    e_cni,
    e_cni_cycle,
    g_apiservice,
    h_own_object,
    h_pods,
    h_siblings,
    h_split_crds,
    i_gateway_cycle,
    i_rbac,
    j_migration,
}

#[test]
fn every_folder_has_a_test() {
    let tested = TESTED.iter().map(|name| name.replace('_', "-"));
    assert_eq!(entries(&scenarios()), tested.chain(["common".into()]).collect());
}

/// Waits until the report has one line for each of these, which holds it, and no other line.
#[track_caller]
fn comes_to_report(cluster: &Cluster, parts: &[&str]) {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let stuck = cluster.stuck();
        if stuck.lines().count() == parts.len() && parts.iter().all(|it| stuck.contains(it)) {
            return;
        }
        assert!(Instant::now() < deadline, "expected {parts:#?}, but the report is:\n{stuck}");
        thread::sleep(Duration::from_millis(100));
    }
}

/// The scenarios prove something only if the simulated nodes hold back what real ones would.
#[test]
fn a_pod_waits_until_each_of_its_needs_is_met() {
    let cluster = Cluster::with_nodes(Helm::V4, "--no-cni --no-storage --no-balancer");
    let create = |manifests: &str| drop(cluster.send("create", manifests).ok());
    let run = |name: &str, spec: &str| {
        create(&format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec: {{{spec}}}"));
    };
    let operate = |image: &str| {
        let container =
            format!("{{name: main, image: registry.invalid/{image}, args: [disk.test]}}");
        run(&image.replace('/', "-"), &format!("nodeName: node-0, containers: [{container}]"));
    };
    let workspace = Workspace::new();
    workspace.copy_scenario("common");
    let kinds = "crds={bitnami.com/v1alpha1/SealedSecret/Namespaced,\
        postgresql.cnpg.io/v1/Cluster/Namespaced,metallb.io/v1beta1/IPAddressPool/Namespaced}";
    let mut render = workspace.program("helm");
    create(&Run::of(render.args(["template", "common/part", "--set", kinds])).ok().stdout);
    cluster.kubectl("wait --for condition=Established crd --all").ok();

    create(
        "
apiVersion: v1
kind: List
items:
  - {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: token}}
  - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}, spec: {storage: {size: 1Gi, storageClass: disk}}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web, annotations: {sim.test/needs-services: default/db-rw}}
    spec:
      nodeName: node-0
      containers: [{name: main, image: registry.invalid/web, envFrom: [{secretRef: {name: token}}, {secretRef: {name: db-app}}]}]
",
    );
    let address = "Service default/web waits for a load balancer";
    let all = "Pod default/web waits for Service default/db-rw, a CNI, secret db-app, secret token";
    comes_to_report(&cluster, &[address, all]);

    let agent = "containers: [{name: main, image: registry.invalid/cilium}]";
    run("cni", &format!("nodeName: node-0, hostNetwork: true, {agent}"));
    for image in ["sealed-secrets-controller", "cloudnative-pg", "metallb/controller"] {
        operate(image);
    }
    comes_to_report(
        &cluster,
        &[
            address,
            "Pod default/web waits for Service default/db-rw\n",
            "Cluster default/db waits for Pod db-1",
            "Pod default/db-1 waits for a node",
            "PersistentVolumeClaim default/db-1 waits for StorageClass disk",
        ],
    );

    create(
        "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: disk}\nprovisioner: disk.test",
    );
    create("apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nmetadata: {name: pool}");
    comes_to_report(&cluster, &[]);
    cluster.kubectl("wait --for condition=Ready pod/web clusters/db").ok();
}
