//! Runs seeded properties. `PROPERTY_SCALE=N` runs N times as many cases.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub fn scaled(cases: u32) -> u32 {
    cases * std::env::var("PROPERTY_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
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

/// Files by path, each with its executable bit and content.
pub type Files = BTreeMap<String, (bool, Vec<u8>)>;

/// Folders and files have different first letters, so that no path is both.
pub fn files() -> impl Strategy<Value = Files> {
    let path = "(d[a-b 日é.-]{0,2}x/){0,3}f[a-z0-9 _#$%&'()+,;=@日é😀.-]{0,60}x";
    let content = prop_oneof![vec(any::<u8>(), 0..40), vec(any::<u8>(), 1000..3000), Just(b"line\r\nline\n".to_vec())];
    btree_map(path, (any::<bool>(), content), 1..12)
}
