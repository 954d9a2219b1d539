//! What is too large for a chart or for Helm's Secret, beside a real install.

use crate::support::yaml::config_map;
use crate::support::{Cluster, Helm, Workspace};

/// Text of this many bytes, which compresses to half.
fn noise(seed: usize, bytes: usize) -> String {
    let block = |number: usize| tierup_cache::Digest::of(format!("{seed} {number}")).to_string();
    String::from_iter((0..bytes / 64).map(block))
}

fn config_maps(count: usize) -> String {
    (0..count)
        .map(|number| config_map(&format!("c{number}"), &format!("a: x{}", noise(number, 100_000))))
        .collect()
}

#[test]
fn a_release_is_refused_where_its_record_does_not_fit() {
    let cluster = Cluster::start(Helm::V4);
    // As manifests, an object is stored once. As a template, it is stored twice.
    for (number, (is_chart, count, fits)) in
        [(false, 13, true), (false, 15, false), (true, 5, true), (true, 7, false)]
            .into_iter()
            .enumerate()
    {
        let (workspace, name) = (Workspace::new(), format!("r{number}"));
        match is_chart {
            true => workspace.release(&name, "", &[("templates/all.yaml", &config_maps(count))]),
            false => workspace
                .write("all.yaml", config_maps(count))
                .recipe(&format!("release {name} {{\nmanifests = [\"all.yaml\"]\n}}")),
        };
        if !fits {
            workspace
                .run("build")
                .exits(1)
                .reports(&["error: too-large: Helm's record of release"]);
            workspace.edit("recipe.tier", "{\n", "{\nignore = [\"too-large\"]\n");
        }
        workspace.build().never_says("too-large");
        cluster.helmfile(&workspace, "-f bundle/helmfile.yaml sync").exits(i32::from(!fits));
    }
}

#[test]
fn a_stray_file_is_named_and_an_object_may_be_too_large_for_a_chart() {
    let workspace = Workspace::new();
    workspace.release(
        "a",
        "",
        &[("leftover.bin", &noise(0, 1_800_000)), ("templates/a.yaml", &config_map("a", "a: b"))],
    );
    workspace.run("build").exits(1).reports(&["stores with it is leftover.bin", ".helmignore"]);
    workspace.write("big.yaml", config_map("a", &format!("a: {}", "x".repeat(6_000_000))));
    workspace
        .recipe("release a { manifests = [\"big.yaml\"] }")
        .run("build")
        .exits(1)
        .reports(&["limit of 5 MiB"]);
}
