//! Rewrites a file so that evaluating it fires no hook, runs no command and fetches no secret.
//!
//! This lets an evaluation get past them. It is the sandbox that stops whatever is missed here.

use std::path::Path;

use regex_lite::Captures;
use tierup_cache::Digest;

use super::input::Input;
use super::masks::{MARK, View};
use super::sources::{COMMANDS, SECRET_READERS, innermost_actions};
use super::state::is_template;
use crate::template::{Token, edited, head_of};
use crate::text::regex;

const STUBBED: [&str; 5] = [COMMANDS[0], COMMANDS[1], SECRET_READERS[0], SECRET_READERS[1], "now"];

/// The file as a view evaluates it. It may be in any encoding that extends ASCII.
pub fn stub_calls(path: &Path, bytes: &[u8], input: &Input, view: View) -> Vec<u8> {
    let (options, file) = (input.options, Digest::of(path.to_string_lossy().as_bytes()));
    let mut site = u32::from_str_radix(&file.short()[..6], 16).unwrap_or_default();
    let stub = |Token { range, text, .. }| {
        let number = STUBBED.iter().position(|function| function.as_bytes() == head_of(text))?;
        let function = STUBBED[number];
        site += 1;
        let tag = format!("print {MARK}{number}{}{site}", view as u8);
        // `coalesce` gives its first argument that is not empty, and so swallows the call's own.
        let stub = match function {
            // The control's clock is years ahead.
            "now" if view == View::Control && !options.write_all && is_template(path) => {
                format!("(dateModify ({tag} | trunc 8 | duration) now)")
            }
            "now" => return None,
            _ if !options.trust => format!("coalesce ({tag} | fail)"),
            "fetchSecretValue" => format!("printf ({tag} | trunc {} | env)", MARK.len()),
            "expandSecretRefs" => format!("coalesce ({tag} | trunc 0)"),
            _ if options.write_all => return None,
            // "int" and a digest: a word that YAML never takes for a number.
            _ => format!("coalesce ({tag} | sha1sum | print (kindOf 729))"),
        };
        Some((range.start..range.start + function.len(), stub.into_bytes()))
    };
    let calls = innermost_actions(bytes).flat_map(|action| action.tokens).filter_map(stub);
    let stubbed = edited(bytes, calls.collect());
    let mut text: String =
        stubbed.as_deref().unwrap_or(bytes).iter().copied().map(char::from).collect();
    let events =
        regex!(r#"\bevents["']?:(?:\s|#.*|&\S+)*[-\[](?:[-\s,"']|#.*|pre\w+|post\w+|cleanup)*"#);
    for event in ["prepare", "cleanup"] {
        let rename =
            |list: &Captures| list[0].replace(event, &format!("tierupevent{}{event}", view as u8));
        if text.contains(event) {
            text = events.replace_all(&text, rename).into();
        }
    }
    // What `expandSecretRefs` passes through must differ from the control, in case it is encoded.
    if view == View::Masked && input.sources.calls(&SECRET_READERS[1..]) {
        text = text.replace("ref+", "ref+tierupreference");
    }
    text.chars().map(|byte| byte as u8).collect()
}

/// Undoes `stub_calls` in messages, and in text that came through unevaluated, as hooks do.
pub fn restore_calls(text: &str) -> String {
    let stub = regex!(&{
        let call = format!(r"(?:coalesce|printf|\(dateModify) \(print {MARK}(\d)[^()]*");
        let failure = format!(r"at <fail>: error calling fail: {MARK}(\d)\d+");
        format!(r"{call}(?:\(kindOf 729\)\)|\) now\)|\))|{failure}|tierup(?:event\d|reference)")
    });
    let function =
        |digit: &str| digit.parse().ok().and_then(|at: usize| STUBBED.get(at)).unwrap_or(&"");
    let restore = |found: &Captures| match (found.get(1), found.get(2)) {
        (Some(digit), _) => function(digit.as_str()).to_string(),
        (_, Some(digit)) => format!("would call `{}`", function(digit.as_str())),
        _ => String::new(),
    };
    let may_hold_stub = text.contains(MARK) || text.contains("tierup");
    if may_hold_stub { stub.replace_all(text, restore).into() } else { text.into() }
}

/// Whether a text holds a stand-in or a stub.
pub fn has_stand_in(text: &str) -> bool {
    let words = ["variable", "open", "event", "reference", "chart"];
    words.iter().any(|word| text.contains(&format!("tierup{word}")))
        || text.contains(&format!("print {MARK}"))
}
