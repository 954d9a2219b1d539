//! A short or common secret is masked where it stands for itself, and garbles nothing else.

use snapbox::str;

use super::{hides_edit, secret};
use crate::diff::built;
use crate::support::Workspace;
use crate::support::yaml::config_map;

#[test]
fn an_unchanged_one_leaves_a_diff_readable() {
    let template = secret("stringData: {a: {{ quote .Values.root }}}")
        + &config_map("ingress", "replicas: {{ quote .Values.n }}\n  image: {{ .Values.image }}");
    for credential in [
        r#"values.root = "postgres""#,
        r#"values.root = "ingress""#,
        r#"values.smtp.password = "1""#,
        r#"values.env = [{ name = "AUTH_BYPASS", value = "1" }]"#,
        "values.num_tokens = 1",
    ] {
        let fields =
            |n| format!(r#"values.n = {n}, values.image = "ingress/postgres:1.{n}", {credential}"#);
        let workspace = built(&template, &fields(2));
        let run = workspace.edit("recipe.tier", &fields(2), &fields(1)).run("diff").ok();
        assert!(run.stdout.contains(r#"data.replicas: "2" -> "1""#), "{}", run.stdout);
        run.never_says("(masked)");
    }
}

#[test]
fn it_is_masked_where_it_is_assigned() {
    let template = config_map("c", "c: {{ toJson .Values.c | quote }}");
    hides_edit(&template, r#"values.c = ["--password", "q@z"]"#, "qbz");
    for value in [
        r#"{ password = "postgres", "n@" = 1 }"#,
        r#"{ "n@" = [{ name = "DB_PASSWORD", value = "postgres" }] }"#,
        r#"{ "n@" = { password = "postgres" } }"#,
        r#""db://app:postgres\u0040db/@""#,
    ] {
        hides_edit(&template, &format!("values.c = {value}"), "postgres");
    }
}

#[test]
fn a_changed_one_is_masked_only_as_a_whole_value() {
    let template = secret("stringData: {a: {{ .Values.a }}}")
        + &config_map("c", "image: postgres:{{ .Values.tag }}");
    for field in [r#"values.a = "@""#, r#"values.args = ["--password", "@"]"#] {
        let fields = |word, tag| format!("values.tag = {tag}, {}", field.replace('@', word));
        let workspace = built(&template, &fields("postgres", 16));
        workspace.edit("recipe.tier", &fields("postgres", 16), &fields("admin", 17));
        let report = workspace.run("diff").ok().never_says("admin").stdout;
        assert!(report.contains(r#""postgres:16" -> "postgres:17""#), "{report}");
        assert!(!report.contains(r#""postgres""#), "{report}");
    }
}

#[test]
fn an_error_of_helm_keeps_its_paths_and_words() {
    let workspace = Workspace::new();
    let fed = secret("stringData: {a: {{ .Values.job }}}");
    let required = r#"{{ required "postgres.host is required by ingress" .Values.pg }}"#;
    let files =
        [("templates/a.yaml", &*fed), ("templates/ingress/a.yaml", "{{ .Values.ingress.a }}")];
    workspace
        .release("db", r#"values = { job = "ingress", password = "postgres" }"#, &files)
        .release("web", "", &[("templates/a.yaml", required)]);
    let parts = [
        "db/templates/ingress/a.yaml",
        "<.Values.ingress.a>",
        "postgres.host is required by ingress",
    ];
    workspace.run("build").exits(1).reports(&parts);
}

#[test]
fn but_not_a_password_that_it_quotes() {
    let workspace = Workspace::new();
    let template =
        r#"{{ fail (printf "%q is weak; password=%s" .Values.password .Values.password) }}"#;
    workspace.release("db", r#"values.password = "postgres""#, &[("templates/a.yaml", template)]);
    workspace
        .run("build")
        .exits(1)
        .outputs(
            "",
            str![[r#"
rendered db
error: cannot render release `db`: helm failed (exit status: 1)
 --> recipe.tier:1:1
  |
1 | release db {
  | ^^^^^^^^^^
  |
  = note: execution error at (db/templates/a.yaml:1:3): "(masked)" is weak; password=(masked)

"#]],
        )
        .never_says("postgres");
}

#[test]
fn a_hazard_names_a_database_whose_name_feeds_a_secret() {
    let template = secret("stringData: {database: {{ .Values.db }}}")
        + &crate::support::yaml::claim("{{ .Values.db }}", "");
    let both = r#"values.db = "orders-eu-01", values.next = "orders-eu-01""#;
    let template = template.replace("{database:", "{next: {{ .Values.next }}, database:");
    let workspace = built(&template, both);
    workspace.edit("recipe.tier", r#"db = "orders-eu-01""#, r#"db = "orders-eu-02""#);
    let stderr = workspace.run("build").exits(3).never_says("(masked)").stderr;
    let flag = stderr.split_once("build with ").unwrap().1.lines().next().unwrap();
    assert!(flag.ends_with("orders-eu-01"), "{stderr}");
    assert!(workspace.run("diff").ok().stdout.contains(flag));
    workspace.run(&format!("build {flag}")).ok();
}
