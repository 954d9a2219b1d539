//! Finds and parses the files of a recipe.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::syntax::ast::{Body, Name, StatementKind};
use crate::{Diagnostic, Error, Result, SourceFile, Span, Spanned, files, syntax};

const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Imports {
    /// The recipe's own file first.
    pub files: Vec<Arc<SourceFile>>,
    pub statements: Body,
    pub wants_registry: bool,
    seen: HashSet<PathBuf>,
    /// The files being read, each with the import that led to it.
    chain: Vec<(PathBuf, Option<Span>)>,
    errors: Vec<Diagnostic>,
}

impl Imports {
    pub fn follow(path: &Path) -> Result<Self> {
        let mut imports = Self::default();
        imports.read(path, None)?;
        Error::unless_empty(std::mem::take(&mut imports.errors)).map(|()| imports)
    }

    fn read(&mut self, path: &Path, import: Option<&Span>) -> Result<()> {
        let at_import =
            |error: Error| error.map(|each| import.into_iter().fold(each, Diagnostic::at));
        let identity = fs_err::canonicalize(path).unwrap_or_else(|_| path.into());
        if let Some(start) = self.chain.iter().position(|(open, _)| *open == identity) {
            let error =
                Diagnostic::error(format!("import cycle: {} imports itself", path.display()));
            let imports = self.chain[start + 1..].iter().filter_map(|(_, span)| span.as_ref());
            let error = import.into_iter().chain(imports).fold(error, Diagnostic::at);
            return Err(error
                .help("remove one import: every file sees what the others declare")
                .into());
        }
        if self.chain.len() == MAX_DEPTH {
            let message = format!("imports nest more than {MAX_DEPTH} files deep");
            return Err(at_import(Diagnostic::error(message).into()));
        }
        if !self.seen.insert(identity.clone()) {
            return Ok(());
        }
        let file = SourceFile::read(path).map_err(at_import)?;
        let statements = syntax::parse(&file)?;
        self.files.push(file);
        self.chain.push((identity, import.cloned()));
        for statement in &statements {
            if let StatementKind::Import(pattern) = &statement.kind
                && let Err(error) = self.import(pattern)
            {
                self.errors.extend(error.0);
            }
        }
        self.chain.pop();
        self.statements.extend(statements);
        Ok(())
    }

    fn import(&mut self, pattern: &Spanned<Name>) -> Result<()> {
        if &*pattern.value == "registry" {
            self.wants_registry = true;
            return Ok(());
        }
        let named = files::beside(&pattern.span, pattern);
        let own = self.chain.last().map(|(own, _)| own.clone());
        let mut paths = files::matching(&pattern.span, pattern)?;
        // A glob may well cover the file that holds it.
        paths.retain(|path| *path == named || fs_err::canonicalize(path).ok() != own);
        Error::gather(paths.iter().map(|path| self.read(path, Some(&pattern.span)))).map(drop)
    }
}
