//! Planning renders charts without their CRD schemas, and gets what a plain render gives.

use std::sync::Arc;

use super::A;
use crate::support::yaml::{config_map, crd, object};
use crate::support::{Run, Workspace, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use tierup::helm::{Detail, Invocation, SCHEMA_STUB};
use tierup::inspect::Renderer;
use tierup::kube::Document;
use tierup_cache::Cache;
use tierup_lang::{KubeVersion, Map, Value};
use tierup_registry::{Chart, ResolvedChart};

/// Lines of a schema. Helm refuses some, and others reach beyond the schema.
const SCHEMA_LINES: [&str; 20] = [
    "title: plain",
    "title: plain\n  and folded",
    "title: |-\n  Note: a block",
    "title: 'it''s\n  quoted'",
    "enum:\n- a\n- b",
    "required: [a, b]",
    "properties:\n  a:\n    type: string",
    "properties:\n  a:\n    default: {{ .Release.Name }}",
    "properties:\n  a:\n    properties:\n      b: {type: string}",
    "# a comment",
    "title: \"é\\n\"",
    "x-anchor: &shared one",
    "x-alias: *shared",
    "title: Note: a widget",
    "title: \"never closed",
    "title: plain\n  key: too deep",
    "title: \"\\q\"",
    "\ttitle: tab",
    "maximum: .inf",
    "title: a\u{1}b",
];

/// A file of the chart, its text around the CRD, and how a template gets at that text.
const PLACES: [(&str, &str, &str); 10] = [
    ("crds/w.yaml", "CRD", ".Files.Get \"crds/w.yaml\""),
    ("crds/w.yaml", "# Source: app/templates/w.yaml\nCRD", "(.Files.Glob \"crds/*\").AsConfig"),
    ("charts/sub/crds/w.yaml", "CRD", "toJson .Subcharts.sub.Files"),
    ("files/w.yaml", "CRD", "tpl (.Files.Get \"files/w.yaml\") ."),
    ("templates/w.yaml", "CRD", "include (print .Template.BasePath \"/w.yaml\") ."),
    ("templates/w.yaml", "CRD{{ if false }}{{ end }}", "include \"app/templates/w.yaml\" ."),
    ("charts/sub/templates/a.yaml", "CRD", "include \"app/charts/sub/templates/a.yaml\" ."),
    (
        "templates/w.yaml",
        "{{ define \"w\" }}\nCRD{{ end }}\n{{ include \"w\" . }}",
        "include \"w\" .",
    ),
    ("crds/w.yaml", "CRD", "index . \"Files\" | toYaml"),
    ("templates/_w.tpl", "CRD", "include \"app/templates/_w.tpl\" ."),
];

fn widget_with(lines: &[&str]) -> String {
    let lines: String =
        lines.iter().flat_map(|it| it.lines()).map(|it| format!("          {it}\n")).collect();
    crd("Widget") + &lines
}

/// Each object with its source, and without its schemas. `None` if Helm or the planner refuses.
fn outline(
    render: tierup_lang::Result<Vec<Document>>,
) -> Option<Vec<(Arc<str>, serde_json::Value)>> {
    let mut outline = Vec::new();
    for document in render.ok()? {
        for object in document.objects().ok()? {
            let mut object = serde_json::json!(object);
            object.pointer_mut("/spec/versions/0/schema").map(serde_json::Value::take);
            outline.push((document.source.clone(), object));
        }
    }
    Some(outline)
}

#[test]
fn generated_charts_render_the_same_with_and_without_the_shortcuts() {
    let line = prop_oneof![3 => select(&SCHEMA_LINES[..11]), 1 => select(&SCHEMA_LINES[11..])];
    let reader = select(&["", "", "sha256sum", "len", "contains \"first\""][..]);
    let cases = (prop::collection::vec(line, 0..4), select(&PLACES[..]), reader);
    let home = Workspace::new();
    let renderer = Renderer::new(Arc::new(Cache::open(&home.outside("cache"))), Arc::default());
    let values = Value::from(Map::new());
    let invocation =
        Invocation::new("app", "app", KubeVersion::DEFAULT, &values, &Default::default()).unwrap();
    let (mut refused, mut cut) = (0, 0);
    for (lines, (path, around, access), reader) in seeded(cases, 80) {
        let mut template = config_map("plain", "a: b");
        if !reader.is_empty() {
            template += &config_map("reader", &format!("a: \"{{{{ {access} | {reader} }}}}\""));
        }
        let text = around.replace("CRD", &widget_with(&lines));
        let workspace = Workspace::new();
        workspace.chart("app", &[(A, &template), (path, &text)]).chart("app/charts/sub", &[]);
        let chart =
            ResolvedChart::generated(Chart::from_folder(&workspace.path("charts/app")).unwrap())
                .unwrap();

        let fast = renderer.render(&chart, &invocation, Detail::WithoutSchemas);
        cut += usize::from(fast.iter().flatten().any(|it| it.text.contains(SCHEMA_STUB)));
        let mut helm = workspace.program("helm");
        let plain = Run::of(helm.args(["template", "app", "charts/app", "--include-crds"]));
        let output = plain.stdout.replace("\n# Source: app/templates/w.yaml\n---", "\n---");
        let plain = (plain.code == Some(0)).then(|| tierup::kube::split_documents(&output));
        let plain = plain.and_then(|documents| outline(Ok(documents)));
        refused += usize::from(plain.is_none());
        assert_eq!(outline(fast), plain, "{path}:\n{text}\n{template}");
    }
    assert!(refused >= 8 && cut >= 15, "{refused} were refused, and {cut} cut");
}

#[test]
fn broken_yaml_in_a_schema_stops_the_build_wherever_the_crd_is() {
    for path in ["templates/w.yaml", "crds/w.yaml"] {
        let workspace = Workspace::new();
        workspace.release("app", "", &[(path, &widget_with(&["title: Note: a widget"]))]);
        workspace.run("build").exits(1).reports(&["release `app`", path]);
    }
}

#[test]
fn a_name_made_from_a_crd_is_the_true_one_in_diff_and_patches() {
    for (path, access) in [
        (PLACES[0].0, PLACES[0].2),
        (PLACES[4].0, PLACES[4].2),
        ("crds/w.yaml", "omit $ \"Capabilities\" | toYaml"),
    ] {
        let workspace = Workspace::new();
        let job = object(
            "batch/v1",
            "Job",
            &format!("job-{{{{ {access} | sha256sum | trunc 8 }}}}"),
            "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}",
        );
        workspace.release(
            "app",
            "wait = true",
            &[(path, &(crd("Widget") + "# Source: elsewhere\n")), (A, &job)],
        );
        let plain = Run::of(workspace.program("helm").args([
            "template",
            "app",
            "charts/app",
            "--namespace=app",
        ]))
        .ok();
        let name = &plain.stdout[plain.stdout.find("job-").unwrap()..][..12];
        workspace.run("diff").prints(&[name]);
        workspace.run("render").ok().prints(&[name]);
        let patch = format!(
            "patches = [{{ kind = \"Job\", name = \"{name}\", merge.spec.backoffLimit = 7 }}]"
        );
        workspace.edit("recipe.tier", "wait = true", &patch).build();
        workspace
            .helmfile("-f bundle/helmfile.yaml template")
            .ok()
            .prints(&[name, "backoffLimit: 7"]);
    }
}

#[test]
fn a_schema_in_another_kind_of_object_can_be_patched() {
    let workspace = Workspace::new();
    let schema = "spec:\n  openAPIV3Schema:\n    title: old";
    let test = "{ op = \"test\", path = \"/spec/openAPIV3Schema/title\", value = \"old\" }";
    let patch = format!("patches = [{{ kind = \"Widget\", name = \"w\", json = [{test}] }}]");
    let both = crd("Widget") + &object("widget.test/v1", "Widget", "w", schema);
    workspace.release("app", &patch, &[(A, &both)]).build();
}
