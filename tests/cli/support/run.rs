use std::process::{Command, Output};

use snapbox::{Assert, IntoData, Redactions};

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output();
        output
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Compares both streams whole. `SNAPSHOTS=overwrite` rewrites the expected texts.
    #[track_caller]
    pub fn outputs(self, stdout: impl IntoData, stderr: impl IntoData) -> Self {
        let mut varying = Redactions::new();
        for (name, pattern) in [
            ("[ROOT]", r"/\S*/\.tmp\w{6}"),
            ("[HOST]", r"127\.0\.0\.1:\d+"),
            ("[TIME]", r"\d{4}-\d\d-\d\dT[\d:]{8}Z"),
            ("[HASH]", r"\b[0-9a-f]{12}\b"),
        ] {
            varying.insert(name, regex::Regex::new(pattern).unwrap()).unwrap();
        }
        let assert = Assert::new()
            .action_env("SNAPSHOTS")
            .normalize_paths(false)
            .redact_with(varying.clone());
        assert.eq(&self.stdout, stdout);
        // Charts are fetched and rendered in parallel.
        let mut lines =
            Vec::from_iter(self.stderr.split_inclusive('\n').map(|line| varying.redact(line)));
        let is_progress =
            |line: &String| line.starts_with("rendered ") || line.starts_with("fetched ");
        lines.chunk_by_mut(|one, next| is_progress(one) && is_progress(next)).for_each(<[_]>::sort);
        assert.eq(lines.concat(), stderr);
        self
    }

    /// Each of these is on stdout. For output that is long, that varies, or that is not tierup's.
    #[track_caller]
    pub fn prints(self, parts: &[&str]) -> Self {
        parts.iter().for_each(|part| {
            assert!(self.stdout.contains(part), "no `{part}` in:\n{}", self.stdout)
        });
        self
    }

    /// The same for stderr.
    #[track_caller]
    pub fn reports(self, parts: &[&str]) -> Self {
        parts.iter().for_each(|part| {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr)
        });
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(part), "`{part}` is in:\n{all}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
