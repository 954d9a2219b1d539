//! Loads a recipe, and selects among its targets.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::eval::{ErrorLog, Evaluator, Expander, Expansion, Globals, Mode, Params};
use crate::files::Files;
use crate::imports::Imports;
use crate::{BuiltinFile, Diagnostic, Error, Result, SourceFile, Span, check, syntax};

const DEFAULT_TARGET: &str = "default";

/// Which targets to evaluate, and with which params.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Names or globs. Empty asks for all.
    pub targets: Vec<String>,
    /// From `--set`. They win over defaults and targets.
    pub params: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Recipe {
    sources: Vec<Arc<SourceFile>>,
    builtins: Vec<BuiltinFile>,
    /// The built-in files. Empty unless they are imported.
    builtin_sources: Vec<Arc<SourceFile>>,
    pub(crate) data: Files,
    pub(crate) globals: Globals,
    pub(crate) params: Params,
    pub(crate) expansion: Expansion,
    /// The errors of loading, to be reported together with those that evaluation finds.
    pub(crate) errors: ErrorLog,
}

impl Recipe {
    /// Reads a recipe. It fails on a file that does not parse; [`Self::evaluate`] reports the rest.
    pub fn load(path: &Path, builtins: &[BuiltinFile]) -> Result<Self> {
        let Imports { files: sources, statements, wants_registry, .. } = Imports::follow(path)?;
        let imported = builtins.iter().filter(|_| wants_registry);
        let builtin_sources: Vec<_> = imported.map(BuiltinFile::source).collect();
        let components = Error::gather(builtin_sources.iter().map(syntax::parse))?.concat();

        let (data, mut errors) = (Files::default(), ErrorLog::default());
        let globals = Globals::collect(&statements, &mut errors);
        check::check(&statements, &globals, &mut errors)?;
        check::check(&components, &globals, &mut errors)?;
        let mut evaluator = Evaluator::new(&data, &globals, errors);
        let params = Params::declare(&statements, &mut evaluator);
        let expander = Expander::new(&mut evaluator, &params, Mode::Recipe);
        let expansion = expander.recipe(&statements, components);
        let (errors, builtins) = (evaluator.errors, builtins.to_vec());
        let expansion = expansion.ok_or_else(|| errors.to_error())?;
        Ok(Self { sources, builtins, builtin_sources, data, globals, params, expansion, errors })
    }

    /// The recipe's own file, then those that it imports.
    pub fn files(&self) -> &[Arc<SourceFile>] {
        &self.sources
    }

    /// Those, the built-in files that they import, and every other that evaluation has read so far.
    pub fn files_read(&self) -> Vec<Arc<SourceFile>> {
        [&self.sources[..], &self.builtin_sources, &self.data.sources()].concat()
    }

    /// The targets, sorted. `default` alone in a recipe that declares none.
    pub fn target_names(&self) -> Vec<String> {
        match self.expansion.targets.len() {
            0 => vec![DEFAULT_TARGET.into()],
            _ => self.expansion.targets.keys().map(|name| name.to_string()).collect(),
        }
    }

    pub(crate) fn select(&self, request: &Request) -> Result<BTreeSet<String>> {
        let names = self.target_names();
        if request.targets.is_empty() {
            return Ok(names.into_iter().collect());
        }
        let matching = |text: &String| {
            let pattern = glob::Pattern::new(text).map_err(|error| {
                Diagnostic::error(format!("`{text}` is not a valid pattern: {}", error.msg))
            })?;
            let found: Vec<String> =
                names.iter().filter(|name| pattern.matches(name)).cloned().collect();
            if found.is_empty() { Err(no_target(text, &names).into()) } else { Ok(found) }
        };
        match Error::gather(request.targets.iter().map(matching)) {
            Ok(found) => Ok(found.into_iter().flatten().collect()),
            // An error of the recipe may be why a target is missing.
            Err(error) => self.errors.check().and(Err(error)),
        }
    }

    pub(crate) fn start(&self) -> Span {
        Span { file: self.sources[0].clone(), range: 0..0 }
    }

    pub(crate) fn is_builtin(&self, span: &Span) -> bool {
        self.builtin_sources.contains(&span.file)
    }

    pub(crate) fn hint_at_registry(&self, error: Diagnostic, name: &str) -> Diagnostic {
        let heading = format!("component {name} ");
        if self.builtin_sources.is_empty()
            && self.builtins.iter().any(|file| file.text.contains(&heading))
        {
            return error.help(format!("add `import \"registry\"` to use the built-in `{name}`"));
        }
        error
    }
}

fn no_target(pattern: &str, names: &[String]) -> Diagnostic {
    const MOST_LISTED: usize = 10;
    let error = Diagnostic::error(format!("no target matches `{pattern}`"));
    let error = error.suggest(pattern, names.iter().map(String::as_str));
    if !error.help.is_empty() {
        return error;
    }
    let more = if names.len() > MOST_LISTED { ", ..." } else { "" };
    error
        .note(format!("the targets are {}{more}", names[..names.len().min(MOST_LISTED)].join(", ")))
}
