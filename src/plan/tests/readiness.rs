//! The rules that order releases by what they need in order to become ready.

use super::{Plan, Rendered, crd, custom, object, outline, plan_of, release, webhook};

/// Each release's further fields, and its objects.
type Platform<'a> = [(&'a str, Vec<String>)];

/// A Deployment, with further fields of its pod and of its container.
pub fn pods(name: &str, pod: &str, container: &str) -> String {
    let spec = format!("spec: {{template: {{spec: {{containers: [{{{container}}}], {pod}}}}}}}");
    object("apps/v1", "Deployment", name, &spec)
}

pub fn mounts(secret: &str) -> String {
    format!("volumes: [{{secret: {{secretName: {secret}}}}}]")
}

fn annotated(object: String, annotations: &str) -> String {
    object.replacen("metadata: {", &format!("metadata: {{annotations: {{{annotations}}}, "), 1)
}

fn job(pod: &str, container: &str) -> String {
    pods("job", pod, container).replace("apps/v1", "batch/v1").replace("Deployment", "Job")
}

fn mutating(resource: &str, rest: &str) -> String {
    webhook("", resource)
        .replace("Validating", "Mutating")
        .replace("{rules", &format!("{{{rest}rules"))
}

/// Plans releases `a`, `b` and so on, in one namespace.
fn planned(releases: &Platform) -> tierup_lang::Result<Plan> {
    let one = |(key, (fields, objects)): (char, &(&str, Vec<String>))| {
        release(&key.to_string(), &format!("namespace = \"shop\"\n{fields}"), objects)
    };
    let releases: Vec<Rendered> = ('a'..).zip(releases).map(one).collect();
    plan_of("", &releases, &[])
}

/// The outline, then each diagnostic.
fn verdict(releases: &Platform) -> String {
    match planned(releases) {
        Ok(plan) => plan
            .warnings
            .iter()
            .fold(outline(&plan), |text, it| text + "; " + &it.diagnostic().message),
        Err(error) => String::from_iter(error.0.into_iter().map(|it| it.message)),
    }
}

#[track_caller]
fn check(cases: &[(&Platform, &str)]) {
    for (releases, expected) in cases {
        assert_eq!(verdict(releases), *expected, "{releases:#?}");
    }
}

#[test]
fn a_release_follows_what_its_pods_mount() {
    let secret = |name| object("v1", "Secret", name, "");
    let user = |name| pods(&format!("uses-{name}"), &mounts(name), "");
    let elsewhere = secret("x").replace("name: x", "name: x, namespace: default");
    let fleeting = annotated(
        secret("x"),
        "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded",
    );
    let unknown_maker = object("example.test/v1", "B", "one", "spec: {secretName: x}");
    check(&[
        (&[("", vec![user("x")]), ("", vec![secret("x")])], "b | a<b"),
        (&[("", vec![user("x")]), ("", vec![elsewhere])], "a b"),
        (&[("", vec![user("x")]), ("", vec![fleeting])], "a b"),
        (&[("", vec![user("x")]), ("makes = [\"Secret/x\"]", vec![])], "b | a<b"),
        (
            &[("", vec![user("x")]), ("", vec![unknown_maker]), ("", vec![crd("B")])],
            "c | b<c | a<b",
        ),
        (
            &[
                ("", vec![user("x").replace("uses-x", "one, namespace: default")]),
                ("makes = [\"Secret/*/x\"]", vec![]),
            ],
            "b | a<b",
        ),
        (&[("not_after = [\"b\"]", vec![user("x")]), ("", vec![secret("x")])], "a b"),
        (&[("before = [\"b\"]", vec![]), ("", vec![])], "a | b<a"),
        (&[("", vec![user("x"), secret("z")]), ("", vec![user("z"), secret("x")])], "a b"),
        (
            &[
                ("", vec![user("x"), secret("z"), custom("C")]),
                ("", vec![user("z"), secret("x")]),
                ("", vec![crd("C")]),
            ],
            "c | a<c b<c",
        ),
        (
            &[("", vec![user("x"), crd("A")]), ("", vec![secret("x"), custom("A")])],
            "a-crds | b<a-crds | a<a-crds<b",
        ),
        (
            &[("", vec![user("x")]), ("needs = [\"a\"]", vec![secret("x")])],
            "these releases form a cycle: a -> b -> a",
        ),
        (&[("wait = false", vec![user("x")]), ("needs = [\"a\"]", vec![secret("x")])], "a | b<a"),
        (
            &[("", vec![job(&mounts("x"), "")]), ("needs = [\"a\"]", vec![secret("x")])],
            "a | b<a; these releases may wait for each other: a -> b -> a",
        ),
    ]);
}

#[test]
fn a_release_follows_the_issuer_and_the_operator_of_its_certificate() {
    let kinds = ["Certificate", "Issuer"]
        .map(|kind| crd(kind).replace("example.test", "cert-manager.io"))
        .to_vec();
    let spec = "spec: {secretName: x, issuerRef: {name: one}}";
    let certificate = object("cert-manager.io/v1", "Certificate", "one", spec);
    let issuer = object("cert-manager.io/v1", "Issuer", "one", "");
    let (operator, user) =
        (pods("operator", "", "image: cert-manager-controller"), pods("user", &mounts("x"), ""));
    check(&[
        (
            &[
                ("", vec![user]),
                ("", vec![certificate.clone()]),
                ("", vec![issuer]),
                ("", vec![operator]),
                ("", kinds.clone()),
            ],
            "d e | c<d<e | b<c<d<e | a<b<c<d",
        ),
        (
            &[("", vec![certificate]), ("", kinds)],
            "b | a<b; release `a` names the Issuer `one`, which no release renders",
        ),
    ]);
}

#[test]
fn a_release_follows_its_storage_its_address_and_its_network() {
    let class = |mode| {
        let rest = format!("provisioner: disk.test, volumeBindingMode: {mode}");
        object("storage.k8s.io/v1", "StorageClass", "fast", &rest)
    };
    let claim = object("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: fast}");
    let consumer = pods("user", "volumes: [{persistentVolumeClaim: {claimName: data}}]", "");
    let driver = pods("driver", "", "args: [--name=disk.test]");
    let balanced = object("v1", "Service", "in", "spec: {type: LoadBalancer}");
    let on_host = "hostNetwork: true, tolerations: [{operator: Exists}]";
    let agent =
        pods("agent", &format!("{on_host}, volumes: [{{hostPath: {{path: /etc/cni/net.d}}}}]"), "");
    let (web, in_b) = (pods("web", "", ""), object("v1", "ConfigMap", "one, namespace: other", ""));
    check(&[
        (
            &[("", vec![claim.clone()]), ("", vec![class("Immediate")]), ("", vec![driver])],
            "b c | a<b<c",
        ),
        (
            &[
                ("", vec![claim.clone()]),
                ("", vec![consumer.clone()]),
                ("", vec![class("Immediate")]),
            ],
            "c | a<c | b<a",
        ),
        (
            &[
                ("", vec![claim.clone()]),
                ("", vec![consumer]),
                ("", vec![class("WaitForFirstConsumer")]),
            ],
            "c | a<c b<c",
        ),
        (
            &[("", vec![claim]), ("", vec![class("WaitForFirstConsumer")])],
            "b | a<b; release `a` waits for the claim `data`, which no pod of the bundle mounts",
        ),
        (
            &[
                (
                    "",
                    vec![pods("web", "nodeSelector: {feature.node.kubernetes.io/usb: 'true'}", "")],
                ),
                ("", vec![pods("nfd", "", "image: node-feature-discovery")]),
            ],
            "b | a<b",
        ),
        (
            &[
                ("", vec![pods("web", "runtimeClassName: gpu", "")]),
                ("makes = [\"RuntimeClass/gpu\"]", vec![]),
            ],
            "b | a<b",
        ),
        (&[("", vec![balanced]), ("roles = [\"load-balancer\"]", vec![])], "b | a<b"),
        (
            &[
                ("", vec![web.clone()]),
                ("", vec![agent.clone()]),
                ("", vec![pods("host", on_host, "")]),
            ],
            "b c | a<b",
        ),
        (
            &[("", vec![agent.clone(), custom("B")]), ("", vec![web.clone(), crd("B")])],
            "b-crds | a<b-crds | b<a<b-crds",
        ),
        (
            &[("needs = [\"b\"]", vec![agent.clone()]), ("", vec![web.clone()])],
            "b | a<b; these releases may wait for each other: b -> a -> b",
        ),
    ]);
    let releases =
        [release("a", "", &[agent, in_b]), release("b", "namespace = \"other\"", &[web])];
    assert_eq!(outline(&plan_of("", &releases, &[]).unwrap()), "b-crds | a<b-crds | b<a<b-crds");
}

#[test]
fn a_release_follows_the_webhooks_that_it_asks_for() {
    let pod = |metadata: &str| {
        pods("web", "", "")
            .replace("template: {", &format!("template: {{metadata: {{{metadata}}}, "))
    };
    let opt_in = mutating("pods", "objectSelector: {matchLabels: {mesh: 'on'}}, ");
    let of_project = mutating("pods", "name: injector.linkerd.io, ");
    let balanced = object("v1", "Service", "in", "spec: {type: LoadBalancer}");
    let config = object("v1", "ConfigMap", "one", "");
    check(&[
        (&[("", vec![pod("labels: {mesh: 'on'}")]), ("", vec![opt_in.clone()])], "b | a<b"),
        (&[("", vec![pod("")]), ("", vec![opt_in])], "a b"),
        (
            &[
                ("", vec![pod("annotations: {linkerd.io/inject: enabled}")]),
                ("", vec![of_project.clone()]),
            ],
            "b | a<b",
        ),
        (
            &[
                ("", vec![pod("annotations: {linkerd.io/inject: disabled}")]),
                ("", vec![of_project]),
            ],
            "a b",
        ),
        (&[("", vec![balanced]), ("", vec![mutating("services", "")])], "b | a<b"),
        (
            &[
                ("", vec![custom("C")]),
                ("", vec![webhook("example.test", "cs")]),
                ("", vec![crd("C")]),
            ],
            "b c | a<b<c",
        ),
        (
            &[
                ("", vec![webhook("", "configmaps").replace("[configmaps]", "['configmaps/*']")]),
                ("", vec![config]),
            ],
            "a<b b",
        ),
    ]);
}

#[test]
fn a_preference_gives_way_and_is_never_an_error() {
    let service = |name| object("v1", "Service", name, "");
    let calls = |name| pods(&format!("calls-{name}"), "", &format!("args: ['http://{name}']"));
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "Role",
        "one",
        "rules: [{apiGroups: [example.test], resources: [bs], verbs: [watch]}]",
    );
    let watcher = vec![role.clone(), pods("watcher", "", "")];
    check(&[
        (&[("", vec![calls("b")]), ("", vec![service("b")])], "b | a<b"),
        (&[("", vec![calls("b")]), ("needs = [\"a\"]", vec![service("b")])], "a | b<a"),
        (&[("", vec![calls("b"), service("a")]), ("", vec![calls("a"), service("b")])], "a b"),
        (
            &[
                ("", vec![calls("b"), service("a")]),
                ("", vec![job("", "args: ['http://a']"), service("b")]),
            ],
            "a | b<a",
        ),
        (&[("", watcher.clone()), ("", vec![crd("B")])], "b | a<b"),
        (&[("", watcher), ("needs = [\"a\"]", vec![crd("B")])], "b-crds | a<b-crds | b<a<b-crds"),
        (&[("", vec![role]), ("", vec![crd("B")])], "a b"),
    ]);
}

#[test]
fn a_wait_that_helm_would_never_end_is_refused() {
    let (secret, user) = (
        |name| object("v1", "Secret", name, ""),
        |name| job(&mounts(name), "").replace("job", &format!("job-{name}")),
    );
    let before = |object, weight| {
        annotated(object, &format!("helm.sh/hook: pre-install, helm.sh/hook-weight: '{weight}'"))
    };
    let after = |object| annotated(object, "helm.sh/hook: post-install");
    let web = pods("web", &mounts("x"), "");
    let stuck_hook =
        "release `a` cannot become ready: the pre-install Job `job-x` waits for Secret x";
    let stuck_web = "release `a` cannot become ready: the Deployment `web` waits for Secret x";
    check(&[
        (&[("", vec![before(user("x"), 0), secret("x")])], stuck_hook),
        // Hooks of one weight run by name.
        (&[("", vec![before(user("x"), 0), before(secret("x"), 0)])], stuck_hook),
        (&[("", vec![before(user("x"), 0), before(secret("x"), -1)])], "a"),
        (&[("", vec![after(user("x")), secret("x")])], "a"),
        (&[("", vec![web.clone(), after(secret("x"))])], stuck_web),
        (
            &[("", vec![web.clone(), after(job("", "args: ['kubectl create secret generic x']"))])],
            &format!("a; {}", stuck_web.replace("cannot", "may not")),
        ),
        (&[("wait = false", vec![web.clone(), after(secret("x"))])], "a"),
        (
            &[
                ("", vec![before(user("x"), 0), secret("z")]),
                ("", vec![secret("x"), pods("web", &mounts("z"), "")]),
            ],
            "a b",
        ),
        (
            &[
                ("", vec![before(user("x"), 0), secret("z")]),
                ("", vec![secret("x"), before(user("z"), 0)]),
            ],
            &format!("{stuck_hook}{}", stuck_hook.replace("`a`", "`b`").replace('x', "z")),
        ),
    ]);
}

#[test]
fn a_secret_that_nothing_renders_may_come_from_an_unknown_kind() {
    let order = |name, spec: &str| {
        let maker = object("example.test/v1", "B", name, &format!("spec: {{{spec}}}"));
        let user = pods("web", &mounts("db-login"), "");
        verdict(&[("", vec![user]), ("", vec![maker]), ("", vec![crd("B")])])
    };
    for (name, spec) in [
        ("db", ""),
        ("db-login", ""),
        ("one", "target: {name: db-login}"),
        ("one", "connectionSecret: db-login"),
        ("one", "outputSecretRef: {name: db-login}"),
    ] {
        assert_eq!(order(name, spec), "c | b<c | a<b", "{name} {spec}");
    }
    for (name, spec) in [("d", ""), ("one", "passwordSecretRef: {name: db-login, key: a}")] {
        assert_eq!(order(name, spec), "a c | b<c", "{name} {spec}");
    }
}

#[test]
fn a_claim_follows_its_volume_or_its_driver_under_any_name() {
    let claim = |spec| object("v1", "PersistentVolumeClaim", "data", &format!("spec: {{{spec}}}"));
    let named = claim("storageClassName: fast");
    let class = |rest| object("storage.k8s.io/v1", "StorageClass", "fast", rest);
    let default = annotated(
        class("volumeBindingMode: WaitForFirstConsumer"),
        "storageclass.kubernetes.io/is-default-class: 'true'",
    );
    let volume = object("v1", "PersistentVolume", "one", "spec: {storageClassName: fast}");
    let driver = |name| pods(name, "", "env: [{name: PROVISIONER_NAME, value: nfs}]");
    let older = annotated(claim(""), "volume.beta.kubernetes.io/storage-class: fast");
    check(&[
        (&[("", vec![named.clone()]), ("", vec![volume])], "b | a<b"),
        (&[("", vec![older]), ("", vec![class("")])], "b | a<b"),
        (
            &[
                ("", vec![named, class("provisioner: nfs")]),
                ("", vec![driver("one")]),
                ("needs = [\"a\"]", vec![driver("two")]),
            ],
            "b | a<b | c<a",
        ),
        (
            &[("", vec![claim(""), default])],
            "a; release `a` waits for the claim `data`, which no pod of the bundle mounts",
        ),
    ]);
}

#[test]
fn helm_does_not_wait_for_a_stateful_set_that_is_updated_on_delete() {
    let vault = pods("vault", &mounts("x"), "")
        .replace("Deployment", "StatefulSet")
        .replace("{template", "{updateStrategy: {type: OnDelete}, template");
    let secret = object("v1", "Secret", "x", "");
    check(&[
        (&[("", vec![vault.clone()]), ("", vec![secret.clone()])], "b | a<b"),
        (&[("", vec![vault]), ("needs = [\"a\"]", vec![secret])], "a | b<a"),
    ]);
}

#[test]
fn what_cannot_end_without_an_answer_goes_after_or_beside_its_host() {
    let service = |name| object("v1", "Service", name, "");
    let hook = |event, url| {
        annotated(job("", &format!("args: ['{url}']")), &format!("helm.sh/hook: {event}"))
    };
    let seeds = vec![hook("post-install", "redis://b"), object("v1", "Secret", "x", "")];
    let store = vec![pods("store", &mounts("x"), ""), service("b")];
    let guarded = [store.clone(), vec![webhook("example.test", "cs")]].concat();
    let waits = pods("web", "initContainers: [{args: ['redis://b']}]", "");
    let calls_back = pods("store", "", "args: ['http://a']");
    let calls_a = hook("post-install", "http://a").replace("name: job", "name: other");
    check(&[
        (&[("", seeds.clone()), ("", store.clone())], "a b"),
        (&[("", seeds.clone()), ("", guarded)], "a | b<a"),
        (&[("", seeds.clone()), ("needs = [\"a\"]", store)], "a | b<a"),
        (&[("", [seeds, vec![service("a")]].concat()), ("", vec![calls_a, service("b")])], "a b"),
        (&[("", vec![waits, service("a")]), ("", vec![calls_back, service("b")])], "b | a<b"),
        (&[("", vec![hook("pre-install", "http://a"), service("a")])], "a"),
        (
            &[("", vec![hook("pre-install", "redis://a"), service("a")])],
            "a; release `a` may not become ready: the pre-install Job `job` waits for Service a",
        ),
    ]);
}

/// With a search of all edges for each call, this would not end in any useful time.
#[test]
fn two_hundred_releases_that_all_wait_for_each_others_hosts_go_side_by_side() {
    let keys = Vec::from_iter((0..200).map(|number| format!("r{number:03}")));
    let urls = Vec::from_iter(keys.iter().map(|key| format!("'redis://{key}'"))).join(", ");
    let caller = |key: &String| {
        let pods = pods(key, &format!("initContainers: [{{args: [{urls}]}}]"), "");
        release(key, "namespace = \"shop\"", &[pods, object("v1", "Service", key, "")])
    };
    let plan = plan_of("", &Vec::from_iter(keys.iter().map(caller)), &[]).unwrap();
    assert_eq!(plan.levels.len(), 1);
    assert!(plan.levels[0].iter().all(|it| plan.order.beside(it.id).len() == 199));
}

#[test]
fn a_job_that_needs_a_later_release_is_not_waited_for() {
    let later = vec![object("v1", "Service", "b", ""), object("v1", "Secret", "x", "")];
    for (fields, job, expected) in [
        ("", job("", ""), true),
        ("", job("", "args: ['redis://b']"), false),
        ("not_after = [\"b\"]", job(&mounts("x"), ""), false),
    ] {
        let plan = planned(&[(fields, vec![job]), ("needs = [\"a\"]", later.clone())]).unwrap();
        assert_eq!(plan.levels[0][0].can_await_jobs, expected, "{fields}");
    }
}

#[test]
fn a_pod_cannot_mount_a_hook_that_helm_has_deleted() {
    let secret = object("v1", "Secret", "x", "");
    let fleeting = annotated(
        secret.clone(),
        "helm.sh/hook: pre-install, helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: hook-succeeded",
    );
    let web = pods("web", &mounts("x"), "");
    let hook = annotated(job(&mounts("x"), ""), "helm.sh/hook: pre-install");
    check(&[
        (
            &[("", vec![web.clone(), fleeting.clone()])],
            "release `a` cannot become ready: the Deployment `web` waits for the pre-install Secret `x`",
        ),
        (&[("", vec![web, hook, fleeting, secret])], "a"),
    ]);
}

#[test]
fn a_misspelt_kind_in_makes_gets_a_warning() {
    check(&[
        (&[("makes = [\"A/x\", \"Secret/x\"]", vec![crd("A")])], "a"),
        (
            &[("makes = [\"Secrets/x\"]", vec![])],
            "a; release `a` has `Secrets/x` in `makes`, but nothing serves the kind Secrets",
        ),
    ]);
}

#[test]
fn a_webhook_that_is_a_pre_install_hook_gets_a_warning_if_it_matches_its_chart() {
    let chart = |event| {
        let client = "{clientConfig: {service: {name: a, namespace: shop}}, rules";
        let guard = webhook("apps", "deployments").replace("{rules", client);
        let guard = annotated(guard, &format!("helm.sh/hook: {event}"));
        vec![guard, object("v1", "Service", "a", ""), pods("web", "", "")]
    };
    check(&[
        (&[("", chart("post-install"))], "a"),
        (
            &[("", chart("pre-install"))],
            "a; release `a` may not install: the pre-install ValidatingWebhookConfiguration `deployments` intercepts the Deployment `web`",
        ),
    ]);
}
