//! Repositories of a registry that hold more than charts: images and indexes.

use serde_json::{Value, json};
use tierup_lang::RemoteChart;

use crate::project::{Project, Source, assert_says, sha256};
use crate::support::server::{Response, Server};
use crate::support::tools::{package_new, write};

/// The repository `web`, served from the project's folder.
struct Mixed {
    project: Project,
    server: Server,
}

impl Mixed {
    fn new() -> Self {
        let project = Project::new();
        let root = project.path("");
        Self {
            project,
            server: Server::start(move |request| Response::file(&root, request.path())),
        }
    }

    /// Stores a blob or a manifest under its digest, and gives its descriptor.
    fn store(&self, kind: &str, media_type: &str, bytes: &[u8]) -> Value {
        write(self.project.path(&format!("v2/web/{kind}/{}", sha256(bytes))), bytes);
        json!({"mediaType": media_type, "digest": sha256(bytes)})
    }

    fn chart(&self, version: &str) -> Value {
        let archive = package_new("web", version, version, &self.project.path("out"));
        let media_type = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
        json!({"layers": [self.store("blobs", media_type, &std::fs::read(archive).unwrap())]})
    }

    fn image(&self) -> Value {
        json!({"layers": [self.store("blobs", "application/vnd.oci.image.layer.v1.tar", b"x")]})
    }

    fn index(&self, manifests: &[&Value]) -> Value {
        let entry = |it: &&Value| self.store("manifests", "", it.to_string().as_bytes());
        json!({"manifests": manifests.iter().map(entry).collect::<Vec<_>>()})
    }

    fn publish(&self, tagged: &[(&str, &Value)]) {
        for (tag, manifest) in tagged {
            self.store("manifests", "", manifest.to_string().as_bytes());
            write(self.project.path(&format!("v2/web/manifests/{tag}")), manifest.to_string());
        }
        let tags: Vec<_> = tagged.iter().map(|(tag, _)| tag).collect();
        write(self.project.path("v2/web/tags/list"), json!({"tags": tags}).to_string());
    }

    fn web(&self, suffix: &str, version: &str) -> Source {
        self.project.oci(&format!("oci://{}/web{suffix}", self.server.host()), version)
    }

    /// The text of the chart that is pinned, which a cold cache must give again.
    fn text(&self, source: &Source) -> String {
        let built = self.project.one(source);
        self.project.empty_cache();
        assert_eq!(self.project.one(source), built);
        built.text().into()
    }
}

fn digest(manifest: &Value) -> String {
    sha256(manifest.to_string().as_bytes())
}

#[test]
fn a_chart_behind_an_index_is_pinned_by_its_own_manifest() {
    let mixed = Mixed::new();
    let (chart, image) = (mixed.chart("1.0.0"), mixed.image());
    let index = mixed.index(&[&image, &mixed.index(&[&chart]), &chart]);
    let ambiguous = mixed.index(&[&chart, &mixed.chart("2.0.0")]);
    mixed.publish(&[("1.0.0", &index), ("2.0.0", &ambiguous), ("3.0.0", &mixed.index(&[&image]))]);

    for source in [mixed.web("", "1.0.0"), mixed.web(&format!("@{}", digest(&index)), "")] {
        assert_eq!(mixed.text(&source), "1.0.0");
        let link = mixed.project.one(&source).link;
        assert!(
            matches!(link, Some(RemoteChart::Oci { reference, .. }) if reference.ends_with(&digest(&chart)))
        );
    }
    let said = |version| mixed.project.error(&mixed.web("", version));
    assert_says(&said("2.0.0"), &["an index of several charts", &digest(&chart)]);
    assert_says(&said("3.0.0"), &["3.0.0 is not a Helm chart"]);
}

#[test]
fn a_range_passes_over_the_tags_of_images() {
    let mixed = Mixed::new();
    let (chart, image) = (mixed.chart("0.1.0"), mixed.image());
    let images = ["v0.1.0", "v0.9.0", "v2.0.0", "0.2.0", "0.1"].map(|tag| (tag, &image));
    mixed.publish(&[&images[..], &[("0.1.0", &chart)]].concat());
    for wanted in ["", "<1", "0.1", "v0.1.0"] {
        assert_eq!(mixed.text(&mixed.web("", wanted)), "0.1.0");
    }
    assert_says(&mixed.project.error(&mixed.web("", "^2")), &["v2.0.0 is not a Helm chart"]);
}

#[test]
fn a_tag_that_is_not_the_charts_version_stays_usable() {
    let mixed = Mixed::new();
    let chart = mixed.chart("0.1.0");
    mixed.publish(&[("latest", &chart), ("42", &chart), ("7.0.0", &chart)]);
    for wanted in ["latest", "42", "7.0.0"] {
        assert_eq!(mixed.text(&mixed.web("", wanted)), "0.1.0");
    }
}

#[test]
fn a_registry_that_does_not_list_tags_is_told_from_one_that_has_none() {
    let mixed = Mixed::new();
    mixed.publish(&[("1.0.0", &mixed.chart("1.0.0"))]);
    for (answer, cause) in [
        (r#"{"name": "web", "tags": null}"#, "no version at all"),
        ("{}", "does not list the repository's tags"),
    ] {
        write(mixed.project.path("v2/web/tags/list"), answer);
        assert_says(&mixed.project.error(&mixed.web("", "")), &[cause]);
    }
    assert_eq!(mixed.text(&mixed.web("", "1.0.0")), "1.0.0");
}
