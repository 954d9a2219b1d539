//! What is to be applied: the chosen targets of a recipe or of a built bundle.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use glob::Pattern;
use tierup_lang::{Diagnostic, Error, Request, Result};
use tierup_registry::{Lock, Resolver};

use crate::build::{self, BuildOptions, Mode, Transaction};
use crate::bundle::{self, Bundle, Content, OutputFolder, PLAN_FILE, PlanFile, SourceReaders};
use crate::compile::Compiler;
use crate::diff::{Snapshot, SourceKind};
use crate::emit;
use crate::project::{Project, require_outside_charts};
use crate::text::first_few;

pub struct SourceOptions<'a> {
    pub path: &'a Path,
    pub request: Request,
    /// Where the bundle of a recipe goes.
    pub output: Option<&'a Path>,
    pub locked: bool,
    pub offline: bool,
}

pub struct Source {
    /// In the order that they were asked for.
    pub targets: Vec<Selected>,
    pub resolver: Resolver,
    /// For a recipe: the project, and how many pins its lock had.
    project: Option<(Project, usize)>,
}

/// One target.
pub struct Selected {
    pub snapshot: Snapshot,
    /// Where its bundle is, or will be.
    pub folder: PathBuf,
    /// The folder that a build locks.
    root: PathBuf,
}

impl Source {
    pub fn open(options: SourceOptions, compiler: &Compiler) -> Result<Self> {
        let source = match SourceKind::at(options.path)? {
            Some(SourceKind::Recipe(path)) => {
                Self::compile(Project::open(&path)?, options, compiler)
            }
            Some(SourceKind::Bundles(root)) => Self::read(&root, &options, compiler),
            None => Err(Diagnostic::error(format!(
                "there is no recipe or bundle at {}",
                options.path.display()
            ))
            .help("name a .tier file, its folder, or a folder that `tierup build` wrote")
            .into()),
        }?;
        Error::unless_empty(
            source.targets.iter().filter_map(|it| owned_by_controller(it.plan())).collect(),
        )?;
        Ok(source)
    }

    fn compile(project: Project, options: SourceOptions, compiler: &Compiler) -> Result<Self> {
        let mut targets = build::targets(&project, &options.request, &[])?;
        let order =
            choose(&Vec::from_iter(project.recipe.target_names()), &options.request.targets)?;
        targets.sort_by_cached_key(|target| order.iter().position(|name| *name == target.name));
        let root = options.output.map_or_else(|| project.bundle_folder(), Into::into);
        require_outside_charts(&targets, &root)?;
        let resolver = compiler.resolver(project.lock_to_build()?, options.locked, options.offline);
        let pins = resolver.lock().len();
        let bundles = compiler.bundles(&targets, &resolver, &[])?.into_iter();
        let selected = |bundle: Bundle| Selected {
            folder: bundle.plan.target.iter().fold(root.clone(), |root, name| root.join(name)),
            snapshot: Snapshot::Compiled(Box::new(bundle)),
            root: root.clone(),
        };
        Ok(Self {
            targets: bundles.map(selected).collect(),
            resolver,
            project: Some((project, pins)),
        })
    }

    fn read(path: &Path, options: &SourceOptions, compiler: &Compiler) -> Result<Self> {
        if !options.request.params.is_empty() || options.output.is_some() {
            return Err(Diagnostic::error(
                "`--set` and `--output` need a recipe, and this is a bundle",
            )
            .into());
        }
        let _no_build_meanwhile = OutputFolder::for_reading(path)?;
        let (names, single) = match PlanFile::read(path)? {
            Some(plan) => (vec![plan.target_name().to_string()], true),
            None => {
                let folders = bundle::bundles_in(path)?.into_iter();
                (
                    folders.filter_map(|it| Some(it.file_name()?.to_str()?.to_string())).collect(),
                    false,
                )
            }
        };
        let selected = |name: String| {
            let folder = if single { path.into() } else { path.join(name) };
            let plan = verified(&folder)?;
            let root = if plan.target.is_some() { folder.join("..") } else { folder.clone() };
            Ok(Selected {
                snapshot: Snapshot::Built { folder: folder.clone(), plan: plan.into() },
                folder,
                root,
            })
        };
        let targets =
            Error::gather(choose(&names, &options.request.targets)?.into_iter().map(selected))?;
        Ok(Self {
            targets,
            resolver: compiler.resolver(Lock::default(), false, options.offline),
            project: None,
        })
    }

    /// Writes the bundle of a recipe's target. The cluster's guard has taken the place of the build's.
    pub fn write(&self, target: &Selected, compiler: &Compiler) -> Result<()> {
        let Some(((project, pins), bundle)) = self.project.as_ref().zip(target.compiled()) else {
            return Ok(());
        };
        let (root, sources) = (&target.root, &SourceReaders::default());
        let prepare = |mode| {
            let options =
                BuildOptions { project, root, mode, is_complete: false, allow: &[], sources };
            Transaction::prepare(std::slice::from_ref(bundle), &options, compiler, &self.resolver)
        };
        let lock = self.resolver.lock();
        let has_new_pins = lock.len() > *pins;
        // An apply of another target may be reading the folder for minutes.
        if OutputFolder::is_in_use(&target.root) && !has_new_pins {
            let check = prepare(Mode::Check)?;
            if check.files_written() + check.files_removed() == 0 {
                return Ok(());
            }
        }
        prepare(Mode::Write)?
            .commit(|| if has_new_pins { lock.write(&project.lock_path()) } else { Ok(()) })
    }
}

impl Selected {
    pub fn plan(&self) -> &PlanFile {
        self.snapshot.plan()
    }

    /// `None` for a bundle that was built before.
    pub fn compiled(&self) -> Option<&Bundle> {
        self.snapshot.compiled()
    }

    /// Keeps builds out of the bundle on disk, and sees that it is still the one that was checked.
    pub fn hold(&self) -> Result<OutputFolder> {
        let lock = OutputFolder::for_reading(&self.root)?;
        if !verified(&self.folder)?.is_same_as(self.plan()) {
            let error = format!("another build has changed {} meanwhile", self.folder.display());
            return Err(Diagnostic::error(error).help("run this again").into());
        }
        Ok(lock)
    }

    /// A file of the bundle, other than a chart.
    pub(super) fn file(&self, path: &str) -> Result<Option<Cow<'_, [u8]>>> {
        Ok(match &self.snapshot {
            Snapshot::Compiled(bundle) => match bundle.files.get(path) {
                Some(Content::Bytes(bytes)) => Some(Cow::Borrowed(bytes)),
                _ => None,
            },
            Snapshot::Built { plan, .. } if !plan.files.contains_key(path) => None,
            Snapshot::Built { folder, .. } => Some(fs_err::read(folder.join(path))?.into()),
        })
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        match &self.snapshot {
            Snapshot::Compiled(bundle) => bundle.files.contains_key(path),
            Snapshot::Built { plan, .. } => plan.files.contains_key(path),
        }
    }
}

fn verified(folder: &Path) -> Result<PlanFile> {
    let fails = |problem: String| {
        Diagnostic::error(format!("the bundle fails `tierup verify`: {problem}"))
            .help("restore it, or build it again with `tierup build --force`")
    };
    let missing = || fails(format!("{} is missing", folder.join(PLAN_FILE).display()));
    let plan = PlanFile::read(folder)?.ok_or_else(missing)?;
    let problems = bundle::verify(folder, &plan)?;
    Error::unless_empty(problems.iter().map(|it| fails(it.to_string())).collect()).map(|()| plan)
}

/// The names that the patterns match, in the order of the patterns.
pub(super) fn choose(names: &[String], patterns: &[String]) -> Result<Vec<String>> {
    if patterns.is_empty() && names.len() > 1 {
        return Err(Diagnostic::error(format!(
            "there are several targets: {}",
            first_few(names, 8)
        ))
        .help("name the one for this cluster with `-t`")
        .into());
    }
    let mut chosen = if patterns.is_empty() { names.to_vec() } else { Vec::new() };
    for text in patterns {
        let matches =
            |name: &&String| Pattern::new(text).is_ok_and(|pattern| pattern.matches(name));
        if !names.iter().any(|name| matches(&name)) {
            let error = Diagnostic::error(format!("no target matches `{text}`"));
            return Err(error.suggest(text, names.iter().map(String::as_str)).into());
        }
        let new =
            Vec::from_iter(names.iter().filter(matches).filter(|it| !chosen.contains(it)).cloned());
        chosen.extend(new);
    }
    Ok(chosen)
}

fn owned_by_controller(plan: &PlanFile) -> Option<Diagnostic> {
    let installer = emit::installer(plan.output);
    let status = (installer.controller.as_ref()?.status)(plan);
    let which =
        plan.target.as_ref().map_or("this bundle".into(), |name| format!("the bundle of `{name}`"));
    let error =
        Diagnostic::error(format!("{} owns {which}, and installs it from git", installer.name));
    Some(
        error.help(format!(
            "run `tierup build` and commit the result; `{status}` shows how it stands"
        )),
    )
}
