//! Puts the safe way to change one object into words.

use tierup_lang::syntax;

use super::kubectl;
use super::object::{Baseline, Object};
use super::remedy::{self, Remedy};
use crate::emit::helmfile::RunOrder;
use crate::text::shell_word;

/// Each `part` is the position of one of the object's parts.
pub struct Advisor<'a> {
    pub object: &'a Object<'a>,
    pub run_order: &'a RunOrder<'a>,
}

impl Advisor<'_> {
    /// The least that prevents every harm to the object's life.
    pub fn remedies(&self) -> String {
        let Some(remedies) = remedy::find(self.object, self.run_order) else {
            return "no safe way is known; give the new object another name".into();
        };
        let (first, rest): (Vec<_>, Vec<_>) =
            remedies.into_iter().partition(|remedy| matches!(remedy, Remedy::KeepFirst(_)));
        let [first, rest] = [first, rest].map(|remedies| {
            remedies.into_iter().map(|remedy| self.step(remedy)).collect::<Vec<_>>().join("; ")
        });
        match (first.is_empty(), rest.is_empty()) {
            (true, _) => rest,
            (false, true) => format!("{first}; then make this change, without that patch"),
            (false, false) => {
                format!("{first}; then make this change without that patch, and {rest}")
            }
        }
    }

    pub fn step(&self, remedy: Remedy) -> String {
        let annotation =
            |key: &str, value: &str| format!("metadata.annotations.\"helm.sh/{key}\" = {value}");
        // To keep all that hold data harms none, and lets them share one line of advice.
        let keep = || self.patch(&annotation("resource-policy", "\"keep\""), !self.holds_data());
        match remedy {
            Remedy::KeepFirst(part) => {
                let release = self.object.parts[part].release;
                let block = release.before.as_ref().map_or("", |before| before.block);
                format!(
                    "first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add {} to `{block}`, and apply that",
                    keep()
                )
            }
            Remedy::Annotate(part) => format!(
                "run `{} annotate {} helm.sh/resource-policy=keep`{}",
                self.object.parts[part].release.kubectl(),
                kubectl::arguments(self.object.id),
                match self.object.baseline {
                    Baseline::Inferred =>
                        ", since no upgrade would carry that to it. tierup cannot see that, so then accept this hazard",
                    _ => "",
                },
            ),
            Remedy::LeaveBehind(part) if self.object.parts[part].release.entry().is_none() => {
                format!(
                    "no annotation would spare it, so copy its data before `{}` goes",
                    self.object.block(part)
                )
            }
            Remedy::LeaveBehind(part) => format!(
                "take `{}` out of the recipe instead; `tierup diff` then says how to remove all but its data",
                self.object.block(part)
            ),
            Remedy::KeepNew(part) => {
                format!("keep the new copy: add {} to `{}`", keep(), self.object.block(part))
            }
            Remedy::Unhook(part) => format!(
                "make it an ordinary object: add {} to `{}`",
                self.patch(&annotation("hook", "null"), true),
                self.object.block(part)
            ),
            Remedy::RecreateHook(part) => format!(
                "have Helm replace it: add {} to `{}`",
                self.patch(&annotation("hook-delete-policy", "\"before-hook-creation\""), true),
                self.object.block(part)
            ),
            Remedy::ManageCrds(part) => {
                format!("set `crds = \"managed\"` on `{}`", self.object.block(part))
            }
            Remedy::TakeOwnership(part) => {
                format!("set `helmfile.takeOwnership = true` on `{}`", self.object.block(part))
            }
            Remedy::DoNotCreateNamespace(part) => {
                format!("set `helmfile.createNamespace = false` on `{}`", self.object.block(part))
            }
            Remedy::Needs { user, needed } => {
                format!(
                    "add `needs = [\"{}\"]` to `{}`",
                    self.object.block(needed),
                    self.object.block(user)
                )
            }
        }
    }

    /// How to keep the claims of a StatefulSet that is scaled down.
    pub fn retention(&self, part: usize) -> String {
        let retain = "spec.persistentVolumeClaimRetentionPolicy.whenScaled = \"Retain\"";
        format!("retain them: add {} to `{}`", self.patch(retain, true), self.object.block(part))
    }

    /// A `patches` line that sets one field, on this object or on all of its kind.
    fn patch(&self, assignment: &str, by_name: bool) -> String {
        let (id, quote) = (self.object.id, |text: &str| syntax::inline(&text.into()));
        let name = if by_name { format!(", name = {}", quote(id.name)) } else { String::new() };
        format!("`patches = [{{ kind = {}{name}, merge.{assignment} }}]`", quote(id.kind))
    }

    fn holds_data(&self) -> bool {
        let mut copies = self.object.parts.iter().flat_map(|part| part.old.iter().chain(&part.new));
        copies.any(|copy| copy.holds_data())
    }

    /// How to get past a field that cannot change.
    pub fn replacement(&self, part: usize) -> String {
        let kubectl = self.object.parts[part].release.kubectl();
        match self.object.id.kind {
            "StatefulSet" => format!(
                "just before you apply, run `{kubectl} delete --cascade=orphan` on it, which keeps its pods and claims"
            ),
            _ if self.holds_data() => {
                "leave it as it is; add one with another name, and copy the data over".into()
            }
            _ => format!("give it another name, or `{kubectl} delete` it just before you apply"),
        }
    }

    /// How to move a CRD's stored objects out of the versions that go.
    pub fn migration(
        &self,
        part: usize,
        gone: &str,
        storage: &str,
        is_storage_new: bool,
    ) -> String {
        let (name, kubectl) =
            (shell_word(self.object.id.name), self.object.parts[part].release.kubectl());
        let status = serde_json::json!({"status": {"storedVersions": [storage]}}).to_string();
        let prepare = match is_storage_new {
            true => format!("first apply a CRD that stores {storage} and still lists {gone}; "),
            false => String::new(),
        };
        format!(
            "{prepare}move every client off {gone}; run `{kubectl} get {name} --all-namespaces -o json | {kubectl} replace -f -`, which stores each object anew; run `{kubectl} patch crd {name} --subresource status --type merge -p {}`; then make this change",
            shell_word(&status)
        )
    }
}
