//! Writes a draft as recipe text: what targets share once, and the rest as `amend`s.

use std::collections::{BTreeSet, HashMap};

use tierup_lang::{Map, Release, Result, SourceFile, Value, syntax, yaml};

use super::copies::UniquePaths;
use super::draft::{Block, Draft, Files, TargetDraft, ValuesLayer};
use super::share::{additions, assignments, common, removals};
use crate::project::RECIPE_FILE;

/// A block's fields, in the order that they are written, with the values and `helmfile` keys in between.
const FIELDS: &str = "repo git rev chart version name namespace self_ref_crds crds wait timeout";
const LISTS: [&str; 4] = ["manifests", "needs", "after", "patches"];
/// Longer values go in a file.
const MOST_LINES: usize = 24;

#[derive(Default)]
struct Writer {
    files: Files,
    places: UniquePaths,
    components: HashMap<String, Value>,
}

/// Every file of the recipe's folder.
pub fn files(draft: &Draft) -> Result<Files> {
    let mut writer = Writer { files: draft.files.clone(), ..Writer::default() };
    let blocks = draft.targets.iter().flat_map(|target| &target.releases).chain(&draft.components);
    let paths =
        blocks.flat_map(|block| &block.layers).flat_map(|layer| &layer.file).map(|it| &it.0);
    for path in paths.collect::<BTreeSet<_>>() {
        writer.places.claim(path);
    }
    let lines = writer.recipe(draft);
    let text = format!("# {}\n\n{}", draft.title, text(lines, &draft.names));
    let text = tierup_lang::format(&SourceFile::new(RECIPE_FILE, &text))?;
    writer.files.insert(RECIPE_FILE.into(), text.as_bytes().into());
    Ok(writer.files)
}

impl Writer {
    fn recipe(&mut self, draft: &Draft) -> Vec<String> {
        let bundles: Vec<Value> = draft.targets.iter().map(|it| it.bundle.clone().into()).collect();
        let shared_bundle = common(&bundles.iter().collect::<Vec<_>>());
        let mut top = bundle(&shared_bundle);
        let mut targets: Vec<_> =
            bundles.iter().map(|own| bundle(&additions(&shared_bundle, own))).collect();

        for component in &draft.components {
            let (body, fields) = self.shared(&[component]);
            top.extend(comments(&component.comments));
            top.extend(braced(head("component", component), body));
            self.components.insert(component.key.clone(), fields);
        }
        for versions in by_key(&draft.targets) {
            let present: Vec<_> = versions.iter().copied().flatten().collect();
            let (body, fields) = self.shared(&present);
            let (key, shared_count) = (syntax::key(&present[0].key), shared_layers(&present).len());
            let mut release = comments(present.iter().flat_map(|block| &block.comments));
            release.extend(braced(head("release", present[0]), body));
            let dropped = |block: &Block| {
                let reasons = block.held_back.iter().map(|why| format!("Held back: {why}."));
                let mut lines = comments(&reasons.collect::<Vec<_>>());
                lines.push(format!("drop {key}\n"));
                lines
            };
            let is_own = present.len() == 1 && versions.len() > 1;
            let is_never_applied = !is_own && present.iter().all(|block| !block.is_applied());
            if !is_own {
                top.append(&mut release);
            }
            if is_never_applied {
                top.extend(dropped(present[0]));
            }
            for ((version, lines), target) in versions.iter().zip(&mut targets).zip(&draft.targets)
            {
                let Some(block) = version else {
                    lines.extend((!is_own).then(|| format!("drop {key}")));
                    continue;
                };
                lines.append(&mut release);
                let layers = &block.layers[shared_count..];
                let stem = format!("{}-{}", block.key, target.name.as_deref().unwrap_or_default());
                let body = self.body(&fields, layers, &block.fields, &stem, true);
                if !body.is_empty() {
                    lines.extend(braced(format!("amend {key}"), body));
                }
                if !block.is_applied() && !is_never_applied {
                    lines.extend(dropped(block));
                }
            }
        }
        for (target, lines) in draft.targets.iter().zip(targets) {
            if let Some(name) = &target.name {
                top.extend(braced(format!("target {}", syntax::key(name)), lines));
            }
        }
        top
    }

    /// The statements that all versions of a block start from, and the fields that those give.
    fn shared(&mut self, versions: &[&Block]) -> (Vec<String>, Value) {
        let first = versions[0];
        let inherited = first.from.as_ref().and_then(|name| self.components.get(name)).cloned();
        let inherited = inherited.unwrap_or_else(|| {
            let timeout = Value::Int(Release::DEFAULT_TIMEOUT.into());
            Value::map([("wait", true.into()), ("timeout", timeout)])
        });
        let layers = shared_layers(versions);
        let mut fields = with_layers(&inherited, layers);
        let all: Vec<_> = versions.iter().map(|version| &version.fields).collect();
        fields.merge(&common(&all).without(&LISTS).without(&["values"]));
        // A value that any target takes from a file stays out of the shared block, where it would hide the file's.
        let own = |it: &&Block| {
            additions(&with_layers(&inherited, &it.layers)["values"], &it.fields["values"])
        };
        let own: Vec<_> = versions.iter().map(own).collect();
        fields.merge(&Value::map([("values", common(&Vec::from_iter(&own)))]));
        for list in LISTS {
            // The order of patches counts, so they share only their start.
            let is_shared = |(position, item): &(usize, &Value)| {
                versions.iter().map(|version| version.fields[list].items()).all(
                    |items| match list {
                        "patches" => {
                            items.get(..=*position) == first.fields[list].items().get(..=*position)
                        }
                        _ => items.contains(item),
                    },
                )
            };
            let items = first.fields[list].items().iter().enumerate().filter(is_shared);
            fields.merge(&Value::map([(list, Value::list(items.map(|(_, item)| item.clone())))]));
        }
        (self.body(&inherited, layers, &fields, &first.key, false), fields)
    }

    /// The statements that turn the fields `from` into `to`, by way of these layers.
    fn body(
        &mut self,
        from: &Value,
        layers: &[ValuesLayer],
        to: &Value,
        stem: &str,
        amends: bool,
    ) -> Vec<String> {
        let from = with_layers(from, layers);
        let added = additions(&from, to);
        let field = |key| Some(format!("{key} = {}", syntax::value(added.get(key)?)));
        let mut lines: Vec<_> = FIELDS.split(' ').filter_map(field).collect();
        for list in LISTS {
            let (old, new) = (from[list].items(), to[list].items());
            let rest = new.iter().enumerate().filter(|(position, item)| match list {
                "patches" => *position >= old.len(),
                _ => !old.contains(item),
            });
            let rest = Value::list(rest.map(|(_, item)| item.clone()));
            if !rest.items().is_empty() {
                let operator = if amends { "+=" } else { "=" };
                lines.push(format!("{list} {operator} {}", syntax::value(&rest)));
            }
        }
        let ending = if layers.is_empty() { "" } else { "-overrides" };
        for layer in layers {
            lines.extend(self.layer(layer, stem));
        }
        let rest = ValuesLayer { file: None, values: added["values"].clone() };
        lines.extend(self.layer(&rest, &format!("{stem}{ending}")));
        lines.extend(removals(&from["values"], &to["values"], &["values".into()]));
        lines.extend(assignments(&added["helmfile"], &["helmfile".into()]));
        lines.extend(removals(&from["helmfile"], &to["helmfile"], &["helmfile".into()]));
        lines
    }

    /// The statements that merge a layer in. Long values get a file named after `stem`.
    fn layer(&mut self, layer: &ValuesLayer, stem: &str) -> Vec<String> {
        let (path, bytes) = match &layer.file {
            Some(file) => file.clone(),
            None if !is_long(&layer.values) => {
                return assignments(&layer.values, &["values".into()]);
            }
            None => {
                let path = self.places.claim(&format!("values/{stem}.yaml"));
                (path, yaml::write(&layer.values).as_bytes().into())
            }
        };
        self.files.insert(path.clone(), bytes);
        vec![format!("values = yaml({})", syntax::inline(&path.into()))]
    }
}

/// For each release, in order of first appearance, its block in each target.
fn by_key(targets: &[TargetDraft]) -> Vec<Vec<Option<&Block>>> {
    let (mut rows, mut positions) = (Vec::new(), HashMap::new());
    for (column, target) in targets.iter().enumerate() {
        for block in &target.releases {
            let row = *positions.entry(&block.key).or_insert(rows.len());
            rows.resize(rows.len().max(row + 1), vec![None; targets.len()]);
            rows[row][column] = Some(block);
        }
    }
    rows
}

/// The layers that all versions of a block start with. A later one must follow a target's own.
fn shared_layers<'a>(versions: &[&'a Block]) -> &'a [ValuesLayer] {
    let first = &versions[0].layers;
    let is_shared = |at: &usize| versions.iter().all(|it| it.layers.get(*at) == first.get(*at));
    &first[..(0..first.len()).take_while(is_shared).count()]
}

fn with_layers(fields: &Value, layers: &[ValuesLayer]) -> Value {
    let mut fields = fields.clone();
    fields.merge(&Value::map([("values", Map::new().into())]));
    layers.iter().for_each(|layer| fields.merge(&Value::map([("values", layer.values.clone())])));
    fields
}

fn is_long(values: &Value) -> bool {
    let line = syntax::inline(values);
    // In a YAML file, text that looks like a secret reference would be one.
    !line.contains("literal(")
        && (line.matches(r"\n").count() > 2 || yaml::write(values).lines().count() > MOST_LINES)
}

fn head(word: &str, block: &Block) -> String {
    let from = block.from.as_ref().map(|name| format!(" from {}", syntax::key(name)));
    format!("{word} {}{}", syntax::key(&block.key), from.unwrap_or_default())
}

fn bundle(fields: &Value) -> Vec<String> {
    let line = |(key, value)| format!("{key} = {}", syntax::value(value));
    let lines: Vec<_> = fields.entries().map(line).collect();
    if lines.is_empty() { lines } else { braced("bundle".into(), lines) }
}

fn braced(head: String, body: Vec<String>) -> Vec<String> {
    if body.is_empty() {
        return vec![head + " {}\n"];
    }
    [head + " {"].into_iter().chain(body).chain(["}\n".into()]).collect()
}

fn comments<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let lines = texts.into_iter().collect::<BTreeSet<_>>().into_iter().flat_map(|it| it.lines());
    lines.map(|line| format!("# {}", line.replace(char::is_control, " "))).collect()
}

/// The statements as text, after a `let` for each of the named values that several of them assign.
fn text(mut lines: Vec<String>, names: &[(String, Value)]) -> String {
    let (mut lets, mut places) = (String::new(), UniquePaths::default());
    for (name, value) in names {
        let value = format!("= {}", syntax::value(value));
        let uses: Vec<_> = lines.iter_mut().filter(|line| line.ends_with(&value)).collect();
        if uses.len() > 1 {
            let name = places.claim(name);
            lets += &format!("let {name} {value}\n");
            for line in uses {
                line.replace_range(line.len() - value.len().., &format!("= {name}"));
            }
        }
    }
    format!("{lets}\n{}\n", lines.join("\n"))
}
