//! Many projects: bans, `--recursive`, updates by a bot, baselines and the air gap.

use crate::support::{Repo, Sandbox};

mod air_gap;
mod baselines;
mod bots;
mod incidents;

/// The repository `name`, with these skills at the tag `v1.0.0`.
fn kit(sandbox: &Sandbox, name: &str, skills: &[&str]) -> Repo {
    let mut repo = sandbox.repo(name);
    for skill in skills {
        repo.skill(&format!("skills/{skill}"));
    }
    repo.tag("v1.0.0");
    repo
}

fn with_tools(name: &str, tools: &str) -> String {
    format!("---\nname: {name}\ndescription: Acts.\nallowed-tools: {tools}\n---\n")
}

fn append(sandbox: &Sandbox, path: &str, more: &str) {
    sandbox.write(path, sandbox.read(path) + more);
}

fn has_copy(sandbox: &Sandbox, id: &str) -> bool {
    sandbox.path(".agents/skills").join(id).exists()
}
