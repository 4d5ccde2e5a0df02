//! Each command that writes, with the state before it and after it, and what must hold in between.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::image::{Image, Node};
use super::{ADD, noise, with_pack};
use crate::support::{Sandbox, skill_text};

/// A command, and what happens before it.
pub struct Script {
    pub name: &'static str,
    pub command: &'static str,
    prepare: fn(&Sandbox),
}

const FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

/// Every file that the user wrote holds this.
const USERS: &str = "written by the user";

fn pinned(sandbox: &Sandbox) {
    sandbox.write("packs.toml", "# Ours.\nagents = ['agents', 'claude']\nagents-md = true\n");
    sandbox.ok(ADD);
}

pub const SCRIPTS: &[Script] = &[
    Script { name: "first add", command: "add ../repos/pack.git@v1 --agent agents --agent claude", prepare: |_| () },
    Script { name: "add again", command: "add ../repos/pack.git@v2 --rename a=renamed", prepare: pinned },
    Script {
        name: "sync a clone",
        command: "sync --locked",
        prepare: |sandbox| {
            pinned(sandbox);
            for gone in [sandbox.store(), sandbox.path(".skillhold"), sandbox.path(".claude")] {
                fs::remove_dir_all(gone).unwrap();
            }
            sandbox.write("AGENTS.md", USERS);
        },
    },
    Script {
        name: "sync a new rev",
        command: "sync",
        prepare: |sandbox| {
            pinned(sandbox);
            sandbox.edit("packs.toml", "v1", "v2");
        },
    },
    Script {
        name: "sync over edits",
        command: "sync --force",
        prepare: |sandbox| {
            pinned(sandbox);
            sandbox.write(".agents/skills/a/notes.md", format!("an edit {USERS}"));
            sandbox.write(".claude/skills/b/draft.md", format!("a draft {USERS}"));
        },
    },
    Script { name: "update", command: "update pack --rev v2", prepare: pinned },
    Script { name: "update and keep", command: "update pack --rev v2 --keep", prepare: pinned },
    Script { name: "remove a pack", command: "remove pack", prepare: pinned },
    Script { name: "remove a skill", command: "remove b", prepare: pinned },
    Script { name: "export an archive", command: "export packs.tar.zst", prepare: pinned },
    Script { name: "export a folder", command: "export vendor", prepare: pinned },
    Script {
        name: "gc",
        command: "store gc --keep-recent 0",
        prepare: |sandbox| {
            pinned(sandbox);
            sandbox.ok("add ../repos/pack.git@v2");
        },
    },
];

/// The project and the store at one moment, and what `show a` gave then.
struct Moment {
    project: Image,
    store: Image,
    shown: Vec<u8>,
}

impl Moment {
    fn of(sandbox: &Sandbox) -> Self {
        let shown = sandbox.run("show a").stdout;
        Self { project: Image::of(&sandbox.path("")), store: Image::of(&sandbox.store()), shown }
    }
}

/// A script that is ready to be run again and again.
pub struct Scene {
    pub sandbox: Sandbox,
    pub command: &'static str,
    before: Moment,
    after: Moment,
}

/// What a user sees of a project, and commits.
fn visible(project: &Image) -> Image {
    project.files(|path| !path.starts_with(".skillhold"))
}

/// What the store holds under a hash.
fn hashed(store: &Image) -> Image {
    store.files(|path| path.file_name().unwrap().as_encoded_bytes().iter().all(u8::is_ascii_hexdigit))
}

impl Scene {
    /// In `v2`, skill `a` changes, `b` goes and `c` comes. Each of `more` further skills changes too.
    pub fn new(script: &Script, more: u64) -> Self {
        let (sandbox, mut repo) = with_pack(|repo| {
            for n in 0..more {
                repo.skill(&format!("s{n}")).file(&format!("s{n}/data"), noise(n, 20_000));
            }
            repo.skill("a")
                .file("a/notes.md", "one\n")
                .script("a/bin/run", "#!/bin/sh\n")
                .link("a/l", "notes.md")
                .skill("b")
        });
        (0..more).for_each(|n| _ = repo.file(&format!("s{n}/new"), n.to_string()));
        repo.file("a/SKILL.md", skill_text("a") + "More.\n")
            .file("a/notes.md", "two\n")
            .remove("b")
            .skill("c")
            .tag("v2");
        sandbox.write(".agents/skills/mine/SKILL.md", skill_text("mine") + USERS);
        (script.prepare)(&sandbox);
        let before = Moment::of(&sandbox);
        sandbox.ok(script.command);
        let after = Moment::of(&sandbox);
        assert!(before.project != after.project || hashed(&before.store) != hashed(&after.store), "nothing to do");
        Self { sandbox, command: script.command, before, after }
    }

    /// Goes back to before the command.
    pub fn reset(&self) {
        self.before.project.restore(&self.sandbox.path(""));
        self.before.store.restore(&self.sandbox.store());
        let _ = std::fs::remove_dir_all(self.users_backups());
    }

    /// Where backups go if the project has no place for them.
    fn users_backups(&self) -> PathBuf {
        self.sandbox.home().join(".local/state/skillhold/backups")
    }

    /// Checks what must hold wherever the command stopped.
    pub fn check_safe(&self, case: &str) {
        let now = Image::of(&self.sandbox.path(""));
        let is_users = |node: &Node| matches!(node, Node::File { bytes, .. } if bytes.ends_with(USERS.as_bytes()));
        for (path, node) in self.before.project.0.iter().filter(|(_, node)| is_users(node)) {
            let is_backed_up = now.0.iter().any(|(at, own)| at.starts_with(".skillhold/backups") && own == node)
                || Image::of(&self.users_backups()).0.values().any(|own| own == node);
            let is_extended = path.ends_with("AGENTS.md") && now.0.get(path) == self.after.project.0.get(path);
            assert!(now.0.get(path) == Some(node) || is_backed_up || is_extended, "{case}: {path:?} is lost");
        }
        let in_folder = |path: &&PathBuf| FOLDERS.iter().any(|folder| path.parent() == Some(Path::new(folder)));
        let mut wholes: BTreeSet<_> = now.0.keys().filter(in_folder).cloned().collect();
        wholes.extend(["packs.toml", "packs.lock", "AGENTS.md", "packs.tar.zst"].map(PathBuf::from));
        for whole in wholes {
            let [now, before, after] = [&now, &self.before.project, &self.after.project]
                .map(|image| image.files(|path| path.starts_with(&whole)));
            assert!(now == before || now == after, "{case}: {whole:?} is half done: {:?}", now.differences(&after));
        }
        let show = self.sandbox.run("show a");
        let is_pinned = show.stdout == self.before.shown || show.stdout == self.after.shown;
        let is_refused = matches!(show.code, Some(2 | 3)) && show.stdout.is_empty();
        assert!(
            is_refused || (show.code == Some(0) && is_pinned),
            "{case}: show gave {:?}: {}",
            show.code,
            show.stderr
        );
    }

    /// Checks that a run which reported success did the work, though it may not have tidied up.
    pub fn check_succeeded(&self, case: &str) {
        let [now, after] = [&Image::of(&self.sandbox.path("")), &self.after.project]
            .map(|image| visible(image).files(|path| !path.to_str().unwrap().contains(".skillhold-tmp-")));
        assert!(now == after, "{case}: exit 0, but unfinished: {:?}", now.differences(&after));
    }

    /// Checks that the project is as an undisturbed run leaves it, with no temporary file.
    fn check_finished(&self, case: &str) {
        let (now, after) = (visible(&Image::of(&self.sandbox.path(""))), visible(&self.after.project));
        assert!(now == after, "{case}: unfinished: {:?}", now.differences(&after));
        let (now, after) = (hashed(&Image::of(&self.sandbox.store())), hashed(&self.after.store));
        assert!(now == after, "{case}: the store differs: {:?}", now.differences(&after));
    }

    /// Runs the command again, which must finish the work.
    pub fn check_rerun(&self, case: &str) {
        let run = self.sandbox.run(self.command);
        // A removal that had finished leaves nothing of that name to remove.
        let was_done = run.code == Some(2) && self.command.starts_with("remove");
        assert!(run.code == Some(0) || was_done, "{case}: the next run gave {:?}: {}", run.code, run.stderr);
        self.check_finished(case);
        self.check_verifies(case);
    }

    /// Runs `sync` instead, which must leave the old state or the new one, whole.
    pub fn check_sync(&self, case: &str) {
        if self.command.starts_with("sync") || !self.sandbox.path("packs.toml").exists() {
            return self.check_rerun(case);
        }
        let run = self.sandbox.run("sync");
        assert_eq!(run.code, Some(0), "{case}: sync: {}", run.stderr);
        let [now, before, after] = [&Image::of(&self.sandbox.path("")), &self.before.project, &self.after.project]
            .map(|image| visible(image).files(|path| !path.starts_with("vendor")));
        assert!(now == before || now == after, "{case}: sync left a mix: {:?}", now.differences(&after));
        self.check_verifies(case);
    }

    fn check_verifies(&self, case: &str) {
        let run = self.sandbox.run("verify --deep");
        assert_eq!(run.code, Some(0), "{case}: verify: {}", run.stderr);
    }
}
