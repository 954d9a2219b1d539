//! Renders each release until its facts are known, and caches them.

mod call_graph;
mod capability_deps;
mod enclose;
mod fingerprint;
mod guard_search;
mod keep;
mod lookup;
mod own_patches;
mod pinned;
mod probe;
mod profile;
mod rendered;
mod renderer;
mod rendering;
mod resolve_capabilities;
mod stand_ins;
mod targets;
mod upgrade;
mod variation;

pub use enclose::{empty_list, to_enclose};
pub use pinned::{PinnedChart, PinnedRelease};
pub use rendered::RenderedRelease;
pub use renderer::{Renderer, cache_key};
pub use rendering::Rendering;
pub use stand_ins::can_vary;
pub use targets::read_targets;
pub use variation::Variation;
