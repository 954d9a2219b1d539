//! The fields of a release.

use super::{Fields, flag, helmfile, names, patch, sorted, text};
use crate::eval::{Datum, check_part};
use crate::{
    ChartSource, CrdMode, Diagnostic, FieldSources, Map, Origins, Recipe, Release, Result,
    SourceSet, Span, Spanned, Value,
};

pub(crate) struct Block<'a> {
    pub key: &'a str,
    pub head: &'a Span,
    /// No statement was skipped for a fault, so a field that is absent is really missing.
    pub is_whole: bool,
    pub recipe: &'a Recipe,
    pub origins: &'a Origins,
}

impl Block<'_> {
    /// Where a field has a fault, which ends the run, the release holds a stand-in.
    pub fn release(&self, fields: &mut Fields) -> Release {
        let no_chart =
            || Spanned { value: ChartSource::Manifests(Vec::new()), span: self.head.clone() };
        let values =
            fields.read("values", |values, what| values.as_map(what).map(|_| values.value.clone()));
        let mut sources = FieldSources {
            recipe_folder: self.recipe.start().folder().into(),
            values: self.sources("values"),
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
        Release {
            key: self.key.into(),
            span: self.head.clone(),
            name: self.name(fields, "name", names::release_fault),
            namespace: self.name(fields, "namespace", names::namespace_fault),
            chart: fields.faults.keep(self.chart()).unwrap_or_else(no_chart),
            values: values.unwrap_or_else(|| Map::new().into()),
            needs: sorted(fields.each("needs", located_text)),
            after: sorted(fields.each("after", located_text)),
            provides: fields.set("provides"),
            patches: patches.into_iter().flatten().collect(),
            crds: fields
                .choice("crds", &[("chart", CrdMode::Chart), ("managed", CrdMode::Managed)]),
            self_ref_crds: fields.read("self_ref_crds", flag).unwrap_or(false),
            wait: fields.read("wait", flag).unwrap_or(true),
            timeout: fields.read("timeout", seconds).unwrap_or(Release::DEFAULT_TIMEOUT),
            helmfile,
            helmfile_files,
            sources,
            origins: self.origins.clone(),
        }
    }

    fn sources(&self, field: &str) -> SourceSet {
        let mut sources = SourceSet::default();
        for edit in self.origins.edits().filter(|edit| &*edit.path[0] == field) {
            sources.extend(&edit.sources);
            sources.insert(&edit.statement.file);
        }
        sources
    }

    fn name(
        &self,
        fields: &mut Fields,
        field: &str,
        fault: fn(&str, &Span) -> Option<Diagnostic>,
    ) -> String {
        let Some(name) = fields.read(field, located_text) else {
            let is_default = self.is_whole && super::present(fields.map, field).is_none();
            fields.faults.extend(fault(self.key, self.head).filter(|_| is_default));
            return self.key.into();
        };
        fields.faults.extend(fault(&name, &name.span));
        name.value
    }
}

fn located_text(datum: &Datum, what: &str) -> Result<Spanned<String>> {
    Ok(Spanned { value: text(datum, what)?, span: datum.written() })
}

fn seconds(datum: &Datum, what: &str) -> Result<u32> {
    match datum.value {
        Value::Int(seconds @ 1..=0x7fff_ffff) => Ok(seconds as u32),
        _ => Err(datum.fault(format!("{what} must be a whole number of seconds above 0")).into()),
    }
}
