//! The schemas of the built-in kinds: generated types, and the rules that `rules.yaml` adds.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock, OnceLock};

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
    types: HashMap<&'static str, TypeRows>,
    minor: u32,
    /// The table has this very version, so that a field which it lacks is surely unknown.
    pub is_exact: bool,
}

/// A type's rows of the table. A platform uses few types, so each is read only once it is needed.
#[derive(Default)]
struct TypeRows {
    /// Each as `FIELD FIELD_TYPE LIST_KEYS`.
    fields: Vec<&'static str>,
    schema: OnceLock<Schema>,
}

impl Builtins {
    /// A version outside the table is taken as its nearest.
    pub fn of(minor: u32) -> Arc<Self> {
        static READ: LazyLock<Memo<u32, Arc<Builtins>>> = LazyLock::new(Memo::default);
        READ.get_or(minor, || Arc::new(Self::read(minor)))
    }

    pub fn kind(&self, api: &Api) -> Option<&Schema> {
        self.named(self.kinds.get(&*format!("{}/{}/{}", api.group, api.version, api.kind))?)
    }

    pub fn metadata(&self) -> &Schema {
        self.named(METADATA).expect("builtin.txt has the metadata")
    }

    /// The type that a field refers to, or else the field's own schema.
    pub fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        schema.reference.and_then(|name| self.named(name)).unwrap_or(schema)
    }

    fn read(wanted: u32) -> Self {
        let (heading, rows) = TABLE.split_once('\n').unwrap_or_default();
        let known = Vec::from_iter(heading.split(' ').flat_map(str::parse::<u32>));
        let minor = wanted.clamp(known[0], known[1]);
        let (mut kinds, mut types) = (HashMap::new(), HashMap::<_, TypeRows>::new());
        for row in rows.lines() {
            let mut parts = row.splitn(3, ' ');
            match [(); 3].map(|()| parts.next().unwrap_or_default()) {
                [lifetime, ..] if !minors(lifetime).contains(&minor) => {}
                [_, api, name] if api.contains('/') => _ = kinds.insert(api, name),
                [_, name, field] => types.entry(name).or_default().fields.push(field),
            }
        }
        Self { kinds, types, minor: wanted, is_exact: minor == wanted }
    }

    pub fn named(&self, name: &str) -> Option<&Schema> {
        let TypeRows { fields, schema } = self.types.get(name)?;
        Some(schema.get_or_init(|| self.read_type(name, fields)))
    }

    fn read_type(&self, name: &str, rows: &[&'static str]) -> Schema {
        let mut schema = Schema { kind: Some(Type::Object), ..Schema::default() };
        for row in rows {
            let mut words = row.split(' ');
            let [key, field, keys] = [(); 3].map(|()| words.next().unwrap_or_default());
            let mut field = field_schema(field);
            let keys =
                (keys != "-").then(|| keys.split(',').filter(|it| *it != "=").map(String::from));
            field.rules.extend(keys.map(|keys| Rule::Keys(keys.collect())));
            if key == "status" && self.kinds.values().any(|kind| *kind == name) {
                field.rules.push(Rule::Lax);
            }
            schema.properties.insert(key.into(), field);
        }
        if let Some(rules) = RULES.types.get(name) {
            schema.tighten(&Schema::read(rules, &Value::clone));
        }
        for rule in schema.properties.values_mut().flat_map(|field| &mut field.rules) {
            if matches!(*rule, Rule::LaxBefore(first) if self.minor < first) {
                *rule = Rule::Lax;
            }
        }
        schema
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
