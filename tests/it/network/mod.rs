//! Fetching from real servers.

mod credentials;
mod interruptions;
mod settings;
