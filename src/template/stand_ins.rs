//! Gives template functions stand-ins, by rewriting their calls.

use super::actions::{Kind, Token, actions, edited, head_of};

/// Turns the call `NAME ARGUMENTS` into `FUNCTION ARGUMENTS THEN`. Strings in both are in backquotes.
pub struct StandIn {
    /// With spaces between them.
    pub names: &'static str,
    pub function: &'static str,
    pub then: &'static str,
}

/// The stand-in for the function that a word calls, and the length of its name: `now.Unix` calls `now`.
pub fn stand_in_for<'a>(word: &[u8], stand_ins: &'a [StandIn]) -> Option<(&'a StandIn, usize)> {
    let name = head_of(word);
    name.first().filter(|first| first.is_ascii_lowercase())?;
    let covers = |it: &&StandIn| it.names.split(' ').any(|other| other.as_bytes() == name);
    Some((stand_ins.iter().find(covers)?, name.len()))
}

/// `text` with each call rewritten, or `None` if it has none.
/// `quote` is the one that can stand in `text`, which may be a string that holds a template.
pub fn rewrite_calls(text: &[u8], stand_ins: &[StandIn], quote: &str) -> Option<Vec<u8>> {
    let spell = |code: &str| code.replace('`', quote).into_bytes();
    let mut edits = Vec::new();
    for action in actions(text) {
        for (position, Token { kind, range, text: spelling }) in action.tokens.iter().enumerate() {
            if *kind == Kind::Quoted {
                let quote = if spelling.starts_with(b"`") { "\"" } else { quote };
                let rewritten = rewrite_calls(spelling, stand_ins, quote);
                edits.extend(rewritten.map(|text| (range.clone(), text)));
            } else if let Some((stand_in, length)) = stand_in_for(spelling, stand_ins) {
                let end = command_end(&action.tokens[position..]);
                edits.push((range.start..range.start + length, spell(stand_in.function)));
                edits.push((end..end, spell(stand_in.then)));
            }
        }
    }
    edited(text, edits)
}

/// Where the last argument ends, of the command that `tokens` start with.
fn command_end(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let is_within = |token: &&Token| {
        match token.kind {
            Kind::Sign(b')' | b'|') if depth == 0 => return false,
            Kind::Sign(b')') => depth -= 1,
            Kind::Sign(b'(') => depth += 1,
            _ => {}
        }
        true
    };
    tokens.iter().take_while(is_within).last().map_or(0, |token| token.range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_rewritten_wherever_it_stands() {
        let stand_ins = [StandIn { names: "f g", function: "list", then: " | h `x`" }];
        for (before, after) in [
            ("f {{- f 1 -}} f", "f {{- list 1 | h `x` -}} f"),
            (
                "{{ if not (f (g \")\") .f).a }}",
                "{{ if not (list (list \")\" | h `x`) .f | h `x`).a }}",
            ),
            ("{{ $f := 1 | f | i }}{{/* f */}}", "{{ $f := 1 | list | h `x` | i }}{{/* f */}}"),
            (r#"a: "{{ f \"|\" }}\n""#, r#"a: "{{ list \"|\" | h `x` }}\n""#),
            ("{{ tpl `{{ f }}` . }}", "{{ tpl `{{ list | h \"x\" }}` . }}"),
        ] {
            let rewritten = rewrite_calls(before.as_bytes(), &stand_ins, "`").unwrap();
            assert_eq!(String::from_utf8_lossy(&rewritten), after);
        }
    }
}
