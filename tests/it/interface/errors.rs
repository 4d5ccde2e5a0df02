//! Errors, as a program reads them.

use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

#[track_caller]
fn error_of(run: &Run) -> Value {
    serde_json::from_str::<Value>(&run.stderr).unwrap()["error"].take()
}

#[test]
fn an_error_is_one_json_object() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("alpha").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    assert_eq!(
        error_of(&sandbox.refuses("show alpah --format json", 2)),
        json!({ "kind": "input", "message": "there is no skill `alpah`", "hint": "did you mean `alpha`?" })
    );
    std::fs::remove_dir_all(sandbox.path(".agents/skills/alpha")).unwrap();
    let run = sandbox.run("verify --format json").exits(3);
    assert_eq!(
        error_of(&run),
        json!({ "kind": "mismatch", "message": "found 1 problem", "hint": "run `skillhold sync`" })
    );
    assert_eq!(run.json()["problems"][0]["hint"], "run `skillhold sync`");
}

#[test]
fn so_is_a_usage_error_wherever_the_format_is_named() {
    let sandbox = Sandbox::new();
    let expected = json!({ "kind": "input", "message": "unexpected argument '--zzz' found", "hint": "run with --help to see the usage" });
    for args in ["--format json verify --zzz", "verify --zzz --format JSON", "verify --zzz --format=json"] {
        assert_eq!(error_of(&sandbox.refuses(args, 2)), expected, "{args}");
    }
    let run = Run::of(sandbox.command("verify --zzz").env("SKILLHOLD_FORMAT", "json")).exits(2);
    assert_eq!(error_of(&run), expected);
    assert_eq!(error_of(&sandbox.refuses("--format json", 2))["kind"], "input");
    assert!(sandbox.refuses("verify --zzz -- --format json", 2).stderr.starts_with("error: "));
    assert_eq!(sandbox.ok("--format json --help").stderr, "");
}

#[test]
fn a_message_names_its_subject_once() {
    let sandbox = Sandbox::new();
    let plain = sandbox.root.join("plain");
    std::fs::create_dir(&plain).unwrap();
    sandbox.write("packs.toml", format!("[packs.mine]\ngit = '{}'\n", plain.display()));
    let error = error_of(&sandbox.run("sync -q --format json"));
    assert_eq!(error["message"].as_str().unwrap().matches(plain.to_str().unwrap()).count(), 1, "{error}");
}
