//! Tells whether a release's secrets have changed, which its hash cannot.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tierup_base::process::{self, Scratch};
use tierup_cache::{Digest, Key};
use tierup_lang::{Value, yaml};

use super::helmfile::{Helmfile, of_release};
use super::source::Selected;
use crate::bundle::{Entry, references_path};
use crate::text::leaves;

const LIMIT: Duration = Duration::from_secs(120);

/// Whether helmfile resolves or decrypts anything for the release.
pub fn are_used(target: &Selected, entry: &Entry) -> bool {
    target.has_file(&references_path(&entry.name))
        || !entry.inputs.helmfile.secrets.is_empty()
        || references_in_flags(entry).next().is_some()
}

/// Those in `helmfile.set` and `setString`.
fn references_in_flags(entry: &Entry) -> impl Iterator<Item = Value> {
    let texts =
        entry.inputs.helmfile.set.iter().flat_map(|flag| flag.value.iter().chain(&flag.values));
    texts.map(|text| Value::text_or_secret_ref(text)).filter(Value::contains_secret_ref)
}

/// `None` where they do not resolve, or a hook may change them before they are used.
pub fn digest(
    target: &Selected,
    entry: &Entry,
    helmfile: &Helmfile,
    context: Option<&str>,
) -> Option<Digest> {
    let has_hooks = entry.inputs.helmfile.has_hooks();
    let resolved = (!has_hooks).then(|| resolve(target, entry, helmfile, context))??;
    Some(Key::new("secrets").with(entry.hash).with(yaml::write(&resolved)).finish())
}

/// Each text that they resolve to, but for the plain ones that share a list with a reference.
pub fn texts(
    target: &Selected,
    entry: &Entry,
    helmfile: &Helmfile,
    context: Option<&str>,
) -> Vec<String> {
    let resolved = are_used(target, entry).then(|| resolve(target, entry, helmfile, context));
    let written = target.file(&references_path(&entry.name)).ok().flatten();
    let written = written.and_then(|it| yaml::read_documents(&String::from_utf8_lossy(&it)).ok());
    let plain = leaves(&Value::list(written.unwrap_or_default()));
    let mut texts = leaves(&resolved.flatten().unwrap_or_default());
    texts.retain(|text| !plain.contains(text));
    texts
}

/// The values that helmfile makes of them.
fn resolve(
    target: &Selected,
    entry: &Entry,
    helmfile: &Helmfile,
    context: Option<&str>,
) -> Option<Value> {
    // The bundle of a recipe may not be on disk yet.
    let scratch = Scratch::new().ok()?;
    let write = |name: &str, bytes: &[u8]| {
        let path = scratch.path().join(Path::new(name).file_name()?);
        fs_err::write(&path, bytes).ok().map(|()| path)
    };
    let copy = |path: &String| write(path, &target.file(path).ok()??);
    let keys = &entry.inputs.helmfile;
    let flags =
        references_in_flags(entry).zip(0..).map(|(it, at)| (format!("tierup-flag-{at}"), it));
    let flags = yaml::write(&Value::map(flags));
    let references = Some(references_path(&entry.name)).filter(|path| target.has_file(path));
    let values = references.iter().map(copy).chain([write("flags.yaml", flags.as_bytes())]);
    let release = json!({
        "name": entry.inputs.name,
        "namespace": entry.namespace,
        "chart": "none",
        "values": values.collect::<Option<Vec<_>>>()?,
        "secrets": keys.secrets.iter().map(copy).collect::<Option<Vec<_>>>()?,
    });
    let output = scratch.path().join("resolved.yaml");
    let folder = target.folder.ancestors().find(|it| it.is_dir()).unwrap_or(Path::new("."));
    let mut command = helmfile.command(folder, context);
    command.args(["write-values", "--skip-deps", "--output-file-template"]).arg(&output);
    let state = of_release(release);
    process::run_in_foreground(&mut command, state.as_bytes(), LIMIT)
        .ok()
        .filter(|it| it.status.success())?;
    yaml::read_documents(&fs_err::read_to_string(output).ok()?).ok()?.pop()
}
