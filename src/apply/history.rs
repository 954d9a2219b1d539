//! What Helm has stored of a release that a task touches, and how to get on from a failed revision.

use std::collections::HashMap;

use tierup_lang::Result;

use super::standing::Standing;
use super::task::{Action, Task};
use crate::cluster::{Cluster, Status, StoredRelease};
use crate::kube::HookEvent;

#[derive(Default)]
pub struct History {
    /// The revision that Helm works from. `None` where the release is installed afresh.
    pub baseline: Option<StoredRelease>,
    /// For [`Recovery::Adopt`], the revision that failed.
    pub failed: Option<StoredRelease>,
    pub recovery: Option<Recovery>,
}

/// What goes before the upgrade of a release whose last revision failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Recovery {
    /// Its install failed in a hook, before it created anything else. An upgrade would not run
    /// that hook again, so the record is deleted.
    Forget,
    /// Its upgrade failed after it had changed objects, and the recipe has changed since. Helm would
    /// work from the revision before, and so leave what the failed one added. It is rolled "back" to
    /// the failed one first, which changes no object.
    Adopt,
}

/// By the position of each task's release.
pub fn read(
    cluster: &Cluster,
    releases: &[Standing],
    tasks: &[Task],
) -> Result<HashMap<usize, History>> {
    // The position of a release, a revision, and whether that is the one that Helm works from.
    let mut wanted = Vec::new();
    for task in tasks {
        let release = &releases[task.release];
        let Some(record) = &release.record else { continue };
        let baseline =
            if task.action == Action::Uninstall { record.revision } else { record.baseline() };
        wanted.push((task.release, baseline, true));
        let is_retry = record
            .labels
            .as_ref()
            .zip(release.entry)
            .is_some_and(|(it, entry)| it.inputs == entry.hash.short());
        wanted.extend((baseline != record.revision && !is_retry).then_some((
            task.release,
            record.revision,
            false,
        )));
    }
    let revisions =
        Vec::from_iter(wanted.iter().map(|(at, revision, _)| (&releases[*at].id, *revision)));
    let mut histories =
        HashMap::<_, _>::from_iter(tasks.iter().map(|task| (task.release, History::default())));
    for ((position, _, is_baseline), stored) in wanted.into_iter().zip(cluster.stored(&revisions)?)
    {
        let history = histories.entry(position).or_default();
        if is_baseline {
            history.baseline = stored;
        } else if let Some(failed) = stored.filter(|it| !it.has_unfinished(HookEvent::PreUpgrade)) {
            (history.failed, history.recovery) = (Some(failed), Some(Recovery::Adopt));
        }
    }
    for task in tasks.iter().filter(|task| task.action == Action::Upgrade) {
        let (history, record) =
            (histories.entry(task.release).or_default(), &releases[task.release].record);
        if record.as_ref().is_some_and(|it| (it.revision, it.status) == (1, Status::Failed))
            && history.baseline.take_if(|it| it.stopped_before_install()).is_some()
        {
            history.recovery = Some(Recovery::Forget);
        }
    }
    Ok(histories)
}
