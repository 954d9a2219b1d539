//! Random platforms, checked against a model of how helmfile runs a plan.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::readiness::{mounts, pods};
use super::{
    Plan, PlannedRelease, Rendered, crd, custom, object, outline, plan_of, release, webhook,
};

/// Release N brings the kind `KN`, the Secret `sN` and the Service `vN`. Its sets hold others' numbers.
#[derive(Clone, Debug)]
struct Shape {
    /// Its place in some order that works.
    level: usize,
    /// Decides its key, and so the order of the planner's input.
    rank: u8,
    needs: BTreeSet<usize>,
    uses_kinds: BTreeSet<usize>,
    mounts_secrets: BTreeSet<usize>,
    calls: BTreeSet<usize>,
    watches: BTreeSet<usize>,
    has_webhook: bool,
}

/// Release 0 is the network.
fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    (2..8_usize).prop_flat_map(|size| {
        let others = |most| btree_set(0..size, 0..most);
        let sets = (others(2), others(3), others(3), others(3), others(3));
        let shape = (0..3_usize, any::<u8>(), sets, prop::bool::weighted(0.3));
        let build =
            |(level, rank, (needs, uses_kinds, mounts_secrets, calls, watches), has_webhook)| {
                Shape {
                    level,
                    rank,
                    needs,
                    uses_kinds,
                    mounts_secrets,
                    calls,
                    watches,
                    has_webhook,
                }
            };
        vec(shape.prop_map(build), size)
    })
}

/// Leaves what works if the releases go by their levels, with every CRD installed before them all.
fn installable(mut shapes: Vec<Shape>) -> Vec<Shape> {
    shapes[0].level = 0;
    let levels = Vec::from_iter(shapes.iter().map(|shape| shape.level));
    for shape in &mut shapes {
        shape.needs.retain(|other| levels[*other] < shape.level);
        shape.mounts_secrets.retain(|other| levels[*other] <= shape.level);
    }
    shapes
}

fn key(shapes: &[Shape], number: usize) -> String {
    format!("r{}-{number}", shapes[number].rank)
}

fn rendered(shapes: &[Shape]) -> Vec<Rendered> {
    let one = |(number, shape): (usize, &Shape)| {
        let own = |object: String| object.replace("name: one", &format!("name: of-{number}"));
        let urls =
            Vec::from_iter(shape.calls.iter().map(|other| format!("'http://v{other}'"))).join(", ");
        let kinds =
            Vec::from_iter(shape.watches.iter().map(|other| format!("k{other}s"))).join(", ");
        let rules =
            format!("rules: [{{apiGroups: [example.test], resources: [{kinds}], verbs: [watch]}}]");
        let mut objects = vec![
            crd(&format!("K{number}")),
            object("v1", "Secret", &format!("s{number}"), ""),
            object("v1", "Service", &format!("v{number}"), ""),
            own(object("rbac.authorization.k8s.io/v1", "Role", "one", &rules)),
            own(pods("one", "", &format!("args: [{urls}]"))),
        ];
        objects.extend(shape.uses_kinds.iter().map(|other| own(custom(&format!("K{other}")))));
        let user = |other| pods(&format!("of-{number}-{other}"), &mounts(&format!("s{other}")), "");
        objects.extend(shape.mounts_secrets.iter().map(user));
        let guard =
            webhook("", "services").replace("name: services", &format!("name: of-{number}"));
        objects.extend(shape.has_webhook.then_some(guard));
        let needs = Vec::from_iter(shape.needs.iter().map(|other| key(shapes, *other)));
        let role = if number == 0 { "roles = [\"network\"]" } else { "" };
        release(
            &key(shapes, number),
            &format!("namespace = \"shop\"\nneeds = {needs:?}\n{role}"),
            &objects,
        )
    };
    let mut releases = Vec::from_iter(shapes.iter().enumerate().map(one));
    releases.sort();
    releases
}

/// When helmfile runs each release: its file, and its batch there. A batch runs at once, and ends
/// only when all of it is ready.
fn batches(plan: &Plan) -> BTreeMap<&str, (usize, usize)> {
    let mut batches = BTreeMap::new();
    for (number, level) in plan.levels.iter().enumerate() {
        for batch in 0..level.len() {
            let can_start = |release: &&PlannedRelease| {
                let needs = plan.order.needs_of(release.id);
                !batches.contains_key(&*release.key)
                    && needs.iter().all(|need| batches.contains_key(&*need.release))
            };
            let started = Vec::from_iter(level.iter().filter(can_start));
            batches.extend(started.into_iter().map(|release| (&*release.key, (number, batch))));
        }
    }
    assert_eq!(batches.len(), plan.levels.iter().flatten().count(), "some release never starts");
    batches
}

/// `Err` names a requirement that the plan does not meet.
fn installs(shapes: &[Shape], plan: &Plan, needs_network: bool) -> Result<(), String> {
    let batches = batches(plan);
    let when = |number: usize| batches[&*key(shapes, number)];
    let crd_file = |number: usize| {
        let primed = |it: &&PlannedRelease| {
            it.crd_release.iter().any(|it| it.primed.contains(&format!("k{number}s.example.test")))
        };
        plan.levels
            .iter()
            .flatten()
            .find(primed)
            .map_or(when(number), |primer| batches[&*primer.key])
            .0
    };
    for (number, shape) in shapes.iter().enumerate() {
        let now = when(number);
        let met = [
            ("needs", shape.needs.iter().all(|other| when(*other) < now)),
            ("kinds", shape.uses_kinds.iter().all(|other| crd_file(*other) < now.0)),
            ("Secrets", shape.mounts_secrets.iter().all(|other| when(*other) <= now)),
            ("network", !needs_network || when(0) <= now),
        ];
        if let Some((what, _)) = met.iter().find(|(_, is_met)| !is_met) {
            return Err(format!("release {number} lacks its {what} in {}", outline(plan)));
        }
    }
    Ok(())
}

const SETTINGS: [&str; 2] = ["", "serial = true"];

#[test]
fn where_some_order_installs_the_plan_is_such_an_order() {
    let check = |shapes: Vec<Shape>| {
        let mut releases = rendered(&shapes);
        for settings in SETTINGS {
            let plan = plan_of(settings, &releases, &[])
                .map_err(|it| TestCaseError::fail(it.to_string()))?;
            prop_assert_eq!(installs(&shapes, &plan, true), Ok(()));
            releases.iter_mut().for_each(|(_, _, objects)| objects.reverse());
            prop_assert_eq!(outline(&plan_of(settings, &releases, &[]).unwrap()), outline(&plan));
        }
        Ok(())
    };
    TestRunner::deterministic().run(&shapes().prop_map(installable), check).unwrap();
}

#[test]
fn any_other_platform_is_refused_or_gets_an_order_that_installs() {
    let check = |shapes: Vec<Shape>| {
        if let Ok(plan) = plan_of(SETTINGS[shapes.len() % 2], &rendered(&shapes), &[]) {
            let is_doubted =
                plan.warnings.iter().any(|it| matches!(it, crate::plan::Problem::LikelyCycle(_)));
            prop_assert_eq!(installs(&shapes, &plan, !is_doubted), Ok(()));
        }
        Ok(())
    };
    TestRunner::deterministic().run(&shapes(), check).unwrap();
}
