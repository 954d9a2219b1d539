//! Puts converted releases together: their names, their order, and what they all share.

use std::collections::{BTreeSet, HashMap, HashSet};

use tierup_lang::{KubeVersion, Result, Value};

use super::release::Converted;
use super::tool;
use crate::import::copies::UniquePaths;
use crate::import::draft::{Block, Draft, TargetDraft, default_kubernetes, text};
use crate::import::share::common;
use crate::text::slug;

const DEFAULTS: &str = "defaults";

/// Adds a target for each environment, and takes out the releases that no recipe can name.
pub fn arrange(
    environments: &mut [Vec<Converted>],
    names: Vec<Option<String>>,
    draft: &mut Draft,
) -> Result<()> {
    name_blocks(environments, draft)?;
    keep_only_constant_files(environments);
    for (releases, name) in environments.iter_mut().zip(names) {
        for release in releases.iter() {
            let place = name.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
            for why in &release.block.held_back {
                draft.notes.left_out(why, format!("{}{place}", release.block.key));
            }
            let repository = release.repository.as_ref().zip(release.block.fields.get("repo"));
            let name =
                |(alias, url): (_, &Value)| (identifier(&format!("{alias}-repo")), url.clone());
            draft.names.extend(repository.map(name));
        }
        releases.retain(|release| release.has_chart);
        order(releases, draft);
        let mut target = TargetDraft { name, ..TargetDraft::default() };
        share_cluster(releases, &mut target);
        target.releases = releases.iter().map(|release| release.block.clone()).collect();
        draft.targets.push(target);
    }
    draft.names.dedup();
    share_defaults(draft);
    Ok(())
}

/// Names each block after its release, and its namespace too where an environment repeats the name.
fn name_blocks(environments: &mut [Vec<Converted>], draft: &mut Draft) -> Result<()> {
    let mut repeated = HashSet::new();
    for releases in environments.iter() {
        let (mut seen, names) = (HashSet::new(), releases.iter().map(|it| it.id.name.clone()));
        repeated.extend(names.filter(|name| !seen.insert(name.clone())));
    }
    let mut places = UniquePaths::default();
    let all = environments.iter().flatten().map(|release| &release.id.name);
    for name in all.filter(|name| !repeated.contains(*name)).collect::<BTreeSet<_>>() {
        places.claim(name);
    }
    let (mut keys, mut defaults) = (HashMap::new(), HashMap::new());
    for releases in environments {
        let mut copies = HashMap::new();
        for Converted { id, block, .. } in releases {
            let mut namespace = id.namespace.clone();
            if namespace.is_empty() {
                if !defaults.contains_key(&id.context) {
                    let flag = format!("--kube-context={}", id.context);
                    let asked = tool::ask_helm(&["env", "HELM_NAMESPACE", &flag])?;
                    defaults.insert(id.context.clone(), Some(asked).filter(|it| !it.is_empty()));
                }
                namespace = defaults[&id.context].clone().unwrap_or("default".into());
                let what = "no namespace is given, so the recipe names your kube context's";
                draft.notes.remark(format!("{what}, `{namespace}`"), &id.name);
            }
            let place = (id.name.clone(), namespace.clone());
            let copy = *copies.entry(place.clone()).and_modify(|count| *count += 1).or_insert(0);
            if copy > 0 {
                block.held_back.insert("a release of this name and namespace comes earlier; give each cluster a target".into());
            }
            block.key = id.name.clone();
            if repeated.contains(&id.name) {
                let wanted = slug(&format!("{}-{namespace}", id.name));
                let key = keys.entry((place, copy)).or_insert_with(|| places.claim(&wanted));
                block.key = key.clone();
                block.set("name", id.name.as_str());
            }
            block.set("namespace", namespace);
        }
    }
    Ok(())
}

/// Drops the copy of each template that renders differently somewhere. Its values are written out.
fn keep_only_constant_files(environments: &mut [Vec<Converted>]) {
    let layers = environments.iter().flatten().flat_map(|release| &release.block.layers);
    let files: Vec<_> = layers.filter_map(|layer| layer.file.clone()).collect();
    let last: HashMap<_, _> = files.iter().map(|(path, bytes)| (path, bytes)).collect();
    let varying: HashSet<_> =
        files.iter().filter(|file| *last[&file.0] != file.1).map(|it| &it.0).collect();
    for Converted { block, .. } in environments.iter_mut().flatten() {
        for layer in &mut block.layers {
            layer.file.take_if(|(path, _)| varying.contains(path));
        }
        block.layers.dedup();
        // Values after the last file need no place in the order, so targets can share them by key.
        while block.layers.pop_if(|layer| layer.file.is_none()).is_some() {}
    }
}

/// Sets `needs` within each file, and puts its first releases `after` the last of the file before.
fn order(releases: &mut [Converted], draft: &mut Draft) {
    let mut previous: Vec<String> = Vec::new();
    for file in releases.chunk_by_mut(|a, b| a.state == b.state) {
        let key = |it: &Converted| (it.id.handle.clone(), (it.block.key.clone(), it.is_rendered()));
        let keys: HashMap<_, _> = file.iter().map(key).collect();
        let mut needed = HashSet::new();
        for release in file.iter_mut() {
            let (mut needs, mut after) = (BTreeSet::new(), BTreeSet::new());
            for need in &release.needs {
                match keys.get(need.trim_start_matches('/')) {
                    Some((key, true)) => drop(needs.insert(key.clone())),
                    Some((key, false)) => drop(after.insert(key.clone())),
                    None => draft.notes.lost(
                        "`needs` on releases that are not imported",
                        format!("{} needs {need}", release.block.key),
                    ),
                }
            }
            if release.is_rendered() {
                needed.extend(needs.clone());
                after.extend(previous.iter().filter(|_| needs.is_empty()).cloned());
            }
            release.block.set_list("needs", needs);
            release.block.set_list("after", after);
        }
        let last = file.iter().filter(|it| it.is_rendered() && !needed.contains(&it.block.key));
        let last: BTreeSet<_> = last.map(|release| release.block.key.clone()).collect();
        if last.len() > 2 {
            let parts = file[0].state.iter().rev();
            let mut parts = parts.filter_map(|part| part.to_str()?.split('.').next());
            let name = parts.find(|part| !part.starts_with("helmfile")).unwrap_or("earlier");
            draft.names.push((identifier(&format!("{name}-releases")), Value::list(last.clone())));
        }
        if !last.is_empty() {
            previous = last.into_iter().collect();
        }
    }
}

/// Moves a context or a Kubernetes version that all releases share to the `bundle` block.
fn share_cluster(releases: &mut [Converted], target: &mut TargetDraft) {
    let context = releases.first().map(|first| first.id.context.clone()).unwrap_or_default();
    let has_one_context = releases.iter().all(|release| release.id.context == context);
    if has_one_context && !context.is_empty() {
        target.bundle.insert("kube_context".into(), context.into());
    }
    let version =
        |release: &Converted| text(&release.block.fields["helmfile"]["kubeVersion"]).to_string();
    let shared = releases.first().map(version).filter(|it| it.parse::<KubeVersion>().is_ok());
    let shared = shared.filter(|shared| releases.iter().all(|release| version(release) == *shared));
    for Converted { id, block, .. } in releases {
        if shared.is_some() {
            let rest = block.fields["helmfile"].without(&["kubeVersion"]);
            block.fields = block.fields.without(&["helmfile"]);
            block.set("helmfile", rest);
        }
        if !has_one_context && !id.context.is_empty() {
            block.set("helmfile.kubeContext", id.context.as_str());
        }
    }
    let version = shared.unwrap_or_else(default_kubernetes);
    target.bundle.insert("kubernetes".into(), version.into());
}

/// Moves the settings that releases have in common to the component `defaults`.
fn share_defaults(draft: &mut Draft) {
    let blocks = || draft.targets.iter().flat_map(|target| &target.releases);
    let shared = common(&blocks().map(|block| &block.fields).collect::<Vec<_>>());
    let mut defaults = Block::new(DEFAULTS);
    for key in ["wait", "timeout", "helmfile"] {
        shared.get(key).into_iter().for_each(|value| defaults.set(key, value.clone()));
    }
    let is_usual = |block: &&Block| block.fields["namespace"] == shared["namespace"];
    let usual: Vec<_> = blocks().filter(is_usual).map(|block| &block.key).collect();
    let mostly_shares =
        usual.iter().any(|key| *key != usual[0]) && 2 * usual.len() > blocks().count();
    if mostly_shares {
        defaults.set("namespace", shared["namespace"].clone());
    }
    let has_several = blocks().any(|block| Some(&block.key) != blocks().next().map(|it| &it.key));
    // A namespace that is the block's name goes without saying, unless a target moves the release.
    let moved = blocks().filter(|block| text(&block.fields["namespace"]) != block.key);
    let moved: HashSet<_> = moved.map(|block| block.key.clone()).collect();
    for block in draft.targets.iter_mut().flat_map(|target| &mut target.releases) {
        block.from = has_several.then(|| DEFAULTS.into());
        if !mostly_shares && !moved.contains(&block.key) {
            block.fields = block.fields.without(&["namespace"]);
        }
    }
    defaults.comments.insert("helmfile's defaults, and those of its files.".into());
    draft.components.extend(has_several.then_some(defaults));
}

fn identifier(text: &str) -> String {
    slug(text).replace('.', "-").trim_start_matches(|c: char| !c.is_ascii_alphabetic()).into()
}
