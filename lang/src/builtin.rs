//! The components that `import "registry"` brings.

use std::sync::Arc;

use crate::{Error, Result, SourceFile, syntax};

/// A file of `component` blocks that is compiled into the program.
#[derive(Clone, Copy, Debug)]
pub struct BuiltinFile {
    pub name: &'static str,
    pub text: &'static str,
}

impl BuiltinFile {
    pub(crate) fn source(&self) -> Arc<SourceFile> {
        SourceFile::new(format!("<registry>/{}", self.name), self.text)
    }
}

/// A built-in component as a catalogue shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    pub name: String,
    /// The comment right above it, without the `#`s, its lines joined by newlines.
    pub comment: String,
    /// The block with its comment.
    pub source: String,
}

impl Component {
    /// The components in these files, sorted by name.
    pub fn all(builtins: &[BuiltinFile]) -> Result<Vec<Self>> {
        let files = Error::gather(builtins.iter().map(|file| syntax::parse(&file.source())))?;
        let mut components = Vec::new();
        for statement in files.iter().flatten() {
            let Some(name) = statement.component_name() else { continue };
            let before = statement.span.file.text[..statement.span.range.start].lines();
            let mut lines = Vec::from_iter(before.rev().take_while(|line| line.starts_with('#')));
            lines.reverse();
            let comment = Vec::from_iter(lines.iter().map(|line| line[1..].trim())).join("\n");
            lines.extend([statement.span.text(), ""]);
            components.push(Self { name: name.into(), comment, source: lines.join("\n") });
        }
        components.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(components)
    }
}
