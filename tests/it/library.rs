//! The library, through its public interface, beside the command that changes the project.

use std::error::Error as _;
use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::json;
use skillhold::{ErrorKind, ExtendOptions, Filter, Level, Observer, Remedy, Settings, Skillhold, UpdateFrom};

use crate::support::{Repo, Sandbox, overwrite, skill_text};

#[path = "../../examples/read.rs"]
#[allow(dead_code)]
mod example;

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Observer for Notes {
    fn note(&self, _: Level, text: &str) {
        self.0.lock().unwrap().push(text.to_owned());
    }
}

fn settings(sandbox: &Sandbox) -> Settings {
    Settings { start: sandbox.path(""), store: sandbox.store(), ..Settings::default() }
}

fn pack(sandbox: &Sandbox) -> Repo {
    let mut repo = sandbox.repo("pack");
    repo.skill("alpha").skill("beta").file("alpha/notes.md", "one").commit();
    repo
}

fn pinned() -> (Sandbox, Repo, Skillhold) {
    let sandbox = Sandbox::new();
    let repo = pack(&sandbox);
    sandbox.ok(&format!("add {}", repo.url()));
    let handle = Skillhold::new(settings(&sandbox)).unwrap();
    (sandbox, repo, handle)
}

fn notes(handle: &Skillhold) -> Result<String, ErrorKind> {
    let document = handle.resource("skill:alpha/notes.md", None).map_err(|error| error.kind())?;
    Ok(String::from_utf8(document.bytes).unwrap())
}

/// Writes in place, so that inode, size and time all stay what they were.
fn rewrite_unseen(path: &Path, text: &str) {
    let before = path.metadata().unwrap();
    assert_eq!(before.len(), text.len() as u64);
    fs::write(path, text).unwrap();
    File::open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
}

#[test]
fn it_answers_as_the_command_does() {
    let (sandbox, _, handle) = pinned();
    let all = Filter::default();
    assert_eq!(json!(handle.list(&all).unwrap()), sandbox.json("list")["skills"]);
    assert_eq!(json!(handle.packs().unwrap()), sandbox.json("packs")["packs"]);
    assert_eq!(handle.show("alpha").unwrap().1.bytes, skill_text("alpha").as_bytes());
    assert_eq!(json!(handle.files("alpha").unwrap()), json!(["SKILL.md", "notes.md"]));
    let found = handle.search("beta", &all, 10).unwrap();
    assert_eq!((found[0].id.as_str(), &json!(found)), ("beta", &sandbox.json("search beta")["skills"]));
    assert_eq!(json!(handle.context(Some("use alpha"), &all, None).unwrap()), sandbox.json("context 'use alpha'"));
    assert_eq!(handle.context(None, &all, None).unwrap().text, sandbox.ok("context").prints("beta").text());
    assert_eq!(json!(handle.path("alpha").unwrap()), sandbox.json("path alpha")["path"]);
}

#[test]
fn it_follows_a_project_from_before_its_start() {
    let sandbox = Sandbox::new();
    let (mut repo, handle) = (pack(&sandbox), Skillhold::new(settings(&sandbox)).unwrap());
    assert_eq!(notes(&handle), Err(ErrorKind::Input));
    sandbox.ok(&format!("add {}", repo.url()));
    assert_eq!(notes(&handle).unwrap(), "one");
    repo.file("alpha/notes.md", "two").commit();
    sandbox.ok("update");
    assert_eq!(notes(&handle).unwrap(), "two");
    sandbox.ok("remove pack");
    assert_eq!(notes(&handle), Err(ErrorKind::Input));
}

#[test]
fn it_goes_by_content_and_not_by_size_or_time() {
    let (sandbox, mut repo, handle) = pinned();
    let (lock, first) = (sandbox.path("packs.lock"), sandbox.read("packs.lock"));
    repo.file("alpha/notes.md", "two").commit();
    sandbox.ok("update");
    assert_eq!(notes(&handle).unwrap(), "two");
    rewrite_unseen(&lock, &first);
    assert_eq!(notes(&handle).unwrap(), "one");
    let manifest = sandbox.read("packs.toml");
    rewrite_unseen(&sandbox.path("packs.toml"), &manifest.replace("pack.git", "kcap.git"));
    assert_eq!(handle.show("alpha").unwrap_err().next_step(), Some(&Remedy::SyncUnlocked));
    sandbox.write("packs.toml", manifest);
    assert_eq!(notes(&handle).unwrap(), "one");
    overwrite(&sandbox.object("one"), "eno");
    assert_eq!(notes(&handle), Err(ErrorKind::Mismatch));
}

#[test]
fn it_parses_unchanged_files_once_however_they_are_saved() {
    let (sandbox, _, handle) = pinned();
    for start in ["", "\u{feff}"] {
        sandbox.write("packs.toml", format!("{start}{}\r\n", sandbox.read("packs.toml")));
        assert!(Arc::ptr_eq(&handle.project().unwrap(), &handle.project().unwrap()));
    }
}

#[test]
fn it_keeps_a_search_index_for_as_long_as_the_skills_stay_the_same() {
    let ((sandbox, mut repo, handle), notes) = (pinned(), Arc::new(Notes::default()));
    let handle = handle.with_observer(notes.clone());
    let found =
        |query| Vec::from_iter(handle.search(query, &Filter::default(), 1).unwrap().into_iter().map(|own| own.id));
    assert_eq!([found("alpha"), found("beta")], [["alpha"], ["beta"]]);
    for word in ["walrus", "otter"] {
        sandbox.write(".agents/skills/own/SKILL.md", skill_text("own") + word);
        assert_eq!([found(word), found(word)], [["own"], ["own"]]);
    }
    repo.file("beta/SKILL.md", skill_text("beta") + "heron").commit();
    sandbox.ok("update");
    assert_eq!(found("heron"), ["beta"]);
    let (pinned, own) = ("2 pinned skills", "1 unpinned skill");
    let notes = notes.0.lock().unwrap();
    let builds = Vec::from_iter(notes.iter().filter_map(|note| note.strip_prefix("Indexing ")));
    assert_eq!(builds, [pinned, own, own, pinned, own]);
}

#[test]
fn it_notices_a_changed_policy() {
    let (sandbox, ..) = pinned();
    let policy = sandbox.root.join("policy.toml");
    fs::write(&policy, "[policy]\n").unwrap();
    let handle = Skillhold::new(Settings { policy: Some(policy.clone()), ..settings(&sandbox) }).unwrap();
    assert_eq!(notes(&handle).unwrap(), "one");
    fs::write(&policy, "[policy]\nlicences = ['MIT']\n").unwrap();
    assert_eq!(notes(&handle), Err(ErrorKind::Policy));
}

#[test]
fn it_notices_a_nearer_project() {
    let (sandbox, ..) = pinned();
    fs::create_dir(sandbox.path("inner")).unwrap();
    let handle = Skillhold::new(Settings { start: sandbox.path("inner"), ..settings(&sandbox) }).unwrap();
    assert_eq!(notes(&handle).unwrap(), "one");
    sandbox.write("inner/packs.toml", "");
    assert_eq!(notes(&handle), Err(ErrorKind::Input));
}

#[test]
fn it_plans_and_applies_a_baseline() {
    let (team, ..) = pinned();
    let mut baseline = team.repo("baseline");
    baseline.file("packs.toml", team.read("packs.toml")).file("packs.lock", team.read("packs.lock")).commit();
    let sandbox = Sandbox::new();
    let handle = Skillhold::new(settings(&sandbox)).unwrap();
    let extend = ExtendOptions { source: baseline.url(), agents: vec!["none".to_owned()], ..Default::default() };
    let plan = handle.plan_extend(extend).unwrap();
    assert!(!sandbox.path("packs.toml").exists());
    let outcome = handle.apply(plan).unwrap();
    assert!(outcome.failure().is_none() && outcome.baseline.is_some());
    assert_eq!(notes(&handle).unwrap(), "one");
}

#[test]
fn it_plans_and_applies_an_update_from_an_archive() {
    let (outside, mut repo, _) = pinned();
    let inside = outside.colleague();
    inside.ok("sync");
    repo.file("alpha/notes.md", "two").commit();
    outside.ok("update");
    outside.ok("export update.tar.zst");
    fs::remove_dir_all(outside.root.join("repos")).unwrap();
    let handle = Skillhold::new(Settings { base: outside.path(""), ..settings(&inside) }).unwrap();
    let from = UpdateFrom { from: "update.tar.zst".to_owned(), ..Default::default() };
    let plan = handle.plan_update_from(from).unwrap();
    assert_eq!(inside.ok("resource skill:alpha/notes.md").text(), "one");
    assert!(handle.apply(plan).unwrap().failure().is_none());
    assert_eq!(notes(&handle).unwrap(), "two");
}

#[test]
fn notes_go_to_the_observer() {
    let ((_sandbox, _, handle), notes) = (pinned(), Arc::new(Notes::default()));
    handle.with_observer(notes.clone()).search("alpha", &Filter::default(), 1).unwrap();
    assert!(notes.0.lock().unwrap().contains(&"Indexing 2 pinned skills".to_owned()));
}

#[test]
fn an_error_keeps_its_cause() {
    let (sandbox, _, handle) = pinned();
    fs::remove_file(sandbox.path("packs.lock")).unwrap();
    fs::create_dir(sandbox.path("packs.lock")).unwrap();
    assert!(handle.show("alpha").unwrap_err().source().unwrap().is::<std::io::Error>());
}

#[test]
fn threads_share_a_handle() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    for number in 0..40 {
        repo.skill(&format!("s{number}"));
    }
    repo.commit();
    sandbox.ok(&format!("add {}", repo.url()));
    let handle = Skillhold::new(settings(&sandbox)).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(handle.list(&Filter::default()).unwrap().len(), 40));
        }
    });
}

#[test]
fn the_example_runs() {
    let sandbox = Sandbox::new();
    let mut printed = Vec::new();
    example::run(pack(&sandbox).url(), &mut printed).unwrap();
    let expected = format!("alpha from pack\nbeta from pack\n\n{}\n", skill_text("alpha"));
    assert_eq!(String::from_utf8(printed).unwrap(), expected);
}

#[test]
fn a_copy_that_was_read_before_follows_a_new_pin() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("a/SKILL.md", skill_text("a") + "See ../list.md.").file("list.md", "One.").commit();
    sandbox.write("packs.toml", "");
    sandbox.ok(&format!("add {}", repo.url()));
    let handle = Skillhold::new(settings(&sandbox)).unwrap();
    let list = || fs::read_to_string(handle.path("a").unwrap().join("_pack/list.md")).unwrap();
    assert_eq!([list(), list()], ["One.", "One."]);
    repo.file("list.md", "Two.").commit();
    sandbox.ok("update");
    assert_eq!(list(), "Two.");
}

#[test]
fn an_agent_that_nobody_is_asked_about_is_still_named() {
    #[derive(Default)]
    struct Terminal(Mutex<Vec<String>>);
    impl Observer for Terminal {
        fn note(&self, _: Level, text: &str) {
            self.0.lock().unwrap().push(text.to_owned());
        }

        fn interactive(&self) -> bool {
            true
        }
    }
    let (sandbox, terminal) = (Sandbox::new(), Arc::new(Terminal::default()));
    fs::create_dir_all(sandbox.home().join(".claude")).unwrap();
    let handle = Skillhold::new(Settings { home: Some(sandbox.home()), ..settings(&sandbox) }).unwrap();
    let (handle, repo) = (handle.with_observer(terminal.clone()), pack(&sandbox));
    let add = skillhold::Add { source: repo.url(), yes: true, ..Default::default() };
    handle.apply(handle.plan_add(add).unwrap()).unwrap();
    assert!(terminal.0.lock().unwrap().iter().any(|note| note.starts_with("Found Claude Code")));
}
