//! A store that is baked into an image or mounted.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use super::{files_in, lose, pinned, shell};
use crate::support::Run;

const NOBODY: u32 = 65534;

#[test]
fn a_read_only_store_without_its_index_serves_an_unprivileged_user() {
    let (here, repo) = pinned();
    lose(&repo);
    // The build folder may be closed to other users.
    let binary = here.root.join("skillhold");
    shell(&here, &format!("cp {} {}", env!("CARGO_BIN_EXE_skillhold"), binary.display()));
    shell(
        &here,
        "rm -r .agents .skillhold ../store/index.sqlite ../store/keep; chmod -R a+rwX ..; chmod -R a-w ../store",
    );
    let (before, is_root) = (files_in(&here.store()), here.root.metadata().unwrap().uid() == 0);
    let run = |args: &str| {
        let mut command = here.program(&binary);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Run::of(command.args(args.split(' ')))
    };
    assert_eq!(run("sync --locked").exits(0).snapshot().stderr, "");
    for args in ["sync", "verify --deep", "packs", "versions alpha", "path alpha", "store check", "export a.tar.zst"] {
        run(args).exits(0);
    }
    for args in ["list", "search alpha", "show alpha"] {
        run(args).exits(0).prints("The alpha skill");
    }
    run("sync --from a.tar.zst").exits(0);
    assert!(before == files_in(&here.store()));
    shell(&here, "chmod -R u+w ../store");
}
