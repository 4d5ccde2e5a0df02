//! The user's own files in a copy.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::{clone_of, names};
use crate::support::{Repo, Run, Sandbox, skill_text};

const COPY: &str = ".agents/skills/a";

/// What using the skill leaves in its folder.
const USED: [&str; 7] = [
    ".env",
    "package-lock.json",
    "node_modules/dep/aux.js",
    "node_modules/dep/CLAUDE.md",
    "scripts/.venv/lib/__pycache__/dep.pyc",
    "out/run.log",
    "scripts/state.db",
];

/// A project with the skill `a` from `v1`, added with `options`. In `v2` its notes change.
fn pinned(options: &str) -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").file("a/notes.md", "one").file("a/scripts/helper.py", "").skill("b");
    repo.file("a/.gitignore", "\u{feff}out/\r\n*.so\r\n").file("a/scripts/.gitignore", "*.db\n!main.db\n").tag("v1");
    sandbox.ok(&format!("add {}@v1 {options}", repo.url()));
    repo.file("a/notes.md", "two").tag("v2");
    (sandbox, repo)
}

fn use_in(sandbox: &Sandbox, copy: &str) {
    USED.iter().for_each(|file| sandbox.write(&format!("{copy}/{file}"), file));
    symlink("dep", sandbox.path(&format!("{copy}/node_modules/alias"))).unwrap();
}

#[track_caller]
fn assert_used(sandbox: &Sandbox, copy: &str) {
    USED.iter().for_each(|file| assert_eq!(sandbox.read(&format!("{copy}/{file}")), *file));
    assert!(sandbox.path(&format!("{copy}/node_modules/alias")).is_symlink());
}

fn only_backup(sandbox: &Sandbox) -> String {
    let [backup] = &names(sandbox, ".skillhold/backups")[..] else { panic!("there is not one backup") };
    format!(".skillhold/backups/{backup}/a")
}

/// Runs the command that the hint of `run` gives first.
fn follow_hint(sandbox: &Sandbox, run: &Run) {
    sandbox.ok(run.stderr.split_once("`skillhold ").unwrap().1.split_once('`').unwrap().0);
}

#[test]
fn what_use_leaves_is_listed_kept_and_at_last_backed_up() {
    let (sandbox, _repo) = pinned("");
    use_in(&sandbox, COPY);
    let inode = || sandbox.path(COPY).join("node_modules").metadata().unwrap().ino();
    let before = inode();
    sandbox.ok("verify --locked").snapshot();
    clone_of(&sandbox).ok("verify");
    assert_eq!(sandbox.json("sync")["installed"]["written"], 0);
    sandbox.ok("diff --installed").snapshot();
    sandbox.ok("update pack --rev v2");
    assert_eq!((sandbox.read(&format!("{COPY}/notes.md")), inode()), ("two".into(), before));
    assert_used(&sandbox, COPY);
    assert_eq!(names(&sandbox, ".agents"), ["skills"]);
    assert!(!sandbox.path(".skillhold/backups").exists());
    sandbox.ok("verify");
    sandbox.ok("remove pack").varies_but_says("moved .agents/skills/a to");
    assert!(names(&sandbox, ".agents/skills").is_empty());
    assert_used(&sandbox, &only_backup(&sandbox));
}

#[test]
#[ignore = "needs strace"]
fn installed_packages_are_never_opened() {
    let (sandbox, mut repo) = pinned("");
    repo.file("a/uv.lock", "pinned").tag("v3");
    (0..100).for_each(|number| sandbox.write(&format!("{COPY}/node_modules/big/file{number}"), ""));
    let opens_none = |args: &str| {
        let binary = env!("CARGO_BIN_EXE_skillhold");
        sandbox.shell(&format!("strace -f -o ../trace -e 'trace=?open,openat' {binary} {args}"));
        let trace = sandbox.read("../trace");
        assert!(trace.contains("a/notes.md") && !trace.contains("big/file"), "{args}");
    };
    ["verify", "update pack --rev v3", "verify", "path a"].into_iter().for_each(opens_none);
    fs::remove_dir_all(sandbox.store()).unwrap();
    opens_none("verify");
    assert_eq!(sandbox.json("verify")["kept"], serde_json::json!([".agents/skills/a/node_modules"]));
}

#[test]
fn path_and_the_hook_accept_them_and_bytecode_is_still_cleared() {
    let (sandbox, _repo) = pinned("--agent claude");
    let copy = ".claude/skills/a";
    use_in(&sandbox, copy);
    sandbox.write(&format!("{copy}/scripts/__pycache__/helper.cpython-312.pyc"), "planted");
    sandbox.write("../event", r#"{"hook_event_name":"PreToolUse","tool_name":"Skill","tool_input":{"skill":"a"}}"#);
    let hook = || Run::of(sandbox.command("hook claude").stdin(fs::File::open(sandbox.path("../event")).unwrap()));
    hook().exits(0);
    assert_eq!(sandbox.ok("path a").text().trim(), sandbox.path(copy).to_str().unwrap());
    assert!(!sandbox.path(copy).join("scripts/__pycache__").exists());
    assert_used(&sandbox, copy);
    sandbox.write(&format!("{copy}/out/SKILL.md"), skill_text("stowaway"));
    hook().exits(2);
}

#[test]
fn they_follow_a_private_copy_to_the_next_pin() {
    let (sandbox, _repo) = pinned("--agent none");
    let path = || sandbox.ok("path a").text().trim().to_owned();
    let first = path();
    use_in(&sandbox, &first);
    assert_eq!(path(), first);
    sandbox.ok("update pack --rev v2");
    assert_ne!(path(), first);
    assert_used(&sandbox, &path());
}

#[test]
fn what_an_agent_loads_or_what_shadows_a_pinned_file_always_fails() {
    let (sandbox, _repo) = pinned("");
    sandbox.ok("allow --writable 'a/**'");
    sandbox.write(&format!("{COPY}/.env"), "key");
    for file in [
        "node_modules/dep/skills/x/skill.md",
        ".claude-plugin/plugin.json",
        "out/CLAUDE.md",
        "mcp.json",
        "agents/openai.yaml",
        "scripts/helper.cpython-312-x86_64-linux-gnu.so",
        "scripts/helper/__init__.py",
    ] {
        sandbox.write(&format!("{COPY}/{file}"), "{}");
        sandbox.refuses("verify", 3).snapshot().names(file);
        clone_of(&sandbox).refuses("verify", 3);
        sandbox.ok("sync --force");
        assert!(!sandbox.path(COPY).join(file).exists());
    }
    symlink(sandbox.home(), sandbox.path(COPY).join("elsewhere")).unwrap();
    sandbox.refuses("verify", 3).snapshot();
    assert_eq!(sandbox.read(&format!("{COPY}/.env")), "key");
}

#[test]
fn a_plugins_parts_are_never_the_users() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("a").file("a/.gitignore", "*.json\n");
    repo.file("a/.claude-plugin/plugin.json", r#"{"name":"a","hooks":"./local/h.json"}"#).commit();
    sandbox.ok(&format!("add {} --allow plugins", repo.url()));
    for (file, code) in [("local/other.json", 0), ("local/h.json", 3), ("hooks/hooks.json", 3), ("settings.json", 3)] {
        sandbox.write(&format!("{COPY}/{file}"), "{}");
        sandbox.run("verify").exits(code);
        fs::remove_file(sandbox.path(COPY).join(file)).unwrap();
    }
}

#[test]
fn only_a_pinned_gitignore_counts() {
    let (sandbox, _repo) = pinned("");
    for (file, content) in [("scripts/main.db", ""), ("new/.gitignore", "*\n"), (".gitignore", "*\n")] {
        sandbox.write(&format!("{COPY}/{file}"), content);
        sandbox.refuses("verify", 3).names(file);
        clone_of(&sandbox).refuses("verify", 3);
        sandbox.ok("sync --force");
    }
}

#[test]
fn any_other_file_fails_until_the_hint_is_followed() {
    let (sandbox, _repo) = pinned("");
    let files = ["cache/x/1", "cache/2", "scripts/my [1].txt"];
    files.iter().for_each(|file| sandbox.write(&format!("{COPY}/{file}"), "mine"));
    follow_hint(&sandbox, &sandbox.refuses("verify", 3).snapshot());
    sandbox.ok("update pack --rev v2");
    sandbox.ok("verify").snapshot();
    sandbox.refuses("allow --writable cache", 2).snapshot();
    sandbox.refuses("allow --writable a/../b", 2);
    sandbox.refuses("allow --writable c/cache", 2).snapshot();
    sandbox.refuses("allow --revoke --writable a/other", 2);
    sandbox.refuses("allow --revoke --writable a/cache", 3);
    sandbox.ok("allow --writable '*/cache/**'");
    // As after a pull that drops the pack: nothing in the project says what was writable any more.
    sandbox.write("packs.toml", "");
    sandbox.ok("sync");
    files.iter().for_each(|file| assert_eq!(sandbox.read(&format!("{}/{file}", only_backup(&sandbox))), "mine"));
}

#[test]
fn under_a_policy_or_in_ci_only_writable_counts() {
    let (sandbox, _repo) = pinned("");
    use_in(&sandbox, COPY);
    sandbox.write("policy.toml", "[policy]\n");
    let in_ci = || Run::of(sandbox.command("verify").env("CI", "true"));
    sandbox.refuses("verify --policy policy.toml", 3);
    follow_hint(&sandbox, &in_ci().exits(3).snapshot());
    in_ci().exits(0);
    sandbox.ok("verify --policy policy.toml");
}

#[test]
fn a_new_pin_wins_over_the_users_file_which_is_backed_up() {
    let (sandbox, mut repo) = pinned("");
    use_in(&sandbox, COPY);
    repo.file("a/package-lock.json", "theirs").remove("a/scripts/.gitignore").tag("v3");
    sandbox.ok("update pack --rev v3").varies_but_says("moved .agents/skills/a to");
    sandbox.ok("verify");
    assert_eq!(sandbox.read(&format!("{COPY}/package-lock.json")), "theirs");
    for file in USED {
        let is_displaced = ["package-lock.json", "scripts/state.db"].contains(&file);
        let folder = if is_displaced { only_backup(&sandbox) } else { COPY.to_owned() };
        assert_eq!(sandbox.read(&format!("{folder}/{file}")), file);
    }
}

#[test]
fn pinned_files_that_look_like_the_users_are_checked_even_with_no_store() {
    for options in ["", "--rename b=a"] {
        let (sandbox, folder) = (Sandbox::new(), if options.is_empty() { "a" } else { "b" });
        let mut repo = sandbox.repo("pack");
        let lookalikes = ["uv.lock", "out/.keep", "out/example.log", "node_modules/own/0"];
        repo.skill(folder).file(&format!("{folder}/.gitignore"), "out\n");
        lookalikes.iter().for_each(|file| _ = repo.file(&format!("{folder}/{file}"), "pinned"));
        (1..100).for_each(|number| _ = repo.file(&format!("{folder}/node_modules/own/{number}"), ""));
        repo.tag("v1");
        sandbox.ok(&format!("add {}@v1 {options}", repo.url()));
        clone_of(&sandbox).ok("verify");
        [".env", "out/mine.log"].iter().for_each(|file| sandbox.write(&format!("{COPY}/{file}"), "mine"));
        clone_of(&sandbox).ok("verify");
        for file in lookalikes {
            sandbox.write(&format!("{COPY}/{file}"), "edited");
            sandbox.refuses("verify", 3).names(&format!("{file} was edited"));
            sandbox.write(&format!("{COPY}/{file}"), "pinned");
        }
        let clone = clone_of(&sandbox);
        clone.write(&format!("{COPY}/uv.lock"), "edited");
        clone.refuses("verify", 3);
        lookalikes.iter().for_each(|file| _ = repo.remove(&format!("{folder}/{file}")));
        repo.tag("v2");
        sandbox.ok("update pack --rev v2");
        assert!(lookalikes.iter().all(|file| !sandbox.path(COPY).join(file).exists()));
        assert_eq!(names(&sandbox, &format!("{COPY}/out")), ["mine.log"]);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_rename_loses_none_of_them() {
    let (sandbox, _repo) = pinned("");
    use_in(&sandbox, COPY);
    sandbox.edit("packs.toml", "v1", "v2");
    sandbox.shell("cp -a . ../before");
    sandbox.ok("sync");
    let mut kills = 0;
    // The second run is that of a system which cannot exchange two folders.
    for (calls, fault) in
        [("?rename,?renameat", ""), ("?rename,?renameat", "renameat2:error=EINVAL"), ("renameat2", "")]
    {
        for count in 1.. {
            sandbox.shell("find . -mindepth 1 -delete; cp -a ../before/. .");
            let faults = [&format!("{calls}:signal=KILL:when={count}"), "clone,clone3:error=EAGAIN", fault];
            let mut strace = sandbox.program("strace");
            strace.args(faults.iter().filter(|fault| !fault.is_empty()).map(|fault| format!("--inject={fault}")));
            let run = Run::of(strace.args(["-o", "/dev/null", env!("CARGO_BIN_EXE_skillhold"), "sync"]));
            assert_eq!(sandbox.ok("sync").stderr, "", "{faults:?}");
            assert_used(&sandbox, COPY);
            assert_eq!(names(&sandbox, ".agents"), ["skills"]);
            assert_eq!(sandbox.read(&format!("{COPY}/notes.md")), "two");
            if run.code.is_some() {
                break;
            }
            kills += 1;
        }
    }
    assert!(kills > 2 * USED.len(), "only {kills} kills");
}

#[test]
fn files_that_a_pulled_removal_leaves_in_sight_of_git_go_to_a_backup() {
    for (then, is_moved) in
        [("true", true), ("echo token > ../.gitignore", false), ("git init -q", false), ("git add token", false)]
    {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("kit");
        repo.skill("a").skill("b").file("b/.gitignore", "token\n").commit();
        sandbox.shell("git init -q");
        sandbox.ok(&format!("add {}", repo.url()));
        sandbox.write(".agents/skills/b/token", "SECRET");
        let colleague = sandbox.colleague();
        colleague.ok("remove b");
        ["packs.toml", "packs.lock"].iter().for_each(|file| sandbox.write(file, colleague.read(file)));
        sandbox.shell(&format!("cd .agents/skills/b; rm SKILL.md .gitignore; {then}"));
        sandbox.ok("sync --locked");
        sandbox.shell(&format!(
            "grep -q SECRET {}/b/token",
            if is_moved { ".skillhold/backups/*" } else { ".agents/skills" }
        ));
    }
}

#[test]
fn copies_that_git_stops_ignoring_keep_their_line_endings() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("kit");
    repo.skill("a").commit();
    sandbox.shell("git init -q");
    sandbox.ok(&format!("add {} --ignore-copies", repo.url()));
    sandbox.edit("packs.toml", "ignore-copies = true", "");
    sandbox.ok("sync");
    sandbox.shell("git check-attr text .agents/skills/a/SKILL.md").prints("text: unset");
}
