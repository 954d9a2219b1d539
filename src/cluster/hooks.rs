//! Runs the post-install hooks of a release whose install failed before it came to them.
//!
//! Helm mends such a release by an upgrade, and so would never run them. To install it anew would
//! run its pre-install hooks again, and could replace a password that its data needs.

use kube_client::api::{Patch, PatchParams};
use tierup_lang::{Diagnostic, Result, Value};

use super::connection::Cluster;
use super::obstacles::{Progress, progress};
use super::stored::StoredRelease;
use super::waits::Pause;
use crate::facts::{Facts, Object};
use crate::kube::{DeletePolicy, HookEvent};

impl Cluster {
    /// As Helm would, but it deletes nothing that holds data. `home` is the release's namespace.
    pub fn run_post_install_hooks(
        &self,
        stored: &StoredRelease,
        home: &str,
        pause: &mut Pause,
    ) -> Result<()> {
        let mut hooks = Vec::new();
        for document in &stored.documents {
            let objects = Facts::read(std::slice::from_ref(document))?.objects;
            let is_owed = |object: &Object| {
                let runs_on = |event| object.hook.as_ref().is_some_and(|hook| hook.runs_on(event));
                runs_on(HookEvent::PostInstall)
                    && !runs_on(HookEvent::PostUpgrade)
                    && !runs_on(HookEvent::PreUpgrade)
            };
            if objects.iter().any(is_owed) {
                hooks.extend(objects.into_iter().zip(document.objects()?));
            }
        }
        hooks.sort_by(|(a, _), (b, _)| (a.hook_weight, &a.name).cmp(&(b.hook_weight, &b.name)));
        let is_deleted = |object: &Object, policy| {
            object.data.is_none()
                && object.hook.iter().any(|hook| hook.delete_policies.contains(&policy))
        };
        for (object, manifest) in &hooks {
            if is_deleted(object, DeletePolicy::BeforeHookCreation) && !object.name.is_empty() {
                self.delete(object.id(), home)?;
                while self.get(object.id(), home)?.is_some() {
                    pause(vec![format!("{} {}: terminating", object.api.kind, object.name)])?;
                }
            }
            self.run_hook(object, manifest, home, pause)?;
        }
        let mut finished = hooks
            .iter()
            .filter(|(it, _)| is_deleted(it, DeletePolicy::HookSucceeded) && !it.name.is_empty());
        finished.try_for_each(|(object, _)| self.delete(object.id(), home))
    }

    fn run_hook(
        &self,
        object: &Object,
        manifest: &Value,
        home: &str,
        pause: &mut Pause,
    ) -> Result<()> {
        let failed = |why: &str| {
            Diagnostic::error(format!("the post-install hook {} failed: {why}", object.id()))
        };
        let api = self
            .api_at(object.id(), &object.api.version, home)?
            .ok_or_else(|| failed("its kind is not served"))?;
        let mut live = match object.name.as_str() {
            "" => {
                let manifest = serde_json::from_value(serde_json::json!(manifest))
                    .map_err(|it| failed(&it.to_string()))?;
                self.send(api.create(&Default::default(), &manifest))?
            }
            name => self.send(api.patch(
                name,
                &PatchParams::apply("helm").force(),
                &Patch::Apply(manifest),
            ))?,
        };
        let name = live.metadata.name.clone().unwrap_or_default();
        while object.is("batch", "Job") || object.is("", "Pod") {
            let is_running_pod =
                object.is("", "Pod") && live.data["status"]["phase"] != "Succeeded";
            match progress(&object.api.kind, &live) {
                Progress::Failed(why) => return Err(failed(&why).into()),
                Progress::Ready if !is_running_pod => break,
                _ => pause(Vec::from_iter(self.obstacle(object, &live)?))?,
            }
            // One that is gone has ended, under `ttlSecondsAfterFinished`.
            let Some(next) = self.send(api.get_opt(&name))? else { break };
            live = next;
        }
        Ok(())
    }
}
