//! `search` and `context`.

use crate::support::{Sandbox, overwrite};

mod context;
mod find;
mod index;
mod quality;

fn skill(name: &str, head: &str, body: &str) -> String {
    format!("---\nname: {name}\n{head}\n---\n# {name}\n\n{body}\n")
}

fn scanpy() -> String {
    let body = "Load the counts first.\n\n## Quick start\nUse Leiden.\n\n## Pitfalls\nNormalise before plotting.";
    skill("scanpy", "description: Single-cell RNA analysis, clustering and marker genes\nallowed-tools: Read", body)
}

/// A project with the packs `lab` (category `science`) and `office`.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let (mut lab, mut office) = (sandbox.repo("lab"), sandbox.repo("office"));
    let learn = skill("scikit-learn", "description: Machine learning models", "Covers clustering and regression.");
    lab.file("scanpy/SKILL.md", scanpy()).file("scikit-learn/SKILL.md", learn).commit();
    let slides = "description: Design presentations for a meeting\ntriggers:\n  - pitch deck\n  - 幻灯片";
    let invoices = skill("invoices", "description: Write a facture for a café", "Group them by clustering dates.");
    office
        .file("slides/SKILL.md", skill("slides", slides, "One idea each."))
        .file("invoices/SKILL.md", invoices)
        .commit();
    sandbox.ok(&format!("add {} --category science --agent none", lab.url()));
    sandbox.ok(&format!("add {} --agent none", office.url()));
    sandbox
}

/// The ids of the skills that a command gives.
#[track_caller]
fn ids(sandbox: &Sandbox, args: &str) -> Vec<String> {
    let found = sandbox.json(args);
    found["skills"].as_array().unwrap().iter().map(|skill| skill["id"].as_str().unwrap().to_owned()).collect()
}

/// Changes a word of the stored `SKILL.md` of scanpy.
fn damage_scanpy(sandbox: &Sandbox) {
    overwrite(&sandbox.object(scanpy()), scanpy().replace("marker", "poison"));
}
