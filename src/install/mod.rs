//! Copies of skills in the folders that agents read, and the checks on them.

mod agents;
mod agents_md;
mod apply;
mod compare;
mod edited;
mod folder;
mod git_ignore;
mod granted;
mod links;
mod preview;
mod private;
mod reach;
mod record;
mod scan;
mod slots;
mod stage;
mod state;
mod takeover;
mod verify;

pub use agents::{AGENTS, Agent, CLAUDE, Sign};
pub use agents_md::keep_agents_md;
pub use apply::{Installed, Options, install};
pub use compare::{Change, ChangeKind};
pub use edited::EditedCopy;
pub use folder::Folder;
pub use granted::{SkillGrant, Withheld};
pub use links::{Link, Links, check_room};
pub use preview::{CopyChanges, preview};
pub use private::verified_folder;
pub use reach::warn_of_unreached;
pub use scan::Scan;
pub use stage::back_up_file;
pub use state::State;
pub use takeover::take_over;
pub use verify::{Problem, Verdict, check_copy, check_scan, verify_copies};
