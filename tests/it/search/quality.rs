//! The quality targets, on three sample packs and their model-labelled queries.

use crate::support::{Run, Sandbox, samples};

/// The answers are names of folders, which are not always ids.
fn folders(sandbox: &Sandbox, args: &str) -> Vec<String> {
    let folder = |skill: &serde_json::Value| skill["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    sandbox.json(args)["skills"].as_array().unwrap().iter().map(folder).collect()
}

#[test]
#[ignore = "needs the sample packs"]
fn real_packs_meet_the_search_and_context_targets() {
    let packs = ["scientific-agent-skills", "agents", "marketingskills"];
    let (folder, sandbox) = (samples::built(&packs), Sandbox::new());
    for name in packs {
        Run::of(sandbox.command("add --agent none").arg(folder.join(format!("{name}.git")))).exits(0);
    }
    let (mut found, mut chosen, mut silent) = (Vec::new(), Vec::new(), Vec::new());
    for line in std::fs::read_to_string(samples::source().join("queries.tsv")).unwrap().lines().skip(1) {
        let [_, query, answers] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        let given = |command: &str| folders(&sandbox, &format!("{command} {}", shlex::try_quote(query).unwrap()));
        let is_right = |folders: Vec<String>| answers.split(',').any(|answer| folders.iter().any(|f| f == answer));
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
    assert!(found >= 75 && chosen >= 45 && silent >= 80);
}
