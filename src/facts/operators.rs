//! Reads `operators.yaml`: what other projects' objects and images make, need and serve.

use std::sync::LazyLock;

use serde::Deserialize;
use tierup_lang::{Api, ObjectName, Role, Value};

use super::resource::{Requirement, Resource};
use crate::kube::Condition;

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let table =
        serde_yaml::from_str(include_str!("operators.yaml")).expect("operators.yaml is YAML");
    serde_json::from_value(table).expect("operators.yaml is well formed")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub kinds: Vec<KindRow>,
    pub images: Vec<ImageRow>,
    pub volumes: Vec<VolumeRow>,
    pub commands: Vec<CommandRow>,
}

/// What an operator does with the objects of some kinds. Every row that covers an object counts.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindRow {
    /// `*` for any custom kind.
    pub group: String,
    pub kinds: Vec<String>,
    pub when: Option<Condition>,
    /// The API group of its operator, if that is not its own.
    pub operator: Option<String>,
    pub makes: Vec<NamePattern>,
    /// Objects that it cannot do without, and that the bundle is expected to have.
    pub expects: Vec<NamePattern>,
    pub roles: Vec<Role>,
    /// It has a `Ready` condition, for which Helm 4 waits.
    pub has_ready_condition: bool,
    pub sources: Vec<String>,
}

/// What a release does once it runs one of these images.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageRow {
    /// Each is the end of a repository's name, after a `/` or a `-`.
    pub images: Vec<String>,
    /// The API groups that it serves.
    pub operates: Vec<String>,
    pub roles: Vec<Role>,
    pub drivers: Vec<String>,
    pub makes: Vec<ObjectName>,
    /// The domains of the labels that it gives nodes.
    pub labels_nodes: Vec<String>,
    /// It configures CNI, but on top of another network.
    pub is_chained_cni: bool,
    pub sources: Vec<String>,
}

/// What a CSI driver needs in order to mount an inline volume.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VolumeRow {
    pub driver: String,
    /// As in [`KindRow`]. Each path is a key of the `volumeAttributes`.
    pub expects: Vec<NamePattern>,
    pub sources: Vec<String>,
}

/// An object that a container makes, and whose name is in its command or variables.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandRow {
    /// As in [`ImageRow`]. None for any image.
    pub images: Vec<String>,
    /// Text that the command must have.
    pub with: String,
    /// The text before the name.
    pub after: String,
    pub kind: String,
    pub sources: Vec<String>,
}

/// `Kind/name` or `Kind/namespace/name`, in which `{path}` stands for a field of the object, and
/// `{path|path|'text'}` for the first that is set. A path through a list gives a name for each item,
/// and one to a map for each key. The namespace `*` stands for all.
#[derive(Deserialize)]
pub struct NamePattern(pub String);

impl Table {
    pub fn rows_for<'a>(
        &'a self,
        api: &'a Api,
        object: &'a Value,
    ) -> impl Iterator<Item = &'a KindRow> {
        self.kinds.iter().filter(move |row| {
            let is_any = row.group == "*" && crate::kube::lookup(&api.group, &api.kind).is_none();
            (is_any || (row.group == api.group && row.kinds.contains(&api.kind)))
                && row.when.iter().all(|condition| condition.holds(object))
        })
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.kinds.iter().any(|row| row.group == group)
    }

    /// `volume` is the `csi` field of a pod's volume.
    pub fn needs_of_volume(&self, volume: &Value) -> Vec<Requirement> {
        let rows = self.volumes.iter().filter(|row| volume["driver"].as_str() == Some(&row.driver));
        let names = rows.flat_map(|row| &row.expects);
        names
            .flat_map(|it| it.expand(&volume["volumeAttributes"]))
            .map(Resource::expected)
            .collect()
    }

    pub fn rows_of_image<'a>(&'a self, image: &'a str) -> impl Iterator<Item = &'a ImageRow> {
        self.images.iter().filter(move |row| is_one_of(image, &row.images))
    }

    /// What a container with this image and command makes.
    pub fn made_by(&self, image: &str, command: &str) -> Vec<Resource> {
        let rows = self.commands.iter().filter(|row| {
            (row.images.is_empty() || is_one_of(image, &row.images)) && command.contains(&row.with)
        });
        let made = rows.flat_map(|row| {
            command.split(&row.after).skip(1).filter_map(|rest| {
                let mut words =
                    rest.trim_start_matches([' ', '"', '\'']).split([' ', '\n', '"', '\'']);
                Resource::object(&row.kind, None, words.next()?)
            })
        });
        made.collect()
    }
}

fn is_one_of(image: &str, endings: &[String]) -> bool {
    let image = image.split('@').next().unwrap_or(image);
    let repository =
        image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |it| it.0);
    let starts = endings.iter().filter_map(|ending| repository.strip_suffix(ending.as_str()));
    starts.into_iter().any(|start| start.is_empty() || start.ends_with(['/', '-']))
}

impl NamePattern {
    /// None where a field that it needs is not set.
    pub fn expand(&self, object: &Value) -> Vec<Resource> {
        let (mut names, mut rest) = (vec![String::new()], self.0.as_str());
        while let Some((before, (choices, after))) =
            rest.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let mut choices = choices.split('|').map(|choice| texts_at(object, choice));
            let texts = choices.find(|texts| !texts.is_empty()).unwrap_or_default();
            let longer = names
                .iter()
                .flat_map(|name| texts.iter().map(move |it| format!("{name}{before}{it}")));
            (names, rest) = (longer.collect(), after);
        }
        names
            .into_iter()
            .filter_map(|name| (name + rest).parse().ok().map(Resource::Object))
            .collect()
    }
}

fn texts_at<'a>(object: &'a Value, path: &'a str) -> Vec<&'a str> {
    if let Some(literal) = path.strip_prefix('\'') {
        return vec![literal.trim_end_matches('\'')];
    }
    let values = match path.strip_prefix("metadata.annotations.") {
        Some(key) => vec![&object["metadata"]["annotations"][key]],
        None if object.get(path).is_some() => vec![&object[path]],
        None => path.split('.').fold(vec![object], |outer, key| {
            let inner = outer.into_iter().map(|value| &value[key]);
            inner.flat_map(|value| value.items().iter().chain([value])).collect()
        }),
    };
    let keys = values.clone().into_iter().flat_map(Value::entries).map(|(key, _)| &**key);
    values
        .into_iter()
        .filter_map(Value::as_str)
        .chain(keys)
        .filter(|text| !text.is_empty())
        .collect()
}

#[cfg(test)]
mod tests;
