//! The guides and the CI recipes, run as they are written.

mod docker;
mod github;
mod gitlab;
mod guides;
mod organisation;
mod page;
mod pre_commit;
mod runner;
mod team;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// A file of this repository.
fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(shipped(path)).unwrap()
}

fn yaml(path: &str) -> Value {
    serde_saphyr::from_str(&read(path)).unwrap()
}

/// The entries of a YAML mapping of strings, which may be absent.
fn entries(mapping: &Value) -> impl Iterator<Item = (&str, &str)> {
    mapping.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value.as_str().unwrap()))
}
