//! What everything that uses the network shares: an HTTP client set up as git would be, and retries.

mod client;
mod config;
mod retry;
mod tls;

pub use client::{check_status, http_client};
pub(crate) use client::{client_builder, finish};
pub(crate) use config::{GitConfig, isolate};
pub(crate) use retry::announce_retry;
pub use retry::{Failure, retry, stall_timeout};
pub use tls::crypto_provider;
