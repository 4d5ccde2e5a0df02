//! Links the command at a fixed address on Linux.
//!
//! Relocating it would take a third of the time that `show` needs. Libraries, heap and stack stay
//! randomised. Set `SKILLHOLD_PIE` while building to keep a position-independent executable.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=SKILLHOLD_PIE");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found.split(',').any(|part| part == value));
    let is_dynamic_gnu = is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
        && !is("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is_dynamic_gnu && env::var_os("SKILLHOLD_PIE").is_none() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
