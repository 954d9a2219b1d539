//! Ranges mean what they mean to Helm.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tierup_lang::version::is_exact_version;
use tierup_registry::satisfies;

use crate::project::{Project, assert_says, seeded};
use crate::support::repository::Repository;
use crate::support::tools::{helm, write, write_chart};

const BOUND: &str =
    "(|=|!=|>|<|>=|=>|<=|=<|~|~>|\\^) ?v?[0-2x](\\.[0-2X](\\.[0-2*])?)?(-(0|rc\\.2)|\\+b|||)";

fn samples(pattern: &str, count: usize) -> Vec<String> {
    let mut runner = TestRunner::new(seeded(1));
    (0..count).map(|_| pattern.new_tree(&mut runner).unwrap().current()).collect()
}

#[test]
fn every_range_admits_the_versions_that_helm_admits() {
    let plain = "[0-2](\\.[0-2x](\\.[0-2])?)?";
    let mut ranges = samples(BOUND, 400);
    ranges.extend(samples(&format!("{BOUND}( |,|, | \\|\\| ){BOUND}"), 200));
    ranges.extend(samples(&format!("{plain} - {plain}( \\|\\| {BOUND})?"), 50));
    ranges.extend(["*", "~0.0.0", "^0.0.0", "01.1.0", " 1.1 "].map(String::from));
    let mut versions = samples("v?[0-2]\\.[0-2]\\.[0-2](-(0|rc\\.2|rc\\.10)|\\+c||)", 40);
    versions.extend(["0.0.0", "1.1", "2", "1.01.0"].map(String::from));

    let project = Project::new();
    write_chart(&project.path("probe"), "probe", "1.0.0", "");
    let values = serde_json::json!({ "ranges": ranges, "versions": versions });
    write(project.path("probe/values.yaml"), values.to_string());
    let template = "{{ range $range := .Values.ranges }}\n#= \
        {{ range $.Values.versions }}{{ semverCompare $range . }} {{ end }}{{ end }}\nkind: Probe";
    write(project.path("probe/templates/map.yaml"), template);
    let render = project.helm(&["template", "./probe"]);
    let rows: Vec<_> = render.lines().filter_map(|line| line.strip_prefix("#= ")).collect();
    assert_eq!(rows.len(), ranges.len());
    for (range, row) in ranges.iter().zip(rows) {
        for (version, verdict) in versions.iter().zip(row.split(' ')) {
            assert_eq!(satisfies(version, range).to_string(), verdict, "{version} in {range}");
        }
    }
}

#[test]
fn the_version_chosen_is_the_one_that_helm_chooses() {
    let versions = ["0.9.0", "v1.2.0", "1.2.9", "1.2.10", "1.3.0+b1", "1.3.1-rc.1", "2.0.0-beta"];
    let repository = Repository::with(&versions.map(|version| ("web", version)));
    let (project, url) = (Project::new(), repository.url());
    for wanted in [
        "",
        "1.2.0",
        "v1.2.9",
        "1.2",
        "~1.2.3",
        "^1",
        "1.3.0",
        ">=0.0.0-0",
        "~1.3.0-0",
        "<1 || 3",
        ">=1.2 <1.3",
        "2.0.0",
        "latest",
        "1.2.3.4",
        ">=",
        "1 ||",
        "1,",
    ] {
        let show = ["show", "chart", "web", "--repo", &url, "--version", wanted];
        let said = helm(&project.path("home")).args(show).output().unwrap().stdout;
        let theirs =
            str::from_utf8(&said).unwrap().lines().find_map(|l| l.strip_prefix("version: "));
        let ours = project.build(&[&project.repo(&url, "web", wanted)]).ok();
        assert_eq!(ours.as_ref().map(|built| built[0].version.as_str()), theirs, "for {wanted:?}");
    }
}

#[test]
fn a_version_that_does_not_exist_names_the_nearest() {
    let versions = ["0.1.0", "1.0.0", "1.1.0", "1.2.0", "1.4.0", "2.0.0-rc.1"];
    let repository = Repository::with(&versions.map(|version| ("web", version)));
    let project = Project::new();
    let said = |name, wanted| project.error(&project.repo(&repository.url(), name, wanted));
    let nearest = "the nearest versions are 1.0.0, 1.1.0, 1.2.0, 1.4.0, 2.0.0-rc.1\n";
    assert_says(&said("web", "1.3.0"), &["`web` has no version that matches `1.3.0`", nearest]);
    assert_says(&said("web", ">1.4.0"), &["pre-release"]);
    assert_says(&said("web", "newest"), &["`newest` is neither a version nor a range"]);
    assert_says(
        &said("wbe", ""),
        &["no chart named `wbe`", "did you mean `web`?", "recipe.tier:2"],
    );
    assert_eq!(project.lock_text(), "");
}

#[test]
fn only_three_numbers_make_an_exact_version() {
    assert!(["1.2.3", "v1.2.3-rc.1+b"].into_iter().all(is_exact_version));
    assert!(!["1.2", "1.2.x", "=1.2.3", "", "1.2.3 - 2"].into_iter().any(is_exact_version));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_range_admits_what_is_no_version(range in "[-0-9vx*.,|<>=~^+! é]{0,16}") {
        prop_assert!(!satisfies("one", &range));
    }
}
