//! What is measured: each task, and how each contender does it.

mod agents;
mod archives;
mod baselines;
mod clients;
mod copies;
mod demo;
mod folders;
mod library;
mod mcp;
mod mirrors;
mod organisation;
mod pinning;
mod plugins;
mod reading;
mod review;
mod rivals;
mod updating;
mod upkeep;

use crate::Result;
use crate::job::Job;
use crate::subject::Subject;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Who {
    Ours,
    SparseGit,
    GitShow,
    Cp,
    B3sum,
    Tar,
    Untar,
    FromGit,
    NoPolicy,
    NoPatch,
    NoBaseline,
    OneProject,
    NothingToDo,
    BlankPage,
    QuietDisk,
    HundredSkills,
    Skillcask,
    Skills,
    Claude,
}

impl Who {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "skillhold",
            Self::SparseGit => "sparse git",
            Self::GitShow => "`git show`",
            Self::Cp => "`cp -r`",
            Self::B3sum => "`b3sum`",
            Self::Tar => "`tar | zstd`",
            Self::Untar => "`zstd -d | tar x`",
            Self::FromGit => "ours from git",
            Self::NoPolicy => "with no policy",
            Self::NoPatch => "with no patch",
            Self::NoBaseline => "with no baseline",
            Self::OneProject => "one project",
            Self::NothingToDo => "with nothing to do",
            Self::BlankPage => "a blank page",
            Self::QuietDisk => "with a quiet disk",
            Self::HundredSkills => "with 100 skills",
            Self::Skillcask => "skillcask",
            Self::Skills => "skills",
            Self::Claude => "`claude plugin install`",
        }
    }

    pub fn is_peer(self) -> bool {
        matches!(self, Self::Skillcask | Self::Skills | Self::Claude)
    }
}

/// The subjects that a task is run on, beside those for which it has a target.
#[derive(Clone, Copy)]
pub enum Scope {
    Everywhere,
    /// Those that are compared with other tools.
    Compared,
    /// The library that forty projects share.
    Fleet,
    Nowhere,
}

type Contender = (Who, fn(&Subject) -> Result<Job<'_>>);

pub struct Task {
    pub name: &'static str,
    pub scope: Scope,
    pub is_possible: fn(&Subject) -> bool,
    pub contenders: &'static [Contender],
}

impl Task {
    const fn new(name: &'static str, contenders: &'static [Contender]) -> Self {
        Self { name, scope: Scope::Everywhere, is_possible: |_| true, contenders }
    }

    const fn on(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    const fn when(self, is_possible: fn(&Subject) -> bool) -> Self {
        Self { is_possible, ..self }
    }
}

pub fn all() -> impl Iterator<Item = &'static Task> {
    [
        pinning::TASKS,
        plugins::TASKS,
        copies::TASKS,
        folders::TASKS,
        updating::TASKS,
        reading::TASKS,
        agents::TASKS,
        mcp::TASKS,
        library::TASKS,
        clients::TASKS,
        review::TASKS,
        archives::TASKS,
        mirrors::TASKS,
        organisation::TASKS,
        upkeep::TASKS,
        demo::TASKS,
    ]
    .into_iter()
    .flatten()
}

/// Ours, in the project that has everything pinned.
fn query<'a>(subject: &Subject, args: &str) -> Result<Job<'a>> {
    Ok(Job::of(subject.pinned()?.skillhold(args)))
}
