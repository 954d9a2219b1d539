use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use tierup_lang::Result;

use super::Session;
use super::session::cache_folder;

#[derive(Args)]
#[command(after_help = "Example:\n  tierup cache stats")]
pub struct Cache {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show where the cache is and what it holds
    #[command(after_help = "Example:\n  TIERUP_CACHE=.cache tierup cache stats")]
    Stats,
    /// Remove what has not been used lately; safe while builds run
    #[command(after_help = "Example:\n  tierup cache gc --days 7")]
    Gc {
        /// Keep what was used within this many days; 0 empties the cache
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
}

impl Cache {
    pub fn run(self, session: &Session) -> Result<()> {
        let cache = &session.compiler().cache;
        let table = |records, archives, bytes| {
            format!("records   {records}\narchives  {archives}\nsize      {}\n", HumanBytes(bytes))
        };
        session.print(&match self.action {
            Action::Stats => {
                let held = cache.stats()?;
                format!(
                    "folder    {}\n{}",
                    cache_folder().display(),
                    table(held.records, held.blobs, held.bytes)
                )
            }
            Action::Gc { days } => {
                let removed = cache.collect(days)?;
                format!("removed:\n{}", table(removed.records, removed.blobs, removed.bytes))
            }
        })
    }
}
