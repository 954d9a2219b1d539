//! `import helmfile` writes no secret.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use snapbox::str;

use crate::import::{IMPORT, import, releases, with_helmfile};
use crate::support::sources::repository::Repository;
use crate::support::{Run, Workspace};

const SECRET: &str = "opensesame";
/// In base64.
const ENCODED: &str = "b3BlbnNlc2FtZQ";
const WEB: &str =
    "releases:\n  - {name: web, namespace: web, chart: ../charts/echo, values: [web.gotmpl]}\n";

/// With TOKEN set. Nothing that the import prints or stores may hold its value.
#[track_caller]
fn import_safely(workspace: &Workspace, flags: &str) -> Run {
    let mut command = workspace.command(&format!("{IMPORT} --trust {flags}"));
    let run = Run::of(command.env("TOKEN", SECRET).env("COPIES", "3").env("ZONE", "eu"));
    for (path, bytes) in workspace.tree("new").into_iter().chain(workspace.tree("../cache")) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(SECRET) && !text.contains(ENCODED), "{path}");
        assert!(!text.contains("tierupvariable") && !text.contains("tierupopen"), "{path}: {text}");
    }
    run.never_says(SECRET).never_says(ENCODED)
}

#[test]
fn variables_are_read_when_the_bundle_is_applied() {
    let workspace = with_helmfile(
        r#"environments: {default: {values: [{token: {{ requiredEnv "TOKEN" }}}]}}
---
repositories: [{name: unused, url: "http://127.0.0.1:1", username: me, password: {{ env "TOKEN" }}}]
releases:
  - name: web
    namespace: web
    chart: ../charts/echo
    values: [web.gotmpl]
    set: [{name: copies, value: {{ env "COPIES" }}}]
    hooks: [{events: [presync], command: echo, args: [{{ env "TOKEN" }}]}]
"#,
    );
    workspace.write(
        "old/web.gotmpl",
        r#"plain: {{ .Values.token }}
url: "db://{{ env "ZONE" }}:{{ env "TOKEN" }}@host/a"
encoded: {{ env "TOKEN" | b64enc }}
list: [{value: {{ env "TOKEN" | b64enc }}}]
fallback: {{ env "NOT_SET_ANYWHERE" | default "none" }}
"#,
    );
    import_safely(&workspace, "").ok().outputs(str![[r#"
not carried over: values computed from a variable, a command, a secret or the clock: set these variables to them before you apply
  WEB_ENCODED (web.values.encoded)
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: these variables are not set, so the recipe holds what templates give without them
  NOT_SET_ANYWHERE
note: these variables are read when the bundle is applied
  COPIES, TOKEN, ZONE
1 release renders the same

"#]], str![[r#"
rendered web
wrote new/recipe.tier: 1 release

"#]]);
    assert_eq!(
        releases(&workspace, "default")["web"]["values"],
        json!({
            "plain": "ref+envsubst://$TOKEN",
            "url": "db://ref+envsubst://$ZONE+:ref+envsubst://$TOKEN+@host/a",
            "encoded": "ref+envsubst://$WEB_ENCODED",
            "list": [{"value": "ref+envsubst://$WEB_ENCODED"}],
            "fallback": "none",
        })
    );
    assert!(workspace.read("new/recipe.tier").contains("args = [\"{{ requiredEnv `TOKEN` }}\"]"));
    workspace.run("build new").ok();
    let mut template = workspace.program("helmfile");
    template.args(["-f", "new/bundle/helmfile.yaml", "template"]).envs([
        ("TOKEN", "t"),
        ("COPIES", "2"),
        ("ZONE", "us"),
    ]);
    Run::of(&mut template).exits(1).reports(&["`WEB_ENCODED` is not set"]);
    Run::of(template.env("WEB_ENCODED", "e")).ok().prints(&["db://us:t@host/a", r#"\"copies\":2"#]);
}

#[test]
fn what_no_reference_can_stand_for_waits_until_its_variable_may_be_written() {
    let workspace = with_helmfile(WEB);
    workspace.write("old/web.gotmpl", "copies: {{ env \"COPIES\" }}\ntoken: {{ env \"TOKEN\" }}\n");
    import_safely(&workspace, "").exits(2).outputs(str![[r#"
left out: a variable, a command, a secret or the clock decides values.copies; pass `--write-all`, or `--write-env` for COPIES, TOKEN
  web
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: these variables are read when the bundle is applied
  TOKEN
0 releases render the same

"#]], "wrote new/recipe.tier: 0 releases\n");
    assert_eq!(releases(&workspace, "default"), json!({}));
    std::fs::remove_dir_all(workspace.path("new")).unwrap();

    workspace.edit("old/helmfile.yaml.gotmpl", "namespace: web", "namespace: {{ env \"ZONE\" }}");
    import_safely(&workspace, "").exits(1).outputs(
        "",
        str![[r#"
error: a variable, a command or a secret decides the name, namespace or needs of release `$ZONE/web`
 |
 = help: to have its value written, pass `--write-all`, or `--write-env` for COPIES, TOKEN, ZONE

"#]],
    );
    import_safely(&workspace, "--write-env COP* --write-env ZONE").ok();
    let web = &releases(&workspace, "default")["web"];
    assert_eq!(
        (&web["namespace"], &web["values"]),
        (&json!("eu"), &json!({"copies": 3, "token": "ref+envsubst://$TOKEN"}))
    );
}

#[test]
fn references_stay_references() {
    let workspace =
        with_helmfile(&WEB.replace(
            "[web.gotmpl]",
            "[plain.yaml, web.gotmpl, {inline: \"ref+file://token.txt\"}]",
        ));
    workspace
        .write("old/token.txt", SECRET)
        .write("old/plain.yaml", "plain: ref+envsubst://$TOKEN\nword: yes\n");
    workspace.write(
        "old/web.gotmpl",
        r#"written: ref+file://token.txt
fetched: {{ fetchSecretValue "ref+envsubst://$TOKEN" | quote }}
within: "a:{{ "ref+file://token.txt" | fetchSecretValue }}@b"
expanded: {{ dict "a" "ref+envsubst://$TOKEN" | expandSecretRefs | toJson }}
"#,
    );
    import_safely(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: references to local files now start from bundle/ beside the recipe
  web
1 release renders the same

"#]],
        str![[r#"
rendered web
wrote new/recipe.tier: 1 release

"#]],
    );
    let file = "ref+file://../../old/token.txt";
    let variable = "ref+envsubst://$TOKEN";
    assert_eq!(
        releases(&workspace, "default")["web"]["values"],
        json!({"plain": variable, "word": "yes", "inline": file, "written": file, "fetched": variable,
            "within": format!("a:{file}+@b"), "expanded": {"a": variable}})
    );
}

#[test]
fn what_commands_print_or_templates_make_of_a_secret_is_written_only_on_request() {
    let workspace = with_helmfile(WEB);
    workspace.write("old/token.txt", SECRET);
    workspace.write(
        "old/web.gotmpl",
        r#"printed: {{ exec "cat" (list "token.txt") | trim | quote }}
encoded: {{ fetchSecretValue "ref+file://token.txt" | b64enc }}
"#,
    );
    import_safely(&workspace, "").exits(1).outputs(str![[r#"
not carried over: values computed from a variable, a command, a secret or the clock: set these variables to them before you apply
  WEB_ENCODED (web.values.encoded), WEB_PRINTED (web.values.printed)
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
0 releases render the same

"#]], str![[r#"
rendered web
wrote new/recipe.tier: 1 release
error: helmfile cannot render web from the bundle
 |
 = note: required env var `WEB_ENCODED` is not set
error: 1 release could not be compared
 |
 = note: the recipe is written
 = help: where charts are out of reach, `--no-check` skips the comparison

"#]]);
    workspace
        .run("import helmfile old -o open --trust --write-all --no-check")
        .ok()
        .outputs(str![[r#"
not carried over: values computed from a variable, a command, a secret or the clock: set these variables to them before you apply
  WEB_ENCODED (web.values.encoded)
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo

"#]], "wrote open/recipe.tier: 1 release\n");
    assert!(workspace.read("open/recipe.tier").contains(&format!("values.printed = \"{SECRET}\"")));
    assert!(
        workspace
            .read("open/recipe.tier")
            .contains("values.encoded = \"ref+envsubst://$WEB_ENCODED\"")
    );
}

#[test]
fn encrypted_files_are_never_written_decrypted() {
    let workspace = with_helmfile(
        "environments: {default: {secrets: [env.enc.yaml]}}
---
releases:
  - {name: own, namespace: a, chart: ../charts/echo, secrets: [own.enc.yaml]}
  - {name: web, namespace: a, chart: ../charts/echo, values: [web.gotmpl]}
",
    );
    let encrypted =
        "password: ENC[AES256_GCM,data:abc=,iv:d,tag:e,type:str]\nsops: {version: 3.9.0}\n";
    workspace.write("old/own.enc.yaml", encrypted).write("old/env.enc.yaml", encrypted);
    workspace.write("old/web.gotmpl", "password: {{ .Values.password }}\n");
    // Stands in for helm-secrets.
    workspace.write(
        "../plugins/secrets/plugin.yaml",
        "name: secrets\nversion: 4.6.0\nplatformCommand: [{command: \"${HELM_PLUGIN_DIR}/run\"}]\n",
    );
    workspace.write("../plugins/secrets/run", format!("#!/bin/sh\necho 'password: {SECRET}'\n"));
    std::fs::set_permissions(
        workspace.outside("plugins/secrets/run"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();

    import_safely(&workspace, "--no-check").ok().outputs(str![[r#"
not carried over: values computed from a variable, a command, a secret or the clock: set these variables to them before you apply
  WEB_PASSWORD (web.values.password)
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo

"#]], "wrote new/recipe.tier: 2 releases\n");
    assert_eq!(workspace.read("new/secrets/own.enc.yaml"), encrypted);
    let mut checked = workspace.command("import helmfile old -o checked --trust");
    Run::of(checked.env("HELM_PLUGINS", workspace.outside("plugins")).env("WEB_PASSWORD", SECRET))
        .ok()
        .outputs(str![[r#"
not carried over: values computed from a variable, a command, a secret or the clock: set these variables to them before you apply
  WEB_PASSWORD (web.values.password)
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
2 releases render the same

"#]], str![[r#"
rendered own
rendered web
wrote checked/recipe.tier: 2 releases

"#]])
        .never_says(SECRET);
    assert!(workspace.tree("checked") == workspace.tree("new"));
}

#[test]
fn a_variable_is_hidden_however_its_name_is_made_and_wherever_it_is_read() {
    let repository = Repository::with(&[]);
    let base = "environments: {default: {values: [{far: {{ env \"TOKEN\" }}}]}}\n";
    std::fs::write(repository.folder().join("base.yaml.gotmpl"), base).unwrap();
    let workspace =
        with_helmfile(&format!("bases: [\"{}/base.yaml.gotmpl\"]\n---\n{WEB}", repository.url()));
    workspace.write("old/web.gotmpl", "a: {{ print \"TOK\" \"EN\" | env }}\nb: {{ expandenv \"$TOKEN\" }}\nc: {{ .Values.far }}\n");
    import(&workspace, "").exits(1).outputs("", str![[r#"
error: helmfile rejects old/helmfile.yaml.gotmpl in the environment `default`
 |
 = note: it could not fetch a remote file
 = help: it may not run a command, fetch or decrypt anything, or read outside its repository: read the files, then pass `--trust`

"#]]);
    assert!(repository.server.take_paths().is_empty());
    import_safely(&workspace, "").ok();
    let token = "ref+envsubst://$TOKEN";
    assert_eq!(
        releases(&workspace, "default")["web"]["values"],
        json!({"a": token, "b": token, "c": token})
    );

    std::fs::write(
        repository.folder().join("base.yaml.gotmpl"),
        base.replace("env \"TOKEN\"", "exec \"echo\" (list \"a\") | trim"),
    )
    .unwrap();
    workspace
        .run("import helmfile old -o other --trust --no-check")
        .ok()
        .outputs(str![[r#"
not carried over: values computed from a variable, a command, a secret or the clock: set these variables to them before you apply
  WEB_C (web.values.c)
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo

"#]], "wrote other/recipe.tier: 1 release\n");
}

#[test]
fn messages_hold_no_variable() {
    let workspace = with_helmfile(WEB);
    workspace.write("old/web.gotmpl", "a: {{ fail (env \"TOKEN\") }}");
    import_safely(&workspace, "").exits(1).outputs("", str![[r#"
error: helmfile cannot render old/web.gotmpl in the environment `default`
 |
 = note: template: old/web.gotmpl:1:6: executing "old/web.gotmpl" at <fail (env "TOKEN")>: error calling fail: $TOKEN
 = help: it saw stand-ins for variables, commands and secrets; if it needs a true value, pass `--write-all`, or `--write-env` for TOKEN

"#]]);
    workspace.write(
        "old/web.gotmpl",
        "a: {{ if hasPrefix \"open\" (env \"TOKEN\") }}{{ fail (env \"TOKEN\") }}{{ end }}",
    );
    import_safely(&workspace, "").exits(1).outputs("", str![[r#"
error: helmfile cannot render old/web.gotmpl in the environment `default`
 |
 = note: its message may hold a variable's value, so it is not shown
 = help: it saw stand-ins for variables, commands and secrets; if it needs a true value, pass `--write-all`, or `--write-env` for TOKEN

"#]]);
    workspace.write("old/web.gotmpl", "a: {{ env \"TOKEN\" }}");
    workspace.chart(
        "echo",
        &[(
            "templates/values.yaml",
            "{{ if hasPrefix \"open\" .Values.a }}{{ fail .Values.a }}{{ end }}",
        )],
    );
    import_safely(&workspace, "").exits(1).outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: these variables are read when the bundle is applied
  TOKEN
0 releases render the same

"#]],
        str![[r#"
rendered web
wrote new/recipe.tier: 1 release
error: helmfile cannot render web from the helmfile
 |
 = help: its message may hold a secret; see it with `helmfile -l name=web template`
error: 1 release could not be compared
 |
 = note: the recipe is written
 = help: where charts are out of reach, `--no-check` skips the comparison

"#]],
    );
}

#[test]
fn a_command_in_a_file_whose_name_is_computed_does_not_run_unasked() {
    let environments = "environments:\n  default:\n    values:\n      - {{ list \"hid\" \"den.yaml.gotmpl\" | join \"\" }}\n---\n";
    let workspace = with_helmfile(&format!("{environments}{WEB}"));
    let trace = workspace.outside("ran");
    workspace.write("old/web.gotmpl", "a: b\n");
    workspace.write(
        "old/hidden.yaml.gotmpl",
        format!("a: \"{{{{ exec \"touch\" (list {trace:?}) }}}}\"\n"),
    );
    import(&workspace, "--no-check").exits(1).outputs("", str![[r#"
error: helmfile rejects old/helmfile.yaml.gotmpl in the environment `default`
 |
 = note: in old/helmfile.yaml.gotmpl: failed to read helmfile.yaml.gotmpl: failed to load environment values file "hidden.yaml.gotmpl": failed to render [hidden.yaml.gotmpl], because of template: stringTemplate:[..] executing "stringTemplate" would call `exec`
 = help: it may not run a command, fetch or decrypt anything, or read outside its repository: read the files, then pass `--trust`

"#]]);
    assert!(!trace.exists());
}
