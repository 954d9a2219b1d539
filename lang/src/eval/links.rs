//! Checks the names by which statements and releases refer to releases.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use glob::Pattern;

use super::params::Given;
use super::{Evaluator, Expander, Expansion, Mode};
use crate::fields::names;
use crate::files::is_glob;
use crate::syntax::ast::Name;
use crate::{Diagnostic, Recipe, Release, Span, Spanned, fields, syntax};

type Releases = BTreeMap<String, Arc<Release>>;

/// The releases of one target.
#[derive(Default)]
pub(super) struct Presence {
    pub releases: Releases,
    /// For each component, the keys of the releases that start `from` it under another name.
    pub instances: HashMap<Name, Vec<Name>>,
    /// The releases that are left out, each with the `drop` that won.
    pub dropped: HashMap<Name, Span>,
}

/// Looks names up in a recipe. In its methods, `own` is what one target's deferred statements add.
pub(super) struct Linker<'a> {
    pub recipe: &'a Recipe,
    /// From `--set`.
    pub overrides: Given,
    /// What statements that depend on params declare in any target. Worked out when first needed.
    pub surveyed: Option<BTreeSet<Name>>,
}

impl Linker<'_> {
    /// Checks `needs`, and narrows `after` and its like to the releases that are present.
    pub fn link(&mut self, present: &Presence, own: &Expansion, eval: &mut Evaluator) -> Releases {
        let mut releases = present.releases.clone();
        let is_present = |name: &Spanned<String>| present.releases.contains_key(&name.value);
        for release in releases.values_mut() {
            for name in release.needs.iter().filter(|name| !is_present(name)) {
                let needs = format!("`{}` needs `{}`", release.key, name.value);
                let or_after = "or use `after`, which applies only where both are present";
                if let Some(drop) = present.dropped.get(name.as_str()) {
                    let error = Diagnostic::error(format!("{needs}, which is dropped"));
                    let help = format!("drop `{}` too, {or_after}", release.key);
                    eval.errors.push(error.at(&name.span).label(drop, "dropped here").help(help));
                } else if self.check_declared(name, &name.span, own, eval) && !eval.errors.in_doubt
                {
                    let message = format!("{needs}, which is not released here");
                    let mut error = Diagnostic::error(message).at(&name.span);
                    if let Some(elsewhere) = self.recipe.expansion.releases.get(name.as_str()) {
                        error = error.label(elsewhere, "this does not apply");
                    }
                    let help = format!("add `release {} {{}}`, {or_after}", syntax::key(name));
                    eval.errors.push(error.help(help));
                }
            }
            let lists = [&release.after, &release.before, &release.not_after];
            let narrowed = lists.map(|names| self.narrow(&release.key, names, present, own, eval));
            let values =
                |names: &[Spanned<String>]| Vec::from_iter(names.iter().map(|it| it.value.clone()));
            if narrowed.iter().zip(lists).any(|(new, old)| values(new) != values(old)) {
                let release = Arc::make_mut(release);
                [release.after, release.before, release.not_after] = narrowed;
            }
        }
        releases
    }

    /// Those of the names in a list of the release `key` that are present.
    fn narrow(
        &mut self,
        key: &str,
        names: &[Spanned<String>],
        present: &Presence,
        own: &Expansion,
        eval: &mut Evaluator,
    ) -> Vec<Spanned<String>> {
        let mut narrowed = Vec::new();
        for name in names {
            let is_builtin = self.recipe.is_builtin(&name.span);
            if present.releases.contains_key(&name.value) {
                narrowed.push(name.clone());
            } else if !is_builtin {
                self.check_declared(name, &name.span, own, eval);
            }
            // A built-in cannot know the names under which other built-ins are released.
            let instances = present.instances.get(name.as_str()).filter(|_| is_builtin);
            for key in instances.into_iter().flatten() {
                narrowed.push(Spanned { value: key.to_string(), span: name.span.clone() });
            }
        }
        narrowed.retain(|name| name.value != key);
        fields::sorted(narrowed)
    }

    /// Checks the names after `amend`, `drop`, `with` and `from` in `statements`.
    pub fn check_mentions(
        &mut self,
        statements: &Expansion,
        own: &Expansion,
        eval: &mut Evaluator,
    ) {
        for name in &statements.changed {
            match names::glob(name) {
                Ok(glob) if is_glob(name) => self.check_matched(&glob, &name.span, own, eval),
                _ => _ = self.check_declared(name, &name.span, own, eval),
            }
        }
        let components = &self.recipe.expansion.components;
        for name in statements.bases.iter().filter(|name| !components.contains(&name.value)) {
            if !own.components.contains(&name.value) && !self.survey(eval).contains(&name.value) {
                let error = Diagnostic::error(format!("no component is named `{}`", name.value));
                let error = self.recipe.hint_at_registry(error.at(&name.span), name);
                eval.errors.push(error.suggest(name, components.iter().map(|known| &**known)));
            }
        }
    }

    fn check_matched(&mut self, glob: &Pattern, at: &Span, own: &Expansion, eval: &mut Evaluator) {
        let shared = &self.recipe.expansion;
        let matches = |name: &Name| glob.matches(name);
        let is_matched = |it: &Expansion| it.is_partial || it.releases.keys().any(matches);
        let is_surveyed = |name: &Name| matches(name) && !shared.components.contains(name);
        if !is_matched(shared) && !is_matched(own) && !self.survey(eval).iter().any(is_surveyed) {
            let error = Diagnostic::error(format!("no release matches `{glob}`")).at(at);
            eval.errors
                .push(error.help("`*` stands for any text in the name of a release's block"));
        }
    }

    /// Whether anything declares `name`. If not, that is reported.
    fn check_declared(
        &mut self,
        name: &str,
        at: &Span,
        own: &Expansion,
        eval: &mut Evaluator,
    ) -> bool {
        let shared = &self.recipe.expansion;
        if shared.may_declare(name) || own.may_declare(name) || self.survey(eval).contains(name) {
            return true;
        }
        let releases = shared.releases.keys().chain(own.releases.keys()).chain(self.survey(eval));
        let known = releases.chain(&shared.components).map(|known| &**known);
        let error = Diagnostic::error(format!("no release is named `{name}`"));
        eval.errors.push(error.at(at).suggest(name, known));
        false
    }

    /// What each target declares, with and without `--set`, and what any branch does by default.
    fn survey(&mut self, eval: &Evaluator) -> &BTreeSet<Name> {
        let Recipe { params, expansion, .. } = self.recipe;
        self.surveyed.get_or_insert_with(|| {
            let (mut names, mut evaluator, none) = (BTreeSet::new(), eval.alone(), Given::new());
            let overrides = Some(&self.overrides).filter(|given| !given.is_empty());
            let targets = expansion.targets.iter().map(|(name, own)| (Some(name), &own.given));
            for (target, given) in targets.chain([(None, &none)]) {
                for overrides in [&none].into_iter().chain(overrides) {
                    let arguments = params.resolve(overrides, given);
                    evaluator.enter_target(&arguments);
                    let deferred = match target {
                        Some(name) => expansion.deferred(name, &arguments),
                        None => expansion.shared.deferred.all().collect(),
                    };
                    let expander = Expander::new(&mut evaluator, params, Mode::Survey);
                    let Some(found) = expander.deferred(expansion, &deferred) else { return names };
                    names.extend(found.releases.into_keys().chain(found.components));
                }
            }
            names
        })
    }
}
