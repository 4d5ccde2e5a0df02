//! A sealed home in which the real binary runs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use assert_fs::TempDir;

use super::{Repo, snapshot};

/// A home, a store and a project folder that share nothing with the machine.
pub struct Sandbox {
    _dir: TempDir,
    pub root: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for folder in ["home", "project", "repos"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        Self { _dir: dir, root }
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn store(&self) -> PathBuf {
        self.root.join("store")
    }

    /// A path in the project.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join("project").join(path)
    }

    /// A new, empty git repository under `repos/`.
    pub fn repo(&self, name: &str) -> Repo {
        Repo::init(self.root.join("repos").join(format!("{name}.git")))
    }

    /// Any program, in the project folder and the sealed environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.home())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("SKILLHOLD_STORE", self.store())
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        command
    }

    /// The binary with `args`, split as a shell would.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(super::binary());
        command.args(shlex::split(args).unwrap());
        command
    }

    pub fn run(&self, args: &str) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs the binary and insists on exit 0.
    #[track_caller]
    pub fn ok(&self, args: &str) -> Run {
        self.run(args).exits(0)
    }

    /// Runs the binary and insists on `code` and an empty stdout.
    #[track_caller]
    pub fn refuses(&self, args: &str, code: i32) -> Run {
        let run = self.run(args).exits(code);
        assert_eq!(run.text(), "", "a refusal printed something");
        run
    }

    #[track_caller]
    pub fn json(&self, args: &str) -> serde_json::Value {
        self.ok(&format!("--format json {args}")).json()
    }

    /// Runs a shell script in the project, and insists that each of its commands succeeds.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.program("sh").args(["-ec", script])).exits(0)
    }

    /// The ids that `list` gives.
    #[track_caller]
    pub fn ids(&self) -> Vec<String> {
        let list = self.json("list");
        list["skills"].as_array().unwrap().iter().map(|skill| skill["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.path(path), content);
    }

    /// Replaces text that must be there.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{from:?} is not in {path}:\n{text}");
        self.write(path, text.replacen(from, to, 1));
    }

    /// Where the store keeps a file with this content.
    pub fn object(&self, content: impl AsRef<[u8]>) -> PathBuf {
        let hex = blake3::hash(content.as_ref()).to_hex();
        self.store().join("objects").join(&hex[..1]).join(hex.as_str())
    }

    /// Another machine: the same manifest and lock, and an empty store.
    pub fn colleague(&self) -> Self {
        let other = Self::new();
        for file in ["packs.toml", "packs.lock"] {
            other.write(file, self.read(file));
        }
        other
    }
}

/// Writes a file, and the folders it needs.
pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// A finished process.
#[derive(Default)]
pub struct Run {
    /// How a transcript shows the command. It is empty if the run was made from an [`Output`].
    pub command: String,
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self { command: snapshot::command_line(command), ..command.output().unwrap().into() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.text(), self.stderr);
        self
    }

    /// Insists that the exit code and both streams are what the test's transcript has next.
    #[track_caller]
    pub fn snapshot(self) -> Self {
        snapshot::check(&self);
        self
    }

    /// Insists that either stream holds a value that the test knows and a transcript may mask, such as a digest.
    #[track_caller]
    pub fn names(self, value: &str) -> Self {
        let output = self.text() + &self.stderr;
        assert!(output.contains(value), "{value:?} is not in the output:\n{output}");
        self
    }

    /// Insists that stderr holds `text`, where the rest is not repeatable: races, faults, other programs' words.
    #[track_caller]
    pub fn varies_but_says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in stderr:\n{}", self.stderr);
        self
    }

    /// Insists that stdout holds `text`: part of a pack's content, or of output that is not repeatable.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.text().contains(text), "{text:?} is not in stdout:\n{}", self.text());
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Self { command: String::new(), code: output.status.code(), stdout: output.stdout, stderr }
    }
}
