//! The copy of a chart that Helm is given, and the shortcuts in it.
//!
//! Where a template could notice a shortcut, the copy makes the render fail instead.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use tierup_cache::Memo;
use tierup_registry::{Chart, ChartFiles};

use super::embedded_json::EmbeddedJson;
use super::schemas::{find_schemas, without};
use super::switches::hollow_out;
use crate::kube::{Document, Origin, split_documents};
use crate::template::{
    actions, any_token, edited, is_inert, is_partial, is_template, mentions, names_release_state,
};

/// What Helm says when a watched copy reads the state of its release.
pub const READS_RELEASE_STATE: &str = "tierup: the chart can tell an upgrade";
const SOURCE_LINE: &str = "---\n# Source: ";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shortcuts {
    /// Templates are rendered without their CRD schemas and their long lines of JSON.
    pub cut_templates: bool,
    /// The files of `crds/` lack their schemas too. Only for a release that cannot read those, since
    /// nothing can make `.Files` fail.
    pub cut_crd_folders: bool,
    /// Subcharts' templates are cut too. Only for a release that never names `.Subcharts`, with which
    /// it could include one unnoticed.
    pub cut_subcharts: bool,
    /// The render fails if it reads `.Release.IsUpgrade` or the like, so that one which passes
    /// stands for the upgrade too.
    pub watch_release_state: bool,
    /// The folders of subcharts that are taken to be off. The render fails if one is on.
    pub hollow: BTreeSet<String>,
}

impl Shortcuts {
    /// Whether a failure of the render may be due to them.
    pub fn can_fail(&self) -> bool {
        self.cut_templates || self.watch_release_state || !self.hollow.is_empty()
    }
}

/// What Helm is given in place of a chart.
pub struct ScratchCopy {
    pub chart: Chart,
    /// Those of the wanted shortcuts that changed it.
    pub taken: Shortcuts,
    cut: Arc<Cut>,
    json: EmbeddedJson,
}

/// A chart without its CRD schemas.
#[derive(Default)]
pub struct Cut {
    /// Only those that differ.
    pub files: ChartFiles,
    pub names_subcharts: bool,
    /// By the word in its stub, the file that a schema was cut from and its place there.
    blocks: HashMap<String, (Arc<[u8]>, Range<usize>)>,
}

/// By path, the stretches of a file that can go, each with the word that stands for it.
type SchemaPlaces = BTreeMap<String, Vec<(String, Range<usize>)>>;
/// Those of each file, by its path and its address, since a patched chart shares most files with the plain
/// one. The file is held, so that no other gets its address.
pub(super) type SearchedFiles = Memo<(String, usize), (Arc<[u8]>, Vec<(String, Range<usize>)>)>;

impl Cut {
    pub(super) fn find(chart: &Chart, searched: &SearchedFiles) -> SchemaPlaces {
        let search = |path: &str, bytes: &Arc<[u8]>| {
            let search = || (bytes.clone(), find_schemas(bytes, Origin::of_chart_file(path)));
            searched.get_or((path.into(), bytes.as_ptr().addr()), search).1
        };
        let found = chart.files.iter().map(|(path, bytes)| (path, search(path, bytes)));
        found.filter(|(_, it)| !it.is_empty()).map(|(path, it)| (path.clone(), it)).collect()
    }

    pub(super) fn of(chart: &Chart, schemas: SchemaPlaces) -> Self {
        let (mut files, mut blocks) = (ChartFiles::new(), HashMap::new());
        for (path, found) in schemas {
            let bytes = &chart.files[&path];
            files.extend(without(bytes, &found).map(|shorter| (path, shorter.into())));
            blocks.extend(found.into_iter().map(|(word, range)| (word, (bytes.clone(), range))));
        }
        let cut = Self { files, names_subcharts: false, blocks };
        let names_subcharts = cut.active_texts(chart).any(names_subcharts);
        Self { names_subcharts, ..cut }
    }

    /// Each file of the chart that may hold a template, as it is once cut.
    pub(super) fn active_texts<'a>(&'a self, chart: &'a Chart) -> impl Iterator<Item = &'a [u8]> {
        let active = chart.files.iter().filter(|(path, _)| !is_inert(path));
        active.map(|(path, bytes)| &**self.files.get(path).unwrap_or(bytes))
    }

    pub(super) fn reaches_crd_folders(&self) -> bool {
        self.files.keys().any(|path| is_in_crd_folder(path))
    }

    /// The text that a stub stands for.
    pub fn block(&self, word: &str) -> Option<&[u8]> {
        self.blocks.get(word).map(|(file, range)| &file[range.clone()])
    }
}

impl ScratchCopy {
    pub fn of(chart: &Chart, cut: Arc<Cut>, wanted: &Shortcuts) -> Self {
        let (mut chart, mut json) = (chart.clone(), EmbeddedJson::default());
        let mut taken =
            Shortcuts { cut_templates: false, watch_release_state: false, ..wanted.clone() };
        if wanted.cut_crd_folders {
            chart
                .files
                .extend(cut.files.clone().into_iter().filter(|(path, _)| is_in_crd_folder(path)));
        }
        wanted.hollow.iter().for_each(|folder| hollow_out(&mut chart, folder));
        for (path, bytes) in chart.files.iter_mut().filter(|(path, _)| is_template(path)) {
            if wanted.cut_templates && (wanted.cut_subcharts || !path.starts_with("charts/")) {
                let without_schemas = cut.files.get(path);
                let without_json = json.take_from(without_schemas.unwrap_or(bytes));
                let shorter = without_json.as_deref().or(without_schemas.map(Arc::as_ref));
                if let Some(shorter) = shorter.filter(|it| can_cut(path, it)) {
                    *bytes = [refuse_include(path).as_bytes(), shorter].concat().into();
                    taken.cut_templates = true;
                }
            }
            if wanted.watch_release_state
                && let Some(watched) = watched(bytes)
            {
                *bytes = watched.into();
                taken.watch_release_state = true;
            }
        }
        Self { chart, taken, cut, json }
    }

    /// Splits Helm's output for this copy, in which the files of `crds/` come first and as they are
    /// written. Each gives way to its version without schemas, if it has one.
    pub fn documents(&self, output: &str) -> Vec<Document> {
        let (mut documents, output) = (Vec::new(), self.json.restore(output));
        let mut output = &*output;
        while let Some((source, path, rest)) = crd_file_at(output, &self.chart) {
            let text = self.cut.files.get(path).unwrap_or(&self.chart.files[path]);
            // Files made by `helm template` carry source lines that would pass for Helm's own.
            let text = String::from_utf8_lossy(text).replace("# Source: ", "# From: ");
            documents.extend(split_documents(&format!("{SOURCE_LINE}{source}\n{text}\n")));
            output = rest;
        }
        documents.extend(split_documents(output));
        documents
    }
}

pub fn names_subcharts(text: &[u8]) -> bool {
    mentions(text, "Subcharts") && any_token(text, |token| mentions(token, "Subcharts"))
}

fn is_in_crd_folder(path: &str) -> bool {
    Origin::of_chart_file(path) == Origin::CrdsFolder
}

/// Whether no template gets this one's output in a way that [`refuse_include`] misses, and so might hash it.
fn can_cut(path: &str, template: &[u8]) -> bool {
    let own_name = format!("/{}\"", path.rsplit('/').next().unwrap_or_default());
    let is_shared = |token: &[u8]| {
        matches!(token, b"define" | b"block")
            || token.ends_with(b"Template.Name")
            || token.ends_with(own_name.as_bytes())
    };
    !is_partial(path) && !any_token(template, is_shared)
}

/// An action that fails when another template includes this file. Helm names a template after its
/// chart and each subchart's alias, so only the depth and the end of the name are known. A `.Template`
/// that a chart has made itself is a plain map.
fn refuse_include(path: &str) -> String {
    let depth = path.split('/').count() + 1;
    let end = serde_json::json!(&path[path.rfind("templates/").unwrap_or(0)..]);
    let (name, is_helms) = (".Template.Name", r#"(hasSuffix ".Values" (typeOf .Template))"#);
    format!(
        "{{{{ if not (and {is_helms} (hasSuffix {end} {name}) (eq (len (splitList \"/\" {name})) {depth})) }}}}\
         {{{{ fail \"tierup: a template includes one that is cut\" }}}}{{{{ end }}}}"
    )
}

/// With `fail` for each reading of the release's state. `None` if there is none.
fn watched(template: &[u8]) -> Option<Vec<u8>> {
    if !names_release_state(template) {
        return None;
    }
    let failure = format!("(fail \"{READS_RELEASE_STATE}\")");
    let tokens = actions(template).flat_map(|action| action.tokens);
    let readings = tokens.filter(|token| names_release_state(token.text));
    edited(template, readings.map(|token| (token.range, failure.clone().into())).collect())
}

/// The source that Helm gives the file which `output` starts with, its path, and what follows it.
fn crd_file_at<'a>(output: &'a str, chart: &'a Chart) -> Option<(&'a str, &'a str, &'a str)> {
    let (source, body) = output.strip_prefix(SOURCE_LINE)?.split_once('\n')?;
    let end = &source[source.rfind("/crds/")? + 1..];
    let is_namesake = |path: &str| path.ends_with(end) && is_in_crd_folder(path);
    if !is_in_crd_folder(source.split_once('/')?.1) {
        return None;
    }
    // Subcharts may have files of one name, and one of them may be the start of another.
    let namesakes = chart.files.iter().filter(|(path, _)| is_namesake(path));
    let printed = namesakes.filter_map(|(path, bytes)| {
        let text = bytes.trim_ascii_end();
        let rest =
            body.get(text.len()..).filter(|_| body.as_bytes().starts_with(text))?.trim_start();
        (rest.is_empty() || rest.starts_with(SOURCE_LINE)).then_some((source, path.as_str(), rest))
    });
    printed.min_by_key(|(.., rest)| rest.len())
}
