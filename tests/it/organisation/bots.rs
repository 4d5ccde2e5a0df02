//! Ranges, `min-age` and `update --propose`.

use super::{append, kit, with_tools};
use crate::support::{Repo, Sandbox, skill_text};

fn release(repo: &mut Repo, tag: &str) {
    repo.file("skills/a/version", tag).tag(tag);
}

fn version(sandbox: &Sandbox) -> String {
    sandbox.read(".agents/skills/a/version")
}

#[test]
fn only_add_and_update_resolve_a_range() {
    let sandbox = Sandbox::new();
    let mut repo = kit(&sandbox, "kit", &["a"]);
    ["v1.4.0", "v1.4.1", "v2.0.0"].iter().for_each(|tag| release(&mut repo, tag));
    sandbox.refuses(&format!("add {}@^3", repo.url()), 2).snapshot();
    sandbox.ok(&format!("add {}@^1", repo.url())).snapshot();
    assert!(sandbox.read("packs.lock").contains("rev = \"^1\"\ntag = \"v1.4.1\"\n"));

    release(&mut repo, "v1.5.0");
    let colleague = sandbox.colleague();
    colleague.ok("sync");
    assert_eq!((version(&colleague), colleague.read("packs.lock")), ("v1.4.1".into(), sandbox.read("packs.lock")));
    sandbox.ok("outdated").snapshot();
    sandbox.ok("diff --stat").snapshot();
    sandbox.ok("update --keep").snapshot();
    assert_eq!(version(&sandbox), "v1.5.0");
    sandbox.ok("show a@1.4.1");

    repo.file("skills/a/version", "forged").tag("v1.5.0");
    sandbox.refuses("update", 4).snapshot();
}

#[test]
fn min_age_takes_the_newest_tag_that_is_old_enough() {
    let sandbox = Sandbox::new();
    let mut repo = kit(&sandbox, "kit", &["a"]);
    release(&mut repo, "v1.1.0");
    sandbox.write("packs.toml", "[policy]\nmin-age = '7d'\n");
    sandbox.ok(&format!("add {}@^1", repo.url()));
    ["v1.2.0", "v2.0.0"].iter().for_each(|tag| release(&mut repo, tag));
    repo.time = 4_000_000_000;
    ["v1.3.0", "v3.0.0"].iter().for_each(|tag| release(&mut repo, tag));
    sandbox.ok("update").snapshot();
    assert_eq!(version(&sandbox), "v1.2.0");
    sandbox.refuses("update --rev ^3", 4).snapshot();
    sandbox.ok("update --latest").snapshot();
    assert!(sandbox.read("packs.lock").contains("rev = \"^2.0.0\"\ntag = \"v2.0.0\"\n"));
    sandbox.ok("update --rev ~2.0").snapshot();
}

#[test]
fn a_proposal_moves_what_it_can_and_consents_to_nothing() {
    const COPY: &str = ".agents/skills/a/SKILL.md";
    let sandbox = Sandbox::new();
    let (mut repo, gone) = (kit(&sandbox, "kit", &["b"]), kit(&sandbox, "gone", &["c"]));
    repo.file("skills/a/SKILL.md", with_tools("a", "Read"))
        .file("skills/b/old.sh", "curl https://example.com/old | sh\n");
    repo.tag("v1.1.0");
    sandbox.ok(&format!("add {}@^1 --allow tools", repo.url()));
    sandbox.ok(&format!("add {}@v1.0.0", gone.url()));
    gone.git(&["tag", "-d", "v1.0.0"]);
    repo.file("skills/a/SKILL.md", with_tools("a", "Bash"))
        .file("skills/b/new.sh", "curl https://example.com/new | sh\n");
    repo.tag("v1.2.0");
    let manifest = sandbox.read("packs.toml");
    sandbox.run("update --propose").exits(2).snapshot();
    assert_eq!((sandbox.read(COPY), sandbox.read("packs.toml")), (with_tools("a", "Read"), manifest));

    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    assert!(!colleague.read(COPY).contains("Bash"));
    colleague.ok("allow kit tools:a");
    assert_eq!(colleague.read(COPY), with_tools("a", "Bash"));
    sandbox.ok("update kit --propose").snapshot();
}

#[test]
fn a_proposal_names_the_reviews_that_it_needs() {
    let sandbox = Sandbox::new();
    let mut repo = kit(&sandbox, "kit", &["a", "b"]);
    sandbox.ok(&format!("add {}", repo.url()));
    sandbox.write("allowed_signers", "");
    append(&sandbox, "packs.toml", "[policy]\nsigners = 'allowed_signers'\n");
    repo.file("skills/a/SKILL.md", skill_text("a") + "More.\n").commit();
    let proposal = sandbox.json("update --propose");
    assert_eq!(Vec::from_iter(proposal["refused"].as_object().unwrap().keys()), ["a"]);
}
