//! The emitter on releases of plain manifests, which need no Helm.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tierup_cache::Cache;
use tierup_lang::{Recipe, Request, Value, yaml};
use tierup_registry::Lock;

use super::RunOrder;
use crate::bundle::{Bundle, Content, Entry};
use crate::compile::Compiler;
use crate::emit::gitops::chains;
use crate::plan::Need;

/// A release `rN` that brings the kind `KN`: the kinds that it uses, and further fields.
type Shape<'a> = (Vec<usize>, &'a str);

fn emitted(settings: &str, releases: &[Shape]) -> Bundle {
    let folder = tempfile::tempdir().unwrap();
    let mut recipe = format!("bundle {{ {settings} }}\n");
    for (number, (uses, fields)) in releases.iter().enumerate() {
        let mut text = format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: k{number}s.example.test}},
              spec: {{group: example.test, names: {{kind: K{number}}}, versions: [{{name: v1, served: true}}]}}}}\n"
        );
        for kind in uses {
            text += &format!(
                "---\n{{apiVersion: example.test/v1, kind: K{kind}, metadata: {{name: one}}}}\n"
            );
        }
        fs_err::write(folder.path().join(format!("{number}.yaml")), text).unwrap();
        recipe += &format!("release r{number} {{\nmanifests = [\"{number}.yaml\"]\n{fields}\n}}\n");
    }
    let path = folder.path().join("recipe.tier");
    fs_err::write(&path, recipe).unwrap();
    let targets = Recipe::load(&path, &[]).unwrap().evaluate(&Request::default()).unwrap();
    let compiler =
        Compiler::new(Arc::new(Cache::open(&folder.path().join("cache"))), Arc::default());
    let resolver = compiler.resolver(Lock::default(), false, true);
    compiler.bundles(&targets, &resolver, &[]).unwrap().remove(0)
}

fn releases_in(bundle: &Bundle, file: &str) -> Vec<Value> {
    let Content::Bytes(text) = &bundle.files[file] else { panic!("{file} is an archive") };
    yaml::read_documents(str::from_utf8(text).unwrap()).unwrap()[0]["releases"].items().into()
}

/// Each helmfile's releases, with `<` before a need and `?` where an install is not validated.
fn outline(bundle: &Bundle) -> String {
    let release = |release: &Value| {
        let needs = release["needs"].items().iter().map(|need| need.as_str().unwrap());
        let needs = needs.map(|need| format!("<{}", need.split_once('/').unwrap().1));
        let mark = if release.get("disableValidationOnInstall").is_some() { "?" } else { "" };
        format!(" {}{mark}{}", release["name"].as_str().unwrap(), String::from_iter(needs))
    };
    let file = |name| {
        format!("{name}:{}", String::from_iter(releases_in(bundle, name).iter().map(release)))
    };
    Vec::from_iter(bundle.plan.helmfiles.iter().map(String::as_str).map(file)).join(" | ")
}

#[test]
fn each_layout_gives_its_files_needs_and_flags() {
    let chain = [(vec![], ""), (vec![0], ""), (vec![1], ""), (vec![], "")];
    let declared = [(vec![], ""), (vec![], "needs = [\"r0\"]")];
    let gone = "helmfile.installed = false";
    let removed = [(vec![], ""), (vec![0], ""), (vec![], gone), (vec![2], gone)];
    let (split, serial) = ("layout = \"crd-split\"", "serial = true");
    for (settings, releases, expected) in [
        ("", &chain[..1], "helmfile.yaml: r0"),
        ("", &chain, "level-0.yaml: r0 r3 | level-1.yaml: r1? | level-2.yaml: r2?"),
        (serial, &chain, "level-0.yaml: r0 r3<r0 | level-1.yaml: r1? | level-2.yaml: r2?"),
        (split, &chain, "crds.yaml: r0 r1?<r0 | releases.yaml: r3 r2?"),
        (split, &declared, "helmfile.yaml: r0 r1<r0"),
        (
            "charts = \"unread\", layout = \"crd-split\"",
            &declared,
            "crds.yaml: r0 | releases.yaml: r1",
        ),
        ("", &removed, "level-0.yaml: r0 r2 r3<r2 | level-1.yaml: r1?"),
        (split, &removed, "crds.yaml: r0 r2 r3<r2 | releases.yaml: r1?"),
    ] {
        assert_eq!(outline(&emitted(settings, releases)), expected, "{settings} {releases:?}");
    }
}

#[test]
fn every_layout_runs_a_provider_first_and_none_changes_a_hash() {
    let platforms = vec(btree_set(0..6_usize, 0..3), 1..7);
    let check = |uses: Vec<std::collections::BTreeSet<usize>>| {
        let earlier = |(number, kinds): (usize, &std::collections::BTreeSet<usize>)| {
            (Vec::from_iter(kinds.range(..number).copied()), "")
        };
        let releases = Vec::from_iter(uses.iter().enumerate().map(earlier));
        let hashes = ["", "layout = \"crd-split\"", "serial = true"].map(|settings| {
            let bundle = emitted(settings, &releases);
            let (entries, run_order) = (bundle.plan.index(), RunOrder::of(Some(&bundle.plan)));
            let entry = |number: usize| entries[&*format!("r{number}")].1;
            for (user, (kinds, _)) in releases.iter().enumerate() {
                assert!(kinds.iter().all(|kind| run_order.precedes(entry(*kind), entry(user))));
            }
            BTreeMap::from_iter(bundle.plan.entries().map(|it| (it.name.clone(), it.hash)))
        });
        prop_assert!(hashes.iter().all(|of_layout| *of_layout == hashes[0]));
        Ok(())
    };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::default());
    TestRunner::new_with_rng(Config::with_cases(24), seeded).run(&platforms, check).unwrap();
}

/// With a search for each pair or each need, this would not end in any useful time.
#[test]
fn six_hundred_siblings_that_all_need_each_other_are_ordered() {
    let mut plan = emitted("", &[(vec![], "")]).plan;
    let level = &mut plan.levels[0];
    let (model, name) = (level.releases.remove(0), |number: usize| format!("r{number:03}"));
    for number in 0..600 {
        let need = |it| Need { release: name(it), reason: String::new(), causes: [].into() };
        let needs = (0..number).map(need).collect();
        level.releases.push(Entry { name: name(number), needs, ..model.clone() });
    }
    assert_eq!(chains(level, |_| 2)["r599"], 1200);
    let run_order = RunOrder::of(Some(&plan));
    let pairs = plan.entries().flat_map(|one| plan.entries().map(move |other| (one, other)));
    for (one, other) in pairs {
        assert_eq!(run_order.precedes(one, other), one.name < other.name);
        assert_eq!(run_order.depends_on(other, one), one.name < other.name);
    }
}
