//! Stand-ins for all that must not be written: variables, commands' output and decrypted values.
//!
//! The recipe is made from an evaluation that sees only stand-ins, so it cannot hold a secret.
//! A second evaluation, with the true variables, tells which values depend on one.

use std::collections::BTreeSet;
use std::env;

use regex_lite::{Captures, Regex};
use tierup_cache::Digest;
use tierup_lang::Value;

use crate::text::regex;

/// Variables that helmfile needs to run. One that a template names is masked all the same.
const NEEDED: &str = "PATH HOME TMPDIR HELMFILE_NAMESPACE HELMFILE_KUBE_CONTEXT HELMFILE_EXPERIMENTAL \
    HELMFILE_GO_YAML_V3 HELMFILE_RENDER_YAML HELMFILE_DISABLE_* HELMFILE_UPGRADE_NOTICE_DISABLED GOMAXPROCS GOMEMLIMIT GOGC";
/// And those that it needs to fetch a remote file.
const NEEDED_TO_FETCH: &str =
    "SSH_AUTH_SOCK GIT_SSH* GIT_CONFIG* GIT_ASKPASS SSL_CERT_* XDG_* *_PROXY *_proxy";

/// An arbitrary number that marks a stub. Stubs hold no quotes, since they may land in a quoted string.
/// It also names the variable that holds the format for the stub of `fetchSecretValue`.
pub const MARK: &str = "7290517";

/// What one evaluation sees in place of the hidden values.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Masked,
    /// True variables, and other stand-ins for the rest.
    Control,
}

#[derive(Default)]
pub struct Masks {
    /// Each hidden variable's name and true value.
    pub variables: Vec<(String, String)>,
}

impl Masks {
    /// Hides the variables that are set, but for those that fit a glob in `written`.
    pub fn new(named: &BTreeSet<String>, written: &[String]) -> Self {
        let is_hidden = |(name, value): &(String, String)| {
            let is_named = name != "PATH" && named.contains(name);
            !value.is_empty()
                && !fits(written.iter().map(String::as_str), name)
                && (is_named || !fits(NEEDED.split_whitespace(), name))
        };
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self { variables: variables.filter(is_hidden).collect() }
    }

    /// The hidden variables that fetching a remote file needs, with their true values.
    pub fn needed_to_fetch(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().filter(|(name, _)| fits(NEEDED_TO_FETCH.split(' '), name)).cloned()
    }

    /// What a view adds to the environment. A stand-in keeps the type that YAML would see.
    pub fn environment(&self, view: View) -> Vec<(&str, String)> {
        let stand_in = |number: usize, value: &str| match value {
            "true" => "false".into(),
            "false" => "true".into(),
            _ if value.parse::<u64>().is_ok() => format!("72904{number:04}"),
            _ => format!("tierupvariable{number:04}"),
        };
        let hidden = self.variables.iter().enumerate().filter(|_| view == View::Masked);
        let format = if view == View::Control { "%s" } else { "tierupopen%stierupclose" };
        let hidden = hidden.map(|(number, (name, value))| (name.as_str(), stand_in(number, value)));
        hidden.chain([(MARK, format.into())]).collect()
    }

    /// Masked text, with each variable's stand-in replaced by `write(name, true value)`.
    pub fn fill(&self, text: &str, mut write: impl FnMut(&str, &str) -> String) -> String {
        let variable = |found: &Captures| {
            let number =
                found.get(1).or(found.get(2)).and_then(|it| it.as_str().parse::<usize>().ok());
            let variable = number.and_then(|number| self.variables.get(number));
            variable.map_or(found[0].to_string(), |(name, value)| write(name, value))
        };
        regex!(r"tierupvariable(\d{4})|72904(\d{4})").replace_all(text, variable).into()
    }

    /// Masked text as the control would have it, if every stand-in passed through unchanged.
    pub fn as_control(&self, text: &str) -> String {
        self.fill(&fetched().replace_all(text, "$1"), |_, value| value.into())
    }

    /// Masked text with what `fetchSecretValue` was given, as references that end in `+`.
    pub fn with_references(text: &str) -> String {
        let end = |found: &Captures| {
            let is_open = found[1].contains("ref+") && !found[1].ends_with('+');
            format!("{}{}", &found[1], if is_open { "+" } else { "" })
        };
        fetched().replace_all(text, end).into()
    }

    /// Masked text with `$NAME` for each stand-in, as a message shows it.
    pub fn describe(&self, text: &str) -> String {
        self.fill(&fetched().replace_all(text, "$1"), |name, _| format!("${name}"))
    }
}

/// What a view gets in place of a decrypted file: the same keys and types, with other values.
pub fn undecrypted(encrypted: &Value, view: View) -> Value {
    let is_control = view == View::Control;
    let kind = encrypted.as_str().and_then(|text| text.strip_suffix(']')?.rsplit_once(",type:"));
    match (encrypted, kind.map(|(_, kind)| kind)) {
        (Value::Null, _) => Value::Null,
        (Value::List(items), _) => Value::list(items.iter().map(|item| undecrypted(item, view))),
        (Value::Map(map), _) => {
            Value::map(map.iter().map(|(key, it)| (key.clone(), undecrypted(it, view))))
        }
        (Value::Bool(_), _) | (_, Some("bool")) => is_control.into(),
        (Value::Int(_) | Value::Float(_), _) | (_, Some("int" | "float")) => {
            Value::Int(1 + i64::from(is_control))
        }
        _ => {
            let digest = Digest::of(encrypted.as_str().unwrap_or_default());
            format!("encrypted{}x{}", view as u8, digest.short()).into()
        }
    }
}

/// Matches what the stub of `fetchSecretValue` gives, and captures its argument.
fn fetched() -> &'static Regex {
    regex!(r"(?s)tierupopen(.*?)tierupclose")
}

fn fits<'a>(mut globs: impl Iterator<Item = &'a str>, name: &str) -> bool {
    globs.any(|glob| glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(name)))
}
