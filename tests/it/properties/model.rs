//! After any sequence of commands and accidents, `verify` and the copies agree with a simple model.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;

use super::check;
use crate::support::{Repo, Sandbox};

const PACKS: [&str; 2] = ["p", "q"];

/// Each pack has one skill, which has its name and a file `state`.
#[derive(Debug, Clone, Copy)]
enum Step {
    Add,
    Remove,
    Publish,
    Update,
    Edit,
    Delete,
    Sync,
    Force,
    LoseStore,
    Collect,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Copy {
    Absent,
    Of(u32),
    Edited,
}

#[derive(Debug, Clone, Copy)]
struct Pack {
    upstream: u32,
    pinned: Option<u32>,
    copy: Copy,
}

impl Pack {
    fn due(&self) -> Copy {
        self.pinned.map_or(Copy::Absent, Copy::Of)
    }

    /// Gives whether the copy had to be skipped.
    fn install(&mut self, force: bool) -> bool {
        let is_skipped = self.copy == Copy::Edited && !force;
        if !is_skipped {
            self.copy = self.due();
        }
        is_skipped
    }
}

/// Runs a command that installs `pack`, or every pack, and also clears up after packs that are gone.
fn change(sandbox: &Sandbox, model: &mut BTreeMap<&str, Pack>, command: &str, pack: Option<&str>) {
    let affected =
        model.iter_mut().filter(|(name, own)| pack.is_none_or(|pack| pack == **name) || own.pinned.is_none());
    let skipped = affected.filter_map(|(_, own)| own.install(command.contains("--force")).then_some(())).count();
    sandbox.run(command).exits(if skipped > 0 { 3 } else { 0 });
}

fn apply(sandbox: &Sandbox, model: &mut BTreeMap<&str, Pack>, repo: &mut Repo, name: &str, step: Step) {
    let (pack, copy) = (model.get_mut(name).unwrap(), format!(".agents/skills/{name}"));
    match (step, pack.pinned) {
        (Step::Add, _) => {
            pack.pinned = pack.pinned.or(Some(pack.upstream));
            change(sandbox, model, &format!("add {}", repo.url()), Some(name));
        }
        (Step::Remove, Some(_)) => {
            pack.pinned = None;
            change(sandbox, model, &format!("remove {name}"), Some(name));
        }
        (Step::Update, Some(_)) => {
            pack.pinned = Some(pack.upstream);
            change(sandbox, model, &format!("update {name}"), Some(name));
        }
        (Step::Publish, _) => {
            pack.upstream += 1;
            repo.file(&format!("{name}/state"), pack.upstream.to_string()).commit();
        }
        (Step::Edit, _) if pack.copy != Copy::Absent => {
            pack.copy = Copy::Edited;
            sandbox.write(&format!("{copy}/state"), "edited");
        }
        (Step::Delete, _) if pack.copy != Copy::Absent => {
            pack.copy = Copy::Absent;
            fs::remove_dir_all(sandbox.path(&copy)).unwrap();
        }
        (Step::Sync, _) => change(sandbox, model, "sync", None),
        (Step::Force, _) => change(sandbox, model, "sync --force", None),
        (Step::LoseStore, _) => drop(fs::remove_dir_all(sandbox.store())),
        (Step::Collect, _) => drop(sandbox.ok("store gc")),
        _ => {}
    }
}

#[test]
fn verify_agrees_with_a_simple_model() {
    use Step::*;
    let step = prop::sample::select(vec![
        Add, Add, Remove, Publish, Publish, Update, Update, Edit, Delete, Sync, Force, LoseStore, Collect,
    ]);
    check(10, vec((step, 0..PACKS.len()), 20), |steps| {
        let sandbox = Sandbox::new();
        sandbox.write("packs.toml", "");
        let mut model =
            BTreeMap::from(PACKS.map(|name| (name, Pack { upstream: 0, pinned: None, copy: Copy::Absent })));
        let mut repos = PACKS.map(|name| sandbox.repo(name));
        for (repo, name) in repos.iter_mut().zip(PACKS) {
            repo.skill(name).file(&format!("{name}/state"), "0").commit();
        }
        for (step, which) in [(Add, 0)].into_iter().chain(steps) {
            apply(&sandbox, &mut model, &mut repos[which], PACKS[which], step);
            sandbox.run("verify").exits(if model.values().all(|pack| pack.copy == pack.due()) { 0 } else { 3 });
            for (name, pack) in &model {
                let found = fs::read_to_string(sandbox.path(&format!(".agents/skills/{name}/state"))).ok();
                assert_eq!(
                    found.map_or(Copy::Absent, |state| state.parse().map_or(Copy::Edited, Copy::Of)),
                    pack.copy,
                    "{name} after {step:?}"
                );
            }
        }
    });
}
