//! A running cluster: Helm's records of its releases, its objects, and what those wait for.

mod connection;
mod finalizers;
mod hooks;
mod kubeconfig;
mod lease;
mod objects;
mod obstacles;
mod records;
mod rights;
mod stored;
mod waits;

pub use connection::Cluster;
pub use finalizers::OperatedKinds;
pub use kubeconfig::kubeconfig_files;
pub use lease::Lease;
pub use records::{Labels, Owner, Record, Stamp, Status};
pub use stored::StoredRelease;
pub use waits::Watch;
