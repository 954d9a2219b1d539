use proptest::prelude::*;
use tierup_lang::yaml;

use super::*;

const METADATA: &str = "{name: app, version: 1.0.0}";

/// Later files replace earlier ones.
fn reads(files: &[(&str, &str)]) -> ValueReads {
    let files = [("Chart.yaml", METADATA)].into_iter().chain(files.iter().copied());
    let chart =
        Chart { files: files.map(|(path, text)| (path.into(), text.as_bytes().into())).collect() };
    serde_json::from_str(&serde_json::to_string(&ValueReads::of(&chart)).unwrap()).unwrap()
}

/// Each unread key, and after a `>` the one that was meant.
fn unread(reads: &ValueReads, values: &str) -> String {
    let found = reads.unread(&yaml::read_documents(values).unwrap()[0]).into_iter().map(|key| {
        Vec::from_iter([key.path].into_iter().chain(key.meant).map(|path| path.join("."))).join(">")
    });
    Vec::from_iter(found).join(" ")
}

fn unread_by(template: &str, values: &str) -> String {
    unread(&reads(&[("templates/a.yaml", template)]), values)
}

const VALUES: &str = "{app: {port: 1, zone: 1}}";

#[test]
fn a_key_is_followed_to_the_field_that_is_read() {
    for template in [
        "{{ .Values.app.port }}",
        "{{ $.Values.AsMap.app.port }}",
        "{{ ((.Values).app).port }}{{/* .Values.app.zone */}}",
        "{{ with .Values.app }}{{ .port }}{{ end }}",
        "{{ with.Values.app }}{{ .port }}{{ end }}",
        "{{ with .Release }}{{ else with .Values.app }}{{ .port }}{{ else }}{{ .zone }}{{ end }}",
        "{{ if $a := .Values.app }}{{ else if $a.port }}{{ end }}",
        "{{ $a := .Values.app }}{{ if true }}{{ $a := dict }}{{ $a.zone }}{{ end }}{{ $a.port }}",
        "{{ $a := .Values.app }}{{ if .Release }}{{ $a = dict }}{{ end }}{{ $a.port }}",
        "{{ range $name, $a := .Values }}{{ $name }}{{ $a.port }}{{ end }}",
        "{{ $a := dict }}{{ range until 2 }}{{ $a.port }}{{ $a = $.Values.app }}{{ end }}",
        "{{ $a := dict }}{{ range list .Values.app dict }}{{ $a = . }}{{ break }}{{ end }}{{ $a.port }}",
        r#"{{ index .Values "app" "port" }}"#,
        r#"{{ index .Values .Release.Name "port" }}"#,
        r#"{{ get .Values.app (printf "p%st" "or") }}"#,
        r#"{{ dig "app" "port" 1 .Values.AsMap }}"#,
        r#"{{ hasKey .Values.app "port" }}"#,
        r#"{{ pluck "port" dict .Values.app | first }}"#,
        r#"{{ pick .Values.app "port" | toYaml }}"#,
        r#"{{ (omit .Values.app "x").port }}"#,
        r#"{{ range list "port" }}{{ index $.Values.app . }}{{ end }}"#,
        r#"{{ range $k, $_ := dict "port" 1 }}{{ index $.Values.app $k }}{{ end }}"#,
        r#"{{ $a := .Values }}{{ range split "." "app.port" }}{{ $a = index $a . }}{{ end }}{{ $a }}"#,
        "{{ range append list .Values.app }}{{ .port }}{{ end }}",
        "{{ (.Values.app | default dict).port }}",
        "{{ (coalesce .Values.old .Values.app).port }}",
        "{{ (ternary dict .Values.app true).port }}",
        "{{ if and .Values.app (not (empty .Values.app)) }}{{ .Values.app.port }}{{ end }}",
        "{{ (mergeOverwrite (deepCopy .Values.old) .Values.app).port }}",
        "{{ $a := dict }}{{ $_ := merge $a .Values.app }}{{ $a.port }}",
        "{{ .Values.new.port }}{{ $_ := merge .Values.new .Values.app }}",
        r#"{{ .Values.new.port }}{{ $_ := set .Values "new" .Values.app }}"#,
        r#"{{ .extra.port }}{{ $_ := set $ "extra" .Values.app }}"#,
        r#"{{ define "t" }}{{ $.port }}{{ end }}{{ template "t" .Values.app }}"#,
        r#"{{ block "t" .Values.app }}{{ .port }}{{ end }}"#,
        r#"{{ define "t" }}{{ index .c.Values.app .k }}{{ end }}{{ include "t" (dict "c" $ "k" "port") }}"#,
        r#"{{ define "t" }}{{ (index . 1).port }}{{ end }}{{ list $ .Values.app | include "t" }}"#,
        r#"{{ define "t.a" }}{{ .port }}{{ end }}{{ define "u" }}{{ .zone }}{{ end }}
           {{ include (print "t." .Release.Name) .Values.app }}"#,
        r#"{{ define "k" -}} {{ "port" }} {{- end }}{{ index .Values.app (include "k" .) }}"#,
        r#"{{ define "t" }}{{ .Values.app.port }}{{ include "t" . }}{{ end }}{{ include "t" . }}"#,
        r#"{{ define "t" }}{{ $_ := set . "a" .c.Values.app }}{{ end }}{{ include "t" (dict "c" $) }}
           {{ $d := dict "c" $ }}{{ include "t" $d }}{{ $d.a.port }}"#,
        r#"{{ tpl "{{ .port }}" .Values.app }}"#,
        r#"{{ define "t" }}{{ `{{ .Values.app.port }}` }} {{ end }}{{ tpl (include "t" .) . }}"#,
    ] {
        assert_eq!(unread_by(template, VALUES), "app.zone", "{template}");
    }
}

#[test]
fn a_map_that_is_passed_on_is_read_whole() {
    for template in [
        "{{ .Values.app }}",
        "{{ toYaml .Values.app }}",
        "{{ toJson . }}",
        "{{ .Values.YAML }}",
        "{{ .Values.app | newFunction }}",
        "{{ range .Values.app }}{{ end }}",
        "{{ keys .Values.app }}",
        "{{ index .Values.app .Values.which }}",
        "{{ .Values.app.größe }}",
        r#"{{ dict "a" (list .Values.app) | toYaml }}"#,
        r#"{{ omit .Values.app "zone" | toYaml }}"#,
        r#"{{ toYaml .Values.new }}{{ $_ := set .Values.new.deep "a" .Values.app }}"#,
        r#"{{ define "k" }}z{{ "one" }}{{ end }}{{ index .Values.app (include "k" .) }}"#,
        r#"{{ tpl (printf "{{ .Values.app.%s }}" .Release.Name) . }}"#,
        "{{ $a := .Values }}{{ range .Values.path }}{{ $a = index $a . }}{{ end }}",
    ] {
        let template = format!("{template}{{{{ .Values.app.port }}}}");
        assert_eq!(unread_by(&template, VALUES), "", "{template}");
    }
}

#[test]
fn any_key_may_switch_an_empty_map_on() {
    let reads = reads(&[("templates/NOTES.txt", "{{ with .Values.app }}{{ .port }}{{ end }}")]);
    assert_eq!(unread(&reads, "app: {zone: 1}"), "");
    assert_eq!(unread(&reads, "app: {prot: 1}"), "app.prot>app.port");
}

#[test]
fn a_file_is_included_by_its_path() {
    for name in [r#"(print $.Template.BasePath "/_b.yaml")"#, r#""app/templates/_b.yaml""#] {
        let template = format!("{{{{ include {name} .Values.app }}}}");
        let reads = reads(&[("templates/a.yaml", &template), ("templates/_b.yaml", "{{ .port }}")]);
        assert_eq!(unread(&reads, VALUES), "app.zone", "{name}");
    }
}

#[test]
fn tpl_runs_defaults_files_and_the_users_texts() {
    let reads = reads(&[
        ("values.yaml", "text: '{{ .Values.byDefault }}'"),
        ("files/a.conf", "{{ .Values.byFile }}"),
        ("README.md", "{{ .Values.byManual }}"),
        ("templates/_h.tpl", r#"{{ define "spare" }}{{ .Values.byHelper }}{{ end }}"#),
        ("templates/a.yaml", r#"{{ tpl .Values.text . }}{{ tpl (.Files.Get "files/a.conf") . }}"#),
        (
            "templates/b.yaml",
            r#"{{ .Values.app.port }}{{ tpl .Values.text (dict "a" .Values.app) }}"#,
        ),
    ]);
    for (values, expected) in [
        ("{byDefault: 1, byFile: 1, byManual: 1}", "byManual"),
        ("{text: ['{{ .Values.my.a }}'], my: {a: 1, zone: 1}}", "my.zone"),
        ("{text: '{{ include \"spare\" . }}', byHelper: 1, zone: 1}", "zone"),
        ("{text: '{{ include \"spare\" .Values.my }}', my: {a: 1}}", ""),
        ("{text: '{{ .a.zone }}', app: {zone: 1}}", ""),
        ("{text: plain, app: {zone: 1}}", "app.zone"),
    ] {
        assert_eq!(unread(&reads, values), expected, "{values}");
    }
    assert_eq!(unread_by("{{ .Values.text }}", "{text: '{{ .Values.my }}', my: 1}"), "my");
}

#[test]
fn subcharts_read_their_own_part_and_the_globals() {
    let metadata = "
        name: app
        dependencies:
        - {name: db, alias: main, condition: 'main.enabled, useMain', tags: [data]}
        - {name: db, alias: spare, import-values: [link, {child: address, parent: db}]}";
    let reads = reads(&[
        ("Chart.yaml", metadata),
        (
            "templates/a.yaml",
            r#"{{ include "lib.name" . }}{{ .Subcharts.main.Values.owner }}{{ .Values.db.host }}"#,
        ),
        ("charts/lib/Chart.yaml", "{name: lib, type: library}"),
        ("charts/lib/templates/_a.tpl", r#"{{ define "lib.name" }}{{ .Values.title }}{{ end }}"#),
        ("charts/db-1/Chart.yaml", "name: db"),
        ("charts/db-1/values.yaml", "global: {unused: 1}"),
        ("charts/db-1/templates/a.yaml", "{{ .Values.size }}"),
        ("charts/db-1/charts/disk/Chart.yaml", "name: disk"),
        ("charts/db-1/charts/disk/templates/a.yaml", "{{ .Values.global.class }}"),
    ]);
    for (values, expected) in [
        ("{main: {size: 1, enabled: true, owner: a}, useMain: true, title: a}", ""),
        ("spare: {size: 1, owner: a}", "spare.owner"),
        ("db: {size: 1}", "db.size"),
        ("tags: {data: true, date: true}", "tags.date>tags.data"),
        ("global: {class: a, clas: a, unused: 2}", "global.clas>global.class"),
        ("main: {global: {class: a}, disk: {global: {class: a}}}", ""),
        ("spare: {address: {host: a, zone: a}, exports: {link: {title: a}}}", "spare.address.zone"),
    ] {
        assert_eq!(unread(&reads, values), expected, "{values}");
    }
}

#[test]
fn a_missing_subchart_may_read_anything_of_its_own() {
    let reads = reads(&[("Chart.yaml", "{name: app, dependencies: [{name: db}]}")]);
    assert_eq!(unread(&reads, "{db: {a: 1}, global: {a: 1}, zone: 1}"), "zone");
}

#[test]
fn what_a_chart_declares_is_not_reported() {
    let schema = r##"{"properties": {"typed": {"$ref": "#/$defs/a"}}, "additionalProperties": true,
        "$defs": {"a": {"allOf": [{"properties": {"size": {}, "next": {"$ref": "#/$defs/a"}}}]}}}"##;
    let reads = reads(&[
        ("values.yaml", "{old: 1, old: {port: s3cret}, labels: {}}"),
        ("values.schema.json", schema),
    ]);
    for (values, expected) in [
        ("{old: {port: 2}, labels: {a: b}, typed: {size: 1}}", ""),
        ("{old: null, odl: null}", "odl>old"),
        ("{typed: {sise: 1}, zone: {a: {b: 1}}}", "typed.sise>typed.size zone"),
        ("{x-common: {a: 1}, _shared: 1, .base: 1}", ""),
    ] {
        assert_eq!(unread(&reads, values), expected, "{values}");
    }
    assert!(!serde_json::to_string(&reads).unwrap().contains("s3cret"));
}

#[test]
fn the_nearest_real_key_is_suggested() {
    let template = "{{ with .Values }}{{ .replicaCount }}{{ .a.spec.retention }}{{ .b.retention }}
        {{ .a.spec.enabled }}{{ .gfd.port }}{{ .nfd.rules }}{{ end }}";
    for (values, expected) in [
        ("replicaCuont: 1", "replicaCuont>replicaCount"),
        ("replicacount: 1", "replicacount>replicaCount"),
        ("xfd: {rules: 1}", "xfd>nfd"),
        ("{xfd: 1, gfd: {}}", "xfd>nfd"),
        ("a: {retention: 1}", "a.retention>a.spec.retention"),
        ("a: {replicaCount: 1}", "a.replicaCount>replicaCount"),
        ("{retention: 1, b: {}}", "retention"),
        ("a: {enabled: true}", "a.enabled"),
    ] {
        assert_eq!(unread_by(template, values), expected, "{values}");
    }
}

#[test]
fn a_chart_too_intricate_to_follow_reads_everything() {
    let call = |n: usize| format!(r#"{{{{ include "t{n}" (list (list .)) }}}}"#);
    let define =
        |n: usize| format!(r#"{{{{ define "t{n}" }}}}{}{{{{ end }}}}"#, call(n + 1).repeat(2));
    let calls = |count| String::from_iter((0..count).map(define)) + &call(0);
    for template in [
        "{{ if 1 }}".repeat(50_000),
        format!("{{{{ {} }}}}", "(".repeat(50_000)),
        format!("{{{{ 1 {} }}}}", "| not ".repeat(50_000)),
        calls(40),
        calls(1000),
        r#"{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}"#.into(),
    ] {
        assert_eq!(unread_by(&template, VALUES), "");
    }
    assert_eq!(unread(&reads(&[("values.yaml", "a: [")]), VALUES), "");
}

proptest! {
    #[test]
    fn no_text_panics(words in prop::collection::vec(prop::sample::select(Vec::from_iter(
        r#"{{ {{ {{ }} }} }} {{- -}} ( ) | := = , $ $a . .a .Values " ` \" "t" "%s" é /* if else end range
           with.a define template include tpl dict list set merge index printf split break"#.split_whitespace()
    )), 0..80)) {
        let text = words.join(" ");
        let reads = reads(&[("templates/a.yaml", &text), ("templates/b.yaml", "{{ tpl .Values.a . }}")]);
        reads.unread(&Value::map([("a", text.as_str().into())]));
    }
}
