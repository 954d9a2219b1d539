//! What a chart's Go templates can do, read from their text without Helm.

mod actions;
mod capabilities;
mod crd_reads;
mod features;
mod files;
mod hidden_data;
mod pipeline;
mod randomness;
mod stand_ins;
mod syntax;

pub use actions::{
    Action, Kind, Token, actions, any_token, edited, head_of, mentions, nested_actions,
    visit_tokens,
};
pub use capabilities::{Observed, both_forms};
pub use crd_reads::CrdReads;
pub use features::{Features, calls_lookup, names_release_state};
pub use files::{document_ranges, is_inert, is_parsed, is_partial, is_template, starting_with};
pub use hidden_data::hides_data_behind_lookup;
pub use pipeline::Expression;
pub use randomness::{OTHER_STEADY, STEADY, STEADY_HELPERS, calls_unstable_function, is_random};
pub use stand_ins::{StandIn, rewrite_calls};
pub use syntax::{Branch, Head, Statement, Template};
