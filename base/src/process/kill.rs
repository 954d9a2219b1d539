//! Ends a program together with the programs that it started.

use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The time between SIGTERM and SIGKILL, in which a password prompt can restore the terminal.
const GRACE: Duration = Duration::from_millis(200);

/// A child process, and how its own children are found.
#[derive(Clone, Copy, PartialEq)]
pub enum Running {
    /// It leads a process group.
    Group(Pid),
    /// It is in tierup's process group, so its descendants are looked up.
    Tree(Pid),
}

/// Kills each with its descendants. A signal fails only for a process that has already ended.
pub fn kill(children: &[Running]) {
    let mut roots = Vec::new();
    for child in children {
        match *child {
            Running::Group(leader) => _ = kill_process_group(leader, Signal::KILL),
            Running::Tree(root) => roots.push(root),
        }
    }
    if roots.is_empty() {
        return;
    }
    let processes = stop_trees(roots);
    send(&processes, Signal::TERM);
    send(&processes, Signal::CONT);
    thread::sleep(GRACE);
    send(&stop_trees(processes), Signal::KILL);
}

/// Stops these processes and their descendants, and lists them all. Each is stopped before its
/// children are looked up, so that it cannot start another.
fn stop_trees(mut generation: Vec<Pid>) -> Vec<Pid> {
    let (mut system, mut stopped) = (System::new(), Vec::new());
    let pid = |pid: sysinfo::Pid| Pid::from_raw(pid.as_u32().try_into().ok()?);
    while !generation.is_empty() {
        send(&generation, Signal::STOP);
        stopped.append(&mut generation);
        let parents_only = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, parents_only);
        generation = (system.processes().values())
            .filter_map(|process| Some((pid(process.parent()?)?, pid(process.pid())?)))
            .filter(|(parent, child)| stopped.contains(parent) && !stopped.contains(child))
            .map(|(_, child)| child)
            .collect();
    }
    stopped
}

fn send(processes: &[Pid], signal: Signal) {
    processes.iter().for_each(|process| _ = kill_process(*process, signal));
}
