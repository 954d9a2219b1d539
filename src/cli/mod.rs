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
use rayon::{ThreadPool, ThreadPoolBuilder};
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

#[derive(Subcommand)]
enum Command {
    Build(build::Build),
    Plan(plan::Plan),
    Diff(diff::Diff),
    Status(status::Status),
    Apply(apply::Apply),
    Destroy(apply::Destroy),
    Eval(eval::Eval),
    Explain(explain::Explain),
    Render(render::Render),
    Lock(lock::Lock),
    Outdated(outdated::Outdated),
    Update(update::Update),
    Verify(verify::Verify),
    Import(import::Import),
    Init(init::Init),
    Fmt(fmt::Fmt),
    Registry(registry::Registry),
    Cache(cache::Cache),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(tierup completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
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
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            session.report(&error.0);
            ExitCode::FAILURE
        }
    };
    session.close();
    code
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

/// Makes this thread one of the workers, so that no parallel step has to wake it when it ends.
fn start_workers(jobs: Option<NonZeroUsize>) -> Result<ThreadPool> {
    let builder = || ThreadPoolBuilder::new().num_threads(jobs.map_or(0, NonZeroUsize::get));
    // Other threads use the global pool.
    let global = jobs.map_or(Ok(()), |_| builder().build_global());
    let pool = global.and_then(|()| builder().use_current_thread().build());
    Ok(pool.map_err(|error| Diagnostic::error(format!("cannot start the jobs: {error}")))?)
}

fn run(arguments: Arguments, session: &Session) -> Result<Outcome> {
    let _workers = start_workers(arguments.jobs)?;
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
