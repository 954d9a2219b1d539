//! The form of the components, what they do beside each other, and the manual's account of them.

use std::path::Path;

use tierup_lang::{ChartSource, Recipe, RemoteChart, Request, SourceFile, Target, Value};

use super::BUILTINS;

const MANUAL: &str = include_str!("../../../docs/registry.md");

fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|file| Path::new(file.name).file_stem().unwrap().to_str().unwrap())
}

fn evaluate(text: &str) -> Target {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recipe.tier");
    fs_err::write(&path, text).unwrap();
    let targets =
        Recipe::load(&path, BUILTINS).and_then(|recipe| recipe.evaluate(&Request::default()));
    targets.unwrap_or_else(|error| panic!("{text}\n{error}")).remove(0)
}

fn release(names: impl IntoIterator<Item = &'static str>) -> Target {
    let releases: Vec<_> = names.into_iter().map(|n| format!("release {n} {{}}")).collect();
    evaluate(&format!("import \"registry\"\n{}\n", releases.join("\n")))
}

/// The value of a release at a dotted path, or null.
fn value<'a>(target: &'a Target, release: &str, path: &str) -> &'a Value {
    path.split('.').fold(&target.releases[release].values, |value, key| &value[key])
}

#[test]
fn the_list_equals_the_folder() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("components");
    let mut files: Vec<_> = fs_err::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    files.sort();
    assert_eq!(BUILTINS.iter().map(|file| file.name).collect::<Vec<_>>(), files);
}

#[test]
fn each_file_opens_with_a_description_a_source_and_its_component() {
    for (file, name) in BUILTINS.iter().zip(names()) {
        let lines: Vec<_> = file.text.lines().collect();
        assert!(lines[0].starts_with("# ") && lines[0].ends_with('.'), "{name}");
        assert!(lines[1].starts_with("# https://"), "{name}");
        assert_eq!(lines[2], format!("component {name} {{"));
    }
}

#[test]
fn each_file_is_formatted() {
    for file in BUILTINS {
        let formatted = tierup_lang::format(&SourceFile::new(file.name, file.text)).unwrap();
        assert_eq!(formatted, file.text);
    }
}

#[test]
fn kai_scheduler_skips_its_retracted_versions() {
    let target = release(["kai-scheduler"]);
    let chart = &target.releases["kai-scheduler"].chart.value;
    let ChartSource::Remote(RemoteChart::Oci { version: Some(range), .. }) = chart else {
        panic!("{chart:?}")
    };
    let allowed = ["v0.17.0", "v0.20.0", "v0.20.1", "v0.20.2", "v0.21.0-rc.1"]
        .map(|version| crate::satisfies(version, range));
    assert_eq!(allowed, [true, false, false, true, false]);
}

#[test]
fn each_component_evaluates_as_the_only_release() {
    for name in names() {
        let target = release([name]);
        assert_eq!(target.releases.keys().collect::<Vec<_>>(), [name]);
        let only = &target.releases[name];
        assert!(matches!(only.chart.value, ChartSource::Remote(_)), "{name}");
        assert!(only.needs.is_empty() && only.after.is_empty(), "{name}");
    }
}

#[test]
fn a_component_sets_a_value_only_beside_another() {
    let (off, on) = (Value::from(false), Value::from(true));
    for (name, other, path, expected) in [
        ("calico", "calico-crds", "manageCRDs", &off),
        ("envoy-gateway", "gateway-api", "crds.gatewayAPI.safeUpgradePolicy.enabled", &off),
        ("gpu-operator", "node-feature-discovery", "nfd.enabled", &off),
        ("kube-prometheus-stack", "prometheus-operator-crds", "crds.enabled", &off),
        ("kubeflow-trainer", "jobset", "jobset.install", &off),
        ("network-operator", "gpu-operator", "nfd.enabled", &off),
        ("network-operator", "node-feature-discovery", "nfd.enabled", &off),
        ("nvidia-dra-driver-gpu", "gpu-operator", "nvidiaDriverRoot", &"/run/nvidia/driver".into()),
        ("traefik", "gateway-api", "providers.kubernetesGateway.enabled", &on),
    ] {
        assert_eq!(value(&release([name]), name, path), &Value::Null, "{name}");
        assert_eq!(value(&release([name, other]), name, path), expected, "{name} {other}");
    }
}

#[test]
fn one_copy_of_node_feature_discovery_remains() {
    let (alone, gpu, network) = ("node-feature-discovery", "gpu-operator", "network-operator");
    for names in [&[alone, gpu][..], &[alone, network], &[gpu, network], &[alone, gpu, network]] {
        let target = release(names.iter().copied());
        let copies = names.iter().filter(|it| value(&target, it, "nfd.enabled") != &false.into());
        assert_eq!(Vec::from_iter(copies), [&names[0]]);
    }
}

#[test]
fn node_feature_discovery_gives_the_labels_of_gpu_operators_copy() {
    let labels = |target: Target| {
        let rules = value(&target, "node-feature-discovery", "worker.config.sources.custom");
        let labels = rules.items().iter().flat_map(|rule| rule["labels"].entries());
        Vec::from_iter(labels.map(|(key, _)| key.replace("feature.node.kubernetes.io/", "")))
    };
    assert!(labels(release(["node-feature-discovery"])).is_empty());
    let both = release(["node-feature-discovery", "gpu-operator"]);
    assert_eq!(labels(both), ["pci-15b3.present", "pci-10de.present"]);
}

#[test]
fn envoy_gateway_is_patched_only_beside_gateway_api() {
    let patches = |target: Target| target.releases["envoy-gateway"].patches.len();
    assert_eq!(patches(release(["envoy-gateway"])), 0);
    assert_eq!(patches(release(["envoy-gateway", "gateway-api"])), 1);
}

#[test]
fn opentelemetry_operator_uses_cert_manager_only_where_it_is_released() {
    let name = "opentelemetry-operator";
    let (alone, both) = (release([name]), release([name, "cert-manager"]));
    assert_eq!(value(&alone, name, "admissionWebhooks.certManager.enabled"), &false.into());
    assert_eq!(value(&both, name, "admissionWebhooks.certManager.enabled"), &true.into());
}

#[test]
fn a_renamed_release_counts_and_the_recipe_wins() {
    let target = evaluate(
        r#"
        import "registry"
        release gpus from gpu-operator {}
        release network-operator {}
        release nvidia-dra-driver-gpu { values.nvidiaDriverRoot = "/" }
        "#,
    );
    assert_eq!(value(&target, "network-operator", "nfd.enabled"), &false.into());
    assert_eq!(value(&target, "nvidia-dra-driver-gpu", "nvidiaDriverRoot"), &"/".into());
}

#[test]
fn the_manual_gives_each_overlap() {
    let section = MANUAL.split("\n## ").find(|it| it.starts_with("Components that")).unwrap();
    for (file, name) in BUILTINS.iter().zip(names()) {
        let row = section.lines().find(|line| line.starts_with(&format!("| {name} |")));
        let beside = row.and_then(|row| row.split(" | ").nth(1));
        let withs = file.text.lines().filter_map(|line| line.trim().strip_prefix("with "));
        let mut others = Vec::from_iter(withs.filter_map(|rest| rest.split(' ').next()));
        others.sort_unstable();
        assert_eq!(beside.unwrap_or_default(), others.join(" or "), "{name}");
        assert!(others.iter().all(|other| names().any(|known| known == *other)), "{name}");
    }
}

#[test]
fn the_manual_gives_each_namespace_and_order() {
    for (name, release) in release(names()).releases {
        let after: Vec<_> = release.after.iter().map(|other| other.value.as_str()).collect();
        let row = format!("\n| {name} | {} | {} |", release.namespace, after.join(", "));
        assert!(MANUAL.contains(&row.replace("  ", " ")), "docs/registry.md lacks {row}");
    }
}

#[test]
fn the_manual_gives_what_each_component_supplies() {
    let section = MANUAL.split("\n## ").find(|it| it.starts_with("What no manifest")).unwrap();
    for (name, release) in release(names()).releases {
        let row = section.lines().find(|line| line.starts_with(&format!("| {name} |")));
        let made = release.makes.iter().map(ToString::to_string);
        let kinds = release.provides.iter().map(|api| api.kind.to_string());
        let supplies = Vec::from_iter(made.chain(kinds));
        assert_eq!(row.is_some(), supplies.len() + release.roles.len() > 0, "{name}");
        for supply in supplies {
            assert!(row.unwrap().contains(&supply), "docs/registry.md lacks {supply}");
        }
    }
}

#[test]
fn the_manuals_recipes_evaluate() {
    let recipes = MANUAL.split("```tier\n").skip(1).filter_map(|rest| rest.split("```").next());
    let sizes: Vec<_> = recipes.map(|recipe| evaluate(recipe).releases.len()).collect();
    assert_eq!(sizes, [3, 1, 6, 13]);
}
