//! The folder of snapshots holds nothing that is left over.

use std::process::Command;
use std::{env, fs};

use crate::support::Run;
use crate::support::snapshot::{FOLDER, is_overwriting, path_of};

#[test]
fn every_transcript_belongs_to_a_test() {
    let listed = Run::of(Command::new(env::current_exe().unwrap()).arg("--list")).exits(0).text();
    let owned: Vec<_> = listed.lines().filter_map(|line| line.strip_suffix(": test")).map(path_of).collect();
    for entry in walkdir::WalkDir::new(FOLDER).into_iter().flatten() {
        if entry.file_type().is_file() && !owned.iter().any(|path| path == entry.path()) {
            assert!(is_overwriting(), "no test has {}; SNAPSHOTS=overwrite removes it", entry.path().display());
            fs::remove_file(entry.path()).unwrap();
        }
    }
}
