use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use console::style;
use tierup_lang::{Diagnostic, Result};

use super::{Outcome, Session};
use crate::import::helmfile::{self, Verdict};
use crate::import::{Draft, Folder, Note, aicr};
use crate::project::RECIPE_FILE;
use crate::text::count;

#[derive(Args)]
#[command(after_help = "Examples:
  tierup import helmfile helmfile.yaml -o platform
  tierup import aicr recipe.yaml --data aicr/recipes -o platform")]
pub struct Import {
    #[command(subcommand)]
    importer: Importer,
}

#[derive(Subcommand)]
enum Importer {
    Helmfile(Helmfile),
    Aicr(Aicr),
}

/// Import a helmfile, and check that both render the same objects
#[derive(Args)]
#[command(after_help = "Examples:
  tierup import helmfile helmfile.yaml -o platform
  tierup import helmfile helmfile.yaml.gotmpl -e dev -e prod -o platform --trust --write-env REGION
  tierup import helmfile helmfile.d -o platform --no-check -- --namespace apps

Exits with 2 if objects differ, or if a release is left out.")]
struct Helmfile {
    /// The helmfile, or its folder
    file: PathBuf,
    /// The folder for the recipe; nothing in it is overwritten
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// An environment, which becomes a target; repeatable [default: all that are declared]
    #[arg(short, long = "environment", value_name = "ENV")]
    environments: Vec<String>,
    /// Do not render and compare, as when the charts are out of reach
    #[arg(long)]
    no_check: bool,
    /// Let the files run their hooks and commands, and fetch files and secrets
    #[arg(long)]
    trust: bool,
    /// Write this variable's value into the recipe; repeatable, and may be a glob
    #[arg(long, value_name = "NAME", requires = "trust")]
    write_env: Vec<String>,
    /// Write all that templates give: variables, commands' output and decrypted values
    #[arg(long, requires = "trust")]
    write_all: bool,
    /// Flags that you always give helmfile, such as --namespace or --state-values-file
    #[arg(last = true, value_name = "HELMFILE_FLAGS")]
    arguments: Vec<String>,
}

/// Import a resolved NVIDIA AICR recipe
#[derive(Args)]
#[command(
    after_help = "Example:\n  tierup import aicr recipe.yaml --data aicr/recipes -o platform"
)]
struct Aicr {
    /// The output of `aicr recipe`
    file: PathBuf,
    /// AICR's data folder, which holds registry.yaml and components/
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The folder for the recipe; nothing in it is overwritten
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Import {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        match self.importer {
            Importer::Helmfile(command) => command.run(session),
            Importer::Aicr(Aicr { file, data, output }) => {
                let folder = Folder::new(&output)?;
                let draft = aicr::import(&file, &data)?;
                folder.write(&draft)?;
                summarise(session, &folder, &draft)
            }
        }
    }
}

impl Helmfile {
    fn run(self, session: &Session) -> Result<Outcome> {
        let Self { file, output, environments, no_check, trust, write_env, write_all, arguments } =
            self;
        let check = !no_check;
        let options =
            helmfile::Options { file, environments, trust, check, write_env, write_all, arguments };
        let folder = Folder::new(&output)?;
        let mut import = helmfile::import(&options, &folder)?;
        folder.write(&import.draft())?;
        if no_check {
            return summarise(session, &folder, &import.draft());
        }
        let verdict = import.check(session.compiler(), &folder);
        let draft = import.draft();
        folder.rewrite(&draft)?;
        let outcome = summarise(session, &folder, &draft)?;
        Ok(report(session, verdict?)?.max(outcome))
    }
}

fn summarise(session: &Session, folder: &Folder, draft: &Draft) -> Result<Outcome> {
    let mut text = String::new();
    for (note, subjects) in &draft.notes.0 {
        let (label, statement) = match note {
            Note::LeftOut(why) => (style("left out").red(), why),
            Note::Lost(what) => (style("not carried over").yellow(), what),
            Note::Remark(what) => (style("note").dim(), what),
        };
        text += &format!("{label}: {statement}\n");
        text += &wrapped(subjects);
    }
    session.print(&text)?;
    let targets: Vec<_> = draft.target_names().collect();
    let targets =
        if targets.is_empty() { String::new() } else { format!(" for {}", targets.join(", ")) };
    let path = folder.path.join(RECIPE_FILE);
    let releases = count(draft.releases(), "release");
    session.say(&format!("wrote {}: {releases}{targets}", path.display()));
    Ok(if draft.notes.leaves_releases_out() { Outcome::Differences } else { Outcome::Done })
}

/// Indented, with as many on a line as fit.
fn wrapped(subjects: &BTreeSet<String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for subject in subjects {
        match lines.last_mut().filter(|line| line.len() + subject.len() < 96) {
            Some(line) => line.extend([", ", subject]),
            None => lines.push(format!("  {subject}")),
        }
    }
    lines.join(",\n") + "\n"
}

fn report(session: &Session, verdict: Verdict) -> Result<Outcome> {
    session.report(&verdict.faults);
    let mut text = String::new();
    for (release, lines) in &verdict.different {
        text += &format!("{}: {release}\n", style("differs").yellow());
        text.extend(lines.iter().map(|line| format!("  {line}\n")));
    }
    let verb = if verdict.same == 1 { "renders" } else { "render" };
    text += &format!("{} {verb} the same", count(verdict.same, "release"));
    match verdict.different.len() {
        0 => {}
        1 => text += ", 1 differs",
        several => text += &format!(", {several} differ"),
    }
    session.print(&(text + "\n"))?;
    if verdict.uncompared > 0 {
        let releases = count(verdict.uncompared, "release");
        let error = Diagnostic::error(format!("{releases} could not be compared"))
            .note("the recipe is written")
            .help("where charts are out of reach, `--no-check` skips the comparison");
        if verdict.different.is_empty() {
            return Err(error.into());
        }
        session.report(&[error]);
    }
    Ok(if verdict.different.is_empty() { Outcome::Done } else { Outcome::Differences })
}
