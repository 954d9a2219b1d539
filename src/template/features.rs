//! Template features by which a chart sees more than its values.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::actions::{actions, any_token, mentions};
use super::files::{is_notes, is_template};
use super::randomness::calls_random;

/// The fields of `.Release` that differ in an upgrade.
const RELEASE_STATE: [&str; 3] = ["IsUpgrade", "IsInstall", "Revision"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Features {
    /// It reads the release's state in its values, or in a template outside any condition. Whether
    /// any other reading counts is known only from a render, since most are in branches that are off.
    pub release_state: bool,
    pub lookup: bool,
    /// It may give an object another name in each render.
    pub random: bool,
}

impl Features {
    /// Adds those of a chart's file.
    pub fn scan_file(&mut self, path: &str, text: &[u8]) {
        if is_template(path) {
            self.scan_calls(text);
            self.release_state |= always_reads_release_state(text);
        } else if !is_notes(path) {
            self.scan_values(text);
        }
    }

    pub fn scan_values(&mut self, text: &[u8]) {
        self.scan_calls(text);
        self.release_state |= names_release_state(text) && any_token(text, names_release_state);
    }

    fn scan_calls(&mut self, text: &[u8]) {
        self.lookup = self.lookup || calls_lookup(text);
        self.random = self.random || calls_random(text);
    }
}

pub fn calls_lookup(text: &[u8]) -> bool {
    mentions(text, "lookup") && any_token(text, |token| token == b"lookup")
}

/// Whether a field of `.Release` that differs in an upgrade stands in `text` as a whole word.
pub fn names_release_state(text: &[u8]) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric());
    RELEASE_STATE.iter().any(|name| {
        memmem::find_iter(text, name)
            .any(|at| is_edge(text[..at].last()) && is_edge(text.get(at + name.len())))
    })
}

fn always_reads_release_state(template: &[u8]) -> bool {
    let mut depth = 0;
    names_release_state(template)
        && actions(template).any(|action| {
            let is_outermost = depth == 0;
            depth += action.nesting();
            is_outermost && action.words().any(names_release_state)
        })
}
