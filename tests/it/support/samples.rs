//! Real packs, which live outside the project. Tests that use them are ignored, and have `real_pack` in their names.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// Each sample, with the number of skills that it gives by default.
pub const ALL: [(&str, usize); 8] = [
    ("scientific-agent-skills", 163),
    ("awesome-copilot", 402),
    ("agents", 181),
    ("agentit", 54),
    ("marketingskills", 48),
    ("AgInTiFlow", 43),
    ("mattpocock-skills", 22),
    ("superpowers", 14),
];

/// The folder with the samples' archives, `make-repo` and `queries.tsv`.
pub fn source() -> PathBuf {
    std::env::var_os("SKILLHOLD_SAMPLES")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/packs"), PathBuf::from)
}

/// A folder that holds `NAME.git` for each of `names`. They are built once, and must not be changed.
pub fn built(names: &[&str]) -> PathBuf {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _one_builder = BUILDING.lock();
    let folder = Path::new(option_env!("CARGO_TARGET_TMPDIR").unwrap_or("target/tmp")).join("samples");
    std::fs::create_dir_all(&folder).unwrap();
    for name in names {
        let repository = folder.join(format!("{name}.git"));
        if !repository.exists() {
            let scratch = tempfile::tempdir_in(&folder).unwrap();
            let unfinished = scratch.path().join("repository");
            assert!(Command::new(source().join("make-repo")).arg(name).arg(&unfinished).status().unwrap().success());
            std::fs::rename(unfinished, repository).unwrap();
        }
    }
    folder
}
