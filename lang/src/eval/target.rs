//! Evaluates targets. A release made of the same param-free sections is merged only once.

use std::collections::HashMap;
use std::sync::Arc;

use super::budget::{Budget, check_part};
use super::claim::Layer;
use super::expression::Stop;
use super::links::{Linker, Presence};
use super::merge::{self, HOW_TO_BREAK_TIE};
use super::params::Given;
use super::program::{Head, Owner, Section};
use super::scope::unique_id;
use super::view::TargetView;
use super::{Datum, ErrorLog, Evaluator, Expander, Mode, Origins};
use crate::fields::{self, BUNDLE_FIELDS, NAMESPACE_FIELDS, RELEASE_FIELDS, names};
use crate::syntax::ast::Name;
use crate::{
    ChartSource, Diagnostic, Map, Recipe, Release, Request, Result, Span, Spanned, Target, Value,
    check, syntax,
};

impl Recipe {
    /// The targets that `request` selects, sorted by name.
    pub fn evaluate(&self, request: &Request) -> Result<Vec<Target>> {
        let (names, mut run) = (self.select(request)?, Run::new(self, request)?);
        run.linker.check_mentions(&self.expansion, &Default::default(), &mut run.evaluator);
        let targets = names.iter().map(|name| run.target(name, None));
        let targets = targets.collect::<Result<_>>()?;
        run.finish().map(|()| targets)
    }
}

/// A release's key, and the ids of its layers.
type ReleaseId = (Name, Vec<usize>);

/// One evaluation of a recipe, with the work that its targets share.
pub(crate) struct Run<'a> {
    recipe: &'a Recipe,
    evaluator: Evaluator<'a>,
    linker: Linker<'a>,
    /// Each section's layer, by the section's id. `None` if it reads params.
    layers: HashMap<usize, Option<Arc<Layer>>>,
    /// The releases that have been merged, each with its size.
    releases: HashMap<ReleaseId, (Arc<Release>, usize)>,
    /// Counts every release of every target.
    budget: Budget,
}

impl<'a> Run<'a> {
    pub fn new(recipe: &'a Recipe, request: &Request) -> Result<Self> {
        let mut evaluator = Evaluator::new(&recipe.data, &recipe.globals, recipe.errors.clone());
        let given = Vec::from_iter(recipe.expansion.targets.values().map(|target| &target.given));
        let overrides = recipe.params.overrides(&request.params, &given, &mut evaluator);
        let overrides = overrides.ok_or_else(|| evaluator.errors.to_error())?;
        let linker = Linker { recipe, overrides, surveyed: None };
        let (layers, releases, budget) = Default::default();
        Ok(Self { recipe, evaluator, linker, layers, releases, budget })
    }

    pub fn finish(self) -> Result<()> {
        self.evaluator.errors.check()
    }

    /// Evaluates one target. With `only`, no other release is evaluated.
    pub fn target(&mut self, name: &str, only: Option<&str>) -> Result<Target> {
        let recipe = self.recipe;
        let declared = recipe.expansion.targets.get(name);
        let none = Given::new();
        let given = declared.map_or(&none, |target| &target.given);
        let arguments = recipe.params.resolve(&self.linker.overrides, given);
        self.evaluator.errors.target = declared.map(|_| name.into());
        self.evaluator.enter_target(&arguments);
        for error in recipe.params.lacking(&arguments, declared.is_some()) {
            self.evaluator.errors.doubt(error);
        }
        let params = arguments.constants.iter().map(|text| Value::NODE_BYTES + text.len());
        self.spend(params.sum(), &recipe.start())?;
        let own = Expander::new(&mut self.evaluator, &recipe.params, Mode::Target(&arguments))
            .deferred(&recipe.expansion, &recipe.expansion.deferred(name, &arguments))
            .ok_or_else(|| self.evaluator.errors.to_error())?;
        let programs = recipe.expansion.programs(name).chain(own.programs(name)).collect();
        let mut view = TargetView::new(programs, &arguments);

        let layers = self.layers(&view.sections(&[Owner::Bundle]), BUNDLE_FIELDS);
        self.spend(size(&layers), &recipe.start())?;
        let merged = self.merge(layers, "bundle", &recipe.start())?;
        let bundle = fields::bundle(&merged.datum, self.recipe, &mut self.evaluator.errors);

        let (mut presence, mut present, mut companions) =
            (Presence::default(), Vec::new(), Vec::new());
        for (key, heads) in view.heads(|program| &program.releases) {
            if let Some(drop) = self.winning_drop(key, &heads, &view) {
                presence.dropped.insert(key.clone(), drop);
                continue;
            }
            let component = self.component(key, &heads);
            let owners = [Owner::Component(component.clone()), Owner::Release(key.clone())];
            let is_asked_for =
                |name| own.companions.contains(name) || recipe.expansion.companions.contains(name);
            if (is_asked_for(key) || is_asked_for(&component))
                && self.is_installed(&view.sections(&owners))
            {
                companions.extend([key.clone(), component.clone()]);
            }
            present.push((key, heads[0], component, owners));
        }
        view.companions.extend(companions);
        present.retain(|(key, ..)| only.is_none_or(|only| only == &***key));
        for (key, head, component, owners) in present {
            let (release, bytes) = self.release(head, &view.sections(&owners))?;
            self.spend(bytes, &release.span)?;
            let fields = &release.origins.datum;
            self.evaluator.errors.extend(fields::unread_errors(&release, fields, &bundle));
            presence.releases.insert(key.to_string(), release);
            if component != *key {
                presence.instances.entry(component).or_default().push(key.clone());
            }
        }
        let mut releases = match only {
            Some(_) => presence.releases,
            None => self.linker.link(&presence, &own, &mut self.evaluator),
        };
        for (name, heads) in view.heads(|program| &program.namespaces) {
            let release =
                self.namespace(heads[0], &view.sections(&[Owner::Namespace(name.clone())]))?;
            if let Some(other) = releases.insert(release.key.clone(), release.clone()) {
                let message = format!(
                    "the namespace `{name}` needs the name `{}` for its release",
                    other.key
                );
                let error = Diagnostic::error(message).at(&other.span).at(&release.span);
                self.evaluator
                    .errors
                    .push(error.help("rename the block, and keep its Helm release with `name`"));
            }
        }
        self.evaluator.errors.extend(names::clashes(releases.values()));
        self.linker.check_mentions(&own, &own, &mut self.evaluator);
        self.evaluator.errors.target = None;
        Ok(Target { name: name.into(), declared: declared.is_some(), bundle, releases })
    }

    fn spend(&mut self, bytes: usize, span: &Span) -> Result<()> {
        let spent = self.budget.spend(bytes, "the releases of the selected targets", span);
        self.within_limits(spent)
    }

    /// Past a limit the run ends at once, with the errors found so far.
    fn within_limits(&mut self, checked: Result<()>) -> Result<()> {
        match self.evaluator.errors.keep(checked) {
            Some(()) if !self.evaluator.budget.is_exhausted() => Ok(()),
            _ => self.evaluator.errors.check(),
        }
    }

    /// The `drop` that removes the release, if one does.
    fn winning_drop(&mut self, key: &Name, heads: &[&Head], view: &TargetView) -> Option<Span> {
        let drops = view.drops(key);
        let drop = unbeaten(&drops, heads).next()?;
        let Some(release) = unbeaten(heads, &drops).next() else { return Some(drop.span.clone()) };
        self.tie(&format!("`{key}` is both released and dropped"), &drop.span, &release.span);
        None
    }

    fn component(&mut self, key: &Name, heads: &[&Head]) -> Name {
        let based: Vec<&Head> = heads.iter().copied().filter(|head| head.from.is_some()).collect();
        let bases: Vec<&Spanned<Name>> =
            unbeaten(&based, &based).flat_map(|head| &head.from).collect();
        let Some(first) = bases.first() else { return key.clone() };
        if let Some(other) = bases.iter().find(|other| other.value != first.value) {
            self.tie(&format!("`{key}` starts from two components"), &first.span, &other.span);
        }
        first.value.clone()
    }

    fn tie(&mut self, what: &str, one: &Span, other: &Span) {
        let error = Diagnostic::error(format!("{what}, and neither wins"));
        self.evaluator.errors.push(error.at(one).at(other).help(HOW_TO_BREAK_TIE));
    }

    fn release(&mut self, head: &Head, sections: &[Arc<Section>]) -> Result<(Arc<Release>, usize)> {
        let layers = self.layers(sections, RELEASE_FIELDS);
        let identity = (head.name.clone(), layers.iter().map(|layer| layer.id).collect());
        if let Some((release, bytes)) = self.releases.get(&identity)
            && release.span.contains(&head.span)
        {
            return Ok((release.clone(), *bytes));
        }
        // A misspelt `from` is reported where names are checked.
        let components = &self.recipe.expansion.components;
        let is_whole = head.from.as_ref().is_none_or(|from| components.contains(&from.value))
            && !self.evaluator.errors.in_doubt
            && !layers.iter().any(|layer| layer.has_error);
        let (bytes, reports) = (size(&layers), self.evaluator.errors.reports);
        let origins = &self.merge(layers, &syntax::key(&head.name), &head.span)?;
        let (key, head, recipe) = (&head.name, &head.span, self.recipe);
        let block = fields::Block { key, head, is_whole, recipe, origins };
        let release = Arc::new(block.release(&mut self.evaluator.errors));
        let bytes = bytes + size_of_files(&release);
        // One with an error is merged again for each target, so that the error names them all.
        if self.evaluator.errors.reports == reports {
            self.releases.insert(identity, (release.clone(), bytes));
        }
        Ok((release, bytes))
    }

    /// False for a release that is to be uninstalled. Its errors are reported when it is merged whole.
    fn is_installed(&mut self, sections: &[Arc<Section>]) -> bool {
        let layers = self.layers(sections, RELEASE_FIELDS);
        let edits = layers.iter().flat_map(|it| &it.edits).filter(|it| &*it.path[0] == "helmfile");
        let merged = merge::merge(edits, "", &mut ErrorLog::default());
        merged.is_none_or(|fields| fields.value["helmfile"]["installed"] != false.into())
    }

    fn namespace(&mut self, head: &Head, sections: &[Arc<Section>]) -> Result<Arc<Release>> {
        let layers = self.layers(sections, NAMESPACE_FIELDS);
        self.spend(size(&layers), &head.span)?;
        let origins = &self.merge(layers, &format!("namespace {}", head.name), &head.span)?;
        let (key, head, recipe) = (&head.name, &head.span, self.recipe);
        let block = fields::Block { key, head, is_whole: true, recipe, origins };
        Ok(Arc::new(block.namespace(&mut self.evaluator.errors)))
    }

    fn merge(&mut self, layers: Vec<Arc<Layer>>, owner: &str, head: &Span) -> Result<Origins> {
        self.within_limits(check_part(size(&layers), "the values given to this block", head))?;
        let edits = layers.iter().flat_map(|layer| &layer.edits);
        let datum = merge::merge(edits, owner, &mut self.evaluator.errors);
        Ok(Origins { datum: datum.unwrap_or_else(|| Datum::new(Map::new().into(), head)), layers })
    }

    fn layers(&mut self, sections: &[Arc<Section>], fields: &[&str]) -> Vec<Arc<Layer>> {
        let layer = |section: &Arc<Section>| {
            let shared = self.layers.entry(section.id).or_insert_with(|| {
                self.evaluator.without_params(|evaluator| layer(evaluator, section, fields))
            });
            shared.clone().or_else(|| layer(&mut self.evaluator, section, fields))
        };
        sections.iter().filter_map(layer).collect()
    }
}

/// Evaluates a section. `None` if it reads a param, and no target is being evaluated.
fn layer(evaluator: &mut Evaluator, section: &Section, known: &[&str]) -> Option<Arc<Layer>> {
    let mut layer = Layer { id: unique_id(), ..Layer::default() };
    for (assignment, scope) in &section.assignments {
        let edit = match check::field_error(assignment, known) {
            Some(_) => Err(Stop::Reported),
            None => evaluator.edit(assignment, scope, section.block, &section.rank),
        };
        match edit.and_then(|edit| evaluator.checked(fields::adding_up(edit))) {
            Ok(edit) => {
                layer.bytes += edit.bytes;
                layer.edits.push(edit);
            }
            Err(Stop::Reported) => layer.has_error = true,
            Err(Stop::Varies(_)) => return None,
        }
    }
    Some(Arc::new(layer))
}

fn size(layers: &[Arc<Layer>]) -> usize {
    /// What a block costs to hold, however little it sets.
    const BLOCK_BYTES: usize = 256;
    BLOCK_BYTES + layers.iter().map(|layer| layer.bytes).sum::<usize>()
}

/// The size of a release's manifests and patches.
fn size_of_files(release: &Release) -> usize {
    let manifests = match &release.chart.value {
        ChartSource::Manifests(files) => files.iter().map(|file| file.text.len()).sum(),
        _ => 0,
    };
    manifests + release.patches.iter().map(|patch| fields::patch_size(patch)).sum::<usize>()
}

fn unbeaten<'h>(heads: &[&'h Head], rivals: &[&Head]) -> impl Iterator<Item = &'h Head> {
    heads.iter().copied().filter(|head| !rivals.iter().any(|rival| rival.rank.beats(&head.rank)))
}
