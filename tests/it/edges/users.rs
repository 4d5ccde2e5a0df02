//! Permissions, and other users of the machine. Tests that need two users run only as root.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::support::{Run, Sandbox};

const ANN: u32 = 4001;
const BOB: u32 = 4002;
const GROUP: u32 = 5000;

struct Machine {
    sandbox: Sandbox,
    is_root: bool,
}

impl Machine {
    /// A pack with `a` at `v1` and `v2`, and a project folder of Ann's.
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("pack");
        repo.skill("a").file("a/docs/notes.md", "one").tag("v1");
        repo.file("a/docs/notes.md", "two").tag("v2");
        // The build folder may be closed to other users.
        sandbox.shell(&format!(
            "cp {} ../skillhold; chmod -R a+rX ..; chmod 1777 ../home",
            env!("CARGO_BIN_EXE_skillhold")
        ));
        let is_root = sandbox.root.metadata().unwrap().uid() == 0;
        if is_root {
            sandbox.shell(&format!("chown {ANN}:{GROUP} ."));
        }
        Self { sandbox, is_root }
    }

    /// Runs a script as `user`, who has a home and a store of their own. `$PACK` is the pack.
    fn run(&self, user: u32, script: &str) -> Run {
        let (mut command, root) = (self.sandbox.program("sh"), &self.sandbox.root);
        if self.is_root {
            command.uid(user).gid(GROUP);
        }
        command.env("HOME", root.join(format!("home/{user}"))).env_remove("SKILLHOLD_STORE");
        command.env("PACK", root.join("repos/pack.git"));
        Run::of(command.args(["-ec", &format!("mkdir -p ~; PATH={}:$PATH; umask 022; {script}", root.display())]))
    }

    #[track_caller]
    fn ok(&self, user: u32, script: &str) -> Run {
        self.run(user, script).exits(0)
    }
}

#[test]
fn read_only_folders_in_a_copy_stop_nothing() {
    let machine = Machine::new();
    let lock_up = "chmod -R a-w .agents/skills/a";
    machine.ok(ANN, &format!("skillhold add $PACK@v1; {lock_up}; skillhold update --rev v2; skillhold verify"));
    machine.ok(
        ANN,
        &format!("touch .agents/skills/a/docs/.DS_Store; {lock_up}; skillhold sync; skillhold verify --locked"),
    );
    machine
        .ok(ANN, &format!("chmod u+w .agents/skills/a; touch .agents/skills/a/x; {lock_up}; skillhold sync --force"));
    let left =
        machine.ok(ANN, &format!("{lock_up}; skillhold -q remove pack > /dev/null; find .agents; chmod -R u+w ."));
    assert_eq!(left.text(), ".agents\n.agents/skills\n");
}

#[test]
fn a_stray_file_in_a_printed_folder_is_backed_up_even_in_a_read_only_project() {
    let machine = Machine::new();
    machine.ok(ANN, "skillhold add $PACK -a none; rm -rf .skillhold; chmod 555 .; echo work > $(skillhold path a)/out");
    let folder = machine.ok(ANN, "skillhold path a; chmod 755 .").varies_but_says("backups").text();
    assert!(!Path::new(folder.trim()).join("out").exists());
    assert_eq!(machine.ok(ANN, "cat ~/.local/state/skillhold/backups/*/a/out").text(), "work\n");
}

#[test]
fn a_group_shares_a_checkout() {
    let machine = Machine::new();
    if !machine.is_root {
        return;
    }
    machine
        .ok(ANN, "chmod 2775 .; umask 002; skillhold add $PACK@v1; skillhold show a --receipt --task-id T --stage s");
    machine.ok(ANN, "chmod 755 .agents/skills/a/docs");
    machine.ok(BOB, "umask 002; skillhold update --rev v2; skillhold show a --receipt --task-id T --stage s");
    // Release 0.1.0 closed the record's folder to the group.
    machine.ok(ANN, "umask 002; skillhold sync; chmod 700 .skillhold/state");
    machine.ok(BOB, "umask 002; skillhold sync; skillhold verify");
    machine.ok(ANN, "umask 002; echo x > .agents/skills/a/SKILL.md; skillhold path a");
    machine.ok(BOB, "umask 002; skillhold path a; skillhold sync --force; skillhold remove pack");
}

#[test]
fn a_manifest_that_another_user_could_have_planted_is_refused() {
    let machine = Machine::new();
    if !machine.is_root {
        return;
    }
    machine.ok(ANN, "skillhold add $PACK; mkdir theirs; chmod 775 .");
    machine.ok(BOB, "skillhold verify; skillhold -C theirs verify; mkdir mine");
    machine
        .run(BOB, "cd mine; skillhold add $PACK")
        .exits(4)
        .varies_but_says("another user")
        .varies_but_says("safe.directory");
    machine.ok(ANN, "chmod 1777 .");
    machine.run(BOB, "skillhold verify").exits(4);
    machine.ok(BOB, "git config --global --add safe.directory $PWD; skillhold -C mine verify");
    machine.run(BOB, "git config --global --add safe.directory ''; skillhold verify").exits(4);
}

#[test]
fn a_shared_store_knows_each_users_projects_or_says_that_it_cannot() {
    let machine = Machine::new();
    if !machine.is_root {
        return;
    }
    let run = |user, script: &str| machine.ok(user, &format!("export SKILLHOLD_STORE=$PWD/store; cd ~; {script}"));
    machine.ok(ANN, "mkdir -m 2775 store");
    run(ANN, "skillhold add $PACK");
    run(BOB, "skillhold add $PACK -a none");
    run(ANN, "skillhold remove pack; skillhold store gc --keep-recent 0");
    run(BOB, "skillhold show a; skillhold remove pack; skillhold store gc --keep-recent 0")
        .varies_but_says("do not have permission to remove");
    run(ANN, "chmod -R g-w $SKILLHOLD_STORE/keep/projects 2> /dev/null || true");
    run(BOB, "skillhold add $PACK -a none").varies_but_says("cannot register this project");
}
