//! Every way that a change may go for one object. No plan says which Helm will apply it, whether
//! the old bundle came by an install or an upgrade, or which of two siblings is first.

use std::collections::BTreeSet;

use super::helm::{Helm, Run};
use super::object::{Baseline, Object, Part, Role};
use super::release::Operation;
use crate::emit::Engine;
use crate::emit::helmfile::RunOrder;
use crate::kube::Phase;

/// So many parts are each tried first and last. More are alike: copies of one hook, or of one CRD.
const MOST_PARTS_MOVED: usize = 6;

pub fn all<'a>(object: &Object<'a>, run_order: &RunOrder) -> Vec<Run<'a>> {
    let mut runs = Vec::new();
    for order in orders(object, run_order) {
        if object.installer.engine == Engine::Apply {
            runs.push(Run::of(object, Helm::V4, Phase::Install, &order));
            continue;
        }
        for helm in [Helm::V3, Helm::V4] {
            runs.extend(
                [Phase::Install, Phase::Upgrade].map(|it| Run::of(object, helm, it, &order)),
            );
        }
    }
    runs
}

/// Whether the object is still on the cluster after some run, as it was before.
pub fn outlives(object: &Object, run_order: &RunOrder) -> bool {
    let untouched = || Run::of(object, Helm::V3, Phase::Upgrade, &[]);
    let runs = Some(all(object, run_order)).filter(|runs| !runs.is_empty());
    runs.unwrap_or_else(|| vec![untouched()])
        .iter()
        .any(|run| run.live.is_some_and(|it| it.is_original))
}

/// Orders of the parts that do something, among which each pair that can comes both ways.
fn orders(object: &Object, run_order: &RunOrder) -> BTreeSet<Vec<usize>> {
    let parts = &object.parts;
    let mut usual: Vec<_> = (0..parts.len()).filter(|it| parts[*it].operation.is_some()).collect();
    usual.sort_by_key(|position| parts[*position].rank);
    let precedes = |first: usize, second: usize| {
        let (early, late) = (&parts[first], &parts[second]);
        (early.rank < late.rank && late.after.contains(&first))
            || is_planned_before(early, late, run_order)
    };
    let mut moved = usual.clone();
    let has_manifest =
        |part: &Part| part.old.iter().chain(&part.new).any(|it| it.role == Role::Manifest);
    moved.sort_by_key(|position| !has_manifest(&parts[*position]));
    let mut orders = BTreeSet::new();
    for &part in moved.iter().take(MOST_PARTS_MOVED) {
        let around = |goes_first: &dyn Fn(usize) -> bool| {
            let others = usual.iter().filter(|other| **other != part);
            let (first, last): (Vec<usize>, Vec<usize>) = others.partition(|it| goes_first(**it));
            [first, vec![part], last].concat()
        };
        orders.insert(around(&|other| precedes(other, part)));
        orders.insert(around(&|other| !precedes(part, other)));
        if object.baseline == Baseline::Inferred && may_be_put_off(object, &parts[part]) {
            orders.insert(around(&|_| true));
        }
    }
    orders
}

/// Whether one part is done before the other starts. A release that `tierup apply` prunes goes
/// before any that it shares an object with.
pub fn is_planned_before(early: &Part, late: &Part, run_order: &RunOrder) -> bool {
    early.rank < late.rank
        && match (early.release.entry(), late.release.entry()) {
            (Some(early), Some(late)) => run_order.precedes(early, late),
            (None, Some(_)) => early.operation == Some(Operation::Uninstall),
            (_, None) => false,
        }
}

/// helm-diff hides the removal of a kept object. If nothing else changes, `helmfile apply` skips
/// the release, and the object leaves its manifest only at some later upgrade.
pub fn may_be_put_off(object: &Object, part: &Part) -> bool {
    object.installer.controller.is_none()
        && part.operation == Some(Operation::Upgrade)
        && part.stored(Phase::Upgrade).is_some_and(|stored| stored.keep)
        && part.wanted().all(|copy| copy.role == Role::Prerequisite)
}
