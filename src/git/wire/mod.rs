//! A repository on a server: git's fetch protocol, over git://, SSH and HTTP.
//!
//! gix's own fetch cannot ask for single blobs, time out on a stall or stream a pack, so the
//! conversation is held here, with gix's parsers.

mod connection;
mod credentials;
mod daemon;
mod http;
mod packet;
mod program;
mod server;
mod session;
mod ssh;

use std::io::Read;

pub(super) use connection::Connection;
pub(super) use server::Server;

use crate::net::Failure;

/// A way to reach `git-upload-pack`. Reading gives the answer to the last thing sent.
trait Transport: Read + Send {
    /// Starts a conversation, in which the server speaks first. An earlier one is abandoned.
    fn connect(&mut self, ask_for_v2: bool) -> Result<(), Failure>;

    /// Sends one whole request.
    fn send(&mut self, request: Vec<u8>) -> Result<(), Failure>;

    /// Ends the conversation: `politely` if the server is waiting for a request, and otherwise at once.
    fn hang_up(&mut self, politely: bool);

    /// Whether each request stands alone, so that protocol v0 can fetch more than once.
    fn is_stateless(&self) -> bool {
        false
    }

    /// What must not appear in a message, should the server repeat it.
    fn secrets(&self) -> &[String] {
        &[]
    }
}

/// Text from a server or another program, fit for one line of a message.
fn relayed(bytes: &[u8]) -> String {
    let text = crate::base::text::decode(bytes);
    let words =
        text.split_whitespace().map(|word| if word.contains("://") { super::url::redact(word) } else { word.into() });
    crate::base::text::summary(&words.collect::<Vec<String>>().join(" "), 600)
}
