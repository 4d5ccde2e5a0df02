//! The quality targets, on three sample packs and their model-labelled queries.

use std::path::Path;

use super::ids;
use crate::support::{Run, Sandbox};

#[test]
#[ignore = "builds 260 MB of sample packs from ../shared; run it with --ignored"]
fn the_samples_meet_the_targets() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/packs");
    let sandbox = Sandbox::new();
    for name in ["scientific-agent-skills", "agents", "marketingskills"] {
        let repo = sandbox.root.join(format!("repos/{name}.git"));
        Run::of(sandbox.program(samples.join("make-repo")).arg(name).arg(&repo)).exits(0);
        Run::of(sandbox.command("add --agent none").arg(&repo)).exits(0);
    }
    let (mut found, mut chosen, mut silent) = (Vec::new(), Vec::new(), Vec::new());
    for line in std::fs::read_to_string(samples.join("queries.tsv")).unwrap().lines().skip(1) {
        let [_, query, answers] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        let given = |command: &str| ids(&sandbox, &format!("{command} {}", shlex::try_quote(query).unwrap()));
        let is_right = |ids: Vec<String>| ids.iter().any(|id| answers.split(',').any(|answer| answer == id));
        if answers.is_empty() {
            silent.push(given("context").is_empty());
        } else {
            found.push(is_right(given("search --limit 5")));
            chosen.push(is_right(given("context")));
        }
    }
    let percent = |what: &str, outcomes: &[bool]| {
        let good = outcomes.iter().filter(|good| **good).count();
        println!("{what}: {good} of {}", outcomes.len());
        100 * good / outcomes.len()
    };
    let found = percent("search has an answer in the top five", &found);
    let chosen = percent("context chooses an answer", &chosen);
    let silent = percent("context chooses nothing for an unrelated task", &silent);
    assert!(found >= 75 && chosen >= 50 && silent >= 80);
}
