//! The schemas of the built-in kinds: generated types, and the rules that `rules.yaml` adds.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use tierup_cache::Memo;
use tierup_lang::{Api, Value, yaml};

use super::format::Format;
use super::model::{Comparison, Measure, Rule, Schema, Type};

const TABLE: &str = include_str!("builtin.txt");
const METADATA: &str = "meta.v1.ObjectMeta";

#[derive(Deserialize)]
pub(super) struct Rules {
    names: BTreeMap<Format, Vec<String>>,
    longest_names: HashMap<String, u32>,
    pub types: BTreeMap<String, Value>,
}

pub(super) static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let written = yaml::read_documents(include_str!("rules.yaml")).expect("rules.yaml is YAML");
    serde_json::from_value(serde_json::json!(written[0])).expect("rules.yaml is well formed")
});

/// Those of one Kubernetes version.
pub(super) struct Builtins {
    /// By `GROUP/VERSION/KIND`, its type.
    kinds: HashMap<&'static str, &'static str>,
    pub types: HashMap<&'static str, Schema>,
    /// The table has this very version, so that a field which it lacks is surely unknown.
    pub is_exact: bool,
}

impl Builtins {
    /// A version outside the table is taken as its nearest.
    pub fn of(minor: u32) -> Arc<Self> {
        static READ: LazyLock<Memo<u32, Arc<Builtins>>> = LazyLock::new(Memo::default);
        READ.get_or(minor, || Arc::new(Self::read(minor)))
    }

    pub fn kind(&self, api: &Api) -> Option<&Schema> {
        self.types.get(self.kinds.get(&*format!("{}/{}/{}", api.group, api.version, api.kind))?)
    }

    pub fn metadata(&self) -> &Schema {
        &self.types[METADATA]
    }

    /// The type that a field refers to, or else the field's own schema.
    pub fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        schema.reference.and_then(|name| self.types.get(name)).unwrap_or(schema)
    }

    fn read(wanted: u32) -> Self {
        let (heading, rows) = TABLE.split_once('\n').unwrap_or_default();
        let known = Vec::from_iter(heading.split(' ').flat_map(str::parse::<u32>));
        let minor = wanted.clamp(known[0], known[1]);
        let (mut kinds, mut types) = (HashMap::new(), HashMap::<_, Schema>::new());
        for row in rows.lines() {
            let mut words = row.split(' ');
            match [(); 5].map(|()| words.next().unwrap_or_default()) {
                [lifetime, ..] if !minors(lifetime).contains(&minor) => {}
                [_, api, name, "", _] => _ = kinds.insert(api, name),
                [_, name, key, field, keys] => {
                    let mut field = field_schema(field);
                    let keys = (keys != "-")
                        .then(|| keys.split(',').filter(|it| *it != "=").map(String::from));
                    field.rules.extend(keys.map(|keys| Rule::Keys(keys.collect())));
                    let outer = types.entry(name).or_default();
                    outer.kind = Some(Type::Object);
                    outer.properties.insert(key.into(), field);
                }
            }
        }
        for name in kinds.values() {
            let status = types.get_mut(name).and_then(|kind| kind.properties.get_mut("status"));
            status.into_iter().for_each(|status| status.rules.push(Rule::Lax));
        }
        for (name, rules) in &RULES.types {
            types
                .get_mut(name.as_str())
                .into_iter()
                .for_each(|it| it.tighten(&Schema::read(rules, &Value::clone)));
        }
        let fields = types.values_mut().flat_map(|it| it.properties.values_mut());
        for rule in fields.flat_map(|field| &mut field.rules) {
            if matches!(*rule, Rule::LaxBefore(first) if wanted < first) {
                *rule = Rule::Lax;
            }
        }
        Self { kinds, types, is_exact: minor == wanted }
    }
}

/// What the name of an object of a built-in kind must be.
pub(super) fn name_rules(kind: &str) -> Vec<Rule> {
    let formats = RULES.names.iter().filter(|(_, kinds)| kinds.iter().any(|it| it == kind));
    let longest = RULES
        .longest_names
        .get(kind)
        .map(|it| Rule::Bound(Measure::Characters, Comparison::AtMost, (*it).into()));
    formats.map(|(format, _)| Rule::Format(*format)).chain(longest).collect()
}

/// From `FIRST-LAST`, where an open end is empty.
fn minors(lifetime: &str) -> RangeInclusive<u32> {
    let (first, last) = lifetime.split_once('-').unwrap_or_default();
    first.parse().unwrap_or(0)..=last.parse().unwrap_or(u32::MAX)
}

fn field_schema(name: &'static str) -> Schema {
    let of = |kind, rules| Schema { kind: Some(kind), rules, ..Schema::default() };
    let holding =
        |kind, inner| Schema { inner: Some(Box::new(field_schema(inner))), ..of(kind, Vec::new()) };
    match (name, name.split_at_checked(2)) {
        (_, Some(("[]", item))) => holding(Type::Array, item),
        (_, Some(("{}", value))) => holding(Type::Object, value),
        ("any", _) => Schema { rules: vec![Rule::KeepsUnknownFields], ..Schema::default() },
        ("string", _) => of(Type::String, Vec::new()),
        ("boolean", _) => of(Type::Boolean, Vec::new()),
        ("int32", _) => of(Type::Integer, vec![Rule::Int32]),
        ("int64", _) => of(Type::Integer, Vec::new()),
        ("double", _) => of(Type::Number, Vec::new()),
        ("int-or-string", _) => of(Type::IntOrString, vec![Rule::Int32]),
        ("quantity", _) => of(Type::Quantity, vec![Rule::Format(Format::Quantity)]),
        ("byte", _) => of(Type::String, vec![Rule::Format(Format::Byte)]),
        ("date-time", _) => of(Type::String, vec![Rule::Format(Format::DateTime)]),
        _ => Schema { reference: Some(name), ..of(Type::Object, Vec::new()) },
    }
}
