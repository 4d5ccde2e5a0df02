//! The one integration-test binary: the real command, in a sealed home, against real servers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod agents;
mod architecture;
mod audit;
mod clients;
mod copies;
mod edges;
mod hardening;
mod interface;
mod library;
mod network;
mod organisation;
mod pinning;
mod plugins;
mod properties;
mod recipes;
mod released;
mod search;
mod sources;
mod support;
mod transcripts;
mod transfer;
mod trust;
mod update;
