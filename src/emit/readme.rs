//! The parts that the README of every bundle has.

use crate::bundle::{Entry, PlanFile};
use crate::text::{count, markdown};

pub const NO_EDITS: &str =
    "Edit the recipe and run `tierup build`, rather than editing these files. `tierup verify` checks
them against `plan.json`.";

pub fn heading(plan: &PlanFile) -> String {
    format!(
        "# Bundle: {}\n\n{} in {}, for Kubernetes {}. Written by tierup.\n",
        markdown(plan.target_name()),
        count(plan.entries().count(), "release"),
        count(plan.levels.len(), "level"),
        plan.kubernetes,
    )
}

pub fn order(plan: &PlanFile) -> String {
    let mut text = String::from(
        "| Level | File | Release | Namespace | Comes after |\n|---|---|---|---|---|\n",
    );
    for (number, level) in plan.levels.iter().enumerate() {
        text.extend(level.releases.iter().map(|entry| row(number, entry)));
    }
    text
}

fn row(level: usize, entry: &Entry) -> String {
    let needs = entry.needs.iter().map(|it| markdown(&format!("{}: {}", it.release, it.reason)));
    let beside =
        entry.beside.iter().map(|it| markdown(&format!("beside {}: {}", it.release, it.reason)));
    let needs = needs.chain(beside).collect::<Vec<_>>().join("<br>");
    let (name, namespace) = (markdown(&entry.name), &entry.namespace);
    format!("| {level} | `{}` | {name} | {namespace} | {needs} |\n", entry.file)
}
