//! nginx and Docker's registry on loopback, each with a log of what it served.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;

use crate::support::{Sandbox, write};

pub const PASSWORD: &str = "open-sesame";

pub struct Server {
    child: Child,
    pub port: u16,
    log: PathBuf,
    seen: usize,
    _dir: tempfile::TempDir,
}

/// A line of the log.
#[derive(Debug)]
pub struct Served {
    pub method: String,
    pub path: String,
    pub bytes: u64,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn wait_for(what: &str, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn tool(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    command
}

impl Server {
    /// Another test may take the port first. Then the server ends, and starts again on another.
    fn start(command: impl Fn(&Path, u16) -> Command) -> Self {
        for _ in 0..5 {
            let (dir, port) = (tempfile::tempdir().unwrap(), free_port());
            let log = dir.path().join("access.log");
            let output = File::options().create(true).append(true).open(&log).unwrap();
            let child = command(dir.path(), port).stdout(output).stderr(Stdio::null()).spawn().unwrap();
            let mut server = Self { child, port, log, seen: 0, _dir: dir };
            let mut is_up = false;
            wait_for("a server", || {
                is_up = server.mark();
                is_up || server.child.try_wait().unwrap().is_some()
            });
            if is_up {
                server.take_log();
                return server;
            }
        }
        panic!("the server does not start");
    }

    /// Serves `root`. Below `/private/` it serves the same, to the user `team`.
    pub fn nginx(root: &Path) -> Self {
        Self::start(|dir, port| {
            let (home, root) = (dir.display(), root.display());
            let temps =
                ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;"));
            write(&dir.join("users"), format!("team:{{PLAIN}}{PASSWORD}\n"));
            let config = format!(
                "daemon off; master_process off; pid pid; events {{}}
                http {{ {} access_log access.log; server {{ listen 127.0.0.1:{port}; root {root};
                location /private/ {{ alias {root}/; auth_basic x; auth_basic_user_file {home}/users; }} }} }}",
                temps.join(" ")
            );
            write(&dir.join("nginx.conf"), config);
            let mut command = tool("nginx");
            command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(dir);
            command
        })
    }

    pub fn registry() -> Self {
        Self::start(|dir, port| {
            let users = tool("htpasswd").args(["-Bbn", "-C", "4", "team", PASSWORD]).output().unwrap();
            write(&dir.join("users"), users.stdout);
            let home = dir.display();
            let config = format!(
                "version: 0.1\nlog: {{level: error}}\nstorage: {{filesystem: {{rootdirectory: {home}/data}}}}\n\
                 http: {{addr: '127.0.0.1:{port}'}}\nauth: {{htpasswd: {{realm: x, path: {home}/users}}}}\n"
            );
            write(&dir.join("config.yml"), config);
            let mut command = tool("docker-registry");
            command.arg("serve").arg(dir.join("config.yml")).env("OTEL_TRACES_EXPORTER", "none");
            command
        })
    }

    /// Does for `sandbox` what `docker login` would.
    pub fn log_in(&self, sandbox: &Sandbox, password: &str) {
        let auth = base64::engine::general_purpose::STANDARD.encode(format!("team:{password}"));
        let config = serde_json::json!({ "auths": { format!("127.0.0.1:{}", self.port): { "auth": auth } } });
        write(&sandbox.home().join(".docker/config.json"), config.to_string());
    }

    /// Makes a request, and says whether the log has one like it.
    fn mark(&self) -> bool {
        use std::io::{Read, Write};
        if let Ok(mut stream) = TcpStream::connect(("127.0.0.1", self.port)) {
            let _ = stream.set_read_timeout(Some(Duration::from_secs(1)));
            let _ = stream.write_all(b"GET /mark HTTP/1.0\r\n\r\n");
            let _ = stream.read_to_end(&mut Vec::new());
        }
        fs::read_to_string(&self.log).unwrap()[self.seen..].contains("GET /mark")
    }

    /// The requests since the last call.
    pub fn take_log(&mut self) -> Vec<Served> {
        wait_for("the log", || self.mark());
        let log = fs::read_to_string(&self.log).unwrap();
        let served = |line: &str| {
            let words: Vec<_> = line.split_once('"')?.1.split(' ').collect();
            Some(Served {
                method: words[0].into(),
                path: words.get(1)?.to_string(),
                bytes: words.get(4)?.parse().ok()?,
            })
        };
        let new = &log[std::mem::replace(&mut self.seen, log.len())..];
        new.lines().filter_map(served).filter(|served| served.path != "/mark").collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
