//! What a strategic-merge patch means, as kustomize reads it.

use tierup_lang::{Diagnostic, Map, Value};

use super::step::{Edit, PatchStep, Segment, describe, is_scalar};
use crate::kube::Schema;
use crate::text::descendants;

const DIRECTIVE: &str = "$patch";
/// Written by kubectl into the patches that it computes. kustomize would copy them into the object.
const KUBECTL_DIRECTIVES: [&str; 3] =
    ["$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];
/// The fields that name an object, so a merge patch may repeat them and never changes them.
pub const IDENTITY: [&[&str]; 4] =
    [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

pub fn compile(patch: &Value, schema: Schema) -> Result<Vec<PatchStep>, Diagnostic> {
    let mut compiler = Compiler::default();
    match compiler.directive(patch)? {
        Directive::Delete => compiler.emit(Edit::Remove),
        Directive::Merge => compiler.fields(patch, schema)?,
        Directive::Replace => {
            compiler.emit(Edit::Keep { keys: &["apiVersion", "kind", "metadata"] });
            compiler.at("metadata".into(), Compiler::clear_metadata);
            compiler.fields(patch, schema)?;
        }
    }
    Ok(compiler.steps)
}

#[derive(Default)]
struct Compiler {
    path: Vec<Segment>,
    steps: Vec<PatchStep>,
}

impl Compiler {
    fn emit(&mut self, action: Edit) {
        self.steps.push(PatchStep::new(&self.path, action));
    }

    fn at<T>(&mut self, segment: Segment, compile: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(segment);
        let result = compile(self);
        self.path.pop();
        result
    }

    fn is_at(&self, keys: &[&str]) -> bool {
        self.path.len() == keys.len()
            && self.path.iter().zip(keys).all(|(segment, key)| *segment == Segment::from(*key))
    }

    fn error(&self, cause: &str) -> Diagnostic {
        Diagnostic::error(format!("at {}, {cause}", describe(&self.path)))
    }

    fn clear_metadata(&mut self) {
        self.emit(Edit::Keep { keys: &["name", "namespace"] });
    }

    fn directive(&self, patch: &Value) -> Result<Directive, Diagnostic> {
        match patch.get(DIRECTIVE).map(Value::as_str) {
            None | Some(Some("merge")) => Ok(Directive::Merge),
            Some(Some("replace")) => Ok(Directive::Replace),
            Some(Some("delete")) => Ok(Directive::Delete),
            Some(_) => Err(self.error("`$patch` must be `merge`, `replace` or `delete`")),
        }
    }

    fn fields(&mut self, patch: &Value, schema: Schema) -> Result<(), Diagnostic> {
        for (key, value) in patch.entries().filter(|(key, _)| &***key != DIRECTIVE) {
            if KUBECTL_DIRECTIVES.iter().any(|directive| key.starts_with(directive)) {
                let error = self.error(&format!("`{key}` is not supported"));
                return Err(error.help("use `$patch: replace`, or a JSON patch"));
            }
            self.at(Segment::Key(key.clone()), |this| this.value(value, schema.field(key)))?;
        }
        Ok(())
    }

    fn value(&mut self, patch: &Value, schema: Schema) -> Result<(), Diagnostic> {
        match patch {
            _ if IDENTITY.iter().any(|keys| self.is_at(keys)) => {}
            Value::Null => self.emit(Edit::Discard),
            Value::List(items) => self.list(items, schema)?,
            Value::Map(_) => {
                let value = Map::new().into();
                match self.directive(patch)? {
                    Directive::Delete => return self.value(&Value::Null, schema),
                    Directive::Replace if self.is_at(&["metadata"]) => self.clear_metadata(),
                    Directive::Replace => self.emit(Edit::Set { value }),
                    Directive::Merge => self.emit(Edit::Ensure { value }),
                }
                self.fields(patch, schema)?;
            }
            scalar => self.emit(Edit::Set { value: scalar.clone() }),
        }
        Ok(())
    }

    fn list(&mut self, items: &[Value], schema: Schema) -> Result<(), Diagnostic> {
        let is_for_list = |item: &&Value| item.entries().map(|(key, _)| &**key).eq([DIRECTIVE]);
        let (directives, items): (Vec<_>, Vec<_>) = items.iter().partition(is_for_list);
        let value = Value::List(Default::default());
        match self.directive(directives.first().unwrap_or(&&Value::Null))? {
            Directive::Delete => return self.value(&Value::Null, schema),
            Directive::Merge if schema.merges() => self.emit(Edit::Ensure { value }),
            Directive::Replace if schema.merges() => self.emit(Edit::Set { value }),
            Directive::Merge if !directives.is_empty() => return Err(self.no_merge_key()),
            _ if items.iter().copied().any(holds_directive) => return Err(self.no_merge_key()),
            _ => {
                self.emit(Edit::Set { value: Value::list(items.into_iter().cloned()) });
                return Ok(());
            }
        }
        self.items(&items, schema)
    }

    fn no_merge_key(&self) -> Diagnostic {
        self.error("`$patch` cannot be used: the list has no merge key and is replaced whole")
            .help("write the whole list, or change one item with a JSON patch")
    }

    /// Merges items by their keys. kustomize puts the patch's items first, but where a second key
    /// such as `protocol` is in use, only the new ones go there.
    fn items(&mut self, items: &[&Value], schema: Schema) -> Result<(), Diagnostic> {
        let unless = schema.keys().get(1).copied();
        let moves = !unless.is_some_and(|key| items.iter().any(|item| !item[key].is_null()));
        let mut seen = Vec::new();
        for item in items.iter().rev() {
            let key = self.key_of(item, schema)?;
            if seen.contains(&key) && key.as_map().is_some() {
                self.path.push(Segment::Item { item: key });
                return Err(self.error("the patch lists one item twice").help("join the two"));
            }
            seen.push(key.clone());
            self.at(Segment::Item { item: key.clone() }, |this| {
                let directive = this.directive(item)?;
                if directive == Directive::Delete {
                    this.emit(Edit::Discard);
                    return Ok(());
                }
                this.emit(Edit::Raise { create: true, moves, unless });
                if directive == Directive::Replace {
                    this.emit(Edit::Replace { value: key });
                }
                this.fields(item, schema)
            })?;
        }
        Ok(())
    }

    fn key_of(&self, item: &Value, schema: Schema) -> Result<Value, Diagnostic> {
        match schema.keys().first() {
            None if is_scalar(item) => Ok(item.clone()),
            None => Err(self.error("each item must be a string")),
            Some(main) if is_scalar(&item[main]) => {
                let given = schema.keys().iter().filter(|key| is_scalar(&item[key]));
                Ok(Value::map(given.map(|key| (*key, item[key].clone()))))
            }
            Some(main) => Err(self
                .error(&format!("an item has no `{main}`, by which this list is merged"))
                .help(format!("give each item its `{main}`"))),
        }
    }
}

fn holds_directive(value: &Value) -> bool {
    descendants(value).iter().any(|inner| inner.get(DIRECTIVE).is_some())
}
