//! The command line. It only parses, calls and prints.

mod apply;
mod build;
mod cache;
mod diff;
mod eval;
mod explain;
mod fmt;
mod import;
mod init;
mod lock;
mod options;
mod outcome;
mod outdated;
mod plan;
mod registry;
mod render;
mod session;
mod status;
mod update;
mod verify;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};
use rayon::ThreadPoolBuilder;
use tierup_lang::{Diagnostic, Result};

use crate::secrets::{MASKED, Mask};
use outcome::Outcome;
use session::Session;

/// Compiles a recipe of Helm charts into a helmfile bundle that installs in the right order.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How many charts to render at once [default: one a core]
    #[arg(short, long, global = true, value_name = "N", display_order = 100)]
    jobs: Option<NonZeroUsize>,
}

const AFTER_HELP: &str = "Example:
  tierup init && tierup plan && tierup apply

Exit codes: 0 done, 1 error, 2 differences, 3 destructive differences.
TIERUP_CACHE moves the cache; TIERUP_HELM names helm.";

// Only the command that is run has its options built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write the bundle, and say which levels changed and why
    Build(build::Build),
    /// Show the levels, their hashes and the reason for each edge
    Plan(plan::Plan),
    /// Show what a change does to the plan, the values and the objects, and what it would destroy
    Diff(diff::Diff),
    /// Say which releases on the cluster are as the recipe or bundle has them
    Status(status::Status),
    /// Install or upgrade the releases that are not current
    Apply(apply::Apply),
    /// Uninstall every release, users before what they use
    Destroy(apply::Destroy),
    /// Print the merged recipe; needs no chart
    Eval(eval::Eval),
    /// Show each line that set a value, winner first; for a release, also its level and what it waits for
    Explain(explain::Explain),
    /// Print the manifests, in install order
    Render(render::Render),
    /// Pin the charts that tierup.lock lacks
    Lock(lock::Lock),
    /// Compare each pin with the newest version that its range allows, and the newest there is
    Outdated(outdated::Outdated),
    /// Move pins to the newest versions that the recipe allows, or to those of another target
    Update(update::Update),
    /// Check a bundle against its plan.json, and exit 2 if they differ
    Verify(verify::Verify),
    /// Write a recipe that takes over an existing setup
    Import(import::Import),
    /// Start a recipe, with a small platform that builds as it is
    Init(init::Init),
    /// Format recipes and the files that they import
    Fmt(fmt::Fmt),
    /// List the built-in components, or show one
    Registry(registry::Registry),
    /// Look at the cache, or shrink it
    Cache(cache::Cache),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(tierup completions bash)")]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            // clap would exit with 2, which here means differences.
            let code = ExitCode::from(u8::from(error.use_stderr()));
            let _ = without_credentials(error).print();
            return code;
        }
    };
    let session = Session::default();
    let outcome = run(arguments, &session);
    let code = match outcome {
        Ok(outcome) => outcome as u8,
        Err(error) => {
            session.report(&error.0);
            1
        }
    };
    session.close();
    tierup_base::process::exit(code)
}

/// A usage error without the value of `--set`, or a credential in a stray argument.
fn without_credentials(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(argument)) = error.get(ContextKind::InvalidArg).cloned() {
        if argument.starts_with("--set ") && error.kind() == ErrorKind::ValueValidation {
            error.insert(ContextKind::InvalidValue, ContextValue::String(MASKED.into()));
        } else if !argument.starts_with('-') {
            let masked = Mask::default().text(&argument);
            error.insert(ContextKind::InvalidArg, ContextValue::String(masked));
        }
    }
    error
}

/// Makes this thread one of the workers for good, so that no parallel step has to wake it.
fn start_workers(jobs: Option<NonZeroUsize>) -> Result<()> {
    let builder = || ThreadPoolBuilder::new().num_threads(jobs.map_or(0, NonZeroUsize::get));
    // Other threads use the global pool.
    let global = jobs.map_or(Ok(()), |_| builder().build_global());
    let pool = global.and_then(|()| builder().use_current_thread().build());
    let pool =
        pool.map_err(|error| Diagnostic::error(format!("cannot start the jobs: {error}")))?;
    std::mem::forget(pool);
    Ok(())
}

fn run(arguments: Arguments, session: &Session) -> Result<Outcome> {
    start_workers(arguments.jobs)?;
    match arguments.command {
        Command::Build(command) => return command.run(session),
        Command::Diff(command) => return command.run(session),
        Command::Status(command) => return command.run(session),
        Command::Apply(command) => return command.run(session),
        Command::Destroy(command) => return command.run(session),
        Command::Fmt(command) => return command.run(session),
        Command::Import(command) => return command.run(session),
        Command::Verify(command) => return command.run(session),
        Command::Outdated(command) => return command.run(session),
        Command::Plan(command) => command.run(session),
        Command::Eval(command) => command.run(session),
        Command::Explain(command) => command.run(session),
        Command::Render(command) => command.run(session),
        Command::Lock(command) => command.run(session),
        Command::Update(command) => command.run(session),
        Command::Init(command) => command.run(session),
        Command::Registry(command) => command.run(session),
        Command::Cache(command) => command.run(session),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tierup", &mut script);
            session.print(&String::from_utf8_lossy(&script))
        }
    }
    .map(|()| Outcome::Done)
}
