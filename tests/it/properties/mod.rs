//! Seeded properties. `PROPERTY_SCALE=N` runs N times as many cases.

mod model;
mod parsers;
mod round_trips;
mod trees;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn scaled(cases: u32) -> u32 {
    cases * std::env::var("PROPERTY_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

#[track_caller]
fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config = Config {
        cases: scaled(cases),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
