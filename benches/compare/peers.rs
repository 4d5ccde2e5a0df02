//! The other tools: installing them, and calling them so that they talk to loopback alone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::call::Call;
use crate::place::Place;
use crate::{Result, ensure};

pub struct Peers {
    bin: PathBuf,
    /// `PATH`, after any Node in the tools folder.
    path: OsString,
}

impl Peers {
    /// Installs by name whichever is not in `tools` yet.
    pub fn install(tools: &Path) -> Result<Self> {
        let tools = std::path::absolute(tools)?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([tools.join("node/bin")].into_iter().chain(std::env::split_paths(&inherited)))?;
        let peers = Self { bin: tools.join("bin"), path };
        for (name, installer, args) in [
            ("skillcask", "cargo", "install skillcask --root"),
            ("skills", "npm", "install --global skills --prefix"),
            ("claude", "npm", "install --global @anthropic-ai/claude-code@2.1.358 --prefix"),
        ] {
            if !peers.bin.join(name).exists() {
                let mut install = Command::new(installer);
                install.args(args.split(' ')).arg(&tools).env("PATH", &peers.path).stdout(std::io::stderr());
                let is_done = install.status().is_ok_and(|status| status.success());
                ensure(is_done, format!("{installer} could not install {name}; --no-peers runs without it"))?;
            }
        }
        Ok(peers)
    }
}

impl Place {
    fn peer(&self, name: &str, args: &str) -> Result<Call> {
        let peers = self.lab.peers.as_ref().ok_or("--no-peers was given")?;
        Ok(self.call(peers.bin.join(name), args).env("PATH", &peers.path))
    }

    /// Its default size limits would refuse the scientific sample.
    pub fn skillcask(&self, args: &str) -> Result<Call> {
        Ok(self
            .peer("skillcask", &format!("--max-download 500M --max-unpacked 500M {args}"))?
            .env("SKILLCASK_CA_FILE", self.lab.ca_file())
            .env("SKILLCASK_MIN_RELEASE_AGE", "0")
            .env("SKILLCASK_PACKAGIST", "false")
            .env("SKILLCASK_AGENT", "0"))
    }

    pub fn claude(&self, args: &str) -> Result<Call> {
        Ok(self
            .peer("claude", args)?
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("DISABLE_AUTOUPDATER", "1"))
    }

    pub fn skills(&self, args: &str) -> Result<Call> {
        Ok(self
            .peer("skills", args)?
            .env("NODE_EXTRA_CA_CERTS", self.lab.ca_file())
            .env("DISABLE_TELEMETRY", "1")
            .env("DO_NOT_TRACK", "1"))
    }
}
