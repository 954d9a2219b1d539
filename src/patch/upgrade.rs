//! Shows what a chart renders on upgrade, where that may matter to a patch.

use tierup_lang::{Patch, Spanned};
use tierup_registry::Chart;

use crate::template::mentions;

/// Makes a chart render as an upgrade.
pub const AS_UPGRADE: &str =
    r#"{{- $_ := set .Release "IsUpgrade" true }}{{- $_ := set .Release "IsInstall" false }}"#;

/// Whether a template that asks if this is an upgrade also names a patch's kind. Once a patch
/// has found nothing, any template that asks is worth the extra render.
pub fn may_matter(chart: &Chart, patches: &[Spanned<Patch>], all_matched: bool) -> bool {
    let mut templates = chart.files.iter().filter(|(path, _)| path.contains("templates/"));
    templates.any(|(_, bytes)| {
        let holds = |word: &str| mentions(bytes, word);
        let names_kind = |patch: &Spanned<Patch>| patch.selector.kind.as_deref().is_none_or(holds);
        (holds("IsUpgrade") || holds("IsInstall"))
            && (!all_matched || patches.iter().any(names_kind))
    })
}
