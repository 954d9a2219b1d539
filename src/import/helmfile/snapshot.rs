//! A helmfile that holds only data: the evaluated releases, with their files already rendered.
//!
//! The check has the real Helm and the network, so without `--trust` it renders this and never the
//! user's files, which could act differently a second time. No hook, program or flag is carried over.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tierup_base::paths::tidy;
use tierup_lang::{Diagnostic, Result, Value, yaml};

use super::release::{Converted, Converter};
use super::state::LISTS;
use super::stubs::has_stand_in;
use super::tool;
use crate::import::draft::text;
use crate::text::{first_few, regex};

const KEYS: &str = "name namespace chart version kubeContext devel apiVersions kubeVersion \
    plainHttp insecureSkipTLSVerify skipDeps skipSchemaValidation";
const REPOSITORY_KEYS: &str = "name url oci username password passCredentials skipTLSVerify \
    plainHttp caFile certFile keyFile";

impl Converter<'_> {
    /// The release, with absolute paths, and with each file's text in place of its name.
    pub(super) fn snapshot(&self) -> Value {
        let absolute = |path: &Value| {
            let path = tidy(&self.state.folder().join(text(path)));
            path.exists().then(|| Value::from(&*path.to_string_lossy()))
        };
        let keys =
            KEYS.split_whitespace().map(|it| (it, self.state.setting(self.spec, it).clone()));
        let mut keys: Vec<_> = keys.filter(|(_, value)| !value.is_null()).collect();
        keys.extend(absolute(&self.spec["chart"]).map(|path| ("chart", path)));
        for key in ["set", "setString"] {
            let entry = |entry: &Value| match entry.get("file").and_then(absolute) {
                Some(path) => Value::map([("name", entry["name"].clone()), ("file", path)]),
                None => entry.clone(),
            };
            keys.push((key, Value::list(self.spec[key].items().iter().map(entry))));
        }
        for list in LISTS {
            let entry = |entry: &Value| {
                let Some(name) = entry.as_str() else { return Some(entry.clone()) };
                let path = self.state.file(self.spec, list, name).ok()??;
                let rendered = self.rendered.get(&path).map(|text| text.as_str().into());
                rendered.or_else(|| Some(fs_err::read_to_string(&path).ok()?.into()))
            };
            keys.push((list, Value::list(self.spec[list].items().iter().filter_map(entry))));
        }
        Value::map(keys)
    }
}

/// What rendering this release's snapshot, or its part of the bundle, could still run or read.
fn risk(Converted { block, snapshot, .. }: &Converted) -> Option<&'static str> {
    let (keys, chart) = (&block.fields["helmfile"], text(&snapshot["chart"]));
    let has_reference = serde_json::json!(snapshot).to_string().contains("ref+");
    let mut events = keys["hooks"].items().iter().flat_map(|hook| hook["events"].items());
    let is_kustomized =
        chart.contains("::") || Path::new(chart).join("kustomization.yaml").exists();
    let is_active =
        |key| text(&snapshot[key]).contains("{{") || text(&snapshot[key]).starts_with('-');
    if has_reference || block.fields.contains_secret_ref() {
        Some("a `ref+` reference, or a value from a variable or the clock")
    } else if events.any(|event| ["prepare", "cleanup"].contains(&text(event))) {
        Some("a `prepare` or `cleanup` hook")
    } else if keys.get("secrets").is_some() {
        Some("`secrets`, which a plugin decrypts")
    } else if is_kustomized && block.fields.get("patches").is_some() {
        Some("patches on a chart that may be a kustomization")
    } else {
        let has_active = ["name", "namespace", "chart", "version"].into_iter().any(is_active);
        has_active.then_some("a template or a flag in a name, a chart or a version")
    }
}

/// Fails unless the check is sure to run nothing but Helm, git and kustomize.
pub fn require_inert(releases: &[Vec<Converted>], repositories: &[Value]) -> Result<()> {
    let releases = releases.iter().flatten().filter(|release| release.is_rendered());
    let risks = releases.filter_map(|release| Some((risk(release)?, release.id.name.as_str())));
    let is_hidden = |json: String| has_stand_in(&json) || json.contains("ref+");
    let masked = repositories.iter().filter(|it| is_hidden(serde_json::json!(it).to_string()));
    let masked =
        masked.map(|it| ("a repository that reads a variable or a secret", text(&it["name"])));
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    risks.chain(masked).for_each(|(what, name)| _ = found.entry(what).or_default().insert(name));
    let notes = found.iter().map(|(what, names)| format!("{what}: {}", first_few(names, 6)));
    let error = Diagnostic::error("the check would run commands or read secrets");
    let error = error.help("read the files, then pass `--trust`; or import with `--no-check`");
    if found.is_empty() { Ok(()) } else { Err(notes.fold(error, Diagnostic::note).into()) }
}

/// The repositories that Helm lacks. The others only get a new index: helmfile would replace the
/// user's own entry, login and all.
pub fn repositories_to_add(repositories: &[Value]) -> Result<Vec<Value>> {
    let url = |entry: &Value| text(&entry["url"]).trim_end_matches('/').to_string();
    let (mut missing, mut present) = (Vec::new(), BTreeSet::new());
    for repository in repositories {
        let name = text(&repository["name"]);
        let Some(known) = tool::helm_repository(name) else {
            missing.push(repository.clone());
            continue;
        };
        if url(known) != url(repository) {
            let what = format!("Helm's repository `{name}`, which has another URL");
            let help = format!(
                "run `helm repo remove {name}`, pass `--trust`, or import with `--no-check`"
            );
            return Err(Diagnostic::error(format!("the check would replace {what}"))
                .help(help)
                .into());
        }
        present.insert(name);
    }
    if !present.is_empty() {
        tool::ask_helm(&Vec::from_iter(["repo", "update", "--"].into_iter().chain(present)))?;
    }
    Ok(missing)
}

/// Writes helmfile.yaml, and the files that it names, into `folder`.
pub fn write(folder: &Path, releases: &[Converted], repositories: &[Value]) -> Result<()> {
    fs_err::create_dir(folder)?;
    let (mut files, mut snapshots) = (0, Vec::new());
    for release in releases.iter().filter(|release| release.is_rendered()) {
        let mut snapshot = release.snapshot.clone();
        for list in LISTS {
            let mut entries = snapshot[list].items().to_vec();
            for entry in entries.iter_mut().filter(|entry| entry.as_str().is_some()) {
                files += 1;
                fs_err::write(folder.join(format!("{files}.yaml")), text(entry))?;
                *entry = format!("{files}.yaml").into();
            }
            snapshot.merge(&Value::map([(list, Value::list(entries))]));
        }
        snapshots.push(snapshot);
    }
    // Any other scheme needs a plugin.
    let is_plain = |url: &str| !url.contains("://") || regex!("^(https?|oci)://").is_match(url);
    let repositories = repositories.iter().filter(|repository| is_plain(text(&repository["url"])));
    let repositories = Value::list(repositories.map(|repository| {
        let keys = REPOSITORY_KEYS.split_whitespace();
        Value::map(keys.filter_map(|key| Some((key, repository.get(key)?.clone()))))
    }));
    let state = Value::map([("repositories", repositories), ("releases", Value::list(snapshots))]);
    Ok(fs_err::write(folder.join("helmfile.yaml"), yaml::write(&state))?)
}
