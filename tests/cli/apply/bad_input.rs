//! Each gives a clear error, and changes nothing.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use snapbox::str;

use super::Platform;
use crate::support::{Helm, Run, Workspace};

/// With one context, `test`.
fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: test\ncontexts: [{{name: test, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{insecure-skip-tls-verify: true, {cluster}}}}}]\nusers: [{{name: u, user: {{{user}}}}}]\n"
    )
}

fn plugin(script: &str) -> String {
    format!(
        "exec: {{apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, {script:?}], env: [{{name: KEY, value: hunter2}}]}}"
    )
}

#[test]
fn without_a_cluster() {
    let workspace = Workspace::new();
    workspace.release("web", "", &[]).build();
    let closed = format!(
        "server: 'https://{}'",
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
    );
    let apply = |text: &str, arguments: &str| {
        std::fs::write(workspace.outside("kubeconfig"), text).unwrap();
        workspace.run(&format!("apply {arguments}")).exits(1)
    };
    workspace.run("status").exits(1).outputs(
        "",
        str![[r#"
error: no cluster is chosen: there is no current context in [ROOT]/kubeconfig
 |
 = help: set KUBECONFIG, or name a context with `--context`

"#]],
    );
    apply("users: [{token: hunter2", "").outputs(
        "",
        str![[r#"
error: [ROOT]/kubeconfig is not a valid kubeconfig
 |
 = help: `kubectl config view` says where

"#]],
    );
    apply(&kubeconfig(&closed, ""), "").outputs(
        "",
        str![[r#"
error: cannot reach context `test` ([HOST]): Connection refused (os error 111)
 |
 = help: see that the cluster runs, as with `kubectl --context test cluster-info`

"#]],
    );
    apply(&kubeconfig(&closed, ""), "--context tset").outputs(
        "",
        str![[r#"
error: there is no context `tset` in [ROOT]/kubeconfig
 |
 = help: did you mean `test`?
 = help: `kubectl config get-contexts` lists them

"#]],
    );
    apply(
        &kubeconfig(&closed, &plugin("echo hunter2; echo the login has expired >&2; exit 1")),
        "",
    )
    .outputs(
        "",
        str![[r#"
error: cannot log in to context `test` ([HOST]): its credential plugin failed (exit status: 1)
 |
 = note: the login has expired
 = help: log in again; `kubectl --context test auth whoami` shows whether that worked

"#]],
    );
    apply(&kubeconfig(&closed, &plugin(r#"echo '{"status": {"token": ""hunter2"}}'"#)), "")
        .reports(&["printed no valid ExecCredential"])
        .never_says("hunter2");
    apply(&kubeconfig(&closed, &plugin("").replace("command: sh", "command: no-plugin")), "")
        .reports(&["its credential plugin does not start", "install the `command`"]);
    let answer = r#"{"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": "t"}}"#;
    apply(&kubeconfig(&closed, &plugin(&format!("echo run >>runs; echo '{answer}'"))), "");
    assert_eq!(workspace.read("runs"), "run\n");
    Run::of(workspace.command("apply").env("TIERUP_HELMFILE", "no-helmfile")).exits(1).outputs(
        "",
        str![[r#"
error: cannot find `no-helmfile`
 |
 = help: install helmfile 1.5 or later on PATH, or name it in TIERUP_HELMFILE

"#]],
    );
    workspace.run("apply nowhere").exits(1).outputs(
        "",
        str![[r#"
error: there is no recipe or bundle at nowhere
 |
 = help: name a .tier file, its folder, or a folder that `tierup build` wrote

"#]],
    );
    workspace.write("bundle/releases/web/values.yaml", "a: 1");
    workspace.run("apply bundle").exits(1).outputs("", str![[r#"
error: the bundle fails `tierup verify`: bundle/releases/web/values.yaml differs from what tierup wrote
 |
 = help: restore it, or build it again with `tierup build --force`

"#]]);
}

#[test]
fn with_a_bad_login_or_too_few_rights() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release web {}");
    let (cluster, path) = (&platform.cluster, platform.workspace.outside("other"));
    let server =
        cluster.kubectl("config view -o jsonpath={.clusters[0].cluster.server}").ok().stdout;
    let run = |arguments: &str, cluster: &str, user: &str| {
        std::fs::write(&path, kubeconfig(&format!("server: '{server}', {cluster}"), user)).unwrap();
        Run::of(platform.command(arguments).env("KUBECONFIG", &path))
    };
    run("apply", "", "token: old").exits(1).reports(&["the login may have expired"]);

    cluster.kubectl("create serviceaccount reader").ok();
    let token = cluster.kubectl("create token reader").ok().stdout;
    let answer = serde_json::json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token.trim()}});
    let reader = plugin(&format!("echo '{answer}'"));
    run("status", "", &reader)
        .exits(1)
        .reports(&["you lack a right", "cannot list resource \"secrets\""]);
    cluster.kubectl("create clusterrole reader --verb list --resource secrets").ok();
    cluster
        .kubectl(
            "create clusterrolebinding reader --clusterrole reader --serviceaccount default:reader",
        )
        .ok();
    super::wait_until("the right holds", || run("status", "", &reader).code == Some(0));
    run("apply", "", &reader)
        .exits(1)
        .reports(&["forbidden to create, delete, patch, update secrets in shop"]);
    assert!(platform.revisions().is_empty() && !platform.workspace.path("bundle").exists());

    let (proxy, tunnels) = start_proxy(server.trim_start_matches("https://").into());
    run("status", &format!("proxy-url: 'http://{proxy}'"), &reader).ok();
    assert_eq!(tunnels.try_iter().count(), 1);
}

/// Its address, and a message for each tunnel. All of them lead to `server`.
fn start_proxy(server: String) -> (String, mpsc::Receiver<()>) {
    let (listener, (opened, tunnels)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let _ = opened.send(());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let upstream = TcpStream::connect(&server).unwrap();
            let ends =
                [(client.try_clone().unwrap(), upstream.try_clone().unwrap()), (upstream, client)];
            for (mut from, mut to) in ends {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (address, tunnels)
}
