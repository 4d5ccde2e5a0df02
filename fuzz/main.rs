//! Runs the target that `FUZZ_TARGET` names under libFuzzer. `scripts/fuzz` builds and starts it.
#![no_main]
#![allow(clippy::unwrap_used, clippy::expect_used)]

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use skillhold::fuzz as targets;

static CHOSEN: LazyLock<(targets::FuzzTarget, PathBuf)> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET");
    let (_, target) = targets::TARGETS.into_iter().find(|(own, _)| *own == name).expect("a target's name");
    (target, env::var_os("FUZZ_SCRATCH").expect("FUZZ_SCRATCH").into())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN.0(input, &CHOSEN.1));
