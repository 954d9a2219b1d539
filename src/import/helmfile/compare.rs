//! Compares what the two sides render. It tells where they differ, and never a value.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use tierup_lang::{Diagnostic, Result, syntax};

use super::crds::Moves;
use super::rendering::{Renderings, Side};
use crate::diff::{Delta, Manifest, Renders, remove_noise};
use crate::kube::{Document, Origin};
use crate::patch::is_restart;
use crate::text::first_few;

/// How the two renders of one release compare.
#[derive(Default)]
pub struct Compared {
    /// A line for each object that differs.
    pub lines: Vec<String>,
    /// The CRDs that only changed places.
    pub moves: Moves,
    /// Whether a patch restarts pods.
    pub restarts: bool,
}

/// The side that did not render a release, and what helmfile said.
pub struct Unrendered {
    pub side: usize,
    pub complaint: String,
}

/// `rebuilt` tells whether helmfile rebuilt a release's chart, and so may have moved its CRDs.
pub fn compare(
    sides: &[Side; 2],
    rebuilt: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, Result<Compared, Unrendered>>> {
    // One after the other, since both may run the same hooks.
    let render =
        |keys: &[String]| Result::<_>::Ok([sides[0].render(keys)?, sides[1].render(keys)?]);
    let renders = |round: &[Renderings; 2], key: &str| {
        let home = &sides[1].ids[key].namespace;
        let documents = |side: usize| {
            round[side][key].clone().map_err(|complaint| Unrendered { side, complaint })
        };
        let mut documents: [Vec<Document>; 2] = [documents(0)?, documents(1)?];
        let mut moves = Moves::default();
        if rebuilt(key) {
            moves = Moves::between(&documents);
            documents.iter_mut().flatten().for_each(|it| it.origin = Origin::Template);
        }
        let sides = documents.map(|documents| Manifest::new(home, documents));
        Ok((Renders { sides, is_handed_over: false, homes: [home.clone(), home.clone()] }, moves))
    };

    let first = render(&Vec::from_iter(sides[1].ids.keys().cloned()))?;
    let (mut findings, mut unlike) = (BTreeMap::new(), Vec::new());
    for key in sides[1].ids.keys() {
        match renders(&first, key) {
            Ok((renders, moves)) if !renders.deltas(&Default::default())?.is_empty() => {
                unlike.push((key.clone(), renders, moves));
            }
            other => {
                let same = other.map(|(_, moves)| Compared { moves, ..Compared::default() });
                findings.insert(key.clone(), same);
            }
        }
    }

    // Random values show in further rounds, each of which serves all releases that are still to judge.
    let rounds = RefCell::new(Vec::new());
    while let Some((key, first, moves)) = unlike.pop() {
        let used = Cell::new(0);
        let again = || {
            let mut rounds = rounds.borrow_mut();
            if rounds.len() == used.get() {
                let waiting = unlike.iter().map(|it| &it.0).chain([&key]).cloned();
                rounds.push(render(&Vec::from_iter(waiting))?);
            }
            let diagnostic =
                Diagnostic::error(format!("release `{key}` rendered once, and then failed"));
            Ok(renders(&rounds[used.replace(used.get() + 1)], &key).map_err(|_| diagnostic)?.0)
        };
        let (deltas, _) = remove_noise(&first, again)?;
        let restarts =
            deltas.values().flat_map(|it| &it.differences).any(|it| is_restart(&it.old, &it.new));
        let lines = deltas.into_values().filter_map(describe).collect();
        findings.insert(key, Ok(Compared { lines, moves, restarts }));
    }
    Ok(findings)
}

fn describe(delta: Delta) -> Option<String> {
    let paths = delta.differences.iter().filter(|it| !is_restart(&it.old, &it.new));
    let paths = paths.map(|it| syntax::path(&Vec::from_iter(it.keys())));
    // helmfile writes the release's namespace into plain manifests. They are the same objects.
    let paths: BTreeSet<_> = paths.filter(|path| path != "metadata.namespace").collect();
    let what = match &delta.sides {
        [Some(_), None] => "only the helmfile has it".into(),
        [None, Some(_)] => "only the bundle has it".into(),
        _ if delta.differences.is_empty() => "it moves into or out of crds/".into(),
        _ if paths.is_empty() => return None,
        _ => first_few(paths, 4),
    };
    Some(format!("{}: {what}", delta.object().id))
}
