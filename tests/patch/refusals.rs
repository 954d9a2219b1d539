//! What is refused, and in which words.

use tierup::patch::apply_to_objects;
use tierup_lang::{PatchAction, Value, yaml};

use crate::support::*;

fn platform() -> String {
    let pod = "{containers: [{name: app, env: [{name: A}, {name: A}]}], tolerations: [{key: a}]}";
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: hunter2}\n";
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: dns}\nspec: {ports: [{port: 53}, {port: 53, protocol: UDP}]}\n";
    [&deployment("rel-web", pod), &deployment("rel-worker", "{}"), secret, service].join("---\n")
}

fn refusal(texts: &[&str]) -> String {
    let objects = yaml::read_documents(&platform()).unwrap();
    apply_to_objects(objects, NAMESPACE, &patches(texts)).unwrap_err().to_string()
}

#[test]
fn a_patch_that_matches_nothing_lists_the_nearest_objects() {
    let patches = patches(&[
        "{name: dns, merge: {spec: {type: NodePort}}}",
        "{kind: Deployment, name: web, merge: {}}",
    ]);
    let error =
        helms()[0].apply(&chart(&[("templates/a.yaml", platform())]), &patches).unwrap_err();
    let expected = "\
error: the patch for Deployment `web` matches no object
 --> recipe.tier:1:1
  |
1 | {kind: Deployment, name: web, merge: {}}
  | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  |
  = note: the nearest objects:
            Deployment `rel-web`
            Deployment `rel-worker`
            Secret `login`
            Service `dns`
  = help: select one of the release's objects, or remove the patch
";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn near_misses_say_what_differs() {
    for (selector, expected) in [
        ("name: dns, namespace: away", "Service `dns`, in namespace `home`"),
        ("kind: Deployment, group: extensions", "Deployment `rel-web`, in group \"apps\""),
        ("labels: {tier: db}", "Deployment `rel-web`, with label `tier=web`"),
    ] {
        let error = refusal(&[&format!("{{{selector}, merge: {{}}}}")]);
        assert!(error.contains(expected), "{error}");
    }
    let error = refusal(&["{name: dns, merge: {$patch: delete}}", "{name: dns, merge: {}}"]);
    assert!(error.contains("an earlier patch deletes or changes Service `dns`"), "{error}");
}

#[test]
fn a_json_patch_names_its_failing_step() {
    for (step, expected) in [
        (
            "op: remove, path: /stringData/pasword",
            "step 2 (`remove /stringData/pasword`) fails: `stringData.pasword` does not exist",
        ),
        ("op: replace, path: /stringData/pasword, value: x", "did you mean `password`?"),
        (
            "op: test, path: /stringData/password, value: x",
            "`stringData.password` has another value",
        ),
        ("op: add, path: /stringData/password/x, value: x", "`stringData.password` is a scalar"),
        ("op: add, path: /data/x, value: x", "`data` does not exist"),
        ("op: add, path: /list/2, value: x", "`list` is a list of length 1, with no position `2`"),
        ("op: remove, path: /list/-", "with no position `-`"),
        ("op: remove, path: /list/00", "with no position `00`"),
        ("op: move, from: /list, path: /list/0", "step 2: a value cannot move into itself"),
        ("op: remove, path: /a~b", "write `/` as `~1`"),
        (
            "op: remove, path: /metadata/name",
            "cannot patch Secret `login`: it would have no `metadata.name`",
        ),
    ] {
        let error = refusal(&[&format!(
            "{{name: login, json: [{{op: add, path: /list, value: [a]}}, {{{step}}}]}}"
        )]);
        assert!(error.contains(expected) && error.contains("recipe.tier:1"), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_merge_patch_never_guesses() {
    let in_pod =
        |pod: &str| format!("name: rel-web, merge: {{spec: {{template: {{spec: {pod}}}}}}}");
    for (text, expected) in [
        (
            in_pod("{containers: [{image: x}]}"),
            "at `spec.template.spec.containers`, an item has no `name`",
        ),
        (
            in_pod("{containers: [{name: a}, {name: a}]}"),
            "containers[name=a]`, the patch lists one item twice",
        ),
        (
            in_pod("{containers: [{name: app, env: [{name: A, value: x}]}]}"),
            "env[name=A]` matches several items",
        ),
        (in_pod("{containers: {name: app}}"), "is a list, but the patch has a map"),
        (in_pod("{tolerations: [{key: a, $patch: delete}]}"), "the list has no merge key"),
        (in_pod("{$patch: remove}"), "`$patch` must be `merge`, `replace` or `delete`"),
        (in_pod("{$retainKeys: [a]}"), "`$retainKeys` is not supported"),
        (
            "name: dns, merge: {spec: {ports: [{port: 53, name: x}]}}".into(),
            "add `protocol` to the patch's item",
        ),
        ("name: dns, merge: {metadata: {name: other}}".into(), "cannot change `metadata.name`"),
        (
            "name: dns, merge: {metadata: {namespace: other}}".into(),
            "cannot change `metadata.namespace`",
        ),
        ("name: dns, merge: {metadata: null}".into(), "it would have no `metadata.name`"),
    ] {
        let error = refusal(&[&format!("{{{text}}}")]);
        assert!(error.contains(expected) && error.contains("recipe.tier:1"), "{error}");
    }
}

#[test]
fn a_secret_reference_is_refused_with_the_remedy() {
    let mut patch = patch("{name: login, merge: {}}");
    let reference = Value::map([("password", Value::SecretRef("ref+vault://a/b".into()))]);
    patch.value.action = PatchAction::Merge(Value::map([("stringData", reference)]));
    let error = apply_to_objects(Vec::new(), NAMESPACE, &[patch]).unwrap_err().to_string();
    assert!(
        error.contains("cannot hold a secret reference") && error.contains("`values`"),
        "{error}"
    );
}

#[test]
fn what_a_wrapper_would_alter_is_refused() {
    let defines = |text: &str| format!("{{{{- define \"word\" }}}}{text}{{{{ end -}}}}\n");
    let long_integer =
        chart(&[("templates/a.yaml", config_map("a", "{list: [9223372036854775807]}"))]);
    let redefinition = chart(&[
        ("templates/_helpers.tpl", defines("helpers")),
        (
            "templates/a.yaml",
            defines("mine") + &config_map("a", r#"{word: {{ include "word" . }} }"#),
        ),
    ]);
    for helm in helms() {
        for (plain, expected) in
            [(&long_integer, "does not survive"), (&redefinition, "defines `word`")]
        {
            let error = helm.apply(plain, &patches(&["{name: a, merge: {immutable: true}}"]));
            let error = error.unwrap_err().to_string();
            assert!(error.contains(expected) && error.contains("recipe.tier:1"), "{error}");
        }
    }
}
