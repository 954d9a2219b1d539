//! `.helmignore`, by Helm's rules, which are not git's.

use std::ops::RangeInclusive;
use std::str::Chars;

use tierup_lang::Diagnostic;

const BUILT_IN: &str = "templates/.?*";

pub struct Rules(Vec<Rule>);

struct Rule {
    negated: bool,
    folders_only: bool,
    whole_path: bool,
    pattern: Vec<Token>,
    /// The byte that a match must end in. Most rules fail on it, for every file of every run.
    last: Option<u8>,
}

/// A piece of a pattern of Go's `filepath.Match`.
enum Token {
    Literal(char),
    AnyOne,
    AnyRun,
    Class { negated: bool, ranges: Vec<RangeInclusive<char>> },
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let lines = text.trim_start_matches('\u{feff}').lines().chain([BUILT_IN]).map(str::trim);
        let rules = (1..).zip(lines).filter(|(_, rule)| !rule.is_empty() && !rule.starts_with('#'));
        let parse = |(line, rule)| Rule::parse(rule).map_err(|cause| bad_rule(line, cause));
        rules.map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// Whether `path` is left out. A rule with `!` brings nothing back: it ignores what it misses.
    pub fn ignore(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.0.iter().any(|rule| {
            let subject = if rule.whole_path { path } else { name };
            rule.negated != ((is_folder || !rule.folders_only) && rule.matches(subject))
        })
    }
}

impl Rule {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains("**") {
            return Err("Helm does not support `**`");
        }
        let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let (folders_only, text) =
            text.strip_suffix('/').map_or((false, text), |rest| (true, rest));
        let pattern = tokens(text.strip_prefix('/').unwrap_or(text))
            .ok_or("the pattern has an unfinished `[...]` or ends in `\\`")?;
        let last = text.bytes().last().filter(|_| matches!(pattern[..], [.., Token::Literal(_)]));
        Ok(Self { negated, folders_only, whole_path: text.contains('/'), pattern, last })
    }

    fn matches(&self, subject: &str) -> bool {
        self.last.is_none_or(|last| subject.as_bytes().last() == Some(&last))
            && matches(&self.pattern, subject)
    }
}

fn bad_rule(line: usize, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("line {line} of `.helmignore`: {cause}"))
        .help("a pattern may hold `*`, `?` and `[a-z]`; one without `/` applies at any depth")
}

fn tokens(pattern: &str) -> Option<Vec<Token>> {
    let mut rest = pattern.chars();
    let mut tokens = Vec::new();
    while let Some(next) = rest.next() {
        tokens.push(match next {
            '*' => Token::AnyRun,
            '?' => Token::AnyOne,
            '[' => class(&mut rest)?,
            '\\' => Token::Literal(rest.next()?),
            other => Token::Literal(other),
        });
    }
    Some(tokens)
}

fn class(rest: &mut Chars) -> Option<Token> {
    let take = |rest: &mut Chars, sign| rest.as_str().starts_with(sign) && rest.next().is_some();
    let member = |rest: &mut Chars| match rest.next()? {
        '-' | ']' => None,
        '\\' => rest.next(),
        other => Some(other),
    };
    let negated = take(rest, '^');
    let mut ranges = Vec::new();
    while ranges.is_empty() || !take(rest, ']') {
        let low = member(rest)?;
        ranges.push(low..=if take(rest, '-') { member(rest)? } else { low });
    }
    Some(Token::Class { negated, ranges })
}

fn matches(pattern: &[Token], subject: &str) -> bool {
    let (mut tokens, mut rest) = (pattern.iter(), subject.chars());
    let mut last_run = None;
    loop {
        let fits = match tokens.next() {
            Some(Token::AnyRun) => {
                last_run = Some((tokens.clone(), rest.clone()));
                true
            }
            Some(Token::Literal(wanted)) => rest.next() == Some(*wanted),
            Some(Token::AnyOne) => rest.next().is_some_and(|found| found != '/'),
            Some(Token::Class { negated, ranges }) => rest
                .next()
                .is_some_and(|found| ranges.iter().any(|range| range.contains(&found)) != *negated),
            None if rest.as_str().is_empty() => return true,
            None => false,
        };
        if !fits {
            // Let the last `*` take one more character.
            let Some((after_run, unmatched)) = &mut last_run else { return false };
            if unmatched.next().is_none_or(|taken| taken == '/') {
                return false;
            }
            (tokens, rest) = (after_run.clone(), unmatched.clone());
        }
    }
}
