//! Compares the values and settings of a release, and finds the lines that set them.

use tierup_lang::{Citations, Map, Release, Result, Value};

use super::fields::{self, Difference, Step};
use super::plan::ReleasePair;
use super::release_side::ReleaseSide;
use super::side::{Side, Snapshot};
use crate::passthrough::Passthrough;

/// Only said to change: long derived lists, and digests, which would let a reader test guesses.
pub const OPAQUE: [&str; 5] = ["apis", "chart", "crds", "helmfile_files", "patches"];

/// What the release's hash covers, with its values in place of their digest.
pub fn of(version: ReleaseSide) -> Result<Value> {
    let mut listed = version.entry.inputs.list();
    let crds = ["removed_crds", "skip_crds", "crd_release"].map(|name| listed.remove(name));
    listed.insert("crds".into(), serde_json::json!(crds));
    for name in OPAQUE {
        listed.entry(name).and_modify(|it| *it = it.to_string().into());
    }
    let mut inputs: Map = listed.into_iter().map(|(name, it)| (name.into(), it.into())).collect();
    inputs.insert("values".into(), version.values()?);
    Ok(inputs.into())
}

/// `listed`, from `of`, with what `helmfile.set` and its files add to the values.
pub fn with_set_values(version: ReleaseSide, mut listed: Value) -> Result<Value> {
    let inputs = &version.entry.inputs;
    let helmfile = match (version.snapshot, declared(version)) {
        (Snapshot::Built { folder, .. }, _) => Passthrough::in_bundle(folder, &inputs.helmfile)?,
        (_, release) => release.map(Passthrough::of).transpose()?.unwrap_or_default(),
    };
    listed.merge(&Value::map([("values", helmfile.set_values())]));
    Ok(listed)
}

pub fn differences(pair: &ReleasePair, [old, new]: &[Value; 2]) -> Vec<Difference> {
    let mut found = fields::of_inputs(old, new);
    let is_redundant = |name: &str| match pair.entries() {
        // The release's heading shows these.
        [Some(old), Some(new)] => {
            old.inputs.chart.version != new.inputs.chart.version
                && ["chart", "link"].contains(&name)
        }
        _ => !["values", "helmfile", "patches"].contains(&name),
    };
    let is_nothing = |it: &Difference| {
        it.path.len() == 1 && it.sides().all(|side| side.as_map().is_some_and(Map::is_empty))
    };
    found.retain(|it| !it.keys().next().is_some_and(is_redundant) && !is_nothing(it));
    found
}

/// For each difference, the line that sets it: on the new side, or else on the old.
pub fn lines(sides: &[Side; 2], pair: &ReleasePair, found: &[Difference]) -> Vec<Option<String>> {
    let (mut lines, mut citations) = (vec![None; found.len()], Citations::default());
    let paths = found.iter().map(|it| it.path.iter().map_while(Step::key).collect());
    let paths: Vec<_> = paths.collect();
    for (side, version) in sides.iter().zip(pair.sides).rev() {
        let release = version.and_then(declared).filter(|_| lines.contains(&None));
        for (line, span) in
            lines.iter_mut().zip(release.iter().flat_map(|it| it.origins.of(&paths)))
        {
            *line = line.take().or_else(|| Some(side.rename(&citations.cite(&span?))));
        }
    }
    lines
}

/// `None` in a built bundle, and for a `NAME-crds` release.
fn declared(version: ReleaseSide<'_>) -> Option<&Release> {
    match version.snapshot {
        Snapshot::Compiled(bundle) => bundle.releases[&version.entry.name].declared.as_deref(),
        Snapshot::Built { .. } => None,
    }
}
