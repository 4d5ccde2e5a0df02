//! Pins Agent Skills packs by commit, and gives an agent exactly the pinned bytes or nothing.

pub mod audit;
pub mod base;
pub mod git;
pub mod model;
pub mod search;
pub mod skill;
pub mod trust;
