//! The commands that write no bundle.

use snapbox::str;

use crate::incremental::platform;
use crate::support::Workspace;
use crate::support::yaml::{deployment, hook};

#[test]
fn init_gives_a_recipe_that_builds_and_never_overwrites() {
    let workspace = Workspace::new();
    workspace.run("init").ok();
    assert!(
        workspace
            .read("recipe.tier")
            .contains(&format!("\"1.{}\"", tierup_lang::KubeVersion::DEFAULT.minor))
    );
    assert_eq!(
        workspace.build().stdout,
        "level-0  added    greeting-api\nlevel-1  added    hello\n"
    );
    workspace.recipe("# mine\n").run("init").exits(1).outputs(
        "",
        str![[r#"
error: ./recipe.tier exists already
 |
 = help: name another folder
error: ./charts/hello/Chart.yaml exists already
 |
 = help: name another folder
error: ./charts/hello/values.yaml exists already
 |
 = help: name another folder
error: ./charts/hello/templates/greeting.yaml exists already
 |
 = help: name another folder
error: ./manifests/greeting-crd.yaml exists already
 |
 = help: name another folder

"#]],
    );
    assert_eq!(workspace.read("recipe.tier"), "# mine\n");
}

#[test]
fn eval_needs_no_chart() {
    let workspace = Workspace::new();
    workspace.recipe("import \"registry\"\nrelease keda { version = \"2.20.0\", values.a = 1 }\n");
    let keda = &workspace.run("eval --json").ok().json()["targets"]["default"]["releases"]["keda"];
    assert_eq!([&keda["chart"], &keda["version"], &keda["namespace"]], ["keda", "2.20.0", "keda"]);
    assert_eq!((&keda["values"]["a"], &keda["needs"]), (&1.into(), &serde_json::json!([])));
    workspace.run("eval").ok().outputs(
        str![[r#"
targets:
  default:
    bundle:
      charts: vendored
      cluster_apis: []
      kube_context: null
      kubernetes: "1.34.0"
      layout: levels
      output: helmfile
      serial: false
    releases:
      keda:
        after: []
        before: []
        chart: keda
        crds: chart
        helmfile: {}
        ignore: []
        makes: []
        name: keda
        namespace: keda
        needs: []
        not_after: []
        patches: []
        provides: []
        repo: https://kedacore.github.io/charts
        roles: []
        self_ref_crds: false
        timeout: 600
        values:
          a: 1
        values_from: []
        version: "2.20.0"
        wait: true

"#]],
        "",
    );
    assert!(workspace.helm_calls().is_empty() && !workspace.outside("cache").exists());
}

#[test]
fn explain_lists_the_winner_first_and_groups_targets() {
    let workspace = platform();
    let targets = "target a {}\ntarget b {}\ntarget c { amend app { values.replicas = 9 } }\n";
    workspace.recipe(&(workspace.read("recipe.tier") + targets));
    let expected = "in a, b
values.replicas = 1
  recipe.tier:7  set 1

in c
values.replicas = 9
  recipe.tier:15  set 9
  recipe.tier:7  set 1  (overridden)
";
    assert_eq!(workspace.run("explain app.values.replicas").ok().stdout, expected);
}

#[test]
fn render_goes_in_install_order_and_plan_lists_images() {
    let workspace = platform();
    workspace.write(
        "charts/app/templates/b.yaml",
        deployment("web", "") + &hook(&deployment("probe", ""), "test"),
    );
    let all = workspace.run("render").ok().prints(&["description: first"]).stdout;
    assert!(all.find("kind: CustomResourceDefinition") < all.find("kind: Widget\nmetadata"));
    workspace
        .run("render -r app")
        .ok()
        .prints(&["kind: Widget"])
        .never_says("CustomResourceDefinition");
    workspace.run("render -r ap").exits(1).outputs(
        "",
        str![[r#"
error: there is no release `ap`
 |
 = help: did you mean `app`?

"#]],
    );
    assert_eq!(workspace.run("plan --images").ok().stdout, "example.test/web:1\tapp\n");
}

#[test]
fn fmt_reaches_imports_and_settles() {
    let workspace = Workspace::new();
    workspace.recipe("import \"more.tier\"\n").write("more.tier", "let   a=1 # why\n");
    assert_eq!(workspace.run("fmt --check").exits(2).stdout, "more.tier\n");
    workspace.run("fmt").ok();
    assert_eq!(workspace.read("more.tier"), "let a = 1 # why\n");
    workspace.run("fmt --check").ok();
}

#[test]
fn registry_lists_finds_and_shows() {
    let workspace = Workspace::new();
    assert!(workspace.run("registry").ok().stdout.lines().count() >= 25);
    workspace
        .run("registry gpu")
        .ok()
        .outputs(
            str![[r#"
gpu-operator            Runs NVIDIA's driver, container toolkit and device plugin on GPU nodes.
kai-scheduler           Schedules GPU workloads by queue, in gangs and on shared GPUs.
network-operator        Sets up NVIDIA network cards for RDMA and GPUDirect.
node-feature-discovery  Labels each node with the hardware that it has.
nvidia-dra-driver-gpu   Offers multi-node NVLink, and optionally GPUs, through resource claims.

"#]],
            "",
        )
        .never_says("traefik");
    workspace.run("registry keda").ok().outputs(
        str![[r#"
# Scales workloads on events such as queue length, down to zero.
# https://github.com/kedacore/charts/blob/main/keda/README.md
component keda {
  repo = "https://kedacore.github.io/charts"
  chart = "keda"
  namespace = "keda"
}

"#]],
        "",
    );
    workspace.run("registry kedda").exits(1).outputs(
        "",
        str![[r#"
error: no built-in component matches `kedda`
 |
 = help: did you mean `keda`?
 = help: `tierup registry` lists them all

"#]],
    );
}

#[test]
fn gc_keeps_what_was_used_lately() {
    let workspace = platform();
    workspace.build();
    workspace.run("cache gc").ok().prints(&["records   0"]);
    workspace.run("cache stats").ok().never_says("records   0");
    workspace.run("cache gc --days 0").ok();
    workspace.run("cache stats").ok().prints(&["records   0"]);
}

#[test]
fn every_help_has_an_example_and_every_command_is_documented() {
    let workspace = Workspace::new();
    let manual =
        std::fs::read_to_string(crate::support::repository().join("docs/commands.md")).unwrap();
    let (mut pending, mut seen) = (vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let help =
            workspace.run(&format!("{command} --help")).ok().prints(&["Example", "tierup "]).stdout;
        assert!(
            command.is_empty() || manual.contains(&format!("`{}", command.trim())),
            "{command}"
        );
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|it| !it.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        pending.extend(
            names.filter(|it| !["", "help"].contains(it)).map(|it| format!("{command} {it}")),
        );
        seen += 1;
    }
    assert!(seen > 14, "{seen}");
    workspace.run("completions zsh").ok().prints(&["#compdef tierup"]);
}
