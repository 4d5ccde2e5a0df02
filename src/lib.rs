//! Pins Agent Skills packs by commit, and gives an agent exactly the pinned bytes or nothing.
//!
//! Keep a [`Skillhold`] for a project, and read its skills through that. It notices when the lock,
//! the manifest or a policy changes.
//!
//! ```no_run
//! use skillhold::{Settings, Skillhold};
//!
//! let skills = Skillhold::new(Settings::from_env("/srv/project".as_ref())?)?;
//! let (info, document) = skills.show("scanpy")?;
//! println!("{} has {} verified bytes", info.id, document.bytes.len());
//! # Ok::<(), skillhold::Error>(())
//! ```
//!
//! A change is planned first. The [`Plan`] says what would happen and what the user has to agree to,
//! and nothing in the project is written until it is applied.
//!
//! ```no_run
//! # use skillhold::{Add, Settings, Skillhold};
//! # let skills = Skillhold::new(Settings::from_env("/srv/project".as_ref())?)?;
//! let plan = skills.plan_add(Add { source: "obra/superpowers".into(), ..Add::default() })?;
//! println!("{} packs change, {} questions", plan.packs().len(), plan.questions().len());
//! let outcome = skills.apply(plan)?;
//! # Ok::<(), skillhold::Error>(())
//! ```
//!
//! Nothing here prints, prompts, exits or changes a setting of the process. Notes and progress
//! go to an [`Observer`], and each [`Error`] has a kind and a [`Remedy`].
//!
//! `examples/read.rs` is a whole program.
//!
//! # Features
//!
//! All are on by default. `cli` is the command, `mcp` the MCP server, and `oci` mirrors in OCI registries.

// Much of the crate serves only the command. A build that has it reports what nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
#![cfg_attr(test, allow(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::main as run_command_line;
#[cfg(feature = "mcp")]
pub use crate::mcp::{McpOptions, McpServer};
pub use crate::{
    base::error::{Error, ErrorKind, Result},
    base::events::{Echo, Level, Observer, Silent},
    base::remedy::Remedy,
    base::text::block as escaped,
    deliver::{Document, Library, Locator, Opened, PackInfo, Skill, SkillInfo, SkillSource as Source},
    handle::Skillhold,
    install::{CopyChanges, Listing, Options as InstallOptions, Problem, SkillGrant, Verdict, Withheld},
    model::{Consent, Digest, GitId, Grant, PackName, RelPath, SkillId},
    ops::add::Add,
    ops::baseline::Extend as ExtendOptions,
    ops::receive::Receive as UpdateFrom,
    ops::remove::Remove,
    ops::sync::Sync as SyncOptions,
    ops::update::{Goal, Update},
    ops::verify::verify,
    plan::{BaselineChange, MovedTag, Outcome, PackChange, Plan, Question},
    project::{Project, Settings},
    resolve::{Gap, GapKind, GapSite},
    search::{Filter, PromptBlock, PromptSkill, search},
};

mod adapt;
mod agent;
mod apply;
mod audit;
mod base;
mod catalog;
#[cfg(feature = "cli")]
mod cli;
mod deliver;
mod diff;
mod fetch;
#[cfg(feature = "fuzz-targets")]
#[doc(hidden)]
pub mod fuzz;
mod git;
mod handle;
mod import;
mod install;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod net;
mod ops;
mod pack;
mod patch;
mod plan;
mod project;
#[cfg(feature = "cli")]
mod report;
mod resolve;
mod search;
mod skill;
mod source;
mod store;
mod transfer;
mod trust;

#[cfg(test)]
#[path = "../tests/it/support/mod.rs"]
mod support;
