//! What every stage reports: a cause, the lines involved and a remedy.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Span, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub is_warning: bool,
    pub message: String,
    /// The lines to show, each with its text. The first is where the problem is.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Vec<String>,
    /// The values that its text quotes, under their keys, so that a credential can be masked.
    pub quoted: Option<Box<Value>>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            is_warning: false,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: Vec::new(),
            quoted: None,
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::error(message) }
    }

    pub fn at(self, span: &Span) -> Self {
        self.label(span, "")
    }

    pub fn label(mut self, span: &Span, text: impl Into<String>) -> Self {
        self.labels.push((span.clone(), text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help.push(text.into());
        self
    }

    /// Adds "did you mean" when one of the candidates is close to `typo`.
    pub fn suggest<'a>(self, typo: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typo, candidates) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Changes all of its wording, but not the lines that it quotes.
    pub fn map_text(mut self, change: impl Fn(&str) -> String) -> Self {
        let labels = self.labels.iter_mut().map(|(_, text)| text);
        for text in labels.chain(&mut self.notes).chain(&mut self.help).chain([&mut self.message]) {
            *text = change(text);
        }
        self
    }

    pub fn render(&self, colour: bool) -> String {
        let level = if self.is_warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(self.message.as_str()));
        let mut kind = AnnotationKind::Primary;
        for labels in self.labels.chunk_by(|a, b| a.0.file == b.0.file) {
            let file = &labels[0].0.file;
            let mut snippet = Snippet::source(file.text.as_str()).path(file.path.to_string_lossy());
            for (span, text) in labels {
                let text = Some(text.as_str()).filter(|text| !text.is_empty());
                snippet = snippet.annotation(kind.span(span.range.clone()).label(text));
                kind = AnnotationKind::Context;
            }
            group = group.element(snippet);
        }
        let notes = self.notes.iter().map(|text| Level::NOTE.message(text.as_str()));
        let help = self.help.iter().map(|text| Level::HELP.message(text.as_str()));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group.elements(notes.chain(help))])
    }
}

/// One or more independent diagnostics.
#[derive(Clone, Debug)]
pub struct Error(pub Vec<Diagnostic>);

impl Error {
    /// Collects results. It keeps every failure, where `collect` would stop at the first.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(error) => errors.extend(error.0),
            }
        }
        Self::unless_empty(errors).map(|()| values)
    }

    pub fn unless_empty(errors: Vec<Diagnostic>) -> Result<()> {
        if errors.is_empty() { Ok(()) } else { Err(Self(errors)) }
    }

    /// Adds context, such as the recipe line, to each diagnostic.
    pub fn map(self, add: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        Self(self.0.into_iter().map(add).collect())
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

/// Files are reached through `fs_err`, so the message already names the path.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Diagnostic::error(error.to_string()).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(f, "{}", diagnostic.render(false)))
    }
}

impl std::error::Error for Error {}

/// The candidate that `typo` most likely meant, if any is close.
pub fn nearest<'a>(typo: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typo = typo.to_lowercase();
    let limit = (typo.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter(|name| name.len().abs_diff(typo.len()) <= 4 * limit)
        .map(|name| (strsim::osa_distance(&typo, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= limit)
        .min()
        .map(|(_, name)| name)
}
