//! Where a piece of a recipe was written.

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use derive_more::{Deref, Display};

/// A file's text. It is compared first, since its length tells most files apart at once.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub text: String,
    pub path: PathBuf,
}

impl Hash for SourceFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.hash(state);
    }
}

impl SourceFile {
    /// Leaves out a byte order mark and turns CRLF into LF.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        Arc::new(Self { path: path.into(), text })
    }
}

/// A stretch of a file. It holds the file, so any stage can show the line.
#[derive(Clone, Display)]
#[display("{}:{}", file.path.display(), self.line())]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Span {
    /// From `offset`, a character boundary, to the end of its line.
    pub fn rest_of_line(file: &Arc<SourceFile>, offset: usize) -> Self {
        let length = file.text[offset..].lines().next().map_or(0, |line| line.trim_end().len());
        Self { file: file.clone(), range: offset..offset + length }
    }

    pub(crate) fn contains(&self, other: &Span) -> bool {
        self.file == other.file
            && self.range.start <= other.range.start
            && other.range.end <= self.range.end
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.file.text[..self.range.start].matches('\n').count() + 1
    }

    /// The folder that paths written here are relative to.
    pub fn folder(&self) -> &Path {
        self.file.path.parent().unwrap_or(Path::new(""))
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Writes many spans as `FILE:LINE`, going through each file once.
#[derive(Default)]
pub struct Citations {
    /// The offsets of each file's line breaks.
    breaks: HashMap<Arc<SourceFile>, Vec<usize>>,
}

impl Citations {
    pub fn cite(&mut self, Span { file, range }: &Span) -> String {
        let index = || file.text.match_indices('\n').map(|(at, _)| at).collect();
        let breaks = self.breaks.entry(file.clone()).or_insert_with(index);
        format!("{}:{}", file.path.display(), breaks.partition_point(|at| *at < range.start) + 1)
    }
}

#[derive(Clone, Debug, Deref)]
pub struct Spanned<T> {
    #[deref]
    pub value: T,
    pub span: Span,
}
