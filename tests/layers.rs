//! Each module of `src/` imports only what `docs/architecture.md` allows it, and so none in a cycle.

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
