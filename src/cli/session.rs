//! What the commands share: the compiler, and the two output streams.

use std::env;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use tierup_cache::Cache;
use tierup_lang::{Diagnostic, Result, merge_across_targets};

use crate::bundle::Bundle;
use crate::compile::Compiler;
use crate::progress::Progress;
use crate::secrets::mask_quotations;
use crate::text::{printable_lines, without_controls};

#[derive(Default)]
pub struct Session {
    progress: Arc<Progress>,
    compiler: OnceLock<Compiler>,
}

impl Session {
    /// Opens the cache, so only commands that need charts call it.
    pub fn compiler(&self) -> &Compiler {
        let open = || Compiler::new(Arc::new(Cache::open(&cache_folder())), self.progress.clone());
        self.compiler.get_or_init(open)
    }

    /// Data, to stdout. A reader that has seen enough and left is no error.
    pub fn print(&self, text: &str) -> Result<()> {
        self.progress.clear();
        let mut stdout = io::stdout().lock();
        let text = without_controls(text, console::colors_enabled());
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Diagnostic::error(format!("cannot write the output: {error}")).into())
            }
            _ => Ok(()),
        }
    }

    pub fn print_json(&self, data: &impl Serialize) -> Result<()> {
        self.print(&(serde_json::to_string_pretty(data).map_err(io::Error::from)? + "\n"))
    }

    /// A line for the person, to stderr.
    pub fn say(&self, line: &str) {
        self.write_stderr(&without_controls(line, console::colors_enabled_stderr()));
    }

    fn write_stderr(&self, line: &str) {
        self.progress.clear();
        // There is nowhere left to report a failure to.
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }

    /// Prints errors and warnings, with their credentials masked.
    pub fn report(&self, diagnostics: &[Diagnostic]) {
        let masked = match self.compiler.get() {
            Some(compiler) => compiler.ledger.mask(diagnostics),
            None => mask_quotations(diagnostics),
        };
        self.report_unmasked(masked);
    }

    /// For the guard's findings. They quote no value, only names, which `--allow` needs in full.
    pub fn report_unmasked(&self, diagnostics: Vec<Diagnostic>) {
        for diagnostic in diagnostics {
            let diagnostic = diagnostic.map_text(printable_lines);
            self.write_stderr(&diagnostic.render(console::colors_enabled_stderr()));
        }
    }

    pub fn warn_about<'a>(&self, bundles: impl IntoIterator<Item = &'a Bundle>) {
        let warnings = bundles.into_iter().map(|it| (it.plan.target.as_deref(), &it.warnings[..]));
        self.report(&merge_across_targets(warnings));
    }

    pub fn close(self) {
        let Some(compiler) = self.compiler.get() else { return };
        compiler.close();
        if let Some(trouble) = compiler.cache.trouble() {
            let warning = Diagnostic::warning(format!("went on without the cache: {trouble}"));
            self.report(&[warning.help("set TIERUP_CACHE to a folder that you can write to")]);
        }
        std::mem::forget(self);
    }
}

pub fn cache_folder() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = || env::home_dir().unwrap_or_default().join(".cache");
    variable("TIERUP_CACHE")
        .unwrap_or_else(|| variable("XDG_CACHE_HOME").unwrap_or_else(home).join("tierup"))
}
