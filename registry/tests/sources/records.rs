//! The records that the cache keeps across upgrades of tierup, each with its key and its shape.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tierup_cache::{Cache, Digest, Key, Stamp};
use tierup_registry::Chart;

use crate::dependencies::{need, write_needing};
use crate::project::{Project, sha256};
use crate::support::git::GitRepository;
use crate::support::repository::Repository;
use crate::support::tools::{package, package_new, write_chart};

/// The record with each string replaced by `text` or `digest`.
fn shape(record: Value) -> Value {
    match record {
        Value::Array(items) => items.into_iter().map(shape).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (key, shape(field))).collect()
        }
        Value::String(text) if text.len() == 64 => "digest".into(),
        Value::String(_) => "text".into(),
        other => other,
    }
}

/// The key of local files, once they are old enough to be cached.
fn stamp(purpose: &str, files: &[(&str, &Path)]) -> Digest {
    loop {
        let mut stamp = Stamp::new(purpose);
        files.iter().for_each(|(name, file)| stamp.add(Path::new(name), &file.metadata().unwrap()));
        match stamp.finish() {
            Some(key) => return key,
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}

#[test]
fn a_record_changes_its_shape_only_with_its_key() {
    let (project, repository) = (Project::new(), Repository::with(&[]));
    let published = std::fs::read(repository.publish("web", "1.0.0", "first")).unwrap();
    project.one(&project.repo(&repository.url(), "web", "1.0.0"));
    let lock = project.lock_text();
    let entry = lock.split_once("format = 1\n").unwrap().1;

    let git = GitRepository::create(&project.path("git"));
    write_chart(&git.folder, "web", "1.0.0", "first");
    let commit = git.commit();
    project.one(&project.git(&git.url(), ".", &commit));

    write_chart(&project.path("common"), "common", "0.1.0", "edited");
    let archive = package(&project.path("common"), &project.path("."));
    write_needing(&project, "app", &[need("common", "0.1.0", "file://../common")]);
    let bare = Chart::from_folder(&project.path("app")).unwrap();
    package_new("common", "0.1.0", "outdated", &project.path("app/charts"));
    let mut names = Vec::from_iter(bare.files.keys().map(String::as_str));
    names.push("charts/common-0.1.0.tgz");
    names.sort();
    let paths = Vec::from_iter(names.iter().map(|name| project.path("app").join(name)));
    let files = Vec::from_iter(names.into_iter().zip(paths.iter().map(|path| path.as_path())));
    let folder_key = stamp("chart folder 4", &files);
    let archive_key = stamp("chart archive 4", &[("", &archive)]);
    project.one(&project.local("app"));
    project.one(&project.local("common-0.1.0.tgz"));
    let common = Chart::from_folder(&project.path("common")).unwrap().digest();

    let summary =
        |needs| json!({"name": "text", "version": "text", "digest": "digest", "needs": needs});
    let needs = json!([{"name": "text", "version": "text", "repository": "text"}]);
    let stored = json!({"summary": summary(json!([])), "blob": "digest"});
    let cache = Cache::open(&project.path("cache"));
    for (key, expected) in [
        (folder_key, json!({"summary": summary(needs), "sources": {"../common": true}})),
        (archive_key, json!({"summary": summary(json!([])), "sources": {}})),
        (Key::new("published chart 1").with(sha256(&published)).finish(), stored.clone()),
        (Key::new("git chart 3").with(commit).with(".").finish(), stored),
        (
            Key::new("chart with dependencies 1").with(bare.digest()).with(common).finish(),
            json!("digest"),
        ),
        (Key::new("verified pin 2").with(entry).finish(), Value::Null),
    ] {
        let advice = "a new shape needs a new number in the key of every record that holds it";
        assert_eq!(cache.get(&key).map(shape), Some(expected), "{advice}");
    }
}
