//! A chart whose content is known by its digest, and read only when someone needs it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use tierup_cache::{Digest, Key};
use tierup_lang::{Diagnostic, RemoteChart, Result};

use crate::{Access, Chart};

pub(crate) type Supplier<T> = Arc<dyn Fn() -> Result<T> + Send + Sync>;

pub struct ResolvedChart {
    pub name: String,
    pub version: String,
    /// `Chart::digest` of its content, dependencies included.
    pub digest: Digest,
    /// Its exact version or digest, with no credentials. `None` unless it is published as an archive.
    pub link: Option<RemoteChart>,
    /// Who may read it, its `file://` dependencies included. `None` unless it was found on this machine.
    pub access: Option<Access>,
    content: OnceLock<Result<Arc<Chart>>>,
    read: Supplier<Chart>,
    /// The archive as it was published, with its id.
    pub(crate) published: Option<(Digest, Supplier<Vec<u8>>)>,
}

impl ResolvedChart {
    pub fn generated(chart: Chart) -> Result<Self> {
        let metadata = chart.metadata()?;
        let copy = chart.clone();
        let read = move || Ok(copy.clone());
        Ok(Self::lazy(metadata.name, metadata.version, chart.digest(), read).holding(Some(chart)))
    }

    /// A chart that `read` gives on demand, at most once. It must have that `digest`.
    pub fn lazy(
        name: impl Into<String>,
        version: impl Into<String>,
        digest: Digest,
        read: impl Fn() -> Result<Chart> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            digest,
            link: None,
            access: None,
            content: OnceLock::new(),
            read: Arc::new(read),
            published: None,
        }
    }

    /// Keeps the content that `digest` was just computed from.
    pub(crate) fn holding(self, chart: Option<Chart>) -> Self {
        let content = chart.map_or_else(OnceLock::new, |chart| Ok(Arc::new(chart)).into());
        Self { content, ..self }
    }

    pub fn load(&self) -> Result<Arc<Chart>> {
        let read = || {
            let chart = (self.read)()?;
            if chart.digest() != self.digest {
                let cause = format!("the chart `{}` changed while tierup was running", self.name);
                return Err(Diagnostic::error(cause).help("run the command again").into());
            }
            Ok(Arc::new(chart))
        };
        self.content.get_or_init(read).clone()
    }

    /// The size of its files, if this run has read them, and otherwise 0.
    pub fn loaded_bytes(&self) -> usize {
        let files = self.content.get().into_iter().flatten().flat_map(|chart| chart.files.values());
        files.map(|bytes| bytes.len()).sum()
    }

    /// The bytes that were published, or else `Chart::pack`.
    pub fn archive(&self) -> Result<Vec<u8>> {
        match &self.published {
            Some((_, bytes)) => bytes(),
            None => Ok(self.load()?.pack()),
        }
    }

    /// An id for the bytes of `archive`, found without reading anything.
    pub fn archive_id(&self) -> Digest {
        match &self.published {
            Some((id, _)) => *id,
            None => Key::new("packed chart 1").with(self.digest).finish(),
        }
    }
}

impl fmt::Debug for ResolvedChart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.name, self.version, self.digest.short())
    }
}
