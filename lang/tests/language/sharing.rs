//! Work that targets share is done once.

use std::sync::Arc;

use tierup_lang::{Recipe, Value};

use crate::support::Project;

#[test]
fn targets_share_releases_and_the_values_that_they_do_not_change() {
    let recipe = r#"
        param size = 1
        release same { chart = "./a", values = yaml("v.yaml") }
        release sized { chart = "./a", values = yaml("v.yaml"), values.size = size }
        target one {}
        target two { size = 2 }"#;
    let targets = Project::new(recipe).with("v.yaml", "large: {a: 1}").targets().unwrap();
    let [one, two] = [&targets[0].releases, &targets[1].releases];
    assert!(Arc::ptr_eq(&one["same"], &two["same"]));
    let large = |values: &Value| values["large"].as_map().unwrap() as *const _;
    assert_eq!(large(&one["same"].values), large(&two["sized"].values));
    assert_eq!(
        [&one["sized"].values["size"], &two["sized"].values["size"]],
        [&Value::Int(1), &Value::Int(2)]
    );
}

#[test]
fn each_of_many_targets_gets_its_own_amendment_from_any_thread() {
    let each = |at| {
        format!(
            "target t{at} {{ id = {at} }}\nwhen env == 1 && id == {at} {{ amend a {{ values.ids += [{at}] }} }}\n"
        )
    };
    let all: String = (0..500).map(each).collect();
    let project =
        Project::new(format!("param env = 1, param id, release a {{ chart = \"./a\" }}\n{all}"));
    let recipe: Recipe = project.load().unwrap();
    let evaluate = || recipe.evaluate(&Default::default()).unwrap();
    let targets = std::thread::scope(|scope| scope.spawn(evaluate).join().unwrap());
    assert_eq!(targets.len(), 500);
    for target in targets {
        assert_eq!(
            target.releases["a"].values["ids"].items(),
            [Value::Int(target.name[1..].parse().unwrap())]
        );
    }
}

#[test]
fn an_error_that_many_targets_meet_is_reported_once_with_their_names() {
    let targets: String = (100..600).map(|number| format!("target t{number} {{}}\n")).collect();
    let recipe = format!("release a {{ chart = \"./a\", wait = 1 }}\n{targets}");
    let error = Project::new(recipe).targets().unwrap_err();
    let notes: Vec<_> = error.0.iter().map(|diagnostic| diagnostic.notes.join("\n")).collect();
    assert_eq!(notes, ["in targets t100, t101, t102, t103, t104 and 495 more"]);
}
