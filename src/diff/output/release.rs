//! The lines of one changed release. What many of its objects share is said once.

use std::collections::{BTreeMap, BTreeSet};

use tierup_lang::Value;

use super::lines::{Line, Lines, sign};
use crate::deployment::Place;
use crate::diff::report::{Change, Field, ObjectChange, ReleaseChange, SchemaSummary};
use crate::text::{count, first_few, grouped};

/// A label or annotation that changes alike in this many objects is shown once.
const WIDESPREAD: usize = 3;
const MOST_INPUT_LINES: usize = 500;
const MOST_INPUT_LINES_OF_A_NEW_RELEASE: usize = 20;
const MOST_OBJECTS_NAMED: usize = 12;

pub fn heading(key: &str, release: &ReleaseChange) -> String {
    let mut parts = vec![format!("{key}  {}", release.change)];
    parts.extend(release.renamed_from.iter().map(|old| format!("was named {old}")));
    match (&release.chart.old, &release.chart.new) {
        (Some(old), Some(new)) if old == new => {}
        (Some(old), Some(new)) if old.name == new.name => {
            parts.push(format!("chart {} -> {}", old.version, new.version));
        }
        (old, new) => {
            let charts =
                old.iter().chain(new).map(|chart| format!("{} {}", chart.name, chart.version));
            let charts = Vec::from_iter(charts).join(" -> ");
            parts.extend((!charts.is_empty()).then(|| format!("chart {charts}")));
        }
    }
    match (release.level.old, release.level.new) {
        (Some(old), Some(new)) if old != new => parts.push(format!("level-{old} -> level-{new}")),
        (None, Some(new)) => parts.push(format!("level-{new}")),
        _ => {}
    }
    parts.join(", ")
}

pub fn body(release: &ReleaseChange, full: bool) -> Vec<Line> {
    let mut lines = Lines::new(full);
    if release.change == Change::Removed && !full {
        // Its objects stay on the cluster, and a list of them would read as deletions.
        return Vec::new();
    }
    for edge in &release.edges {
        lines.push(sign(edge.change), 0, &format!("after {}", edge.release), &edge.reason);
    }
    let is_new = release.change == Change::Added;
    let most = if is_new { MOST_INPUT_LINES_OF_A_NEW_RELEASE } else { MOST_INPUT_LINES };
    lines.at_most(most, 0, |lines| {
        for input in &release.inputs {
            lines.field(0, &input.path, input, input.at.as_deref().unwrap_or(""));
        }
    });
    let with =
        |change| release.objects.iter().filter(move |it| it.change == change).collect::<Vec<_>>();
    changed_objects(&mut lines, &with(Change::Changed));
    whole_objects(&mut lines, &with(Change::Added));
    whole_objects(&mut lines, &with(Change::Removed));
    if release.unread {
        lines.remark("its chart is unread, so its objects and their hazards are unknown");
    } else if release.objects.is_empty() && !release.inputs.is_empty() {
        lines.remark("no object changes");
    }
    lines.lines
}

fn title(object: &ObjectChange) -> String {
    format!("{} {}", object.id.kind, object.id.full_name())
}

fn remark(object: &ObjectChange) -> &'static str {
    match (object.place, object.change) {
        (Place::Hook, _) => "a hook",
        (Place::CrdsFolder, Change::Removed) => "was in crds/, and stays on the cluster",
        (Place::CrdsFolder, _) => "in crds/",
        (Place::Manifest, Change::Removed) if object.keep => "kept on the cluster",
        (Place::Manifest, _) => "",
    }
}

/// Objects that are all added, or all removed.
fn whole_objects(lines: &mut Lines, objects: &[&ObjectChange]) {
    if lines.full || objects.len() <= MOST_OBJECTS_NAMED {
        for object in objects {
            lines.push(sign(object.change), 0, &title(object), remark(object));
            object.fields.iter().for_each(|field| lines.field(1, "", field, ""));
        }
        return;
    }
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    objects.iter().for_each(|item| kinds.entry(&item.id.kind).or_default().push(&item.id.name));
    for (kind, names) in kinds {
        lines.push(sign(objects[0].change), 0, &format!("{kind} {}", first_few(names, 2)), "");
    }
}

fn changed_objects(lines: &mut Lines, objects: &[&ObjectChange]) {
    let widespread = if lines.full { BTreeMap::new() } else { widespread_tags(objects) };
    let (mut changes, mut only_tags) = (Vec::new(), 0);
    for object in objects {
        let mut own = Lines::new(lines.full);
        let is_own =
            |field: &&Field| tag_change(field).is_none_or(|it| !widespread.contains_key(&it));
        fields(&mut own, &Vec::from_iter(object.fields.iter().filter(is_own)));
        object.schemas.iter().for_each(|summary| schema(&mut own, summary));
        if own.lines.is_empty() && !object.fields.is_empty() {
            only_tags += 1;
        } else {
            changes.push((own.lines, object));
        }
    }
    for ((tag, _), (field, holders)) in &widespread {
        lines.field(0, tag, field, &format!("in {}", count(holders.len(), "object")));
    }
    for (fields, objects) in grouped(changes) {
        lines.at_most(MOST_OBJECTS_NAMED, 0, |lines| {
            for (position, object) in objects.iter().enumerate() {
                let and = if position + 1 < objects.len() { " and" } else { "" };
                lines.push('~', 0, &(title(object) + and), remark(object));
            }
        });
        lines.lines.extend(fields);
    }
    if only_tags > 0 {
        let objects = count(only_tags, "object");
        lines.remark(&format!("only labels and annotations change in {objects}"));
    }
}

/// Several fields of one container, or of any item deep in an object, go under its path.
fn fields(lines: &mut Lines, fields: &[&Field]) {
    fn item(field: &Field) -> Option<&str> {
        field.path.find("].").map(|end| &field.path[..=end]).filter(|path| path.len() > 24)
    }
    for run in fields.chunk_by(|one, next| item(one) == item(next)) {
        match item(run[0]).filter(|_| run.len() > 1) {
            Some(item) => {
                lines.push(' ', 1, item, "");
                run.iter().for_each(|own| lines.field(2, &own.path[item.len() + 1..], own, ""));
            }
            None => run.iter().for_each(|field| lines.field(1, &field.path, field, "")),
        }
    }
}

/// A label or annotation, with its old and its new value as JSON.
type TagChange<'a> = (&'a str, [Option<String>; 2]);

fn tag_change(field: &Field) -> Option<TagChange<'_>> {
    let json = |side: &Option<Value>| side.as_ref().map(|it| serde_json::json!(it).to_string());
    Some((field.tag.as_deref()?, [&field.old, &field.new].map(json)))
}

fn widespread_tags<'a>(
    objects: &[&'a ObjectChange],
) -> BTreeMap<TagChange<'a>, (&'a Field, BTreeSet<usize>)> {
    let mut tags = BTreeMap::<_, (_, BTreeSet<_>)>::new();
    for (position, object) in objects.iter().enumerate() {
        for (change, field) in object.fields.iter().filter_map(|it| Some((tag_change(it)?, it))) {
            tags.entry(change).or_insert((field, BTreeSet::new())).1.insert(position);
        }
    }
    tags.retain(|_, (_, holders)| holders.len() >= WIDESPREAD);
    tags
}

fn schema(lines: &mut Lines, summary: &SchemaSummary) {
    let start = format!("schema {}:", summary.version);
    for (sign, verb, paths) in [
        ('-', "loses", &summary.removed),
        ('+', "gains", &summary.added),
        ('~', "changes", &summary.changed),
    ] {
        let mut paths: Vec<_> = paths.iter().collect();
        paths.sort_by_key(|path| path.len());
        if !paths.is_empty() {
            lines.push(sign, 1, &format!("{start} {verb} {}", first_few(paths, 2)), "");
        }
    }
    if summary.descriptions > 0 {
        let descriptions = count(summary.descriptions, "description");
        lines.push('~', 1, &format!("{start} rewords {descriptions}"), "");
    }
}
