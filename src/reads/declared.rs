//! The keys that a chart declares, whether or not it reads them.

use serde_json::Value as Json;
use tierup_lang::Value;

use super::keys::{ANY, KeyId, Mark};
use super::memory::Memory;

/// The most that schemas may nest, references included.
const MAX_SCHEMA_DEPTH: usize = 48;

/// Marks the keys of `values.yaml`.
pub fn defaults(memory: &mut Memory, key: KeyId, values: &Value) {
    for (name, value) in values.entries() {
        if memory.spend(1) {
            let child = memory.keys.child(key, name, Mark::Default);
            defaults(memory, child, value);
        }
    }
}

/// Marks the keys of `values.schema.json`.
pub fn schema(memory: &mut Memory, key: KeyId, document: &Json) {
    SchemaReader { memory, document, open: Vec::new() }.read(key, document);
}

struct SchemaReader<'a> {
    memory: &'a mut Memory,
    document: &'a Json,
    /// The schemas being read, to which a reference must not lead back.
    open: Vec<&'a Json>,
}

impl<'a> SchemaReader<'a> {
    fn read(&mut self, key: KeyId, schema: &'a Json) {
        if self.open.len() == MAX_SCHEMA_DEPTH
            || self.open.iter().any(|open| std::ptr::eq(*open, schema))
            || !self.memory.spend(1)
        {
            return;
        }
        self.open.push(schema);
        let entries = |json: &'a Json| json.as_object().into_iter().flatten();
        for (keyword, value) in entries(schema) {
            match keyword.as_str() {
                "properties" => {
                    entries(value).for_each(|(name, inner)| self.declare(key, name, inner))
                }
                "patternProperties" => {
                    entries(value).for_each(|(_, inner)| self.declare(key, ANY, inner))
                }
                // `true` and `{}` allow other keys, but declare none.
                "additionalProperties" if entries(value).next().is_some() => {
                    self.declare(key, ANY, value)
                }
                "allOf" | "anyOf" | "oneOf" => {
                    value.as_array().into_iter().flatten().for_each(|inner| self.read(key, inner));
                }
                "if" | "then" | "else" => self.read(key, value),
                "$ref" => {
                    let pointer = value.as_str().and_then(|text| text.strip_prefix('#'));
                    if let Some(inner) = pointer.and_then(|pointer| self.document.pointer(pointer))
                    {
                        self.read(key, inner);
                    }
                }
                _ => {}
            }
        }
        self.open.pop();
    }

    fn declare(&mut self, parent: KeyId, name: &str, schema: &'a Json) {
        let key = self.memory.keys.child(parent, name, Mark::InSchema);
        self.read(key, schema);
    }
}
