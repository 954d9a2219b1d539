//! Charts in git repositories: a folder at a commit.

mod checkout;

use std::path::Path;
use std::sync::Arc;

use tierup_base::paths;
use tierup_cache::Key;
use tierup_lang::{Diagnostic, Result};

use super::remote::{Remote, wrong_pin};
use super::{Found, local, vendored};
use crate::chart::{Listing, checked_out, keep_within};
use crate::checksum::is_hex;
use crate::lock::{Commit, Pin};
use checkout::Checkout;
pub use checkout::Checkouts;

/// A commit of a repository.
#[derive(Clone, PartialEq)]
pub struct Snapshot {
    /// A URL, or an absolute path.
    address: String,
    pub commit: Commit,
}

impl Snapshot {
    pub fn new(
        remote: &Remote,
        url: &str,
        lock_folder: &Path,
        rev: &str,
        pinned: &Option<Pin>,
    ) -> Result<Self> {
        let address = match is_path(url) {
            true => std::path::absolute(lock_folder.join(url))?.to_string_lossy().into_owned(),
            false => url.to_owned(),
        };
        let look_up = || {
            let tree = checkout(remote, &address, rev)?;
            let by_id = (address.clone(), tree.commit.as_str().into());
            remote.checkouts.trees.get_or(by_id, || Ok(tree)).map(|tree| tree.commit.clone())
        };
        let commit = match pinned.clone() {
            Some(Pin::Git { commit, .. }) => commit,
            _ => remote.checkouts.commits.get_or((address.clone(), rev.into()), look_up)?,
        };
        Ok(Self { address, commit })
    }

    pub fn chart(&self, remote: &Arc<Remote>, path: &str) -> Result<Found> {
        let key = Key::new("git chart 3").with(self.commit.as_str()).with(path).finish();
        let (snapshot, path) = (self.clone(), path.to_owned());
        let (found, _) = remote.stored(&key, move |remote| {
            pack(&checkout(remote, &snapshot.address, snapshot.commit.as_str())?.root, &path)
        })?;
        Ok(found)
    }

    /// Checks that the repository has the locked commit, and that `rev` is not another's id.
    pub fn verify(&self, remote: &Remote, rev: &str) -> Result<()> {
        checkout(remote, &self.address, self.commit.as_str())?;
        let is_id_of = |commit: &Commit| commit.as_str().starts_with(&rev.to_ascii_lowercase());
        if !is_hex(rev) || is_id_of(&self.commit) {
            return Ok(());
        }
        match checkout(remote, &self.address, rev) {
            Ok(named) if is_id_of(&named.commit) => {
                Err(wrong_pin(&format!("`{rev}` is not commit {}", self.commit.as_str())).into())
            }
            Err(error) if Commit::parse(rev).is_some() => Err(error),
            // A branch or tag whose name looks like an id, and which may have moved or gone.
            _ => Ok(()),
        }
    }
}

/// The chart at `path` of the checkout in `root`, as an archive.
fn pack(root: &Path, path: &str) -> Result<Vec<u8>> {
    let chart = root.join(path);
    keep_within(Some(root), &chart, path)?;
    let is_empty =
        |at: &&Path| root.join(at).read_dir().is_ok_and(|mut list| list.next().is_none());
    if let Some(folder) = Path::new(path).ancestors().find(is_empty) {
        Err(checked_out::submodule(&folder.to_string_lossy()).into())
    } else if chart.is_dir() {
        let has_source = |relative: &str| {
            let source = paths::tidy(&chart.join(relative));
            source.starts_with(root) && local::is_chart(&source)
        };
        Ok(vendored::read_current(Listing::of(&chart, Some(root))?, has_source)?.pack())
    } else if chart.is_file() {
        let archive = fs_err::read(&chart)?;
        checked_out::refuse_placeholder(path, &archive)?;
        local::read_archive(&archive).map(|_| archive)
    } else {
        Err(local::absent(&chart).into())
    }
}

fn checkout(remote: &Remote, address: &str, rev: &str) -> Result<Arc<Checkout>> {
    remote.checkouts.trees.get_or((address.into(), rev.into()), || {
        let fetch = || Checkout::fetch(&remote.http.environment, address, rev).map(Arc::new);
        match is_path(address) || address.starts_with("file://") {
            true => fetch(),
            false => remote.download(&format!("{address} at {rev}"), fetch),
        }
    })
}

/// Whether git takes this for a folder. A URL, or `host:path`, has a colon before any slash.
pub fn is_path(url: &str) -> bool {
    !url.split('/').next().unwrap_or_default().contains(':')
}

/// Refuses what git could take for an option, a refspec, or a program to run.
pub fn check_arguments(url: &str, rev: &str) -> Result<()> {
    let names_helper = url.split(['/', '[']).next().unwrap_or_default().contains("::");
    if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) || names_helper {
        return Err(Diagnostic::error(format!("{url:?} is not the address of a git repository"))
            .help("write a URL, `user@host:path` or a folder")
            .into());
    }
    let is_special = |c: char| c.is_control() || " :*^~?[\\".contains(c);
    if rev.is_empty() || rev.starts_with(['-', '+']) || rev.contains(is_special) {
        return Err(Diagnostic::error(format!("{rev:?} is not a git revision"))
            .help("name a branch, a tag or a commit")
            .into());
    }
    Ok(())
}

/// The tidy form of a path in a repository, `.` for its top.
pub fn path_inside(path: &str) -> Result<String> {
    let inside = paths::inside(path).ok_or_else(|| {
        Diagnostic::error(format!("`{path}` leads out of the git repository"))
            .help("give a path from the top of the repository, such as `charts/web`")
    })?;
    Ok(if inside.is_empty() { ".".into() } else { inside })
}
