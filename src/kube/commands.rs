//! The parts of a shell command that send it to one cluster. With no context, it goes to the current one.

/// `kubectl`, with its context.
pub fn kubectl(context: Option<&str>) -> String {
    format!("kubectl{}", context_flag("--context", context))
}

/// The flags that tell a Helm command where a release is.
pub fn helm_flags(namespace: &str, context: Option<&str>) -> String {
    format!("--namespace {namespace}{}", context_flag("--kube-context", context))
}

/// With a space before it, and quoted for a shell.
pub fn context_flag(flag: &str, context: Option<&str>) -> String {
    let name = context.and_then(|name| shlex::try_quote(name).ok());
    name.map(|name| format!(" {flag} {name}")).unwrap_or_default()
}
