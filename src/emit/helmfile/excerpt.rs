//! A helmfile of one release, cut from the file of the bundle that holds it.
//!
//! A selector would do the same, but helmfile would then read every release of the file once for
//! each. The text is cut rather than parsed, so that each key stays exactly as it was written.

/// One of the bundle's helmfiles.
pub struct Excerpts {
    /// All that comes before the releases.
    head: String,
    /// In the plan's order, without their `needs`.
    releases: Vec<String>,
}

impl Excerpts {
    pub fn of(text: &str) -> Self {
        let mut lines = text.lines();
        let head = lines.by_ref().take_while(|line| *line != "releases:");
        let head = head.flat_map(|line| [line, "\n"]).collect();
        let (mut releases, mut is_in_needs) = (Vec::<String>::new(), false);
        for line in lines {
            if line.starts_with("  - ") {
                releases.push(String::new());
            }
            is_in_needs = line == "    needs:" || (is_in_needs && line.starts_with("      "));
            if let Some(release) = releases.last_mut().filter(|_| !is_in_needs) {
                release.extend([line, "\n"]);
            }
        }
        Self { head, releases }
    }

    /// The helmfile of the release at this position.
    pub fn get(&self, position: usize) -> Option<String> {
        Some(format!("{}releases:\n{}", self.head, self.releases.get(position)?))
    }
}
