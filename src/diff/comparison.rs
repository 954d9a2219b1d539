//! Compares two versions of one release. What it finds is not yet masked.

use std::collections::HashSet;
use std::sync::Arc;

use memchr::memmem;
use tierup_lang::{Map, Result, Value};
use tierup_registry::{ResolvedChart, Resolver};

use super::charts::Charts;
use super::definitions::Definitions;
use super::fields::{Difference, leaves};
use super::manifest::{Manifest, Object, Part};
use super::objects::{Delta, Deltas, Renders};
use super::plan::ReleasePair;
use super::release_side::{BuiltFacts, ReleaseSide};
use super::secrets::{self, Evidence, Secrets};
use super::side::{Side, Snapshot};
use super::{inputs, noise};
use crate::compile::Compiler;
use crate::hazard::{Allow, ObjectContent};
use crate::helm::{Detail, Invocation, SCHEMA_STUB};
use crate::inspect::{Renderer, can_vary};
use crate::secrets::{Given, Ledger, SecretTemplates};
use crate::template::calls_lookup;

pub struct Options<'a> {
    /// Shows whole CRD schemas, and the bodies of added and removed objects.
    pub full: bool,
    pub allow: &'a [Allow],
    /// Fetches the charts that a built bundle links to.
    pub resolver: &'a Resolver,
}

/// What the comparisons of all releases share.
pub struct Context<'a> {
    renderer: &'a Renderer,
    ledger: &'a Ledger,
    sides: &'a [Side; 2],
    charts: Charts<'a>,
    definitions: Definitions,
    full: bool,
}

#[derive(Default)]
pub struct Comparison {
    pub inputs: Vec<Difference>,
    pub objects: Vec<Delta>,
    pub noise: usize,
    /// For the hazards, which span releases.
    pub fields: [Vec<ObjectContent>; 2],
    pub built_facts: [Option<BuiltFacts>; 2],
    pub secrets: Secrets,
}

/// Renders the two sides of a pair. One that is absent or uninstalled gives no object.
struct PairRenderer<'a> {
    context: &'a Context<'a>,
    pair: &'a ReleasePair<'a>,
    sides: [Option<(Arc<ResolvedChart>, Invocation)>; 2],
}

impl<'a> Context<'a> {
    pub fn new(compiler: &'a Compiler, sides: &'a [Side; 2], options: &Options<'a>) -> Self {
        let charts = Charts::new(options.resolver);
        Self {
            renderer: &compiler.renderer,
            ledger: &compiler.ledger,
            sides,
            charts,
            definitions: Definitions::default(),
            full: options.full,
        }
    }

    /// Does `work` for each side, both at once, and names the side and the release in a failure.
    fn both<T: Send>(&self, key: &str, work: impl Fn(usize) -> Result<T> + Sync) -> Result<[T; 2]> {
        let run = |side: usize| {
            let blame =
                |error: tierup_lang::Error| error.map(|it| it.note(format!("in release `{key}`")));
            work(side).map_err(|error| self.sides[side].blame(blame(error)))
        };
        let (old, new) = rayon::join(|| run(0), || run(1));
        Ok([old?, new?])
    }
}

impl Comparison {
    pub fn of(pair: &ReleasePair, context: &Context) -> Result<Self> {
        let listed = |side: usize| pair.sides[side].map_or(Ok(Map::new().into()), inputs::of);
        let listed: [Value; 2] = context.both(pair.key, listed)?;
        let mut comparison = Self { inputs: inputs::differences(pair, &listed), ..Self::default() };
        let given = context.both(pair.key, |side| match pair.sides[side] {
            Some(version) => inputs::with_set_values(version, listed[side].clone()),
            None => Ok(listed[side].clone()),
        })?;
        let Some(renderer) = PairRenderer::of(pair, context)? else {
            comparison.secrets =
                secrets::trace(&given, &comparison.inputs, &Evidence::default(), &Deltas::new())?;
            return Ok(comparison);
        };

        for (given, side) in given.iter().zip(&renderer.sides) {
            context
                .ledger
                .record(Given::Inputs(given.clone()), side.as_ref().map(|it| it.0.clone()));
        }
        let (renders, detail) = renderer.first_renders()?;
        let mut deltas = renders.deltas(&HashSet::new())?;
        let (templates, upgrades) = renderer.upgrades(&given)?;
        let manifests = renders.sides.iter().chain(upgrades.iter().flatten());
        let evidence = Evidence { renders: manifests.collect(), templates: &templates };
        comparison.secrets = secrets::trace(&given, &comparison.inputs, &evidence, &deltas)?;
        if !is_explained(&deltas, &comparison.inputs) && renderer.can_vary()? {
            (deltas, comparison.noise) = noise::remove(&renders, || renderer.render(detail))?;
        }
        comparison.built_facts = renderer.built_facts(&renders, &upgrades)?;
        let mut touched = match renders.is_handed_over {
            true => renders.touched()?,
            false => [0, 1].map(|side| deltas.values().flat_map(|it| &it.sides[side]).collect()),
        };
        if !renders.is_handed_over && !renderer.calls_lookup()? {
            // Nothing keeps a random field as it was, so the server gets just what an upgrade renders.
            let [old, new] = [&renders.sides[0], upgrades[1].as_ref().unwrap_or(&renders.sides[1])];
            for (touched, [ours, theirs]) in touched.iter_mut().zip([[old, new], [new, old]]) {
                touched.retain(|object| object.id.is_crd());
                touched.extend(
                    ours.objects(ours.parts_unlike(theirs))?
                        .into_iter()
                        .filter(|it| !it.id.is_crd()),
                );
            }
        }
        comparison.fields = renderer.fields(touched)?;
        comparison.objects = deltas.into_values().collect();
        if !context.full {
            // Their bodies are not shown, and across a fleet they would fill the memory.
            let objects = comparison.objects.iter_mut().flat_map(|delta| &mut delta.sides);
            objects.flatten().for_each(|object| object.value = Value::Null);
        }
        Ok(comparison)
    }
}

/// Whether every changed field merely took on edited values, so that none can be noise.
fn is_explained(deltas: &Deltas, inputs: &[Difference]) -> bool {
    let edited: HashSet<_> = inputs.iter().flat_map(Difference::leaves).collect();
    let is_edited = |value: &Value| leaves(value).iter().all(|leaf| edited.contains(leaf));
    let mut content = deltas.values().flat_map(Delta::content);
    content.all(|it| it.new.as_ref().or(it.old.as_ref()).is_some_and(is_edited))
}

impl<'a> PairRenderer<'a> {
    /// `None` where the charts are unread, or where nothing that changed reaches them.
    fn of(pair: &'a ReleasePair, context: &'a Context) -> Result<Option<Self>> {
        if pair.versions().any(ReleaseSide::is_unread) {
            return Ok(None);
        }
        let versions = pair.sides.map(|side| side.filter(|it| it.entry.inputs.installed()));
        let invocations = context
            .both(pair.key, |side| versions[side].map(ReleaseSide::invocation).transpose())?;
        if let ([Some(old), Some(new)], [Some(before), Some(after)]) = (versions, &invocations)
            && old.has_chart_of(new)
            && before.digest() == after.digest()
        {
            return Ok(None);
        }
        let sides = context.both(pair.key, |side| {
            let chart = versions[side].map(|it| context.charts.of(it, versions[1 - side]));
            Ok(chart.transpose()?.zip(invocations[side].clone()))
        })?;
        Ok(Some(Self { context, pair, sides }))
    }

    /// Without schemas where that hides nothing.
    fn first_renders(&self) -> Result<(Renders, Detail)> {
        let is_crd_release = self.pair.versions().any(|it| it.entry.inputs.crd_release.is_some());
        let needs_schemas = match self.pair.entries() {
            // Besides its CRDs, a name or a checksum may depend on the text that would be cut.
            [Some(old), Some(new)] => old.inputs.chart.digest != new.inputs.chart.digest,
            [None, _] => self.context.full,
            // Its CRDs may turn up in another release's `crds/`.
            [_, None] => true,
        };
        if !needs_schemas && !is_crd_release {
            let renders = self.render(Detail::WithoutSchemas)?;
            let [old, new] = &renders.sides;
            let is_cut = |part: &Part| {
                memmem::find(part.document.text.as_bytes(), SCHEMA_STUB.as_bytes()).is_some()
            };
            let mut differing = old.parts_unlike(new).into_iter().chain(new.parts_unlike(old));
            if self.pair.sides[0].is_none() || !differing.any(is_cut) {
                return Ok((renders, Detail::WithoutSchemas));
            }
        }
        Ok((self.render(Detail::Full)?, Detail::Full))
    }

    fn render(&self, detail: Detail) -> Result<Renders> {
        let sides = self.context.both(self.pair.key, |side| {
            let Some((chart, invocation)) = &self.sides[side] else {
                return Ok(Manifest::default());
            };
            let documents = self.context.renderer.render(chart, invocation, detail)?;
            Ok(Manifest::new(&invocation.namespace, documents))
        })?;
        let [old, new] = self.pair.entries().map(|entry| Some(entry?.identity()));
        let homes = [old, new].map(|it| it.map_or("", |(namespace, _)| namespace).to_string());
        Ok(Renders { sides, is_handed_over: old != new, homes })
    }

    /// What each side's templates say of Secrets, and its upgrade if they can tell one from an install.
    fn upgrades(
        &self,
        given: &[Value; 2],
    ) -> Result<([SecretTemplates; 2], [Option<Manifest>; 2])> {
        let [old, new] = self.context.both(self.pair.key, |side| {
            let Some((chart, invocation)) = &self.sides[side] else {
                return Ok(Default::default());
            };
            let templates = SecretTemplates::of(&*chart.load()?, &given[side]["values"]);
            let (renderer, upgrade) = (self.context.renderer, invocation.as_upgrade());
            let render = || renderer.render(chart, &upgrade, Detail::WithoutSchemas);
            // A chart may refuse an upgrade where `lookup` finds nothing. Its templates still tell.
            let is_wanted = templates.asks_for_upgrade
                || self.pair.sides[side].is_some_and(|it| it.entry.differs_on_upgrade);
            let documents = is_wanted.then(render).and_then(Result::ok);
            Ok((templates, documents.map(|it| Manifest::new(&invocation.namespace, it))))
        })?;
        Ok(([old.0, new.0], [old.1, new.1]))
    }

    /// Of the objects that the change touches on each side.
    fn fields(&self, touched: [Vec<&Object>; 2]) -> Result<[Vec<ObjectContent>; 2]> {
        let Context { definitions, charts, renderer, .. } = self.context;
        let names = |side: usize| {
            HashSet::<_>::from_iter(touched[side].iter().map(|it| (&it.id.kind, &it.id.name)))
        };
        let on_both_sides = &names(0) & &names(1);
        self.context.both(self.pair.key, |side| {
            let fields = |object: &Object| {
                let is_updated = on_both_sides.contains(&(&object.id.kind, &object.id.name));
                let user = self.pair.sides[1].filter(|_| is_updated);
                let crd = user
                    .map(|user| definitions.of(&object.id, user, charts, renderer))
                    .transpose()?;
                Ok(ObjectContent::of(
                    &object.id,
                    object.place,
                    &object.value,
                    crd.flatten().as_ref(),
                ))
            };
            touched[side].iter().copied().map(fields).collect()
        })
    }

    fn built_facts(
        &self,
        renders: &Renders,
        upgrades: &[Option<Manifest>; 2],
    ) -> Result<[Option<BuiltFacts>; 2]> {
        self.context.both(self.pair.key, |side| {
            let is_built =
                |version: ReleaseSide| matches!(version.snapshot, Snapshot::Built { .. });
            let documents =
                |it: &Manifest| Vec::from_iter(it.parts().map(|it| it.document.clone()));
            let read = || {
                BuiltFacts::read(
                    &documents(&renders.sides[side]),
                    upgrades[side].as_ref().map(documents),
                )
            };
            self.pair.sides[side].is_some_and(is_built).then(read).transpose()
        })
    }

    /// Whether the new chart may take a field from the live object.
    fn calls_lookup(&self) -> Result<bool> {
        let Some((chart, invocation)) = &self.sides[1] else { return Ok(false) };
        let chart = chart.load()?;
        let mut texts = chart.files.values().map(|text| &**text).chain(invocation.texts());
        Ok(texts.any(calls_lookup))
    }

    /// Noise takes both sides: what is random on one alone has really changed.
    fn can_vary(&self) -> Result<bool> {
        let varies = self.context.both(self.pair.key, |side| match &self.sides[side] {
            Some((chart, invocation)) => Ok(can_vary(&*chart.load()?, invocation)),
            None => Ok(false),
        })?;
        Ok(varies == [true; 2])
    }
}
