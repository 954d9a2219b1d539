//! Shows what each release is at: a line that changes on a terminal, and plain lines elsewhere.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::text::printable;

const TICK: Duration = Duration::from_millis(120);

pub struct Board {
    bars: MultiProgress,
    /// By task: its release, and on a terminal its line.
    running: HashMap<usize, (String, Option<ProgressBar>)>,
    /// Of the column of releases.
    width: usize,
}

impl Board {
    pub fn new(width: usize) -> Self {
        Self { bars: MultiProgress::new(), running: HashMap::new(), width }
    }

    pub fn start(&mut self, task: usize, release: &str, doing: &str) {
        let style =
            ProgressStyle::with_template("{prefix}  {spinner:.cyan} {elapsed:>3} {wide_msg}");
        let bar = style.ok().filter(|_| !self.bars.is_hidden()).map(|style| {
            let bar = self.bars.add(ProgressBar::new_spinner().with_style(style));
            bar.enable_steady_tick(TICK);
            bar.with_prefix(format!("{release:0$}", self.width))
        });
        self.running.insert(task, (release.into(), bar));
        self.update(task, doing);
    }

    pub fn update(&self, task: usize, text: &str) {
        match self.running.get(&task) {
            Some((_, Some(bar))) => bar.set_message(printable(text)),
            Some((release, None)) => self.line(release, &printable(text)),
            None => {}
        }
    }

    pub fn end(&mut self, task: usize) {
        if let Some((_, Some(bar))) = self.running.remove(&task) {
            bar.finish_and_clear();
            self.bars.remove(&bar);
        }
    }

    /// A line that stays.
    pub fn line(&self, release: &str, text: &str) {
        let line = format!("{release:0$}  {text}\n", self.width);
        // There is nowhere left to report a failure to.
        self.aside(|| _ = io::stderr().write_all(line.as_bytes()));
    }

    /// Lets `print` write to the terminal.
    pub fn aside(&self, print: impl FnOnce()) {
        self.bars.suspend(print);
    }
}
