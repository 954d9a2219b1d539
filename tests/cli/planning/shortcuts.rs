//! Planning gives Helm less than the whole chart, and gets what a plain render gives.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::A;
use crate::support::yaml::{config_map, crd, object};
use crate::support::{Run, Workspace, repository, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use tierup::helm::{Detail, Helm, Invocation, SCHEMA_STUB};
use tierup::inspect::Renderer;
use tierup::kube::{Document, split_documents};
use tierup_cache::Cache;
use tierup_lang::{KubeVersion, Map, yaml};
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
const PLACES: [(&str, &str, &str); 18] = [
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
    ("crds/w.yaml", "CRD", "(.Files.Glob \"c*/w.yaml\").AsConfig"),
    ("crds/w.yaml", "CRD", "(.Files.Glob \"**.yaml\").AsConfig"),
    (
        "crds/w.yaml",
        "CRD",
        "print (.Files.Get \"files/a\") (.Files.Get (print \"crds\" \"/w.yaml\"))",
    ),
    (
        "charts/sub/templates/w.yaml",
        "CRD",
        "include \"app/charts/sub/templates/w.yaml\" .Subcharts.sub",
    ),
    (
        "templates/w.yaml",
        "CRD",
        "include \"app/templates/w.yaml\" (dict \"Template\" (dict \"Name\" \"app/templates/w.yaml\") \"Release\" .Release)",
    ),
    ("crds/w.yaml", "CRD", "toJson . | splitList \"crds/w.yaml\" | last | splitList \",\" | first"),
    (
        "crds/w.yaml",
        "CRD",
        "$a := dict \"top\" . }}{{ toJson $a.top | splitList \"crds/w.yaml\" | last | splitList \",\" | first",
    ),
    (
        "crds/w.yaml",
        "CRD",
        "$a := dict \"top\" $ }}{{ tpl `{{ toJson .top }}` $a | splitList \"crds/w.yaml\" | last | splitList \",\" | first",
    ),
    ("templates/_w.tpl", "CRD", "include \"app/templates/_w.tpl\" ."),
];

fn widget_with(lines: &[&str]) -> String {
    let lines: String =
        lines.iter().flat_map(|it| it.lines()).map(|it| format!("          {it}\n")).collect();
    crd("Widget") + &lines
}

/// Each object with its source, and without its schemas. `None` if Helm or the planner refuses.
type Outline = Option<Vec<(Arc<str>, serde_json::Value)>>;

fn outline(render: tierup_lang::Result<Vec<Document>>) -> Outline {
    let mut outline = Vec::new();
    for document in render.ok()? {
        for object in document.objects().ok()? {
            let mut object = serde_json::json!(object);
            let versions = object.pointer_mut("/spec/versions").and_then(|it| it.as_array_mut());
            for version in versions.into_iter().flatten() {
                version.get_mut("schema").map(serde_json::Value::take);
            }
            if let Some(validation) = object.pointer_mut("/spec/validation/openAPIV3Schema") {
                validation.take();
            }
            outline.push((document.source.clone(), object));
        }
    }
    // Helm prints the `crds/` of subcharts in no fixed order.
    outline.sort_by(|one, other| one.0.cmp(&other.0));
    Some(outline)
}

/// One chart with one set of values, to be rendered both ways.
struct Subject<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
    values: String,
}

impl Subject<'_> {
    fn fast(&self) -> tierup_lang::Result<Vec<Document>> {
        let cache = Arc::new(Cache::open(&self.workspace.outside("cache")));
        let chart = ResolvedChart::generated(Chart::from_folder(&self.folder)?)?;
        let values = yaml::read_documents(&self.values).unwrap().pop().unwrap_or(Map::new().into());
        let invocation =
            Invocation::new("app", "app", KubeVersion::DEFAULT, &values, &Default::default())?;
        Renderer::new(cache, Arc::default()).render(&chart, &invocation, Detail::WithoutSchemas)
    }

    fn plain(&self) -> Outline {
        self.workspace.write("values.yaml", &self.values);
        let mut helm = self.workspace.program(Helm::name());
        helm.args(["template", "app"]).arg(&self.folder).args(["--include-crds", "--skip-tests"]);
        helm.args(["--namespace=app", "--values=values.yaml"]);
        let plain = Run::of(helm.arg(format!("--kube-version={}", KubeVersion::DEFAULT)));
        let output = plain.stdout.replace("\n# Source: app/templates/w.yaml\n---", "\n---");
        (plain.code == Some(0)).then(|| outline(Ok(split_documents(&output))))?
    }
}

fn app<'a>(workspace: &'a Workspace, values: &str) -> Subject<'a> {
    Subject { workspace, folder: workspace.path("charts/app"), values: values.into() }
}

#[test]
fn generated_crds_render_the_same_with_and_without_the_shortcuts() {
    let line = prop_oneof![3 => select(&SCHEMA_LINES[..11]), 1 => select(&SCHEMA_LINES[11..])];
    let reader = select(&["", "", "sha256sum", "len", "contains \"first\""][..]);
    let cases = (prop::collection::vec(line, 0..4), select(&PLACES[..]), reader);
    let (mut refused, mut cut) = (0, 0);
    let every_place = PLACES.map(|place| (vec![SCHEMA_LINES[0]], place, "sha256sum"));
    for (lines, (path, around, access), reader) in seeded(cases, 70).into_iter().chain(every_place)
    {
        let mut template = config_map("plain", "a: b");
        if !reader.is_empty() {
            template += &config_map("reader", &format!("a: \"{{{{ {access} | {reader} }}}}\""));
        }
        let text = around.replace("CRD", &widget_with(&lines));
        let workspace = Workspace::new();
        workspace.chart("app", &[(A, &template), (path, &text)]).chart("app/charts/sub", &[]);
        let subject = app(&workspace, "");
        let (fast, plain) = (subject.fast(), subject.plain());
        cut += usize::from(fast.iter().flatten().any(|it| it.text.contains(SCHEMA_STUB)));
        refused += usize::from(plain.is_none());
        assert_eq!(outline(fast), plain, "{path}:\n{text}\n{template}");
    }
    assert!(refused >= 8 && cut >= 15, "{refused} were refused, and {cut} cut");
}

/// A subchart that is large enough to be left out, and a parent that lists it as `dependencies` says.
fn with_large_subchart(
    workspace: &Workspace,
    dependencies: &str,
    defaults: &str,
    own: (&str, &str),
) {
    let metadata =
        format!("apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{dependencies}]\n");
    let seen =
        config_map("seen", "a: {{ list (keys .Subcharts | sortAlpha) .Values | toJson | quote }}");
    workspace.chart("app", &[("Chart.yaml", &metadata), ("values.yaml", defaults), (A, &seen)]);
    let object = config_map("{{ .Chart.Name }}", "a: {{ .Files.Get \"large\" | len | quote }}");
    let files =
        [("large", &*"x".repeat(100_000)), (A, &object), ("crds/w.yaml", &crd("Widget")), own];
    workspace.chart("app/charts/sub", &files);
}

const SUB: &str = "{name: sub, version: 1.0.0, condition: sub.enabled}";

#[test]
fn generated_subcharts_render_the_same_with_and_without_the_shortcuts() {
    let dependencies = select(vec![
        SUB.to_string(),
        SUB.replace("sub.enabled", "'first.on,sub.enabled'"),
        SUB.replace("sub.enabled", "'sub.first,sub.enabled'"),
        SUB.replace("sub.enabled", "sub.enabled, tags: [extra]"),
        SUB.replace("1.0.0", "2.0.0"),
        format!("{SUB}, {{name: sub, version: 1.0.0, alias: twin, condition: twin.enabled}}"),
    ]);
    let values = select(
        &[
            "",
            "sub: {enabled: false}",
            "sub: {enabled: false}",
            "sub: {enabled: true}",
            "sub: {enabled: null}",
            "sub: {enabled: 'false'}",
            "{sub: {enabled: false}, twin: {enabled: false}, first: {'on': true}}",
            "tags: {extra: false}",
        ][..],
    );
    let own = select(
        &[
            ("values.yaml", "first: true"),
            ("values.yaml", "enabled: true"),
            ("values.yaml", "broken: ["),
            ("values.schema.json", r#"{"required": ["absent"]}"#),
            ("templates/broken.yaml", "{{ end }}"),
            ("Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\ntype: library"),
        ][..],
    );
    let mut outcomes = BTreeMap::<_, usize>::new();
    for (dependencies, defaults, values, own) in
        seeded((dependencies, values.clone(), values, own), 60)
    {
        let workspace = Workspace::new();
        with_large_subchart(&workspace, &dependencies, defaults, own);
        let subject = app(&workspace, values);
        let plain = subject.plain();
        *outcomes.entry(plain.as_ref().map(|objects| objects.len() > 1)).or_default() += 1;
        assert_eq!(outline(subject.fast()), plain, "{dependencies}\n{defaults}\n{values}\n{own:?}");
    }
    assert!(outcomes.len() == 3 && outcomes.values().all(|count| *count >= 8), "{outcomes:?}");
}

#[test]
fn helm_never_loads_a_subchart_that_is_off_and_a_wrong_guess_costs_one_run() {
    for helm in crate::support::Helm::BOTH {
        let workspace = Workspace::with(helm);
        with_large_subchart(&workspace, SUB, "sub: {enabled: false}", ("README.md", ""));
        let loaded = workspace.outside("loaded");
        workspace.replace_helm(&format!("[ $1 = template ] && tar tzf \"$3\" >{loaded:?}"));
        workspace.recipe("release app { chart = \"./charts/app\" }").build();
        assert_eq!(workspace.helm_calls(), ["template app"]);
        assert!(!std::fs::read_to_string(&loaded).unwrap().contains("sub/large"));

        let switch = r#", helmfile.set = [{ name = "sub.enabled", value = "true" }] }"#;
        workspace.edit("recipe.tier", "}", switch).build();
        assert_eq!(workspace.helm_calls(), ["template app"; 2]);
        assert!(workspace.read("bundle/plan.json").contains("widgets.widget.test"));
    }
}

#[test]
fn generated_lines_of_json_render_the_same_with_and_without_the_shortcuts() {
    let piece = select(
        &["\"a\": 1, ", "é", "<no value>", "{{ x }}", "\\", "'", " #", ": ", "\r", "\u{1}"][..],
    );
    let before = select(&["", "{{ \"\\n\" }}", "{{ \"<no \" }}", "{{ if false }}a{{ end }}"][..]);
    let start = select(&["{", "--- ", "value>"][..]);
    let reader =
        select(&["", "", "{{ include (print .Template.BasePath \"/w.yaml\") . | sha256sum }}"][..]);
    let cases = (before, start, prop::collection::vec(piece, 1..3), reader);
    let mut rendered = 0;
    for (before, start, pieces, reader) in seeded(cases, 40) {
        let text = format!("{start}{}", pieces.concat().repeat(300));
        let data = format!(
            "data:\n  a.json: |-\n    {{{{`{{`}}}}{before}{{{{`{text}`}}}}{{{{ .Release.Name }}}}"
        );
        let dashboard = object("v1", "ConfigMap", "dashboard", &data);
        let reader = config_map("reader", &format!("a: '{reader}'"));
        let workspace = Workspace::new();
        workspace.chart("app", &[("templates/w.yaml", &dashboard), (A, &reader)]);
        let subject = app(&workspace, "");
        let plain = subject.plain();
        rendered += usize::from(plain.is_some());
        assert_eq!(outline(subject.fast()), plain, "{before} {start} {pieces:?} {reader}");
    }
    assert!((15..36).contains(&rendered), "{rendered} were rendered");
}

#[test]
fn helm_never_sees_the_middle_of_a_long_line_of_json() {
    let workspace = Workspace::new();
    let text = format!("{{{0} \"image\": \"example.com/a/b:v1\" {0}}}", "\"a\": 1,".repeat(40));
    let data = format!("data:\n  a.json: |-\n    {{{{`{text}`}}}}");
    workspace.release("app", "", &[(A, &object("v1", "ConfigMap", "dashboard", &data))]);
    workspace.replace_helm("[ $1 = template ] && tar xzOf \"$3\" | grep -q example.com && exit 9");
    workspace.run("plan --images").ok().prints(&["example.com/a/b:v1"]);
}

/// `TIERUP_TEST_CHARTS` names another folder of charts. `NAME.yaml` in it holds the values for `NAME`.
#[test]
fn a_folder_of_charts_renders_the_same_with_and_without_the_shortcuts() {
    let own = repository().join("examples/gpu-platform/charts");
    let folder = std::env::var_os("TIERUP_TEST_CHARTS").map_or(own, PathBuf::from);
    let (workspace, mut compared) = (Workspace::new(), 0);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for folder in paths.filter(|path| path.is_dir()) {
        let values = std::fs::read_to_string(folder.with_extension("yaml")).unwrap_or_default();
        let subject = Subject { workspace: &workspace, folder, values };
        let name = subject.folder.display();
        let (fast, plain, again) = (outline(subject.fast()), subject.plain(), subject.plain());
        assert_eq!(fast.as_ref().map(Vec::len), plain.as_ref().map(Vec::len), "{name}");
        let objects = fast.iter().flatten().zip(plain.iter().flatten()).zip(again.iter().flatten());
        // An object that differs between two plain renders is random.
        for ((fast, plain), _) in objects.filter(|((_, plain), again)| plain == again) {
            assert_eq!(fast, plain, "{name}");
            compared += 1;
        }
        println!("{name}: {:?} objects", plain.map(|objects| objects.len()));
    }
    assert!(compared > 10, "{compared}");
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
