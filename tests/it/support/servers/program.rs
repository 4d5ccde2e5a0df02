//! A server that is a program of its own, such as Gitea.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

pub struct Program {
    child: Child,
    pub port: u16,
    pub dir: tempfile::TempDir,
}

impl Program {
    /// `command` is given an empty folder and a free port. If another process takes the port first, it is called again.
    pub fn start(command: impl Fn(&Path, u16) -> Command) -> Self {
        let mut log = String::new();
        for _ in 0..3 {
            let port = free_port();
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("output.log");
            let output = std::fs::File::create(&path).unwrap();
            let mut command = command(dir.path(), port);
            let child = command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output).spawn();
            let mut server = Self { child: child.unwrap(), port, dir };
            let deadline = Instant::now() + Duration::from_secs(300);
            while server.child.try_wait().unwrap().is_none() && Instant::now() < deadline {
                if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                    return server;
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            log = std::fs::read_to_string(path).unwrap();
        }
        panic!("the server does not start:\n{log}");
    }
}

/// A port below those that the system hands out, so that no other test gets it while the program starts.
fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + u16::try_from(std::process::id() % 100).unwrap() * 100;
    let mut ports = std::iter::repeat_with(|| first + NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
