//! Has Helm render the fastest copy of a chart that gives the true result.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tierup_base::process::Scratch;
use tierup_cache::{Digest, Key, Memo};
use tierup_lang::Result;
use tierup_registry::Chart;

use super::invocation::Invocation;
use super::program::{Attempt, Helm};
use super::shortcuts::{Cut, Shortcuts, read_output, scratch_copy};
use crate::kube::Document;
use crate::template::reads_files;

/// How much of a chart a render must show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// Each CRD schema is replaced by its hash. Much faster, and enough for planning.
    WithoutSchemas,
}

/// The copies of this run, in a private folder. Each is written once.
#[derive(Default)]
pub struct ScratchCopies {
    folder: OnceLock<Result<Scratch>>,
    cut: Memo<Digest, Arc<Cut>>,
    archives: Memo<(Digest, Shortcuts), Result<Arc<Archive>>>,
}

struct Archive {
    path: PathBuf,
    copy: Chart,
    shortcuts: Shortcuts,
}

impl ScratchCopies {
    /// Renders the chart, giving up each shortcut that makes Helm fail.
    /// `reads_release_state`, if given, is set where the render could differ as an upgrade.
    pub fn render(
        &self,
        helm: &Helm,
        chart: &Chart,
        digest: Digest,
        invocation: &Invocation,
        detail: Detail,
        reads_release_state: Option<&AtomicBool>,
    ) -> Attempt<Vec<Document>> {
        let cut = match detail {
            Detail::WithoutSchemas => self.cut(chart, digest),
            Detail::Full => Arc::default(),
        };
        let mut wanted = Shortcuts {
            cut_templates: detail == Detail::WithoutSchemas,
            cut_crd_folders: cut.has_unread_crds && !invocation.texts().any(reads_files),
            watch_release_state: reads_release_state.is_some_and(|it| !it.load(Ordering::Relaxed)),
        };
        loop {
            let archive = self.archive(chart, digest, &cut, wanted)?;
            let taken = archive.shortcuts;
            let refusal = match helm.template(&archive.path, invocation, self.folder()?)? {
                Ok(output) => return Ok(Ok(read_output(&output, &archive.copy, &cut.files))),
                Err(refusal) => refusal,
            };
            if !taken.cut_templates && !taken.watch_release_state {
                return Ok(Err(refusal.error));
            }
            if let Some(flag) = reads_release_state.filter(|_| taken.watch_release_state) {
                flag.store(true, Ordering::Relaxed);
            }
            // Any other failure may be due to a shortcut; and if not, it needs true line numbers.
            wanted.cut_templates &= taken.watch_release_state && refusal.reads_release_state;
            wanted.watch_release_state = false;
        }
    }

    pub fn cut(&self, chart: &Chart, digest: Digest) -> Arc<Cut> {
        self.cut.get_or(digest, || Arc::new(Cut::of(chart)))
    }

    fn archive(
        &self,
        chart: &Chart,
        digest: Digest,
        cut: &Cut,
        wanted: Shortcuts,
    ) -> Result<Arc<Archive>> {
        self.archives.get_or((digest, wanted), || {
            let flags = [wanted.cut_templates, wanted.cut_crd_folders, wanted.watch_release_state]
                .map(u8::from);
            let name = Key::new("scratch copy").with(digest).with(flags).finish();
            let path = self.folder()?.join(format!("{name}.tgz"));
            let (copy, shortcuts) = scratch_copy(chart, &cut.files, wanted);
            fs_err::write(&path, copy.pack_uncompressed())?;
            Ok(Arc::new(Archive { path, copy, shortcuts }))
        })
    }

    fn folder(&self) -> Result<&Path> {
        let folder = self.folder.get_or_init(|| Ok(Scratch::new()?));
        folder.as_ref().map(Scratch::path).map_err(Clone::clone)
    }
}
