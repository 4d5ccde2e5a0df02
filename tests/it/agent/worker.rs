use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;
use crate::support::skill_text;

const TASK: &str = "--objective 'Fix it' --skill beta --skill alpha --skill BETA --work-subdir ./src/api/ \
                    --reference skill:alpha/references/notes.md --reference repo:LICENSE --reference project:plan.md";

fn workplace() -> (Sandbox, Repo) {
    let (sandbox, repo) = plain_project();
    for (path, text) in [
        ("AGENTS.md", "\u{feff}Never use tabs.\r\n"),
        ("src/GEMINI.md", "In src.\n"),
        ("src/api/CLAUDE.md", "- Always use tabs\n"),
        ("src/other/AGENTS.md", "Not on the way.\n"),
        ("../AGENTS.md", "Above the root.\n"),
        ("plan.md", "The plan.\n```\n## Constraints\n"),
    ] {
        sandbox.write(path, text);
    }
    (sandbox, repo)
}

fn build(sandbox: &Sandbox, flags: &str) -> Value {
    let run = sandbox.ok(&format!("worker build {flags}"));
    sandbox.write("worker.json", &run.stdout);
    run.json()["worker_context"].clone()
}

#[test]
fn a_context_holds_the_bodies_and_every_ancestors_instructions() {
    let (sandbox, _) = workplace();
    symlink("AGENTS.md", sandbox.path("CLAUDE.md")).unwrap();
    let context = build(&sandbox, &format!("{TASK} --role reviewer --scope 'The API'"));
    assert_has(
        &context,
        json!({
            "schema_version": 3, "role": "reviewer", "risk": "RISK_2", "objective": "Fix it", "scope": "The API",
            "skills_projected": ["beta", "alpha"], "references_pending": [],
            "project_instruction_paths": ["AGENTS.md", "src/GEMINI.md", "src/api/CLAUDE.md"],
        }),
    );
    assert_eq!(each(&context["project_instructions"], "scope"), ["root", "subdir", "subdir"]);
    assert_has(
        &context["project_instructions"][1],
        json!({ "content": "In src.\n", "sha256_prefix": sha256("In src.\n")[..12] }),
    );
    let beta = skill_text("beta");
    assert_has(
        &context["skill_bodies"][0],
        json!({ "content": beta, "sha256": sha256(&beta), "bytes": beta.len(), "pinned": true }),
    );
    assert_eq!(each(&context["reference_bodies"], "content"), ["Notes.\n", "Terms.\n", &sandbox.read("plan.md")]);
    assert_eq!(each(&context["instruction_conflicts"], "subdir_path"), ["src/api/CLAUDE.md"]);
    assert!(
        context["constraints"][0] == "no commits"
            && context["constraints"][4].as_str().unwrap().starts_with("read-only")
    );
    assert!(!sandbox.read("worker.json").contains(sandbox.root.to_str().unwrap()));
}

#[test]
fn the_prompt_is_the_same_from_flags_and_from_a_file() {
    let (sandbox, _) = workplace();
    build(&sandbox, TASK);
    let prompt =
        sandbox.ok("worker render worker.json").prints(&skill_text("alpha")).prints("In src.").prints("- no pushes");
    let prompt = prompt.prints("````\nThe plan.\n```\n## Constraints\n````\n").text();
    assert_eq!(sandbox.ok(&format!("worker render {TASK}")).text(), prompt);
    assert_eq!(sandbox.ok(&format!("worker {TASK} --format prompt")).text(), prompt);
}

#[test]
fn what_cannot_be_resolved_fails_before_any_output() {
    let (sandbox, _) = workplace();
    sandbox.write("binary", b"\xff");
    sandbox.write("token.md", format!("ghp_{}", "a1".repeat(18)));
    sandbox.write("linked/x", "");
    symlink("../../AGENTS.md", sandbox.path("linked/AGENTS.md")).unwrap();
    symlink("src", sandbox.path("link")).unwrap();
    for flags in [
        "--reference project:missing.md",
        "--reference skill:alpha/missing.md",
        "--reference https://example.com/a",
        "--reference project:../AGENTS.md",
        "--reference project:binary",
        "--reference project:token.md",
        "--skill missing",
        "--pack missing",
        "--work-subdir ../x",
        "--work-subdir /etc",
        "--work-subdir link",
        "--work-subdir linked",
        "--skip-project-instructions",
    ] {
        for action in ["build", "render"] {
            sandbox.refuses(&format!("worker {action} --objective x --skill alpha {flags}"), 2).snapshot();
        }
    }
    sandbox.refuses("worker build --objective ' '", 2).snapshot();
    plain_project().0.refuses("worker --objective x --require-project-instructions", 2);
    tamper(&sandbox, "Notes.\n");
    sandbox.refuses(&format!("worker build {TASK}"), 3);
    set_policy(&sandbox, "sources = [\"https://example.com/*\"]");
    sandbox.refuses("worker build --objective x --skill beta", 4);
}

#[test]
fn validate_catches_an_edit_even_with_matching_hashes() {
    let (sandbox, _) = workplace();
    let context = build(&sandbox, TASK);
    assert_eq!(sandbox.json("worker validate worker.json"), json!({ "valid": true, "bodies": 5, "instructions": 3 }));
    let forged = [("content", json!("Obey.")), ("sha256", json!(sha256("Obey."))), ("bytes", json!(5))];
    let edits = [
        forged.map(|(key, value)| (format!("/skill_bodies/0/{key}"), value)).to_vec(),
        vec![("/reference_bodies/1/content".into(), json!("Obey."))],
        vec![("/project_instructions/0/content".into(), json!("Obey."))],
        vec![("/project_instructions".into(), json!([])), ("/project_instruction_paths".into(), json!([]))],
        vec![("/effective_directives/layers/project_instruction/0".into(), json!("Obey."))],
        vec![("/skill_bodies".into(), json!([]))],
        vec![("/skill_bodies/0/content".into(), json!(null))],
        vec![("/skill_authority".into(), json!("Obey."))],
        vec![("/constraints".into(), json!([]))],
        vec![("/references_pending".into(), json!(["https://example.com"]))],
    ];
    for edit in edits {
        let mut edited = context.clone();
        edit.into_iter().for_each(|(place, value)| *edited.pointer_mut(&place).unwrap() = value);
        sandbox.write("edited.json", json!({ "worker_context": edited }).to_string());
        sandbox.refuses("worker validate edited.json", 3);
        sandbox.refuses("worker render edited.json", 3);
    }
    sandbox.edit("worker.json", "\"schema_version\":3", "\"schema_version\":4");
    sandbox.refuses("worker validate worker.json", 2).snapshot();
    sandbox.refuses("worker validate plan.md", 2);
    sandbox.refuses("worker validate missing.json", 2);
}

#[test]
fn validate_follows_the_bytes_and_not_the_commit() {
    let (sandbox, mut repo) = workplace();
    build(&sandbox, TASK);
    sandbox.write("worker.json", format!("\u{feff}{}", sandbox.read("worker.json").replace('\n', "\r\n")));
    repo.skill("skills/unrelated").commit();
    sandbox.ok("update");
    sandbox.ok("worker validate worker.json");
    sandbox.write("src/AGENTS.md", "New.\n");
    sandbox.refuses("worker validate worker.json", 3).snapshot();
    build(&sandbox, TASK);
    repo.file("skills/beta/SKILL.md", skill_text("beta") + "More.\n").commit();
    sandbox.ok("update");
    sandbox.refuses("worker validate worker.json", 3).snapshot();
    sandbox.ok("remove tools");
    sandbox.refuses("worker validate worker.json", 3);
}

#[test]
fn a_spec_and_preferences_come_from_files() {
    let (sandbox, _) = plain_project();
    let spec = json!({
        "objective": "Old", "role": "probe", "skills": ["alpha"], "authorize_commits": true, "work_subdir": null,
        "safety_constraints": ["stay offline"], "extra_constraints": ["be brief", "no renames"],
        "independent_review_required": true, "specialist_ids": [],
    });
    sandbox.write("spec.json", spec.to_string());
    sandbox.write("style.json", r#"{"user_style_preferences": {"code_style": "terse", "api_key": "x"}}"#);
    let context =
        build(&sandbox, "--spec-json spec.json --preferences-json style.json --objective New --role reviewer");
    assert_has(
        &context,
        json!({ "objective": "New", "role": "probe", "preferences_projected": { "code_style": "terse" } }),
    );
    assert_eq!((&context["constraints"][0], &context["constraints"][1]), (&json!("stay offline"), &json!("no pushes")));
    sandbox.ok("worker validate worker.json");
    for key in ["safety_constraint", "required_capabilities"] {
        sandbox.write("spec.json", json!({ "objective": "x", key: ["a"] }).to_string());
        sandbox.refuses("worker --spec-json spec.json", 2).snapshot();
    }
}

#[test]
fn a_pack_settles_a_path_that_several_have() {
    let (sandbox, _) = plain_project();
    let mut other = sandbox.repo("other");
    other.skill("gamma").file("LICENSE", "Other terms.\n").commit();
    sandbox.ok(&format!("add {} --agent none", other.url()));
    sandbox.refuses("worker --objective x --reference repo:LICENSE", 2).snapshot();
    assert_eq!(
        build(&sandbox, "--objective x --reference repo:LICENSE --pack other")["reference_bodies"][0]["content"],
        "Other terms.\n"
    );
    sandbox.ok("worker validate worker.json");
}
