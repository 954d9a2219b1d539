//! Builds values from the parser's events, without recursion and within limits.

use std::collections::HashMap;
use std::sync::Arc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::SyntaxError;
use super::scalar::{self, Scalar};
use crate::{Map, Value};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Purpose {
    #[default]
    Values,
    Manifests,
    /// Manifests or patches that a person wrote, where a repeated `kind` is a second object.
    WrittenManifests,
    Lines,
}

impl Purpose {
    fn is_values(self) -> bool {
        matches!(self, Self::Values | Self::Lines)
    }
}

const OBJECT_KEYS: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub(super) fn read(text: &str, purpose: Purpose) -> Result<Vec<Value>, SyntaxError> {
    if purpose != Purpose::Manifests {
        refuse_rare_line_breaks(text)?;
    }
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let built = build(body, purpose).or_else(|_| build(&super::loose::respace(body), purpose));
    built.map_err(|(message, at)| SyntaxError {
        message,
        offset: text.len() - body.len() + offset(body, at),
    })
}

/// Helm's YAML 1.1 breaks a line at these, and YAML 1.2 does not.
fn refuse_rare_line_breaks(text: &str) -> Result<(), SyntaxError> {
    let found = ['\u{85}', '\u{2028}', '\u{2029}'].map(|c| Some((text.find(c)?, u32::from(c))));
    let Some((offset, code)) = found.into_iter().flatten().min() else { return Ok(()) };
    let message = format!(
        "Helm would break the line at the invisible character U+{code:04X}: remove it, or write `\\u{code:04X}` between double quotes"
    );
    Err(SyntaxError { message, offset })
}

fn build(text: &str, purpose: Purpose) -> Result<Vec<Value>, (String, Marker)> {
    let mut builder = Builder { purpose, ..Builder::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| (format!("invalid YAML: {}", error.info()), *error.marker()))?;
        builder.take(event, span.start)?;
    }
    Ok(builder.documents)
}

pub(super) fn offset(text: &str, at: Marker) -> usize {
    let lines = text.split_inclusive('\n');
    let start: usize = lines.take(at.line().saturating_sub(1)).map(str::len).sum();
    offset_in_line(text, start, at)
}

/// As `offset`, given where the marker's line starts.
pub(super) fn offset_in_line(text: &str, start: usize, at: Marker) -> usize {
    let line = text[start..].lines().next().unwrap_or_default();
    start + line.char_indices().nth(at.col()).map_or(line.len(), |(column, _)| column)
}

#[derive(Clone)]
struct Node {
    value: Value,
    bytes: usize,
    height: usize,
}

enum Key {
    Merge,
    Named(Arc<str>, usize),
}

enum Collection {
    List(Vec<Value>),
    Map(Map, Option<Key>),
}

struct Open {
    collection: Collection,
    start: Marker,
    /// In an object that a person wrote, which of `OBJECT_KEYS` it has had, and where one first recurred.
    object_keys: [bool; 3],
    repeat: Option<Marker>,
    anchor: usize,
    bytes: usize,
    height: usize,
}

#[derive(Default)]
struct Builder {
    purpose: Purpose,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    aliased_bytes: usize,
    documents: Vec<Value>,
}

impl Builder {
    fn take(&mut self, event: Event, mut at: Marker) -> Result<(), (String, Marker)> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.check_one_object(&text, at)?;
                self.scalar(&text, style, anchor, tag.as_deref(), at)
            }
            Event::SequenceStart(anchor, _) => self.start(Collection::List(Vec::new()), anchor, at),
            Event::MappingStart(anchor, _) => {
                self.start(Collection::Map(Map::new(), None), anchor, at)
            }
            Event::SequenceEnd | Event::MappingEnd => self.open.pop().map_or(Ok(()), |open| {
                let value = match open.collection {
                    Collection::List(items) => Value::List(Arc::new(items)),
                    Collection::Map(map, _) => map.into(),
                };
                at = open.start;
                let node = Node { value, bytes: open.bytes, height: open.height + 1 };
                self.add(node, open.anchor, at)
            }),
            Event::Alias(anchor) => self.alias(anchor, at),
            _ => Ok(()),
        }
        .map_err(|message| (message, at))
    }

    fn start(&mut self, collection: Collection, anchor: usize, at: Marker) -> Result<(), String> {
        self.check_depth(1)?;
        let (object_keys, repeat) = Default::default();
        self.open.push(Open {
            collection,
            start: at,
            object_keys,
            repeat,
            anchor,
            bytes: Value::NODE_BYTES,
            height: 0,
        });
        Ok(())
    }

    /// YAML lets the last of two equal keys win, so two objects with nothing between them are one.
    fn check_one_object(&mut self, key: &str, at: Marker) -> Result<(), (String, Marker)> {
        use Collection::{List, Map};
        let is_items = |open: &Open| matches!(&open.collection, Map(_, Some(Key::Named(key, _))) if &**key == "items");
        let (object, remedy) = match &mut self.open[..] {
            _ if self.purpose != Purpose::WrittenManifests => return Ok(()),
            [object] => (object, "put a line `---` before it"),
            [list, Open { collection: List(_), .. }, object] if is_items(list) => {
                (object, "start it with `- `")
            }
            _ => return Ok(()),
        };
        let position = OBJECT_KEYS.iter().position(|known| *known == key);
        if let (Map(_, None), Some(position)) = (&object.collection, position)
            && std::mem::replace(&mut object.object_keys[position], true)
        {
            let start = *object.repeat.get_or_insert(at);
            if key != "apiVersion" {
                let cause = format!("a second `{key}` would replace the first");
                return Err((format!("{cause}; if another object starts here, {remedy}"), start));
            }
        }
        Ok(())
    }

    fn check_depth(&self, height: usize) -> Result<(), String> {
        if self.open.len() + height > Value::MAX_DEPTH {
            return Err(format!("this YAML nests more than {} levels deep", Value::MAX_DEPTH));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, at: Marker) -> Result<(), String> {
        let node = self.anchors.get(&anchor).ok_or("this alias is inside its own anchor")?.clone();
        self.check_depth(node.height)?;
        self.aliased_bytes += node.bytes;
        if self.aliased_bytes > Value::MAX_BYTES {
            let limit = Value::MAX_BYTES >> 20;
            return Err(format!("the aliases in this YAML expand to more than {limit} MiB"));
        }
        self.add(node, 0, at)
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        anchor: usize,
        tag: Option<&Tag>,
        at: Marker,
    ) -> Result<(), String> {
        let is_plain = tag.is_none() && style == ScalarStyle::Plain;
        let tag = tag.filter(|tag| tag.is_yaml_core_schema()).map(|tag| tag.suffix.as_str());
        let is_key = match self.open.last_mut().map(|open| &mut open.collection) {
            Some(Collection::Map(_, key @ None)) => {
                if text == "<<" && (is_plain || tag == Some("merge")) {
                    *key = Some(Key::Merge);
                    return Ok(());
                }
                true
            }
            _ => false,
        };
        let kind = match tag {
            Some(tag) => scalar::resolve_tagged(text, tag)?,
            None if is_plain => scalar::resolve(text),
            None => Scalar::Text,
        };
        let is_value = self.purpose.is_values() && !is_key;
        let value = match kind {
            Scalar::Null => Value::Null,
            Scalar::Bool(flag) => Value::Bool(flag),
            Scalar::Int(number) if !is_value || number.unsigned_abs() <= Value::MAX_EXACT => {
                Value::Int(number)
            }
            Scalar::Huge(number) | Scalar::Float(number) if is_key => {
                scalar::float_key(number).into()
            }
            Scalar::Huge(number) if !is_value => Value::number(number),
            Scalar::Int(_) | Scalar::Huge(_) => {
                return Err(format!(
                    "Helm would change the digits of {text}, which is above 2^53: quote it"
                ));
            }
            Scalar::Float(number) if number.is_finite() => Value::number(number),
            Scalar::Float(_) => {
                return Err(format!("Helm cannot read the number `{text}`: quote it"));
            }
            Scalar::Text if tag == Some("binary") => scalar::decode_binary(text)?.into(),
            Scalar::Text if is_value => Value::text_or_secret_ref(text),
            Scalar::Text => text.into(),
        };
        self.add(Node { value, bytes: Value::NODE_BYTES + text.len(), height: 0 }, anchor, at)
    }

    fn add(&mut self, node: Node, anchor: usize, at: Marker) -> Result<(), String> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            match node.value {
                Value::Null => {}
                value if !self.purpose.is_values() || value.as_map().is_some() => {
                    self.documents.push(value)
                }
                _ => return Err("a values file must be a map of `key: value` lines".into()),
            }
            return Ok(());
        };
        parent.bytes += node.bytes;
        parent.height = parent.height.max(node.height);
        match &mut parent.collection {
            Collection::List(items) => items.push(node.value),
            Collection::Map(map, pending) => match pending.take() {
                None => *pending = Some(Key::Named(key_text(node.value)?, at.line())),
                Some(Key::Merge) => merge_keys(map, &node.value)?,
                Some(Key::Named(key, line)) => {
                    let is_line = self.purpose == Purpose::Lines && node.value.as_map().is_none();
                    map.insert(key, if is_line { Value::Int(line as i64) } else { node.value });
                }
            },
        }
        Ok(())
    }
}

fn key_text(key: Value) -> Result<Arc<str>, String> {
    match key {
        Value::String(text) | Value::SecretRef(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string().into()),
        Value::Int(number) => Ok(number.to_string().into()),
        Value::Float(number) => Ok(scalar::float_key(number).into()),
        Value::Null => Err("Helm cannot read a null key: quote it".into()),
        Value::List(_) | Value::Map(_) => {
            Err("a key cannot be a list or a map; if this is `{{ ... }}`, quote it".into())
        }
    }
}

/// `<<` overwrites the keys before it. In a list of maps, the first wins.
fn merge_keys(map: &mut Map, sources: &Value) -> Result<(), String> {
    let sources = match sources {
        Value::List(items) => items,
        other => std::slice::from_ref(other),
    };
    for source in sources.iter().rev() {
        map.extend(source.as_map().ok_or("`<<` takes a map or a list of maps")?.clone());
    }
    Ok(())
}
