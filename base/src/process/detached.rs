//! A program that is left to end by itself, whatever happens to tierup.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

const POLL: Duration = Duration::from_millis(5);

/// It has a process group of its own, so that Ctrl-C does not reach it. It writes to a private
/// file with no name, since a pipe would break if tierup is killed.
pub struct Detached {
    child: Child,
    output: File,
}

impl Detached {
    pub fn start(command: &mut Command, input: &[u8]) -> io::Result<Self> {
        let output = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child = command.process_group(0).spawn()?;
        // A child that stops reading says why through its status.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
        Ok(Self { child, output })
    }

    /// Its status and all that it printed, or `None` if it still runs after `limit`.
    pub fn wait(&mut self, limit: Duration) -> io::Result<Option<(ExitStatus, String)>> {
        let started = Instant::now();
        while started.elapsed() < limit {
            if let Some(status) = self.child.try_wait()? {
                let mut bytes = Vec::new();
                self.output.rewind()?;
                self.output.read_to_end(&mut bytes)?;
                return Ok(Some((status, String::from_utf8_lossy(&bytes).into_owned())));
            }
            thread::sleep(POLL);
        }
        Ok(None)
    }

    /// Does to it and its children what Ctrl-C would.
    pub fn interrupt(&self) {
        // It fails only for a group that has ended.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::INT);
    }
}
