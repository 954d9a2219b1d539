//! Lists the files of a chart folder without reading them.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tierup_base::paths;
use tierup_cache::Stamp;
use tierup_lang::{Diagnostic, Result};

use super::ignore::Rules;
use super::limits::Budget;
use super::{Access, Chart, ChartFiles, checked_out, subcharts, without_mark};

const IGNORE_FILE: &str = ".helmignore";

pub struct Listing {
    pub access: Access,
    folder: PathBuf,
    paths: Vec<String>,
    /// The cache key of the files, which changes whenever what `read` gives could.
    pub stamp: Stamp,
    budget: Budget,
    is_checkout: bool,
}

struct Walk<'a> {
    listing: Listing,
    rules: Rules,
    boundary: Option<&'a Path>,
    /// The device and inode of each folder above the present one.
    parents: Vec<(u64, u64)>,
}

impl Listing {
    /// `boundary` is the canonical root of the git checkout that holds `folder`, if one does. Links
    /// that lead out of it are refused, and so is content that its commit only refers to.
    pub fn of(folder: &Path, boundary: Option<&Path>) -> Result<Self> {
        let stamp = Stamp::new("chart folder 4");
        let (budget, is_checkout) = (Budget::default(), boundary.is_some());
        let access = Access::at(folder);
        let listing =
            Self { access, folder: folder.into(), paths: Vec::new(), stamp, budget, is_checkout };
        if !folder.join("Chart.yaml").exists() {
            return Err(Diagnostic::error("the folder has no `Chart.yaml`")
                .help("name the folder that holds the chart's `Chart.yaml`")
                .into());
        }
        let rules = read_rules(folder, boundary)?;
        let mut walk = Walk { listing, rules, boundary, parents: Vec::new() };
        walk.enter("", &fs_err::metadata(folder)?)?;
        Ok(walk.listing)
    }

    /// The subcharts that are folders rather than archives, each as `charts/NAME/`.
    pub fn unpacked_subcharts(&self) -> BTreeSet<String> {
        self.paths.iter().filter_map(|path| subcharts::folder_of(path)).map(Into::into).collect()
    }

    pub fn read(mut self) -> Result<Chart> {
        let mut files = ChartFiles::new();
        // One buffer for all, since fresh memory costs more than reading does.
        let mut bytes = Vec::new();
        for path in self.paths {
            bytes.clear();
            fs_err::File::open(self.folder.join(&path))?.read_to_end(&mut bytes)?;
            if self.is_checkout {
                checked_out::refuse_placeholder(&path, &bytes)?;
            }
            files.insert(path, without_mark(&bytes));
        }
        subcharts::unfold(files, &mut self.budget, 0)
    }
}

impl Walk<'_> {
    fn enter(&mut self, prefix: &str, folder: &Metadata) -> Result<()> {
        let identity = (folder.dev(), folder.ino());
        if self.parents.contains(&identity) {
            return Err(unusable(prefix, "links to a folder that holds it").into());
        }
        self.parents.push(identity);
        let mut entries = fs_err::read_dir(self.listing.folder.join(prefix))?
            .map(|entry| entry.map(|entry| (entry.file_name(), entry)))
            .collect::<Result<Vec<_>, _>>()?;
        if entries.is_empty() && self.listing.is_checkout {
            return Err(checked_out::submodule(prefix.trim_end_matches('/')).into());
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, entry) in entries {
            let path = [prefix, &name.to_string_lossy()].concat();
            let kind = entry.file_type()?;
            let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
            if self.rules.ignore(&path, is_folder) {
                continue;
            }
            if name.to_str().is_none() || path.contains('\\') || path.starts_with("..") {
                return Err(unusable(&path, "has a name that a chart archive cannot hold").into());
            }
            let file = if kind.is_symlink() {
                keep_within(self.boundary, &entry.path(), &path)?;
                self.listing.access.entrances.push(entry.path());
                fs_err::metadata(entry.path())
                    .map_err(|_| unusable(&path, "is a link that leads nowhere"))?
            } else {
                entry.metadata()?
            };
            self.add(path, &file)?;
        }
        self.parents.pop();
        Ok(())
    }

    fn add(&mut self, path: String, file: &Metadata) -> Result<()> {
        self.listing.access.add_entry(file);
        if file.is_dir() {
            self.listing.budget.spend(&path, 0)?;
            return self.enter(&(path + "/"), file);
        }
        if !file.is_file() {
            return Err(unusable(&path, "is neither a file nor a folder").into());
        }
        self.listing.budget.spend(&path, file.len())?;
        self.listing.stamp.add(Path::new(&path), file);
        self.listing.paths.push(path);
        Ok(())
    }
}

/// Whether files put in the folder `inner` would become part of the chart in `folder`.
pub fn would_load(folder: &Path, inner: &Path) -> Result<bool> {
    let inner = paths::absolute(inner)?;
    let Ok(inner) = inner.strip_prefix(paths::absolute(folder)?) else { return Ok(false) };
    let rules = read_rules(folder, None)?;
    let mut folders = inner.ancestors().filter(|folder| *folder != Path::new(""));
    Ok(!folders.any(|folder| rules.ignore(&folder.to_string_lossy(), true)))
}

fn read_rules(folder: &Path, boundary: Option<&Path>) -> Result<Rules> {
    let path = folder.join(IGNORE_FILE);
    keep_within(boundary, &path, IGNORE_FILE)?;
    let text = match fs_err::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        text => text?,
    };
    Ok(Rules::parse(&String::from_utf8_lossy(&text))?)
}

pub fn keep_within(boundary: Option<&Path>, path: &Path, shown: &str) -> Result<()> {
    if boundary.is_some_and(|root| path.canonicalize().is_ok_and(|real| !real.starts_with(root))) {
        let cause = format!("`{shown}` links to a place outside its repository");
        return Err(Diagnostic::error(cause).help("commit the file in place of the link").into());
    }
    Ok(())
}

fn unusable(path: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("`{path}` in the chart {cause}"))
        .help(format!("remove it, or list it in the chart's `{IGNORE_FILE}`"))
}
