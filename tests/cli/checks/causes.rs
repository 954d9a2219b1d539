//! Which line a finding blames, and what is not a fault after all.

use super::{findings, widget, widget_crd};
use crate::support::yaml::{annotated, config_map, deployment, hook, object};
use crate::support::{Cluster, Helm, Run, Workspace};

fn with_widgets(fields: &str, template: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.release("a", fields, &[("templates/a.yaml", template)]);
    workspace.release("api", "", &[("crds/widget.yaml", &widget_crd())]);
    workspace
}

/// The file and line of each finding.
fn places(run: &Run) -> Vec<String> {
    let place = regex::Regex::new(r"(?:--> |comes from )([\w.]+:\d+)").unwrap();
    place.captures_iter(&run.stderr).map(|found| found[1].to_string()).collect()
}

#[test]
fn what_a_template_makes_of_a_secret_is_not_judged() {
    let ports =
        "ports: [{port: {{ .Values.port | int }}, name: {{ .Values.name | b64dec | quote }}}]";
    let service = object("v1", "Service", "a", &format!("spec:\n  {ports}"));
    let template = service + &widget("a", "mode: {{ .Values.mode | upper | quote }}");
    let secrets =
        ["port", "name", "mode"].map(|key| format!("values.{key} = \"ref+vault://a#/{key}\""));
    let workspace = with_widgets(&secrets.join(", "), &template);
    assert_eq!(findings(&workspace.run("plan --strict").ok()), [""; 0]);
    workspace.edit("charts/a/templates/a.yaml", "  mode:", "  replicas: many\n  mode:");
    assert_eq!(findings(&workspace.run("plan").exits(1)).len(), 1);
}

#[test]
fn a_value_is_blamed_only_if_it_reaches_the_field() {
    let equal = "values.label.mode = \"quick\"\n  values.speed = \"quick\"";
    let label = config_map("a", "a: {{ .Values.label.mode }}{{ .Values.speed }}");
    for (mode, place) in [("{{ .Values.speed }}", 4), ("{{ .Values.speed }}ly", 4), ("quick", 1)] {
        let workspace = with_widgets(equal, &(widget("a", &format!("mode: {mode}")) + &label));
        assert_eq!(places(&workspace.run("plan").exits(1)), [format!("recipe.tier:{place}")]);
    }
}

#[test]
fn an_item_of_a_list_is_blamed_at_its_own_line() {
    let fields = "values = yaml(\"a.yaml\")\n  values.aliases += [{ ip = 1 }]\n  values.aliases += [{ ip = \"::1\" }]";
    let workspace =
        with_widgets(fields, &deployment("a", "hostAliases: {{ toJson .Values.aliases }}"));
    workspace.write("a.yaml", "aliases:\n  - ip: 10.0.0.1\n  - hostnames: [a]\n    ip: true\n");
    let run = workspace.run("plan").exits(1).reports(&["`values.aliases[1].ip`"]);
    assert_eq!(places(&run), ["a.yaml:4", "recipe.tier:4"]);
}

#[test]
fn a_patch_is_blamed_only_for_what_it_brings() {
    let add = |ip: &str| {
        let step =
            format!("op = \"add\", path = \"/spec/template/spec/hostAliases/0\", value.ip = {ip}");
        format!("{{ kind = \"Deployment\", json = [{{ {step} }}] }}\n")
    };
    let (good, bad) = (add("\"::1\""), add("2"));
    let workspace = Workspace::new();
    workspace.write("a.yaml", deployment("a", "hostAliases:\n      - ip: 1\n      - ip: '::2'"));
    for (patches, line) in [([&good, &bad], 3), ([&bad, &good], 2)] {
        let [first, second] = patches;
        workspace.recipe(&format!(
            "release a {{ manifests = [\"a.yaml\"], patches = [\n{first}{second}] }}"
        ));
        assert_eq!(
            places(&workspace.run("plan").exits(1)),
            [format!("recipe.tier:{line}"), "a.yaml:16".into()]
        );
    }
}

#[test]
fn a_line_with_text_under_a_misspelt_key_is_not_quoted() {
    let fields = "values.spec = { mode = 1, pasword = \"swordfish\" }";
    let workspace = with_widgets(fields, &widget("a", "{{ toJson .Values.spec }}"));
    let run = workspace.run("plan").exits(1).never_says("swordfish");
    assert_eq!(places(&run), ["recipe.tier:3"; 2]);
}

#[test]
fn a_credential_in_a_key_is_masked_and_the_advice_still_works() {
    let token = "a8Zk3Qw9Lm2Xv7Rt5Yb1Nc4H";
    let fields =
        format!("values = {{ {token} = 1, spec.\"password:Hunter2x9\" = 1 }}\nwait = true");
    let workspace = with_widgets(&fields, &widget("a", "{{ toJson .Values.spec }}"));
    let run = workspace.run("plan").exits(1).never_says(token).never_says("Hunter2x9");
    let run = run.reports(&["`values.(masked)`", "password:(masked)"]);
    let advice = run.stderr.split("`ignore = [").skip(1).map(|it| it.split_once("]`").unwrap().0);
    let ignore = format!("ignore = [{}]", Vec::from_iter(advice).join(", "));
    workspace.edit("recipe.tier", "wait = true", &ignore).run("plan --strict").ok();
}

#[test]
fn of_differing_copies_of_a_crd_the_most_lenient_counts() {
    let other = widget_crd().replace("[fast, slow]", "[fast, slow, idle]");
    for (mode, exit) in [("idle", 0), ("quick", 1)] {
        let workspace = with_widgets("", &widget("a", &format!("mode: {mode}")));
        workspace.release("other", "", &[("crds/widget.yaml", &other)]).run("plan").exits(exit);
    }
}

#[test]
fn names_and_labels_are_judged_as_helm_sends_them() {
    let nameless = config_map("a-", "a: b").replace("  name:", "  generateName:");
    let left_alone = annotated(
        &nameless,
        "helm.sh/hook: pre-install\n    helm.sh/hook-delete-policy: hook-failed",
    );
    let label = "  labels: {app.kubernetes.io/managed-by: not valid}";
    let labelled = object("v1", "ConfigMap", "a", label);
    let templates = [
        hook(&nameless, "pre-install"),
        hook(&labelled, "pre-install"),
        nameless,
        left_alone,
        labelled,
    ];
    for helm in Helm::BOTH {
        let cluster = Cluster::start(helm);
        for (number, template) in templates.iter().enumerate() {
            let workspace = Workspace::with(helm);
            workspace.release("a", "", &[("templates/a.yaml", template)]);
            let mut install = cluster.program("helm");
            install.args(["install", "a", "--create-namespace", "-n", &format!("case-{number}")]);
            let installed = Run::of(install.arg(workspace.path("charts/a")));
            assert_eq!(
                workspace.run("plan").code,
                installed.code,
                "{helm:?}\n{template}{installed:?}"
            );
        }
    }
}
