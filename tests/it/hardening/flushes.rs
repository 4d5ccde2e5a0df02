//! What is on disk before a lock names it.

use super::{ADD, with_pack, wrapped};
use crate::support::{Run, Sandbox, skill_text};

/// The flushes that `args` makes before it saves the lock.
fn flushes(sandbox: &Sandbox, args: &str) -> String {
    let strace = "strace -f -y -o ../trace -e trace=fsync,syncfs,?rename,?renameat,renameat2";
    Run::of(&mut wrapped(sandbox, strace, args)).exits(0);
    let trace = sandbox.read("../trace");
    let before = trace.split_once("/packs.lock\"").unwrap().0;
    before.split_inclusive('\n').filter(|line| line.contains("fsync(") || line.contains("syncfs(")).collect()
}

#[test]
#[ignore = "needs strace"]
fn only_what_cannot_be_fetched_again_is_flushed_and_a_little_waits_for_no_other_program() {
    let (here, mut repo) = with_pack(|repo| repo.skill("a"));
    assert_eq!(flushes(&here, ADD), "");
    here.ok("export ../small.tar.zst");
    for command in ["add", "sync"] {
        let there = Sandbox::new();
        let flushed = flushes(&there, &format!("{command} --from {}/small.tar.zst", here.root.display()));
        for path in there.object(skill_text("a")).ancestors().take(4) {
            assert!(flushed.contains(&format!("<{}>", path.display())), "{command}: {flushed}");
        }
        assert!(flushed.contains("/trees/") && flushed.contains("/commits/") && !flushed.contains("syncfs("));
    }

    (0..300).fold(&mut repo, |repo, number| repo.file(&format!("a/{number}"), number.to_string())).tag("v2");
    here.ok(&ADD.replace("v1", "v2"));
    here.ok("export ../large.tar.zst");
    let flushed = flushes(&Sandbox::new(), &format!("add --from {}/large.tar.zst", here.root.display()));
    assert!(flushed.contains("syncfs("), "{flushed}");
}
