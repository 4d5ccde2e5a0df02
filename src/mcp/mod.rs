//! The MCP server: the Skills extension, plain resources, and tools for hosts that have neither.
//!
//! Nothing is remembered between requests but the parsed manifest and lock, so every reply is verified anew.

mod entry;
mod frontmatter;
mod hosts;
mod listing;
mod pages;
mod server;
mod session;
mod tools;
mod transport;
mod uri;

pub use hosts::{HOSTS, Host};
pub use server::McpServer;
pub use session::McpOptions;
pub use transport::Transport;
