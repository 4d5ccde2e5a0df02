//! Pins Agent Skills packs by commit, and gives an agent exactly the pinned bytes or nothing.
//!
//! Open a [`Project`] with [`Settings`], and read it through a [`Library`]. Change or check it with
//! [`add`], [`sync`] and [`verify`]. Nothing here prints, prompts or exits: notes, progress and
//! questions go to an [`Observer`], and each [`Error`] has a kind and a next step.
//!
//! ```no_run
//! use skillhold::{Library, Project, Settings, Silent};
//!
//! let project = Project::open(Settings::from_env(".".as_ref())?, &Silent)?;
//! let (info, document) = Library::new(&project).show("scanpy")?;
//! println!("{} has {} verified bytes", info.id, document.bytes.len());
//! # Ok::<(), skillhold::Error>(())
//! ```
//!
//! `examples/read.rs` is a whole program. Only the items on this page are the library's interface;
//! its modules serve the command, and change freely.

#[doc(inline)]
pub use crate::{
    base::error::{Error, ErrorKind, Result},
    base::events::{Level, Observer, Silent},
    base::text::block as escaped,
    deliver::{Document, Library, Locator, Opened, PackInfo, Skill, SkillInfo, Source},
    install::{Problem, Verdict},
    model::{Digest, GitId, RelPath},
    ops::add::{Add, add},
    ops::outcome::{Outcome, PackChange},
    ops::sync::{Sync as SyncOptions, sync},
    ops::verify::verify,
    project::{Project, Settings},
    search::{Filter, search},
};

#[doc(hidden)]
pub mod agent;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod base;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod deliver;
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod git;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod install;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod ops;
#[doc(hidden)]
pub mod pack;
#[doc(hidden)]
pub mod pin;
#[doc(hidden)]
pub mod project;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod skill;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod transfer;
#[doc(hidden)]
pub mod trust;
