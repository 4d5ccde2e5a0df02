//! What git servers and mirrors share: git's configuration, an HTTP client, TLS and retries.

mod client;
mod config;
mod process;
mod redact;
mod retry;
mod tls;

pub use client::{check_status, client_builder, finish, git_client_builder, http_client, no_downgrade};
pub use config::GitConfig;
pub use process::{isolate, output_within};
pub use redact::{mask, redact, server_text, shown_name};
pub use retry::{Failure, Outage, announce_retry, cause, retry, stall_timeout};
pub use tls::Certificates;
