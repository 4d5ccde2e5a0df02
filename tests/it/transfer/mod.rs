//! Archives, mirrors, read-only stores and collection.

mod archives;
mod collection;
mod damage;
mod mirrors;
mod read_only;
mod registry;
mod registry_hosts;
mod servers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::{Repo, Run, Sandbox, noise, skill_text};

/// A project that pins `kit` at `v1`: two skills, with a link, a script, a long path and a plugin manifest.
fn pinned() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("skills/alpha").skill("skills/beta").file("LICENSE", "MIT\n").file("docs/guide.md", "guide\n");
    repo.link("skills/alpha/guide.md", "../../docs/guide.md").script("skills/beta/run.sh", "true\n");
    repo.file("skills/alpha/data.bin", noise(1, 200_000)).file(&format!("skills/beta/{}.md", "é".repeat(80)), "long");
    repo.file(".claude-plugin/plugin.json", "{}").tag("v1");
    sandbox.ok(&format!("add {}@v1", repo.url()));
    (sandbox, repo)
}

/// Changes `beta` upstream and moves the pin to `tag`.
fn move_to(sandbox: &Sandbox, repo: &mut Repo, tag: &str) {
    repo.file("skills/beta/SKILL.md", skill_text("beta") + tag).tag(tag);
    sandbox.ok(&format!("add {}@{tag}", repo.url()));
}

fn lose(repo: &Repo) {
    std::fs::remove_dir_all(&repo.dir).unwrap();
}

/// Exports to `name` beside the project, and gives its path.
fn export(sandbox: &Sandbox, name: &str) -> String {
    let place = sandbox.root.join(name).display().to_string();
    sandbox.ok(&format!("export {place}"));
    place
}

fn shell(sandbox: &Sandbox, script: &str) -> Run {
    Run::of(sandbox.program("sh").args(["-ec", script])).exits(0)
}

fn sync_with_mirrors(sandbox: &Sandbox, mirrors: &str) -> Run {
    Run::of(sandbox.command("sync --locked").env("SKILLHOLD_MIRRORS", mirrors))
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| (entry.path().strip_prefix(folder).unwrap().into(), std::fs::read(entry.path()).unwrap()))
        .collect()
}

#[track_caller]
fn assert_restored(there: &Sandbox, here: &Sandbox) {
    there.ok("verify --deep");
    assert_eq!(there.read("packs.lock"), here.read("packs.lock"));
    let copies = files_in(&here.path(".agents/skills"));
    assert!(!copies.is_empty() && copies == files_in(&there.path(".agents/skills")));
}
