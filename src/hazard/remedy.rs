//! Finds the least that makes a change safe for one object, by trying each remedy in the model.

use super::harm::{self, Harm};
use super::object::{Baseline, Copy, Object, Part, Role};
use super::release::Operation;
use crate::emit::helmfile::{Rank, RunOrder};
use crate::kube::Phase;

/// A step that the user can take, on the release of the part at a position. They apply in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Apply the old version with `keep` on the object, before the change.
    KeepFirst(usize),
    /// Give the live object `keep` by hand, where no upgrade would carry it there.
    Annotate(usize),
    /// Drop the release from the recipe, rather than uninstall it.
    LeaveBehind(usize),
    ManageCrds(usize),
    DoNotCreateNamespace(usize),
    /// Have the hook deleted before it is created.
    RecreateHook(usize),
    /// Take the hook annotation off.
    Unhook(usize),
    TakeOwnership(usize),
    KeepNew(usize),
    Needs {
        user: usize,
        needed: usize,
    },
}

/// Each subset of the remedies is tried, so there may not be many.
const MOST_CANDIDATES: usize = 10;

/// `None` where no set of remedies prevents every harm.
pub fn find(object: &Object, run_order: &RunOrder) -> Option<Vec<Remedy>> {
    let candidates = candidates(object, run_order);
    let subset = |bits: u32| {
        let chosen = candidates.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
        chosen.map(|(_, remedy)| *remedy).collect::<Vec<_>>()
    };
    let mut subsets: Vec<_> = (1..1 << candidates.len()).map(subset).collect();
    subsets.sort_by_key(|remedies| remedies.iter().map(Remedy::cost).sum::<usize>());
    subsets.into_iter().find(|remedies| {
        let mut mended = object.clone();
        remedies.iter().for_each(|remedy| remedy.apply(&mut mended));
        let has_two_owners = mended.parts.iter().filter_map(Part::wanted_in_manifest).count() > 1;
        !has_two_owners
            && !harm::find(&mended, run_order)
                .keys()
                .any(|(harm, _)| Harm::is_about_lifecycle(harm))
    })
}

fn candidates(object: &Object, run_order: &RunOrder) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    let parts = || object.parts.iter().enumerate().filter(|(_, part)| part.operation.is_some());
    for (position, part) in parts() {
        if part.old.iter().any(|copy| copy.role == Role::Manifest) {
            remedies.push(way_to_keep(position, part, object.baseline));
            let can_wait_for = |other: &Part| {
                let entries = part.release.entry().zip(other.release.entry());
                part.operation == Some(Operation::Upgrade)
                    && !other.new.is_empty()
                    && entries.is_some_and(|(own, other)| !run_order.depends_on(other, own))
            };
            let others = parts().filter(|(other, it)| *other != position && can_wait_for(it));
            remedies.extend(others.map(|(needed, _)| Remedy::Needs { user: position, needed }));
        }
        for copy in &part.new {
            let adopt = [Remedy::TakeOwnership(position), Remedy::KeepNew(position)];
            match copy.role {
                Role::Manifest => remedies.extend(adopt),
                // A patch could not tell the two copies apart.
                Role::Hook(_) if part.wanted_in_manifest().is_some() => {}
                Role::Hook(_) => {
                    remedies.extend(adopt.into_iter().chain([Remedy::Unhook(position)]));
                    remedies.extend((!copy.holds_data()).then_some(Remedy::RecreateHook(position)));
                }
                Role::Prerequisite if copy.listed.is_none() => {
                    remedies.push(Remedy::DoNotCreateNamespace(position));
                }
                Role::Prerequisite if !object.id.is_crd() || part.release.is_crd_release() => {}
                Role::Prerequisite => remedies.push(Remedy::ManageCrds(position)),
                Role::Dropped { .. } => {}
            }
        }
    }
    remedies.sort();
    remedies.dedup();
    remedies.truncate(MOST_CANDIDATES);
    remedies
}

/// A patch can add `keep` only to what an upgrade renders, and an uninstall ignores it in a `List`.
fn way_to_keep(position: usize, part: &Part, baseline: Baseline) -> Remedy {
    let manifest = || part.old.iter().chain(&part.new).filter(|copy| copy.role == Role::Manifest);
    let is_install_only = |copies: &[Copy]| {
        let mut copies = copies.iter().filter(|copy| copy.role == Role::Manifest).peekable();
        copies.peek().is_some() && copies.all(|copy| !copy.is_rendered_on(Phase::Upgrade))
    };
    let is_out_of_reach = is_install_only(&part.old) || is_install_only(&part.new);
    let is_in_list = manifest().any(|copy| copy.listed.is_some_and(|listed| listed.is_list_item));
    match part.operation {
        Some(Operation::Uninstall) if is_out_of_reach || is_in_list => {
            Remedy::LeaveBehind(position)
        }
        Some(Operation::Upgrade) if is_out_of_reach || baseline != Baseline::Inferred => {
            Remedy::Annotate(position)
        }
        _ => Remedy::KeepFirst(position),
    }
}

impl Remedy {
    /// A second apply costs the user more than an edit, and leaving the chart's design more still.
    fn cost(&self) -> usize {
        match self {
            Self::Unhook(_) => 4,
            Self::KeepFirst(_) | Self::Annotate(_) | Self::LeaveBehind(_) => 3,
            _ => 1,
        }
    }

    fn apply(self, object: &mut Object) {
        let keep = |copies: &mut Vec<Copy>| {
            copies.iter_mut().for_each(|copy| (copy.keep, copy.keep_at_uninstall) = (true, true));
        };
        if let (Self::KeepFirst(_) | Self::Annotate(_), Baseline::Live { keep, .. }) =
            (self, &mut object.baseline)
        {
            *keep = true;
        }
        let parts = &mut object.parts;
        match self {
            Self::KeepFirst(part) | Self::Annotate(part) => keep(&mut parts[part].old),
            Self::LeaveBehind(part) => parts[part].operation = None,
            Self::KeepNew(part) => keep(&mut parts[part].new),
            Self::TakeOwnership(part) => parts[part].takes_ownership = true,
            Self::DoNotCreateNamespace(part) => parts[part].new.retain(|it| it.listed.is_some()),
            Self::Unhook(part) => hooks(&mut parts[part]).for_each(|it| it.role = Role::Manifest),
            Self::RecreateHook(part) => hooks(&mut parts[part]).for_each(recreate),
            Self::Needs { user, needed } => {
                let earlier = [vec![needed], parts[needed].after.clone()].concat();
                parts[user].rank = parts[user].rank.max(parts[needed].rank.next());
                parts[user].after.extend(earlier);
            }
            Self::ManageCrds(part) => manage(parts, part),
        }
    }
}

fn hooks<'a, 'b>(part: &'b mut Part<'a>) -> impl Iterator<Item = &'b mut Copy<'a>> {
    part.new.iter_mut().filter(|copy| matches!(copy.role, Role::Hook(_)))
}

/// Gives a hook the policy `before-hook-creation` alone.
fn recreate(copy: &mut Copy) {
    if let Role::Hook(role) = &mut copy.role {
        (role.is_deleted_before, role.is_deleted_after) = (true, false);
    }
}

/// Moves the copies in `crds/` to a release that adopts and keeps the CRD, and that comes first.
fn manage(parts: &mut Vec<Part>, owner: usize) {
    let mut copies = parts[owner].new.iter();
    let Some(&copy) = copies.find(|copy| copy.role == Role::Prerequisite) else { return };
    let managed = Copy { role: Role::Manifest, keep: true, keep_at_uninstall: true, ..copy };
    let manager = Part {
        operation: Some(Operation::Install),
        rank: Rank::FIRST_INSTALL,
        after: Vec::new(),
        takes_ownership: true,
        old: Vec::new(),
        new: vec![managed],
        ..parts[owner].clone()
    };
    let position = parts.len();
    for part in parts.iter_mut() {
        if part.new.extract_if(.., |copy| copy.role == Role::Prerequisite).count() > 0 {
            part.after.push(position);
        }
    }
    parts.push(manager);
}
