//! The files that a recipe names. Each is read and parsed once.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use glob::MatchOptions;

use crate::syntax::ast::Name;
use crate::{Diagnostic, Error, Result, SourceFile, Span, Value, yaml};

const MAX_FILE_BYTES: u64 = 32 << 20;

/// The bytes of a file that a recipe names, unless it is too large.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    fs_err::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let message = format!("{} is larger than {} MiB", path.display(), MAX_FILE_BYTES >> 20);
        return Err(Diagnostic::error(message).into());
    }
    Ok(bytes)
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let bytes = read_file(path)?;
        let text = std::str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Diagnostic::error(format!("{}:{line} is not UTF-8 text", path.display()))
                .help("save the file as UTF-8")
        })?;
        Ok(Self::new(path, text))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Files(Mutex<HashMap<PathBuf, Result<Arc<DataFile>>>>);

impl Files {
    /// The file at `path`, which the text `at` names.
    pub fn open(&self, path: &Path, at: &Span) -> Result<Arc<DataFile>> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = files.entry(path.into()).or_insert_with(|| {
            let (text, values, documents, lines, line_starts, places) = Default::default();
            let source = SourceFile::read(path)?;
            Ok(Arc::new(DataFile { source, text, values, documents, lines, line_starts, places }))
        });
        file.clone().map_err(|error| error.map(|each| each.at(at)))
    }

    /// Those that have been read, sorted by path.
    pub fn sources(&self) -> Vec<Arc<SourceFile>> {
        let files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut sources = Vec::from_iter(files.values().flatten().map(|it| it.source.clone()));
        sources.sort_unstable_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        sources
    }
}

#[derive(Debug)]
pub(crate) struct DataFile {
    pub source: Arc<SourceFile>,
    text: OnceLock<Value>,
    values: OnceLock<Result<Value>>,
    documents: OnceLock<Result<Vec<Value>>>,
    lines: OnceLock<Value>,
    line_starts: OnceLock<Vec<usize>>,
    places: OnceLock<Vec<yaml::Places>>,
}

impl DataFile {
    pub fn text(&self) -> Value {
        self.text.get_or_init(|| Value::text_or_secret_ref(&self.source.text)).clone()
    }

    pub fn values(&self) -> Result<Value> {
        self.values.get_or_init(|| yaml::read_values(&self.source)).clone()
    }

    pub fn documents(&self) -> Result<Vec<Value>> {
        self.documents.get_or_init(|| yaml::read_manifests(&self.source)).clone()
    }

    /// The line of the value at `path`; for a map, that of a value inside it.
    pub fn line_of(&self, path: &[Name]) -> Option<Span> {
        let text = &self.source.text;
        let mut node =
            self.lines.get_or_init(|| yaml::read_lines(&self.source).unwrap_or_default());
        for key in path {
            if node.as_map().is_none() {
                match self.line_in_list(path) {
                    None => break,
                    line => return line,
                }
            }
            node = node.get(key)?;
        }
        while let Some((_, inner)) = node.entries().next() {
            node = inner;
        }
        let Value::Int(line) = node else { return None };
        let rest = text[*self.line_starts().get(*line as usize - 1)?..].trim_start();
        Some(Span::rest_of_line(&self.source, text.len() - rest.len()))
    }

    /// `None` where the path leads through an alias.
    fn line_in_list(&self, path: &[Name]) -> Option<Span> {
        let documents = self.places.get_or_init(|| yaml::Places::of(&self.source));
        let follow = |places| path.iter().try_fold(places, |it: &yaml::Places, step| it.get(step));
        documents.iter().rev().find_map(follow)?.span_among(&self.source, self.line_starts())
    }

    fn line_starts(&self) -> &[usize] {
        let ends = self.source.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(ends).collect())
    }
}

/// `path` as seen from the file in which it is written.
pub(crate) fn beside(written: &Span, path: &str) -> PathBuf {
    written.folder().join(path).components().collect()
}

pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The files that a path or a glob names, sorted.
pub(crate) fn matching(written: &Span, pattern: &str) -> Result<Vec<PathBuf>> {
    let path = beside(written, pattern);
    if !is_glob(pattern) || path.is_file() {
        return Ok(vec![path]);
    }
    let refuse = |message: String| Error::from(Diagnostic::error(message).at(written));
    let folder = glob::Pattern::escape(&written.folder().to_string_lossy());
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let mut paths = glob::glob_with(&Path::new(&folder).join(pattern).to_string_lossy(), options)
        .map_err(|error| refuse(format!("invalid pattern: {}", error.msg)))?
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| refuse(error.to_string()))?;
    paths.retain(|path| !path.is_dir());
    if paths.is_empty() {
        return Err(refuse(format!("no file matches `{}`", path.display())));
    }
    Ok(paths)
}
