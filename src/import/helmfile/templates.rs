//! Has helmfile render the files that releases name, all in one run.
//!
//! Its own `--embed-values` would resolve secret references and retype scalars. So each file gets a
//! driver beside it, which helmfile reads as an environment's values and which holds the result.

use std::path::{Path, PathBuf};

use tierup_lang::{Diagnostic, Result, Value, yaml};

use super::evaluator::Evaluator;
use super::state::{State, is_installed, is_template};
use super::tool;
use crate::import::copies::shown;
use crate::import::draft::text;
use crate::text::regex;

/// The fields of `.Release`, less `Labels`, and the keys that they come from.
const RELEASE: &str =
    "Name=name Namespace=namespace Chart=chart ChartVersion=version KubeContext=kubeContext";

pub fn render(evaluator: &mut Evaluator, environments: &mut [Vec<State>]) -> Result<()> {
    // helmfile rewrites a file that holds a reference, and that changes the type of a plain `yes`.
    let is_rendered = |path: &PathBuf| {
        is_template(path) || fs_err::read_to_string(path).is_ok_and(|text| text.contains("ref+"))
    };
    let (mut requests, mut drivers, names) =
        (Vec::new(), Vec::new(), &evaluator.input.environments);
    for (at, states) in environments.iter().enumerate() {
        for (number, state) in states.iter().enumerate() {
            let values = evaluator.overlay.aside(&format!("values-{at}-{number}.yaml"));
            fs_err::write(&values, &state.values_text)?;
            for (release, (spec, _)) in state.releases.iter().enumerate() {
                let paths = state.files_of(spec).into_iter().filter(|_| is_installed(spec));
                for path in paths.filter(is_rendered) {
                    let place = path.with_file_name(format!(".tierup-{}.gotmpl", requests.len()));
                    let driver = driver(state, &names[at], spec, &values, &path);
                    evaluator.overlay.write(&place, format!("text{}: {driver}", requests.len()))?;
                    let place = evaluator.overlay.path(&place).to_string_lossy().into_owned();
                    drivers.push(place.replace('[', r"\[").replace('*', r"\*").replace('?', r"\?"));
                    requests.push((at, number, release, path));
                }
            }
        }
    }
    if requests.is_empty() {
        return Ok(());
    }
    let entry = evaluator.overlay.aside("helmfile.yaml");
    fs_err::write(&entry, yaml::write(&Value::map([("values", Value::list(drivers))])))?;
    let mut command = evaluator.command("default")?;
    command.arg("--file").arg(entry).args(["--environment=default", "print-env", "--output=json"]);
    let output = evaluator.run(&mut command)?;
    if !output.status.success() {
        let complaint = tool::complaint(&output);
        let place = regex!(r"(?s)\.tierup-(\d+)\.gotmpl.*?error calling \w+: (.*)");
        let culprit = place.captures(&complaint).and_then(|found| {
            let (at, .., path) = requests.get(found[1].parse::<usize>().ok()?)?;
            let what = format!("{} in the environment `{}`", shown(path), names[*at]);
            Some((what, found[2].replace("stringTemplate", &shown(path))))
        });
        let (what, cause) = culprit.unwrap_or(("a values file".into(), complaint.clone()));
        return Err(evaluator.rejection(format!("helmfile cannot render {what}"), &cause).into());
    }
    let unreadable = |error| Diagnostic::error(format!("cannot read helmfile's output: {error}"));
    let printed: Value = serde_json::from_slice(&output.stdout).map_err(unreadable)?;
    let texts = printed.items().first().map_or(&Value::Null, |first| &first["values"]);
    for (number, (at, state, release, path)) in requests.into_iter().enumerate() {
        let rendered = evaluator.restore(text(&texts[&format!("text{number}")]));
        environments[at][state].releases[release].1.insert(path, rendered);
    }
    Ok(())
}

/// A template that renders the file at `path` with what helmfile gives a release's, and quotes it.
fn driver(state: &State, environment: &str, release: &Value, values: &Path, path: &Path) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let pair = |key: &str, value: &Value| format!(" {} {}", quoted(key), quoted(text(value)));
    let mut read =
        format!("readFile {}", quoted(&path.file_name().unwrap_or_default().to_string_lossy()));
    if is_template(path) {
        let fields = RELEASE.split(' ').filter_map(|pair| pair.split_once('='));
        let fields: String = fields.map(|(field, key)| pair(field, &release[key])).collect();
        let labels: String = release["labels"].entries().map(|(key, it)| pair(key, it)).collect();
        let (file, values) = (&state.document, quoted(&values.to_string_lossy()));
        let context = pair("KubeContext", &file["environments"][environment]["kubeContext"]);
        let own =
            pair("Namespace", &file["namespace"]) + &pair("KubeContext", &file["kubeContext"]);
        read = format!(
            r#"tpl ({read}) (dict "Values" ($v := (readFile {values} | fromYaml).renderedvalues)
            "StateValues" $v "Environment" (dict "Name" {}{context} "Values" $v){own} "Chart" ""
            "Release" (dict{fields} "Labels" (dict{labels})))"#,
            quoted(environment)
        );
    }
    format!(
        r#"{{{{ $text := {read} }}}}{{{{ if contains "ref+" $text }}}}
        {{{{- $text = fromYaml $text | toYaml }}}}{{{{ end }}}}{{{{ printf "%+q" $text }}}}"#
    )
}
