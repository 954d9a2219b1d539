//! Finds the files of a helmfile without evaluating it. helmfile may read only these.
//!
//! A path may be a template, so this errs towards too many. helmfile names those that it misses.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::state::is_template;
use crate::import::copies::matching;
use crate::template::{Action, mentions, nested_actions};
use crate::text::regex;

pub const COMMANDS: [&str; 2] = ["exec", "envExec"];
pub const SECRET_READERS: [&str; 2] = ["fetchSecretValue", "expandSecretRefs"];
const EXTENSIONS: [&str; 6] = [".yaml", ".yml", ".gotmpl", ".tpl", ".hcl", ".json"];

#[derive(Default)]
pub struct Sources {
    /// Only files under these paths are read.
    pub roots: Vec<PathBuf>,
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The text of those that are helmfiles or bases.
    pub states: BTreeMap<PathBuf, String>,
    /// The variables that templates name.
    pub variables: BTreeSet<String>,
    /// Every path that was considered, read or not.
    pub seen: BTreeSet<PathBuf>,
    state_folders: HashSet<PathBuf>,
    functions: HashSet<&'static str>,
    tried: HashSet<(PathBuf, bool)>,
}

impl Sources {
    /// Reads a file, or the helmfiles of a folder, and all that they seem to name.
    pub fn add(&mut self, path: &Path, is_state: bool) {
        let mut pending = vec![(path.to_path_buf(), is_state)];
        while let Some((path, is_state)) = pending.pop() {
            if path.is_dir() && is_state {
                pending.extend(matching(&path, "*.y*ml*").into_iter().map(|file| (file, true)));
            }
            let is_new =
                self.seen.insert(path.clone()) || is_state && !self.states.contains_key(&path);
            // One that cannot be read is helmfile's to report.
            let Some(bytes) = is_new.then(|| self.read(&path)).flatten() else { continue };
            let text = String::from_utf8_lossy(&bytes).replace('\u{feff}', "");
            let mut names = names(&text, is_state);
            if is_state || is_template(&path) || path.extension().is_some_and(|it| it == "tpl") {
                names.extend(["_*.tpl", "*.lock"].map(|name| (name.into(), false)));
                let variable = regex!(r#"[{\s(](?:env|requiredEnv)\s+\\?["`]([^"`\\]+)"#);
                self.variables.extend(variable.captures_iter(&text).map(|it| it[1].into()));
            }
            let functions = COMMANDS.into_iter().chain(SECRET_READERS).chain(["keys"]);
            for function in functions.filter(|function| text.contains(function)) {
                let is_called =
                    innermost_actions(&bytes).any(|it| mentions(&bytes[it.range], function));
                self.functions.extend(is_called.then_some(function));
            }
            self.states.extend(is_state.then(|| (path.clone(), text)));
            self.state_folders.extend(path.parent().filter(|_| is_state).map(Into::into));
            // A path starts from its file's folder, or from that of a helmfile above.
            let above = path.ancestors().filter(|folder| self.state_folders.contains(*folder));
            for folder in above.chain(path.parent()) {
                let untried =
                    names.iter().filter(|name| self.tried.insert((folder.join(&name.0), name.1)));
                for (name, is_state) in untried {
                    pending.extend(matching(folder, name).into_iter().map(|it| (it, *is_state)));
                }
            }
            self.files.insert(path, bytes);
        }
    }

    /// Reads a file under the roots. A program is never read, since the sandbox would then let it be loaded.
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let real = fs_err::canonicalize(path).ok().filter(|real| real.is_file())?;
        self.roots.iter().find(|root| real.starts_with(root))?;
        fs_err::read(path).ok().filter(|bytes| !bytes.starts_with(b"\x7fELF"))
    }

    /// Whether a template may call one of these functions.
    pub fn calls(&self, functions: &[&str]) -> bool {
        functions.iter().any(|function| self.functions.contains(function))
    }

    pub fn has_environment_secrets(&self) -> bool {
        let mut lines = self.states.values().flat_map(|text| block(text, "environments"));
        lines.any(|line| line.contains("secrets:"))
    }

    /// The environments that state files declare by a plain name.
    pub fn environments(&self) -> Vec<String> {
        let mut names = Vec::new();
        for state in self.states.values() {
            let whole = block(state, "environments");
            let indent = |line: &&str| line.len() - line.trim_start().len();
            let keyed =
                whole.iter().copied().filter(|it| indent(it) > 0 && !it.trim().starts_with('{'));
            let outermost = keyed.clone().map(|line| indent(&line)).min();
            let written = keyed.filter(|line| Some(indent(line)) == outermost);
            let written = written.filter_map(|line| Some(line.split_once(':')?.0));
            names.extend(written.map(|key| key.trim_matches([' ', '"', '\'']).to_string()));
            let parsed = tierup_lang::yaml::read_documents(&whole.join("\n")).unwrap_or_default();
            let keys = parsed.iter().flat_map(|state| state["environments"].entries());
            names.extend(keys.map(|(key, _)| key.to_string()));
        }
        let mut seen = HashSet::new();
        names.retain(|name| !name.contains(['{', '<']) && seen.insert(name.clone()));
        names
    }
}

/// The actions that hold no other. A helmfile may quote a template that it runs later.
pub fn innermost_actions(text: &[u8]) -> impl Iterator<Item = Action<'_>> {
    nested_actions(text).filter(|action| {
        let code = text[action.range.start + 2..action.range.end].strip_suffix(b"}}");
        code.is_some_and(|code| !mentions(code, "{{"))
    })
}

/// The lines of each top-level `key:`, without comments.
fn block<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let mut inside = false;
    let is_inside = |line: &&str| {
        if line.starts_with(char::is_alphabetic) || line.starts_with("---") {
            inside = line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'));
        }
        inside && !line.trim().is_empty() && !line.trim_start().starts_with('#')
    };
    text.lines().filter(is_inside).collect()
}

/// Globs for the files that a text may name, and whether each is a base or a sub-helmfile.
fn names(text: &str, is_state: bool) -> Vec<(String, bool)> {
    let nested = ["bases", "helmfiles"].into_iter().filter(|_| is_state);
    // Lines further in hold a sub-helmfile's values.
    let is_entry =
        |line: &&str| line.len() - line.trim_start().len() <= 4 || line.contains("path:");
    let nested = nested.flat_map(|key| block(text, key)).filter(is_entry).flat_map(words);
    let mut names: Vec<_> = nested.map(|word| (word, true)).collect();
    for line in text.lines().filter(|it| !it.trim_start().starts_with('#') || it.contains("{{")) {
        let is_file = |word: &str| {
            line.contains("readFile") || EXTENSIONS.iter().any(|extension| word.contains(extension))
        };
        if is_file(line) {
            names.extend(words(line).into_iter().filter(|it| is_file(it)).map(|it| (it, false)));
        }
    }
    names
}

/// What could be a path in a line: as written, and with a `*` for each template in it.
fn words(line: &str) -> Vec<String> {
    let templates = regex!(r"(?:\{\{.*?\}\}(`\s*\}\})?|%[sv]|\*)+");
    let both = format!("{},{}", templates.replace_all(line, "*"), line.replace("%s", "*"));
    both.split(['"', '\'', '`', ',', '[', ']', '(', ')'])
        .map(|part| part.trim_start_matches([' ', '-']).trim_start_matches("path:").trim())
        .flat_map(|part| part.split(' ').chain([part]))
        .filter(|word| word.contains(char::is_alphanumeric) && !word.contains(['{', '}', ':']))
        .map(String::from)
        .collect()
}
