//! Fetching from real servers: through the library, and through the command.

mod client;
mod credentials;
mod faults;
mod interruptions;
mod limits;
mod protocol;
mod settings;
