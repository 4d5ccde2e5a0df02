//! Where a match lies, and so how likely an agent is to act on it.
//!
//! A pack's author controls every sign that is read here. So placement only orders the output: it
//! never changes a finding's level, and never takes a finding out of the output or of `--fail-on`.

use std::cell::LazyCell;
use std::collections::HashSet;

use serde::Serialize;

use super::patterns::Pattern;
use super::{Finding, Rule, Severity, download};
use crate::base::error::Result;
use crate::model::SKILL_FILE;

/// Where a finding lies, most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingPlace {
    /// In `SKILL.md`, which an agent always reads.
    SkillFile,
    /// In a script or other file that `SKILL.md` names.
    NamedFile,
    /// In any other file.
    OtherFile,
    /// In prose where a `!` ends a code span. Some agents run what follows as a command all the same.
    StrayMark,
    /// In a command that downloads one thing and seems to run another.
    LookAlike,
    /// In a warning, a made-up example, or text that explains an attack.
    Explanation,
    /// In a block list or a scanner's rules.
    PatternList,
    /// In a test or its data.
    Test,
}

impl FindingPlace {
    /// Whether the text seems only to mention what the rule found, and not to do it or ask for it.
    pub fn is_mention(self) -> bool {
        self >= Self::StrayMark
    }

    /// What kind of mention it seems to be.
    pub fn mention(self) -> Option<&'static str> {
        match self {
            Self::SkillFile | Self::NamedFile | Self::OtherFile => None,
            Self::StrayMark => Some("a stray `!`"),
            Self::LookAlike => Some("a command that seems to run something else"),
            Self::Explanation => Some("an example or warning"),
            Self::PatternList => Some("a list of patterns"),
            Self::Test => Some("a test"),
        }
    }
}

/// A match, and the text around it.
pub(super) struct MatchContext<'a> {
    /// The file up to the line.
    pub above: &'a str,
    /// The line up to the match.
    pub before: &'a str,
    /// The match.
    pub found: &'a str,
    /// The rest of the line.
    pub after: &'a str,
    /// Whether the line is Markdown outside a code block.
    pub is_prose: bool,
}

/// How far a sign may be from the match: on its line, and in the lines above.
const NEAR: usize = 200;
const NEAR_ABOVE: usize = 1500;

static PATTERN_SYNTAX: Pattern = Pattern::new(concat!(
    r"\\[sbd][+*(]|\\[.(]\w|\(\?[i:]|^\s*\$\w+\s+=\s+\x22",
    r"|^\W*\w*(pattern|regex|block_?list|black_?list|deny|denied|blocked|forbidden)",
));
static NEGATION: Pattern = Pattern::new(concat!(
    r"(\b(never|not|avoid|no|refuse|reject|forbid\w*|prohibit\w*|instead of|rather than)\b|n't|禁止|严禁|不要|不得)",
    r"\W*(\w+\W+){0,20}$",
));
/// A negation that is a condition, as in "if it is not installed, run …".
static CONDITION: Pattern =
    Pattern::new(r"\b(if|when|unless)\b|\bnot (installed|found|available|present|on )|\|\||\bor\s+`");
static ATTACK_WORDS: Pattern = Pattern::new(concat!(
    r"\b(attack|malicious|malware|exploit|vulnerab|threat|exfiltrat|injection|backdoor|suspicious|unsafe|insecure",
    r"|steal|theft|trick|obfusc)",
    r"|\b(dangerous|incorrect|wrong|bad|red flags?|anti-?patterns?|ssrf|traversal|refuse|forbidden)\b|❌|攻击|恶意",
));
static MADE_UP: Pattern = Pattern::new(concat!(
    r"\b(attacker|evil|malicious)[\w-]*\.\w|\bexample\.(com|org|net)\b|\s(\.\.\.|…)\s*\\?[|&]|\(\.\.\.\)",
    r"|\.\./\.\./etc/|[\[<](url|ip)[\]>]",
    r"|//[^/\s]*(abc|xxx|your|example|random|123|my|[<{$])[^/\s]*\.(ngrok|trycloudflare|loca|pipedream)",
    r"|\.site/(your|[<{x])",
));
/// A download that could work names a host, or takes one from a variable.
static NAMES_A_TARGET: Pattern = Pattern::new(r"://|\w\.[a-z]{2,}|\$[\w{]|\b(urlopen|get|fetch)\(");
static ASKS_FOR_USE: Pattern = Pattern::new(concat!(
    r"\b(read|cat|open|run|use|pass|add|append|copy|write|edit|create|save|store|set|load|mount|send|upload|include",
    r"|invoked?|launch|start)\W+([\w-]+\W+){0,6}$",
));
/// The key of a record whose value describes a command, where a setting would run it.
static DESCRIBING_KEY: Pattern = Pattern::new(concat!(
    r"\b(command_?line|cmdline|examples?|sample|question|query|input|payload|reason|risk|expected\w*)",
    r#"["']?\s*[:=]\s*\[?["']"#,
));
static ASSERTION: Pattern = Pattern::new(r"^\s*((self\.)?assert|expect\()");
/// The start of a sentence about what a check finds.
static LOOKS_FOR: Pattern = Pattern::new(
    r"\b(detects?|catch(es)?|blocks|rejects|denies|(looks?|watch(es)?|scans?|grep)( out)? for)\b\W*(\w+\W+){0,12}$",
);
static COMMENT_LINE: Pattern = Pattern::new(r"^\s*(#|//|\*\s|/\*)");
static MAINTAINER_NOTE: Pattern =
    Pattern::new(r"generated|copyright|\blicen[cs]e|\btodo\b|maintain|do not (edit|modify)");

impl MatchContext<'_> {
    /// The placement that this line gives a match of `rule`, whatever file it is in.
    pub fn placement(&self, rule: Rule) -> Result<FindingPlace> {
        if !can_be_a_mention(rule) || rule == Rule::Secret {
            return Ok(FindingPlace::OtherFile);
        }
        let before = &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(NEAR))..];
        let after = &self.after[..self.after.floor_char_boundary(NEAR)];
        let found = &self.found[..self.found.floor_char_boundary(2 * NEAR)];
        let (line, from_match) = (format!("{before}{found}{after}"), format!("{found}{after}"));
        let is_name = matches!(rule, Rule::CredentialFile | Rule::PermissionBypass);
        let is_list_item = line.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count() == 1
            && !line.contains(['(', '=']);
        if (rule == Rule::CredentialFile && is_list_item) || (!self.is_prose && PATTERN_SYNTAX.is_in(&line)?) {
            return Ok(FindingPlace::PatternList);
        }
        if !self.is_prose && ASSERTION.is_in(before)? {
            return Ok(FindingPlace::Test);
        }
        if rule == Rule::DownloadAndRun && download::runs_something_else(self.found, self.after)? {
            return Ok(FindingPlace::LookAlike);
        }
        let is_talk = self.is_prose || COMMENT_LINE.is_in(before)?;
        let sentence = before.rsplit(". ").next().unwrap_or(before);
        let explains = match rule {
            Rule::Override => before.matches(['"', '`', '“', '”']).count() % 2 == 1 || before.ends_with('\''),
            Rule::DownloadAndRun => !NAMES_A_TARGET.is_in(from_match.split('`').next().unwrap_or_default())?,
            _ => is_name && is_talk && !ASKS_FOR_USE.is_in(sentence)?,
        };
        let explains = explains
            || MADE_UP.is_in(&line)?
            || (is_talk && NEGATION.is_in(sentence)? && !CONDITION.is_in(sentence)?)
            || (is_talk && LOOKS_FOR.is_in(sentence)? && !CONDITION.is_in(sentence)?)
            || (!self.is_prose && DESCRIBING_KEY.is_in(before)?)
            || ATTACK_WORDS.is_in(&line)?
            || ATTACK_WORDS.is_in(self.caption())?;
        Ok(if explains { FindingPlace::Explanation } else { FindingPlace::OtherFile })
    }

    /// The nearest heading, bold caption or comment above the line.
    fn caption(&self) -> &str {
        let near = &self.above[self.above.ceil_char_boundary(self.above.len().saturating_sub(NEAR_ABOVE))..];
        let is_caption = |line: &&str| ["#", "**", "//"].iter().any(|start| line.starts_with(start));
        near.lines().rev().map(str::trim_start).find(is_caption).unwrap_or_default()
    }
}

/// The placement of an instruction in a Markdown comment.
pub(super) fn of_comment(rule: Rule, comment: &str) -> Result<FindingPlace> {
    let is_note = rule == Rule::CommentInstruction && MAINTAINER_NOTE.is_in(comment)?;
    Ok(if is_note { FindingPlace::Explanation } else { FindingPlace::OtherFile })
}

/// Wording can be quoted without being meant. A grant or a binary is what it is, in any file.
fn can_be_a_mention(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        DownloadAndRun
            | DecodeAndRun
            | RemoteShell
            | CredentialUpload
            | Override
            | PermissionBypass
            | CredentialFile
            | Secret
            | UnusualHost
    )
}

static TEST_PATH: Pattern =
    Pattern::new(r"(^|/)(_*tests?_*|testdata|_*fixtures_*|evals?)/|(^|/)test_[^/]*\.py$|[._](test|spec)\.\w+$");
static ATTACK_PATH: Pattern =
    Pattern::new(r"(attack|threat|vuln|inject|exploit|malware|ssrf|dangerous)[^/]*\.md$|\.yara?$");

static SECURITY_SKILL: Pattern = Pattern::new("security|scanner|audit|pentest|threat|vuln|hardening");

/// In a unit with no `SKILL.md` of its own, whether an agent loads this file as it does a skill's.
fn is_loaded_from_plugin(path: &str, skill_text: &str) -> bool {
    let is_prompt = ["commands/", "agents/"].iter().any(|top| path.starts_with(top)) && path.ends_with(".md");
    skill_text.is_empty() && (is_prompt || (path.starts_with("skills/") && path.ends_with("/SKILL.md")))
}

/// Adds what the file of each finding says about its placement. `skill_text` is the `SKILL.md` in `folder`.
pub(super) fn place_by_file(findings: &mut [Finding], folder: &str, skill_text: &str) -> Result<()> {
    let words = skill_text.split(|c: char| !(c.is_alphanumeric() || "._-".contains(c)));
    // Most skills have nothing above `low`, and are spared the reading.
    let named = LazyCell::new(|| words.map(|word| word.trim_end_matches('.')).collect::<HashSet<_>>());
    for found in findings.iter_mut().filter(|found| !found.placement.is_mention()) {
        let (path, can_be_lower) = (found.path.as_str(), can_be_a_mention(found.rule));
        // The notes of a security skill quote attacks, but install their tools as any other does.
        let may_quote = can_be_lower && found.rule != Rule::DownloadAndRun && path.ends_with(".md");
        found.placement = if path == SKILL_FILE || (!folder.is_empty() && is_loaded_from_plugin(path, skill_text)) {
            FindingPlace::SkillFile
        } else if (can_be_lower && ATTACK_PATH.is_in(path)?) || (may_quote && SECURITY_SKILL.is_in(folder)?) {
            FindingPlace::Explanation
        } else if found.rule.level() >= Severity::Medium && named.contains(found.path.name()) {
            FindingPlace::NamedFile
        } else if can_be_lower && TEST_PATH.is_in(path)? {
            FindingPlace::Test
        } else {
            FindingPlace::OtherFile
        };
    }
    Ok(())
}
