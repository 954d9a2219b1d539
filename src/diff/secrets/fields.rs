//! Finds and masks the credentials of one changed field, by the names that lead to it.

use tierup_lang::Value;

use crate::diff::fields::{Difference, Step, text_of};
use crate::secrets::names::{Name, describes_credential, may_name_credential};
use crate::secrets::values::{is_assigned, is_random_key, named_children, parsed, walk};
use crate::secrets::{MASKED, Mask};
use crate::text::descendants;

pub const CHECKSUM: &str = "(checksum)";

/// The keys that lead to a difference, and the names of the list items on the way.
pub fn names_of(difference: &Difference) -> Vec<&str> {
    let names = difference.path.iter().filter_map(|step| match step {
        Step::Named(name) => Some(name.as_str()),
        _ => step.key(),
    });
    names.filter(|name| *name != "value").collect()
}

/// Whatever on either side of an edit might be a credential.
pub fn suspects(edit: &Difference) -> Vec<String> {
    let mut found = Vec::new();
    for side in edit.sides() {
        walk(side, &mut names_of(edit), &mut |names, text| {
            found.extend(is_suspect(names, text).then(|| text.into()));
        });
    }
    found
}

fn is_suspect(names: &[&str], text: &str) -> bool {
    // Under `webhook` or `auth`, a count or a size is no credential.
    let near = if text.len() < 6 { &names[names.len().saturating_sub(1)..] } else { names };
    let is_hint = |name: &&str| may_name_credential(name) && Name::new(name).is_hint();
    near.iter().any(is_hint) && !describes_credential(&parsed(names))
}

/// The keys within that look random and are not names, such as those of a map from token to user.
pub fn random_keys(value: &Value) -> Vec<String> {
    let entries = descendants(value).into_iter().flat_map(Value::entries);
    entries.map(|(key, _)| key.to_string()).filter(|key| is_random_key(key)).collect()
}

/// `value` as a report may show it. `names` lead to it, and are `None` where names assign nothing,
/// as in a schema.
pub fn masked<'a>(mask: &Mask, names: Option<Vec<&'a str>>, value: &'a Value) -> Value {
    let inner = named_children(value).map(|(name, inner)| {
        masked(mask, names.as_ref().map(|names| [names, name.as_slice()].concat()), inner)
    });
    match (value, text_of(value)) {
        (Value::List(_), _) => Value::list(inner),
        (Value::Map(map), _) => Value::map(map.keys().map(|key| mask.name(key)).zip(inner)),
        (_, Some(text)) if !["", "true", "false", CHECKSUM].contains(&text.trim()) => {
            let is_whole = names.as_ref().is_some_and(|names| is_assigned(names, &text))
                || mask.changed.contains(text.trim());
            // Text of several lines keeps them, for its diff.
            let shown =
                if is_whole && !text.contains('\n') { MASKED.into() } else { mask.text(&text) };
            if shown == text { value.clone() } else { shown.into() }
        }
        _ => value.clone(),
    }
}
