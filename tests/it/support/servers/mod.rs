//! Real servers on loopback. Each takes a free port, and stops when it is dropped.

mod daemon;
mod listener;
mod program;
mod relay;
mod sshd;
mod web;

pub use daemon::Daemon;
pub use listener::Listener;
pub use program::Program;
pub use relay::{Fault, Relay, Traffic};
pub use sshd::Sshd;
pub use web::{Request, Tls, Web, WebOptions};
