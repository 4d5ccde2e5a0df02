//! Every target, as data.

use crate::measure::Measurement;
use crate::suite::{CLONE, MARKETPLACE, OFFICIAL, SCIENTIFIC, SLIM, SMALL, TEN_THOUSAND, TOGETHER, TWO_HUNDRED};
use crate::tasks::Who::{self, *};
use crate::{Result, ensure, tasks, units};

use Goal::*;
use Metric::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Time,
    Memory,
    Received,
    /// The bytes on standard output.
    Printed,
    /// Over plain HTTP, each round trip is one request.
    Requests,
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// Ours is at most this many times the other's.
    AtMost(f64, Who),
    /// The other's is at least this many times ours.
    Better(f64, Who),
    /// Ours exceeds the other's by less than this.
    AddsUnder(f64, Who),
    /// Ours is at most this.
    Within(f64),
}

/// A subject, a task, what is measured and what it must reach.
#[derive(Clone, Copy)]
pub struct Target(pub &'static str, pub &'static str, pub Metric, pub Goal);

const MS: f64 = 1e-3;
const MB: f64 = 1e6;

pub const SECTIONS: &[(&str, &[Target])] = &[
    (
        "Pinning and reading",
        &[
            Target(SCIENTIFIC, "add", Time, AtMost(0.7, SparseGit)),
            Target(SCIENTIFIC, "add", Received, Within(12.0 * MB)),
            Target(SCIENTIFIC, "add", Memory, Within(100.0 * MB)),
            Target(SCIENTIFIC, "add --skill", Time, AtMost(0.7, SparseGit)),
            Target(SCIENTIFIC, "add --skill", Received, Within(1.0 * MB)),
            Target(SMALL, "add, 400 MB unwritten", Time, AtMost(3.0, QuietDisk)),
            Target(SCIENTIFIC, "show", Time, AtMost(2.0, GitShow)),
            Target(TEN_THOUSAND, "show", Time, AtMost(1.75, HundredSkills)),
            Target(TEN_THOUSAND, "library show", Time, AtMost(2.0, HundredSkills)),
            Target(SCIENTIFIC, "show, patched", Time, AddsUnder(1.0 * MS, NoPatch)),
            Target(SCIENTIFIC, "resource", Time, AtMost(2.0, GitShow)),
            Target(SCIENTIFIC, "list", Time, AtMost(5.0, GitShow)),
        ],
    ),
    (
        "Copies and updates",
        &[
            Target(SCIENTIFIC, "sync, warm store", Time, AtMost(1.0, Cp)),
            Target(SCIENTIFIC, "sync, nothing to do", Time, AtMost(1.0, B3sum)),
            Target(TWO_HUNDRED, "sync, one edit in a folder", Time, AtMost(1.5, NothingToDo)),
            Target(SCIENTIFIC, "run", Time, AtMost(1.2, NothingToDo)),
            Target(SCIENTIFIC, "verify", Time, AtMost(0.5, B3sum)),
            Target(SCIENTIFIC, "update", Time, AtMost(0.4, SparseGit)),
            Target(SCIENTIFIC, "update", Received, Within(1.5 * MB)),
        ],
    ),
    (
        "Agents",
        &[
            Target(TOGETHER, "search", Time, AtMost(5.0, GitShow)),
            Target(TOGETHER, "context", Time, AtMost(5.0, GitShow)),
            Target(TOGETHER, "get", Time, AtMost(3.0, GitShow)),
            Target(TOGETHER, "hook claude", Time, AtMost(3.0, GitShow)),
            Target(TOGETHER, "mcp, first answer", Time, Within(20.0 * MS)),
            Target(TOGETHER, "mcp, skill read", Time, Within(1.0 * MS)),
            Target(TOGETHER, "Python client, show", Time, Within(1.0 * MS)),
            Target(TOGETHER, "TypeScript client, show", Time, Within(1.0 * MS)),
        ],
    ),
    (
        "Review",
        &[
            Target(SCIENTIFIC, "audit", Time, AtMost(4.0, B3sum)),
            Target(SCIENTIFIC, "show, 50 reviews", Time, AddsUnder(1.0 * MS, NoPolicy)),
            Target(SCIENTIFIC, "report, size", Printed, Within(15.0 * MB)),
            Target(SCIENTIFIC, "report, opened in Chromium", Time, Within(2000.0 * MS)),
            Target(SCIENTIFIC, "report, a file opens", Time, Within(100.0 * MS)),
            Target(TOGETHER, "report, opened in Chromium", Time, AddsUnder(1000.0 * MS, BlankPage)),
        ],
    ),
    (
        "Archives and mirrors",
        &[
            Target(SCIENTIFIC, "export archive", Time, AtMost(1.5, Tar)),
            Target(SCIENTIFIC, "export archive", Memory, Within(100.0 * MB)),
            Target(SCIENTIFIC, "restore from archive", Time, AtMost(2.5, Untar)),
            Target(SCIENTIFIC, "restore from archive", Memory, Within(100.0 * MB)),
            Target(SCIENTIFIC, "restore from mirror", Time, AtMost(0.5, FromGit)),
            Target(SCIENTIFIC, "restore from mirror", Requests, Within(3.0)),
            Target(SCIENTIFIC, "restore from mirror", Memory, Within(100.0 * MB)),
        ],
    ),
    (
        "Plugins",
        &[
            Target(OFFICIAL, "add 20 plugins, HTTPS", Time, Better(5.0, Claude)),
            Target(MARKETPLACE, "add 20 plugins, HTTPS", Time, Better(5.0, Claude)),
        ],
    ),
    (
        "Forty projects on one baseline",
        &[
            Target(TWO_HUNDRED, "update, 40 projects", Received, AtMost(1.05, OneProject)),
            Target(TWO_HUNDRED, "verify --recursive, 40 projects", Time, AtMost(0.6, B3sum)),
            Target(TWO_HUNDRED, "show, with a baseline", Time, AddsUnder(1.0 * MS, NoBaseline)),
        ],
    ),
    ("Getting started", &[Target(CLONE, "scripts/demo, 2 cores", Time, Within(240.0))]),
    (
        "More against skillcask",
        &[
            Target(SCIENTIFIC, "add with copies, HTTPS", Memory, Better(10.0, Skillcask)),
            Target(SCIENTIFIC, "add with copies, HTTPS", Received, Better(10.0, Skillcask)),
            Target(SLIM, "add with copies, HTTPS", Time, Better(2.0, Skillcask)),
            Target(SCIENTIFIC, "add --skill with its copy, HTTPS", Time, Better(20.0, Skillcask)),
            Target(SCIENTIFIC, "update, HTTPS", Time, Better(20.0, Skillcask)),
            Target(SCIENTIFIC, "audit", Time, Better(8.0, Skillcask)),
        ],
    ),
];

/// What people do most often.
pub const EVERYDAY_TASKS: [&str; 5] =
    ["add with copies, HTTPS", "sync, warm store", "sync, nothing to do", "verify", "list"];

const LARGE_PACK: [f64; 5] = [12.0, 50.0, 4.0, 2.5, 10.0];
const WITH_SCRIPTS: [f64; 5] = [3.5, 12.0, 3.0, 2.0, 4.0];
const SMALL_SKILLS: [f64; 5] = [2.0, 12.0, 1.5, 1.2, 1.2];

/// Real packs, and how many times faster than skillcask each of those tasks must be on them.
pub const EVERYDAY: [(&str, [f64; 5]); 7] = [
    (SCIENTIFIC, LARGE_PACK),
    ("anthropics-skills", WITH_SCRIPTS),
    ("trailofbits-skills", WITH_SCRIPTS),
    ("jeffallan-claude-skills", WITH_SCRIPTS),
    ("samber-cc-skills-golang", WITH_SCRIPTS),
    ("addyosmani-agent-skills", SMALL_SKILLS),
    ("hashicorp-agent-skills", SMALL_SKILLS),
];

/// The targets of one row of [`EVERYDAY`].
pub fn everyday((subject, goals): (&'static str, [f64; 5])) -> impl Iterator<Item = Target> {
    EVERYDAY_TASKS.into_iter().zip(goals).map(move |(task, goal)| Target(subject, task, Time, Better(goal, Skillcask)))
}

fn all() -> impl Iterator<Item = Target> {
    SECTIONS.iter().flat_map(|(_, targets)| *targets).copied().chain(EVERYDAY.into_iter().flat_map(everyday))
}

/// How many times more a task may cost, in time and in memory, on 10,000 skills than on 1,000.
pub fn most_growth(task: &str) -> f64 {
    if ["show", "search", "library show", "library search"].contains(&task) { 6.0 } else { 12.0 }
}

pub fn of<'a>(subject: &'a str, task: &'a str) -> impl Iterator<Item = Target> + 'a {
    all().filter(move |target| target.0 == subject && target.1 == task)
}

/// Fails if a target names a task or a contender that does not exist, for it would vanish from the tables.
pub fn check() -> Result<()> {
    all().try_for_each(|target| {
        let mut contenders = tasks::all().filter(|task| task.name == target.1).flat_map(|task| task.contenders);
        let needed = target.beside().unwrap_or(Ours);
        ensure(contenders.any(|(who, _)| *who == needed), format!("no task measures the target for `{}`", target.1))
    })
}

impl Target {
    /// Whom ours is compared with.
    pub fn beside(&self) -> Option<Who> {
        match self.3 {
            AtMost(_, who) | Better(_, who) | AddsUnder(_, who) => Some(who),
            Within(_) => None,
        }
    }
}

impl Metric {
    pub fn of(self, measured: &Measurement) -> Option<f64> {
        match self {
            Time => Some(measured.time.as_secs_f64()),
            Memory => measured.memory.map(|bytes| bytes as f64),
            Received => Some(measured.traffic.received as f64),
            Printed => Some(measured.printed as f64),
            Requests => Some(measured.traffic.round_trips as f64),
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Time => units::seconds(value),
            Memory | Received | Printed => units::bytes(value),
            Requests => value.to_string(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Time => "time",
            Memory => "memory",
            Received => "download",
            Printed => "output",
            Requests => "requests",
        }
    }
}

impl Goal {
    pub fn describe(self, metric: Metric) -> String {
        match self {
            AtMost(ratio, _) => format!("at most {ratio}x"),
            Better(ratio, _) => format!("{ratio}x better"),
            AddsUnder(limit, _) => format!("adds under {}", metric.show(limit)),
            Within(limit) => format!("at most {}", metric.show(limit)),
        }
    }

    /// How ours compares and whether that is enough, unless a figure that this needs is missing.
    pub fn judge(self, metric: Metric, ours: f64, other: Option<f64>) -> Option<(String, bool)> {
        Some(match self {
            AtMost(ratio, _) => (units::times(ours / other?), ours <= ratio * other?),
            Better(ratio, _) => (advantage(other? / ours), other? >= ratio * ours),
            AddsUnder(limit, _) => (format!("adds {}", metric.show(ours - other?)), ours - other? < limit),
            Within(limit) => (String::new(), ours <= limit),
        })
    }
}

fn advantage(ratio: f64) -> String {
    if ratio < 1.0 { format!("{} worse", units::times(1.0 / ratio)) } else { format!("{} better", units::times(ratio)) }
}
