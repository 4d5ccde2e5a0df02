//! Pins Agent Skills packs by commit, and gives an agent exactly the pinned bytes or nothing.

pub mod agent;
pub mod audit;
pub mod base;
pub mod catalog;
pub mod deliver;
pub mod diff;
pub mod git;
pub mod import;
pub mod install;
pub mod model;
pub mod ops;
pub mod pack;
pub mod pin;
pub mod project;
pub mod report;
pub mod search;
pub mod skill;
pub mod store;
pub mod transfer;
pub mod trust;
