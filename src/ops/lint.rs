//! `lint`: adds an author's folder to a scratch project, and says what that did and what would break.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde::Serialize;

use crate::audit::{self, Rule, Severity};
use crate::base::error::{Error, IoContext, Result};
use crate::base::events::Silent;
use crate::base::text;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::model::{PackName, RelPath, SKILL_FILE, SkillId};
use crate::plan::{LockReading, Outcome, Transaction};
use crate::project::{MANIFEST_FILE, PackSpec, Settings};
use crate::report::Remark;
use crate::resolve::{self, Gap, GapKind, Offer};
use crate::skill::budget::{BUDGETS, Budget, Listed};
use crate::source::{LocalPath, Source};

/// What `add` would make of a folder.
#[derive(Debug, Serialize)]
pub struct Lint {
    /// The skills that it would pin.
    pub skills: Vec<LintedSkill>,
    /// What they take of each agent's prompt.
    pub costs: Vec<Cost>,
    /// By level, file and line.
    pub findings: Vec<Remark>,
}

/// A skill that `add` would pin.
#[derive(Debug, Serialize)]
pub struct LintedSkill {
    /// Its id.
    pub id: SkillId,
    /// Its folder.
    pub path: RelPath,
    /// Whether it gets a copy without consent.
    pub copied: bool,
    /// How many files from outside it that copy holds.
    pub carried: usize,
}

/// The size of the pack's list of skills in one agent's prompt, in characters.
#[derive(Debug, Serialize)]
pub struct Cost {
    /// The agent.
    pub agent: &'static str,
    /// What the pack takes.
    pub characters: usize,
    /// What the agent has for all of a user's skills, if it sets a limit.
    pub room: Option<usize>,
}

/// Lints `folder`. Nothing is written but a temporary folder, and no project, store or policy is read.
pub fn lint(folder: &Path) -> Result<Lint> {
    let real = dunce::canonicalize(folder).ok().filter(|real| real.is_dir()).ok_or_else(|| {
        Error::input(format!("{} is not a directory", text::path(folder)))
            .hint("name the directory of a skill or a pack")
    })?;
    let scratch = tempfile::tempdir().at("write to", &std::env::temp_dir())?;
    let (outcome, mut findings) = add(&real, scratch.path())?;
    let (mut skills, mut listed) = (Vec::new(), Vec::new());
    for skill in Catalog::new(&outcome.project).pins()?.into_iter().flat_map(Pin::skills) {
        let (files, copied) = (skill.files()?, skill.has_allowed_copy());
        let carried = skill.armed_files()?.tree().entries().len() - files.tree().entries().len();
        listed.push((skill, Listed::of(&files.read(SKILL_FILE)?)));
        skills.push(LintedSkill { id: skill.id.clone(), path: skill.locked.path.clone(), copied, carried });
        let renames = &skill.pin.pack.choice.rename;
        if renames.values().any(|id| id == skill.id) {
            let message = format!("its name is already in use, so it would be installed as `{}`", skill.id);
            findings.push(remark(Severity::High, "name-taken", skill_file(skill.locked.path.as_str()), 1, message));
        }
    }
    let mut seen = HashSet::new();
    findings.extend(outcome.gaps.iter().filter(|gap| seen.insert((&gap.site.file, &gap.site.target))).map(of_gap));
    findings.extend(audited(&outcome, &skills)?);
    let costs = BUDGETS.iter().map(|budget| cost(budget, &listed, &mut findings)).collect();
    findings.sort_by(|a, b| (b.level, &a.path, a.line, a.rule).cmp(&(a.level, &b.path, b.line, b.rule)));
    let typed = folder.to_string_lossy();
    let prefix = typed.strip_prefix("./").unwrap_or(&typed).trim_end_matches('/');
    for found in findings.iter_mut().filter(|_| !matches!(prefix, "" | ".")) {
        found.path = format!("{prefix}/{}", found.path);
    }
    Ok(Lint { skills, costs, findings })
}

fn remark(level: Severity, rule: &'static str, path: String, line: usize, message: String) -> Remark {
    Remark { level, rule, path, line, message: text::line(&message).into_owned() }
}

fn skill_file(folder: &str) -> String {
    if folder == "." { SKILL_FILE.to_owned() } else { format!("{folder}/{SKILL_FILE}") }
}

/// Plans to pin `folder` in a project at `scratch`. Also gives a finding for each skill that is left out.
fn add(folder: &Path, scratch: &Path) -> Result<(Outcome, Vec<Remark>)> {
    // Without a manifest of its own, a project above it would be found.
    std::fs::write(scratch.join(MANIFEST_FILE), "agents = []\n").at("write to", scratch)?;
    let settings = Settings { start: scratch.into(), store: scratch.join("store"), ..Settings::default() };
    let (source, mut findings) = (Source::Folder(LocalPath::of(folder)?), Vec::new());
    let mut expected = BTreeSet::new();
    let plan = Transaction::begin(settings, LockReading::AsWritten, &Silent)?.plan(&Silent, |fetcher, intent| {
        fetcher.allow_outside(true);
        let name: PackName = source.name().parse().or_else(|_| "pack".parse())?;
        let mut ingest = fetcher.open(&source, fetcher.resolve(&source, None)?.commit, None)?;
        let mut spec = PackSpec::new(source.clone());
        let offers = resolve::offers(&mut ingest, &name, None).map_err(|error| {
            error.hint("a skill is a directory with a SKILL.md; name one, or a directory that contains some")
        })?;
        for Offer { path, passed_over, .. } in offers {
            let mut refusal = || path.parse().and_then(|path| ingest.listing(&[path], &BTreeSet::new())).err();
            if let Some(why) = passed_over {
                findings.push(remark(
                    Severity::Low,
                    "skipped",
                    skill_file(&path),
                    1,
                    format!("`add` would skip it: {why}"),
                ));
            } else if let Some(error) = refusal() {
                let message = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
                findings.push(remark(Severity::High, "cannot-pin", skill_file(&path), 1, message));
                spec.choice.exclude.insert(format!("/{path}"));
            } else {
                expected.insert(path);
            }
        }
        intent.request.manifest.packs.extend((!expected.is_empty()).then_some((name, spec)));
        intent.chores.no_install = true;
        Ok(())
    })?;
    let outcome = plan.dry_run();
    for path in outcome.project.lock.packs.values().flat_map(|pack| pack.pin.paths()) {
        expected.remove(path.as_str());
    }
    let lost = |path: &String| remark(Severity::High, "cannot-pin", skill_file(path), 1, "it cannot be pinned".into());
    findings.extend(expected.iter().map(lost));
    Ok((outcome, findings))
}

fn of_gap(Gap { site, .. }: &Gap) -> Remark {
    let (level, rule, what) = match site.kind {
        GapKind::Unchosen => (Severity::High, "missing-skill", "is a skill that would not be installed"),
        GapKind::OddId => (Severity::High, "odd-id", "has an id that cannot be used in a path"),
        GapKind::TooLarge => {
            (Severity::High, "too-large", "exceeds the limit on outside files in a copy (4 MiB, 1,000 files)")
        }
        GapKind::NotCarried => (Severity::High, "not-carried", "cannot be included in the skill's copy"),
        GapKind::HomePath => (
            Severity::Medium,
            "home-path",
            "is in the home directory, but a project installs the skill inside the project",
        ),
        GapKind::Outside => (Severity::Medium, "outside-skill", "is outside the skill, where its copy cannot reach"),
        GapKind::PluginRoot => (Severity::Medium, "plugin-root", "is set only when the plugin is installed whole"),
        GapKind::PluginName => (Severity::Low, "plugin-name", "has that name only when the plugin is installed whole"),
        GapKind::PluginPart => {
            let message =
                format!("its {} are installed only with the whole plugin", site.target.replace("bin/", "programs"));
            return remark(Severity::Low, "plugin-part", site.file.clone(), site.line, message);
        }
    };
    remark(level, rule, site.file.clone(), site.line, format!("`{}` {what}", site.target))
}

/// What the audit finds that is the author's to mend, or that will alarm a reviewer.
fn audited(outcome: &Outcome, skills: &[LintedSkill]) -> Result<Vec<Remark>> {
    let explained: HashSet<_> = outcome.gaps.iter().map(|gap| (gap.site.file.clone(), gap.site.line)).collect();
    let held_back: HashSet<_> = skills.iter().filter(|skill| !skill.copied).map(|skill| skill.id.as_str()).collect();
    let (packs, mut remarks) = (audit::audit(&outcome.project, None, &Silent)?, Vec::new());
    for found in audit::findings(&packs).iter().flat_map(|group| &group.places) {
        let (rule, line, detail, path) = (found.finding.rule, found.finding.line, &found.finding.detail, found.path());
        let (level, message) = match rule {
            Rule::Specification => (Severity::High, detail.clone()),
            Rule::BrokenLink if explained.contains(&(path.clone(), line)) => continue,
            Rule::BrokenLink => (Severity::High, format!("`{detail}` points to a file that would not be installed")),
            Rule::GrantTools | Rule::GrantAnyCommand | Rule::GrantHooks | Rule::GrantShell | Rule::GrantPlugins => {
                match found.unit.id().is_some_and(|id| held_back.contains(id)) {
                    true => (Severity::Medium, format!("the skill is not installed until the user allows: {detail}")),
                    false => (
                        Severity::Low,
                        format!("the skill is installed without this grant until the user allows it: {detail}"),
                    ),
                }
            }
            _ if rule.level() < Severity::High || found.finding.placement.is_mention() => continue,
            _ => (Severity::Medium, format!("{}: {detail}", rule.title())),
        };
        remarks.push(remark(level, rule.id(), path, line, message));
    }
    Ok(remarks)
}

fn cost(budget: &Budget, skills: &[(PinnedSkill<'_>, Listed)], findings: &mut Vec<Remark>) -> Cost {
    let cost = |(skill, listed): &(PinnedSkill<'_>, Listed)| budget.cost(skill.id.as_str(), *listed);
    let (characters, room) = (skills.iter().map(cost).sum(), budget.limit.map(|_| budget.room()));
    if let Some((dearest, _)) = skills.iter().max_by_key(|skill| cost(skill))
        && room.is_some_and(|room| characters > room)
    {
        let Budget { title, overflow, .. } = budget;
        let message = format!(
            "the pack's skill list is too long for the prompt of {title}, so {overflow}; this skill takes the most \
             space"
        );
        findings.push(remark(Severity::Medium, "prompt-cost", skill_file(dearest.locked.path.as_str()), 1, message));
    }
    Cost { agent: budget.title, characters, room }
}
