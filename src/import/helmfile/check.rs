//! The closing check: builds the recipe, and has helmfile render both the original and the bundle.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use tierup_base::process::Scratch;
use tierup_lang::{Api, CrdMode, Diagnostic, Error, Request, Result, Target, Value};
use tierup_registry::Resolver;

use super::compare::{Compared, Unrendered, compare};
use super::release::Id;
use super::rendering::{Side, helm_with_apis};
use super::{Import, Input, snapshot, tool};
use crate::bundle::{Bundle, OutputFolder};
use crate::compile::Compiler;
use crate::emit::helmfile::ENTRY_POINT;
use crate::helm::Helm;
use crate::import::Folder;
use crate::project::Project;
use crate::text::regex;

/// Each release counts once for each target that has it.
#[derive(Default)]
pub struct Verdict {
    pub same: usize,
    /// A release, and a line for each of its objects that differs.
    pub different: Vec<(String, Vec<String>)>,
    pub uncompared: usize,
    /// Why they were not.
    pub faults: Vec<Diagnostic>,
}

/// What the checks of all targets share.
struct Check<'a> {
    compiler: &'a Compiler,
    resolver: &'a Resolver,
    folder: &'a Path,
    /// Holds a snapshot for each target, in a folder named by its number.
    snapshots: &'a Path,
    verdict: Verdict,
}

impl Import<'_> {
    /// The recipe must be in `folder`. It gains what only the charts can tell, and a lock.
    pub fn check(&mut self, compiler: &Compiler, folder: &Folder) -> Result<Verdict> {
        let (project, scratch) = (Project::open(&folder.path)?, Scratch::new()?);
        let (snapshots, folder) = (scratch.path(), &folder.absolute);
        for (number, releases) in self.releases.iter().enumerate() {
            if !self.input.options.trust {
                snapshot::write(&snapshots.join(number.to_string()), releases, &self.repositories)?;
            }
            // This also gives Helm, and so tierup, the helmfile's logins. A failure shows again below.
            if !self.repositories.is_empty() {
                tool::run(self.original(number, snapshots, &Helm::name()).arg("repos"))?;
            }
        }
        let resolver = &compiler.resolver(project.lock()?, false, false);
        let mut check =
            Check { compiler, resolver, folder, snapshots, verdict: Verdict::default() };
        for target in project.recipe.evaluate(&Request::default())? {
            let number = self.input.environments.iter().position(|it| *it == target.name);
            self.check_target(number.unwrap_or_default(), target, &mut check)?;
        }
        if !resolver.lock().is_empty() {
            resolver.lock().write(&project.lock_path())?;
        }
        let faults = tierup_lang::merge_across_targets([(None, &check.verdict.faults[..])]);
        Ok(Verdict { faults, ..check.verdict })
    }

    /// helmfile on the user's files or, if they are not trusted, on their snapshot.
    fn original(&self, number: usize, snapshots: &Path, helm: &Path) -> Command {
        let input = &self.input;
        if !input.options.trust {
            return self.generated(&snapshots.join(format!("{number}/helmfile.yaml")), helm);
        }
        let mut command = input.helmfile.command(helm);
        command.arg("--file").arg(&input.file).args(&input.options.arguments);
        command.arg(format!("--environment={}", input.environments[number]));
        command
    }

    /// helmfile on a file that tierup wrote.
    fn generated(&self, file: &Path, helm: &Path) -> Command {
        let mut command = self.input.helmfile.command(helm);
        command.arg("--file").arg(file).arg("--environment=default");
        command.envs((!self.input.options.trust).then_some(("HELM_PLUGINS", "/nonexistent")));
        for name in ["HELMFILE_NAMESPACE", "HELMFILE_KUBE_CONTEXT", "HELMFILE_RENDER_YAML"] {
            command.env_remove(name);
        }
        command
    }

    fn check_target(&mut self, number: usize, mut target: Target, check: &mut Check) -> Result<()> {
        target.releases.values_mut().for_each(|it| Arc::make_mut(it).crds = CrdMode::Chart);
        let installed =
            |it: &Target| it.releases.values().filter(|it| it.helmfile.installed).count();
        let all = installed(&target);
        let bundle = compile_what_compiles(&mut target, check);
        check.verdict.uncompared += all - installed(&target);
        let Some(bundle) = bundle else { return Ok(()) };
        // With a release missing, its CRDs would pass for the cluster's.
        if all == installed(&target) && !target.bundle.cluster_apis.is_empty() {
            let apis: Vec<_> = target.bundle.cluster_apis.iter().map(Api::to_string).collect();
            let what = "no imported release brings these kinds, so `cluster_apis` says that the cluster has them";
            apis.iter().for_each(|api| self.draft.notes.remark(what, api));
            self.draft.targets[number].bundle.insert("cluster_apis".into(), Value::list(apis));
        }
        for (key, _) in bundle.releases.iter().filter(|(_, deployed)| deployed.declared.is_none()) {
            self.draft.notes.remark("the bundle adds these releases, to install CRDs first", key);
        }

        // As deep as bundle/ will be, since hooks and references find files from there.
        let (place, tools) = (Scratch::within(check.folder)?, Scratch::new()?);
        let output = OutputFolder::for_writing(place.path())?;
        let update = output.compare(&bundle, &Default::default(), &check.compiler.cache)?;
        output.apply(&[&update], || Ok(()))?;
        let apis =
            bundle.releases.values().flat_map(|deployed| &deployed.invocation.apis).collect();
        let helm = helm_with_apis(&tools, &apis)?;
        let old = || self.original(number, check.snapshots, &helm);
        let new = || {
            let mut command = self.generated(&update.folder.join(ENTRY_POINT), &helm);
            command.envs(&self.stand_ins[number]);
            command
        };
        let kubernetes = &target.bundle.kubernetes.to_string();
        let mut sides = [&old as _, &new as _].map(|command| Side {
            command,
            kubernetes,
            ids: BTreeMap::new(),
        });
        for (key, release) in target.releases.iter().filter(|it| it.1.helmfile.installed) {
            let own = release.helmfile.kube_context.as_deref();
            let context = own.or(target.bundle.kube_context.as_deref()).unwrap_or_default();
            let original = self.releases[number].iter().find(|it| it.block.key == *key);
            sides[0].ids.extend(original.map(|it| (key.clone(), it.id.clone())));
            let id = Id::new(context, context, &release.namespace, &release.name);
            sides[1].ids.insert(key.clone(), id);
        }
        for (key, finding) in compare(&sides, |key| !target.releases[key].patches.is_empty())? {
            let verdict = &mut check.verdict;
            let name =
                if target.declared { format!("{key} in {}", target.name) } else { key.clone() };
            match finding {
                Ok(Compared { lines, moves, restarts }) => {
                    if restarts {
                        let what = "pods of these releases restart once, since a patch now changes the checksum of what it patches";
                        self.draft.notes.remark(what, &key);
                    }
                    self.moves[number].insert(key, moves);
                    verdict.same += usize::from(lines.is_empty());
                    let lines: Vec<_> = lines.into_iter().map(|line| self.redact(line)).collect();
                    verdict.different.extend((!lines.is_empty()).then_some((name, lines)));
                }
                Err(Unrendered { side, complaint }) => {
                    let what = format!("{name} from {}", ["the helmfile", "the bundle"][side]);
                    verdict.uncompared += 1;
                    verdict.faults.push(self.failure(
                        &what,
                        &target.releases[&key].name,
                        &complaint,
                    ));
                }
            }
        }
        Ok(())
    }

    /// Helm quotes values in its messages, so they are shown only where no secret can have been read.
    fn failure(&self, what: &str, name: &str, complaint: &str) -> Diagnostic {
        let fault = Diagnostic::error(format!("helmfile cannot render {what}"));
        let hint = format!(
            "its message may hold a secret; see it with `helmfile -l name={name} template`"
        );
        match regex!(r"required env var `\w+` is not set").find(complaint) {
            Some(missing) => fault.note(missing.as_str()),
            None if self.input.options.trust => fault.help(hint),
            None => fault.note(complaint),
        }
    }

    /// An object's name or a key may hold a variable's value.
    fn redact(&self, line: String) -> String {
        let Input { masks, sources, .. } = &self.input;
        let named = masks.variables.iter().filter(|(name, _)| sources.variables.contains(name));
        let all = named.map(|(name, value)| (name, value)).chain(self.stand_ins.iter().flatten());
        let long = all.filter(|(_, value)| value.len() > 3);
        long.fold(line, |line, (name, value)| line.replace(value, &format!("${name}")))
    }
}

/// Takes releases that do not build out of the target, and takes kinds that nothing serves for the cluster's.
fn compile_what_compiles(target: &mut Target, check: &mut Check) -> Option<Bundle> {
    let Check { compiler, resolver, verdict, .. } = check;
    while !target.releases.is_empty() {
        let Error(found) = match compiler.bundles(std::slice::from_ref(target), resolver, &[]) {
            Ok(bundles) => return bundles.into_iter().next(),
            Err(error) => error,
        };
        let unserved = compiler.unserved_apis(target, resolver).unwrap_or_default();
        if !unserved.is_empty() {
            target.bundle.cluster_apis.extend(BTreeSet::from_iter(unserved));
            target.bundle.cluster_apis.sort();
            continue;
        }
        // A fault points into its release's block, or into the block that amends it.
        let mut owners = HashMap::new();
        for release in target.releases.values() {
            let patches = release.patches.iter().map(|it| &it.span);
            let parts = patches.chain(release.helmfile_files.iter().map(|it| &it.span));
            for span in parts.chain([&release.span, &release.chart.span]) {
                owners.entry(span.range.start).or_insert_with(Vec::new).push(release.key.clone());
            }
        }
        let spans = found.iter().flat_map(|fault| &fault.labels).map(|(span, _)| span.range.start);
        let blamed: BTreeSet<_> = spans.filter_map(|start| owners.get(&start)).flatten().collect();
        target.releases.retain(|key, _| !blamed.is_empty() && !blamed.contains(key));
        for release in target.releases.values_mut().map(Arc::make_mut) {
            release.needs.retain(|need| !blamed.contains(&need.value));
            release.after.retain(|need| !blamed.contains(&need.value));
        }
        verdict.faults.extend(found);
    }
    None
}
