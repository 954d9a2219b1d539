//! Where and why a text is no YAML.

use std::sync::Arc;

use derive_more::Display;

use crate::{Diagnostic, Error, SourceFile, Span};

#[derive(Clone, Debug, PartialEq, Eq, Display)]
#[display("{message}")]
pub struct SyntaxError {
    pub message: String,
    /// In bytes, on a character boundary.
    pub offset: usize,
}

impl SyntaxError {
    /// The error, pointing at its line in the file that was read.
    pub fn in_file(self, file: &Arc<SourceFile>) -> Error {
        let error = Diagnostic::error(self.message).at(&Span::rest_of_line(file, self.offset));
        // Text pasted from a web page has these, and no editor shows them.
        let pasted =
            [":\u{a0}", "\n\u{a0}"].into_iter().filter_map(|sign| file.text.find(sign)).min();
        match pasted.map(|at| Span::rest_of_line(file, at + 1).line()) {
            Some(line) => error.help(format!("line {line} has a no-break space; type a plain one")),
            None => error,
        }
        .into()
    }
}
