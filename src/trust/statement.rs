//! The text that a reviewer signs. `store-format.md` defines it.

use std::fmt;

use jiff::Timestamp;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::{Digest, GitId, RelPath};

const FORMAT: &str = "skillhold review ";
const VERSION: &str = "1";

/// What a reviewer decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// These bytes may be delivered.
    Approve,
    /// These bytes must not be delivered, whoever approves them.
    Reject,
}

impl Decision {
    fn word(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Reject => "reject",
        }
    }

    fn from_word(word: &str) -> Option<Self> {
        [Self::Approve, Self::Reject].into_iter().find(|own| own.word() == word)
    }

    /// "approval" or "rejection", which is also how a statement's file name ends.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Approve => "approval",
            Self::Reject => "rejection",
        }
    }
}

/// Bytes that can be reviewed, by the digest of their tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// A skill as upstream has it, before any renaming.
    Skill(Digest),
    /// The files of a pack that lie outside its skills.
    Shared(Digest),
}

impl Subject {
    /// The digest of the tree.
    pub fn digest(self) -> Digest {
        match self {
            Self::Skill(digest) | Self::Shared(digest) => digest,
        }
    }
}

/// One verdict on some of the skills of one commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    /// The decision.
    pub verdict: Decision,
    /// The URL of the pack. It tells where the reviewer looked, and does not limit the verdict.
    pub source: String,
    /// The commit that was reviewed.
    pub commit: GitId,
    /// The date of that commit, which puts reviewed versions in order.
    pub committed: Timestamp,
    /// What the reviewer had to say.
    pub note: String,
    /// The tree of the pack's shared files, if the verdict covers them.
    pub shared: Option<Digest>,
    /// The folder and tree of each skill.
    pub skills: Vec<(RelPath, Digest)>,
}

impl Statement {
    /// Everything the verdict is about.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.shared.map(Subject::Shared).into_iter().chain(self.skills.iter().map(|(_, tree)| Subject::Skill(*tree)))
    }

    /// The bytes to sign and to write.
    pub fn encode(&self) -> String {
        let mut text = format!("{FORMAT}{VERSION}\n");
        let mut put = |key: &str, value: &dyn fmt::Display| text.push_str(&format!("{key} {value}\n"));
        put("verdict", &self.verdict.word());
        put("source", &text::line(&self.source));
        put("commit", &self.commit);
        put("committed", &self.committed);
        self.note.trim().lines().for_each(|line| put("note", &text::line(line)));
        self.shared.iter().for_each(|tree| put("shared", tree));
        self.skills.iter().for_each(|(path, tree)| put("skill", &format_args!("{tree} {path}")));
        signed_form(text.as_bytes())
    }

    /// Reads the text of a statement, exactly as it was signed. This checks no signature.
    pub fn parse(text: &str) -> Result<Self> {
        let mut lines = text.lines();
        match lines.next().and_then(|first| first.strip_prefix(FORMAT)) {
            Some(VERSION) => {}
            Some(other) => {
                let other = text::summary(other, 20);
                return Err(Error::policy(format!("it has format {other}, which needs a newer skillhold")));
            }
            None => return Err(Error::policy("it is not a skillhold review")),
        }
        let mut fields = lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).peekable();
        let mut take = |key: &str| fields.next_if(|(own, _)| *own == key).map(|(_, value)| value);
        let bad = |key: &str| Error::policy(format!("its `{key}` line is missing or malformed"));

        let verdict = take("verdict").and_then(Decision::from_word).ok_or_else(|| bad("verdict"))?;
        let source = take("source").ok_or_else(|| bad("source"))?.to_owned();
        let commit = take("commit").and_then(|id| id.parse().ok()).ok_or_else(|| bad("commit"))?;
        let committed = take("committed").and_then(|time| time.parse().ok()).ok_or_else(|| bad("committed"))?;
        let note = std::iter::from_fn(|| take("note")).collect::<Vec<_>>().join("\n");
        let shared = take("shared").map(|tree| parse_digest(tree).ok_or_else(|| bad("shared"))).transpose()?;
        let skills = std::iter::from_fn(|| take("skill")).map(|line| {
            let (tree, path) = line.split_once(' ')?;
            Some((path.parse().ok()?, parse_digest(tree)?))
        });
        let skills = skills.collect::<Option<_>>().ok_or_else(|| bad("skill"))?;
        match fields.next() {
            None => Ok(Self { verdict, source, commit, committed, note, shared, skills }),
            Some((key, _)) => Err(Error::policy(format!("it has an unexpected line, `{}`", text::summary(key, 40)))),
        }
    }
}

/// Lower case only, so that a digest can be looked for as text.
fn parse_digest(text: &str) -> Option<Digest> {
    text.parse().ok().filter(|_| !text.bytes().any(|byte| byte.is_ascii_uppercase()))
}

fn signed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n').map(str::trim_ascii_end).filter(|line| !line.is_empty())
}

/// A file as it was signed: without what an editor or `core.autocrlf` may have added or dropped since.
pub(super) fn signed_form(bytes: &[u8]) -> String {
    signed_lines(&text::decode(bytes)).flat_map(|line| [line, "\n"]).collect()
}

/// The verdict that a text in this format opens with. Nothing else is read, and nothing is verified.
pub(super) fn opening_verdict(text: &str) -> Option<Decision> {
    let mut lines = signed_lines(text);
    lines.next()?.strip_prefix(FORMAT).filter(|version| *version == VERSION)?;
    Decision::from_word(lines.next()?.strip_prefix("verdict ")?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn statement(note: &str) -> Statement {
        Statement {
            verdict: Decision::Approve,
            source: "https://example.com/pack".into(),
            commit: "1".repeat(40).parse().unwrap(),
            committed: Timestamp::from_second(1_700_000_000).unwrap(),
            note: note.into(),
            shared: Some([0xab; 32].into()),
            skills: vec![("my skills/é".parse().unwrap(), [0xcd; 32].into())],
        }
    }

    #[test]
    fn the_format_is_fixed() {
        let (commit, shared, skill) = ("1".repeat(40), "ab".repeat(32), "cd".repeat(32));
        let text = format!(
            "skillhold review 1\nverdict approve\nsource https://example.com/pack\ncommit {commit}\n\
             committed 2023-11-14T22:13:20Z\nnote a\nnote\nnote  b\nshared blake3:{shared}\nskill blake3:{skill} my skills/é\n"
        );
        assert_eq!(statement("a\n\n b").encode(), text);
        assert_eq!(Statement::parse(&text).unwrap(), statement("a\n\n b"));
        assert!(Statement::parse(&text.replace("review 1", "review 2")).unwrap_err().to_string().contains("format 2"));
        assert!(Statement::parse(&format!("{text}verdict reject\n")).is_err());
        assert!(Statement::parse(&text.replace("cdcd", "CDcd")).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_note_adds_no_subject_and_survives_an_editor(note in "(.|[ \t\r\n]|\nskill blake3:0{64} x){0,12}") {
            let text = statement(&note).encode();
            let read = Statement::parse(&text).unwrap();
            prop_assert!(read.subjects().eq(statement("").subjects()));
            let saved = format!("\u{feff}{}", text.replace('\n', " \t\r\n").trim_end());
            prop_assert_eq!(signed_form(saved.as_bytes()), text);
        }
    }
}
