//! The stated limits, and the refusal that names one.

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
