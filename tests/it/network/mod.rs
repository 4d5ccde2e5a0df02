//! Fetching from real servers: through the library, and through the command.

mod client;
mod faults;
mod limits;
mod protocol;
