//! Refuses a chart whose files would carry a repository's login into the bundle.

use tierup_base::paths::within_own_chart;
use tierup_lang::{Diagnostic, RemoteChart, Result};

use super::Chart;

/// The files in which Helm records where dependencies come from.
const DEPENDENCY_FILES: [&str; 4] =
    ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"];

impl Chart {
    /// Checks each `repository` of the chart and of its subcharts, whether or not it is used.
    pub(crate) fn refuse_logins(&self) -> Result<()> {
        for (path, bytes) in self.files.iter().filter(|(path, _)| lists_dependencies(path)) {
            let parsed = self.parse(path).ok().flatten().unwrap_or_default().dependencies;
            let parsed = parsed.iter().filter_map(|entry| entry.repository.as_deref());
            let text = String::from_utf8_lossy(bytes);
            let what = format!("a `repository` in `{path}`");
            let explain = |error: Diagnostic| match path.contains('/') {
                true => error.note("a packed subchart must then be packed again"),
                false => error,
            };
            for url in parsed.chain(written_repositories(&text)) {
                RemoteChart::refuse_login(url, &what).map_err(|error| error.map(explain))?;
            }
        }
        Ok(())
    }
}

fn lists_dependencies(path: &str) -> bool {
    DEPENDENCY_FILES.contains(&within_own_chart(path))
}

/// The word after each `repository:`. Unlike a parser, this sees comments and repeated keys.
fn written_repositories(text: &str) -> impl Iterator<Item = &str> {
    let is_boundary = |c: char| c.is_whitespace() || "\"',}".contains(c);
    let words = text.split("repository:").skip(1);
    let words = words.filter_map(move |rest| rest.split(is_boundary).find(|word| !word.is_empty()));
    words.filter(|word| word.contains("://"))
}
