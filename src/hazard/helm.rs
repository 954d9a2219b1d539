//! What Helm does to one object, one release after another. It follows Helm 3.19 and 4.2.

use super::object::{Baseline, Copy, Object, Part, Role};
use super::release::Operation;
use crate::deployment::HelmRelease;
use crate::emit::Engine;
use crate::kube::{HookEvent, ObjectId, Phase};

/// Helm 3 creates objects and patches them. Helm 4 applies them on the server, which also takes
/// away the annotations that an earlier apply set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Helm {
    V3,
    V4,
}

/// The object as the cluster has it.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    /// What was last written to it.
    pub copy: Copy<'a>,
    /// The release that its ownership annotations name.
    pub owner: Option<&'a HelmRelease>,
    pub keep: bool,
    /// It was there before the change, so what it holds would be missed.
    pub is_original: bool,
    /// The part whose install took its `keep` away.
    pub stripped_by: Option<usize>,
}

/// One thing that the release of a part does.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub part: usize,
    pub action: Action<'a>,
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Create,
    /// Adopts it too, where it had another owner.
    Update {
        from: Live<'a>,
        to: Copy<'a>,
    },
    Delete {
        live: Live<'a>,
        cause: Deletion,
    },
    /// Fails, since the object exists and is not this release's.
    RefuseToAdopt {
        live: Live<'a>,
    },
    /// Fails to create it as a hook, since it exists.
    HookFindsIt,
    /// Fails to update it, since only this operation's own hook has created it.
    FindsItsHook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deletion {
    LeftManifest,
    Uninstalled,
    BeforeHook(HookEvent),
    AfterHook(HookEvent),
}

/// One way that the change may go for one object.
pub struct Run<'a> {
    pub helm: Helm,
    pub events: Vec<Event<'a>>,
    /// The object when all is done.
    pub live: Option<Live<'a>>,
    id: ObjectId<&'a str>,
    /// The operation by which the old bundle reached the cluster.
    last: Phase,
    /// The position of the part that is at work.
    part: usize,
}

impl<'a> Run<'a> {
    /// Takes the parts at the positions in `order`. After a failure it goes on as if that were
    /// mended, since the user will mend it.
    pub fn of(object: &Object<'a>, helm: Helm, last: Phase, order: &[usize]) -> Self {
        let live = match object.baseline {
            Baseline::Inferred => inferred(object, last),
            Baseline::Absent => None,
            Baseline::Live { owner, keep } => observed(object, owner, keep),
        };
        let mut run = Self { helm, events: Vec::new(), live, id: object.id, last, part: 0 };
        for &position in order {
            run.part = position;
            let part = &object.parts[position];
            match part.operation {
                Some(_) if object.installer.engine == Engine::Apply => run.sync(part, object),
                Some(Operation::Install) => run.install(part),
                Some(Operation::Upgrade) => run.upgrade(part),
                Some(Operation::Uninstall) => run.uninstall(part),
                Some(Operation::Reinstall) => {
                    run.uninstall(part);
                    run.install(part);
                }
                None => {}
            }
        }
        run
    }

    /// Without Helm. A hook that holds data is refused at build time, so none counts here.
    fn sync(&mut self, part: &Part<'a>, object: &Object<'a>) {
        let is_rendered =
            |copy: &&Copy| copy.listed.is_some() && copy.is_rendered_on(Phase::Install);
        let own = object.parts.iter().filter(|other| other.release.block() == part.release.block());
        let is_owner = |live: Live| live.owner == Some(&part.release.id) && !live.keep;
        match part.new.iter().filter(is_rendered).find(|copy| !matches!(copy.role, Role::Hook(_))) {
            Some(copy) => self.write(*copy, Some(&part.release.id)),
            None if self.id.is_crd() || own.flat_map(|it| &it.new).any(|it| is_rendered(&it)) => {}
            None if self.live.is_some_and(is_owner) => self.delete(Deletion::LeftManifest),
            None => {}
        }
    }

    fn install(&mut self, part: &Part<'a>) {
        for copy in part.wanted().filter(|copy| copy.role == Role::Prerequisite) {
            if self.live.is_none() || self.helm == Helm::V4 {
                self.write(*copy, primed_for(copy));
            }
        }
        let wanted = part.wanted_in_manifest();
        let was_there = wanted.is_some() && self.check_ownership(part);
        self.run_hooks(part.wanted(), HookEvent::PreInstall);
        if let Some(copy) = wanted {
            self.apply(part, *copy, None, was_there);
        }
        self.run_hooks(part.wanted(), HookEvent::PostInstall);
    }

    fn upgrade(&mut self, part: &Part<'a>) {
        let (stored, wanted) = (part.stored(self.last), part.wanted_in_manifest());
        // Here Helm tells objects apart by their version too.
        let version = |copy: &Copy<'a>| copy.listed.map(|listed| &listed.version);
        let is_added = wanted.is_some() && stored.map(version) != wanted.map(version);
        let was_there = (is_added && self.check_ownership(part)) || stored.is_some();
        if self.live.is_none() && part.release.is_crd_release() {
            // A primer creates, through a hook, the CRDs that are missing.
            let primed = part.wanted().find(|copy| copy.role == Role::Prerequisite);
            primed.into_iter().for_each(|copy| self.write(*copy, primed_for(copy)));
        }
        self.run_hooks(part.wanted(), HookEvent::PreUpgrade);
        match (wanted, self.live) {
            (Some(copy), _) => self.apply(part, *copy, stored, was_there),
            (None, Some(live)) if stored.is_some() && !live.keep => {
                self.delete(Deletion::LeftManifest);
            }
            (None, _) => {}
        }
        self.run_hooks(part.wanted(), HookEvent::PostUpgrade);
    }

    /// An uninstall goes by what Helm stored, whoever owns the live object by now.
    fn uninstall(&mut self, part: &Part<'a>) {
        let last = self.last;
        let stored = || part.old.iter().filter(|copy| copy.is_rendered_on(last));
        self.run_hooks(stored(), HookEvent::PreDelete);
        if part.stored(last).is_some_and(|copy| !copy.keep_at_uninstall) {
            self.delete(Deletion::Uninstalled);
        }
        self.run_hooks(stored(), HookEvent::PostDelete);
    }

    /// Returns whether the object exists.
    fn check_ownership(&mut self, part: &Part<'a>) -> bool {
        let Some(live) = self.live else { return false };
        if live.owner != Some(&part.release.id) && !part.takes_ownership {
            self.note(Action::RefuseToAdopt { live });
        }
        true
    }

    /// Sends the manifest's copy. `was_there` says whether Helm expects to find the object.
    fn apply(&mut self, part: &Part<'a>, copy: Copy<'a>, stored: Option<&Copy>, was_there: bool) {
        let owner = Some(&part.release.id);
        let (Some(live), Helm::V3) = (self.live, self.helm) else { return self.write(copy, owner) };
        if !was_there {
            self.note(Action::FindsItsHook);
        }
        // To adopt a custom object in an upgrade, Helm 3 compares the new copy with itself.
        if stored.is_none() && self.id.is_custom() && part.operation == Some(Operation::Upgrade) {
            return;
        }
        // A patch removes only what the stored manifest had.
        let keeps_keep = live.keep && !stored.is_some_and(|stored| stored.keep);
        self.write(Copy { keep: copy.keep || keeps_keep, ..copy }, owner);
    }

    fn run_hooks<'b>(&mut self, copies: impl Iterator<Item = &'b Copy<'a>>, event: HookEvent)
    where
        'a: 'b,
    {
        for copy in copies {
            let Role::Hook(role) = copy.role else { continue };
            if !role.hook.runs_on(event) {
                continue;
            }
            if role.is_deleted_before {
                self.delete(Deletion::BeforeHook(event));
            }
            match (self.live, self.helm) {
                (Some(_), Helm::V3) => self.note(Action::HookFindsIt),
                _ => self.write(*copy, None),
            }
            if role.is_deleted_after {
                self.delete(Deletion::AfterHook(event));
            }
        }
    }

    fn write(&mut self, copy: Copy<'a>, owner: Option<&'a HelmRelease>) {
        let before = self.live;
        self.note(before.map_or(Action::Create, |from| Action::Update { from, to: copy }));
        let strips = before.is_some_and(|live| live.keep) && copy.role == Role::Prerequisite;
        self.live = Some(Live {
            copy,
            owner,
            keep: copy.keep,
            is_original: before.is_some_and(|live| live.is_original),
            stripped_by: if strips {
                Some(self.part)
            } else {
                before.and_then(|it| it.stripped_by)
            },
        });
    }

    fn delete(&mut self, cause: Deletion) {
        if let Some(live) = self.live.take() {
            self.note(Action::Delete { live, cause });
        }
    }

    fn note(&mut self, action: Action<'a>) {
        self.events.push(Event { part: self.part, action });
    }
}

/// The object that the cluster has, with the copy that was most likely written to it last.
fn observed<'a>(
    object: &Object<'a>,
    owner: Option<&'a HelmRelease>,
    keep: bool,
) -> Option<Live<'a>> {
    let old = object.parts.iter().flat_map(|part| part.old.iter().map(move |copy| (part, copy)));
    let written = old
        .max_by_key(|(part, copy)| (Some(&part.release.id) == owner, copy.role == Role::Manifest));
    let unknown = || {
        let new =
            object.parts.iter().flat_map(|part| &part.new).max_by_key(|it| it.listed.is_some())?;
        Some(Copy { role: Role::Dropped { is_owned: owner.is_some() }, fields: None, ..*new })
    };
    let copy = written.map(|(_, copy)| *copy).or_else(unknown)?;
    Some(Live { copy, owner, keep, is_original: true, stripped_by: None })
}

/// The object as the old bundle left it: installed, and if `last` says so, upgraded since.
fn inferred<'a>(object: &Object<'a>, last: Phase) -> Option<Live<'a>> {
    let remains = |copy: &&Copy| match copy.role {
        Role::Manifest => copy.is_rendered_on(last) || (last == Phase::Upgrade && copy.keep),
        Role::Prerequisite | Role::Dropped { .. } => true,
        Role::Hook(role) => {
            let ran = |phase| copy.is_rendered_on(phase) && role.hook.runs_during(phase);
            (ran(Phase::Install) || ran(last)) && !role.is_deleted_after
        }
    };
    let copies = object
        .parts
        .iter()
        .flat_map(|part| part.old.iter().filter(remains).map(move |copy| (part.release, copy)));
    // The owner is the release that the old plan itself has, rather than one that left earlier.
    let (release, copy) = copies.max_by_key(|(release, copy)| {
        let is_planned =
            release.before.as_ref().is_some_and(|it| it.entry.is_some()) && !copy.is_remembered;
        (copy.role == Role::Manifest, is_planned, copy.is_rendered_on(last), copy.listed.is_some())
    })?;
    let is_owned = matches!(copy.role, Role::Manifest | Role::Dropped { is_owned: true });
    let owner = if is_owned { Some(&release.id) } else { primed_for(copy) };
    Some(Live { copy: *copy, owner, keep: copy.keep, is_original: true, stripped_by: None })
}

fn primed_for<'a>(copy: &Copy<'a>) -> Option<&'a HelmRelease> {
    copy.listed?.primed_for.as_ref()
}
