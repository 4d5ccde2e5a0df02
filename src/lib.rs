//! Pins Agent Skills packs by commit, and gives an agent exactly the pinned bytes or nothing.

pub mod audit;
pub mod base;
pub mod git;
pub mod model;
pub mod pack;
pub mod project;
pub mod report;
pub mod search;
pub mod skill;
pub mod store;
pub mod trust;
