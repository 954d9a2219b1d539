//! Lays a report out in sections. One that several targets share is given once, with their names.

use std::collections::BTreeSet;

use super::lines::{Line, Lines, sign};
use super::release;
use crate::diff::report::{Change, Report, TargetChange};
use crate::hazard::{self, Group};
use crate::text::{count, first_few, grouped, printable};

pub struct Section<'a> {
    pub heading: String,
    pub lines: Vec<Line>,
    pub targets: Vec<&'a str>,
}

pub struct ReportLayout<'a> {
    report: &'a Report,
    full: bool,
    pub sections: Vec<Section<'a>>,
    pub hazards: Vec<Group<'a>>,
    noise: usize,
}

impl<'a> ReportLayout<'a> {
    pub fn of(report: &'a Report, full: bool) -> Self {
        let targets = report.targets.iter().map(|(name, target)| (name.as_str(), target));
        let hazards =
            targets.clone().flat_map(|(name, it)| it.hazards.iter().map(move |it| (name, it)));
        let mut parts = Vec::new();
        for (name, target) in targets.clone().filter(|(_, it)| it.change != Change::Unchanged) {
            let (is_plan, lines) = (target.change == Change::Changed, plan(target, full));
            let heading = if is_plan { "plan".into() } else { format!("target {}", target.change) };
            parts.extend((!is_plan || !lines.is_empty()).then_some(((heading, lines), (name, 0))));
        }
        let releases = targets.flat_map(|(name, it)| it.releases.iter().map(move |it| (name, it)));
        let mut releases: Vec<_> = releases.collect();
        releases.sort_by_key(|(_, (key, _))| *key);
        for (name, (key, change)) in releases {
            let section = (release::heading(key, change), release::body(change, full));
            parts.push((section, (name, change.noise)));
        }
        let (mut sections, mut noise) = (Vec::new(), 0);
        for ((heading, lines), sharers) in grouped(parts) {
            noise += sharers[0].1;
            let targets = sharers.into_iter().map(|(name, _)| name).collect();
            sections.push(Section { heading: printable(&heading), lines, targets });
        }
        Self { report, full, sections, hazards: hazard::group(hazards), noise }
    }

    /// `in dev, prod`; `None` for a recipe without targets.
    pub fn scope(&self, targets: &[&str]) -> Option<String> {
        let all = self.report.targets.len();
        let names = first_few(targets, if self.full { all } else { 12 });
        match targets {
            ["default"] if all == 1 => None,
            _ if targets.len() == all && all > 12 => Some(format!("in all {all} targets: {names}")),
            _ => Some(format!("in {names}")),
        }
    }

    /// The whole report in one line.
    pub fn summary(&self) -> String {
        if !self.report.has_changes() {
            return "no changes".into();
        }
        let targets = self.report.targets.values();
        let mut parts = Vec::new();
        for change in [Change::Added, Change::Changed, Change::Moved, Change::Removed] {
            let releases =
                targets.clone().flat_map(|it| &it.releases).filter(|it| it.1.change == change);
            let number = releases.map(|(key, _)| key).collect::<BTreeSet<_>>().len();
            parts.extend((number > 0).then(|| format!("{} {change}", count(number, "release"))));
        }
        let mut text =
            if parts.is_empty() { "only the plan changes".into() } else { parts.join(", ") };
        if targets.len() > 1 {
            let changed = targets.clone().filter(|it| it.change != Change::Unchanged).count();
            text += &format!(" in {changed} of {} targets", targets.len());
        }
        let blocking = self.hazards.iter().filter(|group| group.first.blocks()).count();
        text += &match (self.hazards.len(), blocking) {
            (0, _) => "; no hazards".into(),
            (all, 0) => format!("; {}", count(all, "hazard")),
            (all, blocking) => format!("; {}, {blocking} destructive", count(all, "hazard")),
        };
        if self.noise > 0 {
            text += &format!("; left out {} that each render changes", count(self.noise, "field"));
        }
        text
    }

    /// `crd-deleted (destructive) in release keda, in prod`
    pub fn hazard_heading(&self, group: &Group) -> String {
        let weight = match (group.first.destructive, group.first.allowed) {
            (false, _) => "",
            (true, false) => " (destructive)",
            (true, true) => " (allowed)",
        };
        let scope = self.scope(&group.targets).map(|it| format!(", {it}")).unwrap_or_default();
        let release = Some(&group.first.release).filter(|release| !release.is_empty());
        let release = release.map(|release| format!(", release {release}")).unwrap_or_default();
        format!("{}{weight}{release}{scope}", group.first.code)
    }

    pub fn hazard_objects(&self, group: &Group) -> Vec<String> {
        let most = if self.full { group.objects.len() } else { 10 };
        let more = group.objects.len().saturating_sub(most);
        let named = group.objects.iter().take(most).map(|object| printable(object));
        named.chain((more > 0).then(|| format!("and {more} more"))).collect()
    }
}

fn plan(target: &TargetChange, full: bool) -> Vec<Line> {
    let mut lines = Lines::new(full);
    target.settings.iter().for_each(|field| lines.field(0, &field.path, field, ""));
    for change in [Change::Added, Change::Changed, Change::Removed] {
        let files = target.files.iter().filter(|file| *file.1 == change).map(|(name, _)| name);
        let files = first_few(files, 12);
        if !files.is_empty() {
            lines.push(sign(change), 0, &files, "");
        }
    }
    lines.lines
}
