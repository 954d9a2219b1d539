//! Finds what text assigns to a credential's name: in a config file, a command, YAML or a recipe.
//!
//! It needs no valid syntax, since it also reads the files that an error is about. Where the end of a
//! value is in doubt, it takes the rest of the line.

use super::names::{Name, is_credential, looks_random, may_name_credential};
use super::text::range_in;

const QUOTES: [char; 2] = ['"', '\''];
const BLANKS: [char; 2] = [' ', '\t'];

/// How much to take for a credential.
#[derive(Clone, Copy, PartialEq)]
pub enum Caution {
    Named,
    /// Also any value that looks like a password, or is nested under a credential's name.
    PasswordLike,
}

#[derive(Default)]
struct Scanner<'a> {
    /// The names of the maps that are open, each with the indentation of its line.
    outer: Vec<(usize, Name)>,
    /// All that is indented further than this is a credential.
    block: Option<usize>,
    /// From `name: X` or a lone `--x`: the name of the value that comes next.
    announced: Option<Name>,
    is_secret: bool,
    takes_passwords: bool,
    found: Vec<&'a str>,
}

pub fn find(text: &str, caution: Caution) -> Vec<&str> {
    let takes_passwords = caution == Caution::PasswordLike;
    let in_document = |document| {
        let is_secret = holds_secret(document);
        let mut scanner = Scanner { is_secret, takes_passwords, ..Scanner::default() };
        document.lines().for_each(|line| scanner.line(line));
        scanner.found
    };
    text.split("\n---").flat_map(in_document).collect()
}

/// Whether the text says `kind: Secret`, in any syntax.
pub fn holds_secret(text: &str) -> bool {
    text.match_indices("Secret").any(|(at, word)| {
        text[..at].trim_end_matches(['"', '\'', '\\', ' ', '\t', ':', '=']).ends_with("kind")
            && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}

impl<'a> Scanner<'a> {
    fn line(&mut self, line: &'a str) {
        let mut content = line.trim_start();
        while let Some(item) = content.strip_prefix("- ") {
            content = item.trim_start();
        }
        let indentation = line.len() - content.len();
        if content.is_empty() {
            return;
        }
        self.block = self.block.filter(|outer| indentation > *outer);
        self.outer.truncate(self.outer.partition_point(|(outer, _)| *outer < indentation));
        let is_plain = self.outer.is_empty() && self.announced.is_none() && !self.is_secret;
        if self.block.is_some() {
            self.take(content);
        } else if !is_plain || self.takes_passwords || may_name_credential(content) {
            self.words(content.trim_end(), indentation);
        }
    }

    fn words(&mut self, line: &'a str, indentation: usize) {
        let is_in_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
        let (mut rest, mut is_first) = (line, true);
        let announced_before = self.announced.is_some();
        while let Some(start) = rest.find(is_in_name) {
            let end = rest[start..].find(|c| !is_in_name(c)).map_or(rest.len(), |end| start + end);
            let name = &rest[start..end];
            rest = &rest[end..];
            match Assignment::after(name, rest, is_first) {
                Some(it) => rest = self.assignment(&it, indentation).unwrap_or(rest),
                None if is_first && self.is_credential(self.announced.as_slice(), line) => {
                    self.take(line);
                    break;
                }
                None if name.starts_with('-') && !rest.contains(is_in_name) => {
                    self.announced = Some(Name::new(name)).filter(Name::is_credential);
                    return;
                }
                None => {}
            }
            is_first = false;
        }
        self.announced.take_if(|_| announced_before && !line.contains("name"));
    }

    /// Reads one assignment. If its value is a credential, gives what follows it.
    fn assignment(&mut self, assignment: &Assignment<'a>, indentation: usize) -> Option<&'a str> {
        let Assignment { name, rest, is_first, .. } = *assignment;
        let mut names: Vec<_> = name.split('.').map(Name::new).collect();
        match name {
            "name" => self.announced = Some(Name::new(start_of_value(rest))),
            "value" | "values" => names = self.announced.take().map_or(names, |name| vec![name]),
            _ => {}
        }
        // `api.key` is one name too.
        let holds = |value: &str| {
            self.is_credential(&names, value) || self.is_credential(&[Name::new(name)], value)
        };
        let opens_text = rest.starts_with("\"\"\"") && rest.len() == 3
            || rest.starts_with(['|', '>']) && rest.len() <= 3;
        if opens_text || ["", "{", "["].contains(&rest) {
            self.block = (opens_text && holds("")).then_some(indentation);
            self.outer.extend(names.into_iter().map(|name| (indentation, name)));
            return Some("");
        }
        let word = start_of_value(rest);
        let is_password = self.takes_passwords && is_password_like(word);
        if !holds(word) {
            self.found.extend(is_password.then_some(word));
            return None;
        }
        let value = assignment.value();
        if self.take(value) {
            // It may be copied elsewhere without what follows it here.
            self.found.extend(Some(first_word(value)).filter(|_| assignment.form == Form::Word));
            // YAML lets a value go on in lines that are indented further.
            self.block = (is_first && assignment.form == Form::Phrase).then_some(indentation + 1);
        }
        Some(&rest[range_in(rest, value).end..])
    }

    fn is_credential(&self, own: &[Name], value: &str) -> bool {
        let outer = self.outer.iter().map(|(_, name)| name);
        let names: Vec<_> = outer.chain(own).cloned().collect();
        let is_data = |name: &Name| name.is(&["data"]) || name.is(&["string", "data"]);
        let is_under_one = || self.outer.iter().any(|(_, name)| name.is_credential());
        is_credential(&names, value)
            || (self.is_secret && names.iter().any(is_data))
            || (self.takes_passwords && is_under_one())
    }

    /// Takes the value, unless it is empty or only refers to one.
    fn take(&mut self, value: &'a str) -> bool {
        let value = value.trim();
        let bare = value.trim_end_matches(',').trim_matches(QUOTES);
        let is_whole = |(open, close): (&str, &str)| {
            bare.starts_with(open) && bare.split_once(close).is_some_and(|it| it.1.is_empty())
        };
        let is_nothing = ["", "true", "false", "null", "~", "{}", "[]", "}", "]"].contains(&bare)
            || [("${", "}"), ("$(", ")"), ("{{", "}}")].into_iter().any(is_whole)
            || ["file(\"", "yaml(\""].iter().any(|call| value.starts_with(call));
        self.found.extend((!is_nothing).then_some(bare));
        !is_nothing
    }
}

/// A name with a value after it.
#[derive(Clone, Copy)]
struct Assignment<'a> {
    name: &'a str,
    /// The line from the value on.
    rest: &'a str,
    /// The name is the first word of its line.
    is_first: bool,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `a=b`, `--a b`: without quotes, the value is one word as a rule.
    Word,
    /// `a: b`, `a = b`
    Phrase,
    /// `<a>b</a>`
    Element,
}

impl<'a> Assignment<'a> {
    /// `after` is the line from the end of the name on.
    fn after(name: &'a str, after: &'a str, is_first: bool) -> Option<Self> {
        let spaced = after.trim_start_matches(['\\', '"', '\'']).trim_start_matches(BLANKS);
        let signed = ["=>", "+=", ":=", "=", ":"].iter().find_map(|sign| spaced.strip_prefix(sign));
        let next = spaced.trim_start_matches([',', ' ', '\t']);
        let is_flag = |text: &str| text.trim_start_matches(QUOTES).starts_with('-');
        let (rest, form) = match signed {
            _ if spaced.starts_with("://") => return None,
            Some(rest) if spaced.starts_with('=') && (!is_first || after.starts_with('=')) => {
                (rest, Form::Word)
            }
            Some(rest) => (rest, Form::Phrase),
            None if after.starts_with('>') => (&after[1..], Form::Element),
            None if next.len() == after.len() || next.is_empty() => return None,
            None if is_flag(name) && !is_flag(next) => (next, Form::Word),
            // `PASSWORD 'x'`
            None if after.starts_with(' ') && spaced.starts_with(QUOTES) => (spaced, Form::Word),
            // `requirepass x`, but not `proxy_pass http://x`
            None if is_first && !next.contains([' ', ':']) => (next, Form::Word),
            None => return None,
        };
        Some(Self { name, rest: rest.trim_start_matches(BLANKS), is_first, form })
    }

    fn value(&self) -> &'a str {
        let rest = self.rest;
        let end = match rest.chars().next() {
            Some('<') if self.form == Form::Element => Some(0),
            _ if self.form == Form::Element => rest.find("</"),
            _ if rest.starts_with("\\\"") => rest[2..].find("\\\"").map(|end| end + 2),
            Some('"' | '\'') => end_of_quotes(rest),
            _ if self.is_first => None,
            Some('{' | '[') => end_of_brackets(rest),
            _ if self.form == Form::Word => Some(first_word(rest).len()),
            _ => rest.find('"'),
        };
        rest[..end.unwrap_or(rest.len())].trim_start_matches("\\\"")
    }
}

/// Whether the text looks random and has capitals, which a digest, a path or a version has not.
pub fn is_password_like(text: &str) -> bool {
    looks_random(text) && text.contains(char::is_uppercase) && !text.contains(['.', '/', '{'])
}

/// The first word of a value. Bounded, since a long line may hold many values and no space.
fn start_of_value(rest: &str) -> &str {
    const LONGEST: usize = 200;
    let rest = rest.trim_start_matches(QUOTES);
    first_word(&rest[..rest.char_indices().nth(LONGEST).map_or(rest.len(), |(at, _)| at)])
}

fn first_word(text: &str) -> &str {
    text.split([' ', '\t', '"', '\'', '&', ';']).next().unwrap_or_default().trim_end_matches(',')
}

/// Past the first closing quote that a delimiter follows. One within a word is part of the value.
fn end_of_quotes(text: &str) -> Option<usize> {
    let quote = text.chars().next()?;
    let is_end = |at: usize| text[at..].chars().next().is_none_or(|c| " \t,;)]}".contains(c));
    let mut ends = text.match_indices(quote).skip(1).map(|(at, _)| at + 1);
    ends.find(|end| !text[..end - 1].ends_with('\\') && is_end(*end))
}

fn end_of_brackets(text: &str) -> Option<usize> {
    let mut depth = 0;
    let closing = text.find(|c| {
        depth += i32::from("{[".contains(c)) - i32::from("}]".contains(c));
        depth == 0
    });
    closing.map(|at| at + 1)
}
