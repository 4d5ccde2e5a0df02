//! Reads a skill's Markdown and scripts once, for whatever in them depends on where the skill lies.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::gaps::{GapKind, GapSite};
use crate::adapt::carry::words::{self, parent, resolve, within};
use crate::adapt::carry::{ancestors, is_markdown, is_script};
use crate::base::error::Result;
use crate::base::limits;
use crate::fetch::read_stored;
use crate::git::{ItemKind, Snapshot};
use crate::model::{Entry, GitId, RelPath, SKILL_FILE, Tree};
use crate::store::Store;

/// Where agents keep the user's own skills, from the home directory.
const HOME_DIRECTORIES: [&str; 4] = ["/.claude", "/.agents", "/.codex", "/.cursor"];

/// How the names of files and directories start that are for a skill's authors, or are samples.
const NOT_FOR_USE: [&str; 9] =
    ["__tests__", "changelog.", "contributing.", "evals/", "examples/", "install.", "readme.", "test/", "tests/"];

/// How a script names its own place.
const OWN_PLACE: [&str; 6] = ["__file__", "__dirname", "import.meta", "BASH_SOURCE", "$0", "SCRIPT_DIR"];

/// A step up or down in a path that code puts together: `.parents[2]`, `.parent`, or a quoted name after `/` or `,`.
static STEP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)\.parents\[(\d)\]|\.parent\b|[/,]\s*["']([\w./-]+)["']"#).ok());

/// What a skill's files say about places outside it.
#[derive(Debug, Default)]
pub struct Survey {
    /// The Markdown files that have a path which may leave the skill. The carry step finds nothing in the others.
    pub leaving: HashSet<RelPath>,
    /// The first use of the plugin's root, and of each skill's place in the home directory.
    pub fixed: BTreeMap<String, GapSite>,
    /// By where it leads in the pack, each path that leaves the skill and that no step can rewrite.
    pub reaches: BTreeMap<String, Reach>,
}

/// A path that stays as it is written.
#[derive(Debug)]
pub struct Reach {
    /// The file that has it, in the pack.
    pub file: String,
    pub line: usize,
    /// The path, from the top of the skill.
    pub path: String,
}

/// One skill's place in its commit.
pub struct Surveyor<'a> {
    store: &'a Store,
    snapshot: &'a Snapshot,
    folder: &'a str,
    /// The directories above it.
    above: Vec<GitId>,
}

impl<'a> Surveyor<'a> {
    pub fn new(store: &'a Store, snapshot: &'a Snapshot, folder: &'a RelPath) -> Self {
        let folder = if folder.is_root() { "" } else { folder.as_str() };
        let above = ancestors(folder).skip(1).filter_map(|above| Some(snapshot.at(above)?.1)).collect();
        Self { store, snapshot, folder, above }
    }

    /// Surveys the skill's own files.
    pub fn survey(&self, tree: &Tree) -> Result<Survey> {
        let mut survey = Survey::default();
        let (head, others): (Vec<_>, Vec<_>) =
            tree.entries().iter().partition(|entry| entry.path.as_str() == SKILL_FILE);
        for entry in head.into_iter().chain(others) {
            let Some(text) = self.text(entry)? else { continue };
            let path = entry.path.as_str();
            if is_markdown(path) && words::in_markdown(&text, 0, false).any(|word| self.may_leave(&word)) {
                survey.leaving.insert(entry.path.clone());
            }
            if is_for_use(path) {
                let file = resolve(self.folder, path).unwrap_or_default();
                self.note_fixed(&mut survey, &file, &text, path == SKILL_FILE);
                self.note_reaches(&mut survey, &file, &text, path);
            }
        }
        Ok(survey)
    }

    /// Adds a file that the skill's copy carries.
    pub fn add_carried(&self, survey: &mut Survey, entry: &Entry) -> Result<()> {
        if let Some(text) = self.text(entry)?.filter(|_| is_for_use(entry.path.as_str())) {
            self.note_fixed(survey, entry.path.as_str(), &text, false);
        }
        Ok(())
    }

    fn text(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let is_text = is_markdown(entry.path.as_str()) || is_script(entry);
        (is_text && entry.size <= limits::SKILL_FILE_BYTES.max)
            .then(|| read_stored(self.store, entry.digest))
            .transpose()
    }

    fn may_leave(&self, word: &words::PathWord) -> bool {
        word.climbs() || self.is_above(&word.path, false)
    }

    /// Whether `path` leads to a file, or through a link, from some directory above the skill.
    fn is_above(&self, path: &str, takes_directory: bool) -> bool {
        let leads = |mut directory: GitId| {
            for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
                match self.snapshot.child(directory, name.as_bytes()) {
                    Some(item) if item.kind == ItemKind::Folder => directory = item.id,
                    other => return other.is_some(),
                }
            }
            takes_directory
        };
        self.above.iter().copied().any(leads)
    }

    /// Files other than `SKILL.md` often only teach these paths, so there one counts only if it goes on to a file.
    fn note_fixed(&self, survey: &mut Survey, file: &str, text: &[u8], is_head: bool) {
        let mut note = |kind, at: usize, target: String| {
            let line = || memchr::memchr_iter(b'\n', &text[..at]).count() + 1;
            if survey.fixed.len() < 64 {
                let site = |target: &String| GapSite { kind, file: file.into(), line: line(), target: target.clone() };
                survey.fixed.entry(target).or_insert_with_key(site);
            }
        };
        const ROOT: &str = "CLAUDE_PLUGIN_ROOT";
        let is_used = |at: &usize| {
            let rest = &text[at + ROOT.len()..];
            let path = path_at(&rest[rest.iter().take(2).take_while(|byte| b"}\"".contains(byte)).count()..]);
            let is_real = || path.len() > 1 && path.starts_with('/') && self.is_above(path, true);
            (text[..*at].ends_with(b"$") || text[..*at].ends_with(b"${")) && (is_head || is_real())
        };
        if let Some(at) = memmem::find_iter(text, ROOT).find(is_used) {
            note(GapKind::PluginRoot, at, format!("${{{ROOT}}}"));
        }
        const SKILLS: &str = "/skills/";
        for at in memmem::find_iter(text, SKILLS) {
            let is_home = |directory: &&&str| {
                let before = text[..at].strip_suffix(directory.as_bytes()).unwrap_or_default();
                ["~", "$HOME", "${HOME}"].iter().any(|home| before.ends_with(home.as_bytes()))
            };
            let Some(directory) = HOME_DIRECTORIES.iter().find(is_home) else { continue };
            let path = path_at(&text[at + SKILLS.len()..]);
            let (name, rest) = path.split_once('/').unwrap_or((path, ""));
            if is_head || !rest.is_empty() {
                note(GapKind::HomePath, at, format!("~{directory}{SKILLS}{name}"));
            }
        }
    }

    /// A script's paths start at the script. In Markdown, one that climbs from a variable is taken to start at the skill.
    fn note_reaches(&self, survey: &mut Survey, file: &str, text: &[u8], inside: &str) {
        let has = |text: &[u8], part: &str| memmem::find(text, part.as_bytes()).is_some();
        let is_text = is_markdown(inside);
        let marks: &[&str] = if is_text { &["/../"] } else { &["../", "__file__", "__dirname"] };
        if !marks.iter().any(|mark| has(text, mark)) {
            return;
        }
        for (number, line) in text.split(|byte| *byte == b'\n').enumerate() {
            let paths: Vec<_> = match line.trim_ascii_start() {
                _ if is_text => words::after_variables(line).collect(),
                [b'#' | b'*', ..] | [b'/', b'/', ..] => continue,
                _ => words::in_script(line).map(|word| word.path).chain(put_together(line)).collect(),
            };
            let is_rooted = !is_text && !paths.is_empty() && OWN_PLACE.iter().any(|name| has(line, name));
            for path in paths {
                let path = if is_text { path } else { format!("{}/{path}", parent(inside)) };
                if let Some(target) = self.outside(&path, is_rooted) {
                    let reach = || Reach { file: file.to_owned(), line: number + 1, path };
                    survey.reaches.entry(target).or_insert_with(reach);
                }
            }
        }
    }

    /// What the commit has at `path` from the top of the skill, if that is outside the skill.
    fn outside(&self, path: &str, is_rooted: bool) -> Option<String> {
        let target = resolve(self.folder, path).filter(|target| within(target, self.folder).is_none())?;
        if within(self.folder, &target).is_some() {
            // The directory just above holds the other skills, as it does for a copy.
            return (is_rooted && target != parent(self.folder)).then_some(target);
        }
        ["", ".js", ".ts"].iter().map(|ending| target.clone() + ending).find(|path| self.snapshot.at(path).is_some())
    }
}

fn is_for_use(path: &str) -> bool {
    let path = format!("/{}", path.to_ascii_lowercase());
    let is_test = ["/test_", "_test.", ".test.", ".spec."].iter().any(|mark| path.contains(mark));
    !is_test && !path.match_indices('/').any(|(at, _)| NOT_FOR_USE.iter().any(|own| path[at + 1..].starts_with(own)))
}

/// The path that `text` starts with, without the full stop of a sentence.
fn path_at(text: &[u8]) -> &str {
    let is_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"./-_".contains(byte);
    let length = text.iter().take(1024).take_while(is_path).count();
    str::from_utf8(&text[..length]).unwrap_or_default().trim_end_matches('.')
}

/// The path from a script's directory that a line builds, as in `Path(__file__).parents[2] / "lib"`.
fn put_together(line: &[u8]) -> Option<String> {
    let at_file = memmem::find(line, b"__file__");
    let at = at_file.or_else(|| memmem::find(line, b"__dirname"))?;
    // From a file, the first step up only leads to its directory.
    let mut path = "/..".repeat(memmem::find_iter(&line[..at], b"dirname(").count());
    for step in STEP.as_ref()?.captures_iter(&line[at..]) {
        match (step.get(1), step.get(2)) {
            (_, Some(name)) => path.extend(["/", str::from_utf8(name.as_bytes()).ok()?]),
            (Some(digit), _) => path.push_str(&"/..".repeat(usize::from(digit.as_bytes().first()? - b'0') + 1)),
            _ => path.push_str("/.."),
        }
    }
    let path = if at_file.is_some() { path.strip_prefix("/..")? } else { &path };
    Some(path.strip_prefix('/')?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_code_puts_together_is_read() {
        for (line, path) in [
            (r#"LIB = Path(__file__).resolve().parent.parent.parent / "lib" / 'x.py'"#, Some("../../lib/x.py")),
            ("ROOT = Path(__file__).parents[3]", Some("../../..")),
            ("sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', '..', 'lib'))", Some("../../lib")),
            ("top = dirname(dirname(abspath(__file__)))", Some("..")),
            ("path.join(__dirname, '..', 'data.json')", Some("../data.json")),
            ("here = Path(__file__).parent", None),
            ("print(__file__, 'a')", None),
        ] {
            assert_eq!(put_together(line.as_bytes()).as_deref(), path, "{line}");
        }
    }
}
