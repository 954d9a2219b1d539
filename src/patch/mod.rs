//! Patches a chart's objects without freezing the chart.
//!
//! A patch is compiled to plain steps. They run here on a render, which finds the targets and the
//! mistakes, and again at install time, in a wrapper around each template that yields a target.

mod checksums;
mod crds;
mod json;
mod matches;
mod merge;
mod patcher;
mod proof;
mod run;
mod select;
mod sources;
mod step;
#[cfg(test)]
mod tests;
mod unseen;
mod upgrade;
mod wrapper;

use tierup_lang::{Error, Patch, Result, Spanned, Value};
use tierup_registry::Chart;

use crate::kube::{Document, open_list};
use crate::template::starting_with;
use crate::text::prefixed;
pub use checksums::{CHECKSUM_SUFFIX, is_restart};
pub use json::enclosing;
use matches::Matches;
use patcher::{Patcher, Trace};
pub use select::{Identity, may_select_crds};

#[derive(Debug)]
pub struct Patched {
    pub chart: Chart,
    /// The render of the patched chart.
    pub documents: Vec<Document>,
}

/// Builds the patched chart, and proves that it renders what the patches mean.
/// `render` is `helm template --include-crds` with the release's values, and `documents` is what it
/// gives for `chart`. It is called once, and up to seven times where a checksum may cover a target, or
/// where targets differ on upgrade or from one render to the next.
pub fn apply(
    chart: &Chart,
    documents: Vec<Document>,
    namespace: &str,
    patches: &[Spanned<Patch>],
    render: &(dyn Fn(&Chart) -> Result<Vec<Document>> + Sync),
) -> Result<Patched> {
    let patcher = Patcher::new(namespace, patches)?;
    if patches.is_empty() {
        return Ok(Patched { chart: chart.clone(), documents });
    }
    let patches = &[patches, &checksums::patches(chart, &documents, patcher, render)].concat();
    let patcher = patcher.with_checksums(patches);
    let install = Matches::of(documents, patcher)?;
    let wrap = |mut rules| {
        unseen::add_rules(&mut rules, chart, &install.documents, patcher);
        wrapper::wrap(chart, rules, patcher)
    };

    let mut renders = vec![&install];
    let mut rules = matches::rules(chart, &renders);
    let mut upgrade = None;
    // Some charts cannot render an upgrade without a cluster. Their wrappers still check it there.
    if upgrade::may_matter(chart, patches, matches::matched(&rules).len() == patches.len())
        && let Ok(documents) = render(&starting_with(chart, upgrade::AS_UPGRADE))
    {
        upgrade = Some(Matches::of(documents, patcher).map_err(on_upgrade)?);
        renders.extend(&upgrade);
        rules = matches::rules(chart, &renders);
    }
    // An object that cannot be read is no candidate for a suggestion.
    let objects = install.documents.iter().flat_map(Document::objects).flatten();
    patcher.require_matches(&matches::matched(&rules), objects)?;

    let mut wrapped = wrap(rules)?;
    let mut rendered = render(&wrapped.traced_chart);
    if rendered.is_err() {
        // A key that the steps rely on may be random. Another render tells which.
        let again = Matches::of(render(chart)?, patcher)?;
        renders.push(&again);
        wrapped = wrap(matches::rules(chart, &renders))?;
        rendered = render(&wrapped.traced_chart);
    }

    let prove = |rendered: Result<_>, plain| {
        let rendered = rendered.map_err(|error| patcher.blame(0..patches.len(), error));
        let proved = rendered.and_then(|found| proof::check(found, plain, &wrapped, patcher));
        proved.map_err(|error| error.map(|it| prefixed("cannot patch the chart faithfully", it)))
    };
    let documents = prove(rendered, &install)?;
    if let Some(upgrade) = &upgrade {
        prove(render(&starting_with(&wrapped.traced_chart, upgrade::AS_UPGRADE)), upgrade)
            .map_err(on_upgrade)?;
    }
    Ok(Patched { chart: wrapped.chart, documents })
}

/// Patches objects that no template makes, such as those of `manifests`. Lists stay lists.
pub fn apply_to_objects(
    objects: Vec<Value>,
    namespace: &str,
    patches: &[Spanned<Patch>],
) -> Result<Vec<Value>> {
    let patcher = Patcher::new(namespace, patches)?;
    let mut trace = Trace::default();
    let patched = patcher.documents(objects.clone(), &mut trace)?;
    let matched = trace.hits.iter().map(|hit| hit.target.patch).collect();
    patcher.require_matches(&matched, objects.into_iter().flat_map(open_list))?;
    Ok(patched)
}

/// The object after each patch that selects it, with that patch's position. It ends where one fails
/// or deletes the object.
pub fn history(object: &Value, namespace: &str, patches: &[Spanned<Patch>]) -> Vec<(usize, Value)> {
    let mut states = Vec::<(usize, Value)>::new();
    let mut identity = Identity::of(object, namespace);
    for (position, patch) in patches.iter().enumerate() {
        if !identity.matches(&patch.selector) {
            continue;
        }
        let before = states.last().map_or(object, |(_, state)| state).clone();
        let patched = apply_to_objects(vec![before], namespace, std::slice::from_ref(patch));
        let Some(after) = patched.ok().and_then(|mut it| it.pop()) else { break };
        identity = Identity::of(&after, namespace);
        states.push((position, after));
    }
    states
}

fn on_upgrade(error: Error) -> Error {
    error.map(|error| error.note("this is what the chart renders on upgrade"))
}
