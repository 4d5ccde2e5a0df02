//! `packs.toml` is the user's.

use super::pinned;
use crate::support::{Run, Sandbox};

#[test]
fn edits_keep_comments_order_and_line_endings() {
    let (sandbox, repo) = pinned();
    let written = format!(
        "# Ours.\nagents = [] # none\n\n# Reviewed.\n[packs.tools]\nrev = \"v1\" # stay\ngit = \"{}\"\n",
        repo.url()
    );
    let written = written.replace('\n', "\r\n");
    sandbox.write("packs.toml", &written);
    let mut other = sandbox.repo("alpha");
    other.skill("c").commit();
    sandbox.ok(&format!("add {}", other.url()));
    assert_eq!(sandbox.read("packs.toml"), format!("{written}\r\n[packs.alpha]\r\ngit = \"{}\"\r\n", other.url()));
    sandbox.ok("remove alpha");
    assert_eq!(sandbox.read("packs.toml"), written);
}

#[test]
fn removing_the_first_pack_keeps_the_comment_at_the_top() {
    let (sandbox, repo) = pinned();
    sandbox.write(
        "packs.toml",
        format!("# About this file.\n\n# About tools.\n[packs.tools]\ngit = \"{}\"\nrev = \"v1\"\n", repo.url()),
    );
    sandbox.ok("remove tools");
    assert_eq!(sandbox.read("packs.toml"), "# About this file.\n");
}

#[test]
fn a_fault_is_reported_by_line_and_no_credential_is_echoed() {
    let sandbox = Sandbox::new();
    for (text, line) in [
        ("[packs.a]\ngit = \"../a\"\nskils = []\n", 3),
        ("agent = []\n", 1),
        ("[packs.a]\ngit = \"../a\"\npath = \"../up\"\n", 3),
        ("[packs.a]\ngit = \"../a\"\nallow = [\"everything\"]\n", 3),
        ("[packs.\"../a\"]\ngit = \"../a\"\n", 1),
        ("[packs.a]\ngit = \"https://me:s3cret@127.0.0.1/a\"\n", 2),
        ("[packs.a]\ngit = https://me:s3cret@127.0.0.1/a\n", 2),
        ("[packs]\na = \"https://me:s3cret@127.0.0.1/a\"\n", 2),
    ] {
        sandbox.write("packs.toml", text);
        let run = sandbox.refuses("sync", 2).snapshot().names(&format!("packs.toml, line {line}"));
        assert!(!run.stderr.contains("s3cret"), "{}", run.stderr);
    }
}

#[test]
fn the_manifest_is_found_from_below_and_missed_with_a_hint() {
    let (sandbox, _repo) = pinned();
    sandbox.write("deep/er/file", "");
    Run::of(sandbox.command("show a").current_dir(sandbox.path("deep/er"))).exits(0);
    for command in ["sync", "verify", "remove tools"] {
        Run::of(sandbox.command(command).current_dir(sandbox.home())).exits(2).snapshot();
    }
}
