//! OpenSSH's server, with keys of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::listener::Listener;

/// Lets the current user in with one key.
pub struct Sshd {
    listener: Listener,
    dir: TempDir,
    user: String,
}

impl Sshd {
    /// Without `passes_protocol`, git's version variable is dropped and the server speaks v0.
    pub fn start(passes_protocol: bool) -> Self {
        let dir = TempDir::new().unwrap();
        let at = |name: &str| dir.path().join(name).display().to_string();
        for key in ["host", "user"] {
            let made = Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &at(key)]).status();
            assert!(made.expect("ssh-keygen must be installed").success());
        }
        // Only an sshd that runs as root needs this folder, and only root can make it.
        let _ = fs::create_dir_all("/run/sshd");
        let accept = if passes_protocol { "AcceptEnv GIT_PROTOCOL" } else { "" };
        let (host, keys, config) = (at("host"), at("user.pub"), at("sshd_config"));
        let rules = "StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no";
        fs::write(&config, format!("HostKey {host}\nAuthorizedKeysFile {keys}\n{rules}\n{accept}\n")).unwrap();
        fs::write(at("known_hosts"), format!("test {}", fs::read_to_string(at("host.pub")).unwrap())).unwrap();
        let (identity, known) = (at("user"), at("known_hosts"));
        let client =
            format!("IdentityFile {identity}\nIdentitiesOnly yes\nUserKnownHostsFile {known}\nHostKeyAlias test\n");
        fs::write(at("ssh_config"), client).unwrap();
        let program = ["/usr/sbin/sshd", "/usr/bin/sshd"].into_iter().find(|path| Path::new(path).exists());
        let program = program.expect("sshd must be installed");
        let listener = Listener::inetd(move || {
            let mut sshd = Command::new(program);
            sshd.args(["-i", "-e", "-f", &config]);
            sshd
        });
        let user = String::from_utf8(Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
        Self { listener, dir, user: user.trim().to_owned() }
    }

    pub fn port(&self) -> u16 {
        self.listener.port
    }

    pub fn url(&self, repository: &Path) -> String {
        format!("ssh://{}@127.0.0.1:{}{}", self.user, self.port(), repository.display())
    }

    /// A value for `GIT_SSH_COMMAND` that knows the host and holds the key.
    pub fn ssh_command(&self) -> String {
        format!("ssh -F {}", self.file("ssh_config").display())
    }

    /// `user.pub` holds the authorised key, and `known_hosts` the host's.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }
}
