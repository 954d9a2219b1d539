//! Charts from every kind of source, against real tools and servers on loopback.

mod archives;
mod dependencies;
mod edited_lock;
mod faults;
mod folders;
mod git;
mod lock_file;
mod logins;
mod oci;
mod oci_artifacts;
mod oci_tokens;
mod pinning;
mod project;
mod ranges;
mod records;
mod repositories;
mod support;
mod tls;
mod vendored;
