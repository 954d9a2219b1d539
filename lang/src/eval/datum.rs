//! A value that remembers where each of its parts was written.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::files::DataFile;
use crate::syntax::ast::Name;
use crate::{Diagnostic, Map, Result, SourceSet, Span, Value};

#[derive(Clone, Debug)]
pub(crate) struct Datum {
    pub value: Value,
    /// In a recipe file, or in a `--set` argument.
    pub span: Span,
    /// Made by `replace(...)`.
    pub replaces: bool,
    /// The files that it holds text of, besides that of `span`.
    pub sources: SourceSet,
    parts: Parts,
}

#[derive(Clone, Debug)]
enum Parts {
    Same,
    Yaml(Arc<DataFile>, Arc<[Name]>),
    List(Arc<[Datum]>),
    Map(Arc<BTreeMap<Name, Datum>>),
}

impl Parts {
    /// Those of a key or of a list's position, in a value that was not written part by part.
    fn inner(&self, step: &Name) -> Self {
        match self {
            Self::Yaml(file, path) => {
                Self::Yaml(file.clone(), path.iter().chain([step]).cloned().collect())
            }
            _ => Self::Same,
        }
    }
}

impl Datum {
    pub fn new(value: Value, span: &Span) -> Self {
        let sources = SourceSet::default();
        Self { value, span: span.clone(), replaces: false, sources, parts: Parts::Same }
    }

    pub fn yaml(file: Arc<DataFile>, span: &Span) -> Result<Self> {
        let value = file.values()?;
        Ok(Self { parts: Parts::Yaml(file, [].into()), ..Self::new(value, span) })
    }

    pub fn list(items: Vec<Datum>, span: &Span) -> Self {
        let value = Value::list(items.iter().map(|item| item.value.clone()));
        Self { parts: Parts::List(items.into()), ..Self::new(value, span) }
    }

    pub fn map(entries: BTreeMap<Name, Datum>, span: &Span) -> Self {
        let value = Value::map(entries.iter().map(|(key, item)| (key.clone(), item.value.clone())));
        Self { parts: Parts::Map(Arc::new(entries)), ..Self::new(value, span) }
    }

    pub fn replacing(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// The line of the YAML file that holds it, or else its span.
    pub fn written(&self) -> Span {
        match &self.parts {
            Parts::Yaml(file, path) => file.line_of(path).unwrap_or_else(|| self.span.clone()),
            _ => self.span.clone(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Datum> {
        let (key, value) = self.value.as_map()?.get_key_value(key)?;
        if let Parts::Map(entries) = &self.parts {
            return entries.get(key).cloned();
        }
        let parts = self.parts.inner(key);
        Some(Self { parts, sources: self.sources.clone(), ..Self::new(value.clone(), &self.span) })
    }

    pub fn entries(&self) -> impl Iterator<Item = (Name, Datum)> {
        self.value.entries().filter_map(|(key, _)| Some((key.clone(), self.get(key)?)))
    }

    pub fn items(&self) -> Vec<Datum> {
        let item = |(position, value): (usize, &Value)| {
            let parts = self.parts.inner(&position.to_string().into());
            Self { value: value.clone(), parts, ..self.clone() }
        };
        match &self.parts {
            Parts::List(items) => items.to_vec(),
            _ => self.value.items().iter().enumerate().map(item).collect(),
        }
    }

    /// A copy with every secret reference inside turned into text.
    pub fn literal(&self) -> Self {
        let items = || self.items().iter().map(Self::literal).collect();
        let entries = || self.entries().map(|(key, inner)| (key, inner.literal())).collect();
        let rebuilt = match &self.value {
            Value::SecretRef(text) => return Self { value: (**text).into(), ..self.clone() },
            value if !value.contains_secret_ref() => return self.clone(),
            Value::List(_) => Self::list(items(), &self.span),
            _ => Self::map(entries(), &self.span),
        };
        let parts = if let Parts::Yaml(..) = self.parts { &self.parts } else { &rebuilt.parts };
        Self { replaces: self.replaces, parts: parts.clone(), ..rebuilt }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.written())
    }

    /// The error for a value of the wrong type. `what` names the place that takes it.
    pub fn mismatch(&self, what: &str, wanted: &str) -> Diagnostic {
        self.error(format!("{what} must be {wanted}, not {}", self.value.kind()))
    }

    pub fn as_text(&self, what: &str) -> Result<&Name> {
        Err(match &self.value {
            Value::String(text) => return Ok(text),
            Value::SecretRef(_) => self.stray_reference(what),
            Value::Int(_) | Value::Float(_) => self.mismatch(what, "a string").help("quote it"),
            _ => self.mismatch(what, "a string"),
        }
        .into())
    }

    pub fn stray_reference(&self, what: &str) -> Diagnostic {
        self.error(format!("{what} cannot hold a secret reference"))
            .help("references are resolved in `values`; `literal(...)` keeps one as text")
    }

    pub fn as_list(&self, what: &str) -> Result<Vec<Datum>> {
        match self.value {
            Value::List(_) => Ok(self.items()),
            _ => Err(self.mismatch(what, "a list").into()),
        }
    }

    pub fn as_map(&self, what: &str) -> Result<&Map> {
        self.value.as_map().ok_or_else(|| self.mismatch(what, "a map").into())
    }
}
