//! Runs other programs so that none outlives its time limit or a Ctrl-C, and no scratch folder does.

mod detached;
mod kill;

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub use detached::Detached;
use kill::{Running, kill};

const LONGEST_POLL: Duration = Duration::from_millis(50);
/// What a pipe holds on Linux.
const PIPE_BYTES: usize = 64 << 10;

/// What a signal must clear away.
struct Leftovers {
    children: Vec<Running>,
    folders: BTreeSet<PathBuf>,
    /// While signals are deferred, when each came.
    deferred: Option<Vec<Instant>>,
}

static LEFTOVERS: Mutex<Leftovers> =
    Mutex::new(Leftovers { children: Vec::new(), folders: BTreeSet::new(), deferred: None });

fn leftovers() -> MutexGuard<'static, Leftovers> {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP]) {
            thread::spawn(move || signals.forever().for_each(clear_and_die));
        }
    });
    unwatched_leftovers()
}

fn unwatched_leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clear_and_die(signal: i32) {
    // Held to the end, so that nothing new starts and no killed child is reported as a failure.
    let mut leftovers = leftovers();
    if let Some(deferred) = &mut leftovers.deferred {
        return deferred.push(Instant::now());
    }
    kill(&leftovers.children);
    leftovers.remove_folders();
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// While this lives, Ctrl-C and its kin are noted, and do not end the program.
pub struct DeferredSignals(());

impl DeferredSignals {
    pub fn start() -> Self {
        leftovers().deferred = Some(Vec::new());
        Self(())
    }

    /// When each came.
    pub fn received(&self) -> Vec<Instant> {
        leftovers().deferred.clone().unwrap_or_default()
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        leftovers().deferred = None;
    }
}

/// Removes every [`Scratch`] at the end of the program, which skips destructors.
pub fn remove_scratch_folders() {
    unwatched_leftovers().remove_folders();
}

/// Ends the program at once. The allocator would first hand its memory back piece by piece.
pub fn exit(code: u8) -> ! {
    let _ = io::stdout().flush();
    signal_hook::low_level::exit(code.into())
}

impl Leftovers {
    fn remove_folders(&self) {
        for folder in &self.folders {
            let _ = fs_err::remove_dir_all(folder);
        }
    }
}

/// Runs `command` to its end. Past `limit` it is killed, and the error's kind is `TimedOut`.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    run_overlapped(command, input, limit, || {}, |_| ()).map(|(output, ())| output)
}

/// Like `run`, for a program that is slow to start and to exit. `prelude` runs while it starts, and
/// before it gets any input. `read` is given what it has printed once it pauses, and again if more follows.
pub fn run_overlapped<T>(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
    prelude: impl FnOnce(),
    read: impl Fn(&[u8]) -> T,
) -> io::Result<(Output, T)> {
    // A group of its own, so that a wrapper script's children die with it.
    let (mut child, group) = start(command.process_group(0), Running::Group)?;
    prelude();
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take().expect("it is piped"));
    let (done, finished) = mpsc::channel::<()>();
    let outcome = thread::scope(|scope| {
        // A child that stops reading says why through its status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        let watchdog = scope.spawn(move || {
            let late = finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            if late {
                kill(&[group]);
            }
            late
        });
        let ended = scope.spawn(|| child.wait_with_output());
        let printed = read_early(stdout, read);
        let output = ended.join().expect("waiting does not panic");
        drop(done);
        if watchdog.join().unwrap_or(false) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let (stdout, result) = printed?;
        Ok((Output { stdout, ..output? }, result))
    });
    forget(group);
    outcome
}

/// All that comes through the pipe, and what `read` makes of it.
fn read_early<T>(mut pipe: impl Read, read: impl Fn(&[u8]) -> T) -> io::Result<(Vec<u8>, T)> {
    let (mut bytes, mut part) = (Vec::new(), vec![0; PIPE_BYTES]);
    // A long write fills the pipe each time until it ends.
    while let Ok(length) = pipe.read(&mut part) {
        bytes.extend(&part[..length]);
        if length < PIPE_BYTES {
            break;
        }
    }
    let early = read(&bytes);
    let result = if pipe.read_to_end(&mut bytes)? == 0 { early } else { read(&bytes) };
    Ok((bytes, result))
}

/// Like `run`, for a program that may prompt on the terminal, as `ssh` does. It stays in tierup's
/// process group, since only that group may read the terminal. A daemon that it leaves behind,
/// such as a shared SSH connection, is not waited for, even if that holds the output open.
pub fn run_in_foreground(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> io::Result<Output> {
    let (mut child, tree) = start(command, Running::Tree)?;
    let (stdin, input) = (child.stdin.take(), input.to_vec());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = poll(&mut child, limit);
    if output.is_err() {
        kill(&[tree]);
        let _ = child.wait();
    }
    forget(tree);
    output
}

/// Collects the output of `child` until it exits.
fn poll(child: &mut Child, limit: Duration) -> io::Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let started = Instant::now();
    while started.elapsed() < limit {
        let status = child.try_wait()?;
        read_available(&mut child.stdout, &mut stdout)?;
        read_available(&mut child.stderr, &mut stderr)?;
        match status {
            Some(status) => return Ok(Output { status, stdout, stderr }),
            None => thread::sleep((started.elapsed() / 16).min(LONGEST_POLL)),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}

fn read_available(pipe: &mut Option<impl Read + AsFd>, bytes: &mut Vec<u8>) -> io::Result<()> {
    let Some(pipe) = pipe else { return Ok(()) };
    let available = rustix::io::ioctl_fionread(&*pipe)?;
    pipe.take(available).read_to_end(bytes).map(drop)
}

/// Spawns `command` with pipes, and lists it among the leftovers.
fn start(command: &mut Command, kind: fn(Pid) -> Running) -> io::Result<(Child, Running)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut leftovers = leftovers();
    let child = command.spawn()?;
    let running = kind(Pid::from_child(&child));
    leftovers.children.push(running);
    Ok((child, running))
}

fn forget(ended: Running) {
    leftovers().children.retain(|other| *other != ended);
}

/// A private temporary folder, removed when dropped or on a signal.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        let mut leftovers = leftovers();
        let folder = tempfile::Builder::new()
            .prefix(".tierup-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        leftovers.folders.insert(folder.path().into());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        leftovers().folders.remove(self.path());
    }
}
