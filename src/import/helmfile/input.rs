//! What is known before anything is evaluated.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tierup_base::paths::tidy;
use tierup_lang::{Diagnostic, Result};

use super::masks::Masks;
use super::sources::Sources;
use super::tool::Helmfile;
use crate::import::copies::shown;
use crate::text::first_few;

const USUAL_NAMES: [&str; 3] = ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"];

pub struct Options {
    pub file: PathBuf,
    /// None for all that the files declare.
    pub environments: Vec<String>,
    /// The files may run commands, and fetch files and secrets.
    pub trust: bool,
    /// The check will follow.
    pub check: bool,
    /// Globs for the variables whose values may be written.
    pub write_env: Vec<String>,
    pub write_all: bool,
    /// For helmfile.
    pub arguments: Vec<String>,
}

pub struct Input<'a> {
    pub options: &'a Options,
    pub helmfile: Helmfile,
    /// Absolute.
    pub file: PathBuf,
    pub environments: Vec<String>,
    pub sources: Sources,
    pub masks: Masks,
    pub is_sandboxed: bool,

    /// Files that helmfile has asked for. Any that is new calls for another evaluation.
    pub wanted: Mutex<Vec<PathBuf>>,
}

impl<'a> Input<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let (helmfile, here) = (Helmfile::find()?, std::env::current_dir()?);
        let given = tidy(&here.join(&options.file));
        let file = USUAL_NAMES.iter().map(|name| given.join(name)).find(|path| path.exists());
        let file = file.unwrap_or(given);
        if !file.exists() {
            let message = format!("there is no helmfile at {}", options.file.display());
            return Err(Diagnostic::error(message).into());
        }
        let is_sandboxed = !options.write_all && super::sandbox::can_run(&helmfile.0)?;
        if !is_sandboxed && !options.trust {
            let error =
                Diagnostic::error(format!("cannot keep {} from running commands", shown(&file)));
            let why = "that takes Linux 6.7 or later with Landlock, and helmfile itself on PATH, not a shim";
            return Err(error.note(why).help("read the files, then pass `--trust`").into());
        }
        let values = options.arguments.iter().filter_map(|argument| argument.rsplit('=').next());
        let given = Vec::from_iter(values.map(|it| tidy(&here.join(it))).filter(|it| it.is_file()));
        let repository = file.ancestors().find(|folder| folder.join(".git").exists());
        let root = repository.or(file.ancestors().nth(2)).filter(|_| !options.trust);
        let roots = [root.unwrap_or(Path::new("/")).into(), file.clone(), here];
        let mut sources = Sources::default();
        sources.roots = roots.iter().chain(&given).flat_map(fs_err::canonicalize).collect();
        sources.add(&file, true);
        given.iter().for_each(|path| sources.add(path, false));
        let choices =
            [options.environments.clone(), sources.environments(), vec!["default".into()]];
        let mut environments = choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        let (mut seen, masks, wanted): (HashSet<_>, _, _) = Default::default();
        environments.retain(|name| seen.insert(name.clone()));
        Ok(Self { options, helmfile, file, environments, sources, masks, is_sandboxed, wanted })
    }

    pub fn has_targets(&self) -> bool {
        self.environments != ["default"]
    }

    /// How to have hidden values written.
    pub fn remedy(&self) -> String {
        let is_hidden = |name: &&String| self.masks.variables.iter().any(|it| it.0 == **name);
        let names = first_few(self.sources.variables.iter().filter(is_hidden), 6);
        let trust = if self.options.trust { "" } else { "`--trust` with " };
        let other = if names.is_empty() { "" } else { ", or `--write-env` for " };
        format!("pass {trust}`--write-all`{other}{names}")
    }
}
