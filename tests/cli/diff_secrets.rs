//! Nothing that a Secret holds is printed, in any format, though its change is.

mod common_words;
mod errors;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::diff::built;
use crate::support::Workspace;
use crate::support::yaml::{annotated, config_map, crd, deployment, object};

/// Returns the text report.
#[track_caller]
fn hides(workspace: &Workspace, secrets: &[&str]) -> String {
    let reports = ["--json --full", "--markdown --full", "--json", ""].map(|format| {
        let run = workspace.run(&format!("diff --exit-code {format}")).exits(2);
        let spellings = secrets.iter().flat_map(|it| [it.to_string(), STANDARD.encode(it)]);
        spellings.fold(run, |run, spelling| run.never_says(&spelling)).stdout
    });
    reports[3].clone()
}

fn secret(rest: &str) -> String {
    object("v1", "Secret", "login", rest)
}

#[test]
fn values_that_feed_a_secret_are_masked_whatever_they_are_called() {
    let template = secret(
        r#"data:
  plain: {{ .Values.a | b64enc }}
  ready: {{ .Values.b }}
  hashed: {{ .Values.c | sha256sum | b64enc }}
  set: {{ .Values.s | b64enc }}
stringData:
  file: |
    url = db://{{ .Values.d }}.example
    {{- range .Values.e }}
    item {{ .name }}
    {{- end }}
    short {{ .Values.f }} {{ .Values.g | int }}"#,
    ) + &config_map(
        "copies",
        r#"size: "{{ .Values.size }}"
  header: Basic {{ printf "me:%s" .Values.a | b64enc }}
  query: x?y={{ .Values.a | urlquery }}
  short: {{ .Values.f }}
  text: |
    first
    second {{ .Values.d }}"#,
    );
    let fields = |side: &str, number: u32| {
        format!(
            r#"values = {{ a = "{side} a+lpha", b = "{}", c = "{side}-charlie", d = "{side}delta", e = [{{ name = "{side}-echo" }}], f = "{side}", g = {number}, size = "{number}0" }}
  helmfile.set = [{{ name = "s", value = "{side}-sierra" }}]"#,
            STANDARD.encode(format!("{side}-bravo"))
        )
    };
    let workspace = built(&template, &fields("qx", 48151));
    workspace.edit("recipe.tier", &fields("qx", 48151), &fields("zv", 62342));
    let header = STANDARD.encode("me:zv a+lpha");
    let report = hides(
        &workspace,
        &["qx", "zv", "lpha", "qx-bravo", "zv-bravo", "zv a+lpha", &header, "48151 ", "62342,"],
    );
    for line in [
        "~ values.a: (masked) changed  (recipe.tier:3)",
        "~ values.g: (masked) changed",
        "~ values.size: \"481510\" -> \"623420\"",
        "~   data.plain: (masked) changed",
        "~   stringData.file: (masked) changed",
        "-     second (masked)\n+     second (masked)",
    ] {
        assert!(report.contains(line), "no `{line}` in:\n{report}");
    }
}

#[test]
fn so_they_are_in_added_and_removed_releases() {
    let workspace = built(
        &secret("stringData: {a: {{ .Values.a }}, b: from-the-chart}"),
        "values.a = \"departing\"",
    );
    workspace.edit("recipe.tier", "release app", "release fresh").edit(
        "recipe.tier",
        "departing",
        "arriving",
    );
    let report = hides(&workspace, &["departing", "arriving", "from-the-chart"]);
    assert!(report.contains("+ Secret fresh/login") && report.contains("app  removed"), "{report}");
}

#[test]
fn so_are_patches_manifests_and_checksums() {
    let patch = r#"patches = [{ kind = "Secret", name = "login", merge = { stringData.b = "patched-one" } }]"#;
    let checksum = annotated(&deployment("web", ""), "checksum/login: {{ .Values.a | sha256sum }}");
    let workspace = Workspace::new();
    workspace
        .write(
            "plain.yaml",
            secret("stringData: {a: written-one}") + &config_map("copy", "a: written-one"),
        )
        .recipe("release plain { manifests = [\"plain.yaml\"] }\n")
        .release(
            "app",
            &format!("{patch}\nvalues.a = \"given-one\""),
            &[("templates/a.yaml", &(secret("stringData: {a: {{ .Values.a }}}") + &checksum))],
        )
        .build();
    for file in ["recipe.tier", "plain.yaml"] {
        workspace.write(file, workspace.read(file).replace("-one", "-two"));
    }
    let report = hides(&workspace, &["-one", "-two"]);
    for line in [
        "~ patches changed",
        "stringData.b: (masked) changed",
        "\"checksum/login\": (checksum) changed",
    ] {
        assert!(report.contains(line), "no `{line}` in:\n{report}");
    }
}

#[test]
fn a_secret_that_does_not_change_is_masked_where_it_is_newly_copied() {
    let template = secret("stringData: {a: \"x={{ .Values.a }}\"}")
        + &config_map("c", "a: \"{{ if .Values.copy }}y={{ .Values.a }}{{ end }}\"");
    let workspace = built(&template, "values.a = \"opensesame\"");
    workspace.edit("recipe.tier", "values.a", "values.copy = true, values.a");
    assert!(hides(&workspace, &["opensesame"]).contains("data.a: \"\" -> \"y=(masked)\""));
}

#[test]
fn a_credential_is_masked_by_its_name_even_in_another_release() {
    let workspace = built(&config_map("c", "a: b"), "values.db.password = \"hunter2\"");
    workspace
        .chart("other", &[("templates/a.yaml", &config_map("other", "a: {{ .Values.note }}"))])
        .edit("recipe.tier", "charts/other\"", "charts/other\", values.note = \"use hunter2\"");
    assert!(hides(&workspace, &["hunter2"]).contains("values.note: \"use (masked)\""));
}

/// `@` in `fields` is `a` on the old side and `b` on the new. Returns the text report.
#[track_caller]
fn hides_edit(template: &str, fields: &str, secret: &str) -> String {
    let workspace = built(template, &fields.replace('@', "a"));
    workspace.edit("recipe.tier", &fields.replace('@', "a"), &fields.replace('@', "b"));
    hides(&workspace, &[secret])
}

#[test]
fn a_credential_is_masked_by_its_shape_in_any_text() {
    let values = [
        r#"["--password", "@hidden"]"#,
        r#""user: @\npassword: $2a$10$hidden\n""#,
        r#""--aws-secret-access-key=/@hidden""#,
        r#""user: @\npassword: correct hidden staple\n""#,
        r#""Authorization: token @hidden""#,
        r#""https://hooks.slack.example/services/T0/B0/@X7hidden""#,
        r#""https://@X7hidden4@git.example/repo""#,
        r#""db://me:@/hidden@host/db""#,
        r#""ghp_@0A1b2C3d4E5f6G7hidden""#,
        r#"{ SECRET_KEY_BASE = "@X7hidden" }"#,
        r#"{ tokens = { "@X7hidden" = "alice" } }"#,
    ];
    let template = config_map("c", "c: {{ toJson .Values.c | quote }}\n  size: {{ .Values.size }}");
    for value in values.map(|it| it.replace("@git", "\\u0040git").replace("@host", "\\u0040host")) {
        let report =
            hides_edit(&template, &format!("values.c = {value}, values.size = \"@\""), "hidden");
        assert!(report.contains("values.size: \"a\" -> \"b\""), "{report}");
    }
}

#[test]
fn a_short_password_is_masked_where_it_stands() {
    let template = config_map("c", "c: {{ quote .Values.c }}");
    let report = hides_edit(&template, r#"values.c = "user: @\npassword: q@z\n""#, "qbz");
    assert!(report.contains("user: b") && report.contains("password: (masked)"), "{report}");
}

#[test]
fn values_that_feed_a_secret_that_is_not_rendered_are_masked() {
    let own = secret("stringData: {a: {{ .Values.root }}}");
    let shown = config_map("c", "size: {{ .Values.size }}");
    let fields = r#"values = { root = "@hidden", size = "@", unused = "@" }"#;
    let behind = |condition| format!("{{{{ if {condition} }}}}\n{own}{{{{ end }}}}\n{shown}");
    for template in [
        behind(".Values.enabled"),
        behind(r#"lookup "v1" "Namespace" "" "a""#),
        behind(".Release.IsUpgrade") + &config_map("copy", "a: {{ .Values.root }}"),
    ] {
        let report = hides_edit(&template, fields, "hidden");
        for line in
            ["values.root: (masked) changed", "values.size: \"a\" -> \"b\"", "values.unused: \"a\""]
        {
            assert!(report.contains(line), "no `{line}` in:\n{report}");
        }
    }
}

#[test]
fn a_key_that_feeds_a_secret_is_masked() {
    let template = secret("stringData: {a: {{ keys .Values.users | first }}}");
    hides_edit(&template, r#"values.users."@X7hidden" = "alice""#, "hidden");
}

#[test]
fn a_set_file_with_a_credential_s_name_is_masked() {
    let set = r#"helmfile.set = [{ name = "db.password", file = "p" }]"#;
    let template = config_map("c", "a: {{ .Values.db.password }}");
    let workspace = Workspace::new();
    workspace.write("p", "ahidden").release("app", set, &[("templates/a.yaml", &template)]).build();
    hides(workspace.write("p", "bhidden"), &["hidden"]);
}

#[test]
fn what_only_stands_near_a_credential_is_shown() {
    let template =
        config_map("c", "c: {{ toJson .Values.c | quote }}") + &secret("stringData: {a: b}");
    let shown = [
        "https://example.test/apis/v1alpha1/GoogleCloud@",
        "proxy_pass http://backend-@;",
        "--token-file=/run/@",
        "Standard_D4s_v3@",
    ];
    let fields = format!("values.c = {shown:?}");
    let report = hides_edit(&template, &fields, "(masked)");
    assert!(shown.iter().all(|it| report.contains(&it[..10])), "{report}");
}

#[test]
fn a_credential_word_anywhere_in_a_name_or_near_a_token_counts() {
    let values = r#"
DB_PASSWORD_PROD: a-hidden
SECRET_KEY_BASE: b-hidden
pullPassword: c-hidden
SMTP_FROM_PASSWORD: d-hidden
a.sql: "CREATE USER app WITH PASSWORD 'e-hidden';"
b.sql: "CREATE USER app IDENTIFIED BY 'hidden06';"
a.sh: curl -u admin:hidden07 https://x
b.sh: mysql -uroot -phidden08 db
site.xml: "<name>fs.s3a.secret.key</name>\n<value>hidden09</value>"
web.xml: '<add key="DbPassword" value="hidden10"/>'
wp.php: "define('DB_PASSWORD', 'hidden11');"
nginx.conf: 'proxy_set_header X-Api-Key "f-hidden";'
pod: "env:\n- value: hidden13\n  name: DB_PASSWORD"
a: "postgres://app:1234/g-hidden@db/app"
b: "postgres://app:x'h-hidden@db/app"
args: [-u, "admin:hidden16"]
tokenUrl: https://example.test/shown
secretName: shown1234
c: "password: x\ntag: shown5678"
d: "token: x\napiVersion: shown/v1alpha1"
e: oci://registry:5000/shown@sha256:0a
"#;
    let workspace = built(&config_map("c", "c: {{ toYaml .Values.c | quote }}"), "values.c = {}");
    workspace.write("v.yaml", values).edit("recipe.tier", "c = {}", "c = yaml(\"v.yaml\")");
    let report = hides(&workspace, &["hidden"]);
    for shown in ["test/shown", "shown1234", "shown5678", "shown/v1alpha1", "5000/shown@"] {
        assert!(report.contains(shown), "no `{shown}` in:\n{report}");
    }
}

#[test]
fn a_checksum_stays_hidden_when_a_patch_extends_it() {
    let sum =
        r#"checksum/secret: {{ include (print $.Template.BasePath "/s.yaml") . | sha256sum }}"#;
    let pods = deployment("web", "volumes: [{name: a, secret: {secretName: login}}]")
        .replace("      labels:", &format!("      annotations:\n        {sum}\n      labels:"));
    let login = secret("stringData: {a: {{ .Values.a }}}");
    let fields =
        r#"values.a = "ahidden", patches = [{ kind = "Secret", merge.stringData.b = "x" }]"#;
    let workspace = Workspace::new();
    workspace
        .release("app", fields, &[("templates/s.yaml", &login), ("templates/d.yaml", &pods)])
        .build();
    workspace.run("render").ok().prints(&["+patched."]);
    let report = hides(workspace.edit("recipe.tier", "ahidden", "bhidden"), &["+patched."]);
    assert!(report.contains("\"checksum/secret\": (checksum) changed"), "{report}");
}

#[test]
fn a_short_added_object_is_printed_without_a_path() {
    let template = format!("{{{{ if .Values.on }}}}\n{}{{{{ end }}}}", config_map("c", "a: b"));
    let workspace = built(&template, "values.on = false");
    let report = workspace.edit("recipe.tier", "false", "true").run("diff --full").ok().stdout;
    assert!(report.contains("\n+   { apiVersion = \"v1\""), "{report}");
}

#[test]
fn a_schema_of_credentials_is_shown() {
    let property = "properties: {secrets: {description: {{ .Values.c }} }}";
    let schema = crd("Widget").replace("description: first", property);
    let report = hides_edit(&schema, r#"values.c = "about-@""#, "(masked)");
    assert!(report.contains(r#""about-a" -> "about-b""#), "{report}");
}

#[test]
fn a_token_that_is_a_key_is_masked_and_a_long_name_is_not() {
    let fields = "values.extra = { a8Zk3Qw9Lm2Xv7Rt5Yb1Nc4H = 1, s3ForcePathStyleEnabled = 1 }";
    let workspace = built(&config_map("c", "a: {{ len .Values.extra | quote }}"), fields);
    workspace.edit("recipe.tier", "Nc4H", "Nc5H").edit("recipe.tier", "Enabled = 1", "Enabled = 2");
    let report = hides(&workspace, &["a8Zk3Qw9Lm2Xv7Rt5Yb1Nc"]);
    assert!(report.contains("values.extra.s3ForcePathStyleEnabled: 1 -> 2"), "{report}");
}
