//! A disposable content-addressed store: a SQLite index, and blobs named by their BLAKE3 hash.
//!
//! Nothing here may change a result. Whatever is damaged, missing or unwritable is a miss.

mod database;
mod digest;
mod memo;
mod stamp;
mod store;

pub use digest::{Digest, Key};
pub use memo::{Memo, locked};
pub use stamp::Stamp;
pub use store::{Cache, Stats};
