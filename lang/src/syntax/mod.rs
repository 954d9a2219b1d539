//! Recipe text: parsing it, formatting it, and writing values as it.

pub(crate) mod ast;
mod expression;
mod format;
mod parser;
mod print;
mod statement;
mod string;

use std::sync::Arc;

use ast::{Body, Expr};
pub use format::format;
use parser::{Parsed, Parser};
pub use print::{inline, key, path, value};

use crate::{Result, SourceFile};

pub(crate) fn parse(file: &Arc<SourceFile>) -> Result<Body> {
    Parser::new(file).statements()
}

/// The value that runs from `offset` to the end of a command-line argument.
pub(crate) fn parse_value(argument: &Arc<SourceFile>, offset: usize) -> Result<Expr> {
    let parser = Parser::new(argument);
    whole(&parser, parser.required_value(&argument.text[offset..]))
}

pub(crate) fn parse_path(argument: &Arc<SourceFile>) -> Result<Vec<Expr>> {
    let parser = Parser::new(argument);
    whole(&parser, parser.require(&argument.text, "a name", |input| parser.path(input)))
}

fn whole<'a, T>(parser: &Parser<'a>, parsed: Parsed<'a, T>) -> Result<T> {
    match parsed.map_err(|rejection| parser.diagnose(&parser.file.text, rejection))? {
        ("", parsed) => Ok(parsed),
        (rest, _) => Err(parser.expected(rest, "nothing more").into()),
    }
}
