//! Generated pairs of platforms, applied old then new with both Helms, beside tierup's verdict.
//!
//! `TIERUP_TEST_SEEDS=0..200` runs those seeds in place of the usual few.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::yaml::{annotated, config_map, crd, object};
use crate::support::{Cluster, Helm, Workspace, seeds};

/// An API server slows down as its CRDs pile up.
const SEEDS_A_CLUSTER: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Crd,
    Claim,
    Namespace,
    Database,
    ConfigMap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Template,
    CrdsFolder,
    Hook { events: &'static str, policy: &'static str },
}

#[derive(Clone, Debug)]
struct Item {
    kind: Kind,
    name: String,
    release: usize,
    place: Place,
    keep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Absent,
    Installed { takes_ownership: bool },
    Uninstalled,
}

#[derive(Clone, Debug)]
struct Platform {
    /// Each needs the one before it, so that no race decides the result.
    releases: Vec<(usize, State)>,
    items: Vec<Item>,
}

#[derive(Debug)]
struct Pair {
    seed: u64,
    old: Platform,
    new: Platform,
}

/// What one Helm did. Objects go by `KIND/NAME`.
#[derive(Debug)]
struct Observed {
    failure: Option<String>,
    deleted: BTreeSet<String>,
    absent: BTreeSet<String>,
}

fn pick<T: Copy>(rng: &mut TestRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

impl Place {
    fn random(rng: &mut TestRng, kind: Kind) -> Self {
        let events = [
            "pre-install",
            "post-install",
            "pre-upgrade",
            "post-upgrade",
            "pre-install,pre-upgrade",
            "post-install,post-upgrade",
            "pre-delete",
        ];
        let policies =
            ["", "", "before-hook-creation,hook-succeeded", "hook-succeeded", "hook-failed"];
        match rng.random_range(0..10) {
            0..3 => Self::Hook { events: pick(rng, &events), policy: pick(rng, &policies) },
            3..6 if kind == Kind::Crd => Self::CrdsFolder,
            _ => Self::Template,
        }
    }

    fn runs_on(self, operation: &str) -> bool {
        matches!(self, Self::Hook { events, .. } if events.contains(operation))
    }
}

impl Item {
    fn id(&self) -> String {
        let name = &self.name;
        match self.kind {
            Kind::Crd => format!("CustomResourceDefinition/{name}s.{name}.test"),
            Kind::Claim => format!("PersistentVolumeClaim/{name}"),
            other => format!("{other:?}/{name}"),
        }
    }

    fn file(&self) -> (String, String) {
        let name = &self.name;
        let mut text = match self.kind {
            Kind::Crd => crd(&name.replacen('s', "S", 1)),
            Kind::Claim => super::claim(name, "1Gi"),
            Kind::Namespace => object("v1", "Namespace", name, ""),
            Kind::Database => {
                object("database.test/v1", "Database", name, "spec: {storage: {size: 1Gi}}")
            }
            Kind::ConfigMap => config_map(name, "a: b"),
        };
        let mut annotations = vec!["note: generated".to_string()];
        annotations.extend(self.keep.then(|| "helm.sh/resource-policy: keep".into()));
        if let Place::Hook { events, policy } = self.place {
            annotations.push(format!("helm.sh/hook: {events}"));
            annotations.extend(
                (!policy.is_empty()).then(|| format!("helm.sh/hook-delete-policy: {policy}")),
            );
        }
        text = annotated(&text, &annotations.join("\n    "));
        let folder = if self.place == Place::CrdsFolder { "crds" } else { "templates" };
        (format!("{folder}/{name}.yaml"), text)
    }
}

impl Platform {
    fn installed(&self) -> Vec<usize> {
        let installed = self.releases.iter().filter(|it| matches!(it.1, State::Installed { .. }));
        installed.map(|(release, _)| *release).collect()
    }

    /// Whether some hook runs only once the platform has been upgraded.
    fn has_upgrade_only_hook(&self) -> bool {
        self.items.iter().any(|it| it.place.runs_on("upgrade") && !it.place.runs_on("install"))
    }

    /// Whether Helm 3 can upgrade it to itself.
    fn can_be_repeated(&self) -> bool {
        !self.items.iter().any(|item| {
            let stays = matches!(item.place, Place::Hook { policy: "hook-failed", .. });
            (stays || item.kind == Kind::Crd)
                && item.place.runs_on("upgrade")
                && item.place.runs_on("install")
        })
    }

    /// Writes the charts under `side`, and the recipe.
    fn write(&self, workspace: &Workspace, seed: u64, side: &str) {
        let mut recipe =
            String::from("bundle { cluster_apis = [\"database.test/v1/Database\"] }\n");
        let mut previous: BTreeMap<bool, String> = BTreeMap::new();
        for (release, state) in self.releases.iter().filter(|it| it.1 != State::Absent) {
            let name = format!("s{seed}r{release}");
            let items = self.items.iter().filter(|item| item.release == *release);
            let mut files: Vec<_> = items.map(Item::file).collect();
            files.push(("templates/own.yaml".into(), config_map(&name, &format!("side: {side}"))));
            workspace.chart(
                &format!("{side}/{name}"),
                &Vec::from_iter(files.iter().map(|it| (&*it.0, &*it.1))),
            );
            let setting = match state {
                State::Installed { takes_ownership } => {
                    format!("takeOwnership = {takes_ownership}")
                }
                _ => "installed = false".into(),
            };
            let needs = previous.insert(*state == State::Uninstalled, format!("\"{name}\""));
            let needs = needs.unwrap_or_default();
            writeln!(
                recipe,
                "release {name} {{ chart = \"./charts/{side}/{name}\", namespace = \"s{seed}\", wait = false, timeout = 90, needs = [{needs}], helmfile.{setting} }}"
            )
            .unwrap();
        }
        workspace.recipe(&recipe);
    }
}

impl Pair {
    fn of(seed: u64) -> Self {
        let mut rng = TestRng::from_seed(
            RngAlgorithm::ChaCha,
            tierup_cache::Digest::of(seed.to_le_bytes()).as_ref(),
        );
        std::iter::repeat_with(|| Self::random(&mut rng, seed))
            .flatten()
            .find(Self::is_decided)
            .unwrap()
    }

    fn random(rng: &mut TestRng, seed: u64) -> Option<Self> {
        let plain = State::Installed { takes_ownership: false };
        let taking = State::Installed { takes_ownership: true };
        let old_states = [plain, pick(rng, &[plain, plain, State::Absent])];
        let new_states =
            [plain, plain, plain, taking, taking, taking, State::Uninstalled, State::Absent];
        let mut old =
            Platform { releases: old_states.into_iter().enumerate().collect(), items: Vec::new() };
        let mut new = Platform {
            releases: (0..2).map(|release| (release, pick(rng, &new_states))).collect(),
            items: Vec::new(),
        };
        new.releases.rotate_left(rng.random_range(0..2));
        let (before, after) = (old.installed(), new.installed());
        if after.is_empty() {
            return None;
        }
        for number in 0..rng.random_range(1..4) {
            use Kind::*;
            let kind = pick(
                rng,
                &[Crd, Crd, Crd, Claim, Claim, Database, Database, ConfigMap, ConfigMap, Namespace],
            );
            let was = Item {
                kind,
                name: format!("s{seed}o{number}"),
                release: pick(rng, &before),
                place: Place::random(rng, kind),
                keep: rng.random_bool(0.4),
            };
            let mut is = was.clone();
            if !after.contains(&is.release) || rng.random_bool(0.4) {
                is.release = pick(rng, &after);
            }
            if rng.random_bool(0.5) {
                is.place = Place::random(rng, kind);
            }
            is.keep ^= rng.random_bool(0.3);
            match rng.random_range(0..10) {
                0 => old.items.push(was),
                1 => new.items.push(is),
                change => {
                    is.name += if change == 2 { "x" } else { "" };
                    old.items.push(was);
                    new.items.push(is);
                }
            }
        }
        Some(Self { seed, old, new })
    }

    /// False where `helmfile sync` cannot show all that may happen.
    fn is_decided(&self) -> bool {
        // `apply` may put off the upgrade of a release that only drops a kept object, and the
        // deletion with it. `advice.rs` has that case.
        let may_be_put_off = |was: &Item| {
            let order = self.new.installed();
            let position = |item: &Item| order.iter().position(|it| *it == item.release);
            let is_stripped_later = |is: &Item| {
                is.name == was.name
                    && position(was).is_some()
                    && position(is) > position(was)
                    && (!is.keep || matches!(is.place, Place::Hook { .. }))
            };
            was.keep && was.place == Place::Template && self.new.items.iter().any(is_stripped_later)
        };
        (self.old.can_be_repeated() || !self.old.has_upgrade_only_hook())
            && !self.old.items.iter().any(may_be_put_off)
    }

    fn observe(&self, cluster: &Cluster, workspace: &Workspace) -> Observed {
        let sync =
            |bundle| cluster.helmfile(workspace, &format!("-q -f {bundle}/helmfile.yaml sync"));
        sync("old").ok();
        if self.old.has_upgrade_only_hook() {
            sync("old").ok();
        }
        let before = self.uids(cluster);
        // Without `--wait`, Helm 4 goes on while a hook that it deleted is still terminating.
        for id in self.old.items.iter().map(Item::id).filter(|id| !before.contains_key(id)) {
            cluster
                .kubectl(&format!("wait --for=delete {id} -n s{} --timeout=90s", self.seed))
                .ok();
        }
        let run = sync("bundle");
        let after = self.uids(cluster);
        let deleted = before.iter().filter(|(id, uid)| after.get(*id) != Some(uid));
        Observed {
            failure: (run.code != Some(0)).then_some(run.stderr),
            deleted: deleted.map(|(id, _)| id.clone()).collect(),
            absent: self
                .new
                .items
                .iter()
                .map(Item::id)
                .filter(|id| !after.contains_key(id))
                .collect(),
        }
    }

    /// Of the items that exist and are not being deleted.
    fn uids(&self, cluster: &Cluster) -> BTreeMap<String, String> {
        let ids: BTreeSet<_> = self.old.items.iter().chain(&self.new.items).map(Item::id).collect();
        let ids = Vec::from_iter(ids).join(" ");
        // A second object makes kubectl print a list.
        let found = cluster.get(&format!(
            "namespace/default namespace/kube-system {ids} -n s{} --ignore-not-found",
            self.seed
        ));
        let living = found["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["metadata"]["deletionTimestamp"].is_null());
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_string();
        living
            .map(|it| {
                (
                    format!("{}/{}", text(&it["kind"]), text(&it["metadata"]["name"])),
                    text(&it["metadata"]["uid"]),
                )
            })
            .collect()
    }

    /// Returns what happened, for the tally, or else where the verdict is wrong.
    fn check(&self, clusters: &[Cluster; 2]) -> Result<&'static str, String> {
        let workspace = Workspace::new();
        self.old.write(&workspace, self.seed, "old");
        workspace.run("build -o old").ok();
        workspace.build();
        self.new.write(&workspace, self.seed, "new");
        let report = workspace.run("diff --json").ok().json();
        let hazards = report["targets"]["default"]["hazards"].as_array().unwrap();
        let is_stopped = workspace.run("build").code == Some(3);
        workspace.run("build --allow crd-deleted --allow data-deleted --allow owner-changed").ok();
        let observed = std::thread::scope(|scope| {
            let runs = clusters.each_ref().map(|it| scope.spawn(|| self.observe(it, &workspace)));
            runs.map(|run| run.join().unwrap())
        });

        let destructive = hazards.iter().filter(|hazard| hazard["destructive"] == true);
        let flagged: BTreeSet<_> = destructive
            .map(|it| it["object"].as_str().unwrap().replace(&format!("/s{}/", self.seed), "/"))
            .collect();
        let deleted: BTreeSet<_> = observed.iter().flat_map(|it| &it.deleted).collect();
        let lost: Vec<_> = deleted.iter().filter(|id| !id.starts_with("ConfigMap/")).collect();
        let has_failed = observed.iter().any(|it| it.failure.is_some());
        // An object that holds no data is missed only where the new platform still has it.
        let is_harmed = |id: &String| {
            lost.contains(&&id)
                || observed.iter().any(|it| it.deleted.contains(id) && it.absent.contains(id))
        };
        let wrong = match () {
            _ if lost.iter().any(|id| !flagged.contains(**id)) => "data was deleted with no hazard",
            _ if !lost.is_empty() && !is_stopped => "data was deleted, and the build did not stop",
            _ if has_failed && flagged.is_empty() => "the upgrade failed with no hazard",
            _ if !has_failed && !flagged.iter().all(is_harmed) => {
                "a hazard named an object that came to no harm"
            }
            _ if !has_failed && is_stopped && lost.is_empty() => {
                "the build stopped, and no data was deleted"
            }
            _ if !lost.is_empty() => return Ok("deleted data"),
            _ if has_failed => return Ok("failed"),
            _ if !flagged.is_empty() => return Ok("lacked an object"),
            _ => return Ok("did no harm"),
        };
        Err(format!(
            "seed {}: {wrong}\n{self:?}\n{}\nHelm 3 and 4: {observed:?}\n",
            self.seed,
            serde_json::json!(hazards)
        ))
    }
}

fn start(helm: Helm) -> Cluster {
    let cluster = Cluster::start_with(helm, &[("CONTROLLERS", "namespace,pvc-protection")]);
    cluster.send("create", &crd("Database")).ok();
    cluster.kubectl("wait --for condition=Established crd --all").ok();
    cluster
}

#[test]
fn the_verdict_is_what_helm_does() {
    let seeds = Vec::from_iter(seeds(0..6).map(|seed| seed as u64));
    let (mut tally, mut wrong) = (BTreeMap::<_, usize>::new(), Vec::new());
    for seeds in seeds.chunks(SEEDS_A_CLUSTER) {
        let clusters = Helm::BOTH.map(start);
        for seed in seeds {
            match Pair::of(*seed).check(&clusters) {
                Ok(outcome) => *tally.entry(outcome).or_default() += 1,
                Err(report) => {
                    eprintln!("{report}");
                    wrong.push(seed);
                }
            }
        }
        eprintln!("to seed {}: {tally:?}", seeds[seeds.len() - 1]);
    }
    assert!(wrong.is_empty(), "the verdict is wrong for seeds {wrong:?}");
    assert!(tally.len() > 1, "the seeds should differ in their outcome: {tally:?}");
}
