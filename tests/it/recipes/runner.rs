//! As much of a GitHub runner as the workflow and the action use.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::team::sh;
use super::{entries, shipped, yaml};
use crate::support::{Run, Sandbox};

type Values = BTreeMap<String, String>;

/// One job. The machine's project folder is the workspace, already checked out.
pub struct Job {
    pub machine: Sandbox,
    pub env: Values,
    /// The folder that stands for `actions/cache`, with a store under each key.
    pub cache: PathBuf,
    /// What expressions can name.
    context: Values,
    to_save: Option<String>,
}

impl Job {
    pub fn new(machine: Sandbox) -> Self {
        let temp = machine.root.join("runner temp");
        fs::create_dir(&temp).unwrap();
        let files = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"];
        let folders = [
            ("RUNNER_TEMP", temp.clone()),
            ("GITHUB_WORKSPACE", machine.path("")),
            ("GITHUB_ACTION_PATH", shipped("")),
        ];
        let paths = files.map(|name| (name, temp.join(name))).into_iter().chain(folders);
        let mut env: Values = paths.map(|(name, path)| (name.to_owned(), path.display().to_string())).collect();
        env.extend([("CI".into(), "true".into()), ("PATH".into(), std::env::var("PATH").unwrap())]);
        Self { cache: machine.root.join("cache"), machine, env, context: Values::new(), to_save: None }
    }

    pub fn for_pull_request(machine: Sandbox) -> Self {
        let mut job = Self::new(machine);
        job.env.insert("GITHUB_BASE_REF".into(), "main".into());
        job
    }

    /// Runs the shipped workflow, giving the action `inputs` and by default the binary under test.
    pub fn run(&mut self, inputs: &[(&str, &str)]) -> Run {
        let (workflow, action) = (yaml("recipes/github-actions.yml"), yaml("action.yml"));
        let defaults = action["inputs"].as_object().unwrap().iter();
        let defaults = defaults.map(|(name, input)| (name.as_str(), input["default"].as_str().unwrap()));
        let given = defaults.chain([("binary", env!("CARGO_BIN_EXE_skillhold"))]).chain(inputs.iter().copied());
        self.context = given.map(|(name, value)| (format!("inputs.{name}"), value.to_owned())).collect();

        let mut log = Run { code: Some(0), ..Run::default() };
        for step in workflow["jobs"]["skills"]["steps"].as_array().unwrap() {
            match step["uses"].as_str() {
                Some(uses) if uses.starts_with("actions/checkout@") => assert_eq!(step["with"]["fetch-depth"], 0),
                Some(_) => action["runs"]["steps"].as_array().unwrap().iter().for_each(|own| self.step(own, &mut log)),
                None => self.step(step, &mut log),
            }
        }
        if let Some(save) = self.to_save.take().filter(|_| log.code == Some(0)) {
            sh(&self.machine, &save);
        }
        log
    }

    pub fn summary(&self) -> String {
        fs::read_to_string(&self.env["GITHUB_STEP_SUMMARY"]).unwrap_or_default()
    }

    fn step(&mut self, step: &Value, log: &mut Run) {
        if log.code != Some(0) || step["if"].as_str().is_some_and(|condition| !self.holds(condition)) {
            return;
        }
        let Some(script) = step["run"].as_str() else { return self.restore_cache(step) };
        assert!(!script.contains("${{"), "an expression is put into a shell step: {script}");
        let mut command = self.machine.program("bash");
        command.env_remove("SKILLHOLD_STORE").envs(&self.env).args(["--norc", "-eo", "pipefail", "-c", script]);
        let run = Run::of(command.envs(entries(&step["env"]).map(|(name, value)| (name, self.expand(value)))));
        log.code = run.code;
        log.stdout.extend(run.stdout);
        log.stderr.push_str(&run.stderr);

        let pair = |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).unwrap();
        self.env.extend(self.drain("GITHUB_ENV").lines().map(pair));
        for (name, value) in self.drain("GITHUB_OUTPUT").lines().map(pair) {
            self.context.insert(format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), value);
        }
        for folder in self.drain("GITHUB_PATH").lines() {
            self.env.insert("PATH".into(), format!("{folder}:{}", self.env["PATH"]));
        }
    }

    fn restore_cache(&mut self, step: &Value) {
        assert!(step["uses"].as_str().unwrap().starts_with("actions/cache@"));
        let [path, key] = ["path", "key"].map(|name| self.expand(step["with"][name].as_str().unwrap()));
        let (folder, saved) = (self.cache.display(), self.cache.join(&key));
        if saved.exists() {
            sh(&self.machine, &format!("cp -r '{folder}/{key}' '{path}'"));
        } else {
            self.to_save = Some(format!("mkdir -p '{folder}'; cp -r '{path}' '{folder}/{key}'"));
        }
    }

    fn drain(&self, file: &str) -> String {
        let text = fs::read_to_string(&self.env[file]).unwrap_or_default();
        fs::write(&self.env[file], "").unwrap();
        text
    }

    fn value(&self, name: &str) -> &str {
        self.context.get(name).map_or("", String::as_str)
    }

    /// Text that may end in one expression.
    fn expand(&self, text: &str) -> String {
        let Some((start, rest)) = text.split_once("${{ ") else { return text.to_owned() };
        format!("{start}{}", self.value(rest.strip_suffix(" }}").unwrap()))
    }

    fn holds(&self, condition: &str) -> bool {
        match condition.split(' ').collect::<Vec<_>>()[..] {
            [name, "==", text] => self.value(name) == text.trim_matches('\''),
            [name, "!=", text] => self.value(name) != text.trim_matches('\''),
            _ => panic!("this runner cannot judge `{condition}`"),
        }
    }
}
