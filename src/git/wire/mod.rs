//! A repository on a server: git's fetch protocol, over git://, SSH and HTTP.
//!
//! gix-protocol and gix-transport write the requests and parse the answers. The sockets, programs
//! and HTTP client under them are ours, so that each has a time limit and follows git's settings.

mod connection;
mod credentials;
mod curl_files;
mod daemon;
mod http;
mod program;
mod server;
mod session;
mod ssh;
mod stream;
#[cfg(test)]
mod tests;

use std::io::Read;

pub(super) use connection::Connection;
pub(super) use server::Server;

use crate::net::Failure;

/// A way to reach `git-upload-pack`. Reading gives the answer to the last thing sent.
trait GitTransport: Read + Send {
    /// Starts a conversation, in which the server speaks first. An earlier one is abandoned.
    fn connect(&mut self, ask_for_v2: bool) -> Result<(), Failure>;

    /// Sends one whole request.
    fn send(&mut self, request: Vec<u8>) -> Result<(), Failure>;

    /// Ends the conversation: `gracefully` if the server is waiting for a request, and otherwise at once.
    fn close(&mut self, gracefully: bool);

    /// Whether each request stands alone, so that protocol v0 can fetch more than once.
    fn is_stateless(&self) -> bool {
        false
    }

    /// What must not appear in a message, should the server repeat it.
    fn secrets(&self) -> &[String] {
        &[]
    }
}
