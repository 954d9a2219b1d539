use clap::Args;
use console::style;
use tierup_lang::{Component, Diagnostic, Result};
use tierup_registry::BUILTINS;

use super::Session;

#[derive(Args)]
#[command(after_help = "Examples:\n  tierup registry gpu\n  tierup registry cert-manager")]
pub struct Registry {
    /// A component's name, or a word to look for
    word: Option<String>,
}

impl Registry {
    pub fn run(self, session: &Session) -> Result<()> {
        let components = Component::all(BUILTINS)?;
        let word = self.word.unwrap_or_default().to_lowercase();
        if let Some(named) = components.iter().find(|component| component.name == word) {
            return session.print(&format!("{}\n", named.source.trim_end()));
        }
        let found = components.iter().filter(|it| it.source.to_lowercase().contains(&word));
        let Some(width) = found.clone().map(|component| component.name.len()).max() else {
            let names = components.iter().map(|component| component.name.as_str());
            let diagnostic = Diagnostic::error(format!("no built-in component matches `{word}`"));
            return Err(diagnostic
                .suggest(&word, names)
                .help("`tierup registry` lists them all")
                .into());
        };
        let line = |component: &Component| {
            let summary = component.comment.lines().next().unwrap_or_default();
            format!("{:width$}  {summary}\n", style(&component.name).bold())
        };
        session.print(&found.map(line).collect::<String>())
    }
}
