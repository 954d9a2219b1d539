//! A recipe in a temporary folder, and generators that several tests share.

use std::fmt::Debug;
use std::path::Path;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tierup_lang::*;

pub const BUILTINS: &[BuiltinFile] = &[
    BuiltinFile {
        name: "cert-manager.tier",
        text: "# Issues certificates.\n# Many webhooks need it.\ncomponent cert-manager {\n  repo = \"https://charts.jetstack.io\"\n  chart = \"cert-manager\"\n  values.crds.enabled = true\n}\n",
    },
    BuiltinFile {
        name: "mesh.tier",
        text: "component mesh {\n  chart = \"oci://example.com/mesh\"\n  namespace = \"mesh-system\"\n  after = [\"cert-manager\", \"unheard-of\"]\n}\n",
    },
];

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(recipe: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap()).with("recipe.tier", recipe)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, contents).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn load(&self) -> Result<Recipe> {
        Recipe::load(&self.path().join("recipe.tier"), BUILTINS)
    }

    pub fn targets(&self) -> Result<Vec<Target>> {
        self.load()?.evaluate(&Request::default())
    }

    /// The targets as YAML, or the errors.
    pub fn outcome(&self) -> String {
        self.show(self.targets().map(|targets| yaml::write(&describe(&targets))))
    }

    pub fn show(&self, outcome: Result<String>) -> String {
        let text = outcome.unwrap_or_else(|error| error.to_string());
        text.replace(&format!("{}/", self.path().display()), "")
    }

    pub fn messages(&self) -> Vec<String> {
        let faults = self.targets().unwrap_err().0;
        faults.into_iter().map(|fault| self.show(Ok(fault.message))).collect()
    }
}

/// Each target's releases, without the fields that have their defaults.
pub fn describe(targets: &[Target]) -> Value {
    Value::map(targets.iter().map(|target| {
        let releases = target.releases.iter().map(|(key, it)| (key.as_str(), describe_release(it)));
        (target.name.as_str(), Value::map(releases))
    }))
}

fn describe_release(release: &Release) -> Value {
    let path = |path: &Path| path.display().to_string();
    let words = |words: &[Option<&String>]| {
        words.iter().flatten().map(|word| word.as_str()).collect::<Vec<_>>().join(" ").into()
    };
    let chart = match &release.chart.value {
        ChartSource::Local(folder) => path(folder).into(),
        ChartSource::Manifests(files) => Value::list(files.iter().map(|file| path(&file.path))),
        ChartSource::Remote(RemoteChart::Repository { url, name, version }) => {
            words(&[Some(url), Some(name), version.as_ref()])
        }
        ChartSource::Remote(RemoteChart::Oci { reference, version }) => {
            words(&[Some(reference), version.as_ref()])
        }
        ChartSource::Remote(RemoteChart::Git { url, rev, path }) => {
            words(&[Some(url), Some(path), rev.as_ref()])
        }
    };
    let names = |names: &[Spanned<String>]| Value::list(names.iter().map(|name| name.as_str()));
    let patch = |patch: &Spanned<Patch>| {
        let selector = Value::from(serde_json::to_value(&patch.selector).unwrap());
        let selector = without_empty(selector.entries().map(|(key, it)| (&**key, it.clone())));
        let action = match &patch.action {
            PatchAction::Merge(merge) => merge.clone(),
            PatchAction::Json(operations) => Value::list(operations.clone()),
        };
        format!("{} -> {}", syntax::inline(&selector), syntax::inline(&action)).replace('"', "")
    };
    let when = |differs: bool, value: Value| if differs { value } else { Value::Null };
    without_empty([
        ("chart", chart),
        ("name", when(release.name != release.key, release.name.as_str().into())),
        ("namespace", when(release.namespace != release.key, release.namespace.as_str().into())),
        ("objects", Value::list(release.objects.iter().map(|it| it.value.clone()))),
        ("values", release.values.clone()),
        ("needs", names(&release.needs)),
        ("after", names(&release.after)),
        ("before", names(&release.before)),
        ("not_after", names(&release.not_after)),
        ("roles", serde_json::json!(release.roles).into()),
        ("makes", serde_json::json!(release.makes).into()),
        ("provides", Value::list(release.provides.iter().map(Api::to_string))),
        ("patches", Value::list(release.patches.iter().map(patch))),
        ("crds", when(release.crds != CrdMode::Chart, serde_json::json!(release.crds).into())),
        ("self_ref_crds", when(release.self_ref_crds, true.into())),
        ("wait", when(!release.wait, false.into())),
        ("timeout", when(release.timeout != 600, Value::Int(release.timeout.into()))),
        ("helmfile", release.helmfile.written.clone().into()),
    ])
}

fn without_empty<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let empty = [Value::Null, Map::new().into(), Value::List(Default::default())];
    Value::map(entries.into_iter().filter(|(_, value)| !empty.contains(value)))
}

/// The same `count` values on every run.
pub fn samples<T: Debug>(
    strategy: impl Strategy<Value = T>,
    count: usize,
) -> impl Iterator<Item = T> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

pub fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 1..=most).prop_map(|pieces| pieces.concat())
}

/// Strings that some reader is apt to take for something else.
pub fn awkward_string() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "", " ", "\n", "\n", "\t", "\r", "a", "word", "y", "N", "on", "Off", "yes", "null", "~", "true",
        "0", "008", "1", "1e3", "1.10", "0x1F", "_", ".", "-", "+", ".inf", "2024-01-01", "1:30", "=",
        "<<", ":", ": ", " #", "#", "\"", "'", "\\", "/", "[", "]", "{{", "}}", ",", "&", "*", "!", "|",
        ">", "%", "@", "`", "?", "---", "...", "$", "${", "ref+", "ref+echo://x", "é", "😀", "\0",
        "\u{7f}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}",
    ];
    prop_oneof![
        30 => joined(PIECES, 2),
        30 => joined(PIECES, 7),
        10 => prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter),
        1 => joined(PIECES, 2).prop_map(|piece| piece.repeat(600)),
    ]
}

pub fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => (-(1i64 << 53)..=1 << 53).prop_map(Value::Int),
        2 => prop_oneof![prop::num::f64::NORMAL, -1e3..1e3].prop_map(Value::number),
        10 => awkward_string().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::list),
            prop::collection::vec((awkward_string(), inner), 0..5).prop_map(Value::map),
        ]
    })
}
