//! Takes out of a `SKILL.md` the permissions that have no consent. Both rules only delete, or add a blank.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::keys;
use crate::model::Grant;

/// The grants that a copy does without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Disarm {
    /// `allowed-tools`, so that each tool asks as usual.
    Tools,
    /// Inline commands that are there only because a `!` ends a code span.
    Shell,
    /// Both of them.
    Both,
}

impl Disarm {
    /// Each of them, in the order in which a lock writes them.
    pub const ALL: [Self; 3] = [Self::Tools, Self::Shell, Self::Both];

    /// The one that takes out exactly `grants`, if there is one.
    pub fn of(grants: &[Grant]) -> Option<Self> {
        Self::ALL.into_iter().find(|disarm| disarm.grants() == grants)
    }

    /// The grants that it takes out.
    pub fn grants(self) -> &'static [Grant] {
        match self {
            Self::Tools => &[Grant::Tools],
            Self::Shell => &[Grant::Shell],
            Self::Both => &[Grant::Tools, Grant::Shell],
        }
    }

    /// Its key in a lock.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Shell => "shell",
            Self::Both => "both",
        }
    }

    /// The file without those grants, unless that changes nothing.
    pub(super) fn apply(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let disarmed = match self {
            Self::Tools => without_tools(bytes),
            Self::Shell => without_commands(bytes),
            Self::Both => without_commands(&without_tools(bytes)),
        };
        (disarmed != bytes).then_some(disarmed)
    }
}

fn without_tools(bytes: &[u8]) -> Vec<u8> {
    // A list may stand in the first column, with blank lines and comments between its items.
    let continues = |first| b" \t\r\n-]#".contains(&first);
    let (mut kept, mut from) = (Vec::with_capacity(bytes.len()), 0);
    for span in keys::spans(bytes, |key| key.eq_ignore_ascii_case(b"allowed-tools"), continues) {
        kept.extend_from_slice(&bytes[from..span.start]);
        from = span.end;
    }
    kept.extend_from_slice(&bytes[from..]);
    kept
}

fn without_commands(bytes: &[u8]) -> Vec<u8> {
    let (mut inert, mut from) = (Vec::with_capacity(bytes.len() + 16), 0);
    for at in memmem::find_iter(bytes, b"!`") {
        inert.extend_from_slice(&bytes[from..=at]);
        inert.push(b' ');
        from = at + 1;
    }
    inert.extend_from_slice(&bytes[from..]);
    inert
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::check;

    #[test]
    fn only_the_key_goes_however_it_is_written() {
        for key in [
            "allowed-tools: Bash(git *) Read\n",
            "\"Allowed-Tools\" : [Read,\r\n  Grep\r\n]\r\n",
            "allowed-tools:\n- Read\n\n# why\n- Grep\n",
            "allowed-tools: >\n\tRead\nallowed-tools: Bash\n",
        ] {
            let [before, after] = [key, ""].map(|key| format!("---\nname: a\n{key}x: y\n---\nallowed-tools: prose\n"));
            assert_eq!(Disarm::Tools.apply(before.as_bytes()), Some(after.into_bytes()), "{key}");
        }
        assert_eq!(Disarm::Both.apply(b"---\nmetadata:\n  allowed-tools: x\n---\n"), None);
    }

    #[test]
    fn disarming_adds_nothing_but_blanks_and_leaves_no_command() {
        check(500, "(---\n|allowed-tools:|[!` \n\"a-c-]){0,40}", |text| {
            let disarmed = Disarm::Both.apply(text.as_bytes()).unwrap_or_else(|| text.clone().into_bytes());
            let mut original = text.bytes();
            assert!(disarmed.iter().all(|byte| *byte == b' ' || original.any(|own| own == *byte)));
            assert_eq!(memmem::find(&disarmed, b"!`"), None);
        });
    }
}
