//! Guesses which large subcharts a release's values switch off, so that Helm need not load them.
//!
//! A wrong guess costs a second render and nothing else.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use tierup_base::paths::within_own_chart;
use tierup_lang::{Value, yaml};
use tierup_registry::Chart;

/// Helm loads a smaller subchart sooner than tierup reads the values that switch it.
const WORTHWHILE_BYTES: usize = 64 << 10;
/// What Helm parses of a subchart before it knows that the subchart is off.
const ALWAYS_PARSED: [&str; 5] =
    ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml"];
/// A template that Helm cannot parse, and so refuses as soon as its chart is on.
const TRIPWIRE: (&str, &str) = ("templates/_tierup-off.tpl", "{{ tierupTookThisChartToBeOff }}");

/// The large subcharts of one chart that have a `condition`.
#[derive(Default)]
pub struct Switches {
    subcharts: Vec<Switched>,
    /// The chart's `values.yaml`, once a release leaves a condition to it.
    defaults: OnceLock<Value>,
}

struct Switched {
    /// `charts/NAME/`
    folder: String,
    /// One for each alias.
    conditions: Vec<String>,
}

impl Switches {
    pub fn of(chart: &Chart) -> Self {
        let is_large = |folder: &&str| {
            let files = chart.files_in(folder).filter(|(path, _)| !is_always_parsed(path));
            files.map(|(_, bytes)| bytes.len()).sum::<usize>() >= WORTHWHILE_BYTES
        };
        let large = Vec::from_iter(chart.subchart_folders("").filter(is_large));
        let Some(Ok(parent)) = (!large.is_empty()).then(|| chart.metadata()) else {
            return Self::default();
        };
        let switched = |folder: &str| {
            let name = chart.metadata_in(folder).ok()?.name;
            let uses = parent.dependencies.iter().filter(|it| it.name == name);
            let conditions: Vec<_> = uses.map(|it| it.condition.clone()).collect::<Option<_>>()?;
            (!conditions.is_empty()).then(|| Switched { folder: folder.into(), conditions })
        };
        Self { subcharts: large.into_iter().filter_map(switched).collect(), ..Self::default() }
    }

    /// The folders of those that are off with these `values`, which are YAML.
    pub fn off(&self, chart: &Chart, values: &str) -> BTreeSet<String> {
        if self.subcharts.is_empty() {
            return BTreeSet::new();
        }
        let given = first_document(values.as_bytes());
        let defaults = || {
            let file = chart.files.get("values.yaml");
            self.defaults.get_or_init(|| file.map(|it| first_document(it)).unwrap_or_default())
        };
        let setting = |path: &str| {
            let within =
                |values: &Value| path.split('.').fold(values, |it, key| &it[key]).as_bool();
            within(&given).or_else(|| within(defaults()))
        };
        let is_off =
            |condition: &String| condition.trim().split(',').find_map(setting) == Some(false);
        let off = self.subcharts.iter().filter(|it| it.conditions.iter().all(is_off));
        off.map(|it| it.folder.clone()).collect()
    }
}

/// Leaves of the subchart in `folder` only what Helm reads of one that is off.
pub fn hollow_out(chart: &mut Chart, folder: &str) {
    chart.files.retain(|path, _| path.strip_prefix(folder).is_none_or(is_always_parsed));
    chart.files.insert([folder, TRIPWIRE.0].concat(), TRIPWIRE.1.as_bytes().into());
}

/// A provenance file belongs to the parent, wherever it lies.
fn is_always_parsed(path: &str) -> bool {
    ALWAYS_PARSED.contains(&within_own_chart(path)) || path.ends_with(".prov")
}

fn first_document(text: &[u8]) -> Value {
    let documents = yaml::read_documents(&String::from_utf8_lossy(text));
    documents.into_iter().flatten().next().unwrap_or_default()
}
