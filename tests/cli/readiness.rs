//! What a first install waits for, beyond the scenarios: Jobs, hooks, and a chart's own webhook.

use snapbox::str;

use crate::support::yaml::{config_map, crd, custom};
use crate::support::{Cluster, Helm, Run, Workspace};

const MOUNTS_TOKEN: &str = "volumes: [{name: token, secret: {secretName: token}}]";

fn workload(kind: &str, annotations: &str, pod: &str) -> String {
    let (api, own) = match kind {
        "Job" => ("batch/v1", "restartPolicy: Never"),
        _ => ("apps/v1", "restartPolicy: Always"),
    };
    let selector = if kind == "Job" { "" } else { "selector: {matchLabels: {app: web}}" };
    format!(
        "apiVersion: {api}\nkind: {kind}\nmetadata: {{name: web, annotations: {{{annotations}}}}}\nspec:\n  {selector}
  template:\n    metadata: {{labels: {{app: web}}, annotations: {{sim.test/delay: '2'}}}}
    spec: {{{own}, containers: [{{name: main, image: registry.invalid/web}}], {pod}}}\n"
    )
}

fn token(annotations: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{name: token, annotations: {{{annotations}}}}}\n"
    )
}

/// An operator whose fail-closed webhooks intercept its two kinds, and an object of each. `Gadget`
/// sorts before the kinds of webhook configurations, and `Widget` after them.
fn operator() -> String {
    let configuration = |kind: &str| {
        format!(
            "apiVersion: admissionregistration.k8s.io/v1\nkind: {kind}WebhookConfiguration\nmetadata: {{name: own}}
webhooks:\n  - name: own.example.test\n    admissionReviewVersions: [v1]\n    sideEffects: None
    clientConfig: {{service: {{name: web, namespace: operator}}}}
    rules: [{{operations: [CREATE, UPDATE], apiGroups: [gadget.test, widget.test], apiVersions: [v1], resources: ['*']}}]\n"
        )
    };
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}, ports: [{port: 443}]}\n";
    let webhooks = ["Mutating", "Validating"].map(configuration).join("---\n");
    [
        workload("Deployment", "", ""),
        service.into(),
        webhooks,
        custom("Gadget", "g"),
        custom("Widget", "w"),
    ]
    .join("---\n")
}

fn with_operator(helm: Helm) -> Workspace {
    let workspace = Workspace::with(helm);
    let crds = [crd("Gadget"), crd("Widget")].join("---\n");
    workspace.release(
        "operator",
        "timeout = 30",
        &[("crds/all.yaml", &crds), ("templates/all.yaml", &operator())],
    );
    workspace
}

#[test]
fn objects_that_their_own_webhook_would_refuse_install_from_a_chart_or_manifests() {
    for helm in Helm::BOTH {
        for is_chart in [true, false] {
            let (workspace, cluster) = (with_operator(helm), Cluster::with_nodes(helm, ""));
            if !is_chart {
                workspace.recipe("release operator { manifests = [\"charts/operator/*/all.yaml\"], timeout = 30 }");
            }
            workspace.build().never_says("warning");
            crate::install::installs_at_once(&workspace, &cluster);
            cluster.helmfile(&workspace, "-f bundle/helmfile.yaml destroy").ok();
            let left = cluster.kubectl(
                "get mutatingwebhookconfigurations,validatingwebhookconfigurations -o name",
            );
            assert_eq!(left.ok().stdout, "");
        }
    }
}

#[test]
fn a_release_that_has_such_objects_already_keeps_every_one() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (with_operator(helm), Cluster::with_nodes(helm, ""));
        // As its users install the plain chart: the first try fails, and a later one finds the webhook ready.
        let plain = || {
            let arguments =
                ["upgrade", "--install", "operator", "--namespace=operator", "--create-namespace"];
            Run::of(cluster.program("helm").args(arguments).arg(workspace.path("charts/operator")))
        };
        cluster.kubectl("cordon -l kubernetes.io/hostname").ok();
        plain().exits(1).reports(&["failed calling webhook"]);
        cluster.kubectl("uncordon -l kubernetes.io/hostname").ok();
        cluster.kubectl("wait deployment/web --namespace operator --for condition=Available").ok();
        plain().ok();
        let identities = || {
            let kinds =
                "gadgets,widgets,mutatingwebhookconfigurations,validatingwebhookconfigurations";
            cluster
                .kubectl(&format!("get {kinds} --all-namespaces -o jsonpath={{..uid}}"))
                .ok()
                .stdout
        };
        let before = identities();
        assert_eq!(before.split(' ').count(), 4);
        workspace.build();
        cluster.helmfile(&workspace, "-f bundle/helmfile.yaml sync").ok();
        assert_eq!(identities(), before);
    }
}

#[test]
fn a_job_ends_before_what_follows_it_starts() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::with_nodes(helm, ""));
        workspace
            .release("migrate", "", &[("templates/job.yaml", &workload("Job", "", ""))])
            .release(
                "app",
                "needs = [\"migrate\"]",
                &[("templates/a.yaml", &config_map("a", "a: b"))],
            )
            .build();
        cluster.install(&workspace);
        let (job, follower) =
            (cluster.get("job web -n migrate"), cluster.get("configmap a -n app"));
        let ended = job["status"]["completionTime"].as_str().expect("the Job has ended");
        assert!(ended <= follower["metadata"]["creationTimestamp"].as_str().unwrap());
    }
}

#[test]
fn a_job_is_not_awaited_where_that_would_fail_or_serve_nobody() {
    let job = workload("Job", "", "");
    let with = |field: &str| job.replacen("spec:\n", &format!("spec:\n  {field}\n"), 1);
    let needs = "needs = [\"migrate\"]";
    for (job, fields, is_awaited) in [
        (with("ttlSecondsAfterFinished: 60"), needs, true),
        (with("ttlSecondsAfterFinished: 0"), needs, false),
        (with("suspend: true"), needs, false),
        (workload("Job", "", MOUNTS_TOKEN), needs, false),
        (job.clone(), "", false),
    ] {
        let workspace = Workspace::new();
        workspace
            .release("migrate", "namespace = \"app\"", &[("templates/job.yaml", &job)])
            .release("app", fields, &[("templates/a.yaml", &token(""))])
            .build();
        let text = String::from_iter(
            workspace.tree("bundle").values().map(|it| String::from_utf8_lossy(it)),
        );
        assert_eq!(text.contains("waitForJobs: true"), is_awaited, "{job}");
    }
}

/// The recipe line that the advice at `position` of an error gives.
fn advice(error: &Run, position: usize) -> String {
    let help = error.stderr.lines().filter(|line| line.contains("= help:")).nth(position).unwrap();
    help.split('`').nth(1).unwrap().into()
}

#[test]
fn a_release_that_cannot_become_ready_is_refused_with_a_remedy_that_works() {
    let (before, after) = ("helm.sh/hook: pre-install", "helm.sh/hook: post-install");
    let hook = workload("Job", before, MOUNTS_TOKEN);
    let (web, late) =
        (workload("Deployment", "", MOUNTS_TOKEN), format!("{before}, helm.sh/hook-weight: '5'"));
    let cases = [
        (&hook, token(""), 0),
        (&hook, token(&late), 0),
        (&web, token(after), 0),
        (&web, token(after), 1),
    ];
    let workspace = Workspace::new();
    let mut amendments = String::new();
    for (number, (waiter, secret, position)) in cases.into_iter().enumerate() {
        let (key, files) = (
            format!("r{number}"),
            [("templates/a.yaml", &**waiter), ("templates/b.yaml", &secret)],
        );
        let error = Workspace::new().release(&key, "", &files).run("build").exits(1);
        amendments += &format!("amend {key} {{ {} }}\n", advice(&error, position));
        workspace.release(&key, "timeout = 30", &files);
    }
    workspace.run("build").exits(1).outputs("", str![[r#"
rendered r0
rendered r1
rendered r2
rendered r3
error: release `r0` cannot become ready: the pre-install Job `web` waits for Secret token
 --> recipe.tier:1:1
  |
1 | release r0 {
  | ^^^^^^^^^^
  |
  = note: Helm creates the Secret `token` in r0/templates/b.yaml only once that wait is over
  = help: run the hook later: add `patches = [{ kind = "Job", name = "web", merge.metadata.annotations."helm.sh/hook" = "post-install,pre-upgrade" }]` to `r0`
  = help: or move what it waits for to a release of its own
error: release `r1` cannot become ready: the pre-install Job `web` waits for Secret token
 --> recipe.tier:5:1
  |
5 | release r1 {
  | ^^^^^^^^^^
  |
  = note: Helm creates the pre-install Secret `token` in r1/templates/b.yaml only once that wait is over
  = help: have that run first: add `patches = [{ kind = "Secret", name = "token", merge.metadata.annotations."helm.sh/hook-weight" = "-1000" }]` to `r1`
error: release `r2` cannot become ready: the Deployment `web` waits for Secret token
 --> recipe.tier:9:1
  |
9 | release r2 {
  | ^^^^^^^^^^
  |
  = note: Helm creates the post-install Secret `token` in r2/templates/b.yaml only once that wait is over
  = help: set `wait = false` on `r2`
  = help: or run that hook first: add `patches = [{ kind = "Secret", name = "token", merge.metadata.annotations."helm.sh/hook" = "pre-install" }]` to `r2`
error: release `r3` cannot become ready: the Deployment `web` waits for Secret token
  --> recipe.tier:13:1
   |
13 | release r3 {
   | ^^^^^^^^^^
   |
   = note: Helm creates the post-install Secret `token` in r3/templates/b.yaml only once that wait is over
   = help: set `wait = false` on `r3`
   = help: or run that hook first: add `patches = [{ kind = "Secret", name = "token", merge.metadata.annotations."helm.sh/hook" = "pre-install" }]` to `r3`

"#]]);
    workspace.recipe(&(workspace.read("recipe.tier") + &amendments)).build();
    Helm::BOTH.into_iter().for_each(|helm| Cluster::with_nodes(helm, "").install(&workspace));
}

#[test]
fn explain_shows_what_a_release_waits_for_and_an_unknown_issuer_is_a_warning() {
    let workspace = Workspace::new();
    let certificate = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: web}
spec: {secretName: token, issuerRef: {kind: ClusterIssuer, name: public}}\n";
    let web = workload("Deployment", "", &format!("serviceAccountName: runner, {MOUNTS_TOKEN}"));
    workspace
        .recipe("bundle { cluster_apis = [\"cert-manager.io/v1/Certificate\"] }\n")
        .release("certs", "namespace = \"web\"", &[("templates/a.yaml", certificate)])
        .release("cni", "roles = [\"network\"]", &[("templates/a.yaml", &config_map("a", "a: b"))])
        .release("web", "", &[("templates/a.yaml", &web)]);
    workspace.run("plan").ok().outputs(
        str![[r#"
default  3 releases in 2 levels  [HASH]
level-0  [HASH]
  certs  web  [HASH]
  cni    cni  [HASH]
level-1  [HASH]
  web    web  [HASH]
    after certs: waits for Secret token
    after cni: waits for the pod network

"#]],
        str![[r#"
rendered certs
rendered cni
rendered web
warning: release `certs` names the ClusterIssuer `public`, which no release renders
 --> recipe.tier:2:1
  |
2 | release certs {
  | ^^^^^^^^^^^^^
  |
  = note: the Certificate `web` in certs/templates/a.yaml cannot become ready without it
  = help: add it, such as in a `manifests` release, or correct the name
  = help: or, if the cluster has it, write `bundle { cluster_objects = ["ClusterIssuer/public"] }`

"#]],
    );
    workspace.edit(
        "recipe.tier",
        "bundle {",
        "bundle { cluster_objects = [\"ClusterIssuer/public\"],",
    );
    workspace.build().never_says("warning");
    workspace.run("explain web").ok().outputs(
        str![[r#"
chart = "./charts/web"
  recipe.tier:11  set "./charts/web"

web is in level-1
  after certs (level-0): waits for Secret token
  after cni (level-0): waits for the pod network
It waits for
  ClusterIssuer public, from nothing in the bundle (for Deployment web)
  Secret token, from certs (for Deployment web)
  ServiceAccount runner, from nothing in the bundle (for Deployment web)
  the operator of cert-manager.io, from nothing in the bundle (for Deployment web)
  the pod network, from cni (for Deployment web)

"#]],
        "",
    );
}

#[test]
fn a_deadlock_is_refused_with_its_path() {
    let workspace = Workspace::new();
    workspace
        .release(
            "db",
            "namespace = \"web\", needs = [\"web\"]",
            &[("templates/a.yaml", &token(""))],
        )
        .release("web", "", &[("templates/a.yaml", &workload("Deployment", "", MOUNTS_TOKEN))]);
    workspace.run("plan").exits(1).outputs(
        "",
        str![[r#"
rendered db
rendered web
error: these releases form a cycle: web -> db -> web
 --> recipe.tier:5:1
  |
3 |   namespace = "web", needs = ["web"]
  |                               ----- `db` needs `web`: declared in needs
4 | }
5 | release web {
  | ^^^^^^^^^^^ `web` needs `db`: waits for Secret token
  |
  = help: remove one of these reasons, or move the objects behind it to a release of their own
  = help: or set `wait = false` on `web`, if it is no hook that waits
  = help: or, if `web` does without that, give it `not_after = ["db"]`

"#]],
    );
}
