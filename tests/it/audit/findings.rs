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
  docs/guide.md:1  .zshrc

info script (1): A script
info host (2): A host that code or commands name
info credential-variable (1): A credential taken from the environment

Audited 2 skills, 5 files: 1 high, 1 medium, 1 low, 4 info
";
    assert_eq!(sandbox.ok("audit").snapshot().text(), expected);
    sandbox.ok("audit tools --all").snapshot();
    assert_eq!(sandbox.ok("audit notes").text(), "Audited 1 skill, 1 file: 0 high, 0 medium, 0 low, 0 info\n");
}

#[test]
fn a_link_out_of_a_skill_is_broken_unless_its_target_is_pinned() {
    let (sandbox, _) = project();
    let audit = sandbox.json("audit --rule broken-link,settings-file");
    assert_eq!(places(&audit), ["settings-file docs/guide.md:1"]);
    assert_eq!(audit["findings"][0]["skill"], json!(null));
    sandbox.edit("packs.toml", "include = ", "# include = ");
    sandbox.ok("sync");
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
