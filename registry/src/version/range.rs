//! Helm's ranges: `1.2.3`, `~1.2`, `^1`, `1.x`, `>=1.2 <2`, `1.2 - 1.4` and `a || b`.

use tierup_lang::version::{Version, numbers, split};

/// Alternatives, each a list of bounds that must all hold.
pub struct Range(Vec<Vec<Bound>>);

struct Bound {
    operator: Operator,
    /// With zero for each number that is not given.
    version: Version,
    /// How many numbers come before a wildcard or the end.
    given: usize,
}

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longest first.
const OPERATORS: [(&str, Operator); 12] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    ("=", Operator::Equal),
    ("", Operator::Equal),
];

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(bounds).collect::<Option<_>>().map(Self)
    }

    /// A pre-release counts only for an alternative that names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| {
            (version.pre.is_empty() || bounds.iter().any(|bound| !bound.version.pre.is_empty()))
                && bounds.iter().all(|bound| bound.admits(version))
        })
    }

    /// As `contains`, without the rule on pre-releases.
    pub fn spans(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| bounds.iter().all(|bound| bound.admits(version)))
    }

    /// Whether the first version that the range names is higher. A bare `*` is above all.
    pub fn lies_above(&self, version: &Version) -> bool {
        self.0.iter().flatten().take(1).all(|first| first.given == 0 || first.version > *version)
    }
}

fn bounds(text: &str) -> Option<Vec<Bound>> {
    let mut bounds = Vec::new();
    let mut rest = text.trim();
    loop {
        let (operator, operand) = OPERATORS
            .iter()
            .find_map(|(sign, operator)| Some((*operator, rest.strip_prefix(sign)?)))?;
        let (version, after) = word(operand);
        rest = after;
        match rest.strip_prefix('-').filter(|high| high.starts_with(char::is_whitespace)) {
            Some(high) => {
                let (high, after) = word(high);
                rest = after;
                bounds.push(Bound::parse(Operator::AtLeast, version)?);
                bounds.push(Bound::parse(Operator::AtMost, high)?);
            }
            None => bounds.push(Bound::parse(operator, version)?),
        }
        if rest.is_empty() {
            return Some(bounds);
        }
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    }
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let end = text.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(text.len());
    (&text[..end], text[end..].trim_start())
}

impl Bound {
    fn parse(operator: Operator, text: &str) -> Option<Self> {
        let (parts, pre) = split(text)?;
        let is_wildcard = |part: &&str| ["x", "X", "*"].contains(part);
        let given = parts.iter().position(is_wildcard).unwrap_or(parts.len());
        let is_valid = parts.iter().all(|part| is_wildcard(part) || part.parse::<u64>().is_ok());
        let version = Version { numbers: numbers(&parts[..given])?, pre };
        is_valid.then_some(Self { operator, version, given })
    }

    fn admits(&self, version: &Version) -> bool {
        let own = &self.version;
        let first = |count: usize| version.numbers[..count].cmp(&own.numbers[..count]);
        let within = |count: usize| version >= own && first(count).is_eq();
        match (self.operator, self.given) {
            (Operator::Below, _) => version < own,
            (Operator::AtLeast, _) | (Operator::Equal | Operator::Tilde, 0) => version >= own,
            (Operator::Equal, 3) => version == own,
            (Operator::Tilde, 3) if own.numbers == [0; 3] => version >= own,
            (Operator::Equal | Operator::Tilde, given) => within(given.min(2)),
            (Operator::NotEqual, 1) => first(1).is_ne(),
            (Operator::NotEqual, 2) => first(2).is_ne() || version.pre != own.pre,
            (Operator::NotEqual, _) => version != own,
            (Operator::Above, given @ (1 | 2)) => first(given).is_gt(),
            (Operator::Above, _) => version > own,
            (Operator::AtMost, 3) => version <= own,
            (Operator::AtMost, 1) => first(1).is_le(),
            (Operator::AtMost, _) => first(2).is_le(),
            (Operator::Caret, given) => within(match own.numbers {
                [major, ..] if major > 0 || given == 1 => 1,
                [_, minor, _] if minor > 0 || given == 2 => 2,
                _ => 3,
            }),
        }
    }
}
