//! What a diff reports, at each depth and in each format.

use serde_json::json;
use snapbox::str;

use crate::support::Workspace;
use crate::support::yaml::{annotated, config_map, crd, custom, deployment, hook, object};

/// A built recipe with a release `app` of this template, and a bystander.
pub fn built(template: &str, fields: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace
        .release("app", fields, &[("templates/all.yaml", template)])
        .release("other", "", &[("templates/a.yaml", &config_map("other", "a: b"))])
        .build();
    workspace
}

fn sized() -> Workspace {
    built(&config_map("app", "size: {{ .Values.size | quote }}"), "values.size = 1")
}

#[test]
fn an_edited_value_shows_with_its_line_and_its_effect() {
    let workspace = sized();
    workspace.helm_calls();
    assert_eq!(
        workspace.run("diff --exit-code").ok().stdout,
        "bundle -> recipe.tier: no changes\n"
    );
    assert_eq!(workspace.helm_calls(), [""; 0]);

    let before = workspace.edit("recipe.tier", "size = 1", "size = 2").tree("");
    assert_eq!(
        workspace.run("diff").ok().stdout,
        "plan
~ helmfile.yaml

app  changed
~ values.size: 1 -> 2  (recipe.tier:3)
~ ConfigMap app/app
~   data.size: \"1\" -> \"2\"

bundle -> recipe.tier: 1 release changed; no hazards
"
    );
    assert_eq!(workspace.helm_calls(), ["template app"; 3], "one to plan, and one for each side");
    let target = &workspace.run("diff --json --exit-code").exits(2).json()["targets"]["default"];
    assert_eq!(
        (target["releases"].as_object().unwrap().len(), &target["hazards"]),
        (1, &json!([]))
    );
    assert_eq!(target["releases"]["app"]["change"], "changed");
    let fields = &target["releases"]["app"]["objects"][0]["fields"];
    assert_eq!(*fields, json!([{"path": "data.size", "old": "1", "new": "2"}]));
    assert_eq!(workspace.tree(""), before);
}

#[test]
fn the_plan_shows_what_comes_goes_and_moves() {
    let workspace = built(&config_map("app", "a: b"), "provides = [\"widget.test/v1/Widget\"]");
    workspace.release("user", "", &[("templates/a.yaml", &custom("Widget", "u"))]).build();
    workspace
        .edit("recipe.tier", "provides", "needs = [\"base\"]\n  provides")
        .edit("charts/app/Chart.yaml", "1.0.0", "1.1.0")
        .edit("recipe.tier", "release other", "drop other\nrelease other")
        .release("base", "", &[("templates/a.yaml", &config_map("base", "a: b"))]);
    workspace.run("diff").ok().outputs(str![[r#"
plan
+ level-2.yaml
~ level-0.yaml, level-1.yaml

app  changed, chart 1.0.0 -> 1.1.0, level-0 -> level-1
+ after base  (declared in needs)
+ needs: ["base"]  (recipe.tier:3)
  no object changes

base  added, chart base 1.0.0, level-0
+ ConfigMap base/base

other  removed, chart other 1.0.0

user  moved, level-1 -> level-2

! release-left-behind, release other
    other/other
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: to remove it, run `helm uninstall other --namespace other`

bundle -> recipe.tier: 1 release added, 1 release changed, 1 release moved, 1 release removed; 1 hazard

"#]], str![[r#"
rendered app
rendered app
rendered base
rendered base
rendered other

"#]]);
    let releases = &workspace.run("diff --json").json()["targets"]["default"]["releases"];
    let changes = ["app", "base", "other", "user"].map(|name| releases[name]["change"].clone());
    assert_eq!(changes, ["changed", "added", "removed", "moved"]);
}

#[test]
fn list_items_are_matched_by_their_keys_and_text_by_its_lines() {
    let pod = "initContainers: [{name: a, image: a}, {name: b, image: b, args: [x, z]}]";
    let text = "text: |\n    one\n    two\n    three\n    four\n    five";
    let workspace = built(&(deployment("web", pod) + &config_map("file", text)), "");
    let template = "charts/app/templates/all.yaml";
    workspace.edit(template, "five", "5").edit(
        template,
        pod,
        "initContainers: [{name: c, image: c}, {name: b, image: b2, args: [x, w, z]}, {name: a, image: a}]",
    );
    workspace.run("diff").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ chart changed  (recipe.tier:2)
~ ConfigMap app/file
~   data.text:
      @@ line 3
      three
      four
-     five
+     5
~ Deployment app/web
+   spec.template.spec.initContainers[c]: { image = "c", name = "c" }
    spec.template.spec.initContainers[b]
+     args[1]: "w"
~     image: "b" -> "b2"
~   spec.template.spec.initContainers (order): ["a", "b"] -> ["b", "a"]

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered app
rendered app

"#]],
    );
}

#[test]
fn schemas_are_summarised_unless_asked_for_and_never_shown_cut() {
    let field = |name: &str| format!("\n            {name}: {{type: string}}");
    let (old, new) = (field("gone"), ["a", "b", "c", "d"].map(field).concat());
    let schema = format!("description: first\n          properties:{old}");
    let workspace = built(&crd("Widget").replace("description: first", &schema), "");
    workspace.edit("charts/app/templates/all.yaml", &old, &new);
    let summary = "-   schema v1: loses gone\n+   schema v1: gains a, b and 2 more\n";
    workspace.run("diff").ok().prints(&[summary]).never_says("openAPIV3Schema");
    workspace.run("diff --full").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ chart changed  (recipe.tier:2)
~ CustomResourceDefinition widgets.widget.test
+   spec.versions[v1].schema.openAPIV3Schema.properties.a: { type = "string" }
+   spec.versions[v1].schema.openAPIV3Schema.properties.b: { type = "string" }
+   spec.versions[v1].schema.openAPIV3Schema.properties.c: { type = "string" }
+   spec.versions[v1].schema.openAPIV3Schema.properties.d: { type = "string" }
-   spec.versions[v1].schema.openAPIV3Schema.properties.gone: { type = "string" }

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        "rendered app\n",
    );

    let choice = format!(
        "{{{{ if .Values.next }}}}\n{}{{{{ else }}}}\n{}{{{{ end }}}}",
        crd("Widget").replace("first", "second"),
        crd("Widget")
    );
    let workspace = built(&choice, "values.next = false");
    workspace.edit("recipe.tier", "false", "true");
    workspace
        .run("diff")
        .ok()
        .outputs(
            str![[r#"
plan
~ helmfile.yaml

app  changed
~ values.next: false -> true  (recipe.tier:3)
~ CustomResourceDefinition widgets.widget.test
~   spec.versions[v1].schema.openAPIV3Schema.description: "first" -> "second"

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
            str![[r#"
rendered app
rendered app

"#]],
        )
        .never_says("cut");
}

#[test]
fn a_change_that_targets_share_is_compared_and_shown_once() {
    let workspace = sized();
    let targets =
        "target a {}\ntarget b {}\ntarget c { amend app { values.size = 9 } }\ntarget old {}\n";
    workspace.recipe(&(workspace.read("recipe.tier") + targets)).build();
    workspace.edit("recipe.tier", "size = 1", "size = 2").run("plan").ok();
    workspace.helm_calls();
    let report = workspace.run("diff").ok().outputs(
        str![[r#"
plan  in a, b, old
~ helmfile.yaml

app  changed  in a, b, old
~ values.size: 1 -> 2  (recipe.tier:3)
~ ConfigMap app/app
~   data.size: "1" -> "2"

bundle -> recipe.tier: 1 release changed in 3 of 4 targets; no hazards

"#]],
        "rendered app\n",
    );
    assert_eq!(report.stdout.matches("values.size").count(), 1);
    assert_eq!(workspace.helm_calls(), ["template app"; 2]);

    workspace.edit("recipe.tier", "target old", "target new");
    workspace.run("diff").ok().prints(&["target added  in new", "target removed  in old"]);
    workspace
        .run("diff -t new")
        .ok()
        .outputs(
            str![[r#"
target added  in new
+ helmfile.yaml

app  added, chart app 1.0.0, level-0  in new
+ values.size: 2  (recipe.tier:3)
+ ConfigMap app/app

other  added, chart other 1.0.0, level-0  in new
+ ConfigMap other/other

bundle -> recipe.tier: 2 releases added; no hazards

"#]],
            str![[r#"
rendered app
rendered app
rendered other

"#]],
        )
        .never_says("removed");
    workspace.run("diff -t c --exit-code").ok();
    workspace.run("diff bundle/c --exit-code").ok();
    workspace.run("diff bundle/a bundle/c").ok().outputs(
        str![[r#"
plan  in c
~ helmfile.yaml

app  changed  in c
~ values.size: 1 -> 9
~ ConfigMap app/app
~   data.size: "1" -> "9"

bundle/a -> bundle/c: 1 release changed; no hazards

"#]],
        "rendered app\n",
    );
    workspace.run("diff -t odl").exits(1).outputs(
        "",
        str![[r#"
error: no target matches `odl` on either side
 |
 = help: did you mean `old`?

"#]],
    );
}

#[test]
fn what_each_render_changes_is_left_out_and_counted() {
    let secret =
        object("v1", "Secret", "login", "data: {password: {{ randAlphaNum 20 | b64enc }}}");
    let checksum =
        "checksum: {{ include (print .Template.BasePath \"/secret.yaml\") . | sha256sum }}";
    let data = "clock: {{ now | quote }}
  cert: {{ (genCA \"a\" 1).Cert | quote }}
  order: {{ keys (dict \"a\" 1 \"b\" 1 \"c\" 1) | join \"-\" }}
  mixed: \"size={{ .Values.size }} id={{ uuidv4 }}\"";
    let job = hook(
        &config_map("job-{{ randAlpha 9 | lower }}", "size: \"{{ .Values.size }}\""),
        "post-install",
    );
    let template = annotated(&deployment("web", ""), checksum) + &config_map("noisy", data) + &job;
    let workspace = Workspace::new();
    workspace
        .release(
            "app",
            "values.size = 1",
            &[("templates/secret.yaml", &secret), ("templates/a.yaml", &template)],
        )
        .build();
    std::fs::remove_dir_all(workspace.outside("cache")).unwrap();
    workspace.run("diff --exit-code").ok();

    workspace.edit("recipe.tier", "size = 1", "size = 2");
    let release =
        &workspace.run("diff --json").ok().json()["targets"]["default"]["releases"]["app"];
    let fields = release["objects"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["fields"].as_array().unwrap());
    assert_eq!(
        Vec::from_iter(fields.map(|it| &it["path"])),
        ["data.size", "data.mixed"],
        "{release:#}"
    );
    assert!(matches!(release["noise"].as_u64(), Some(5 | 6)), "{release:#}");
    workspace.run("diff").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ values.size: 1 -> 2  (recipe.tier:3)
~ ConfigMap app/job-[..]  (a hook)
~   data.size: "1" -> "2"
~ ConfigMap app/noisy
~   data.mixed: "size=1 id=[..]" -> "size=2 id=[..]"

bundle -> recipe.tier: 1 release changed; no hazards; left out [..] fields that each render changes

"#]],
        "rendered app\n",
    );
}

#[test]
fn a_clock_that_ticks_between_two_renders_is_noise() {
    let data = "at: \"{{ now | unixEpoch }}\"{{ if not .Values.unused }}x{{ end }}";
    let workspace = built(&config_map("app", data), "values.unused = 1");
    workspace.edit("recipe.tier", "= 1", "= 2").run("plan").ok();
    workspace
        .replace_helm(&format!("mkdir {:?} 2>/dev/null || sleep 1.1", workspace.outside("first")));
    workspace.run("plan").ok();
    std::fs::remove_dir(workspace.outside("first")).unwrap();
    workspace.run("diff -j 1").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ values.unused: 1 -> 2  (recipe.tier:3)
  no object changes

bundle -> recipe.tier: 1 release changed; no hazards; left out 1 field that each render changes

"#]],
        "rendered app\n",
    );
}

#[test]
fn a_fixed_value_that_turns_random_is_a_change() {
    let workspace =
        built(&config_map("app", "id: {{ .Values.id | default uuidv4 }}"), "values.id = \"fixed\"");
    workspace.edit("recipe.tier", "values.id = \"fixed\"", "");
    workspace.run("diff").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
- values.id: "fixed"
~ ConfigMap app/app
~   data.id: "fixed" -> "[..]"

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered app
rendered app

"#]],
    );
}

#[test]
fn markdown_puts_hazards_first_fits_a_comment_and_keeps_text_as_text() {
    let many = "{{ range until 1500 }}".to_string()
        + &config_map("c{{ . }}", "text: {{ printf \"%s %d\" $.Values.text . | quote }}")
        + "{{ end }}";
    let workspace = built(&(crd("Widget") + &many), "values.text = \"plain\"");
    workspace.edit("charts/app/templates/all.yaml", &crd("Widget"), "").edit(
        "recipe.tier",
        "plain",
        "````</details>\\u001b[2J @team",
    );
    let page = workspace.run("diff --markdown").ok().stdout;
    assert!((50_000..65_536).contains(&page.len()), "{}", page.len());
    assert!(page.find("crd-deleted").unwrap() < page.find("<details").unwrap());
    assert!(
        page.contains("did not fit") && page.contains("\n`````diff\n") && !page.contains('\u{1b}')
    );
    assert!(page.trim_end().ends_with("\n`````\n\n</details>"));
}

#[test]
fn several_lines_that_end_as_a_patched_checksum_does_are_one_change() {
    let text = r#"text: "a\n{{ .Values.size }}\nb+patched.1f""#;
    let workspace = built(&config_map("app", text), "values.size = 1");
    let report =
        workspace.edit("recipe.tier", "size = 1", "size = 2").run("diff").ok().stdout.clone();
    assert!(report.contains("data.text: (checksum) changed"), "{report}");
}
