//! The fields of a release.

use super::{FieldReader, choose, flag, helmfile, names, objects, patch, sorted, text};
use crate::eval::{Datum, ErrorLog, check_part};
use crate::{
    ChartSource, CrdMode, FieldSources, Map, Origins, Recipe, Release, Result, Role, SourceSet,
    Span, Spanned, Value, ValuesSecret,
};

/// The merged fields of one release, before they are checked.
pub(crate) struct Block<'a> {
    pub key: &'a str,
    pub head: &'a Span,
    /// No statement was skipped for an error, so a field that is absent is really missing.
    pub is_whole: bool,
    pub recipe: &'a Recipe,
    pub origins: &'a Origins,
}

impl Block<'_> {
    /// The checked release. Where a field has an error, which ends the run, it holds a stand-in.
    pub fn release(&self, errors: &mut ErrorLog) -> Release {
        let fields = &mut FieldReader { map: &self.origins.datum, errors };
        let no_chart =
            || Spanned { value: ChartSource::Manifests(Vec::new()), span: self.head.clone() };
        let values =
            fields.read("values", |values, what| values.as_map(what).map(|_| values.value.clone()));
        let mut sources = FieldSources {
            recipe_folder: self.recipe.start().folder().into(),
            values: self.sources("values"),
            objects: self.sources("objects"),
            patches: self.sources("patches"),
            helmfile: self.sources("helmfile"),
        };
        let mut bytes = 0;
        let check_size = |bytes| check_part(bytes, "the patches of this release", self.head);
        let patches = fields.each("patches", |item, _| {
            check_size(bytes)?;
            let patches = patch::patches(item, &self.recipe.data, &mut sources.patches)?;
            bytes += patches.iter().map(|patch| patch::patch_size(patch)).sum::<usize>();
            check_size(bytes).map(|()| patches)
        });
        let (helmfile, helmfile_files) =
            fields.read("helmfile", helmfile::keys).unwrap_or_default();
        let mut release = Release {
            key: self.key.into(),
            span: self.head.clone(),
            name: self.name(fields, "name"),
            namespace: self.name(fields, "namespace"),
            declared_namespace: None,
            objects: fields.each("objects", objects::object),
            chart: fields.errors.keep(self.chart()).unwrap_or_else(no_chart),
            values: values.unwrap_or_else(|| Map::new().into()),
            values_from: fields.each("values_from", values_secret),
            needs: sorted(fields.each("needs", located_text)),
            after: sorted(fields.each("after", located_text)),
            before: sorted(fields.each("before", located_text)),
            not_after: sorted(fields.each("not_after", located_text)),
            roles: roles(fields),
            makes: fields.set("makes"),
            provides: fields.set("provides"),
            ignore: fields.set("ignore"),
            patches: patches.into_iter().flatten().collect(),
            crds: fields.choice(
                "crds",
                &[
                    ("chart", CrdMode::Chart),
                    ("managed", CrdMode::Managed),
                    ("skip", CrdMode::Skip),
                ],
            ),
            self_ref_crds: fields.read("self_ref_crds", flag).unwrap_or(false),
            wait: fields.read("wait", flag).unwrap_or(true),
            timeout: fields.read("timeout", seconds).unwrap_or(Release::DEFAULT_TIMEOUT),
            helmfile,
            helmfile_files,
            sources,
            origins: self.origins.clone(),
        };
        // A glob speaks to those that it can: values to a release with a chart, a need to all others.
        if matches!(*release.chart, ChartSource::Manifests(_))
            && self.origins.is_from_globs("values")
        {
            release.values = Map::new().into();
        }
        if self.origins.is_from_globs("needs") {
            release.needs.retain(|name| name.value != self.key);
        }
        release
    }

    pub(super) fn sources(&self, field: &str) -> SourceSet {
        let mut sources = SourceSet::default();
        for edit in self.origins.edits().filter(|edit| &*edit.path[0] == field) {
            sources.extend(&edit.sources);
            sources.insert(&edit.statement.file);
        }
        sources
    }

    /// The release's name or namespace, which is its key by default.
    fn name(&self, fields: &mut FieldReader, field: &str) -> String {
        let Some(name) = fields.read(field, located_text) else {
            let is_default = self.is_whole && super::present(fields.map, field).is_none();
            let invalid = names::check_helm_name(field, self.key, self.head);
            fields.errors.extend(invalid.filter(|_| is_default));
            return self.key.into();
        };
        fields.errors.extend(names::check_helm_name(field, &name, &name.span));
        name.value
    }
}

fn roles(fields: &mut FieldReader) -> Vec<Role> {
    let choices = [
        ("network", Role::Network),
        ("load-balancer", Role::LoadBalancer),
        ("default-storage", Role::DefaultStorage),
    ];
    let mut roles = fields.each("roles", |item, what| choose(item, what, &choices));
    roles.sort();
    roles.dedup();
    roles
}

/// An item of `values_from`: `NAME`, or `NAME/KEY`.
fn values_secret(item: &Datum, what: &str) -> Result<ValuesSecret> {
    let written = text(item, what)?;
    let (name, key) = written.split_once('/').unwrap_or((&written, "values.yaml"));
    let is_key =
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_key && name.split('.').all(names::is_label) {
        return Ok(ValuesSecret { name: name.into(), key: key.into() });
    }
    let error = item.error(format!("{what} must name a Secret"));
    Err(error.help("write \"NAME\" for its key `values.yaml`, or \"NAME/KEY\"").into())
}

fn located_text(datum: &Datum, what: &str) -> Result<Spanned<String>> {
    Ok(Spanned { value: text(datum, what)?, span: datum.written() })
}

fn seconds(datum: &Datum, what: &str) -> Result<u32> {
    match datum.value {
        Value::Int(seconds @ 1..=0x7fff_ffff) => Ok(seconds as u32),
        _ => Err(datum.error(format!("{what} must be a whole number of seconds above 0")).into()),
    }
}
