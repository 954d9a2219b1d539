//! Chart versions and ranges, as Helm reads them.

mod range;

use tierup_lang::version::Version;
use tierup_lang::{Diagnostic, Result};

use range::Range;

/// What a recipe that gives no version asks for.
pub const NEWEST_STABLE: &str = "*";
const NEAREST_ON_EACH_SIDE: usize = 3;

pub fn is_range(text: &str) -> bool {
    Range::parse(text).is_some()
}

/// Whether the two differ by no more than a leading `v`.
pub fn is_same(one: &str, other: &str) -> bool {
    one.trim_start_matches('v') == other.trim_start_matches('v')
}

/// Whether `version` is `wanted`, or lies in it as a range.
pub fn satisfies(version: &str, wanted: &str) -> bool {
    let in_range = |(range, version): (Range, Version)| range.contains(&version);
    version == wanted || Range::parse(wanted).zip(Version::parse(version)).is_some_and(in_range)
}

/// The position of the version spelt exactly as `wanted`, or else of the highest in that range.
pub fn choose(chart: &str, wanted: &str, offered: &[&str]) -> Result<usize> {
    if let Some(position) = offered.iter().position(|version| *version == wanted) {
        return Ok(position);
    }
    let range = Range::parse(wanted).ok_or_else(|| {
        Diagnostic::error(format!("`{wanted}` is neither a version nor a range of versions"))
            .help("write one such as \"1.2.3\", \"~1.2\", \"1.x\" or \">=1.2 <2\"")
    })?;
    // The spelling breaks ties, so that the order of an index changes nothing.
    let mut sorted: Vec<_> = (offered.iter().enumerate())
        .filter_map(|(position, text)| Some((Version::parse(text)?, *text, position)))
        .collect();
    sorted.sort();
    sorted.dedup_by_key(|(_, text, _)| *text);
    if let Some((.., position)) = sorted.iter().rfind(|(version, ..)| range.contains(version)) {
        return Ok(*position);
    }
    let mut error = Diagnostic::error(format!("`{chart}` has no version that matches `{wanted}`"));
    if sorted.iter().any(|(version, ..)| range.spans(version)) {
        error = error.note("only a range that names a pre-release, as `>=1.2.0-0` does, takes one");
    }
    let middle = sorted.partition_point(|(version, ..)| range.lies_above(version));
    let around = middle.saturating_sub(NEAREST_ON_EACH_SIDE)..middle + NEAREST_ON_EACH_SIDE;
    let nearest: Vec<_> = around.filter_map(|index| Some(sorted.get(index)?.1)).collect();
    Err(match nearest.as_slice() {
        [] => error.help("it has no version at all: check the name"),
        _ => error.help(format!("the nearest versions are {}", nearest.join(", "))),
    }
    .into())
}
