//! Runs the files in `cases/`. `=== title` starts a case with its `recipe.tier`, and `--- NAME` another
//! file. `--- expect [-t GLOB] [--set NAME=VALUE] [explain QUERY | origin PATH]` holds a whole result.
//! With `TIERUP_BLESS=1` the results are written back.

use std::path::{Path, PathBuf};

use tierup_lang::*;

use crate::support::{BUILTINS, Project, describe};

fn case_files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language/cases");
    let mut paths: Vec<_> =
        fs_err::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Each heading line with the text under it.
fn sections(path: &Path) -> Vec<(String, String)> {
    let mut sections: Vec<(String, String)> = Vec::new();
    for line in fs_err::read_to_string(path).unwrap().lines() {
        if line.starts_with("=== ") || line.starts_with("--- ") {
            sections.push((line.into(), String::new()));
        } else {
            sections.last_mut().unwrap().1 += &format!("{line}\n");
        }
    }
    sections
}

pub fn recipes() -> Vec<String> {
    let all = case_files().into_iter().flat_map(|path| sections(&path));
    all.filter(|(heading, _)| heading.starts_with("===")).map(|(_, text)| text).collect()
}

fn run(project: &Project, arguments: &str) -> Result<String> {
    let (recipe, mut request) = (project.load()?, Request::default());
    for pair in arguments.split_whitespace().collect::<Vec<_>>().chunks(2) {
        match (pair[0], pair[1]) {
            ("-t", glob) => request.targets.push(glob.into()),
            ("--set", pair) => {
                request.params.extend(pair.split_once('=').map(|(k, v)| (k.into(), v.into())))
            }
            ("explain", query) => {
                return Ok(recipe.explain(&request, query)?.iter().map(explained).collect());
            }
            ("origin", path) => {
                let path: Vec<&str> = path.split('/').collect();
                request.targets = vec![path[0].into()];
                let origins = &recipe.evaluate(&request)?[0].releases[path[1]].origins;
                return Ok(format!("{:?}", origins.of(&[path[2..].to_vec()])[0]));
            }
            _ => panic!("unknown arguments: {arguments}"),
        }
    }
    Ok(yaml::write(&describe(&recipe.evaluate(&request)?)))
}

fn explained(explanation: &Explanation) -> String {
    let value = |value: &Option<Value>| value.as_ref().map_or("nothing".into(), syntax::inline);
    let mut text = String::new();
    for setting in &explanation.settings {
        text += &format!("{}: {} = {}\n", explanation.target, setting.path, value(&setting.value));
        for Contribution { span, written, value: given, how, applies } in &setting.sources {
            let written = written.as_ref().map_or(String::new(), |span| format!(" from {span}"));
            let lost = if *applies { "" } else { " (lost)" };
            text += &format!("  {span} {how} {}{written}{lost}\n", value(given));
        }
    }
    text
}

#[test]
fn each_case_gives_its_expected_result() {
    for path in case_files() {
        let (mut project, mut title, mut blessed) =
            (Project::new(""), String::new(), String::new());
        let bless = std::env::var_os("TIERUP_BLESS").is_some();
        for (heading, mut text) in sections(&path) {
            if heading.starts_with("===") {
                (project, title) = (Project::new(&text), heading.clone());
            } else if let Some(arguments) = heading.strip_prefix("--- expect") {
                let actual = project.show(run(&project, arguments));
                assert!(
                    bless || actual.trim_end() == text.trim_end(),
                    "{title}\n{heading}\n{actual}"
                );
                text = format!("{}\n\n", actual.trim_end());
            } else {
                project = project.with(&heading[4..], &text);
            }
            blessed += &format!("{heading}\n{text}");
        }
        if bless {
            fs_err::write(path, format!("{}\n", blessed.trim_end())).unwrap();
        }
    }
}

#[test]
fn bundle_settings_follow_the_merge_rules() {
    let recipe = r#"
        param context
        bundle { kubernetes = "1.31", cluster_apis = ["b.io/v1/B"], kube_context = context }
        target plain {}
        target split {
          context = "prod"
          bundle { layout = "crd-split", charts = "linked", serial = true, kubernetes = "v1.33.2" }
          bundle { cluster_apis += ["a.io/v1/A", "b.io/v1/B"] }
        }"#;
    let settings = Project::new(recipe).targets().unwrap().into_iter().map(|target| {
        let BundleSettings {
            kubernetes, cluster_apis, charts, layout, serial, kube_context, ..
        } = target.bundle;
        let apis: Vec<String> = cluster_apis.into_iter().map(String::from).collect();
        format!("{kubernetes} {apis:?} {charts:?} {layout:?} {serial} {kube_context:?}")
    });
    let expected = [
        r#"1.31.0 ["b.io/v1/B"] Vendored Levels false None"#,
        r#"1.33.2 ["a.io/v1/A", "b.io/v1/B"] Linked CrdSplit true Some("prod")"#,
    ];
    assert_eq!(settings.collect::<Vec<_>>(), expected);
}

#[test]
fn built_in_components_are_listed_with_their_comments() {
    let components = Component::all(BUILTINS).unwrap();
    let [certificates, mesh] = components.as_slice() else { panic!("{components:?}") };
    assert_eq!(certificates.comment, "Issues certificates.\nMany webhooks need it.");
    assert_eq!(certificates.source, BUILTINS[0].text);
    assert_eq!([&certificates.name, &mesh.name], ["cert-manager", "mesh"]);
}
