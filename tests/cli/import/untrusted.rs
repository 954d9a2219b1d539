//! Without `--trust` nothing runs, whatever the files hold.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use snapbox::str;

use super::{IMPORT, import, releases, with_helmfile};
use crate::support::sources::repository::Repository;
use crate::support::{Run, Workspace};

const MAIN: &str = "helmfile.yaml.gotmpl";
const WEB: &str = "releases:\n- name: web\n  namespace: web\n  chart: ../charts/echo\n";
const HOOKS: &str = "- events: [prepare]\n  command: RUN\n";
/// An event that no search of the text finds.
const EVENT: &str = r#"{{ print "pre" "pare" }}"#;

/// Files in old/, with `WEB` in them replaced by a release, and `RUN` by a script that leaves a trace.
fn with_files(files: &[(&str, &str)]) -> Workspace {
    let workspace = with_helmfile(WEB);
    let script = workspace.outside("run");
    let trace = workspace.outside("ran");
    fs::write(&script, format!("#!/bin/sh\necho >>{trace:?}\necho v3.19.0\n")).unwrap();
    fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    for (path, text) in files {
        let text = text.replace("WEB", WEB).replace("RUN", script.to_str().unwrap());
        let latin1: Vec<_> = text.chars().map(|letter| letter as u8).collect();
        workspace.write(&format!("old/{path}"), latin1);
    }
    workspace
}

fn has_run(workspace: &Workspace) -> bool {
    workspace.outside("ran").exists()
}

/// The import ends with this code and runs nothing, on files that make helmfile run the script.
#[track_caller]
fn runs_nothing(files: &[(&str, &str)], code: i32) -> Run {
    let workspace = with_files(files);
    let run = import(&workspace, "");
    assert!(!has_run(&workspace), "{files:?}");
    assert_eq!(workspace.path("new").exists(), code != 1, "{files:?}: {run:?}");
    let plain = workspace.helmfile(&format!("-f old/{MAIN} template"));
    assert!(has_run(&workspace), "harmless: {files:?}: {plain:?}");
    run.exits(code)
}

#[test]
fn a_hook_from_any_file_or_value_needs_trust_only_for_the_check() {
    let commented = "WEB  hooks:\n  - events: [\n      \"presync\", # on apply\n      \"prepare\"\n      ]\n    command: RUN\n";
    let read = "WEB  hooks:\n{{ readFile \"hooks.yaml\" | indent 2 }}\n";
    let of_values = "environments: {default: {values: [env.yaml]}}\n---\nWEB  hooks: {{ toJson .Values.hooks }}\n";
    let latin1 = "{{/* f\u{fc}r */}}\nWEB  hooks: [{events: [cleanup], command: RUN}]\n";
    for text in [commented, read, of_values, latin1] {
        let files =
            [(MAIN, text), ("hooks.yaml", HOOKS), ("env.yaml", &format!("hooks:\n{HOOKS}"))];
        runs_nothing(&files, 1).outputs(
            "",
            str![[r#"
error: the check would run commands or read secrets
 |
 = note: a `prepare` or `cleanup` hook: web
 = help: read the files, then pass `--trust`; or import with `--no-check`

"#]],
        );
        let workspace = with_files(&files);
        import(&workspace, "--no-check").ok();
        assert!(!has_run(&workspace));
        let hooks = releases(&workspace, "default")["web"]["helmfile"]["hooks"].to_string();
        assert!(hooks.contains("\"prepare\"") || hooks.contains("\"cleanup\""), "{hooks}");
    }
}

#[test]
fn the_kernel_stops_what_no_search_can_find() {
    let hook = format!("hooks: [{{events: [{EVENT}], command: RUN}}]\n");
    let shell = format!("hooks: [{{events: [{EVENT}], command: sh, args: [-c, RUN]}}]\nWEB");
    let loader = glob::glob("/lib*/ld*.so*").unwrap().next().unwrap().unwrap();
    let loaded = shell.replace("sh, args: [", &format!("{}, args: [/bin/sh, ", loader.display()));
    let decrypting = "helmBinary: RUN\nenvironments: {default: {secrets: [v.gotmpl]}}\n---\nWEB";
    for text in [&format!("{hook}WEB"), &format!("WEB  {hook}"), &shell, &loaded, decrypting] {
        runs_nothing(&[(MAIN, text), ("v.gotmpl", "a: b")], 1).reports(&["`--trust`"]);
    }
    for call in
        [r#"(print "ex" "ec `RUN` (list)")"#, r#"(print "fetch" "SecretValue `ref+exec://RUN`")"#]
    {
        let values = format!(r#"a: {{{{ tpl (print "{{" "{{" {call} "}}" "}}") . }}}}"#);
        runs_nothing(&[(MAIN, "WEB  values: [v.gotmpl]"), ("v.gotmpl", &values)], 1)
            .reports(&["old/v.gotmpl", "`--trust`"]);
    }
}

#[test]
fn a_call_is_reported_where_it_is_reached() {
    let calls = [
        ("exec", r#"exec "RUN" (list)"#),
        ("envExec", r#"envExec (dict) "RUN" (list)"#),
        ("fetchSecretValue", r#""ref+exec://RUN" | fetchSecretValue"#),
        ("expandSecretRefs", r#"dict "a" "ref+exec://RUN" | expandSecretRefs"#),
    ];
    for (name, call) in calls {
        let values = format!("a: 1\nb: {{{{ {call} | toJson }}}}");
        runs_nothing(&[(MAIN, "WEB  values: [v.gotmpl]"), ("v.gotmpl", &values)], 1).reports(&[
            "old/v.gotmpl:2:",
            &format!("would call `{name}`"),
            "`--trust`",
        ]);
    }
}

#[test]
fn a_file_with_a_computed_name_is_read_and_runs_nothing() {
    let values = r#"{{ tpl (readFile (print .Release.Name (print "." "co" "nf"))) . }}"#;
    let files =
        |text| [(MAIN, "WEB  values: [v.gotmpl]"), ("v.gotmpl", values), ("web.conf", text)];
    let command = r#"a: {{ exec "RUN" (list) | trim }}"#;
    runs_nothing(&files(command), 1).outputs("", str![[r#"
error: helmfile cannot render old/v.gotmpl in the environment `default`
 |
 = note: template: old/v.gotmpl:1:3: executing "old/v.gotmpl" at <tpl (readFile (print .Release.Name (print "." "co" "nf"))) .>: error calling tpl: template: old/v.gotmpl:1:[..]: executing "old/v.gotmpl" would call `exec`
 = help: it may not run a command, fetch or decrypt anything, or read outside its repository: read the files, then pass `--trust`

"#]]);

    let workspace = with_files(&files(command));
    import(&workspace, "--trust --no-check").ok();
    assert!(!has_run(&workspace));
    assert_eq!(releases(&workspace, "default")["web"]["values"]["a"], "ref+envsubst://$WEB_A");

    let workspace = with_files(&files("a: {{ .Release.Namespace }}"));
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
1 release renders the same

"#]],
        str![[r#"
rendered web
wrote new/recipe.tier: 1 release

"#]],
    );
    assert_eq!(releases(&workspace, "default")["web"]["values"]["a"], "web");
}

#[test]
fn a_call_in_a_comment_or_an_unreached_branch_needs_no_trust() {
    let values = r#"# {{/* y: {{ exec "RUN" (list) }} */}}
{{ if false }}{{ exec "RUN" (list) }}{{ end }}
text: {{ "{{ exec `x` }}" | quote }}
"#;
    let workspace = with_files(&[(MAIN, "WEB  values: [v.gotmpl]"), ("v.gotmpl", values)]);
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
1 release renders the same

"#]],
        str![[r#"
rendered web
wrote new/recipe.tier: 1 release

"#]],
    );
    assert!(!has_run(&workspace));
    assert_eq!(releases(&workspace, "default")["web"]["values"]["text"], "{{ exec `x` }}");
}

#[test]
fn the_check_resolves_no_reference_and_starts_no_program_that_the_files_name() {
    let hidden = r#"a: "ref\x2Bexec://RUN" # ref+"#;
    for key in [
        "values: [{a: \"ref+exec://RUN\"}]",
        "set: [{name: a, value: \"ref+exec://RUN\"}]",
        "values: [v.yaml]",
    ] {
        runs_nothing(&[(MAIN, &format!("WEB  {key}")), ("v.yaml", hidden)], 1).outputs(
            "",
            str![[r#"
error: the check would run commands or read secrets
 |
 = note: a `ref+` reference, or a value from a variable or the clock: web
 = help: read the files, then pass `--trust`; or import with `--no-check`

"#]],
        );
    }
    // The last one acts differently in `helmfile template` than in the evaluation.
    let two_faced = r#"WEB{{ if not (env "HELM_PLUGINS" | contains ".tierup-") }}#{{ exec "RUN" (list) | trim }}{{ end }}"#;
    for text in ["helmBinary: RUN\nWEB", &format!("hooks:\n{HOOKS}WEB"), two_faced] {
        runs_nothing(&[(MAIN, text)], 0).prints(&["1 release renders the same"]);
    }
    let patch = "  strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: b}}]";
    runs_nothing(&[(MAIN, &format!("kustomizeBinary: RUN\nWEB{patch}"))], 0);

    let folder = "WEB- {name: plain, namespace: web, chart: ./plain}";
    let template = r#"{{ exec "RUN" (list) }}"#;
    runs_nothing(&[(MAIN, folder), ("plain/a.yaml", ""), ("plain/b.gotmpl", template)], 2).outputs(
        str![[r#"
left out: its chart is a kustomization or a folder of templates: add their output as `manifests`
  plain
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
1 release renders the same

"#]],
        str![[r#"
rendered web
wrote new/recipe.tier: 1 release

"#]],
    );

    let workspace = with_files(&[(MAIN, "WEB  secrets: [s.yaml]"), ("s.yaml", "a: ENC[b]")]);
    import(&workspace, "").exits(1).outputs(
        "",
        str![[r#"
error: the check would run commands or read secrets
 |
 = note: `secrets`, which a plugin decrypts: web
 = help: read the files, then pass `--trust`; or import with `--no-check`

"#]],
    );
    let workspace =
        with_files(&[(MAIN, "WEB  postRenderer: RUN\n- {name: b, chart: ../charts/echo}")]);
    import(&workspace, "").exits(2).outputs(
        str![[r#"
left out: a bundle cannot hold its `postRenderer`; use `values`, `patches` or a release of its own
  web
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: no namespace is given, so the recipe names your kube context's, `default`
  b
1 release renders the same

"#]],
        str![[r#"
rendered b
wrote new/recipe.tier: 1 release

"#]],
    );
    assert!(!has_run(&workspace));
}

#[test]
fn nothing_is_fetched_and_nothing_read_outside_the_repository() {
    let repository = Repository::with(&[]);
    fs::write(repository.folder().join("far.yaml"), "values: [{a: b}]\n").unwrap();
    let url = format!("{}/far.yaml", repository.url());
    for key in
        [format!("bases: [{url}]"), format!("helmfiles: [{url}]"), format!("values: [{url}]")]
    {
        import(&with_files(&[(MAIN, &format!("{key}\n---\nWEB"))]), "")
            .exits(1)
            .outputs("", str![[r#"
error: helmfile rejects old/helmfile.yaml.gotmpl in the environment `default`
 |
 = note: it could not fetch a remote file
 = help: it may not run a command, fetch or decrypt anything, or read outside its repository: read the files, then pass `--trust`

"#]]);
    }
    assert!(repository.server.take_paths().is_empty());

    let workspace = with_files(&[(MAIN, r#"WEB  values: [{a: {{ readFile "../../key" }}}]"#)]);
    fs::write(workspace.outside("key"), "far").unwrap();
    import(&workspace, "").exits(1).outputs("", str![[r#"
error: helmfile rejects old/helmfile.yaml.gotmpl in the environment `default`
 |
 = note: in old/helmfile.yaml.gotmpl: error during helmfile.yaml.gotmpl.part.0 parsing: template: stringTemplate:[..] executing "stringTemplate" at <readFile "../../key">: error calling readFile: open ../../key: permission denied
 = help: it may not run a command, fetch or decrypt anything, or read outside its repository: read the files, then pass `--trust`

"#]]).never_says("far");
    import(&workspace, "--trust").ok();
    assert_eq!(releases(&workspace, "default")["web"]["values"]["a"], "far");
}

#[test]
fn a_helmfile_that_cannot_be_confined_needs_trust() {
    let workspace = with_files(&[]);
    let found =
        Run::of(workspace.program("sh").args(["-c", "command -v helmfile; echo \"$PATH\""]));
    let (helmfile, path) = found.stdout.trim().split_once('\n').unwrap();
    workspace.write("../shims/helmfile", format!("#!/bin/sh\nexec {helmfile:?} \"$@\"\n"));
    fs::set_permissions(workspace.outside("shims/helmfile"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let path = format!("{}:{path}", workspace.outside("shims").display());
    let run = |flags| Run::of(workspace.command(&format!("{IMPORT} {flags}")).env("PATH", &path));
    run("").exits(1).outputs(
        "",
        str![[r#"
error: cannot keep old/helmfile.yaml.gotmpl from running commands
 |
 = note: that takes Linux 6.7 or later with Landlock, and helmfile itself on PATH, not a shim
 = help: read the files, then pass `--trust`

"#]],
    );
    run("--trust").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
1 release renders the same

"#]],
        str![[r#"
rendered web
wrote new/recipe.tier: 1 release

"#]],
    );
}

#[test]
fn helm_gets_a_repositorys_certificates_from_the_helmfiles_folder_and_nothing_that_runs() {
    let repository = r#"{name: own, url: "http://127.0.0.1:1", caFile: ca.crt, managed: acr}"#;
    let workspace = with_files(&[(MAIN, &format!("repositories: [{repository}]\nWEB"))]);
    let log = workspace.outside("added");
    workspace.replace_helm(&format!("[ \"$1\" = repo ] && echo \"$@\" >>{log:?} && exit"));
    import(&workspace, "").ok();
    let added = fs::read_to_string(log).unwrap();
    assert!(
        added.contains(&format!("--ca-file {}", workspace.path("old/ca.crt").display())),
        "{added}"
    );

    workspace.edit(&format!("old/{MAIN}"), "managed: acr", r#"password: "ref+echo://a""#);
    workspace.run("import helmfile old -o other").exits(1).outputs(
        "",
        str![[r#"
error: the check would run commands or read secrets
 |
 = note: a repository that reads a variable or a secret: own
 = help: read the files, then pass `--trust`; or import with `--no-check`

"#]],
    );
}

#[test]
fn a_repository_that_helm_has_already_is_left_as_it_is() {
    let (ours, theirs) =
        (Repository::with(&[("web", "1.0.0")]), Repository::with(&[("web", "1.0.0")]));
    let helmfile = |url: String| {
        format!(
            "repositories: [{{name: shop, url: {url}}}]\nreleases: [{{name: web, namespace: web, chart: shop/web}}]\n"
        )
    };
    let workspace = with_files(&[(MAIN, &helmfile(theirs.url()))]);
    let add = ["repo", "add", "shop", &ours.url(), "--username=me", "--password=mine"];
    Run::of(workspace.program("helm").args(add)).ok();
    let settings = || fs::read(workspace.outside("helm_config_home/repositories.yaml")).unwrap();
    let before = settings();
    import(&workspace, "").exits(1).outputs(
        "",
        str![[r#"
error: the check would replace Helm's repository `shop`, which has another URL
 |
 = help: run `helm repo remove shop`, pass `--trust`, or import with `--no-check`

"#]],
    );
    workspace.write(&format!("old/{MAIN}"), helmfile(ours.url()));
    import(&workspace, "").ok().outputs(
        str![[r#"
note: no exact version, so the lock takes the newest that fits: compare it with `helm list`
  web
1 release renders the same

"#]],
        str![[r#"
fetched http://[HOST]/index.yaml
fetched web 1.0.0 from http://[HOST]
rendered web
wrote new/recipe.tier: 1 release

"#]],
    );
    assert_eq!(settings(), before);
}
