//! helmfile's `jsonPatches` and `strategicMergePatches`, as a recipe's `patches`.

use std::path::PathBuf;

use tierup_lang::{Map, Patch, PatchAction, Result, SourceFile, Value, yaml};

use super::release::Converter;
use crate::import::draft::text;

const SELECTOR: [&str; 4] = ["group", "kind", "name", "namespace"];

impl Converter<'_> {
    pub(super) fn patches(&mut self) -> Result<()> {
        let mut patches = Vec::new();
        // In the order that helmfile gives them to kustomize.
        for list in ["jsonPatches", "strategicMergePatches"] {
            for entry in self.spec[list].items() {
                let (documents, plain_file) = self.documents(list, entry)?;
                let convert = if list == "jsonPatches" { json } else { merge };
                match (documents.iter().map(convert).collect::<Result<Vec<_>, _>>(), plain_file) {
                    (Err(why), _) => self.hold_back(format!("one of its `{list}` {why}")),
                    (Ok(_), Some(path)) if list != "jsonPatches" => {
                        patches.push(self.copy("patches", &path)?.into())
                    }
                    (Ok(converted), _) => patches.extend(converted),
                }
            }
        }
        self.block.set_list("patches", patches);
        Ok(())
    }

    /// The patches of one entry, with the path of their file if a copy of it would say the same.
    fn documents(&mut self, list: &str, entry: &Value) -> Result<(Vec<Value>, Option<PathBuf>)> {
        let Some(name) = entry.as_str() else { return Ok((vec![entry.clone()], None)) };
        let Some(path) = self.file(list, name)? else { return Ok((Vec::new(), None)) };
        let (file, plain) = match self.rendered.get(&path) {
            Some(rendered) => (SourceFile::new(&path, rendered), None),
            None => (SourceFile::read(&path)?, Some(path)),
        };
        if Value::text_or_secret_ref(&file.text).contains_secret_ref() {
            let why = format!("its patch {name} holds a secret reference; pass that in `values`");
            self.hold_back(why);
            return Ok((Vec::new(), None));
        }
        Ok((yaml::read_documents(&file.text).map_err(|error| error.in_file(&file))?, plain))
    }
}

fn merge(document: &Value) -> Result<Value, &'static str> {
    let Some(Patch { selector: found, action: PatchAction::Merge(fields) }) =
        Patch::from_document(document)
    else {
        return Err("has no `kind` or no name");
    };
    let parts = [&found.group, &found.kind, &found.name, &found.namespace];
    let mut patch = selector(parts.map(|part| part.as_deref().unwrap_or_default()));
    patch.insert("merge".into(), fields);
    Ok(patch.into())
}

fn json(document: &Value) -> Result<Value, &'static str> {
    let target = &document["target"];
    let parts = SELECTOR.map(|key| text(&target[key]));
    let is_pattern = |part: &&str| part.contains(|c| "*+?|()[]^$\\".contains(c));
    if parts.iter().any(is_pattern) || target.get("annotationSelector").is_some() {
        return Err("selects by a pattern or an annotation; select by name or labels");
    }
    if document["patch"].items().is_empty() {
        return Err("has no `patch`");
    }
    let mut patch = selector(parts);
    let label = |term: &str| {
        let (name, value) = term.split_once('=').filter(|(name, _)| !name.ends_with('!'))?;
        Some((name.trim().into(), value.trim_matches(['=', ' ']).into()))
    };
    if let Some(terms) = target["labelSelector"].as_str() {
        let labels: Option<Map> = terms.split(',').map(label).collect();
        patch.insert("labels".into(), labels.ok_or("selects labels by more than `=`")?.into());
    }
    patch.insert("json".into(), document["patch"].clone());
    Ok(patch.into())
}

fn selector(parts: [&str; 4]) -> Map {
    let given = SELECTOR.into_iter().zip(parts).filter(|(_, part)| !part.is_empty());
    given.map(|(key, part)| (key.into(), part.into())).collect()
}
