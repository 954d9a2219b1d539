//! Helm repositories in their usual shapes.

use std::fs;
use std::io::Write;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use flate2::{Compression, write::GzEncoder};
use tierup_lang::RemoteChart;

use crate::project::{Project, assert_says, sha256};
use crate::support::repository::Repository;
use crate::support::server::{Response, Server};
use crate::support::tools::write;

#[test]
fn a_chart_keeps_its_published_bytes_and_is_locked() {
    let repository = Repository::with(&[("web", "1.0.0"), ("web", "1.1.0")]);
    let (project, url) = (Project::new(), repository.url());
    let built = project.one(&project.repo(&format!("{url}/"), "web", "^1"));
    assert_eq!(built.archive, fs::read(repository.folder().join("web-1.1.0.tgz")).unwrap());
    let link = RemoteChart::Repository {
        url: url.clone(),
        name: "web".into(),
        version: Some("1.1.0".into()),
    };
    assert_eq!(built.link, Some(link));
    let entry = format!(
        "\n[repo.\"{url}\".\"web\".\"^1\"]\nversion = \"1.1.0\"\nurl = \"{url}/web-1.1.0.tgz\"\ndigest = \"{}\"\n",
        sha256(&built.archive)
    );
    assert_says(&project.lock_text(), &[&entry]);
    let steps = [format!("{url}/index.yaml"), format!("web 1.1.0 from {url}")];
    let told = steps.map(|what| [format!("started {what}"), format!("finished {what}")]);
    assert_eq!(*project.downloads.0.lock().unwrap(), told.as_flattened());
}

#[test]
fn each_index_is_fetched_once_and_a_second_build_makes_no_request() {
    let repository = Repository::with(&[("a", "1.0.0"), ("b", "1.0.0"), ("c", "1.0.0")]);
    let servers: Vec<_> = (0..17)
        .map(|_| repository.folder().to_owned())
        .map(|folder| Server::start(move |request| Response::file(&folder, request.path())))
        .collect();
    let project = Project::new();
    let source = |n: usize| project.repo(&servers[n % 17].url(), ["a", "b", "c"][n % 3], "");
    let sources: Vec<_> = (0..40).map(source).collect();
    let sources: Vec<_> = sources.iter().collect();
    let indexes =
        |server: &Server| server.take_paths().iter().filter(|p| *p == "/index.yaml").count();

    let first = project.build(&sources).unwrap();
    assert!(servers.iter().all(|server| indexes(server) == 1));
    project.downloads.0.lock().unwrap().clear();
    assert_eq!(project.build(&sources).unwrap(), first);
    assert!(servers.iter().all(|server| server.take_paths().is_empty()));
    assert!(project.downloads.0.lock().unwrap().is_empty());

    project.empty_cache();
    assert_eq!(project.build(&sources).unwrap(), first);
    assert!(servers.iter().all(|server| indexes(server) == 0));
}

#[test]
fn twelve_downloads_are_under_way_at_once() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let (arrived, all_here) = (Mutex::new(0), Condvar::new());
    let folder = repository.folder().to_owned();
    let server = Server::start(move |request| {
        let mut count = arrived.lock().unwrap();
        *count += 1;
        all_here.notify_all();
        let patience = Duration::from_secs(20);
        match all_here
            .wait_timeout_while(count, patience, |count| *count < 12)
            .unwrap()
            .1
            .timed_out()
        {
            true => Response::status(404),
            false => Response::file(&folder, request.path().rsplit('/').next().unwrap()),
        }
    });
    let project = Project::new();
    let source = |n| project.repo(&format!("{}/{n}", server.url()), "web", "");
    let sources: Vec<_> = (0..12).map(source).collect();
    assert_eq!(project.build(&sources.iter().collect::<Vec<_>>()).unwrap().len(), 12);
}

#[test]
fn absolute_urls_and_redirects_are_followed() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let target = repository.url();
    let mover = Server::start(move |request| {
        Response::redirect(target.clone() + request.path().trim_start_matches("/old"))
    });
    let old = format!("{}/old", mover.url());
    repository.index(&["--url", &old]);
    let project = Project::new();
    assert_eq!(project.one(&project.repo(&old, "web", "")).text(), "first");
    assert_eq!(mover.take_paths(), ["/old/index.yaml", "/old/web-1.0.0.tgz"]);
}

#[test]
fn indexes_of_other_makers_are_read() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let index = repository.folder().join("index.yaml");
    let by_helm = fs::read_to_string(&index).unwrap();
    repository.index(&["--json"]);
    for text in [
        &fs::read_to_string(&index).unwrap(),
        &format!("\u{feff}{}", by_helm.replace('\n', "\r\n")),
        "entries:\n  gone:\n  web:\n  - {version: 2.0.0}\n  - {version: 1.0.0, urls: [./web-1.0.0.tgz]}",
        "entries:\n  web:\n  - null\n  - {version: 1.0.0, digest: '', urls: [web-1.0.0.tgz]}",
        "x: &u [web-1.0.0.tgz]\nentries:\n  web:\n  - {appVersion: &v 1.0.0, version: *v, urls: *u}",
    ] {
        write(&index, text);
        let project = Project::new();
        let built = project.one(&project.repo(&repository.url(), "web", ""));
        assert_says(&project.lock_text(), &[&sha256(&built.archive)]);
    }
}

#[test]
fn a_compressed_index_is_opened_but_an_archive_labelled_so_is_not() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    repository.server.intercept(|request, serve| {
        let mut response = serve(request).header("Content-Encoding", "gzip");
        if request.header("Accept-Encoding") == Some("gzip") {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            gzip.write_all(&response.body).unwrap();
            response.body = gzip.finish().unwrap();
        }
        response
    });
    let project = Project::new();
    assert_eq!(project.one(&project.repo(&repository.url(), "web", "")).text(), "first");
}

#[test]
fn a_locked_archive_that_has_moved_is_found_again() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let project = Project::new();
    let web = project.repo(&repository.url(), "web", "");
    let (built, lock) = (project.one(&web), project.lock_text());
    write(repository.folder().join("archive/web-1.0.0.tgz"), &built.archive);
    fs::remove_file(repository.folder().join("web-1.0.0.tgz")).unwrap();
    repository.publish("web", "2.0.0", "newer");
    project.empty_cache();
    assert_eq!((project.one(&web), project.lock_text()), (built, lock));
}

#[test]
fn a_proxy_carries_the_requests() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let folder = repository.folder().to_owned();
    let proxy =
        Server::start(move |request| match request.path().strip_prefix("http://charts.invalid") {
            Some(path) => Response::file(&folder, path),
            None => Response::status(400),
        });
    let mut project = Project::new();
    project.set("http_proxy", format!("http://user:secret@{}", proxy.host()));
    assert_eq!(project.one(&project.repo("http://charts.invalid", "web", "")).text(), "first");
    assert_eq!(
        proxy.take_requests()[0].header("Proxy-Authorization"),
        Some("Basic dXNlcjpzZWNyZXQ=")
    );
}

#[test]
fn an_archive_is_asked_for_as_helm_asks() {
    let (repository, project) = (Repository::with(&[("web", "1.0.0")]), Project::new());
    let accepted =
        || repository.server.take_requests().pop().unwrap().header("Accept").map(String::from);
    project.helm(&["pull", "web", "--repo", &repository.url()]);
    let by_helm = accepted();
    for _with_lock in [false, true] {
        project.one(&project.repo(&repository.url(), "web", ""));
        assert_eq!(accepted(), by_helm);
        project.empty_cache();
    }
}
