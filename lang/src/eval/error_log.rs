//! Collects the errors of one run, each once however many targets meet it.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use crate::syntax::ast::Name;
use crate::{Diagnostic, Error, Result, Span};

const MOST_SHOWN: usize = 50;
const MOST_TARGETS_NAMED: usize = 5;
/// In characters. A message may quote a name, and a name may be a value of any size.
const LONGEST_MESSAGE: usize = 2000;

/// What makes two diagnostics the same: the message, the notes, and where the labels point.
type Sameness = (String, Vec<String>, Vec<(PathBuf, Range<usize>)>);

#[derive(Clone, Debug, Default)]
pub(crate) struct ErrorLog {
    /// Each diagnostic, with the targets that it was reported in.
    found: Vec<(Diagnostic, Vec<Name>)>,
    positions: HashMap<Sameness, usize>,
    /// How many reports there have been, repeats included.
    pub reports: usize,
    /// The declared target that is being evaluated.
    pub target: Option<Name>,
    /// Part of the recipe was skipped, so that something is missing proves nothing.
    pub in_doubt: bool,
}

/// Reports what several targets share once, with their names.
pub fn merge_across_targets<'a>(
    findings: impl IntoIterator<Item = (Option<&'a str>, &'a [Diagnostic])>,
) -> Vec<Diagnostic> {
    let mut log = ErrorLog::default();
    for (target, diagnostics) in findings {
        log.target = target.map(Name::from);
        diagnostics.iter().for_each(|diagnostic| log.record(diagnostic.clone()));
    }
    log.found.iter().map(naming_targets).collect()
}

fn naming_targets((diagnostic, targets): &(Diagnostic, Vec<Name>)) -> Diagnostic {
    let (named, more) = targets.split_at(targets.len().min(MOST_TARGETS_NAMED));
    diagnostic.clone().note(match (named, more.len()) {
        ([], _) => return diagnostic.clone(),
        ([only], _) => format!("in target {only}"),
        (_, 0) => format!("in targets {}", named.join(", ")),
        (_, more) => format!("in targets {} and {more} more", named.join(", ")),
    })
}

impl ErrorLog {
    fn record(&mut self, new: Diagnostic) {
        self.reports += 1;
        let places =
            new.labels.iter().map(|(span, _)| (span.file.path.clone(), span.range.clone()));
        let key = (new.message.clone(), new.notes.clone(), places.collect());
        let position = *self.positions.entry(key).or_insert(self.found.len());
        if position == self.found.len() {
            self.found.push((new, Vec::new()));
        }
        let targets = &mut self.found[position].1;
        targets.extend(self.target.clone().filter(|name| targets.last() != Some(name)));
    }

    pub fn push(&mut self, error: Diagnostic) {
        self.record(error.map_text(|text| match text.char_indices().nth(LONGEST_MESSAGE) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.into(),
        }));
    }

    pub fn extend(&mut self, errors: impl IntoIterator<Item = Diagnostic>) {
        errors.into_iter().for_each(|error| self.push(error));
    }

    /// Reports an error that made the evaluator skip statements.
    pub fn doubt(&mut self, error: Diagnostic) {
        self.in_doubt = true;
        self.push(error);
    }

    /// The value of `result`, or `None` once its errors are reported.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.extend(error.0)).ok()
    }

    /// Fails if anything has been reported.
    pub fn check(&self) -> Result<()> {
        Error::unless_empty(self.to_error().0)
    }

    /// What has been reported, in the order of the recipe's lines.
    pub fn to_error(&self) -> Error {
        let mut errors = Vec::from_iter(self.found.iter().map(naming_targets));
        let start = |(span, _): &(Span, String)| (span.file.path.clone(), span.range.start);
        errors.sort_by_cached_key(|error| error.labels.first().map(start));
        if errors.len() > MOST_SHOWN {
            let more = errors.split_off(MOST_SHOWN).len();
            errors.push(Diagnostic::error(format!("{more} more errors are not shown")));
        }
        Error(errors)
    }
}
