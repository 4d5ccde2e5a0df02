//! The stated limits, and the refusal that names one.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::error::Error;
use crate::base::remedy::Remedy;

/// A bound on something a pack controls.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    /// The largest allowed value.
    pub max: u64,
    name: &'static str,
}

/// The size of one file.
pub const FILE_BYTES: Limit = Limit { max: 100 << 20, name: "100 MiB per file" };
/// The size of one `SKILL.md`.
pub const SKILL_FILE_BYTES: Limit = Limit { max: 4 << 20, name: "4 MiB per SKILL.md" };
/// The size of frontmatter, with its aliases expanded.
pub const FRONTMATTER_BYTES: Limit = Limit { max: 256 << 10, name: "256 KiB of frontmatter" };
/// The size of everything pinned from one pack.
pub const PACK_BYTES: Limit = Limit { max: 2 << 30, name: "2 GiB per pack" };
/// The number of files pinned from one pack.
pub const PACK_FILES: Limit = Limit { max: 200_000, name: "200,000 files per pack" };
/// The number of skills that are looked at in one pack. Each takes some kilobytes in every command.
pub const PACK_SKILLS: Limit = Limit { max: 50_000, name: "50,000 skills per pack" };
/// The tools, hooks and commands that the skills of one pack ask for. A user has to be shown them all.
pub const GRANT_BYTES: Limit = Limit { max: 16 << 20, name: "16 MiB of grants per pack" };
/// The size of an archive, or of everything that a site's index lists.
pub const DOWNLOAD_BYTES: Limit = Limit { max: 256 << 20, name: "256 MiB per download" };
/// The downloads that a site's index calls for.
pub const INDEX_DOWNLOADS: Limit = Limit { max: 10_000, name: "10,000 downloads" };
/// The size of the files that one copy carries from outside its skill. It is part of the format.
pub const CARRIED_BYTES: Limit = Limit { max: 4 << 20, name: "4 MiB of files from outside the skill" };
/// The number of those files. It is part of the format.
pub const CARRIED_FILES: Limit = Limit { max: 1000, name: "1,000 files from outside the skill" };
/// The nesting of folders, and of frontmatter.
pub const DEPTH: Limit = Limit { max: 64, name: "64 levels of nesting" };
/// The size of a tree, or of a commit's git trees together.
pub const LISTING_BYTES: Limit = Limit { max: 64 << 20, name: "64 MiB of file listings" };
/// The names looked at in one search of a commit, counting each time a repeated folder is met.
pub const SEARCHED_NAMES: Limit = Limit { max: 3_000_000, name: "3,000,000 names searched" };
/// The length of a link's target.
pub const LINK_BYTES: Limit = Limit { max: 4096, name: "4 KiB per link" };
/// The names that the patterns of one `skills` or `exclude` list are tried on.
pub const PATTERN_TRIES: Limit = Limit { max: 20_000_000, name: "20,000,000 pattern comparisons" };
/// The size of one MCP request.
pub const REQUEST_BYTES: Limit = Limit { max: 1 << 20, name: "1 MiB per request" };
/// The content of one MCP reply. Hosts need accept no more for a whole skill.
pub const REPLY_BYTES: Limit = Limit { max: 16 << 20, name: "16 MiB per reply" };
/// The headings of one file, with 40 bytes for each besides its title.
pub const OUTLINE_BYTES: Limit = Limit { max: 4 << 20, name: "4 MiB of headings" };
/// The files that one command prints. All are checked before the first is printed.
pub const DELIVERY_BYTES: Limit = Limit { max: FILE_BYTES.max, name: "100 MiB in one command" };
/// The skills and references of a worker's context, and likewise its instruction files.
pub const CONTEXT_BYTES: Limit = Limit { max: 8 << 20, name: "8 MiB of files in a context" };
/// The values in a JSON file that is read whole.
pub const JSON_VALUES: Limit = Limit { max: 200_000, name: "200,000 JSON values" };
/// What one command holds about all the skills that it lists or audits.
const GATHERED_BYTES: Limit = Limit { max: 32 << 20, name: "32 MiB of descriptions, grants and findings" };
/// The skills of one report.
pub const REPORT_SKILLS: Limit = Limit { max: 12_000, name: "12,000 skills per report" };
/// The files that it lists.
pub const REPORT_FILES: Limit = Limit { max: 50_000, name: "50,000 files per report" };
/// The lines that one comparison shows.
pub const PATCH_BYTES: Limit = Limit { max: 64 << 20, name: "64 MiB of changed lines" };

impl Limit {
    /// Refuses a `value` past the limit. `subject` says what was measured.
    pub fn check(self, value: impl TryInto<u64>, subject: impl std::fmt::Display) -> Result<(), Error> {
        if value.try_into().is_ok_and(|value| value <= self.max) {
            return Ok(());
        }
        Err(Error::input(format!("{subject} exceeds the limit of {}", self.name)).hint(Remedy::ChooseOtherSkills))
    }
}

/// A sum that threads add to as they gather results, so that they stop at a limit and not after it.
#[derive(Debug)]
pub struct Tally {
    limit: Limit,
    subject: &'static str,
    remedy: Remedy,
    sum: AtomicUsize,
}

impl Tally {
    /// An empty sum. `subject` says what is measured.
    pub fn new(limit: Limit, subject: &'static str, remedy: impl Into<Remedy>) -> Self {
        Self { limit, subject, remedy: remedy.into(), sum: AtomicUsize::new(0) }
    }

    /// For what one command holds about many skills.
    pub fn of_results() -> Self {
        Self::new(GATHERED_BYTES, "the result", "take one pack at a time, or pin fewer skills")
    }

    /// Adds `amount`, and refuses a sum past the limit.
    pub fn add(&self, amount: usize) -> Result<(), Error> {
        let sum = self.sum.fetch_add(amount, Ordering::Relaxed).saturating_add(amount);
        self.limit.check(sum, self.subject).map_err(|error| error.hint(&self.remedy))
    }
}
