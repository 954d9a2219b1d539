//! Imports a helmfile, as the real helmfile evaluates it.

mod arrange;
mod chart;
mod check;
mod compare;
mod crds;
mod environments;
mod evaluator;
mod hide;
mod hooks;
mod input;
mod masks;
mod overlay;
mod patches;
mod release;
mod rendering;
mod sandbox;
mod snapshot;
mod sources;
mod state;
mod stubs;
mod templates;
mod tool;

use std::collections::HashMap;

use tierup_base::paths;
use tierup_cache::locked;
use tierup_lang::{Diagnostic, Result, Value};

use super::{Draft, Folder, print};
pub use check::Verdict;
use crds::Moves;
use hide::StandIns;
use input::Input;
pub use input::Options;
use masks::{Masks, View};
use release::{Converted, Evaluation};

pub struct Import<'a> {
    draft: Draft,
    input: Input<'a>,
    /// These three are by target.
    releases: Vec<Vec<Converted>>,
    stand_ins: Vec<StandIns>,
    moves: Vec<HashMap<String, Moves>>,
    repositories: Vec<Value>,
}

impl Import<'_> {
    /// The recipe so far. Until the check has found a patched chart's CRDs, it assumes that they move.
    pub fn draft(&self) -> Draft {
        let mut draft = self.draft.clone();
        for (target, moves) in draft.targets.iter_mut().zip(&self.moves) {
            for block in target.releases.iter_mut().filter(|block| crds::is_rebuilt(block)) {
                moves.get(&block.key).unwrap_or(&Moves::UNKNOWN).make_safe(block, &mut draft.notes);
            }
        }
        draft
    }
}

pub fn import<'a>(options: &'a Options, folder: &Folder) -> Result<Import<'a>> {
    let mut input = Input::new(options)?;
    let (Evaluation { mut releases, mut draft, mut repositories, .. }, control) = loop {
        if !options.write_all {
            input.masks = Masks::new(&input.sources.variables, &options.write_env);
        }
        let needs_control = !options.write_all || input.sources.calls(&sources::SECRET_READERS);
        let run = |view| environments::evaluate(&input, view, &folder.absolute);
        let (masked, control) =
            rayon::join(|| run(View::Masked), || needs_control.then(|| run(View::Control)));
        let (known, wanted) = (input.sources.files.len(), locked(&input.wanted).split_off(0));
        wanted.iter().for_each(|path| input.sources.add(path, false));
        if input.sources.files.len() == known {
            break (masked?, control.transpose()?);
        }
    };
    let mut stand_ins = vec![StandIns::new(); releases.len()];
    for (at, control) in control.iter().flat_map(|it| &it.releases).enumerate() {
        stand_ins[at] = hide::hide(&mut releases[at], control, &input, &mut draft.notes)?;
    }
    let origin = paths::relative(&folder.absolute, &input.file);
    draft.title = format!("Imported from {}.", origin.escape_debug());
    draft.sources.extend(input.sources.seen.iter().cloned());
    draft.holds_secrets = options.write_all || !options.write_env.is_empty();
    let is_unset = |name: &&String| std::env::var_os(name).is_none_or(|value| value.is_empty());
    for name in input.sources.variables.iter().filter(is_unset) {
        let what =
            "these variables are not set, so the recipe holds what templates give without them";
        draft.notes.remark(what, name);
    }
    let names = input.environments.iter().map(|name| input.has_targets().then(|| name.clone()));
    arrange::arrange(&mut releases, names.collect(), &mut draft)?;
    if options.check && !options.trust {
        snapshot::require_inert(&releases, &repositories)?;
        repositories = snapshot::repositories_to_add(&repositories)?;
    }
    let has_stand_in = |bytes: &[u8]| stubs::has_stand_in(&String::from_utf8_lossy(bytes));
    if let Some((path, _)) = print::files(&draft)?.iter().find(|it| has_stand_in(it.1)) {
        let error = Diagnostic::error(format!("{path} would hold a stand-in for a hidden value"));
        return Err(error.help(format!("to have the value written, {}", input.remedy())).into());
    }
    let moves = vec![HashMap::new(); releases.len()];
    Ok(Import { draft, input, releases, stand_ins, moves, repositories })
}
