//! Fetches one commit of a repository into a scratch folder.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use tierup_base::process::Scratch;
use tierup_cache::Memo;
use tierup_lang::{Diagnostic, Error, Result};

use crate::checksum::is_hex;
use crate::lock::Commit;
use crate::{Environment, Git, GitError};

/// Settings for a fetch. The user's own still give logins, proxies and URL rewrites.
const SETTINGS: [&str; 5] = [
    "core.symlinks=true",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
    "http.lowSpeedLimit=1",
];
/// Files come out as they were committed, whatever the attributes and settings say.
const NO_CONVERSION: &str = "* -text -filter -ident -working-tree-encoding\n";
/// A git hook that runs tierup has these set for the user's own repository.
const INHERITED: [&str; 8] = [
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
];

/// The files of one commit, in a folder that goes when this does.
pub struct Checkout {
    pub commit: Commit,
    /// Canonical.
    pub root: PathBuf,
    _scratch: Scratch,
}

/// What one run has fetched, by address and revision.
#[derive(Default)]
pub struct Checkouts {
    /// So that all charts from one branch get one commit, however long the run takes.
    pub commits: Memo<(String, String), Result<Commit>>,
    /// Clearing these removes their folders.
    pub trees: Memo<(String, String), Result<Arc<Checkout>>>,
}

/// A scratch repository, and the address that it fetches from.
struct Fetcher<'a> {
    git: Git,
    address: &'a str,
}

impl Checkout {
    pub fn fetch(environment: &Environment, address: &str, rev: &str) -> Result<Self> {
        let scratch = Scratch::new()?;
        let top = fs_err::canonicalize(scratch.path())?;
        let (folder, root) = (top.join("git"), top.join("tree"));
        fs_err::create_dir(&root)?;
        fs_err::create_dir_all(folder.join("info"))?;
        fs_err::write(folder.join("info/attributes"), NO_CONVERSION)?;
        let mut settings = Vec::from(SETTINGS.map(String::from));
        settings.push(format!("http.lowSpeedTime={}", environment.timeout()?.as_secs()));
        let environment = environment.clone().without(&INHERITED);
        let environment = environment.with("GIT_DIR", folder).with("GIT_WORK_TREE", &root);
        let git = Git { folder: root.clone(), environment, settings, may_prompt: true };
        let fetcher = Fetcher { git, address };
        fetcher.run(&["init", "--quiet", "--template="])?;
        let commit = fetcher.obtain(rev)?;
        let written = fetcher.git.write_tree(commit.as_str(), &root, &top.join("index"));
        written.map_err(|error| fetcher.explain(error))?;
        Ok(Self { commit, root, _scratch: scratch })
    }
}

impl Fetcher<'_> {
    fn obtain(&self, rev: &str) -> Result<Commit> {
        let absent = || Diagnostic::error(format!("{} has no revision `{rev}`", self.address));
        if self.fetch(&["--depth=1"], &[rev]).is_err() {
            let listed = self.run(&["ls-remote", "--", self.address])?;
            let refs = listed.lines().filter_map(|line| line.split('\t').nth(1));
            let names: Vec<_> = refs.flat_map(|name| [name, short_name(name)]).collect();
            if names.contains(&rev) {
                // Some servers cannot cut history short.
                self.fetch(&[], &[rev])?;
            } else if is_hex(rev) {
                // Others hand out no commit by its id, and none does by an abbreviation.
                self.fetch(&[], &["+refs/heads/*:refs/fetched/*", "+refs/tags/*:refs/tags/*"])?;
                let remedy = "if its history was rewritten, `tierup update RELEASE` pins it anew";
                return self.commit(rev).ok_or_else(|| absent().help(remedy).into());
            } else {
                return Err(absent().suggest(rev, names).into());
            }
        }
        self.commit("FETCH_HEAD").ok_or_else(|| absent().into())
    }

    fn fetch(&self, options: &[&str], refspecs: &[&str]) -> Result<String> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        self.run(&[&fetch, options, &["--", self.address], refspecs].concat())
    }

    fn commit(&self, name: &str) -> Option<Commit> {
        let id = self.run(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]).ok()?;
        Commit::parse(id.trim())
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let printed = self.git.run(arguments).map_err(|error| self.explain(error))?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    fn explain(&self, error: GitError) -> Error {
        let cause = match error {
            GitError::Failed(printed) => printed,
            GitError::Io(error) if error.kind() == ErrorKind::TimedOut => {
                format!("it was stopped after {} minutes", Git::TIME_LIMIT.as_secs() / 60)
            }
            GitError::Io(error) => {
                let remedy = "a chart from a git repository needs it on `PATH`";
                return Diagnostic::error(format!("cannot run `git`: {error}")).help(remedy).into();
            }
        };
        let error = Diagnostic::error(format!("cannot fetch {} with git", self.address));
        let remedy = "check that `git ls-remote` can read it without asking for a password";
        error.note(cause).help(remedy).without_logins().into()
    }
}

fn short_name(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("refs/tags/")).unwrap_or(name)
}
