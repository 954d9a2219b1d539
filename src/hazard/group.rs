//! Gathers hazards that say the same, for a report.

use std::collections::{BTreeMap, BTreeSet};

use tierup_lang::Diagnostic;

use super::allow;
use super::finding::Hazard;
use crate::text::shell_word;

/// Hazards that differ only in their object and their target.
pub struct Group<'a> {
    pub first: &'a Hazard,
    pub objects: Vec<&'a str>,
    pub targets: Vec<&'a str>,
}

/// The gravest first.
pub fn group<'a>(hazards: impl IntoIterator<Item = (&'a str, &'a Hazard)>) -> Vec<Group<'a>> {
    let mut in_target = BTreeMap::<_, (&Hazard, BTreeSet<&str>)>::new();
    for (target, it) in hazards {
        let wording = (!it.blocks(), it.code, &it.release, &it.message, &it.advice, it.allowed);
        let (_, objects) = in_target.entry((wording, target)).or_insert((it, BTreeSet::new()));
        objects.insert(&it.object);
    }
    let mut groups = BTreeMap::<_, Group>::new();
    for ((wording, target), (first, objects)) in in_target {
        let start =
            Group { first, objects: objects.iter().copied().collect(), targets: Vec::new() };
        groups.entry((wording, objects)).or_insert(start).targets.push(target);
    }
    groups.into_values().collect()
}

impl Group<'_> {
    /// The arguments that allow these hazards.
    pub fn allowance(&self) -> String {
        const MOST_NAMED: usize = 4;
        let whole_release = format!("{}{}", allow::RELEASE, self.first.release);
        let objects =
            if self.objects.len() > MOST_NAMED { &[&*whole_release] } else { &self.objects[..] };
        let flag = |object: &&str| {
            format!("--allow {}", shell_word(&format!("{}:{object}", self.first.code)))
        };
        objects.iter().map(flag).collect::<Vec<_>>().join(" ")
    }

    /// `command` is the one that takes `--allow`. What the user has allowed gets no advice.
    pub fn diagnostic(&self, command: &str, notes: impl IntoIterator<Item = String>) -> Diagnostic {
        let Hazard { code, message, advice, allowed, .. } = self.first;
        let title = format!("{code}: {}", self.objects.join(", "));
        let notes = [message.clone()].into_iter().chain(notes);
        let diagnostic = notes.fold(Diagnostic::error(title), Diagnostic::note);
        let diagnostic = if *allowed { diagnostic } else { diagnostic.help(advice) };
        match self.first.blocks() {
            true => diagnostic.help(format!("if you mean it, {command} with {}", self.allowance())),
            false => Diagnostic { is_warning: true, ..diagnostic },
        }
    }
}
