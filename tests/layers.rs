//! Each module of `src/` imports only what `docs/architecture.md` allows it, and no two files of
//! any crate import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex_lite::Regex;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The rows of the manual's table of modules, in order: a module, and those that it may import.
fn allowed_imports() -> Vec<(String, BTreeSet<String>)> {
    let manual = fs_err::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `src/(\w+)[^|]*\|[^|]*\|([^|]*)\|$").unwrap();
    let names = |cell: &str| cell.replace(',', " ").split_whitespace().map(String::from).collect();
    row.captures_iter(&manual).map(|cells| (cells[1].into(), names(&cells[2]))).collect()
}

/// For each module, the others that any of its files names.
fn actual_imports() -> BTreeMap<String, BTreeSet<String>> {
    let (source, path) = (repository().join("src"), Regex::new(r"\bcrate::(\w*)").unwrap());
    let pattern = format!("{}/**/*.rs", glob::Pattern::escape(source.to_str().unwrap()));
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for file in
        glob::glob(&pattern).unwrap().map(Result::unwrap).filter(|file| !file.ends_with("tests.rs"))
    {
        let top = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let (module, text) = (top.trim_end_matches(".rs"), fs_err::read_to_string(&file).unwrap());
        let named = path.captures_iter(&text).map(|found| found[1].to_string());
        imports.entry(module.into()).or_default().extend(named.filter(|name| name != module));
    }
    imports.retain(|module, _| module != "lib" && module != "main");
    imports
}

#[test]
fn the_table_gives_exactly_what_each_module_imports() {
    assert_eq!(actual_imports(), BTreeMap::from_iter(allowed_imports()));
}

#[test]
fn a_module_imports_only_those_above_it() {
    let mut above = BTreeSet::new();
    for (module, imports) in allowed_imports() {
        assert!(imports.is_subset(&above), "{module} imports {imports:?}");
        above.insert(module);
    }
    assert!(above.contains("cli"));
}

/// A module's path, which starts with its crate's folder.
type Module = Vec<String>;

/// The paths that one file names. Its comments, strings and inline tests do not count.
struct Names {
    /// In a `use` or in the code.
    imported: Vec<Vec<String>>,
    /// What its `use` lines bring in, public or not, and so what others can reach through it.
    in_scope: Vec<Vec<String>>,
}

impl Names {
    fn of(text: &str) -> Self {
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let noise = Regex::new(r##"//.*|r#"(?s:.*?)"#|'\\?"'|"(?:[^"\\]|\\(?s:.))*""##).unwrap();
        let text = noise.replace_all(text, "");
        let use_line = Regex::new(r"(?m)^(pub(?:\(\w+\))? )?use ([^;]*);").unwrap();
        let code = use_line.replace_all(&text, "");
        let paths = Regex::new(r"\w+(?:::\w+)*").unwrap();
        let named: Vec<_> =
            paths.find_iter(&code).flat_map(|path| flatten(path.as_str())).collect();
        let mut imported: Vec<_> = named.iter().filter(|path| path.len() > 1).cloned().collect();
        let mut in_scope = Vec::new();
        for line in use_line.captures_iter(&text) {
            for path in flatten(&line[2]) {
                // A re-export is an import only if the file uses the name too.
                if line.get(1).is_none() || named.iter().any(|name| name.first() == path.last()) {
                    imported.push(path.clone());
                }
                in_scope.push(path);
            }
        }
        Self { imported, in_scope }
    }
}

/// The paths in a tree such as `a::{self, b::{c, d}}`.
fn flatten(tree: &str) -> Vec<Vec<String>> {
    let (mut paths, mut path, mut groups) = (Vec::new(), Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let text = piece.trim_end_matches(['{', '}', ',']).split(" as ").next().unwrap().trim();
        path.extend(text.split("::").filter(|word| !["", "self"].contains(word)).map(String::from));
        if piece.ends_with('{') {
            groups.push(path.len());
            continue;
        }
        if !text.is_empty() {
            paths.push(path.clone());
        }
        if piece.ends_with('}') {
            groups.pop();
        }
        path.truncate(groups.last().copied().unwrap_or(0));
    }
    paths
}

/// The file that defines what `path` names in `from`. `None` if that is in another crate.
fn resolve(files: &BTreeMap<Module, Names>, from: &Module, path: &[String]) -> Option<Module> {
    let Some((first, rest)) = path.split_first() else { return Some(from.clone()) };
    let child = [from, &path[..1]].concat();
    let (scope, is_in) = (&files[from].in_scope, |file: &Module| files.contains_key(file));
    match first.as_str() {
        "crate" => resolve_within(files, &from[..1].to_vec(), rest),
        "super" => resolve_within(files, &from[..from.len() - 1].to_vec(), rest),
        _ if is_in(&child) => resolve_within(files, &child, rest),
        _ => {
            let origin =
                scope.iter().find(|used| used.last() == Some(first) && used[0] != *first)?;
            resolve(files, from, &[origin, rest].concat())
        }
    }
}

/// As `resolve`, for the rest of a path that has led to `module`, which defines what it does not import.
fn resolve_within(
    files: &BTreeMap<Module, Names>,
    module: &Module,
    path: &[String],
) -> Option<Module> {
    let globs =
        files[module].in_scope.iter().filter(|used| used.last().is_some_and(|last| last == "*"));
    let by_glob = || globs.filter_map(|used| resolve(files, module, used)).next();
    resolve(files, module, path).or_else(by_glob).or(Some(module.clone()))
}

/// The pairs of files that import each other, given the text of each module.
fn mutual_imports(texts: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let module = |name: String| name.split('/').map(String::from).collect();
    let files: BTreeMap<Module, Names> =
        texts.into_iter().map(|(name, text)| (module(name), Names::of(&text))).collect();
    let mut edges = BTreeSet::new();
    for (from, names) in &files {
        // An import of a module says nothing yet: the paths that go through it do.
        let items = names
            .imported
            .iter()
            .filter_map(|path| resolve(&files, from, path).filter(|to| to.last() != path.last()));
        edges.extend(items.map(|to| (from.join("/"), to.join("/"))));
    }
    let pairs = edges.iter().filter(|(a, b)| a < b && edges.contains(&(b.clone(), a.clone())));
    pairs.map(|(a, b)| format!("{a} and {b}")).collect()
}

#[test]
fn no_two_files_import_each_other() {
    let root = glob::Pattern::escape(repository().to_str().unwrap());
    let patterns = [format!("{root}/src/**/*.rs"), format!("{root}/*/src/**/*.rs")];
    let files =
        patterns.iter().flat_map(|pattern| glob::glob(pattern).unwrap().map(Result::unwrap));
    let texts = BTreeMap::from_iter(files.filter(|file| !file.ends_with("main.rs")).map(|file| {
        let path = file.strip_prefix(repository()).unwrap().to_str().unwrap().replace("/src/", "/");
        let name = path.trim_end_matches(".rs").trim_end_matches("/mod").trim_end_matches("/lib");
        (name.to_string(), fs_err::read_to_string(&file).unwrap())
    }));
    assert!(texts.contains_key("src/cli") && texts.contains_key("lang/eval"));
    assert_eq!(mutual_imports(texts), [""; 0]);
}

#[test]
fn a_mutual_import_is_found_however_it_is_spelt() {
    for (root, b, expected) in [
        ("pub use a::A;", "use crate::{x::{self, Y}, A};", &["c/a and c/b"][..]),
        ("pub use a::*;", "use crate::A;", &["c/a and c/b"]),
        ("", "use super::a;\nfn f() { a::g() }", &["c/a and c/b"]),
        ("", "fn f() { crate::a::g() }", &["c/a and c/b"]),
        ("pub use b::B;\nstruct Top(B);", "use crate::Top;", &["c and c/b"]),
        ("pub use b::B;\nstruct Top;", "use crate::Top;", &[]),
        ("", "// crate::a::A\nconst T: &str = \"crate::a::A\";", &[]),
    ] {
        let texts = [("c", root), ("c/a", "use crate::b::B;"), ("c/b", b)];
        assert_eq!(
            mutual_imports(texts.map(|(name, text)| (name.into(), text.into()))),
            expected,
            "{b}"
        );
    }
}
