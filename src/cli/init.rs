use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use tierup_lang::{Diagnostic, Error, Result};

use super::Session;

macro_rules! quick_start {
    ($($path:literal),*) => {
        [$(($path, include_str!(concat!("../../examples/quick-start/", $path)))),*]
    };
}

const FILES: [(&str, &str); 5] = quick_start![
    "recipe.tier",
    "charts/hello/Chart.yaml",
    "charts/hello/values.yaml",
    "charts/hello/templates/greeting.yaml",
    "manifests/greeting-crd.yaml"
];

#[derive(Args)]
#[command(after_help = "Example:\n  tierup init platform && tierup build platform")]
pub struct Init {
    /// Where to put it
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self, session: &Session) -> Result<()> {
        let files = FILES.map(|(path, text)| (self.folder.join(path), text));
        let taken = files.iter().filter(|(path, _)| path.exists()).map(|(path, _)| {
            Diagnostic::error(format!("{} exists already", path.display()))
                .help("name another folder")
        });
        Error::unless_empty(taken.collect())?;
        let name = bundle_name(&std::path::absolute(&self.folder)?);
        for (path, text) in &files {
            fs_err::create_dir_all(path.parent().unwrap_or(&self.folder))?;
            let text = text.replace("\"quick-start\"", &format!("\"{name}\""));
            fs_err::File::create_new(path)?.write_all(text.as_bytes())?;
        }
        session.say(&format!(
            "wrote {}; next: tierup build {}",
            files[0].0.display(),
            self.folder.display()
        ));
        Ok(())
    }
}

/// The folder's name, with a random end, since two bundles of one name would prune each other.
fn bundle_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let start = String::from_iter(words.flat_map(|word| word.chars().chain(['-'])).take(40));
    format!("{start}{:06x}", RandomState::new().hash_one(folder) % 0x100_0000)
}
