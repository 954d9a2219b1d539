//! The files that a made chart consists of.

use tierup_base::paths::within_own_chart;
use tierup_lang::{Value, yaml};
use tierup_registry::{Chart, ChartFiles};

/// Helm wants a version, and these charts are told apart by their content.
pub(super) const VERSION: &str = "0.0.0";

/// Helm stores a release's own files in its 1 MiB Secret, but not its subcharts'.
pub(super) const SUBCHART: &str = "charts/definitions/";

pub(super) fn add(files: &mut ChartFiles, path: impl Into<String>, text: &str) {
    files.insert(path.into(), text.as_bytes().into());
}

pub(super) fn add_metadata(files: &mut ChartFiles, folder: &str, name: &str) {
    let fields = [("apiVersion", "v2"), ("name", name), ("version", VERSION)];
    let metadata = Value::map(fields.map(|(key, text)| (key, text.into())));
    add(files, format!("{folder}Chart.yaml"), &yaml::write(&metadata));
}

/// Adds a template that gives `object` unchanged: as a file, none of it is taken for a template.
pub(super) fn add_verbatim(files: &mut ChartFiles, folder: &str, stem: &str, object: &Value) {
    let mut text = yaml::write(object);
    // Helm deletes these bytes from whatever a template gives.
    if text.contains("<no value>") {
        text = serde_json::json!(object).to_string().replace('<', "\\u003c");
    }
    add(files, format!("{folder}files/{stem}.yaml"), &text);
    let template = format!("{{{{ .Files.Get \"files/{stem}.yaml\" }}}}\n");
    add(files, format!("{folder}templates/{stem}.yaml"), &template);
}

/// Adds a ConfigMap, for a release that would otherwise have nothing in its manifest.
pub(super) fn add_marker(files: &mut ChartFiles, note: &str) {
    let marker = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-tierup\n";
    let data = yaml::write(&Value::map([("data", Value::map([("purpose", note.into())]))]));
    add(files, "templates/tierup-marker.yaml", &format!("{marker}{data}"));
}

/// The texts of the objects that [`add_verbatim`] has added.
pub fn verbatim_files(chart: &Chart) -> impl Iterator<Item = &[u8]> {
    let is_object = |path: &str| within_own_chart(path).starts_with("files/");
    chart.files.iter().filter(move |(path, _)| is_object(path)).map(|(_, bytes)| &**bytes)
}
