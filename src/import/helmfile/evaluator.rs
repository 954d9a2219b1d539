//! Has helmfile evaluate the files: stubbed, in an overlay, and within the sandbox.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tierup_base::paths::tidy;
use tierup_cache::locked;
use tierup_lang::{Diagnostic, Error, Result, SourceFile, yaml};

use super::input::Input;
use super::masks::{View, undecrypted};
use super::overlay::OverlayFs;
use super::sandbox::Sandbox;
use super::state::State;
use super::stubs::{restore_calls, stub_calls};
use super::tool;
use crate::helm::Helm;
use crate::import::copies::{matching, shown};
use crate::text::regex;

/// Stands in for Helm, which helmfile asks only for its version, and to decrypt an environment's `secrets`.
const HELM: &str = r#"#!/bin/sh
[ "$1" = version ] && echo v3.19.0 && exit
while IFS= read -r line; do printf '%s\n' "$line"; done <"$3.tierup"
"#;
/// The plugin that helmfile looks for before it decrypts.
const PLUGIN: &str = r#"name: secrets
version: 4.0.0
platformCommand: [{command: "${HELM_PLUGIN_DIR}/../../bin/helm", args: [secrets]}]
"#;
/// Gives each release a transformer, so that `helmfile build` leaves its chart alone.
const NO_CHARTIFY: &str =
    "\n---\ntemplates: {tierup: {transformers: [tierup]}}\ndefaultInherit: [tierup]\n";
const NO_RELEASES: i32 = 3;

/// What helmfile was kept from doing. Fetching a secret counts as a command.
#[derive(PartialEq)]
enum Denial {
    Command,
    Download,
}

impl Denial {
    fn of(complaint: &str) -> Option<Self> {
        const COMMAND: &str = r"would call `|hook\[|error calling (exec|envExec|fetchSecretValue|expandSecretRefs)|environment secrets|helm version";
        let download =
            regex!(r"locate: |[Pp]ermission denied|dial (tcp|udp)|git must be|pkg/remote");
        let command = regex!(COMMAND).is_match(complaint).then_some(Self::Command);
        command.or(download.is_match(complaint).then_some(Self::Download))
    }
}

/// Runs helmfile on one view of the files.
pub struct Evaluator<'a> {
    pub input: &'a Input<'a>,
    pub overlay: OverlayFs,
    /// The recipe's folder.
    pub output: &'a Path,
    view: View,
    sandbox: Sandbox,
}

impl<'a> Evaluator<'a> {
    pub fn new(input: &'a Input<'a>, view: View, output: &'a Path) -> Result<Self> {
        let (mut overlay, sources) = (OverlayFs::new()?, &input.sources);
        overlay.open(&std::env::current_dir()?)?;
        let decrypts = input.options.trust && sources.has_environment_secrets();
        let mut sandbox = Sandbox { writes_files: input.options.trust, ..Sandbox::default() };
        let mentions = |word| sources.states.values().any(|text| text.contains(word));
        let rebuilds_charts = (mentions("dependencies:") || mentions("forceNamespace:"))
            && !mentions("defaultInherit:");
        for (path, bytes) in &sources.files {
            let is_state = sources.states.contains_key(path);
            let mut stubbed = stub_calls(path, bytes, input, view);
            sandbox.readable.extend((stubbed == *bytes).then(|| path.clone()));
            stubbed.extend(NO_CHARTIFY.bytes().filter(|_| is_state && rebuilds_charts));
            if is_state || stubbed != *bytes {
                overlay.write(path, stubbed)?;
            }
            let read = || yaml::read_values(&SourceFile::read(path).ok()?).ok();
            if let Some(values) = decrypts.then(read).flatten() {
                let place = PathBuf::from(format!("{}.tierup", path.display()));
                overlay.write(&place, yaml::write(&undecrypted(&values, view)))?;
            }
        }
        fs_err::create_dir_all(overlay.aside("plugins/secrets"))?;
        fs_err::write(overlay.aside("plugins/secrets/plugin.yaml"), PLUGIN)?;
        fs_err::create_dir(overlay.aside("bin"))?;
        let (helm, mut interpreter) = (overlay.aside("bin/helm"), PathBuf::from("/bin/sh"));
        if decrypts || !input.is_sandboxed {
            tool::write_script(&helm, HELM)?;
        } else {
            // No shell may be within reach. A copy, since /bin/echo may be a link to busybox.
            interpreter = overlay.aside("echo");
            fs_err::copy("/bin/echo", &interpreter)?;
            tool::write_script(&helm, &format!("#!{} v3.19.0\n", interpreter.display()))?;
        }
        sandbox.programs = vec![input.helmfile.0.clone(), helm, interpreter];
        Ok(Self { input, overlay, output, view, sandbox })
    }

    pub fn command(&self, cache: &str) -> Result<Command> {
        let decrypts = self.input.options.write_all && self.input.sources.has_environment_secrets();
        let helm = if decrypts { Helm::name() } else { self.overlay.aside("bin/helm") };
        let mut command = self.input.helmfile.command(&helm);
        command.current_dir(self.overlay.path(&std::env::current_dir()?));
        command.envs(self.input.masks.environment(self.view));
        command.env("HELMFILE_CACHE_HOME", self.overlay.aside("cache").join(cache));
        if !decrypts {
            // Until it has read a whole file, helmfile takes `helm` from PATH.
            let path = std::env::var("PATH").unwrap_or_default();
            command.env("PATH", format!("{}:{path}", self.overlay.aside("bin").display()));
            command.env("HELM_PLUGINS", self.overlay.aside("plugins"));
        }
        Ok(command)
    }

    pub fn run(&self, command: &mut Command) -> Result<Output> {
        match self.input.is_sandboxed {
            true => self.sandbox.run(command, &self.overlay.aside("")),
            false => tool::run(command),
        }
    }

    /// The state files of one environment, in the order that helmfile applies them.
    pub fn states(&self, environment: &str) -> Result<Vec<State>> {
        let helmfile = |action: &str| -> Result<Command> {
            let mut command = self.command(environment)?;
            command.arg("--file").arg(self.overlay.path(&self.input.file));
            command.arg(format!("--environment={environment}")).args(&self.input.options.arguments);
            // With every chart replaced by one that does not exist, none is downloaded.
            command.args([&format!("--chart=tierupchart/{}", self.view as u8), action]);
            Ok(command)
        };
        let mut output = self.run(&mut helmfile("build")?)?;
        let (cache, complaint) =
            (self.overlay.aside("cache").join(environment), tool::complaint(&output));
        let is_refused = self.input.is_sandboxed
            && Denial::of(&complaint) == Some(Denial::Download)
            && self.refused_file(&complaint).is_none();
        if self.input.options.trust && (is_refused || cache.exists()) {
            // `print-env` fetches remote files and fires no hook. They are then stubbed like the rest.
            let _ = fs_err::remove_dir_all(&cache);
            tool::run(helmfile("print-env")?.envs(self.input.masks.needed_to_fetch()))?;
            for path in matching(&cache, "**/*").into_iter().filter(|it| it.is_file()) {
                let bytes = fs_err::read(&path)?;
                let stubbed = stub_calls(&path, &bytes, self.input, self.view);
                // A link may lead out of the cache.
                if stubbed != bytes && fs_err::canonicalize(&path)?.starts_with(&cache) {
                    fs_err::write(&path, stubbed)?;
                }
            }
            output = self.run(&mut helmfile("build")?)?;
        }
        let file = shown(&self.input.file);
        if output.status.code() == Some(NO_RELEASES) {
            let known = self.input.sources.environments();
            let message = match environment == "default" || known.iter().any(|it| it == environment)
            {
                true => format!("{file} has no release in the environment `{environment}`"),
                false => format!("{file} has no environment `{environment}`"),
            };
            let others = known.iter().map(String::as_str).filter(|name| *name != environment);
            let mut error = Diagnostic::error(message).suggest(environment, others);
            let choice = format!("choose with `-e` among: {}", known.join(", "));
            error.help.extend((!known.is_empty()).then_some(choice));
            return Err(error.into());
        }
        if !output.status.success() {
            let message = format!("helmfile rejects {file} in the environment `{environment}`");
            return Err(self.rejection(message, &tool::complaint(&output)).into());
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        let states = printed.split("---\n#  Source: ").skip(1);
        states.map(|text| State::read(&self.restore(text), text)).collect()
    }

    /// helmfile's output, as it would be without the overlay.
    pub fn restore(&self, text: &str) -> String {
        restore_calls(&self.overlay.to_real_paths(text))
    }

    /// The file that the sandbox kept helmfile from reading. Each `in FILE` changes the folder.
    fn refused_file(&self, complaint: &str) -> Option<PathBuf> {
        let complaint = self.overlay.to_real_paths(complaint);
        let found = regex!(r"\bopen (.+?): permission denied").captures(&complaint);
        let found = found.filter(|_| Denial::of(&complaint) != Some(Denial::Command))?;
        let folders =
            complaint.split(": ").filter_map(|it| Path::new(it.strip_prefix("in ")?).parent());
        Some(tidy(&folders.collect::<PathBuf>().join(&found[1]))).filter(|path| path.is_file())
    }

    /// Why helmfile failed. If it wanted another file, that is queued for the next evaluation.
    pub fn rejection(&self, message: String, complaint: &str) -> Diagnostic {
        let Input { options, masks, sources, .. } = self.input;
        if let Some(path) = self.refused_file(complaint) {
            // Where one name is computed, those of its neighbours often are.
            let kind = path.extension().map(|extension| format!("../*.{}", extension.display()));
            let neighbours = kind.map(|kind| matching(&path, &kind)).unwrap_or_default();
            locked(&self.input.wanted).extend(neighbours.into_iter().chain([path]));
        }
        let here = format!("{}/", std::env::current_dir().unwrap_or_default().display());
        let complaint = self.restore(complaint).replace(&here, "");
        let is_refused = Denial::of(&complaint).is_some();
        let error = Diagnostic::error(message).note(match self.view {
            View::Control => "its message may hold a variable's value, so it is not shown".into(),
            // helmfile panics where it cannot connect.
            _ if complaint.contains("pkg/remote") => "it could not fetch a remote file".into(),
            _ => masks.describe(&complaint),
        });
        let saw_stand_ins = !options.write_all && (options.trust || !sources.variables.is_empty());
        if is_refused && !options.trust {
            error.help("it may not run a command, fetch or decrypt anything, or read outside its repository: read the files, then pass `--trust`")
        } else if saw_stand_ins && !complaint.contains("required env var") {
            let what = "it saw stand-ins for variables, commands and secrets";
            error.help(format!("{what}; if it needs a true value, {}", self.input.remedy()))
        } else {
            error
        }
    }

    /// Makes errors in the files that releases name fit to be shown.
    pub fn describe(&self, error: Error) -> Error {
        let Input { masks, .. } = self.input;
        if self.view == View::Control {
            let message = "a variable names a file of a release that is missing or invalid";
            return Diagnostic::error(message).help("run `helmfile template` to see which").into();
        }
        error.map(|error| match masks.describe(&error.message) {
            message if message == error.message => error,
            message => Diagnostic::error(message)
                .help(format!("the path holds a variable: {}", self.input.remedy())),
        })
    }

    /// Whether a remote file that helmfile fetched is at `path`.
    pub fn is_fetched(&self, path: &Path) -> bool {
        path.starts_with(self.overlay.aside("cache"))
    }
}
