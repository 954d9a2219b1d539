//! The lines that both formats print, and those of one changed field.

use tierup_lang::{Value, syntax, yaml};

use crate::diff::report::{Change, Field};
use crate::diff::secrets::{CHECKSUM, MASKED};
use crate::text::printable;

/// Wider values go on lines of their own.
const WIDTH: usize = 120;
/// A start this long that the old and the new text share is written once.
const SHARED_START: usize = 20;
const LONGEST_LINE: usize = 240;
const MOST_LINES_OF_A_FIELD: usize = 30;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    /// `+`, `-`, `~` or a space.
    pub sign: char,
    pub depth: usize,
    pub text: String,
    /// Follows the text, less prominently.
    pub aside: String,
}

pub struct Lines {
    pub lines: Vec<Line>,
    /// Cuts nothing short.
    pub full: bool,
}

pub fn sign(change: Change) -> char {
    match change {
        Change::Added => '+',
        Change::Removed => '-',
        _ => '~',
    }
}

impl Line {
    /// The line without its aside. The sign comes first, where Markdown looks for it.
    pub fn start(&self) -> String {
        format!("{} {}{}", self.sign, "  ".repeat(self.depth), self.text)
    }

    pub fn end(&self) -> String {
        match self.text.is_empty() || self.aside.is_empty() {
            true => self.aside.clone(),
            false => format!("  ({})", self.aside),
        }
    }
}

impl Lines {
    pub fn new(full: bool) -> Self {
        Self { lines: Vec::new(), full }
    }

    pub fn push(&mut self, sign: char, depth: usize, text: &str, aside: &str) {
        let text = match text.char_indices().nth(LONGEST_LINE).filter(|_| !self.full) {
            Some((end, _)) => printable(&text[..end]) + "...",
            None => printable(text),
        };
        self.lines.push(Line { sign, depth, text, aside: printable(aside) });
    }

    /// Adds a line that is only an aside.
    pub fn remark(&mut self, aside: &str) {
        self.push(' ', 0, "", aside);
    }

    /// Adds what `add` does, but no more than `most` lines of it.
    pub fn at_most(&mut self, most: usize, depth: usize, add: impl FnOnce(&mut Self)) {
        let end = self.lines.len() + most;
        add(self);
        if !self.full && self.lines.len() > end + 1 {
            let more = self.lines.split_off(end).len();
            self.push(' ', depth, "...", &format!("{more} more lines; --full shows them"));
        }
    }

    pub fn field(&mut self, depth: usize, path: &str, field: &Field, aside: &str) {
        let [old, new] = [&field.old, &field.new].map(|side| side.as_ref().map(inline));
        let fits = |text: &String| text.chars().count() <= WIDTH;
        let is_one_line = |side: &Option<Value>| side.iter().all(|value| block(value).len() == 1);
        let both = old.as_deref().zip(new.as_deref()).filter(|_| field.diff.is_empty());
        let change = both.map(|(old, new)| transition(old, new)).filter(fits);
        // A whole object has no path.
        let label = if path.is_empty() { String::new() } else { format!("{path}: ") };
        match (&old, &new, change) {
            (None, None, _) => self.push('~', depth, &format!("{path} changed"), aside),
            (_, _, Some(change)) => self.push('~', depth, &format!("{label}{change}"), aside),
            (Some(old), None, _) if fits(old) || is_one_line(&field.old) => {
                self.push('-', depth, &format!("{label}{old}"), aside);
            }
            (None, Some(new), _) if fits(new) || is_one_line(&field.new) => {
                self.push('+', depth, &format!("{label}{new}"), aside);
            }
            _ => {
                let inner = depth + usize::from(!path.is_empty());
                if !path.is_empty() {
                    let sign = sign(Change::of([old, new], false));
                    self.push(sign, depth, &format!("{path}:"), aside);
                }
                self.at_most(MOST_LINES_OF_A_FIELD, inner, |lines| lines.body(inner, field));
            }
        }
    }

    fn body(&mut self, depth: usize, field: &Field) {
        for line in &field.diff {
            match line.split_at(1) {
                ("@", _) => self.push(' ', depth, "", line),
                (sign, text) => self.push(sign.chars().next().unwrap_or(' '), depth, text, ""),
            }
        }
        for (sign, side) in [('-', &field.old), ('+', &field.new)] {
            let lines = side.iter().filter(|_| field.diff.is_empty()).flat_map(block);
            lines.for_each(|line| self.push(sign, depth, &line, ""));
        }
    }
}

/// `1 -> 2`, or `"example.com/team/image:{1 -> 2}"`.
fn transition(old: &str, new: &str) -> String {
    let shared = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = old.as_bytes()[..shared].iter().rposition(|byte| b":=/@ ".contains(byte));
    match (start.map_or(0, |at| at + 1), old.strip_suffix('"').zip(new.strip_suffix('"'))) {
        _ if old == new => format!("{new} changed"),
        (start @ SHARED_START.., Some((old, new))) => {
            format!("{}{{{} -> {}}}\"", &old[..start], &old[start..], &new[start..])
        }
        _ => format!("{old} -> {new}"),
    }
}

fn inline(value: &Value) -> String {
    match value.as_str() {
        Some(stand_in @ (MASKED | CHECKSUM)) => stand_in.into(),
        _ => syntax::inline(value),
    }
}

fn block(value: &Value) -> Vec<String> {
    let text = value.as_str().map_or_else(|| yaml::write(value), Into::into);
    text.lines().map(Into::into).collect()
}
