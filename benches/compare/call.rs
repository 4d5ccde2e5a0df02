//! One run of one program, with no shell and none of this machine's environment.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempDir};

use crate::{Result, ensure};

/// A first run that lasts longer than this is stopped, so that one hang does not hold up the rest.
const PATIENCE: &str = "180s";

#[derive(Clone)]
pub struct Call {
    program: PathBuf,
    args: Vec<OsString>,
    folder: PathBuf,
    env: Vec<(&'static str, OsString)>,
    stdin: Option<PathBuf>,
    also_succeeds_with: Option<i32>,
    _scratch: Option<Rc<TempDir>>,
}

/// What a run gave and cost.
#[derive(Default)]
pub struct Ran {
    pub time: Duration,
    pub stdout: Vec<u8>,
    /// The peak resident bytes of its largest process, if that was watched.
    pub memory: Option<u64>,
}

impl Call {
    /// `args` is split at blanks; [`Call::arg`] adds one that may hold some.
    pub fn new(program: impl AsRef<Path>, args: &str, folder: &Path) -> Self {
        Self {
            program: locate(program.as_ref()),
            args: args.split_whitespace().map(OsString::from).collect(),
            folder: folder.to_owned(),
            env: vec![("PATH", std::env::var_os("PATH").unwrap_or_default()), ("GIT_CONFIG_NOSYSTEM", "1".into())],
            stdin: None,
            also_succeeds_with: None,
            _scratch: None,
        }
    }

    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub fn stdin(self, file: impl Into<PathBuf>) -> Self {
        Self { stdin: Some(file.into()), ..self }
    }

    /// Keeps the folder that it runs in from being removed.
    pub fn keeping(self, scratch: Rc<TempDir>) -> Self {
        Self { _scratch: Some(scratch), ..self }
    }

    pub fn or_exit(self, code: i32) -> Self {
        Self { also_succeeds_with: Some(code), ..self }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.folder).env_clear().envs(self.env.iter().cloned());
        command
    }

    pub fn run(&self) -> Result<Ran> {
        self.finish(self.command())
    }

    /// Runs it under GNU time, which costs a few milliseconds.
    pub fn run_watched(&self) -> Result<Ran> {
        let peak = NamedTempFile::new()?;
        let watcher = Self::new("timeout", &format!("{PATIENCE} time --quiet --format=%M --output"), &self.folder);
        let watcher = Self { env: self.env.clone(), ..watcher }.args([peak.path(), &self.program]).args(&self.args);
        let ran = self.finish(watcher.command())?;
        let kibibytes: u64 = std::fs::read_to_string(peak.path())?.trim().parse()?;
        Ok(Ran { memory: Some(kibibytes * 1024), ..ran })
    }

    /// Runs it, and gives its output without surrounding blanks.
    pub fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?.stdout).trim().to_owned())
    }

    pub fn json(&self) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&self.run()?.stdout)?)
    }

    fn finish(&self, mut command: Command) -> Result<Ran> {
        command.stdin(self.stdin.as_ref().map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from));
        let started = Instant::now();
        let output = command.output();
        let time = started.elapsed();
        let name = self.program.file_name().unwrap_or_default().display();
        let output = output.map_err(|error| format!("cannot run {name}: {error}"))?;
        let is_accepted = self.also_succeeds_with.is_some_and(|code| output.status.code() == Some(code));
        let said = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        let cause = said.find("error").and_then(|at| said.get(at..)).unwrap_or(&said).trim();
        let verb = self.args.first().map(|verb| verb.to_string_lossy()).unwrap_or_default();
        ensure(output.status.success() || is_accepted, format!("{name} {verb}: {}: {cause:.300}", output.status))?;
        Ok(Ran { time, stdout: output.stdout, memory: None })
    }
}

/// Given a bare name, `Command` would fork this whole process to search for it, inside the timing.
fn locate(program: &Path) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(program));
    candidates.find(|candidate| candidate.is_file()).unwrap_or_else(|| program.to_owned())
}
