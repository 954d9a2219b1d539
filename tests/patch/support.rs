use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use tierup::kube::{Document, split_documents};
use tierup::patch;
use tierup_lang::{
    Diagnostic, Patch, PatchAction, Result, Selector, SourceFile, Span, Spanned, Value, yaml,
};
use tierup_registry::Chart;

pub const NAMESPACE: &str = "home";

pub struct Helm(OsString);

/// Helm 4, then Helm 3.
pub fn helms() -> [Helm; 2] {
    let third = std::env::var_os("TIERUP_TEST_HELM3").expect("TIERUP_TEST_HELM3 names Helm 3");
    [Helm("helm".into()), Helm(third)]
}

impl Helm {
    pub fn render(&self, chart: &Chart, arguments: &[&str]) -> Result<Vec<Document>> {
        let folder = tempfile::tempdir()?;
        fs_err::write(folder.path().join("chart.tgz"), chart.pack())?;
        let mut helm = Command::new(&self.0);
        helm.args(["template", "rel", "chart.tgz", "--include-crds", "--namespace", NAMESPACE]);
        run(helm.args(arguments), folder.path()).map(|output| split_documents(&output))
    }

    pub fn objects(&self, chart: &Chart, arguments: &[&str]) -> Vec<Value> {
        objects(&expect(self.render(chart, arguments)))
    }

    pub fn apply(&self, chart: &Chart, patches: &[Spanned<Patch>]) -> Result<patch::Patched> {
        patch::apply(chart, self.render(chart, &[])?, NAMESPACE, patches, &|chart| {
            self.render(chart, &[])
        })
    }
}

pub fn run(command: &mut Command, folder: &Path) -> Result<String> {
    let output = command.current_dir(folder).env("KUBECONFIG", folder.join("none")).output()?;
    if !output.status.success() {
        return Err(Diagnostic::error(String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout).unwrap())
}

#[track_caller]
pub fn expect<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

/// Adds a `Chart.yaml` if there is none.
pub fn chart<P: AsRef<str>, T: AsRef<str>>(files: &[(P, T)]) -> Chart {
    let mut chart = Chart::default();
    chart.files.insert("Chart.yaml".into(), metadata("top", "").as_bytes().into());
    for (path, text) in files {
        chart.files.insert(path.as_ref().into(), text.as_ref().as_bytes().into());
    }
    chart
}

pub fn metadata(name: &str, more: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}")
}

pub fn config_map(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata: {data}\n")
}

pub fn deployment(name: &str, pod: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\n  labels: {{tier: web}}\n\
         spec:\n  replicas: 1\n  template:\n    spec: {pod}\n"
    )
}

#[track_caller]
pub fn value(text: &str) -> Value {
    let mut documents = yaml::read_documents(&format!("value: {text}")).unwrap();
    documents.remove(0)["value"].clone()
}

/// From a map such as `{kind: Pod, name: a, merge: {...}}`, in YAML's flow style.
pub fn patch(text: &str) -> Spanned<Patch> {
    let fields = value(text);
    let text_of = |value: &Value| value.as_str().map(str::to_owned);
    let labels = fields["labels"].entries();
    let selector = Selector {
        group: text_of(&fields["group"]),
        kind: text_of(&fields["kind"]),
        name: text_of(&fields["name"]),
        namespace: text_of(&fields["namespace"]),
        labels: labels.map(|(key, value)| (key.to_string(), text_of(value).unwrap())).collect(),
    };
    let action = match fields.get("json") {
        Some(operations) => PatchAction::Json(operations.items().to_vec()),
        None => PatchAction::Merge(fields["merge"].clone()),
    };
    let span = Span::rest_of_line(&SourceFile::new("recipe.tier", text), 0);
    Spanned { value: Patch { selector, action }, span }
}

pub fn patches(texts: &[&str]) -> Vec<Spanned<Patch>> {
    texts.iter().map(|text| patch(text)).collect()
}

pub fn objects(documents: &[Document]) -> Vec<Value> {
    documents.iter().flat_map(|document| yaml::read_documents(&document.text).unwrap()).collect()
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

#[track_caller]
pub fn named<'a>(objects: &'a [Value], wanted: &str) -> &'a Value {
    objects.iter().find(|object| name(object) == wanted).unwrap_or_else(|| panic!("no {wanted}"))
}

pub fn pod(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]
}

/// One Helm's view of a patched chart.
pub struct Outcome {
    pub helm: Helm,
    pub chart: Chart,
    pub before: Vec<Document>,
    pub after: Vec<Document>,
    pub objects: Vec<Value>,
}

/// Patches with each Helm, which must give the same chart, and renders that chart afresh.
pub fn on_both_helms(plain: &Chart, texts: &[&str]) -> [Outcome; 2] {
    let outcomes = helms().map(|helm| {
        let chart = expect(helm.apply(plain, &patches(texts))).chart;
        let (before, after) = (expect(helm.render(plain, &[])), expect(helm.render(&chart, &[])));
        Outcome { helm, chart, before, objects: objects(&after), after }
    });
    assert!(outcomes[0].chart == outcomes[1].chart, "the patched chart differs between builds");
    outcomes
}

impl Outcome {
    /// The names in the documents whose text or source is no longer what it was.
    pub fn changed(&self) -> Vec<String> {
        let is_kept = |old: &&Document| {
            let same =
                |new: &Document| new.source == old.source && new.text.trim() == old.text.trim();
            self.after.iter().any(same)
        };
        let changed: Vec<_> = self.before.iter().filter(|old| !is_kept(old)).cloned().collect();
        let mut names: Vec<_> = objects(&changed).iter().map(|each| name(each).into()).collect();
        names.sort();
        names
    }
}
