//! A release's `helmfile` field, with the contents of the files that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tierup_cache::Memo;
use tierup_lang::{
    Diagnostic, HelmfileKeys, MAX_TOTAL_BYTES, Map, Release, Result, SetEntry, Spanned, Value,
    read_file,
};

/// Helm refuses a `set` name with more.
const MOST_SET_KEYS: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Passthrough {
    /// As they go into the bundle, with paths relative to it.
    pub keys: HelmfileKeys,
    /// The files that the keys name, by their path in the bundle.
    pub files: BTreeMap<String, Arc<[u8]>>,
}

/// The files that `helmfile` keys name. Each is read once, so that all who ask get the same bytes.
#[derive(Default)]
pub struct NamedFiles(Memo<PathBuf, Result<Arc<[u8]>>>);

impl NamedFiles {
    pub fn read(&self, path: &Spanned<PathBuf>) -> Result<Arc<[u8]>> {
        let bytes = self.0.get_or(path.value.clone(), || read_file(path).map(Into::into));
        bytes.map_err(|error| error.map(|it| it.at(&path.span)))
    }

    pub fn passthrough(&self, release: &Release) -> Result<Passthrough> {
        let copy = |(path, number): (&Spanned<PathBuf>, usize)| {
            // sops tells a file's format by its extension. helmfile would run a `.gotmpl`.
            let extension = path.extension().and_then(|extension| extension.to_str());
            let extension = extension.filter(|known| ["yaml", "yml", "json"].contains(known));
            let name = format!("file-{number}.{}", extension.unwrap_or("data"));
            Ok((format!("releases/{}/{name}", release.key), self.read(path)?))
        };
        let files = release.helmfile_files.iter().zip(1..).map(copy).collect::<Result<Vec<_>>>()?;
        let mut paths = files.iter().map(|(path, _)| path.clone());
        let keys = release.helmfile.with_paths(|| paths.next().unwrap_or_default());
        Ok(Passthrough { keys, files: files.into_iter().collect() })
    }
}

impl Passthrough {
    pub fn of(release: &Release) -> Result<Self> {
        NamedFiles::default().passthrough(release)
    }

    /// Of a release of the bundle in `folder`.
    pub fn in_bundle(folder: &Path, keys: &HelmfileKeys) -> Result<Self> {
        let paths = keys.secrets.iter().chain(keys.set.iter().flat_map(|entry| &entry.file));
        let read = |path: &String| Ok((path.clone(), fs_err::read(folder.join(path))?.into()));
        Ok(Self { keys: keys.clone(), files: paths.map(read).collect::<Result<_>>()? })
    }

    pub fn file_of(&self, entry: &SetEntry) -> Option<&Arc<[u8]>> {
        self.files.get(entry.file.as_ref()?)
    }

    /// What `set` and `setString` give the chart, files included. A list index stays part of its key.
    pub fn set_values(&self) -> Value {
        let mut values = Value::from(Map::new());
        for entry in &self.keys.set {
            let file = self.file_of(entry).map(|bytes| String::from_utf8_lossy(bytes));
            let text = file.as_deref().or(entry.value.as_deref()).map(Value::text_or_secret_ref);
            let value = text.unwrap_or_else(|| Value::list(entry.values.clone()));
            let keys = entry.name.rsplit('.').take(MOST_SET_KEYS);
            values.merge(&keys.fold(value, |inner, key| Value::map([(key, inner)])));
        }
        values
    }
}

/// Refuses releases whose copies of the files that they name would be too much to hold.
pub fn check_total_size<'a>(releases: impl Iterator<Item = &'a Release>) -> Result<()> {
    let mut total = 0;
    for release in releases {
        let files = release.helmfile_files.iter().flat_map(|path| fs_err::metadata(&path.value));
        total += files.map(|file| file.len()).sum::<u64>();
        if total > MAX_TOTAL_BYTES as u64 {
            let cause = format!(
                "the files that `helmfile` keys name add up to more than {} MiB",
                MAX_TOTAL_BYTES >> 20
            );
            let remedy = "each release holds a copy: name large ones less often, or select fewer targets with `-t`";
            return Err(Diagnostic::error(cause).at(&release.span).help(remedy).into());
        }
    }
    Ok(())
}
