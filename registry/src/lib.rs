//! Where charts come from: built-in components, local and remote sources, and the lock file.

mod builtin;
mod chart;
mod checksum;
mod environment;
mod finder;
mod git;
mod lock;
mod net;
mod options;
mod outdated;
mod parallel;
mod readers;
mod replace;
mod resolved;
mod resolver;
mod secrecy;
mod source;
mod upgrade;
mod version;

pub use builtin::BUILTINS;
pub use chart::{Access, Chart, ChartFiles, Dependency, FILE_BYTES, Metadata, would_load};
pub use environment::Environment;
pub use git::{Git, GitError};
pub use lock::Lock;
pub use net::{is_on_loopback, proxy::proxy_for};
pub use options::{Options, Progress};
pub use outdated::{Freshness, Outdated};
pub use readers::Readers;
pub use replace::replace_file;
pub use resolved::ResolvedChart;
pub use resolver::{Resolver, TargetCharts};
pub use upgrade::{Move, Upgrade};
pub use version::satisfies;
