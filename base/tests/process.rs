//! The runners of other programs.

use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tierup_base::process::{run_in_foreground, run_overlapped};

const PATIENCE: Duration = Duration::from_secs(120);

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

#[test]
fn input_and_output_may_be_larger_than_a_pipe() {
    let input = vec![b'x'; 300_000];
    let output = run_in_foreground(&mut shell("cat; echo said >&2; exit 3"), &input, PATIENCE);
    let output = output.unwrap();
    assert!(output.stdout == input);
    assert_eq!((output.status.code(), &*output.stderr), (Some(3), &b"said\n"[..]));
}

#[test]
fn output_that_follows_a_pause_is_read_too() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo first; until [ -e seen ]; do sleep 0.01; done; cat >&2; echo second";
    let read = |printed: &[u8]| {
        fs_err::write(folder.path().join("seen"), "").unwrap();
        printed.to_vec()
    };
    let (mut command, input) = (shell(script), vec![b'x'; 300_000]);
    let (output, result) =
        run_overlapped(command.current_dir(&folder), &input, PATIENCE, || {}, read).unwrap();
    assert!(output.stderr == input);
    assert_eq!([output.stdout, result], [b"first\nsecond\n"; 2]);
}

#[test]
fn a_daemon_that_holds_the_output_open_is_neither_awaited_nor_killed() {
    let output = run_in_foreground(&mut shell("sleep 600 & echo $!"), b"", PATIENCE).unwrap();
    let daemon = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(daemon).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn a_program_that_ignores_sigterm_still_ends_at_its_limit() {
    let mut command = shell("trap '' TERM; while :; do sleep 1; done");
    let error = run_in_foreground(&mut command, b"", Duration::from_millis(300)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
}
