use std::fs;

use super::*;
use crate::base::error::ErrorKind;
use crate::base::events::Silent;
use crate::fetch::memory::MemorySource;
use crate::model::{GitId, Grant};
use crate::project::Settings;
use crate::resolve::Target;

struct PlanFixture {
    dir: tempfile::TempDir,
    source: MemorySource,
}

impl PlanFixture {
    /// A project that has synced one skill, with this frontmatter and these keys.
    fn synced(frontmatter: &str, keys: &str) -> Self {
        let mut bench = Self { dir: tempfile::tempdir().unwrap(), source: MemorySource::default() };
        fs::create_dir(bench.dir.path().join("project")).unwrap();
        bench.write_manifest("kit", keys);
        bench.commit(frontmatter, "");
        bench.plan(None).apply(&Silent).unwrap();
        bench
    }

    fn write_manifest(&self, name: &str, keys: &str) {
        let text = format!("[packs.{name}]\ngit = '{}'\n{keys}\n", MemorySource::URL);
        fs::write(self.dir.path().join("project/packs.toml"), text).unwrap();
    }

    fn commit(&mut self, frontmatter: &str, script: &str) -> GitId {
        self.source.commit(&[("a/SKILL.md", &format!("---\nname: a\n{frontmatter}\n---\n")), ("a/run.sh", script)])
    }

    fn plan(&self, commit: Option<GitId>) -> Plan {
        let [start, store, state] = ["project", "store", "state"].map(|name| self.dir.path().join(name));
        let settings = Settings { start, store, state: Some(state), ..Settings::default() };
        let transaction = Transaction::begin(settings, LockReading::AsWritten, &Silent).unwrap();
        let plan = transaction.plan(&Silent, |fetcher, intent| {
            fetcher.connect(&MemorySource::source(), self.source.clone());
            intent
                .request
                .targets
                .extend(commit.map(|_| ("kit".parse().unwrap(), Target { commit, ..Target::default() })));
            Ok(())
        });
        plan.unwrap()
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.path().join("project").join(path)).unwrap_or_default()
    }
}

fn asked(plan: &Plan) -> Vec<(Grant, String)> {
    let grants = plan.questions().iter().flat_map(|question| match question {
        Question::Grants { grants, .. } => grants.clone(),
        _ => Vec::new(),
    });
    grants.map(|grant| (grant.grant, grant.details.join(" "))).collect()
}

#[test]
fn a_plan_writes_nothing_until_it_is_applied() {
    let mut bench = PlanFixture::synced("", "");
    let (lock, commit) = (bench.read("packs.lock"), bench.commit("", "new"));
    let plan = bench.plan(Some(commit));
    assert_eq!(plan.packs()[0].changed, ["a".parse().unwrap()]);
    assert_eq!((bench.read("packs.lock"), bench.read(".agents/skills/a/run.sh")), (lock, String::new()));
    let planned = plan.lock();
    plan.apply(&Silent).unwrap();
    assert_eq!((Some(bench.read("packs.lock")), &*bench.read(".agents/skills/a/run.sh")), (planned, "new"));
}

#[test]
fn a_wider_grant_needs_an_answer() {
    let mut bench = PlanFixture::synced("allowed-tools: Bash(ls)", "allow = ['tools']");
    let same = bench.commit("allowed-tools: Bash(ls)", "other");
    assert_eq!(asked(&bench.plan(Some(same))), []);
    let wider = bench.commit("allowed-tools: Bash", "");
    assert_eq!(bench.plan(Some(wider)).apply(&Silent).unwrap_err().kind(), ErrorKind::Policy);
    let mut plan = bench.plan(Some(wider));
    assert_eq!(asked(&plan), [(Grant::Tools, "Bash".to_owned())]);
    plan.agree(&plan.questions()[0].clone());
    plan.apply(&Silent).unwrap();
    assert!(bench.read(".agents/skills/a/SKILL.md").contains("allowed-tools: Bash\n"));
}

#[test]
fn consent_to_a_hook_covers_every_file() {
    let mut bench = PlanFixture::synced("hooks: {Stop: [x]}", "allow = ['hooks']");
    let commit = bench.commit("hooks: {Stop: [x]}", "other");
    assert_eq!(asked(&bench.plan(Some(commit)))[0].0, Grant::Hooks);
}

#[test]
fn a_later_allow_does_not_release_a_grant_that_nobody_saw() {
    let mut bench = PlanFixture::synced("", "");
    let commit = bench.commit("hooks: {Stop: [x]}", "");
    bench.plan(Some(commit)).apply(&Silent).unwrap();
    bench.write_manifest("kit", "allow = ['all']");
    assert_eq!(bench.plan(None).apply(&Silent).unwrap().installed.held_back.len(), 1);
}

#[test]
fn a_renamed_table_keeps_its_pin() {
    let mut bench = PlanFixture::synced("", "");
    bench.commit("", "new");
    bench.write_manifest("team", "");
    let packs = bench.plan(None).packs();
    assert_eq!((packs.len(), packs[0].name.as_str(), packs[0].commit), (1, "team", packs[0].previous));
}
