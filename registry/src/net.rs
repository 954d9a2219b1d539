//! HTTP, and the settings and logins that Helm and Docker keep for it.

mod challenge;
pub mod distribution;
pub mod helm_repositories;
pub mod http;
pub mod proxy;
mod registry_logins;
mod tls;

use url::{Host, Url};

/// Whether an `oci://` reference names this machine, where plain HTTP is allowed.
pub fn is_on_loopback(reference: &str) -> bool {
    Url::parse(&reference.replacen("oci://", "http://", 1)).is_ok_and(|url| is_loopback(&url))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
