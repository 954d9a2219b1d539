//! The items of `objects`.

use super::{present, text};
use crate::eval::Datum;
use crate::{Result, Spanned, Value};

pub(super) fn object(item: &Datum, what: &str) -> Result<Spanned<Value>> {
    item.as_map(what)?;
    if let Some(reference) = secret_reference(item) {
        return Err(reference.stray_reference("an object").into());
    }
    for path in ["apiVersion", "kind", "metadata.name"] {
        let field = path.split('.').try_fold(item.clone(), |map, key| present(&map, key));
        let field = field.ok_or_else(|| {
            let error = item.error(format!("this object has no `{path}`"));
            error.help("every object needs `apiVersion`, `kind` and `metadata.name`")
        })?;
        text(&field, &format!("`{path}`"))?;
    }
    Ok(Spanned { value: item.value.clone(), span: item.written() })
}

fn secret_reference(datum: &Datum) -> Option<Datum> {
    match datum.value {
        Value::SecretRef(_) => Some(datum.clone()),
        _ if !datum.value.contains_secret_ref() => None,
        _ => datum
            .items()
            .into_iter()
            .chain(datum.entries().map(|it| it.1))
            .find_map(|it| secret_reference(&it)),
    }
}
