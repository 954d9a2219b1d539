//! Who may read each file of a bundle: nobody who cannot read the files that its text came from.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;
use tierup_cache::{Digest, Key, Memo};
use tierup_lang::{ChartSource, Release, SourceSet};
use tierup_registry::Access;
pub use tierup_registry::Readers;

use super::values::{references_path, values_path};
use super::{Bundle, Entry, PLAN_FILE};

/// The mode of a new file, before the umask.
pub const USUAL_MODE: u32 = 0o666;

/// Looks at each source once, however many releases and targets share it.
#[derive(Default)]
pub struct SourceReaders(Memo<Digest, Readers>);

/// Who may read the sources of each part of a release.
#[derive(Serialize)]
pub struct ReleaseReaders {
    chart: Readers,
    values: Readers,
    patches: Readers,
    helmfile: Readers,
    /// The files that its `helmfile` keys name.
    named: Readers,
}

impl SourceReaders {
    /// The files of `bundle` that not everyone may read, by path.
    pub fn private_files(&self, bundle: &Bundle) -> HashMap<String, Readers> {
        let entries: Vec<_> = bundle.plan.entries().collect();
        let archives: HashMap<_, _> = entries
            .iter()
            .filter(|entry| entry.inputs.crd_release.is_some())
            .filter_map(|entry| Some((entry.name.as_str(), chart_path(entry)?)))
            .collect();
        let copies = entries.into_par_iter().flat_map_iter(|entry| {
            let deployed = &bundle.releases[&entry.name];
            let copies = |release| self.copies(entry, release, deployed.access.as_ref(), &archives);
            deployed.declared.as_deref().map(copies).unwrap_or_default()
        });
        let mut files = HashMap::<String, Readers>::new();
        for (path, readers) in copies.collect::<Vec<_>>() {
            let known = files.entry(path).or_default();
            *known = known.and(readers);
        }
        for (folder, readers) in Vec::from_iter(files.extract_if(|path, _| path.ends_with('/'))) {
            let inside =
                bundle.files.range(folder.clone()..).take_while(|it| it.0.starts_with(&folder));
            files.extend(inside.map(|(path, _)| (path.clone(), readers)));
        }
        files.retain(|path, _| path == PLAN_FILE || bundle.files.contains_key(path));
        files
    }

    /// `access` is that of its chart.
    pub fn of_release(&self, release: &Release, access: Option<&Access>) -> ReleaseReaders {
        let (sources, start) = (&release.sources, &release.sources.recipe_folder);
        let of_set = |set: &SourceSet| self.of_files(set.paths(), start);
        let chart = match &release.chart.value {
            ChartSource::Local(path) => {
                self.once("chart", path, || access.map_or(Readers::Nobody, |it| it.readers(start)))
            }
            ChartSource::Manifests(files) => {
                self.of_files(files.iter().map(|it| &it.path), start).and(of_set(&sources.objects))
            }
            ChartSource::Remote(_) => Readers::Everyone,
        };
        ReleaseReaders {
            chart,
            values: of_set(&sources.values),
            patches: of_set(&sources.patches),
            helmfile: of_set(&sources.helmfile),
            named: self.of_files(release.helmfile_files.iter().map(|it| &it.value), start),
        }
    }

    /// The files that hold private text of one release. `crd_charts` gives their archives by name.
    fn copies(
        &self,
        entry: &Entry,
        release: &Release,
        access: Option<&Access>,
        crd_charts: &HashMap<&str, &str>,
    ) -> Vec<(String, Readers)> {
        let ReleaseReaders { chart, values, patches, helmfile, named } =
            self.of_release(release, access);
        // A patched chart and a `NAME-crds` chart are made from a render.
        let rendered = chart.and(patches).and(values).and(helmfile).and(named);
        let archive = if release.patches.is_empty() { chart } else { rendered };
        if rendered == Readers::Everyone {
            return Vec::new();
        }
        let mut copies = vec![
            (values_path(&entry.name), values),
            (references_path(&entry.name), values),
            (entry.file.clone(), helmfile),
            (PLAN_FILE.into(), helmfile),
        ];
        copies.extend(entry.inputs.helmfile_files.keys().map(|path| (path.clone(), named)));
        copies.extend(chart_path(entry).map(|path| (path.into(), archive)));
        copies.extend(entry.manifest.clone().map(|path| (path, values)));
        let needed = entry.needs.iter().filter_map(|need| crd_charts.get(need.release.as_str()));
        copies.extend(needed.map(|path| (path.to_string(), rendered)));
        copies.retain(|(_, readers)| *readers != Readers::Everyone);
        copies
    }

    fn of_files(&self, paths: impl IntoIterator<Item: AsRef<Path>>, start: &Path) -> Readers {
        let of = |path: &Path| self.once("file", path, || Readers::of(path, start));
        paths.into_iter().map(|path| of(path.as_ref())).fold(Readers::Everyone, Readers::and)
    }

    fn once(&self, kind: &str, path: &Path, look: impl FnOnce() -> Readers) -> Readers {
        self.0.get_or(Key::new(kind).with(path.as_os_str().as_encoded_bytes()).finish(), look)
    }
}

/// That of its archive or of its folder.
fn chart_path(entry: &Entry) -> Option<&str> {
    entry.archive.as_deref().or(entry.folder.as_ref().map(|folder| &*folder.path))
}
