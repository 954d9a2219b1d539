use std::path::PathBuf;

use clap::Args;
use tierup_lang::{Diagnostic, Result};

use super::{Outcome, Session};
use crate::bundle::{self, OutputFolder, PlanFile};
use crate::text::count;

#[derive(Args)]
#[command(
    after_help = "Example:\n  tierup verify bundle/prod && helmfile -f bundle/prod/helmfile.yaml apply"
)]
pub struct Verify {
    /// A bundle, or the folder that holds one for each target
    #[arg(value_name = "DIR", default_value = "bundle")]
    folder: PathBuf,
}

impl Verify {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let _no_build_meanwhile = OutputFolder::for_reading(&self.folder)?;
        let (mut outcome, mut checked) = (Outcome::Done, 0);
        for folder in bundle::bundles_in(&self.folder)? {
            let plan = PlanFile::read(&folder)?.ok_or_else(|| no_bundle(&folder))?;
            let problems = bundle::verify(&folder, &plan)?;
            checked += 1;
            if problems.is_empty() {
                let files = count(plan.files.len(), "file");
                session.say(&format!(
                    "{} is as built: {files}, plan {}",
                    folder.display(),
                    plan.hash.short()
                ));
            } else {
                outcome = Outcome::Differences;
                session.print(&problems.iter().map(|it| format!("{it}\n")).collect::<String>())?;
            }
        }
        if checked == 0 { Err(no_bundle(&self.folder).into()) } else { Ok(outcome) }
    }
}

fn no_bundle(folder: &std::path::Path) -> Diagnostic {
    Diagnostic::error(format!("{} holds no bundle: there is no plan.json", folder.display()))
        .help("name a folder that `tierup build` wrote")
}
