//! Scratch copies of a chart and its values, in which template functions have stand-ins.

use tierup_registry::Chart;

use crate::helm::Invocation;
use crate::template::{
    OTHER_STEADY, STEADY, STEADY_HELPERS, StandIn, calls_unstable_function, is_inert, rewrite_calls,
};

/// Whether two renders of this chart with these values could differ at all.
pub fn can_vary(chart: &Chart, invocation: &Invocation) -> bool {
    let files = chart.files.iter().filter(|(path, _)| !is_inert(path)).map(|(_, bytes)| &**bytes);
    files.chain(invocation.texts()).any(calls_unstable_function)
}

/// A copy that renders the same every time, so that any difference between two renders is real.
pub(super) fn steady_copy(chart: &Chart, invocation: &Invocation) -> (Chart, Invocation) {
    with_stand_ins(chart, invocation, &STEADY, STEADY_HELPERS)
}

/// The same with other random results, so that a field which holds one differs between the two.
pub(super) fn other_steady_copy(chart: &Chart, invocation: &Invocation) -> (Chart, Invocation) {
    let stand_ins = Vec::from_iter(OTHER_STEADY.into_iter().chain(STEADY));
    with_stand_ins(
        chart,
        invocation,
        &stand_ins,
        &STEADY_HELPERS.replace("toJson . |", "toJson (list .) |"),
    )
}

/// Rewrites the chart and its values alike. `helpers` defines the templates that stand-ins include.
pub(super) fn with_stand_ins(
    chart: &Chart,
    invocation: &Invocation,
    stand_ins: &[StandIn],
    helpers: &str,
) -> (Chart, Invocation) {
    let rewrite = |text: &[u8]| rewrite_calls(text, stand_ins, "`");
    let mut copy = chart.clone();
    for (_, bytes) in copy.files.iter_mut().filter(|(path, _)| !is_inert(path)) {
        if let Some(rewritten) = rewrite(bytes) {
            *bytes = rewritten.into();
        }
    }
    copy.files.insert("templates/_tierup-stand-ins.tpl".into(), helpers.as_bytes().into());
    (copy, invocation.with_texts(rewrite))
}
