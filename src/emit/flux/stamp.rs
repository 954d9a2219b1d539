//! Where a release's hash can go into its values.
//!
//! The hash in `commonMetadata` starts an upgrade. If that fails before Helm has stored a revision, as
//! over an object of another owner, Flux forgets it and reports success. It never forgets other values.

use tierup_cache::Cache;
use tierup_lang::{Error, Result, Value};

use crate::deployment::DeployedRelease;
use crate::inspect::cache_key;

pub const STAMP_KEY: &str = "tierupHash";

/// With none of these at its top, a schema takes any further key.
const CLOSING_KEYWORDS: &str = "$ref additionalProperties allOf anyOf if maxProperties not oneOf patternProperties \
    propertyNames unevaluatedProperties";

/// Whether the chart can change with no new version, and can neither read nor refuse the key.
pub fn takes_stamp(release: &DeployedRelease, cache: &Cache) -> Result<bool> {
    let Some(rendering) = &release.rendering else { return Ok(true) };
    if release.chart.as_ref().is_some_and(|chart| chart.link.is_some()) {
        return Ok(false);
    }
    cache.remember(&cache_key("takes a stamp").with(rendering.source.digest).finish(), || {
        let chart = rendering.source.load()?;
        let schema = chart
            .files
            .get("values.schema.json")
            .map(|it| serde_json::from_slice(it).unwrap_or_default());
        let is_closed = |schema: serde_json::Value| {
            CLOSING_KEYWORDS
                .split_whitespace()
                .any(|it| schema.get(it).is_some_and(|rule| *rule != true))
        };
        let unread = rendering.value_reads()?.unread(&Value::map([(STAMP_KEY, "".into())]));
        Ok::<_, Error>(!schema.is_some_and(is_closed) && !unread.is_empty())
    })
}
