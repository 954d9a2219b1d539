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

/// One file a component, sorted by the component's name.
///
/// A file's first line is a comment that describes the component. Its second is a comment with
/// the address of the page on which the chart's project gives the chart's location.
pub const BUILTINS: &[BuiltinFile] = components![
    "argo-cd",
    "argo-rollouts",
    "cert-manager",
    "cilium",
    "cloudnative-pg",
    "csi-driver-nfs",
    "external-dns",
    "external-secrets",
    "flannel",
    "gpu-operator",
    "istio-base",
    "istio-gateway",
    "istiod",
    "jobset",
    "kai-scheduler",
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
    "prometheus-adapter",
    "prometheus-operator-crds",
    "reloader",
    "sealed-secrets",
    "traefik",
    "trust-manager",
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    use tierup_lang::{ChartSource, Recipe, RemoteChart, Request, SourceFile, Target};

    use super::BUILTINS;

    const MANUAL: &str = include_str!("../../docs/registry.md");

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
}
