//! Splits the output of `helm template` into documents that know their source.

use std::sync::Arc;

use tierup_base::paths::within_own_chart;
use tierup_lang::{Diagnostic, Result, Value, yaml};

pub const CRD: &str = "CustomResourceDefinition";

/// Where in its chart a document comes from, which decides whether Helm ever upgrades it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Template,
    CrdsFolder,
}

#[derive(Clone, Debug)]
pub struct Document {
    /// As Helm prints it: `CHART/charts/SUBCHART_OR_ALIAS/templates/x.yaml`.
    pub source: Arc<str>,
    pub origin: Origin,
    /// Without the separator and the source line.
    pub text: String,
    parsed: Option<Vec<Value>>,
}

impl Origin {
    pub fn of_chart_file(path: &str) -> Self {
        if within_own_chart(path).starts_with("crds/") { Self::CrdsFolder } else { Self::Template }
    }
}

impl Document {
    /// Spares every later reader the parsing, at several times the memory. Its text must then stay.
    pub fn keep_parsed(&mut self) -> Result<()> {
        self.parsed = Some(self.roots()?);
        Ok(())
    }

    /// Its text, parsed.
    pub fn roots(&self) -> Result<Vec<Value>> {
        if let Some(roots) = &self.parsed {
            return Ok(roots.clone());
        }
        let invalid = |error| Diagnostic::error(format!("{}: {error}", self.source)).into();
        yaml::read_documents(&self.text).map_err(invalid)
    }

    /// The objects that it holds: one, unless it is a `List`.
    pub fn objects(&self) -> Result<Vec<Value>> {
        Ok(self.roots()?.into_iter().flat_map(open_list).collect())
    }
}

/// The items of a `List`, or else the object itself.
pub fn open_list(object: Value) -> Vec<Value> {
    let is_list = object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    if !is_list || object.get("items").is_none() {
        return vec![object];
    }
    let items = object["items"].items().iter().filter(|item| !item.is_null());
    items.cloned().flat_map(open_list).collect()
}

/// A document with no source line belongs to the file before it. Empty documents are left out.
pub fn split_documents(output: &str) -> Vec<Document> {
    let mut documents = Vec::new();
    let mut current =
        Document { source: "".into(), origin: Origin::Template, text: String::new(), parsed: None };
    let mut finish = |current: &mut Document| {
        let text = std::mem::take(&mut current.text);
        if text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#')) {
            documents.push(Document { text, ..current.clone() });
        }
    };
    let mut after_separator = true;
    for line in output.split_inclusive('\n') {
        let source = line.strip_prefix("# Source: ").filter(|_| after_separator);
        let rest = line.strip_prefix("---").filter(|rest| rest.starts_with(char::is_whitespace));
        after_separator = rest.is_some();
        if let Some(rest) = rest {
            finish(&mut current);
            current.text.push_str(rest.trim_start());
        } else if let Some(source) = source {
            current.source = source.trim_end().into();
            current.origin = Origin::of_chart_file(source.split_once('/').unwrap_or_default().1);
        } else {
            current.text.push_str(line);
        }
    }
    finish(&mut current);
    documents
}
