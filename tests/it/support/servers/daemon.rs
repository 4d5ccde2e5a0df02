//! `git daemon`.

use std::path::Path;

use super::listener::{Listener, git};

/// Serves every repository in a folder over git://.
pub struct Daemon(Listener);

impl Daemon {
    pub fn start(repositories: &Path) -> Self {
        let base = format!("--base-path={}", repositories.display());
        Self(Listener::inetd(move || {
            let mut daemon = git();
            daemon.args(["daemon", "--inetd", "--export-all", "--log-destination=none", &base]);
            daemon
        }))
    }

    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// The address of `NAME.git`.
    pub fn url(&self, name: &str) -> String {
        format!("git://127.0.0.1:{}/{name}.git", self.port())
    }
}
