//! The kept index costs or saves time, and changes no output.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use super::{ids, project, skill};
use crate::support::{Run, Sandbox};

const SEARCH: &str = "-v search clustering presentatoins";

pub fn folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join(".cache/skillhold/search")
}

fn files(sandbox: &Sandbox) -> Vec<PathBuf> {
    fs::read_dir(folder(sandbox)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// A project with nothing but its current index kept, that file, and what [`SEARCH`] prints.
fn indexed() -> (Sandbox, PathBuf, String) {
    let sandbox = project();
    if folder(&sandbox).exists() {
        fs::remove_dir_all(folder(&sandbox)).unwrap();
    }
    let expected = sandbox.ok(SEARCH).prints("slides").text();
    let [file] = files(&sandbox).try_into().unwrap();
    (sandbox, file, expected)
}

#[track_caller]
fn assert_rebuilt_once(sandbox: &Sandbox, expected: &str) {
    assert_eq!(sandbox.ok(SEARCH).snapshot().text(), expected);
    let again = sandbox.ok(SEARCH);
    assert_eq!((again.text().as_str(), again.stderr.as_str()), (expected, ""));
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let (sandbox, file, expected) = indexed();
    let sound = fs::read(&file).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let flips = [0, sound.len() - 1].into_iter().chain((0..6).map(|_| random.usize(..sound.len()))).map(|at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        bytes
    });
    let cuts = [0, 32, 4096, sound.len() - 1].map(|length| sound[..length].to_vec());
    for damaged in flips.chain(cuts).chain([[&sound[..], b"x"].concat()]) {
        fs::write(&file, damaged).unwrap();
        assert_rebuilt_once(&sandbox, &expected);
    }
    fs::remove_file(&file).unwrap();
    assert_rebuilt_once(&sandbox, &expected);
    fs::remove_file(&file).unwrap();
    fs::create_dir_all(file.join("inside")).unwrap();
    assert_rebuilt_once(&sandbox, &expected);
}

#[cfg(unix)]
#[test]
fn a_linked_index_is_replaced_and_its_target_left_alone() {
    let (sandbox, file, expected) = indexed();
    sandbox.write("notes.txt", "mine");
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink(sandbox.path("notes.txt"), &file).unwrap();
    assert_rebuilt_once(&sandbox, &expected);
    assert_eq!(sandbox.read("notes.txt"), "mine");
}

#[test]
fn an_index_from_another_user_or_of_other_skills_is_not_believed() {
    let (sandbox, file, expected) = indexed();
    let (_other, same_skills, _) = indexed();
    fs::copy(same_skills, &file).unwrap();
    assert_rebuilt_once(&sandbox, &expected);

    sandbox.write(".agents/skills/own/SKILL.md", skill("own", "description: Mine", ""));
    sandbox.ok(SEARCH);
    fs::remove_dir_all(sandbox.path(".agents/skills/own")).unwrap();
    fs::copy(files(&sandbox).iter().find(|other| **other != file).unwrap(), &file).unwrap();
    assert_rebuilt_once(&sandbox, &expected);
}

#[test]
fn with_nowhere_to_write_the_index_is_built_in_memory() {
    let (sandbox, _, expected) = indexed();
    // A file in the way stops root too, which permissions would not.
    fs::remove_dir_all(sandbox.home()).unwrap();
    fs::write(sandbox.home(), "").unwrap();
    assert_eq!(sandbox.ok(SEARCH).snapshot().text(), expected);
}

#[test]
fn processes_that_race_to_build_it_all_succeed() {
    let (sandbox, _, expected) = indexed();
    fs::remove_dir_all(sandbox.home()).unwrap();
    let start = |_| sandbox.command(SEARCH).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for child in (0..8).map(start).collect::<Vec<_>>() {
        assert_eq!(Run::from(child.wait_with_output().unwrap()).exits(0).text(), expected);
    }
}

#[test]
fn editing_an_own_skill_keeps_the_pinned_index() {
    let (sandbox, pinned, _) = indexed();
    for round in 0..3 {
        sandbox.write(".agents/skills/own/SKILL.md", skill("own", &format!("description: About v{round}"), ""));
        let run = sandbox.ok(&format!("-v search v{round}")).prints("own\tproject (unpinned)");
        assert_eq!(run.stderr.trim(), "Indexing 1 unpinned skill");
    }
    assert!(pinned.exists());
    assert_eq!(files(&sandbox).len(), 1 + 3);
}

#[test]
fn ranking_depends_on_the_projects_skills_and_not_on_where_they_are() {
    let (sandbox, _, expected) = indexed();
    let mut noise = sandbox.repo("noise");
    noise.file("noise/SKILL.md", skill("noise", "description: clustering presentations", "")).commit();
    sandbox.write("../other/packs.toml", "");
    sandbox.ok(&format!("-C ../other add {}", noise.url()));
    assert_eq!(ids(&sandbox, "-C ../other search clustering"), ["noise"]);
    assert_eq!(sandbox.ok(SEARCH).text(), expected);

    let order = ids(&sandbox, SEARCH);
    let bodies = ["slides", "invoices"].map(|id| (id, sandbox.ok(&format!("show {id}")).stdout));
    sandbox.ok("remove office");
    for (id, body) in bodies {
        sandbox.write(&format!(".agents/skills/{id}/SKILL.md"), body);
    }
    assert_eq!(ids(&sandbox, SEARCH), order);
}
