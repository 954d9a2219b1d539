//! What the functions of Go, Sprig and Helm do with their arguments.
//!
//! One that is not named here reads them whole, which is always safe.

use super::data::{Data, GAP, MAX_TEXTS};
use super::keys::Mark;
use super::memory::{Memory, Object};

/// Calls any function but those that run a template.
pub fn call(memory: &mut Memory, name: &str, arguments: &[Data]) -> Data {
    let result = choice(memory, name, arguments)
        .or_else(|| of_maps(memory, name, arguments))
        .or_else(|| of_lists(memory, name, arguments));
    result.unwrap_or_else(|| {
        arguments.iter().for_each(|argument| memory.mark(argument, Mark::Whole));
        of_texts(memory, name, arguments).unwrap_or_else(Data::unknown)
    })
}

/// The functions that test their arguments, and may yield one.
fn choice(memory: &mut Memory, name: &str, arguments: &[Data]) -> Option<Data> {
    let result = match (name, arguments) {
        ("default" | "coalesce" | "or", _) => Data::any_of(arguments),
        // Any other argument that it yields is empty.
        ("and", [.., last]) => Data::any_of([last, &Data::text("")]),
        ("required", [_, value]) => value.clone(),
        ("ternary", [yes, no, _]) => Data::any_of([yes, no]),
        (
            "not" | "empty" | "all" | "any" | "kindIs" | "kindOf" | "typeIs" | "typeIsLike"
            | "typeOf",
            _,
        ) => Data::unknown(),
        _ => return None,
    };
    arguments.iter().for_each(|argument| memory.mark(argument, Mark::Tested));
    Some(result)
}

fn of_maps(memory: &mut Memory, name: &str, arguments: &[Data]) -> Option<Data> {
    let index = |memory: &mut Memory, map: &Data, path: &[Data]| {
        path.iter().fold(map.clone(), |map, name| memory.index(&map, name))
    };
    Some(match (name, arguments) {
        ("index" | "get", [map, path @ ..]) => index(memory, map, path),
        ("dig", [path @ .., default, map]) => Data::any_of([&index(memory, map, path), default]),
        ("hasKey", [map, name]) => {
            memory.index(map, name);
            Data::unknown()
        }
        ("keys" | "len", _) => {
            memory.field(&Data::any_of(arguments), GAP);
            Data::unknown()
        }
        ("dict", _) => {
            let map = memory.create(Object::default()).into();
            for pair in arguments.chunks(2) {
                memory.set(&map, &pair[0], pair.get(1).unwrap_or(&Data::text("")));
            }
            map
        }
        ("set", [map, name, value]) => {
            memory.set(map, name, value);
            map.clone()
        }
        ("unset", [map, _]) => map.clone(),
        ("pick", [map, names @ ..]) => {
            let picked = memory.create(Object::default()).into();
            for name in names {
                let value = memory.index(map, name);
                memory.set(&picked, name, &value);
            }
            picked
        }
        ("omit" | "deepCopy" | "mustDeepCopy", [map, ..]) => {
            memory.create(Object { merged: map.clone(), ..Object::default() }).into()
        }
        ("merge" | "mustMerge" | "mergeOverwrite" | "mustMergeOverwrite", [map, sources @ ..]) => {
            memory.merge(map, &Data::any_of(sources));
            Data::any_of(arguments)
        }
        _ => return None,
    })
}

fn of_lists(memory: &mut Memory, name: &str, arguments: &[Data]) -> Option<Data> {
    let others = match (name, arguments) {
        ("list" | "tuple", _) => return Some(list(memory, arguments.to_vec())),
        ("first" | "mustFirst", [list]) => return Some(memory.field(list, "0")),
        ("last" | "mustLast", [list]) => return Some(memory.field(list, GAP)),
        ("append" | "mustAppend" | "prepend" | "mustPrepend", [list, item]) => {
            Data::any_of([&memory.field(list, GAP), item])
        }
        ("concat" | "values" | "rest" | "initial" | "reverse", _) => {
            memory.field(&Data::any_of(arguments), GAP)
        }
        ("compact", [list]) => {
            let items = memory.field(list, GAP);
            memory.mark(&items, Mark::Tested);
            items
        }
        ("pluck", [name, maps @ ..]) => memory.index(&Data::any_of(maps), name),
        _ => return None,
    };
    Some(memory.create(Object { others, ..Object::default() }).into())
}

fn list(memory: &mut Memory, items: Vec<Data>) -> Data {
    memory.create(Object { items: Some(items), ..Object::default() }).into()
}

/// What `split` makes: a map with the keys `_0`, `_1` and so on, of which `_10` sorts before `_2`.
fn numbered(memory: &mut Memory, parts: Vec<Data>) -> Data {
    let entries = (0..).zip(&parts).map(|(index, part)| (format!("_{index}").into(), part.clone()));
    let (entries, items) = (entries.collect(), (parts.len() <= 10).then_some(parts));
    memory.create(Object { entries, items, ..Object::default() }).into()
}

/// The functions that charts make the names of keys and templates with.
fn of_texts(memory: &mut Memory, name: &str, arguments: &[Data]) -> Option<Data> {
    match (name, arguments) {
        ("toString", [_]) => joined(arguments),
        ("print", _) => joined(arguments),
        ("printf", [format, arguments @ ..]) => joined(&formatted(only_text(format)?, arguments)?),
        ("splitList" | "split", [separator, texts]) => {
            let separator = only_text(separator).filter(|text| !text.is_empty())?;
            let mut lists = Data::default();
            for text in texts.texts() {
                if text.contains(GAP) || !memory.spend(text.len()) {
                    return None;
                }
                let parts: Vec<_> = text.split(separator).map(Data::text).collect();
                lists.add(&if name == "split" {
                    numbered(memory, parts)
                } else {
                    list(memory, parts)
                });
            }
            Some(lists)
        }
        _ => None,
    }
}

fn only_text(data: &Data) -> Option<&str> {
    data.texts().next().filter(|text| data.len() == 1 && !text.contains(GAP))
}

/// The parts that `printf` puts together. `None` for any verb but the plain ones.
fn formatted(format: &str, arguments: &[Data]) -> Option<Vec<Data>> {
    let (mut pieces, mut arguments) = (format.split('%'), arguments.iter());
    let mut parts = vec![Data::text(pieces.next()?)];
    for piece in pieces {
        parts.extend([arguments.next()?.clone(), Data::text(piece.strip_prefix(['s', 'v', 'd'])?)]);
    }
    Some(parts)
}

/// Each text that the parts may make. `None` if there are too many.
fn joined(parts: &[Data]) -> Option<Data> {
    parts.iter().try_fold(Data::text(""), |starts, part| {
        let texts =
            starts.texts().flat_map(|start| part.texts().map(move |end| [start, end].concat()));
        (starts.len() * part.len() <= MAX_TEXTS)
            .then(|| Data::any_of(&Vec::from_iter(texts.map(|text| Data::text(&text)))))
    })
}
