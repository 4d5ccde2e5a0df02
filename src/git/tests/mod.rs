//! `Remote`, against real servers on loopback.

mod client;
mod faults;
mod limits;
mod protocol;
