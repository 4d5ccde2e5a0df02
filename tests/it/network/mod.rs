//! Fetching from real servers.

mod credentials;
mod hosts;
mod interruptions;
mod like_git;
mod requests;
mod settings;
