//! What a whole run shares: options, tools, scratch space and the servers on loopback.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::Result;
use crate::options::Options;
use crate::peers::Peers;
use crate::support::servers::{Daemon, Relay, Tls, Traffic, Web, WebOptions};

/// Some tools name a pack after the last two parts of its address.
const OWNER: &str = "packs";

#[derive(Clone, Copy)]
pub enum Transport {
    Git,
    Https,
}

pub struct Lab {
    pub options: Options,
    pub binary: PathBuf,
    pub peers: Option<Peers>,
    git_base: String,
    https_base: String,
    relays: RefCell<Vec<Relay>>,
    _daemon: Daemon,
    web: Web,
    scratch: TempDir,
}

impl Lab {
    pub fn open(options: Options) -> Result<Self> {
        let binary = options.binary.canonicalize().map_err(|error| format!("{}: {error}", options.binary.display()))?;
        let peers = (!options.no_peers).then(|| Peers::install(&options.tools)).transpose()?;
        let scratch = TempDir::with_prefix("skillhold-bench-")?;
        fs::create_dir(scratch.path().join(OWNER))?;
        let daemon = Daemon::start(scratch.path());
        let web = Web::start(scratch.path(), WebOptions { tls: Tls::Signed, ..WebOptions::default() });
        let (git, https) = (Relay::start(daemon.port()), Relay::start(web.port()));
        Ok(Self {
            git_base: format!("git://127.0.0.1:{}", git.port()),
            https_base: format!("https://127.0.0.1:{}", https.port()),
            relays: RefCell::new(vec![git, https]),
            _daemon: daemon,
            options,
            binary,
            peers,
            web,
            scratch,
        })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Where a repository must be to be served as `name`.
    pub fn repository(&self, name: &str) -> PathBuf {
        self.scratch().join(format!("{OWNER}/{name}.git"))
    }

    pub fn url(&self, name: &str, transport: Transport) -> String {
        let base = match transport {
            Transport::Git => &self.git_base,
            Transport::Https => &self.https_base,
        };
        format!("{base}/{OWNER}/{name}.git")
    }

    pub fn ca_file(&self) -> &Path {
        self.web.ca_file()
    }

    /// Puts a relay before another server, so that its traffic counts too, and gives the port to use.
    pub fn relay(&self, port: u16) -> u16 {
        let relay = Relay::start(port);
        let port = relay.port();
        self.relays.borrow_mut().push(relay);
        port
    }

    pub fn delay(&self, round_trip: Duration) {
        self.relays.borrow().iter().for_each(|relay| relay.delay(round_trip));
    }

    /// The traffic with all servers since the last call.
    pub fn take_traffic(&self) -> Traffic {
        self.relays.borrow().iter().map(Relay::take_traffic).fold(Traffic::default(), |sum, one| Traffic {
            connections: sum.connections + one.connections,
            round_trips: sum.round_trips + one.round_trips,
            sent: sum.sent + one.sent,
            received: sum.received + one.received,
        })
    }
}
