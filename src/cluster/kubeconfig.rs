//! Finds the cluster of a context as kubectl and Helm do.

use std::env;
use std::path::{self, PathBuf};

use kube_client::Config;
use kube_client::config::{KubeConfigOptions, Kubeconfig};
use tierup_lang::{Diagnostic, Result};
use tierup_registry::{Environment, proxy_for};

use crate::text::first_few;

/// Those that `KUBECONFIG` names, or else the one in the home folder. Each path is absolute.
pub fn kubeconfig_files() -> Vec<PathBuf> {
    let named = env::var_os("KUBECONFIG").unwrap_or_default();
    let named = Vec::from_iter(env::split_paths(&named).flat_map(path::absolute));
    match named.is_empty() {
        true => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        false => named,
    }
}

/// The name and the settings of a context, by default the current one. In a pod with no
/// kubeconfig, those of its service account, which have no name.
pub(super) async fn load(context: Option<&str>) -> Result<(Option<String>, Config)> {
    if env::var_os("HELM_KUBEAPISERVER").is_some_and(|server| !server.is_empty()) {
        let error = "HELM_KUBEAPISERVER would send Helm to another server than tierup checks";
        return Err(Diagnostic::error(error).help("unset it, and use a context").into());
    }
    let files = kubeconfig_files();
    let kubeconfig = read(&files)?;
    let shown = first_few(files.iter().map(|file| file.display()), 4);
    let Some(name) = context.or(kubeconfig.current_context.as_deref().filter(|it| !it.is_empty()))
    else {
        let own = kubeconfig.clusters.is_empty().then(Config::incluster).and_then(Result::ok);
        let error = Diagnostic::error(format!(
            "no cluster is chosen: there is no current context in {shown}"
        ))
        .help("set KUBECONFIG, or name a context with `--context`");
        return Ok((None, own.ok_or(error)?));
    };
    let known = || kubeconfig.contexts.iter().map(|context| context.name.as_str());
    let Some(chosen) = kubeconfig.contexts.iter().find(|context| context.name == name) else {
        return Err(Diagnostic::error(format!("there is no context `{name}` in {shown}"))
            .suggest(name, known())
            .help("`kubectl config get-contexts` lists them")
            .into());
    };
    let cluster_name = chosen.context.as_ref().map(|context| &context.cluster);
    let cluster = kubeconfig.clusters.iter().find(|it| Some(&it.name) == cluster_name);
    let own_proxy = cluster.and_then(|it| it.cluster.as_ref()?.proxy_url.clone());

    let unusable =
        |cause: String| Diagnostic::error(format!("cannot use context `{name}`: {cause}"));
    let options = KubeConfigOptions { context: Some(name.into()), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig.clone(), &options).await;
    let mut config = config.map_err(|error| unusable(error.to_string()))?;
    // The client tests NO_PROXY against the proxy's address, and Helm against the server's.
    let proxy = own_proxy.filter(|proxy| !proxy.is_empty());
    let proxy = proxy
        .or_else(|| proxy_for(&Environment::of_this_process(), &config.cluster_url.to_string()));
    config.proxy_url = proxy
        .map(|it| if it.contains("://") { it.parse() } else { format!("http://{it}").parse() })
        .transpose()
        .map_err(|_| unusable("its proxy is no URL".into()))?;
    Ok((Some(name.into()), config))
}

/// Merges those that exist. An error does not quote the file, which holds credentials.
fn read(files: &[PathBuf]) -> Result<Kubeconfig> {
    files.iter().filter(|file| file.exists()).try_fold(Kubeconfig::default(), |merged, file| {
        fs_err::File::open(file)?;
        Kubeconfig::read_from(file).and_then(|next| merged.merge(next)).map_err(|_| {
            let error = Diagnostic::error(format!("{} is not a valid kubeconfig", file.display()));
            error.help("`kubectl config view` says where").into()
        })
    })
}
