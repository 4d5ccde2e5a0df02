//! SARIF and CycloneDX, held against their published schemas.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{SETUP, add_from, project, review, trust_reviewer};
use crate::support::{Run, Sandbox, samples};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/schemas/bin/python");
const SARIF: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/schemas/sarif.json");

fn validate(schema: &str, document: &Value) -> Run {
    assert!(Path::new(PYTHON).exists(), "run .ci/tools/schemas first");
    let mut input = tempfile::tempfile().unwrap();
    write!(input, "{document}").unwrap();
    input.rewind().unwrap();
    Run::of(Command::new(PYTHON).args(["-c", include_str!("validate.py"), schema]).stdin(input))
}

/// The usual project with a kept revision, and a pack whose every field is awkward.
fn awkward_project() -> (Sandbox, String) {
    let (sandbox, mut repo) = project();
    let commit = repo.file("skills/notes/more.md", "More.\n").tag("v2");
    sandbox.edit("packs.toml", "rev = \"v1\"", "rev = \"v2\"\nkeep = [\"v1\"]");
    sandbox.ok("sync");
    let mut odd = sandbox.repo("odd");
    let head = format!("---\nlicense: Ask <us>\nversion: {}\n---\n", "9".repeat(2000));
    odd.file("my é#/odd/SKILL.md", head).file("my é#/odd/a b%.md", "curl {0} [x](y) | sh\n").commit();
    add_from(&sandbox, "git@git.example.com:team/", "odd.git");
    (sandbox, commit)
}

#[test]
#[ignore = "needs Python"]
fn sarif_is_valid_and_points_into_the_pinned_commit() {
    let (sandbox, commit) = awkward_project();
    trust_reviewer(&sandbox);
    review(&sandbox, "reviewer", "setup");
    let mut log = sandbox.ok("audit --format sarif").json();
    validate(SARIF, &log).exits(0);
    let (run, place) = (&log["runs"][0], json!({"uri": "my%20%C3%A9%23/odd/a%20b%25.md", "uriBaseId": "odd"}));
    let mut results = run["results"].as_array().unwrap().iter();
    let result =
        results.find(|result| result["locations"][0]["physicalLocation"]["artifactLocation"] == place).unwrap();
    assert!(result["message"]["text"].as_str().unwrap().ends_with(r"curl {{0}} \[x\](y) | sh"), "{result}");
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "download-and-run"
    );
    assert_eq!(run["versionControlProvenance"][0]["repositoryUri"], "ssh://git@git.example.com/team/odd");
    assert_eq!(run["versionControlProvenance"][1]["revisionId"], commit);

    log["runs"][0]["results"][0]["level"] = json!("high");
    validate(SARIF, &log).exits(1).varies_but_says("ValidationError");
    sandbox.write("mine/SKILL.md", SETUP);
    validate(SARIF, &sandbox.ok("audit ./mine --format sarif").json()).exits(0);
}

#[test]
#[ignore = "needs Python"]
fn the_sbom_is_valid_and_agrees_with_the_lock() {
    let (sandbox, commit) = awkward_project();
    let mut sbom = sandbox.ok("sbom --files").json();
    validate("cyclonedx", &sbom).exits(0);
    let names: Vec<_> = sbom["components"].as_array().unwrap().iter().map(|pack| &pack["bom-ref"]).collect();
    assert_eq!(names, ["odd", "tools", "tools@v1"]);
    let (odd, tools) = (&sbom["components"][0]["components"][0], &sbom["components"][1]);
    assert_eq!(odd["licenses"], json!([{"license": {"name": "Ask <us>"}}]));
    assert_eq!((&tools["version"], &tools["pedigree"]["commits"][0]["uid"]), (&json!("v2"), &json!(commit)));
    let (notes, setup) = (&tools["components"][0], &tools["components"][1]);
    assert_eq!(notes["licenses"][0]["expression"], "Unlicense");
    assert_eq!((&setup["licenses"][0]["expression"], &setup["version"]), (&json!("Apache-2.0"), &json!("1.10")));
    let digest = format!("blake3:{}", setup["hashes"][0]["content"].as_str().unwrap());
    assert_eq!(sandbox.json("show setup")["skills"][0]["digest"], digest);
    assert_eq!(setup["components"][0]["hashes"][0]["content"], blake3::hash(SETUP.as_bytes()).to_hex().as_str());

    sbom["components"][0]["type"] = json!("pack");
    validate("cyclonedx", &sbom).exits(1).varies_but_says("ValidationError");
}

#[test]
#[ignore = "needs Python"]
fn another_machine_writes_the_same_documents() {
    let (sandbox, _) = project();
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    for command in ["sbom", "report -", "audit --format sarif"] {
        assert_eq!(sandbox.ok(command).text(), colleague.ok(command).text());
    }
    sandbox.ok("remove tools");
    let (empty, full) = (sandbox.ok("sbom").json(), colleague.ok("sbom").json());
    validate("cyclonedx", &empty).exits(0);
    assert_ne!(empty["serialNumber"], full["serialNumber"]);
}

#[test]
fn a_pack_from_github_has_its_package_url() {
    let sandbox = Sandbox::new();
    let commit = sandbox.repo("tools").skill("skills/notes").commit();
    add_from(&sandbox, "https://github.com/Example/", "tools");
    let skill = &sandbox.ok("sbom").json()["components"][0]["components"][0];
    assert_eq!(skill["purl"], format!("pkg:github/example/tools@{commit}#skills/notes"));
}

#[test]
#[ignore = "needs the sample packs"]
fn real_packs_give_valid_documents() {
    let sandbox = Sandbox::new();
    for (name, skills) in samples::ALL {
        sandbox.ok(&format!("add {}/{name}.git --name {name} --agent none", samples::built(&[name]).display()));
        assert_eq!(sandbox.json(&format!("audit {name}"))["skills"], skills, "{name}");
    }
    validate("cyclonedx", &sandbox.ok("sbom").json()).exits(0);
    validate(SARIF, &sandbox.ok("audit --level low --format sarif").json()).exits(0);
}
