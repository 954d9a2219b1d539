//! Takes every environment from helmfile's files to converted releases, in one view.

use std::path::Path;

use tierup_cache::locked;
use tierup_lang::{Error, Result};

use super::evaluator::Evaluator;
use super::input::Input;
use super::masks::View;
use super::release::{Converter, Evaluation};
use super::state::State;
use super::{templates, tool};
use crate::import::draft::{Block, Notes, text};

/// More than there are cores: helmfile spends much of its short run waiting.
const ENVIRONMENTS_AT_ONCE: usize = 16;

/// The result is void if the run added a new file to `input.wanted`.
pub fn evaluate(input: &Input, view: View, output: &Path) -> Result<Evaluation> {
    let mut evaluator = Evaluator::new(input, view, output)?;
    let run = |names: &[String]| {
        tool::side_by_side(names.iter().collect(), |name| evaluator.states(name))
    };
    let runs = input.environments.chunks(ENVIRONMENTS_AT_ONCE).flat_map(run);
    let mut environments = Error::gather(runs)?;
    for (states, name) in environments.iter().zip(&input.environments) {
        let named = states.iter().flat_map(|state| state.named_files(name));
        locked(&input.wanted).extend(named.filter(|path| !evaluator.is_fetched(path)));
    }
    templates::render(&mut evaluator, &mut environments)?;
    let (mut evaluation, mut notes) = <(Evaluation, Notes)>::default();
    for (states, environment) in environments.iter().zip(&input.environments) {
        evaluation.repositories.extend(states.iter().flat_map(State::repositories));
        let mut releases = Vec::new();
        for state in states {
            state.note_omissions(environment, &mut notes);
            for (spec, rendered) in &state.releases {
                let converter = Converter {
                    evaluator: &evaluator,
                    evaluation: &mut evaluation,
                    notes: &mut notes,
                    environment,
                    state,
                    spec,
                    rendered,
                    name: text(&spec["name"]),
                    block: Block::new(""),
                    repository: None,
                };
                releases.push(converter.convert());
            }
        }
        let releases = Error::gather(releases).map_err(|error| evaluator.describe(error))?;
        evaluation.releases.push(releases);
    }
    for (note, subjects) in notes.0 {
        let subjects = subjects.iter().map(|subject| input.masks.describe(subject));
        evaluation.draft.notes.0.insert(note, subjects.collect());
    }
    Ok(evaluation)
}
