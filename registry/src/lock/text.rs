//! The lock as TOML. Each entry is written under a header of its own, so that git does not mix two
//! entries when it merges.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tierup_lang::{Diagnostic, Result, SourceFile, Span};
use toml::de::{DeTable, DeValue};

use super::{Commit, Lock, LockKey, Pin};
use crate::checksum::Checksum;
use crate::replace_file;

/// Format 2 adds the entries of single targets. A lock without any is written as format 1.
const FORMAT: u64 = 2;
const TARGET: &str = "target";
const HEADING: &str = "# Written by tierup. Commit this file; `tierup update` moves its pins.";
const KINDS: [&str; 3] = ["git", "oci", "repo"];
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

impl Lock {
    /// Reads a lock. A missing file is an empty lock.
    pub fn read(path: &Path) -> Result<Self> {
        let lock = match fs_err::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            bytes => parse(path, &String::from_utf8_lossy(&bytes?))?,
        };
        Ok(Self { folder: path.parent().unwrap_or(path).into(), ..lock })
    }

    /// Replaces the file in one step, unless it already says the same.
    pub fn write(&self, path: &Path) -> Result<()> {
        if Self::read(path).is_ok_and(|stored| stored.pins == self.pins && stored.own == self.own) {
            return Ok(());
        }
        replace_file(path, &print(self))
    }
}

fn print(lock: &Lock) -> String {
    let format = if lock.own.is_empty() { 1 } else { FORMAT };
    let mut text = format!("{HEADING}\nformat = {format}\n");
    let own = lock.own.iter().map(|(target, pins)| (Some(&**target), pins));
    for (target, pins) in [(None, &lock.pins)].into_iter().chain(own) {
        text.extend(pins.iter().map(|(request, pin)| print_entry(target, request, pin)));
    }
    text
}

pub fn print_entry(target: Option<&str>, request: &LockKey, pin: &Pin) -> String {
    // A JSON string is a TOML string, but for DEL.
    let quote = |text: &str| serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f");
    let (kind, parts) = match request {
        LockKey::Git { url, path, rev } => ("git", vec![url, path, rev]),
        LockKey::Oci { reference, version } => ("oci", vec![reference, version]),
        LockKey::Repository { url, name, version } => ("repo", vec![url, name, version]),
    };
    let parts: Vec<_> = parts.into_iter().map(|part| quote(part)).collect();
    let target = target.map(|name| format!("{TARGET}.{}.", quote(name))).unwrap_or_default();
    let mut text = format!("\n[{target}{kind}.{}]\n", parts.join("."));
    let mut field = |key: &str, value: &str| text += &format!("{key} = {}\n", quote(value));
    field("version", pin.version());
    match pin {
        Pin::Git { commit, .. } => field("commit", commit.as_str()),
        Pin::Oci { manifest, .. } => field("manifest", &manifest.to_string()),
        Pin::Repository { url, .. } => field("url", url),
    }
    if let Some(digest) = pin.digest() {
        field("digest", &digest.to_string());
    }
    text
}

fn parse(path: &Path, text: &str) -> Result<Lock> {
    let file = SourceFile::new(path, &text.replace("\r\n", "\n").replace('\r', "\n"));
    let read = || {
        let mut lock = Lock::default();
        for (index, section) in sections(&file)?.iter().enumerate() {
            section.read(index == 0, &mut lock)?;
        }
        Ok(lock)
    };
    read().map_err(|error: Diagnostic| error.without_logins().into())
}

/// The text before the first header, or one header and its keys. Each is parsed alone, because a
/// merge can repeat an entry and TOML forbids that.
struct Section(Span);

fn sections(file: &Arc<SourceFile>) -> Result<Vec<Section>, Diagnostic> {
    let (mut starts, mut offset) = (Vec::new(), 0);
    for line in file.text.split_inclusive('\n') {
        let content = line.trim_start();
        if CONFLICT_MARKERS.iter().any(|marker| content.starts_with(marker)) {
            return Err(Diagnostic::error("the lock file has an unfinished merge")
                .at(&Span::rest_of_line(file, offset))
                .help("keep either side, then run `tierup lock`, which pins whatever is missing"));
        }
        let is_blank = content.is_empty() || content.starts_with('#');
        if content.starts_with('[') || starts.is_empty() && !is_blank {
            starts.push(offset);
        }
        offset += line.len();
    }
    starts.push(offset);
    let section = |ends: &[usize]| Section(Span { file: file.clone(), range: ends[0]..ends[1] });
    Ok(starts.windows(2).map(section).collect())
}

impl Section {
    fn read(&self, is_first: bool, lock: &mut Lock) -> Result<(), Diagnostic> {
        let (table, errors) = DeTable::parse_recoverable(self.0.text());
        let mut table = table.into_inner();
        // First, since a newer format need not be TOML beyond that line.
        if is_first {
            self.check_format(table.remove("format"))?;
        }
        match errors.first() {
            Some(error) => Err(self.damaged(error.span().unwrap_or_default(), error.message())),
            None => self.entries(&[], &table, lock),
        }
    }

    fn check_format(&self, format: Option<toml::Spanned<DeValue>>) -> Result<(), Diagnostic> {
        let place = format.as_ref().map(toml::Spanned::span).unwrap_or_default();
        let number = format.as_ref().and_then(|format| format.get_ref().as_integer());
        match number.and_then(|number| u64::from_str_radix(number.as_str(), number.radix()).ok()) {
            Some(1..=FORMAT) => Ok(()),
            Some(newer) if newer > FORMAT => Err(Diagnostic::error(format!(
                "the lock file has format {newer}, and this tierup reads up to format {FORMAT}"
            ))
            .at(&self.line_of(place))
            .help("a newer tierup wrote it: upgrade tierup")),
            _ => Err(self.damaged(place, "it must start with `format = 1` or `format = 2`")),
        }
    }

    /// Adds the entries in `table`, to which the keys in `path` lead.
    fn entries(&self, path: &[&str], table: &DeTable, lock: &mut Lock) -> Result<(), Diagnostic> {
        for (key, value) in table {
            let path = [path, &[key.get_ref()]].concat();
            let (target, rest) = match &path[..] {
                [TARGET] => (None, &[][..]),
                [TARGET, name, rest @ ..] => (Some(*name), rest),
                all => (None, all),
            };
            let is_known = rest.first().is_none_or(|kind| KINDS.contains(kind));
            let inner = value.get_ref().as_table().filter(|_| is_known);
            let inner =
                inner.ok_or_else(|| self.damaged(key.span(), "expected the head of an entry"))?;
            let Some(request) = request(rest) else {
                self.entries(&path, inner, lock)?;
                continue;
            };
            let keys = EntryKeys { section: self, head: key.span(), unused: inner.clone() };
            let pin = keys.pin(&request)?;
            let pins = match target {
                Some(name) => lock.own.entry(name.into()).or_default(),
                None => &mut lock.pins,
            };
            if pins.insert(request, pin.clone()).is_some_and(|earlier| earlier != pin) {
                return Err(self.damaged(key.span(), "this request is pinned twice, differently"));
            }
        }
        Ok(())
    }

    /// The line on which `place`, a range within the section, starts.
    fn line_of(&self, place: Range<usize>) -> Span {
        let mut before = self.0.text().bytes().take(place.start);
        let start = before.rposition(|byte| byte == b'\n').map_or(0, |end| end + 1);
        Span::rest_of_line(&self.0.file, self.0.range.start + start)
    }

    fn damaged(&self, place: Range<usize>, cause: &str) -> Diagnostic {
        Diagnostic::error(format!("the lock file is damaged: {cause}"))
            .at(&self.line_of(place))
            .help("restore it from version control, or remove the entry and run `tierup lock`")
    }
}

/// The keys of one entry.
struct EntryKeys<'a> {
    section: &'a Section,
    head: Range<usize>,
    unused: DeTable<'a>,
}

impl EntryKeys<'_> {
    fn pin(mut self, request: &LockKey) -> Result<Pin, Diagnostic> {
        let text = |text: &str| Some(text.to_owned());
        let version = self.take("version", text)?;
        let pin = match request {
            LockKey::Git { .. } => {
                Pin::Git { version, commit: self.take("commit", Commit::parse)? }
            }
            LockKey::Oci { .. } => Pin::Oci {
                version,
                manifest: self.take("manifest", Checksum::parse)?,
                digest: self.take("digest", Checksum::parse)?,
            },
            LockKey::Repository { .. } => Pin::Repository {
                version,
                url: self.take("url", text)?,
                digest: self.take("digest", Checksum::parse)?,
            },
        };
        let Some(key) = self.unused.keys().next() else { return Ok(pin) };
        Err(self.section.damaged(key.span(), &format!("`{}` has no meaning here", key.get_ref())))
    }

    fn take<T>(&mut self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Diagnostic> {
        let absent =
            || self.section.damaged(self.head.clone(), &format!("this entry has no `{key}`"));
        let value = self.unused.remove(key).ok_or_else(absent)?;
        let parsed = value.get_ref().as_str().and_then(parse);
        parsed.ok_or_else(|| {
            self.section.damaged(value.span(), &format!("this is not a whole `{key}`"))
        })
    }
}

/// The request that the keys of a header spell. `None` while they are too few.
fn request(path: &[&str]) -> Option<LockKey> {
    Some(match *path {
        ["git", url, path, rev] => {
            LockKey::Git { url: url.into(), path: path.into(), rev: rev.into() }
        }
        ["oci", reference, version] => {
            LockKey::Oci { reference: reference.into(), version: version.into() }
        }
        ["repo", url, name, version] => {
            LockKey::Repository { url: url.into(), name: name.into(), version: version.into() }
        }
        _ => return None,
    })
}
