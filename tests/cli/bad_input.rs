//! Each mistake gets a clear error and exit 1, and the last good bundle stays as it was.

use snapbox::str;

use crate::incremental::platform;
use crate::support::yaml::{config_map, object};
use crate::support::{Run, Workspace};

#[track_caller]
fn refused(spoil: impl FnOnce(&Workspace), parts: &[&str]) {
    let workspace = platform();
    workspace.build();
    let good = workspace.tree("bundle");
    spoil(&workspace);
    workspace.run("build").exits(1).reports(parts).never_says("panicked");
    assert!(workspace.tree("bundle") == good);
}

#[track_caller]
fn refused_field(field: &str, parts: &[&str]) {
    refused(|workspace| _ = workspace.edit("recipe.tier", "values.replicas = 1", field), parts);
}

#[test]
fn a_missing_or_old_helm() {
    refused(
        |it| std::fs::remove_file(it.outside("helm")).unwrap(),
        &["cannot find", "TIERUP_HELM"],
    );
    refused(|it| it.replace_helm("echo v3.9.4+gdbc6d8e; exit"), &["v3.9.4", "3.17 or later"]);
}

#[test]
fn a_chart_that_fails_to_render() {
    let template =
        crate::support::yaml::crd("Long") + "{{ required \"a name is needed\" .Values.name }}";
    refused(
        |it| _ = it.write("charts/app/templates/b.yaml", template),
        &["release `app`", "recipe.tier:5", "a name is needed", "app/templates/b.yaml:21"],
    );
}

#[test]
fn a_chart_with_missing_dependencies() {
    let dependency = "version: 1.0.0\ndependencies: [{name: common, version: 1.0.0}]";
    refused(
        |it| _ = it.edit("charts/app/Chart.yaml", "version: 1.0.0", dependency),
        &["common", "recipe.tier:6"],
    );
}

#[test]
fn a_name_that_is_no_release_name_or_is_a_path() {
    refused_field("name = \"My_App\"", &["My_App", "recipe.tier:7"]);
    refused(
        |it| _ = it.edit("recipe.tier", "release app", "release \"../app\""),
        &["../app", "recipe.tier:5"],
    );
}

#[test]
fn helmfile_keys_that_cannot_be_passed_on() {
    refused_field("helmfile.strategicMergePatches = []", &["use `patches`", "recipe.tier:7"]);
    refused_field("helmfile.lables.a = \"b\"", &["did you mean `labels`?"]);
    refused_field("helmfile.secrets = [\"gone.yaml\"]", &["gone.yaml", "recipe.tier:7"]);
    refused_field("helmfile.set = [{ value = 1 }]", &["takes a `name`"]);
}

#[test]
fn a_list_that_mixes_a_reference_with_literal_text() {
    refused_field(
        "values.a = [\"ref+env://A\", literal(\"ref+exec://date\")]",
        &["would resolve both"],
    );
}

#[test]
fn a_values_file_pasted_from_a_web_page() {
    let paste = |it: &Workspace| {
        it.write("v.yaml", "a: 1\nb:\u{a0}2\nc: 3\n");
        it.edit("recipe.tier", "values.replicas = 1", "values = yaml(\"v.yaml\")");
    };
    refused(paste, &["v.yaml:", "line 2 has a no-break space"]);
}

#[test]
fn values_for_plain_manifests() {
    let release = "release plain { manifests = [\"charts/app/Chart.yaml\"], values.a = 1 }";
    refused(|it| _ = it.recipe(release), &["no chart to take them", "recipe.tier:1"]);
}

#[test]
fn a_recipe_with_no_release() {
    refused(|it| _ = it.recipe("# nothing yet\n"), &["has no release"]);
}

#[test]
fn an_output_folder_inside_a_chart() {
    let workspace = platform();
    workspace.run("build -o charts/app/out").exits(1).outputs(
        "",
        str![[r#"
error: charts/app/out lies inside the chart of `app`
 --> recipe.tier:6:11
  |
6 |   chart = "./charts/app"
  |           ^^^^^^^^^^^^^^
  |
  = help: list it in the chart's `.helmignore`, or build elsewhere with `-o`

"#]],
    );
    workspace.write("charts/app/.helmignore", "out/\n").run("build -o charts/app/out").ok();
    workspace.run("build -o charts/app/out --check").ok();
}

#[test]
fn a_mistake_on_the_command_line_is_not_a_difference() {
    let workspace = Workspace::new();
    workspace.run("build --no-such-flag").exits(1);
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
error: there is no recipe at recipe.tier
 |
 = help: name a .tier file or its folder, or start one with `tierup init`

"#]],
    );
    Run::of(&mut workspace.command("verify .")).exits(1).outputs(
        "",
        str![[r#"
error: . holds no bundle: there is no plan.json
 |
 = help: name a folder that `tierup build` wrote

"#]],
    );
}

#[test]
fn two_objects_with_nothing_between_them() {
    let object = |name| config_map(name, "a: b").replace("---\n", "");
    let both = object("one") + &object("two");
    let list = format!("kind: List\nitems:\n- {}", both.replace('\n', "\n  "));
    for (field, text, parts) in [
        ("}\nrelease m { manifests = [\"m.yaml\"]", &both, ["m.yaml:7", "`---`"]),
        ("}\nrelease m { manifests = [\"m.yaml\"]", &list, ["m.yaml:9", "`- `"]),
        ("patches = [\"m.yaml\"]", &both, ["m.yaml:7", "`---`"]),
    ] {
        let spoil = |it: &Workspace| {
            _ = it.write("m.yaml", text).edit("recipe.tier", "values.replicas = 1", field)
        };
        refused(spoil, &parts);
    }
}

#[test]
fn set_files_that_add_up_to_too_much() {
    let entries = "{ name = \"a\", file = \"big\" },".repeat(100);
    let spoil = |it: &Workspace| {
        it.write("big", vec![b'x'; 8 << 20]);
        it.edit("recipe.tier", "values.replicas = 1", &format!("helmfile.set = [{entries}]"));
    };
    refused(spoil, &["more than 512 MiB", "recipe.tier:5"]);
}

#[test]
fn a_typo_is_reported_at_each_line_that_has_it_with_each_target_once() {
    let workspace = Workspace::new();
    workspace.chart("a", &[]).recipe(
        r#"target dev {}
release a { chart = "./charts/a", helmfile.lables = {} }
for name in ["b", "c"] { release "${name}" { chart = "./charts/a", helmfile.lables = {} } }"#,
    );
    let run = workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
error: `lables` is not a helmfile release key
 --> recipe.tier:2:53
  |
2 | release a { chart = "./charts/a", helmfile.lables = {} }
  |                                                     ^^
  |
  = note: in target dev
  = help: did you mean `labels`?
error: `lables` is not a helmfile release key
 --> recipe.tier:3:86
  |
3 | for name in ["b", "c"] { release "${name}" { chart = "./charts/a", helmfile.lables = {} } }
  |                                                                                      ^^
  |
  = note: in target dev
  = help: did you mean `labels`?

"#]],
    );
    assert_eq!(run.stderr.matches("in target dev\n").count(), 2, "{}", run.stderr);
}

#[test]
fn control_characters_in_a_name_reach_no_terminal() {
    const NAME: &str = r#""x\e[2J\e[8m\r\x9b\x7f\a""#;
    let pod = format!("spec: {{priorityClassName: {NAME}, containers: [{{image: {NAME}}}]}}");
    let class = object("scheduling.k8s.io/v1", "PriorityClass", NAME, "");
    let workspace = Workspace::new();
    workspace.write("a.yaml", class).write("b.yaml", object("v1", "Pod", "p", &pod)).recipe(
        r#"component lax { ignore = ["invalid-name", "invalid-value", "missing-field"] }
            release a from lax { manifests = ["a.yaml"] }
            release b from lax { manifests = ["b.yaml"] }"#,
    );
    let check = |text: &str| {
        let unstyled =
            regex_lite::Regex::new("\x1b\\[([01239]\\d?)m").unwrap().replace_all(text, "");
        assert!(unstyled.contains("2J"), "{text}");
        assert!(unstyled.chars().all(|c| c == '\n' || c == '\t' || !c.is_control()), "{text:?}");
    };
    let run = |arguments: &str, code| {
        for colour in ["0", "1"] {
            let run = Run::of(workspace.command(arguments).env("CLICOLOR_FORCE", colour));
            let run = run.exits(code);
            check(&(run.stdout + &run.stderr));
        }
    };
    for format in ["", "--json", "--images", "--graph dot", "--graph mermaid"] {
        run(&format!("plan {format}"), 0);
    }
    for command in ["explain b", "render", "diff", "diff --json", "diff --markdown"] {
        run(command, 0);
    }
    workspace.build();
    check(&workspace.read("bundle/README.md"));
    workspace.edit("recipe.tier", "}", ", needs = [\"b\"] }");
    run("build", 1);
}
