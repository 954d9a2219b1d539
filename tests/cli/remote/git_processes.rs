//! git and the programs that it starts: they end with tierup, and can prompt until then.

use std::io::{self, Write};
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::sources::git::GitRepository;
use crate::support::sources::tools::write_chart;
use crate::support::{Run, Workspace};

#[test]
fn a_signal_during_a_fetch_leaves_no_git_and_no_folder() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let (workspace, server) = (Workspace::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let address = server.local_addr().unwrap();
        workspace.recipe(&format!("release a {{ git = \"http://{address}/a\", chart = \"a\" }}"));
        let scratch = tempfile::tempdir().unwrap();
        let mut command = workspace.command("lock");
        command.env("TMPDIR", scratch.path()).env("TIERUP_TIMEOUT", "600");
        let mut tierup = command.spawn().unwrap();
        let (mut connection, _) = server.accept().unwrap();

        kill_process(Pid::from_child(&tierup), signal).unwrap();
        assert_eq!(tierup.wait().unwrap().signal(), Some(signal.as_raw()));
        connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        io::copy(&mut connection, &mut io::sink()).expect("git's HTTP helper has hung up");
        assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    }
}

/// `script` of util-linux gives tierup a terminal.
#[cfg(target_os = "linux")]
#[test]
fn ssh_can_ask_for_a_passphrase() {
    let workspace = Workspace::new();
    let git = GitRepository::create(&workspace.outside("git"));
    write_chart(&git.folder, "a", "1.0.0", "first");
    git.commit();
    let url = format!("git@localhost:{}", git.folder.display());
    workspace.recipe(&format!("release a {{ git = \"{url}\", chart = \".\" }}"));
    workspace.write("ssh", "read -r typed </dev/tty && [ \"$typed\" = open ] && exec sh -c \"$2\"");

    let mut script = workspace.program("script");
    script.args(["-qec", &format!("'{}' lock", env!("CARGO_BIN_EXE_tierup")), "/dev/null"]);
    script.env("GIT_SSH_COMMAND", format!("sh '{}'", workspace.path("ssh").display()));
    script.env("GIT_SSH_VARIANT", "simple").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut terminal = script.spawn().unwrap();
    let mut keyboard = terminal.stdin.take().unwrap();
    keyboard.write_all(b"open\n").unwrap();
    Run::from(terminal.wait_with_output().unwrap()).ok().prints(&["pins 1 chart"]);
}
