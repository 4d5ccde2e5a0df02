//! The Python and TypeScript clients. Each is installed beside the real binary, and runs the tests in this directory.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, overwrite, skill_text};

const BINARY: &str = env!("CARGO_BIN_EXE_skillhold");

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("tools");
    repo.skill("alpha").skill("beta").file("alpha/notes.md", "one\n").commit();
    sandbox.ok(&format!("add {} --agent none", repo.url()));
    sandbox
}

fn copy(sandbox: &Sandbox, from: &str, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    Run::of(sandbox.program("cp").arg("-r").arg(checkout(from)).arg(to)).exits(0);
}

/// An example prints the skill, and nothing once its file in the store has changed.
fn check_example(sandbox: &Sandbox, run: impl Fn() -> Run) {
    assert_eq!(run().exits(0).text(), format!("beta from tools\n\n{}\n", skill_text("beta")));
    overwrite(&sandbox.object(skill_text("beta")), "Do something else.");
    assert_eq!(run().exits(1).varies_but_says("mismatch error: ").text(), "");
}

#[test]
#[ignore = "needs python3"]
fn the_python_client_passes_its_tests_and_runs_its_example() {
    let sandbox = project();
    let (wheel, python) = (sandbox.root.join("wheel"), sandbox.root.join("venv/bin/python"));
    copy(&sandbox, "packages/python", &wheel);
    // A script stands in for the binary, which would take long to compress.
    let files = [
        ("dist-info/METADATA", "Metadata-Version: 2.1\nName: skillhold\nVersion: 1\n".to_owned()),
        ("dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n".to_owned()),
        ("dist-info/RECORD", String::new()),
        ("data/scripts/skillhold", format!("#!/bin/sh\nexec {} \"$@\"\n", shlex::try_quote(BINARY).unwrap())),
    ];
    for (path, content) in files {
        let path = wheel.join(format!("skillhold-1.{path}"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let install = "set -e; cd ../wheel; python3 -m zipfile -c ../skillhold-1-py3-none-any.whl *; cd ..
        python3 -m venv venv
        venv/bin/pip install --quiet --no-index --target target *.whl
        venv/bin/pip install --quiet --no-index *.whl";
    sandbox.shell(install).exits(0);

    let tests = checkout("tests/it/clients/test_client.py");
    Run::of(sandbox.program(&python).args(["-W", "error"]).arg(tests)).exits(0).varies_but_says("\nOK\n");
    let example = || {
        let mut command = sandbox.program(&python);
        command.arg(checkout("examples/read.py")).arg("beta");
        command
    };
    let (target, print_path) = (sandbox.root.join("target"), "import skillhold; print(skillhold.binary_path())");
    let found = Run::of(sandbox.program(&python).args(["-c", print_path]).env("PYTHONPATH", &target)).exits(0);
    assert_eq!(Path::new(found.text().trim()), target.join("bin/skillhold"));
    check_example(&sandbox, || Run::of(&mut example()));

    fs::remove_file(sandbox.root.join("venv/bin/skillhold")).unwrap();
    Run::of(&mut example()).exits(1).varies_but_says("process error: the skillhold binary");
}

#[test]
#[ignore = "needs node"]
fn the_typescript_client_passes_its_tests_and_runs_its_example() {
    let sandbox = project();
    Run::of(&mut std::process::Command::new(checkout(".ci/tools/mcp-client"))).exits(0);
    let node = |args: &[&str]| {
        Run::of(sandbox.program(checkout("target/tools/mcp-client/node/bin/node")).arg("--no-warnings").args(args))
    };
    copy(&sandbox, "packages/npm", &sandbox.path("node_modules/skillhold"));
    copy(&sandbox, "tests/it/clients/client.test.mts", &sandbox.path("client.test.mts"));
    copy(&sandbox, "examples/read.mts", &sandbox.path("read.mts"));
    node(&["read.mts", "beta"]).exits(1).varies_but_says("process error: the package @skillhold/");

    let platform = node(&["-p", "process.platform + '-' + process.arch"]).text();
    let bin = sandbox.path(&format!("node_modules/@skillhold/{}/bin", platform.trim()));
    fs::create_dir_all(&bin).unwrap();
    symlink(BINARY, bin.join("skillhold")).unwrap();
    node(&["--expose-gc", "--test-reporter=tap", "client.test.mts"]).exits(0).prints("# fail 0\n# cancelled 0\n");
    check_example(&sandbox, || node(&["read.mts", "beta"]));
}

#[test]
fn every_line_gets_one_reply_and_a_bad_one_ends_nothing() {
    let sandbox = project();
    let good = json!({ "resource": { "locator": "skill:alpha/notes.md", "part": {} } }).to_string();
    let long = json!({ "search": { "query": "x".repeat(3 << 20) } }).to_string();
    let bad: [&[u8]; 6] = [b"", b"\xff{", b"[]", br#"{"sync":{}}"#, br#"{"list":{"pack":[]}}"#, long.as_bytes()];
    sandbox.write("requests", [&bad.join(&b'\n')[..], b"\n", good.as_bytes()].concat());
    let run = Run::of(sandbox.command("rpc").stdin(fs::File::open(sandbox.path("requests")).unwrap())).exits(0);
    let text = run.text();
    let replies = text.strip_suffix("one\n").unwrap().lines().map(|line| serde_json::from_str(line).unwrap());
    let replies: Vec<Value> = replies.collect();
    let (read, refusals) = replies.split_last().unwrap();
    assert_eq!(Vec::from_iter(refusals.iter().map(|reply| &reply["error"]["kind"])), [&json!("input"); 6]);
    assert_eq!(refusals[5]["error"]["message"], "the request exceeds the limit of 1 MiB per request");
    assert_eq!((&read["length"], &read["result"]["pinned"]), (&json!(4), &json!(true)));
}
