//! How much room each agent gives to the list of skills in its prompt, and how much of it a skill takes.

use super::frontmatter::locate;
use crate::base::text;

/// A rule of thumb for English text.
pub const CHARACTERS_A_TOKEN: usize = 4;

/// Where an agent sets no limit, a list longer than this is still worth shrinking: the most that any other allows.
const COSTLY: usize = 30_000;

/// One agent's list of skills. Every size is in characters, with the agent's default model and settings.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// The agent's name in `agents`.
    pub agent: &'static str,
    /// What people call it.
    pub title: &'static str,
    /// Whether it lists `.agents/skills` besides its own folder.
    pub reads_shared: bool,
    /// The most that the list may take, if there is a limit.
    pub limit: Option<usize>,
    /// What happens to a list that is too long.
    pub overflow: &'static str,
    /// The most that is sent of one description: `None` is all of it, and `Some(0)` nothing.
    pub description: Option<usize>,
    /// What the skills that come with the agent take of the limit.
    own: usize,
    /// The markup around one skill, with its path where that is sent.
    markup: usize,
    /// How often a skill's id appears.
    ids: usize,
}

const UNLIMITED: Budget = Budget {
    agent: "",
    title: "",
    reads_shared: true,
    limit: None,
    overflow: "the whole list is sent with every request",
    description: None,
    own: 0,
    markup: 150,
    ids: 2,
};

/// Every agent whose list has been measured.
pub const BUDGETS: [Budget; 5] = [
    Budget {
        agent: "claude",
        title: "Claude Code",
        reads_shared: false,
        limit: Some(30_000),
        overflow: "some skills lose their descriptions",
        description: Some(1_536),
        own: 6_500,
        markup: 5,
        ids: 1,
    },
    Budget {
        agent: "codex",
        title: "Codex",
        reads_shared: true,
        limit: Some(21_760),
        overflow: "some skills are left out",
        description: Some(0),
        own: 200,
        markup: 25,
        ids: 2,
    },
    Budget {
        agent: "copilot",
        title: "Copilot CLI",
        reads_shared: true,
        limit: Some(15_000),
        overflow: "some skills lose their descriptions, or are left out",
        description: None,
        own: 0,
        markup: 94,
        ids: 1,
    },
    Budget { agent: "gemini", title: "Gemini CLI", ..UNLIMITED },
    Budget { agent: "opencode", title: "OpenCode", ..UNLIMITED },
];

impl Budget {
    /// What a skill adds to the list.
    pub fn cost(&self, id: &str, skill: Listed) -> usize {
        if skill.is_manual && self.agent == "claude" {
            return 0;
        }
        self.markup + self.ids * id.len() + skill.description.min(self.description.unwrap_or(usize::MAX))
    }

    /// What is left for a project's skills, or what they should stay under where there is no limit.
    pub fn room(&self) -> usize {
        self.limit.map_or(COSTLY, |limit| limit - self.own)
    }
}

/// What decides the size of a skill's entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Listed {
    /// About how long its description is.
    pub description: usize,
    /// Whether it asks that only the user can call it.
    pub is_manual: bool,
}

impl Listed {
    /// Measures the start of a `SKILL.md`. An estimate needs no parser, and `verify` has no time for one.
    pub fn of(file: &[u8]) -> Self {
        let block = locate(file).and_then(|(block, _)| file.get(block)).unwrap_or_default();
        let (mut listed, mut is_description) = (Self::default(), false);
        for line in text::byte_lines(block) {
            let mut text = line.trim_ascii();
            if line.first().is_some_and(|first| !first.is_ascii_whitespace()) {
                let (key, value) = text.split_at(text.iter().position(|byte| *byte == b':').unwrap_or_default());
                text = value.get(1..).unwrap_or_default().trim_ascii();
                is_description = key.eq_ignore_ascii_case(b"description") || key == b"when_to_use";
                listed.is_manual |= key == b"disable-model-invocation" && text.eq_ignore_ascii_case(b"true");
            }
            if is_description {
                listed.description += text.iter().filter(|byte| !(0x80..0xc0).contains(*byte)).count();
            }
        }
        listed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_measured_however_it_is_written() {
        let size = |head: &str| Listed::of(format!("---\nname: a\n{head}\nlicense: MIT\n---\nBody.\n").as_bytes());
        assert_eq!(size("description: Café bar").description, 8);
        assert_eq!(size("description: >\r\n  One\r\n\r\n  two.\r\nmetadata:\r\n  description: no").description, 8);
        assert_eq!(size("disable-model-invocation: true"), Listed { description: 0, is_manual: true });
        assert_eq!(Listed::of(b"description: no frontmatter"), Listed::default());
    }
}
