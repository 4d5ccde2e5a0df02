//! Seeded properties.

mod model;
mod parsers;
mod trees;

use crate::support::{check, scaled};
