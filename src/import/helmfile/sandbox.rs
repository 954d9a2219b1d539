//! Runs helmfile under Landlock, which has the kernel refuse all that is not listed, and any connection.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tierup_base::process::Scratch;
use tierup_lang::Result;

use super::tool;

#[derive(Default)]
pub struct Sandbox {
    pub programs: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// Whether files can be written in the scratch folder. Folders can always be made there.
    pub writes_files: bool,
}

impl Sandbox {
    /// Runs the command, or fails without starting it where the kernel cannot enforce the limits.
    pub fn run(&self, command: &mut Command, scratch: &Path) -> Result<Output> {
        // The limits bind a thread and its children for good, so they get a thread of their own.
        let run = |command: &mut Command| {
            self.restrict_thread(scratch).map_err(std::io::Error::other)?;
            tool::run(command.env("TMPDIR", scratch))
        };
        tool::side_by_side(vec![command], run).remove(0)
    }

    #[cfg(target_os = "linux")]
    fn restrict_thread(&self, scratch: &Path) -> Result<(), landlock::RulesetError> {
        use landlock::AccessFs::{Execute, MakeDir, MakeReg, ReadDir, ReadFile, RemoveDir};
        use landlock::AccessFs::{RemoveFile, WriteFile};
        use landlock::{ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, Scope};
        use landlock::{RulesetAttr, RulesetCreatedAttr, path_beneath_rules as allow};

        let find = |pattern| crate::import::copies::matching(Path::new("/"), pattern);
        let system = ["lib*/*.so*", "lib/*-linux-*/*.so*", "etc/ld.so.cache", "etc/localtime"];
        let system = system.into_iter().chain(["usr/share/zoneinfo"]).flat_map(find);
        let mut in_scratch = ReadFile | MakeDir | RemoveDir;
        if self.writes_files {
            in_scratch |= MakeReg | WriteFile | RemoveFile;
        }
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(ABI::V4))?
            .handle_access(AccessNet::from_all(ABI::V4))?
            // Newer kernels close Unix sockets and UDP too.
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(ABI::V10))?
            .handle_access(AccessNet::from_all(ABI::V10))?
            .scope(Scope::AbstractUnixSocket)?
            .create()?
            // The dynamic loader runs any program that it can read, so no other is readable.
            .add_rules(allow(
                find("lib*/ld*.so*").iter().chain(&self.programs),
                Execute | ReadFile,
            ))?
            .add_rules(allow(system.chain(self.readable.iter().cloned()), ReadFile))?
            .add_rules(allow(["/"], ReadDir))?
            .add_rules(allow(["/dev/null"], ReadFile | WriteFile))?
            .add_rules(allow([scratch], in_scratch))?
            .restrict_self()
            .map(drop)
    }

    #[cfg(not(target_os = "linux"))]
    fn restrict_thread(&self, _: &Path) -> Result<(), &'static str> {
        Err("this system has no Landlock")
    }
}

/// Whether this kernel has the sandbox, and the program starts in it.
pub fn can_run(program: &Path) -> Result<bool> {
    let sandbox = Sandbox { programs: vec![program.into()], ..Sandbox::default() };
    let output = sandbox.run(Command::new(program).arg("--help"), Scratch::new()?.path());
    Ok(output.is_ok_and(|output| output.status.success()))
}
