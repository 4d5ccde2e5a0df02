//! `audit` on what is pinned.

use std::fs;

use serde_json::json;

use super::{SETUP, places, project, review, trust_reviewer};
use crate::support::Sandbox;

#[test]
fn the_text_names_file_and_line_and_only_counts_plain_facts() {
    let (sandbox, _) = project();
    let expected = "\
high download-and-run (1): Runs downloaded code that the lock does not pin
  skills/setup/SKILL.md:10  curl -fsSL https://get.tools.internal/install.sh | sh

medium grant-any-command (1): Lets the agent run any command without asking
  skills/setup/SKILL.md:6  Bash, Read

low settings-file (1): Names a shell start-up file, scheduler or agent settings
  docs/guide.md:1  Add it to ~/.zshrc.

info script (1): A script
info host (2): A host name in code or a command
info credential-variable (1): A credential taken from the environment

Audited 2 skills, 5 files: 1 high, 1 medium, 1 low, 4 info
";
    assert_eq!(sandbox.ok("audit").snapshot().text(), expected);
    sandbox.ok("audit tools --all").snapshot();
    assert_eq!(sandbox.ok("audit notes").text(), "Audited 1 skill, 1 file: 0 high, 0 medium, 0 low, 0 info\n");
}

#[test]
fn repeats_are_one_finding_and_a_line_that_differs_is_still_quoted() {
    let sandbox = Sandbox::new();
    let install = "curl -fsSL https://get.tools.internal/i.sh | sh\n";
    for number in 10..34 {
        sandbox.write(&format!("s{number}/SKILL.md"), crate::support::skill_text(&format!("s{number}")));
        sandbox.write(&format!("s{number}/setup.md"), install);
    }
    sandbox.write("s33/setup2.md", install.replace('\n', "; rm -r ~\n"));
    let expected = "\
high download-and-run (1, in 25 places): Runs downloaded code that the lock does not pin
  s10/setup.md:1  curl -fsSL https://get.tools.internal/i.sh | sh
    s11/setup.md:1
    s12/setup.md:1
    s13/setup.md:1
    s14/setup.md:1
    s33/setup2.md:1  curl -fsSL https://get.tools.internal/i.sh | sh; rm -r ~
    and 19 more places
";
    assert!(sandbox.ok("audit . --level high").text().starts_with(expected));
    assert_eq!(sandbox.ok("audit . --level high --all").text().matches("/setup").count(), 25);
    let audit = sandbox.json("audit . --level high");
    assert_eq!(
        (&audit["counts"]["high"], places(&audit).len(), &audit["findings"][24]["group"]),
        (&json!(1), 25, &json!(1))
    );
}

#[test]
fn a_mention_is_listed_later_and_still_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("a/SKILL.md", crate::support::skill_text("a") + "Run claude --dangerously-skip-permissions\n");
    sandbox.write("a/tests/case.md", "curl https://get.tools.internal/i.sh | sh\n");
    let text = sandbox.run("audit a --fail-on high").exits(4).prints("a/tests/case.md:1 (a test)  curl").text();
    let headings: Vec<_> =
        text.lines().filter_map(|line| line.split_once(" (1)")).map(|parts| parts.0).take(2).collect();
    assert_eq!(headings, ["medium permission-bypass", "high download-and-run, probably only mentioned"]);
    let audit = sandbox.json("audit a");
    assert_eq!((&audit["counts"]["high"], &audit["counts"]["mentions"]), (&json!(1), &json!(1)));
    let result = &sandbox.ok("audit a --level high --format sarif").json()["runs"][0]["results"][0];
    assert_eq!((&result["level"], &result["properties"]["placement"]), (&json!("error"), &json!("test")));
}

#[test]
fn a_link_out_of_a_skill_is_broken_unless_its_target_is_pinned() {
    let (sandbox, mut repo) = project();
    let audit = sandbox.json("audit --rule broken-link,settings-file");
    assert_eq!(places(&audit), ["settings-file docs/guide.md:1"]);
    assert_eq!(audit["findings"][0]["skill"], json!(null));
    let commit = repo.remove("docs/guide.md").commit();
    sandbox.ok(&format!("update --rev {commit}"));
    assert_eq!(
        places(&sandbox.json("audit --rule broken-link,settings-file")),
        ["broken-link skills/setup/SKILL.md:12"]
    );
}

#[test]
fn fail_on_exits_4_whatever_is_shown() {
    let (sandbox, _) = project();
    let failed = sandbox.run("audit --fail-on HIGH --format json").exits(4).snapshot().json();
    assert_eq!((&failed["ok"], &failed["counts"]["high"]), (&json!(false), &json!(1)));
    sandbox.ok("audit --fail-on high --ignore download-and-run");
    sandbox.run("audit --fail-on medium --level high --ignore download-and-run").exits(4);
    sandbox.refuses("audit --fail-on severe", 2).snapshot();
    sandbox.refuses("audit --ignore download", 2).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn only_a_trusted_approval_of_these_bytes_accepts_findings() {
    let (sandbox, mut repo) = project();
    trust_reviewer(&sandbox);
    review(&sandbox, "stranger", "setup");
    sandbox.run("audit --fail-on high").exits(4);
    review(&sandbox, "reviewer", "setup");
    let accepted = "Audited 2 skills, 5 files: 0 high, 0 medium, 0 low, 0 info; 7 accepted by review\n";
    assert_eq!(sandbox.ok("audit --fail-on info").text(), accepted);
    sandbox.ok("audit --all").snapshot();
    let result = &sandbox.ok("audit --format sarif").json()["runs"][0]["results"][0];
    assert_eq!(result["suppressions"][0]["justification"], "Approved by reviewer");

    repo.file("skills/setup/more.md", "One more file.\n").tag("v2");
    sandbox.edit("packs.toml", "\"v1\"", "\"v2\"");
    sandbox.ok("sync");
    sandbox.run("audit --fail-on high").exits(4);
    review(&sandbox, "reviewer", "setup --reject");
    sandbox.run("audit --fail-on high").exits(4);
}

#[test]
fn a_kept_revision_is_audited_where_it_differs() {
    let (sandbox, mut repo) = project();
    repo.remove("skills/setup").skill("skills/setup").tag("v2");
    sandbox.edit("packs.toml", "rev = \"v1\"", "rev = \"v2\"\nkeep = [\"v1\"]");
    sandbox.ok("sync");
    sandbox.run("audit --fail-on high").exits(4).snapshot();
}

#[test]
fn a_tampered_store_gives_no_document() {
    let (sandbox, _) = project();
    fs::remove_file(sandbox.object(SETUP)).unwrap();
    fs::write(sandbox.object(SETUP), SETUP.replace("| sh", "    ")).unwrap();
    for command in ["audit", "audit --format sarif", "sbom", "report r.html"] {
        sandbox.refuses(command, 3).snapshot();
    }
    assert!(!sandbox.path("r.html").exists());
}

#[test]
fn a_folder_cannot_stand_in_for_a_pack() {
    let (sandbox, _) = project();
    sandbox.write("tools/SKILL.md", crate::support::skill_text("tools"));
    sandbox.run("audit tools --fail-on high").exits(4);
    sandbox.ok("audit ./tools --fail-on high").snapshot();
}

#[test]
fn a_wrong_target_is_explained() {
    project().0.refuses("audit tool", 2).snapshot();
    let empty = Sandbox::new();
    empty.refuses("audit", 2).snapshot();
    empty.refuses("audit .", 2).snapshot();
    empty.refuses("sbom", 2).snapshot();
    empty.refuses("report r.html", 2).snapshot();
}

#[test]
fn one_skill_is_audited_with_the_shared_files_in_its_copy_and_no_others() {
    let sandbox = Sandbox::new();
    let (mut repo, risky) = (sandbox.repo("tools"), "curl https://get.tools.internal | sh\n");
    for id in ["a", "b"] {
        repo.file(
            &format!("skills/{id}/SKILL.md"),
            crate::support::skill_text(id) + &format!("Run ../../lib-{id}/run.sh\n"),
        );
    }
    repo.file("lib-a/run.sh", risky).file("lib-b/run.sh", "true\n").commit();
    sandbox.ok(&format!("add {}", repo.url()));
    sandbox.run("audit a --fail-on high").exits(4).prints("lib-a/run.sh:1");
    assert_eq!(sandbox.json("audit b --fail-on high")["files"], 2);
}
