//! A program that is left to end by itself, whatever happens to tierup.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

const POLL: Duration = Duration::from_millis(5);

/// It has a process group of its own, so that Ctrl-C does not reach it. It writes to a private
/// file with no name, since a pipe would break if tierup is killed.
pub struct Detached {
    child: Child,
    output: File,
    has_wanted_terminal: bool,
}

impl Detached {
    pub fn start(command: &mut Command, input: &[u8]) -> io::Result<Self> {
        let output = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child = command.process_group(0).spawn()?;
        // A child that stops reading says why through its status.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
        Ok(Self { child, output, has_wanted_terminal: false })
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
            self.end_if_stopped_for_terminal();
            thread::sleep(POLL);
        }
        Ok(None)
    }

    /// Does to it and its children what Ctrl-C would.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Whether it was ended because it, or a child of its, tried to prompt on the terminal.
    pub fn has_wanted_terminal(&self) -> bool {
        self.has_wanted_terminal
    }

    /// The system stops a whole group that uses the terminal from the background, and for ever.
    fn end_if_stopped_for_terminal(&mut self) {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
        let stop = waitid(WaitId::Pid(Pid::from_child(&self.child)), options).ok().flatten();
        let cause = stop.and_then(|it| Signal::from_named_raw(it.stopping_signal()?));
        if matches!(cause, Some(Signal::TTIN | Signal::TTOU)) {
            self.signal(if self.has_wanted_terminal { Signal::KILL } else { Signal::TERM });
            self.signal(Signal::CONT);
            self.has_wanted_terminal = true;
        }
    }

    fn signal(&self, signal: Signal) {
        // It fails only for a group that has ended.
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }
}
