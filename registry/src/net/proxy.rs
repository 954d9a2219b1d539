//! Which proxy serves a URL, by the rules that Helm follows.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use super::is_loopback;
use crate::Environment;

/// The proxy through which Helm would reach a URL.
pub fn proxy_for(environment: &Environment, url: &str) -> Option<String> {
    for_url(environment, &url.parse().ok()?).map(Into::into)
}

pub fn for_url<'a>(environment: &'a Environment, url: &Url) -> Option<&'a str> {
    let variable = if url.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let exceptions = environment.in_either_case("NO_PROXY").unwrap_or_default().to_lowercase();
    let is_direct = is_loopback(url) || exceptions.split(',').any(|rule| covers(rule.trim(), url));
    environment.in_either_case(variable).filter(|_| !is_direct)
}

fn covers(rule: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    if let Ok(network) = rule.parse().or_else(|_| rule.parse::<IpAddr>().map(IpNet::from)) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = match rule.rsplit_once(':') {
        Some((name, port)) if port.parse().ok() == url.port_or_known_default() => name,
        _ => rule,
    };
    match name.strip_prefix("*.").or_else(|| name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => name == "*" || host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_follow_helms_rules() {
        for (exceptions, url, expected) in [
            ("", "https://a.example", Some("secure")),
            ("", "http://a.example", Some("plain")),
            ("", "http://localhost:1", None),
            ("", "https://[::1]", None),
            ("*", "https://a.example", None),
            ("x, A.example", "https://a.example", None),
            ("a.example", "https://b.a.example", None),
            ("a.example", "https://ba.example", Some("secure")),
            (".a.example", "https://a.example", Some("secure")),
            ("*.a.example", "https://b.a.example", None),
            ("a.example:443", "https://a.example", None),
            ("a.example:8443", "https://a.example", Some("secure")),
            ("192.0.2.0/24", "https://192.0.2.7", None),
            ("192.0.2.0/24", "https://198.51.100.7", Some("secure")),
            ("2001:db8::1", "https://[2001:db8::1]", None),
        ] {
            let environment = Environment::default()
                .with("https_proxy", "secure")
                .with("HTTP_PROXY", "plain")
                .with("NO_PROXY", exceptions);
            let found = for_url(&environment, &url.parse().unwrap());
            assert_eq!(found, expected, "{url} with NO_PROXY={exceptions}");
        }
    }
}
