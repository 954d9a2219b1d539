//! Paths: where a file goes in the recipe's folder, and how the recipe refers to one outside it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use tierup_base::paths::{self, tidy};

/// Hands out paths that no two files share, even where case is ignored.
#[derive(Default)]
pub struct UniquePaths {
    taken: HashSet<String>,
    given: HashMap<(String, PathBuf), String>,
}

impl UniquePaths {
    /// The path for a copy of `source` in `folder`. It keeps its path from `root`, less any way up.
    pub fn for_copy(&mut self, folder: &str, root: &Path, source: &Path) -> String {
        let key = (folder.to_string(), source.to_path_buf());
        if let Some(place) = self.given.get(&key) {
            return place.clone();
        }
        let way = paths::relative(root, source);
        let parts = way.split('/').skip_while(|part| [".", ".."].contains(part));
        let parts: Vec<_> = parts.filter(|part| *part != folder).collect();
        let place = self.claim(format!("{folder}/{}", parts.join("/")).trim_end_matches(".gotmpl"));
        self.given.insert(key, place.clone());
        place
    }

    /// `wanted`, or else that with a number before its extension.
    pub fn claim(&mut self, wanted: &str) -> String {
        let dot = wanted.rfind(['.', '/']).filter(|at| wanted[*at..].starts_with('.'));
        let (stem, extension) = wanted.split_at(dot.unwrap_or(wanted.len()));
        let mut place = wanted.to_string();
        for number in 2.. {
            if self.taken.insert(place.to_lowercase()) {
                break;
            }
            place = format!("{stem}-{number}{extension}");
        }
        place
    }
}

/// What a glob matches from a folder, in order.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = tidy(&Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern));
    glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect()
}

/// A path as a message names it: from the working folder.
pub fn shown(path: &Path) -> String {
    let way = paths::relative(&std::env::current_dir().unwrap_or_default(), path);
    way.trim_start_matches("./").into()
}
