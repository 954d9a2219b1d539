//! Pods restart for a patch where the chart would restart them for the same change by values.

use tierup_lang::Value;
use tierup_registry::Chart;

use crate::support::*;

const HELPERS: &str = r#"
{{- define "data" }}
level: {{ .Values.config.level | quote }}
app.yaml: | {{ toYaml .Values.app | nindent 2 }}
app.ini: "port = {{ .Values.ini.port }}"
{{- end }}
{{- define "object" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data: {{ include "data" . | nindent 2 }}
{{- end }}
{{- define "of-template" }}
{{- $object := include (print .context.Template.BasePath .path) .context | fromYaml }}
{{- omit $object "apiVersion" "kind" "metadata" | toYaml | sha256sum }}
{{- end }}"#;
const VALUES: &str = r#"{config: {level: info}, app: {name: shop, size: 3}, ini: {port: 8080}, unrelated: nothing,
  late: '{{ include "object" . | sha256sum }}'}"#;
const MOUNTS: &str = "{containers: [{name: c, envFrom: [{configMapRef: {name: config}}]}]}";

/// Each Deployment's name, and its checksum.
const CHECKSUMS: [(&str, &str); 22] = [
    ("file", r#"include (print $.Template.BasePath "/config.yaml") . | sha256sum"#),
    ("file-by-name", r#"include "top/templates/config.yaml" $ | sha1sum"#),
    (
        "file-by-printf",
        r#"sha256sum (include (printf "%s/%s.yaml" .Template.BasePath "config") .)"#,
    ),
    ("file-shortened", r#"include "top/templates/config.yaml" . | sha256sum | trunc 10"#),
    (
        "file-joined",
        r#"print (include "top/templates/config.yaml" .) (include "top/templates/other.yaml" .) | adler32sum"#,
    ),
    (
        "file-of-sums",
        r#"list (include "top/templates/config.yaml" . | sha256sum) "x" | join "," | sha256sum"#,
    ),
    ("file-encoded", r#"include "top/templates/config.yaml" . | b64enc | sha256sum"#),
    ("other-cut-first", r#"substr 0 8 (sha256sum (include "top/templates/other.yaml" .))"#),
    ("file-named", r#"include "object" . | sha256sum"#),
    ("file-in-values", r#"tpl .Values.late ."#),
    (
        "data-picked",
        r#"pick (include "top/templates/config.yaml" . | fromYaml) "data" | toYaml | sha256sum"#,
    ),
    (
        "data-field",
        r#"(include "top/templates/config.yaml" . | fromYaml).data | toJson | sha256sum"#,
    ),
    ("data-by-helper", r#"include "of-template" (dict "context" $ "path" "/config.yaml")"#),
    ("data-named", r#"include "data" . | sha256sum"#),
    ("data-cut-first", r#"trunc 10 (include "data" . | sha256sum)"#),
    ("app-values", r#"toJson .Values.app | sha256sum"#),
    ("ini-values", r#"toYaml .Values.ini | sha256sum"#),
    ("other-file", r#"include "top/templates/other.yaml" . | sha256sum"#),
    (
        "other-data",
        r#"pick (include "top/templates/other.yaml" . | fromYaml) "data" | toYaml | sha256sum"#,
    ),
    (
        "secret-data",
        r#"pick (include "top/templates/secret.yaml" . | fromYaml) "data" | toYaml | sha256sum"#,
    ),
    ("sub-file", r#"include "top/charts/alias/templates/a.yaml" .Subcharts.alias | sha256sum"#),
    ("unmatched", r#".Values.unrelated | sha256sum"#),
];

fn workload(name: &str, checksum: &str) -> String {
    let annotations = format!(
        "    metadata:\n      annotations:\n        checksum/config: {{{{ {checksum} | quote }}}}\n"
    );
    deployment(name, MOUNTS) + &annotations
}

fn plain() -> Chart {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: secret}\ndata: {key: {{ randAlpha 9 | b64enc }} }";
    let mut files = vec![
        (
            "Chart.yaml".into(),
            metadata("top", "dependencies: [{name: sub, alias: alias, version: 1.0.0}]"),
        ),
        ("values.yaml".into(), VALUES.into()),
        ("templates/_helpers.tpl".into(), HELPERS.into()),
        ("templates/config.yaml".into(), r#"{{ include "object" . }}"#.into()),
        ("templates/other.yaml".into(), config_map("other", "{level: a, app.yaml: b, app.ini: c}")),
        ("templates/secret.yaml".into(), secret.into()),
        (
            "templates/copy.yaml".into(),
            config_map(
                "copy",
                r#"{{ (include "top/templates/config.yaml" . | fromYaml).data | toJson }}"#,
            ),
        ),
        ("templates/no-checksum.yaml".into(), deployment("no-checksum", MOUNTS)),
        ("charts/sub/Chart.yaml".into(), metadata("sub", "")),
        ("charts/sub/templates/a.yaml".into(), config_map("inner", "{a: b}")),
        (
            "charts/sub/templates/b.yaml".into(),
            workload("sub-own", r#"include (print .Template.BasePath "/a.yaml") . | sha256sum"#),
        ),
    ];
    files.extend(
        CHECKSUMS.map(|(name, sum)| (format!("templates/{name}.yaml"), workload(name, sum))),
    );
    chart::<String, String>(&files)
}

fn checksum(deployment: &Value) -> &str {
    deployment["spec"]["template"]["metadata"]["annotations"]["checksum/config"]
        .as_str()
        .unwrap_or_default()
}

fn restarted(objects: &[Value]) -> Vec<&str> {
    let mut names: Vec<_> =
        objects.iter().filter(|it| checksum(it).contains("+patched.")).map(name).collect();
    names.sort();
    names
}

#[test]
fn a_checksum_changes_exactly_where_a_patch_changes_what_it_covers() {
    for (patch, prefixes) in [
        ("{name: config, merge: {data: {level: debug}}}", &["file", "data", "unmatched"][..]),
        ("{name: config, merge: {data: {app.yaml: new}}}", &["file", "data", "app", "unmatched"]),
        (
            "{name: config, json: [{op: remove, path: /data/app.ini}]}",
            &["file", "data", "ini", "unmatched"],
        ),
        ("{name: config, merge: {$patch: delete}}", &["file", "data", "app", "ini", "unmatched"]),
        ("{name: config, merge: {metadata: {labels: {a: b}}}}", &["file"]),
        ("{name: config, merge: {data: {level: info}}}", &[]),
        ("{name: other, merge: {data: {level: debug}}}", &["other", "file-joined"]),
        ("{name: secret, merge: {stringData: {key: new}}}", &["secret"]),
        ("{name: inner, merge: {data: {a: c}}}", &["sub"]),
        ("{name: copy, merge: {data: {level: debug}}}", &[]),
    ] {
        let names = CHECKSUMS.iter().map(|(name, _)| *name).chain(["sub-own"]);
        let mut expected: Vec<_> =
            names.filter(|it| prefixes.iter().any(|p| it.starts_with(p))).collect();
        expected.sort();
        for outcome in on_both_helms(&plain(), &[patch]) {
            assert_eq!(restarted(&outcome.objects), expected, "{patch}");
            let before = objects(&outcome.before);
            let target = value(patch)["name"].clone();
            for changed in outcome.changed().iter().filter(|it| !it.starts_with("secret")) {
                if Some(changed.as_str()) != target.as_str() {
                    assert!(expected.contains(&changed.as_str()), "{patch} changes {changed}");
                    let [old, new] =
                        [&before, &outcome.objects].map(|it| checksum(named(it, changed)));
                    assert!(new.starts_with(old), "{changed} loses the chart's checksum");
                }
            }
        }
    }
}

#[test]
fn pods_restart_again_for_another_patch_or_value_but_not_for_an_unrelated_one() {
    let [helm, _] = helms();
    let sum = |texts: &[&str], arguments: &[&str]| {
        let chart = expect(helm.apply(&plain(), &patches(texts))).chart;
        checksum(named(&helm.objects(&chart, arguments), "data-named")).to_owned()
    };
    let debug = "{name: config, merge: {data: {level: debug}}}";
    let first = sum(&[debug], &[]);
    assert_ne!(first, sum(&["{name: config, merge: {data: {level: warn}}}"], &[]));
    assert_ne!(first, sum(&[debug], &["--set=ini.port=1"]));
    assert_eq!(first, sum(&["{name: config, merge: {metadata: {labels: {a: b}}}}", debug], &[]));
}

#[test]
fn checksums_are_found_in_any_pod_template_but_a_jobs() {
    let sum = r#"{{ include "top/templates/config.yaml" . | sha256sum }}"#;
    let object = |api: &str, kind: &str, name: &str, spec: String| {
        format!(
            "---\napiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}, annotations: {{checksum: {sum} }} }}\nspec: {spec}\n"
        )
    };
    let annotated = format!("{{template: {{metadata: {{annotations: {{sum: {sum} }} }} }} }}");
    let holders = [
        object("a.io/v1", "Server", "custom", format!("{{podAnnotations: {{sum: {sum} }} }}")),
        object(
            "apps/v1",
            "DaemonSet",
            "variable",
            format!("{{template: {{spec: {{containers: [{{env: [{{value: {sum} }}] }}] }} }} }}"),
        ),
        object("batch/v1", "Job", "job", annotated.clone()),
        object("apps/v1", "Deployment", "pinned", annotated.clone()),
        object("apps/v1", "Deployment", "renamed", annotated.clone()),
        object("apps/v1", "Deployment", "'revision-{{ .Values.revision }}'", annotated),
    ];
    let plain = chart(&[
        ("templates/config.yaml", config_map("config", "{a: b}")),
        ("templates/holders.yaml", holders.concat()),
    ]);
    let texts = [
        "{name: config, merge: {data: {a: c}}}",
        "{name: pinned, merge: {spec: {template: {metadata: {annotations: {sum: mine}}}}}}",
        "{name: renamed, json: [{op: replace, path: /metadata/name, value: new-name}]}",
    ];
    for outcome in on_both_helms(&plain, &texts) {
        let restarts =
            |object: &&Value| serde_json::json!(object["spec"]).to_string().contains("+patched.");
        let mut names: Vec<_> = outcome.objects.iter().filter(restarts).map(name).collect();
        names.sort();
        assert_eq!(names, ["custom", "new-name", "revision-", "variable"]);
        assert_eq!(outcome.helm.objects(&outcome.chart, &["--set=revision=2"]).len(), 7);
    }
}

#[test]
fn a_checksum_in_the_releases_values_covers_what_its_pods_use() {
    let plain = chart(&[
        ("templates/config.yaml", config_map("config", "{a: b}")),
        ("templates/unused.yaml", config_map("unused", "{a: b}")),
        ("templates/web.yaml", workload("web", "tpl .Values.sum .")),
        ("templates/random.yaml", workload("r{{ randAlpha 9 | lower }}", "tpl .Values.sum .")),
    ]);
    let sum = r#"--set-literal=sum={{ include "top/templates/config.yaml" . | sha256sum }}"#;
    let [helm, _] = helms();
    for (target, expected) in [("config", &["web"][..]), ("unused", &[])] {
        let patches = patches(&[&format!("{{name: {target}, merge: {{data: {{a: c}}}}}}")]);
        let render = |chart: &_| helm.render(chart, &[sum]);
        let patched =
            tierup::patch::apply(&plain, expect(render(&plain)), NAMESPACE, &patches, &render);
        assert_eq!(restarted(&objects(&expect(patched).documents)), expected);
    }
}

#[test]
fn a_checksum_of_values_covers_the_entries_that_they_give() {
    let entries = "{ {{ range $key, $text := .Values.extra }}{{ $key }}: {{ b64enc $text }}, {{ end }} {{ .Values.rest }} }";
    let [helm, _] = helms();
    for (values, key, restarts) in [
        ("{extra: {a: one}, rest: 'b: two'}", "a", true),
        ("{extra: {a: one}, rest: 'b: two'}", "new", true),
        ("{extra: {a: one}, rest: 'b: two'}", "b", false),
        ("{extra: {}}", "new", true),
    ] {
        let plain = chart(&[
            ("values.yaml", values.into()),
            ("templates/config.yaml", config_map("config", entries)),
            ("templates/web.yaml", workload("web", "toYaml .Values.extra | sha256sum")),
        ]);
        let patch = format!("{{name: config, merge: {{data: {{{key}: patched}}}}}}");
        let documents = expect(helm.apply(&plain, &patches(&[&patch]))).documents;
        assert_eq!(!restarted(&objects(&documents)).is_empty(), restarts, "{values}: {key}");
    }
}

/// The annotations that get a suffix, of pods that use the ConfigMap `config` and the Secret `secret`.
fn suffixed(annotations: &str, patch: &str) -> Vec<String> {
    let uses = "{containers: [{name: c, envFrom: [{configMapRef: {name: config}}, {secretRef: {name: secret}}]}]}";
    let web =
        format!("{}    metadata: {{annotations: {{ {annotations} }} }}\n", deployment("web", uses));
    let plain = chart(&[
        ("values.yaml", "{config: {level: info}, env: {}}".into()),
        (
            "templates/config.yaml",
            config_map("config", "{app.yaml: {{ toYaml .Values.config | quote }} }"),
        ),
        (
            "templates/secret.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {a: b}}".into(),
        ),
        ("templates/unused.yaml", config_map("unused", "{c: d}")),
        ("templates/web.yaml", web),
    ]);
    let [helm, _] = helms();
    let objects = objects(&expect(helm.apply(&plain, &patches(&[patch]))).documents);
    let annotations =
        named(&objects, "web")["spec"]["template"]["metadata"]["annotations"].entries();
    let has_suffix = |value: &Value| value.as_str().is_some_and(|it| it.contains("+patched."));
    annotations.filter(|it| has_suffix(it.1)).map(|it| it.0.to_string()).collect()
}

#[test]
fn a_checksum_that_matches_no_object_covers_what_its_pods_use() {
    for (checksum, key) in [
        (".Values.config | toString | sha256sum", "app.yaml"),
        ("toYaml .Values.config | b64enc | sha256sum", "app.yaml"),
        ("toYaml .Values.env | sha256sum", "NEW"),
        ("trunc 8 (toYaml .Values.config | sha256sum)", "app.yaml"),
        (r#"toYaml .Values.config | sha256sum | printf "v%.8s""#, "app.yaml"),
        ("toYaml .Values.config | sha256sum | toString | trunc -8", "app.yaml"),
    ] {
        let annotation = format!("rev: {{{{ {checksum} | quote }}}}");
        for (target, expected) in [("config", &["rev"][..]), ("unused", &[])] {
            let patch = format!("{{name: {target}, merge: {{data: {{{key}: patched}}}}}}");
            assert_eq!(suffixed(&annotation, &patch), expected, "{checksum}, {target}");
        }
    }
}

#[test]
fn the_checksum_of_an_unpatched_object_stays() {
    let patch = "{name: config, merge: {data: {app.yaml: patched}}}";
    let secret = r#"include "top/templates/secret.yaml" ."#;
    for checksum in
        [format!("{secret} | b64enc | sha256sum"), format!("trunc 8 ({secret} | sha256sum)")]
    {
        let annotation = format!("checksum: {{{{ {checksum} | quote }}}}");
        assert_eq!(suffixed(&annotation, patch), [""; 0], "{checksum}");
    }
    let both = r#"own: {{ include "top/templates/config.yaml" . | sha256sum }}, other: {{ sha256sum "" }}"#;
    assert_eq!(suffixed(both, patch), ["own"]);
}

#[test]
fn each_of_many_workloads_in_one_template_restarts_for_its_own_config_map() {
    let uses = "{containers: [{name: c, envFrom: [{configMapRef: {name: c{{ . }} }}]}]}";
    let config = config_map("c{{ . }}", "{a: b}");
    let web = workload("d{{ . }}", r#""a: b" | sha256sum"#).replace(MOUNTS, uses);
    let all = format!("{{{{ range until 12 }}}}\n---\n{config}\n---\n{web}\n{{{{ end }}}}");
    let texts = ["c2", "c10", "c1"].map(|it| format!("{{name: {it}, merge: {{data: {{a: c}}}}}}"));
    let plain = chart(&[("templates/all.yaml", all)]);
    for outcome in on_both_helms(&plain, &texts.each_ref().map(String::as_str)) {
        assert_eq!(restarted(&outcome.objects), ["d1", "d10", "d2"]);
    }
}
