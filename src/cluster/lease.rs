//! A Lease that keeps two applies of one bundle apart. It lapses soon after its holder is killed.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease as LeaseObject, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube_client::Api;
use kube_client::api::{DeleteParams, ObjectMeta, PostParams, Preconditions};
use tierup_lang::Result;

use super::connection::{CONFLICT, Cluster, NOT_FOUND};

const NAMESPACE: &str = "kube-system";
const SECONDS: u8 = 12;
const RENEWAL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);

/// Held until it is dropped.
pub struct Lease {
    /// Dropping it ends the renewals.
    renewing: Option<Sender<()>>,
    renewer: Option<JoinHandle<()>>,
}

impl Lease {
    /// Waits for whoever holds it, and tells `on_wait` who that is.
    pub fn take(
        cluster: &Arc<Cluster>,
        bundle: Option<&str>,
        on_wait: impl Fn(&str),
    ) -> Result<Self> {
        let name = bundle.map_or("tierup".into(), |bundle| format!("tierup-{bundle}"));
        let leases = Api::<LeaseObject>::namespaced(cluster.client.clone(), NAMESPACE);
        let metadata = ObjectMeta { name: Some(name.clone()), ..ObjectMeta::default() };
        // By this machine's clock alone, since the holder's may differ.
        let mut last_renewal: Option<(Option<String>, Instant)> = None;
        let held = loop {
            let Some(found) = cluster.send_unless(NOT_FOUND, leases.get(&name))? else {
                let (fresh, options) = (renewed(metadata.clone()), PostParams::default());
                match cluster.send_unless(CONFLICT, leases.create(&options, &fresh))? {
                    Some(held) => break held,
                    None => continue,
                }
            };
            match &last_renewal {
                Some((version, since)) if *version == found.metadata.resource_version => {
                    if since.elapsed().as_secs() >= SECONDS.into()
                        && let Some(held) = renew(cluster, &leases, found.metadata)?
                    {
                        break held;
                    }
                }
                earlier => {
                    if earlier.is_none() {
                        on_wait(&found.spec.and_then(|it| it.holder_identity).unwrap_or_default());
                    }
                    last_renewal = Some((found.metadata.resource_version, Instant::now()));
                }
            }
            thread::sleep(POLL);
        };
        let ((renewing, ended), cluster) = (mpsc::channel(), cluster.clone());
        let renewer = thread::spawn(move || keep(&cluster, &leases, held.metadata, &ended));
        Ok(Self { renewing: Some(renewing), renewer: Some(renewer) })
    }

    /// Whether another has taken it, as after this machine slept.
    pub fn is_lost(&self) -> bool {
        self.renewer.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewing.take();
        self.renewer.take().map(JoinHandle::join);
    }
}

/// Renews the lease until told to end, and then deletes it. Returns early if it is lost.
fn keep(
    cluster: &Cluster,
    leases: &Api<LeaseObject>,
    mut held: ObjectMeta,
    ended: &mpsc::Receiver<()>,
) {
    let name = held.name.clone().unwrap_or_default();
    while ended.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
        // Read anew, since a renewal whose answer was lost may have been stored.
        let found = match cluster.send_unless(NOT_FOUND, leases.get(&name)) {
            Ok(Some(found))
                if found.spec.as_ref().is_some_and(|it| it.holder_identity == Some(holder())) =>
            {
                found
            }
            Ok(_) => return,
            Err(_) => continue,
        };
        if let Ok(Some(lease)) = renew(cluster, leases, found.metadata) {
            held = lease.metadata;
        }
    }
    let ours = Preconditions { resource_version: held.resource_version, uid: None };
    // If this fails, the lease lapses.
    let _ = cluster.send(leases.delete(&name, &DeleteParams::default().preconditions(ours)));
}

/// `None` where someone has changed it since `metadata` was read.
fn renew(
    cluster: &Cluster,
    leases: &Api<LeaseObject>,
    metadata: ObjectMeta,
) -> Result<Option<LeaseObject>> {
    let name = metadata.name.clone().unwrap_or_default();
    cluster.send_unless(CONFLICT, leases.replace(&name, &PostParams::default(), &renewed(metadata)))
}

fn renewed(metadata: ObjectMeta) -> LeaseObject {
    let spec = LeaseSpec {
        holder_identity: Some(holder()),
        lease_duration_seconds: Some(SECONDS.into()),
        renew_time: Some(MicroTime(Timestamp::now())),
        ..LeaseSpec::default()
    };
    LeaseObject { metadata, spec: Some(spec) }
}

fn holder() -> String {
    let system = rustix::system::uname();
    format!("process {} on {}", std::process::id(), system.nodename().to_string_lossy())
}
