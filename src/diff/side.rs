//! Loads the two sides of a diff: the targets of each, compiled or as they were built.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use glob::Pattern;
use tierup_lang::{Diagnostic, Error, Request, Result, Target};

use super::git::Checkout;
use super::location::{Kind, Location};
use crate::bundle::{self, Bundle, LeftBehind, OutputFolder, PlanFile};
use crate::project::Project;

/// Makes the bundles of some targets of a project.
type Compile<'a> = dyn Fn(&Project, &[Target]) -> Result<Vec<Bundle>> + 'a;

pub struct Side {
    pub label: String,
    pub targets: BTreeMap<String, Snapshot>,
    /// Targets that `-t` leaves out, but that may be a selected one under another name.
    pub unselected: BTreeMap<String, Snapshot>,
    /// Of all its targets, selected or not.
    names: BTreeSet<String>,
    /// For a recipe.
    pub project: Option<Project>,
    pub request: Request,
    kind: Kind,
    role: &'static str,
    checkout: Option<Checkout>,
    _no_build_meanwhile: Option<OutputFolder>,
}

/// One target on one side.
pub enum Snapshot {
    Compiled(Box<Bundle>),
    Built { folder: PathBuf, plan: Box<PlanFile> },
}

/// Reads both sides, and compiles those that are recipes.
pub fn load_sides(
    sources: [Location; 2],
    request: &Request,
    compile: &Compile,
) -> Result<[Side; 2]> {
    if !request.params.is_empty() && sources.iter().all(|it| matches!(it.kind, Kind::Bundles(_))) {
        return Err(Diagnostic::error("`--set` needs a recipe, and both sides are bundles").into());
    }
    let singles = sources.each_ref().map(Location::single_target);
    let mut narrowed = request.clone();
    if request.targets.is_empty() {
        narrowed.targets.extend(singles.iter().flatten().cloned());
    }
    let patterns = Error::gather(narrowed.targets.iter().map(|text| {
        let invalid =
            |cause| Diagnostic::error(format!("`{text}` is not a valid pattern: {cause}"));
        Ok(Pattern::new(text).map_err(|error| invalid(error.msg))?)
    }))?;
    let is_wanted = |name: &str| patterns.is_empty() || patterns.iter().any(|it| it.matches(name));

    let start = |Location { label, kind, checkout }, role| Side {
        label,
        targets: BTreeMap::new(),
        unselected: BTreeMap::new(),
        names: BTreeSet::new(),
        project: None,
        request: narrowed.clone(),
        kind,
        role,
        checkout,
        _no_build_meanwhile: None,
    };
    let [old, new] = sources;
    let (mut old, mut new) = (start(old, "old"), start(new, "new"));
    // One after the other, so that the second renders only what the first has not.
    old.targets = old.load(is_wanted, compile)?;
    new.targets = new.load(is_wanted, compile)?;
    old.load_renamed(&new, is_wanted, compile)?;
    new.load_renamed(&old, is_wanted, compile)?;
    let known: Vec<_> = old.names.iter().chain(&new.names).cloned().collect();
    let unmatched = patterns.iter().filter(|it| !known.iter().any(|name| it.matches(name)));
    let diagnostic = |pattern: &Pattern| {
        Diagnostic::error(format!("no target matches `{pattern}` on either side"))
            .suggest(pattern.as_str(), known.iter().map(String::as_str))
    };
    Error::unless_empty(unmatched.map(diagnostic).collect())?;
    if let [Some(before), Some(after)] = singles
        && let Some(snapshot) = old.targets.remove(&before)
    {
        old.names = [after.clone()].into();
        old.targets.insert(after, snapshot);
    }
    Ok([old, new])
}

impl Side {
    pub fn has_target(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// The selected targets, if it is a recipe.
    pub fn compiled(&self) -> impl Iterator<Item = &Bundle> {
        self.targets.values().filter_map(Snapshot::compiled)
    }

    /// What the bundle of this target remembers. For a recipe, that is the bundle beside it.
    pub fn left_behind(&self, target: &Snapshot) -> Result<LeftBehind> {
        let beside = self.project.as_ref().map(Project::bundle_folder).unwrap_or_default();
        let left_behind = match target {
            Snapshot::Built { folder, .. } => LeftBehind::read(folder),
            Snapshot::Compiled(it) => {
                LeftBehind::read(&beside.join(it.plan.target.as_deref().unwrap_or("")))
            }
        };
        left_behind.map_err(|error| self.blame(error))
    }

    /// Loads the targets that only this side has, if a selected one of `other` may be among them.
    fn load_renamed(
        &mut self,
        other: &Self,
        is_wanted: impl Fn(&str) -> bool,
        compile: &Compile,
    ) -> Result<()> {
        let is_candidate = |name: &str| !is_wanted(name) && !other.has_target(name);
        let lacks_one = other.targets.keys().any(|name| !self.has_target(name));
        if lacks_one && self.names.iter().any(|name| is_candidate(name)) {
            self.unselected = self.load(is_candidate, compile)?;
        }
        Ok(())
    }

    /// The wanted targets.
    fn load(
        &mut self,
        is_wanted: impl Fn(&str) -> bool,
        compile: &Compile,
    ) -> Result<BTreeMap<String, Snapshot>> {
        let targets = match self.kind.clone() {
            Kind::Recipe(path) => self.compile(&path, is_wanted, compile),
            Kind::Bundles(root) => self.read(&root, is_wanted),
        };
        targets.map_err(|error| self.blame(error))
    }

    fn compile(
        &mut self,
        path: &Path,
        is_wanted: impl Fn(&str) -> bool,
        compile: &Compile,
    ) -> Result<BTreeMap<String, Snapshot>> {
        let project = Project::open(path)?;
        self.names = project.recipe.target_names().into_iter().collect();
        let wanted = self.names.iter().filter(|name| is_wanted(name)).cloned().collect();
        let request = Request { targets: wanted, ..self.request.clone() };
        // With none wanted this evaluates all, since a diagnostic may be why a target is missing.
        let mut targets = project.recipe.evaluate(&request)?;
        targets.retain(|target| is_wanted(&target.name));
        let bundles = compile(&project, &targets)?;
        self.project = Some(project);
        let named = |bundle: Bundle| {
            (bundle.plan.target_name().into(), Snapshot::Compiled(Box::new(bundle)))
        };
        Ok(bundles.into_iter().map(named).collect())
    }

    fn read(
        &mut self,
        root: &Path,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Snapshot>> {
        self._no_build_meanwhile = Some(OutputFolder::for_reading(root)?);
        let mut targets = BTreeMap::new();
        for folder in if root.exists() { bundle::bundles_in(root)? } else { Vec::new() } {
            let Some(plan) = PlanFile::read(&folder)? else { continue };
            let name = plan.target_name().to_string();
            self.names.insert(name.clone());
            if !is_wanted(&name) {
                continue;
            }
            let diagnostic = |problem| {
                Diagnostic::error(format!("the bundle fails `tierup verify`: {problem}"))
                    .help("restore it, or compare with the revision that it was built from")
            };
            Error::unless_empty(bundle::verify(&folder, &plan)?.iter().map(diagnostic).collect())?;
            if targets.insert(name.clone(), Snapshot::Built { folder, plan: plan.into() }).is_some()
            {
                let cause = format!("{} holds two bundles of target `{name}`", root.display());
                return Err(Diagnostic::error(cause).help("name one of their folders").into());
            }
        }
        Ok(targets)
    }

    /// With the user's paths for those of a scratch folder.
    pub fn rename(&self, text: &str) -> String {
        self.checkout.as_ref().map_or_else(|| text.into(), |checkout| checkout.rename(text))
    }

    /// Names the side. Lines are cited and never shown: any may hold a credential, and CI logs this.
    pub fn blame(&self, error: Error) -> Error {
        Error(crate::secrets::mask_quotations(&error.0)).map(|diagnostic| {
            let places = diagnostic.labels.iter().map(|(span, text)| match text.is_empty() {
                true => format!("at {span}"),
                false => format!("at {span}: {text}"),
            });
            let notes = places.chain(diagnostic.notes.iter().cloned());
            let message = self.rename(&diagnostic.message);
            Diagnostic {
                message: format!("on the {} side ({}): {message}", self.role, self.label),
                labels: Vec::new(),
                notes: notes.map(|note| self.rename(&note)).collect(),
                help: diagnostic.help.iter().map(|help| self.rename(help)).collect(),
                is_warning: diagnostic.is_warning,
                ..diagnostic
            }
        })
    }
}

impl Snapshot {
    /// `None` for a bundle that was built before.
    pub fn compiled(&self) -> Option<&Bundle> {
        match self {
            Self::Compiled(bundle) => Some(bundle),
            Self::Built { .. } => None,
        }
    }

    pub fn plan(&self) -> &PlanFile {
        match self {
            Self::Compiled(bundle) => &bundle.plan,
            Self::Built { plan, .. } => plan,
        }
    }
}
